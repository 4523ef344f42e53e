import gzip
from types import SimpleNamespace

import pytest

from hostwise_fetcher.transports.http.masking import Secrets
from hostwise_fetcher.transports.redaction import without_password
from hostwise_schemas.fetching import Capture


def kept(password, body, headers, url="https://www.club.test/", limit=1000):
    head = "HTTP/1.1 200 OK\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n"
    capture = Capture(url=url, record_id="", started_at=0, head=head, headers=headers, body=body, size=len(body))
    identity = SimpleNamespace(secrets=Secrets(password), tokens=Secrets(None))
    session = SimpleNamespace(identity=identity, seed_url="https://club.test/")
    return without_password(capture, session, limit)


def test_a_reply_that_holds_it_is_stored_decoded_and_consistent():
    headers = {"content-encoding": "gzip", "transfer-encoding": "chunked", "x-echo": "s3cret-Pass"}
    capture = kept("s3cret-Pass", gzip.compress(b'<a href="/reset/s3cret-Pass">'), headers)
    assert (capture.body, capture.size, capture.truncated) == (b'<a href="/reset/***">', 21, None)
    assert capture.head == "HTTP/1.1 200 OK\r\nx-echo: ***\r\nContent-Length: 21\r\n\r\n"
    assert capture.headers == {"x-echo": "***", "content-length": "21"}


def test_a_body_that_is_cut_says_so():
    assert kept("admin", b"admin" + b" " * 50, {}, limit=20).truncated == "length"


@pytest.mark.parametrize(
    ("password", "body", "headers", "url"),
    [
        ("admin", b"admin", {"content-type": "image/png"}, "https://club.test/"),
        ("admin", b"admin", {"content-type": "text/javascript"}, "https://cdn.test/"),
        ("admin", b"<loc>https://club.test/admin/</loc>", {"location": "/admin/"}, "https://club.test/"),
        (
            "admin",
            b'<FORM ACTION="/admin/"><img srcset=/admin/a.png>',
            {"refresh": "0; url=/admin/"},
            "https://club.test/",
        ),
        ("admin", b"@import '/admin/a.css'; a { b: url(/admin/a.png) }", {"link": "</admin/>"}, "https://club.test/"),
        ("html", b"", {"content-type": "text/html", "x-html": "1"}, "https://club.test/"),
    ],
)
def test_what_holds_it_by_chance_is_left_alone(password, body, headers, url):
    assert "***" not in repr(kept(password, body, headers, url))
