import pytest

from devtools.web import Reply
from hostwise_fetcher.transports.http.cookies import Cookies, Jar, JarMemory, JobCookies
from hostwise_fetcher.transports.http.wire import split_url
from hostwise_schemas.seed_settings import Cookie

HERE = "https://www.site.co.uk/dir/page?x=/y"


@pytest.mark.parametrize(
    ("set_cookie", "url", "sent"),
    [
        ("a=1", "https://www.site.co.uk/dir", "a=1"),
        ("a=1", "https://www.site.co.uk/dirt", ""),
        ("a=1", "https://sub.www.site.co.uk/dir/", ""),
        ("a=1; Path=/\nb=2", HERE, "b=2; a=1"),
        ("a=1; domain=.SITE.co.uk; path=/", "http://img.site.co.uk:81/", "a=1"),
        ("a=1; Domain=co.uk", HERE, ""),
        ("a=1; Domain=other.co.uk; Path=/", "https://other.co.uk/", ""),
        ("a=1; Secure", "http://www.site.co.uk/dir/", ""),
        ("__Host-a=1; Secure; Path=/\n__Host-b=1; Secure\n__Secure-c=1", HERE, "__Host-a=1"),
        ("a=1\nb=2\na=3", HERE, "a=3; b=2"),
        ("a=1\na=; Max-Age=0", HERE, ""),
        ("a=1\na=; expires=Thu, 01-Jan-70 00:00:00 GMT", HERE, ""),
        ("a=1; Expires=Sun Nov  6 08:49:37 1994", HERE, ""),
        ("a=1; Expires=Sun Nov  6 08:49:37 1994; Max-Age=" + "9" * 400, HERE, "a=1"),
        ("a=1; Expires=31 Feb 1999 00:00:00; Max-Age=soon; Odd", HERE, "a=1"),
        (' a[0] = {"x": "\xe9, y"} ', HERE, 'a[0]={"x": "\xe9, y"}'),
        ("bare", HERE, "bare"),
        ("a=" + "x" * 5000, HERE, ""),
    ],
    ids=lambda value: value[:40],
)
def test_rules(set_cookie, url, sent):
    cookies = Cookies(Jar(100, JarMemory()), JobCookies([]), "")
    cookies.receive(*split_url(HERE), set_cookie)
    assert cookies.header(*split_url(url)) == sent


def test_jar_is_bounded():
    cookies = Cookies(Jar(200, JarMemory()), JobCookies([]), "")
    for site in ("a.test", "b.test"):
        cookies.receive(*split_url(f"http://{site}/"), "\n".join(f"c{n}=1" for n in range(300)))
    assert [cookie.domain for cookie in cookies] == ["b.test"] * 180


@pytest.fixture
def web(serve):
    return serve(lambda r: Reply(headers={"Set-Cookie": r.target[1:]} if r.target != "/" else ()), hosts=2)


def sent(client, web, session, host=0, **options):
    client.send(web.origins[host], session, **options)
    return web.log[-1].headers["Cookie"]


def test_jars_are_per_job_and_profile(web, client):
    url = web.origins[0]
    client.send(url + "/a=1")
    sessions = client.session(url), client.session(url, job="other"), client.session(url, profile="other")
    assert [sent(client, web, session) for session in sessions] == ["a=1", None, None]
    assert sent(client, web, sessions[0], headers={"cookie": "b=2"}) == "b=2"
    client.web.forget("job")
    assert sent(client, web, client.session(url)) is None


def test_given_cookie_yields_to_the_site_and_then_to_an_edit(web, client):
    url = web.origins[0]
    session = client.session(url, cookies=[{"name": "a", "value": "given"}])
    assert (sent(client, web, session), sent(client, web, session, host=1)) == ("a=given", None)
    client.send(url + "/a=set", session)
    assert sent(client, web, session) == "a=set"
    client.send(url + "/a=;Max-Age=0", session)
    assert sent(client, web, session) is None
    assert sent(client, web, client.session(url, cookies=[{"name": "a", "value": "edited"}])) == "a=edited"


def test_switch_leaves_only_the_given(web, new_client):
    client = new_client(http={"cookies": False})
    session = client.session(web.origins[0], cookies=[{"name": "a", "value": "given"}])
    client.send(web.origins[0] + "/b=set", session)
    assert sent(client, web, session) == "a=given"


def test_cookies_pass_to_and_from_a_browser(web, client):
    session = client.session(web.origins[0])
    session.set_cookies([Cookie(name="a", value="1"), Cookie(name="b", value="2\r\nX: y")])
    assert session.cookies() == [Cookie(name="a", value="1", domain=web.addresses[0])]
    assert sent(client, web, session) == "a=1"


def test_all_jars_together_are_bounded_in_bytes():
    memory = JarMemory(100_000)
    jars = [Jar(50_000, memory) for _ in range(100)]
    for jar in jars:
        jar.put("a.test", Cookie(name="n", value="v" * 4000, domain="a.test"), None)
    assert jars[-1].sites and not jars[0].sites
    assert sum(len(jar.sites) for jar in jars) * 4000 < 100_000
