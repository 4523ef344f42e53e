import asyncio
import gzip

import pytest

from devtools.web import Reply, Web, page
from hostwise_fetcher.politeness.pacing import Pacer
from hostwise_fetcher.transports.http import Request
from hostwise_schemas.seed_settings import Cookie
from support.rendering import BrowserClient

pytestmark = pytest.mark.programs


def script(code):
    return page(extra=f"<div id=app></div><script>{code}</script>")


def test_the_dom_is_built_from_captured_replies(chromium):
    code = gzip.compress(
        b"fetch('/data', {method: 'POST', body: new Uint8Array([0, 255])}).then(r => r.text()).then(show)"
    )
    site = {
        "/": page(extra="<p id=app></p><script>show = t => app.innerText = t</script><script src=/app.js></script>"),
        "/app.js": Reply(code, type="text/javascript", headers={"Content-Encoding": "gzip"}),
        "/data": Reply("Made by script é", type="text/plain"),
    }
    with Web(site) as web:
        origin = web.origins[0]
        rendering = chromium.render(f"{origin}/", user_agent="tester/1")
    assert "Made by script é" in rendering.html
    assert web.targets() == ["/", "/app.js", "/data"]
    assert web.log[2].body == b"\x00\xff"
    assert {request.headers["User-Agent"] for request in web.log} == {"tester/1"}
    assert not any("Cookie" in request.headers for request in web.log)
    assert chromium.bodies() == {f"{origin}/app.js": code, f"{origin}/data": "Made by script é".encode()}
    assert rendering.loaded == (f"{origin}/app.js",)


def test_a_page_that_is_marked_as_a_download_and_declares_no_encoding(chromium):
    with Web({"/": Reply("<p>Café", type=None, headers={"Content-Disposition": "attachment"})}) as web:
        assert "<p>Café</p>" in chromium.render(f"{web.origins[0]}/").html


def test_a_short_timer_is_waited_for(chromium):
    with Web({"/": script("setTimeout(() => app.innerText = 'La' + 'te', 450); setTimeout(() => {}, 6e4)")}) as web:
        assert "Late" in chromium.render(f"{web.origins[0]}/").html


@pytest.mark.parametrize("code", ["location.replace('/hop')", "onload = () => setTimeout(() => location = '/hop', 50)"])
def test_a_script_redirect_gives_the_last_address(chromium, code):
    site = {"/": script(code), "/hop": Reply(status=302, headers={"Location": "/new#part"}), "/new": page("/new/a")}
    with Web(site) as web:
        rendering = chromium.render(f"{web.origins[0]}/")
    assert rendering.url == f"{web.origins[0]}/new"
    assert "/new/a" in rendering.html
    assert [capture.status for capture in chromium.kept] == [302, 200]


@pytest.mark.parametrize("code", ["location = '/private'", "onload = () => location = '/private'"])
def test_a_refused_redirect_leaves_the_page_and_becomes_a_link(chromium, code):
    with Web({"/": script(code)}) as web:
        rendering = chromium.render(f"{web.origins[0]}/", blocked=["/private"])
    assert (rendering.url, web.targets()) == (f"{web.origins[0]}/", ["/"])
    assert f'<a href="{web.origins[0]}/private">' in rendering.html


def test_a_redirect_to_a_file_leaves_the_page(chromium):
    with Web(
        {"/": script("onload = () => location = '/a.pdf'"), "/a.pdf": Reply("%PDF", type="application/pdf")}
    ) as web:
        rendering = chromium.render(f"{web.origins[0]}/")
    assert rendering.url == f"{web.origins[0]}/" and f'<a href="{web.origins[0]}/a.pdf">' in rendering.html


def test_a_page_that_reloads_for_ever(chromium):
    with Web({"/": script("onload = () => location.reload()")}) as web:
        assert "Text" in chromium.render(f"{web.origins[0]}/").html
    assert len(web.log) == 20


