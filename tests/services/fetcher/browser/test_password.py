import json
from html import escape
from urllib.parse import quote, quote_plus

import pytest

from hostwise_fetcher.transports.http.masking import Secrets


@pytest.mark.parametrize("plain", ["simple", "a b&c'd\"e<f>/\\.*", "pässwörd", "пароль🔑", "100%25"])
@pytest.mark.parametrize(
    "spell",
    [
        str,
        quote,
        quote_plus,
        escape,
        lambda text: json.dumps(text)[1:-1],
        lambda text: text.encode().decode("latin-1"),
        lambda text: escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    ],
)
def test_every_spelling_is_masked(plain, spell):
    assert Secrets(plain).mask(f"[{spell(plain)}]") == "[***]"


def test_without_a_password_nothing_changes():
    assert Secrets(None).mask_json({"key": ["text", 1]}) == {"key": ["text", 1]}


@pytest.mark.parametrize(
    ("plain", "url", "masked"),
    [
        ("admin", "http://admin.test/admin/?key=admin", "http://admin.test/admin/?key=***"),
        ("s3cret-pass", "http://a.test/s3cret-pass?s3cret-pass", "http://a.test/***?***"),
    ],
)
def test_only_a_common_one_is_left_in_a_path(plain, url, masked):
    assert Secrets(plain).mask_url(url) == masked


def test_what_follows_a_link_is_masked():
    assert Secrets("admin").mask_text("url(/admin/),admin") == "url(/admin/),***"
