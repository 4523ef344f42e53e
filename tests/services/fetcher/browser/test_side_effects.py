import pytest

from hostwise_fetcher.transports.browser.side_effects import changes_something


@pytest.mark.parametrize(
    ("method", "target", "kind", "body", "changes"),
    [
        ("PATCH", "/me", "Fetch", b"", True),
        ("GET", "/account/log-out?next=/", "XHR", None, True),
        ("POST", "/anything", "Document", b"", True),
        ("POST", "/cart/add.js", "Fetch", b"", True),
        ("POST", "/api/deleteAccount", "Fetch", b"", True),
        ("POST", "/posts/1", "XHR", b"a=1&_method=DELETE", True),
        ("POST", "/?wc-ajax=add_to_cart", "XHR", b"", True),
        ("POST", "/graphql", "Fetch", b'{"query": "\\n mutation Star { star }"}', True),
        ("POST", "/graphql", "Fetch", b'{"query": "query { mutation }"}', False),
        ("POST", "/admin-ajax.php", "XHR", b"action=load_more&order=new", False),
        ("POST", "/how-to-delete-a-file/comments", "Fetch", b"", False),
        ("POST", "/livewire/update", "Fetch", b"", False),
        ("POST", "/consent/save", "Fetch", b"", False),
        ("GET", "/icons/logout/a.svg", "Image", None, False),
        ("GET", "/docs/logout.md", "Fetch", None, False),
    ],
)
def test_requests_that_change_something(method, target, kind, body, changes):
    assert changes_something(method, f"https://shop.test{target}", kind, body) == changes
