import json
import uuid
from urllib.parse import quote, quote_plus

import pytest

from devtools.web import Reply
from hostwise_core.errors import HostwiseError, InputError

PASSWORD = 'p&ss wö/rd"~'
LOGIN = {"username": "user", "password": "pass"}
BASIC = "Basic dXNlcjpwYXNz"


@pytest.fixture
def web(serve):
    return serve(lambda request: Reply(), hosts=2)


@pytest.mark.parametrize(
    ("written", "sent"),
    [(same, same) for same in ("/a%2C%3a%7E", "/50%", "/x?", "/?a=%2F&b[]=|", "//a/../b")]
    + [("", "/"), ("?q", "/?q"), ("/a#b", "/a"), ("/é a\r\nX: y", "/%C3%A9%20a%0D%0AX:%20y")],
)
def test_target_is_sent_as_written(written, sent, web, client):
    client.send(web.origins[0] + written)
    assert web.targets() == [sent]


def test_capture_holds_the_request(web, client):
    capture = client.send(web.origins[0] + "/form", method="POST", body=b"a=\xff")
    fields = "".join(f"{name}: {value}\r\n" for name, value in web.log[0].headers.items())
    assert capture.request == f"POST /form HTTP/1.1\r\n{fields}\r\na=\xff"
    assert (web.log[0].body, uuid.UUID(capture.record_id[1:-1]).version) == (b"a=\xff", 4)


def test_later_headers_win(web, new_client):
    client = new_client(http={"headers": {"A": "global", "B": "global", "C": "global"}})
    session = client.session(web.origins[0], user_agent="seed/1", headers={"b": "seed", "c": "seed"})
    client.send(web.origins[0], session, headers={"C": "call", "Content-Length": "9", "Warcprox-Meta": "{}"})
    names = ("A", "B", "C", "User-Agent", "Content-Length", "Warcprox-Meta")
    assert [web.log[0].headers.get_all(n) for n in names] == [["global"], ["seed"], ["call"], ["seed/1"], None, None]


@pytest.mark.parametrize("headers", [{"A": "b\r\nC: d"}, {"A": "b\nC: d"}, {"A: b\r\nC": "d"}, {"A": "b\0"}, {"": "b"}])
def test_no_header_can_start_another(headers, web, client, new_client):
    url = web.origins[0]
    assert client.failure(url, headers=headers).final
    assert client.failure(url, client.session(url, headers=headers)).final
    assert client.failure(url, method="GET / HTTP/1.1\r\nA:").final
    with pytest.raises(InputError, match="header"):
        new_client(http={"headers": headers})
    assert not web.log


@pytest.mark.parametrize("url", ["ftp://site.test/", "file:///x", "data:,a", "nonsense"])
def test_other_schemes(url, client):
    error = client.failure(url)
    assert (error.reason, error.final) == ("unsupported_scheme", True)


def test_credentials_stay_on_the_seeds_site(web, serve, client):
    other_port = serve({})
    session = client.session(web.origins[0], basic_auth=LOGIN, headers={"X-Api-Key": "k3y", "X-Plain": "p"})
    stored = [client.send(url, session).request for url in (*web.origins, other_port.origins[0])]
    seen = [[r.headers[name] for name in ("Authorization", "X-Api-Key", "X-Plain")] for r in web.log + other_port.log]
    assert seen == [[BASIC, "k3y", "p"], [None, None, "p"], [None, None, "p"]]
    assert "Authorization: ***\r\nX-Api-Key: ***\r\n" in stored[0]


@pytest.mark.parametrize("in_job", [True, False])
def test_basic_auth_for_listed_hosts(in_job, web, new_client):
    login = LOGIN | {"hosts": [f"{web.addresses[1]}:{web.port}"]}
    client = new_client(http={"basic_auth": [] if in_job else [login]})
    for url in web.origins:
        client.send(url, client.session(web.origins[0], basic_auth=login if in_job else None))
    assert [request.headers["Authorization"] for request in web.log] == [None, BASIC]


def test_credentials_in_the_url(web, client):
    client.send(web.origins[0].replace("//", "//user:pass@"))
    assert (web.log[0].headers["Authorization"], web.log[0].headers["Host"]) == (BASIC, f"127.1.0.1:{web.port}")


@pytest.mark.parametrize(
    "spelling",
    [
        PASSWORD,
        quote(PASSWORD),
        quote_plus(PASSWORD).replace("~", "%7e"),
        quote_plus(PASSWORD, encoding="cp1252"),
        quote(quote_plus(PASSWORD)),
        json.dumps(PASSWORD)[1:-1].replace("/", "\\/"),
        quote(json.dumps(PASSWORD, ensure_ascii=False)[1:-1]),
    ],
)
def test_password_is_masked_in_any_spelling(spelling, web, client):
    url = f"{web.origins[0]}/?p={spelling}"
    session = client.session(url, password=PASSWORD)
    capture = client.send(url, session, method="POST", body=f"p={spelling}".encode(), headers={"Referer": url})
    assert capture.url == f"{web.origins[0]}/?p=***"
    assert capture.request.count("p=***") == 3
    assert capture.request.endswith("Content-Length: 5\r\n\r\np=***")
    assert web.log[0].body == f"p={spelling}".encode()


def test_password_of_backslashes_cannot_hang_the_mask(web, client):
    session = client.session(web.origins[0], password="\\" * 60 + "x")
    capture = client.send(web.origins[0], session, method="POST", body=b"\\" * 200 + b" " + b"\\" * 60 + b"x")
    assert capture.request.endswith("\\ ***")


def test_secrets_are_unsealed(web, new_client):
    client = new_client(unseal=lambda text: text.removeprefix("sealed:"))
    session = client.session(
        web.origins[0],
        password="sealed:word",
        basic_auth=LOGIN | {"password": "sealed:pass"},
        headers={"X-Odd": "sealed:hidden"},
        cookies=[{"name": "id", "value": "sealed:hidden"}],
    )
    assert "hidden" not in client.send(web.origins[0], session).request
    assert [web.log[0].headers[n] for n in ("Authorization", "X-Odd", "Cookie")] == [BASIC, "hidden", "id=hidden"]
    assert session.identity.password == "word"


def test_secret_that_cannot_be_unsealed(web, new_client):
    def unseal(text):
        raise HostwiseError("wrong key")

    client = new_client(unseal=unseal)
    error = client.failure(web.origins[0], client.session(web.origins[0], password="sealed"))
    assert (error.final, "wrong key" in error.message, web.log) == (True, True, [])
