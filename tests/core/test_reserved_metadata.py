import pytest

from hostwise_core.reserved_metadata import custom_request, for_redirect_target


@pytest.mark.parametrize(
    ("limit", "max_bytes"),
    [(1000, 1000), ("0", 0), (-1, None), ("²", None), pytest.param("9" * 5000, None, id="huge"), ([5, 7], 7)],
)
def test_only_a_plain_number_is_a_content_limit(limit, max_bytes):
    assert custom_request({"http.content.limit": limit}).max_bytes == max_bytes


def test_a_redirect_drops_the_body_and_keeps_headers_to_their_origin():
    metadata = {"http.post.json": "{}", "protocol.set-header": "X-Key=1", "topic": "birds"}
    assert for_redirect_target(metadata, same_origin=True) == {"protocol.set-header": "X-Key=1", "topic": "birds"}
    assert for_redirect_target(metadata, same_origin=False) == {"topic": "birds"}