def test_links_in_frames_and_shadow_trees_are_kept(chromium):
    def site(request):
        shadow = "app.attachShadow({mode: 'open'}).innerHTML = '<a href=/sha' + 'dow>In the shade</a>'; alert(1)"
        frames = f"<iframe src={web.origins[1]}/dir/frame></iframe><iframe src=/blocked></iframe>"
        lazy = "<div style='height: 50000px'></div><iframe loading=lazy src=/lazy></iframe>"
        return {
            "/": page(extra=f"{frames}{lazy}<div id=app></div><script>{shadow}</script>"),
            "/set": Reply(f"<frameset><frame src={web.origins[1]}/dir/frame></frameset>"),
            "/dir/frame": page("inner", extra="An advertisement"),
        }.get(request.target)

    with Web(site, hosts=2) as web:
        html = chromium.render(f"{web.origins[0]}/", blocked=["/blocked"]).html
        frameset = chromium.render(f"{web.origins[0]}/set").html
    assert f'href="{web.origins[1]}/dir/inner"' in html and "advertisement" not in html
    assert '<a href="/shadow">In the shade' in html
    assert f'href="{web.origins[1]}/dir/inner"' in frameset and "<frameset" not in frameset


def test_the_jar_is_the_truth_and_jobs_share_nothing(chromium):
    code = """document.cookie = 'made=' + /given=(\\w+)/.exec(document.cookie)[1]; document.cookie = 'old=; max-age=0';
        localStorage.mark = 'left'; fetch('/with'); fetch('/without', {credentials: 'omit'})"""
    site = {"/": script(code), "/other": script("app.innerText = `[${document.cookie}|${localStorage.mark}]`")}
    with Web(site) as web:
        url = f"{web.origins[0]}/"
        visit = chromium.visit(url, cookies=(Cookie(name="given", value="1"), Cookie(name="old", value="2")))
        chromium.render(url, visit)
        other = chromium.render(f"{url}other")
    sent = {request.target: request.headers["Cookie"] for request in web.log}
    assert (sent["/with"], sent["/without"], sent["/other"]) == ("given=1; made=1", None, None)
    assert {cookie.name: cookie.value for cookie in visit.session.cookies()} == {"given": "1", "made": "1"}
    assert "[|undefined]" in other.html


def test_a_job_fetches_a_shared_script_once(chromium):
    site = {
        "/": page(extra="<script src=/shared.js></script><script src=/fresh.js></script>"),
        "/shared.js": Reply("document.write('Sha' + 'red')", type="text/javascript"),
        "/fresh.js": Reply("", type="text/javascript", headers={"Cache-Control": "no-store"}),
    }
    with Web(site) as web:
        renderings = [chromium.render(f"{web.origins[0]}/", job=job) for job in ("one", "one", "two")]
    assert all("Shared" in rendering.html for rendering in renderings)
    assert (web.targets().count("/shared.js"), web.targets().count("/fresh.js")) == (2, 3)


def test_a_job_that_captures_no_scripts_still_runs_them(chromium):
    site = {
        "/": page(extra="<script src=/app.js></script><img src=/picture>"),
        "/app.js": Reply("document.write('<a href=/paper' + '.pdf>')", type="text/javascript"),
        "/picture": Reply(b"x" * 1000, type="image/png"),
    }
    with Web(site) as web:
        assert "/paper.pdf" in chromium.render(f"{web.origins[0]}/", wanted=lambda head: False).html
    assert not chromium.bodies()[f"{web.origins[0]}/picture"]


def test_requests_are_bounded_in_number_size_and_concurrency(tmp_path):
    def site(request):
        return {
            "/": script("for (let n = 0; n < 100; n++) fetch('/n' + n)"),
            "/big": script("fetch('/bomb').then(() => app.innerText = 'wh' + 'ole', () => app.innerText = 'c' + 'ut')"),
            "/bomb": Reply(gzip.compress(b"0" * 100_000), headers={"Content-Encoding": "gzip"}),
            "/busy": page(extra="<script src=/poll></script><p>Shown"),
            "/poll": Reply(wait=60),
        }.get(request.target, Reply(wait=0.02))

    limits = {"max_requests": 10, "connections": 2, "max_resource_size": 5000}
    with BrowserClient(tmp_path, **limits) as chromium, Web(site) as web:
        chromium.render(f"{web.origins[0]}/")
        assert len(web.log) == 11
        assert max(sum(other.start <= one.start < other.end for other in web.log) for one in web.log) <= 2
        assert ">cut<" in chromium.render(f"{web.origins[0]}/big").html
        with chromium.briefly(settle_timeout=1.5):
            assert "Shown" in chromium.render(f"{web.origins[0]}/busy").html


