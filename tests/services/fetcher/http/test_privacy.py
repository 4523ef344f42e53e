"""What requests tell other sites, and what the archive tells of a member."""

import pytest

from devtools.web import Reply
from hostwise_archiver.sinks.cdxj import Place, index_line
from hostwise_fetcher.transports.http.request import referer
from hostwise_fetcher.transports.http.wire import split_url
from hostwise_fetcher.transports.redaction import without_secrets
from support.archives import fetched

RENEWING = Reply(
    raw=b"HTTP/1.1 200 OK\r\nSet-Cookie: id=s3cret; HttpOnly\r\nset-cookie:other=\r\n s3cret\nSet-Cookie : s3cret\r\n"
    b"Set-Cookie: a=1; Path=/, b=s3cret; Path=/\r\nX-Set-Cookie: c=s3cret\r\n"
    b"X-Auth-Token: s3cret\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
)
LOGIN = {"username": "ada@a.test", "password": "correct horse"}


@pytest.mark.parametrize(
    ("seed", "http"),
    [
        (LOGIN, {}),
        ({"cookies": [{"name": "id", "value": "given"}]}, {}),
        ({"basic_auth": {"username": "a", "password": "b"}}, {}),
        ({"headers": {"Authorization": "Bearer a"}}, {}),
        ({}, {"headers": {"Cookie": "id=given"}}),
        ({}, {"basic_auth": [{"username": "a", "password": "b", "hosts": ["*"]}]}),
    ],
)
def test_a_members_session_is_used_and_not_stored(serve, new_client, seed, http):
    web, client = serve({"/": RENEWING}), new_client(http=http)
    session = client.session(web.origins[0], **seed)
    stored = [without_secrets(client.send(web.origins[0], session), session, 1000) for _ in range(2)]
    assert "id=s3cret" in web.log[1].headers["cookie"]
    assert "s3cret" not in repr(stored) and "Set-Cookie: id=***; HttpOnly\r\n" in stored[0].head


@pytest.mark.parametrize(
    ("seed", "header"),
    [
        ({"cookies": [{"name": "session", "value": "83c2d0b4-91"}]}, "Cookie"),
        ({"headers": {"Cookie": "a=b; sid=83c2d0b4-91"}}, "Cookie"),
        ({"headers": {"X-Api-Key": "83c2d0b4-91"}}, "X-Api-Key"),
        ({"headers": {"Authorization": "Bearer 83c2d0b4-91"}}, "Authorization"),
        ({"basic_auth": {"username": "ada", "password": "correct horse"}}, "Authorization"),
    ],
)
def test_a_page_that_prints_the_request_does_not_store_its_credentials(serve, client, seed, header):
    web = serve({"/": lambda request: Reply(f"<p>{request.headers[header]}</p>")})
    session = client.session(url := web.origins[0], **seed)
    assert without_secrets(client.send(url, session), session, 1000).body.endswith(b"***</p>")


@pytest.mark.parametrize(("name", "value"), [("edition", "archive-2024b"), ("session", "autumn-2024")])
def test_a_cookie_that_is_a_choice_stays_in_links(serve, client, name, value):
    url = serve({"/": Reply(f"<a href='/{value}?in={value}'>")}).origins[0]
    session = client.session(url, cookies=[{"name": name, "value": value}])
    assert b"***" not in without_secrets(client.send(url, session), session, 1000).body


def test_a_strangers_reply_is_stored_as_it_came(serve, client):
    session = client.session(url := serve({"/": RENEWING}).origins[0])
    assert without_secrets(client.send(url, session), session, 1000).head.encode() == RENEWING.raw


@pytest.mark.parametrize(
    ("method", "query", "body"),
    [
        ("POST", "", b"user=ada%40a.test&password=correct+horse"),
        ("POST", "", b'{"user":"ada@a.test"}'),
        ("POST", "?user=ada@a.test", b""),
        ("GET", "?user=ada%40a.test&password=correct%20horse", None),
    ],
)
def test_a_logins_user_name_reaches_neither_the_archive_nor_its_index(serve, client, method, query, body):
    url = serve({}).origins[0] + "/login" + query
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    capture = client.send(url, client.session(url, **LOGIN), method=method, headers=form, body=body)
    line = index_line(fetched(), capture.url, "2026-01-01T00:00:00Z", "sha1:A", Place("file", 0, 1), None)
    assert "a.test" not in capture.request + line.decode() and "***" in capture.request


@pytest.mark.parametrize(
    ("page", "to", "sent"),
    [
        ("https://me:pw@a.test/page?q=1#top", "https://a.test/i", "https://a.test/page?q=1"),
        ("https://a.test/page", "https://cdn.a.test/i", "https://a.test/"),
        ("http://a.test:81/page", "http://a.test/i", "http://a.test:81/"),
        ("http://a.test/page", "https://a.test/i", "http://a.test/"),
        ("https://a.test/page", "http://a.test/i", ""),
        ("https://a.test/" + "a" * 5000, "https://a.test/i", "https://a.test/"),
        ("ftp://a.test/page", "http://a.test/i", ""),
    ],
    ids=lambda text: text[:30],
)
def test_the_referrer_policy(page, to, sent):
    assert referer(page, split_url(to)[0]) == sent


def test_a_jobs_own_referer_wins(serve, client):
    url = (web := serve({})).origins[0]
    client.send(url, client.session(url, headers={"Referer": "http://own.test/"}), referrer=url)
    assert web.log[0].headers.get_all("referer") == ["http://own.test/"]