class SkippingLoop(asyncio.SelectorEventLoop):
    skipped = 0

    def time(self):
        return super().time() + self.skipped


def test_a_delay_longer_than_the_timeouts_does_not_lose_a_redirect(tmp_path):
    """The clock skips the delay, so the timeouts can be too long for a busy machine to reach."""
    loop, delay, asked_at = SkippingLoop(), 1000, {}

    def site(request):
        asked_at[request.target] = loop.time()
        return script("location = '/new'") if request.target == "/" else page()

    async def render(url):
        async with visit.pacer.turn():
            first = await visit.session.send(Request(url))
        rendering = asyncio.create_task(chromium.renderer.render(first, visit))
        while not (rendering.done() or visit.pacer._waiting_until):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.5)  # for the timeouts that begin during the wait
        loop.skipped += delay / 2
        await asyncio.sleep(0.5)  # for any that has run out to take effect
        loop.skipped += max(visit.pacer._waiting_until - loop.time(), 0)
        return await rendering

    with BrowserClient(tmp_path, loop=lambda: loop) as chromium, Web(site) as web:
        visit = chromium.visit(url := f"{web.origins[0]}/")
        visit.pacer = Pacer(delay)
        assert chromium.run(render(url)).url == f"{url}new"
    assert asked_at["/new"] - asked_at["/"] >= delay


def test_a_noscript_keeps_its_links_but_not_its_text(chromium):
    fallback = '<noscript>Enable scripts <a title="a>b" href=/plain>here</a></noscript>After'
    with Web({"/": page(extra=fallback)}) as web:
        html = chromium.render(f"{web.origins[0]}/").html
    assert '<noscript><a title="a>b" href=/plain></a></noscript>After' in html


@pytest.mark.parametrize("status", [404, 503])
def test_a_script_redirect_to_an_error_leaves_the_page_and_a_link(chromium, status):
    site = {
        "/": page("/kept", extra="<script>onload = () => location = '/gone'</script>"),
        "/gone": Reply("No", status),
    }
    with Web(site) as web:
        rendering = chromium.render(f"{web.origins[0]}/")
    assert rendering.url == f"{web.origins[0]}/"
    assert 'href="/kept"' in rendering.html and f'href="{web.origins[0]}/gone"' in rendering.html


XHTML = (
    '<html xmlns="http://www.w3.org/1999/xhtml"><head><title>T</title><script src="/none.js"/></head><body>%s'
    '<a href="/after">Café</a><script>//<![CDATA[\nif (1 < 2 && 3) document.body.append(document.contentType)//]]>\n'
    "</script></body></html>"
)


@pytest.mark.parametrize("start", ["/page", "/hop"])
@pytest.mark.parametrize(
    ("body", "read_as"),
    [
        (XHTML % "", "application/xhtml+xml"),
        ('<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN" "x.dtd">' + XHTML % "&nbsp;", "application/xhtml+xml"),
        (XHTML % "<p>a<br>b</p>", "text/html"),
        (XHTML % "R&D&nbsp;", "text/html"),
        (XHTML % "<fb:like/>", "text/html"),
        (' <?xml version="1.0"?>' + XHTML % "", "text/html"),
        ((XHTML % "").replace("xmlns", "title"), "text/html"),
        ((XHTML % "~").encode().replace(b"~", b"\xff"), "text/html"),
    ],
    ids=range(8),
)
def test_xhtml_that_is_not_well_formed_is_rendered_as_html(chromium, body, read_as, start):
    with Web({"/hop": script("location = '/page'"), "/page": Reply(body, type="application/xhtml+xml")}) as web:
        html = chromium.render(web.origins[0] + start).html
    assert '<a href="/after">Café</a>' in html
    assert f"</script>{read_as}" in html
    assert "parsererror" not in html


def test_a_charset_without_its_semicolon(chromium):
    with Web({"/": Reply("<p>Да".encode("koi8-r"), type="text/html charset=koi8-r")}) as web:
        assert "<p>Да</p>" in chromium.render(f"{web.origins[0]}/").html
