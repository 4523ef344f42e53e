"""Sites that scripts build, crawled with no settings and then replayed."""

import json
import re
import subprocess
import zipfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from devtools.crawlers import HOSTWISE, Embedded, until
from devtools.web import Reply, Web, page
from hostwise_config.settings import Settings
from hostwise_core.files import Folder
from hostwise_runtime.downloads import job_files
from support.leaks import places_holding
from support.rendering import patient_browser

pytestmark = [pytest.mark.programs, pytest.mark.slow]

SHELL = """<link rel=stylesheet href=/look.css><noscript><a href=/plain>Plain</a></noscript>
    <div id=app><a href=/replaced>Loading</a></div><script src=/app.js></script>"""
APP = """const show = async () => {
  const view = location.hash.slice(2) || location.pathname.slice(1) || 'home';
  const post = {method: 'POST', body: JSON.stringify({view}), headers: {'Content-Type': 'application/json'}};
  app.innerHTML = `<a href="/#/guide">Guide</a> <a href="#top">Top</a> <button>About</button>
    <p>${await (await fetch('/text', post)).text()}`;
  app.querySelector('button').onclick = () => { history.pushState(0, '', '/about'); show() };
  if (view === 'about') document.head.innerHTML += '<meta name=robots content=noindex><title>Unlisted</title>';
  if (view !== 'home') return;
  app.insertAdjacentHTML('beforeend', `<div style="height: 9000px"></div><img loading=lazy srcset="/1x.png, /2x.png 2x">
    <button onclick="fetch('/' + 'batch')">Load more</button>`);
}; onhashchange = show; show()"""
PICTURE = Reply(b"\x89PNG\r\n\x1a\n", type="image/png")
SITE = {
    "/": Reply(SHELL),
    "/about": Reply(SHELL),
    "/app.js": Reply(APP, type="text/javascript"),
    "/look.css": Reply("b:hover { background: url(hover.png) }", type="text/css"),
    "/text": lambda request: Reply(f"All about {json.loads(request.body)['view']}", type="text/plain"),
    "/plain": page(),
    "/replaced": page(),
    "/batch": Reply("[]", type="application/json"),
} | dict.fromkeys(("/hover.png", "/1x.png", "/2x.png"), PICTURE)


@pytest.fixture
def browser():
    return patient_browser() | {"browser.timer_wait": 0, "browser.count": 1}


def checked(crawler, *words):
    where = ("--out", crawler.out) if isinstance(crawler, Embedded) else ()
    return {row["url"]: row for row in map(json.loads, crawler.run("qa", *words, *where).stdout.splitlines())}


def test_an_application_is_captured_whole_and_replays(crawler, browser, tmp_path):
    it = crawler(browser)
    with Web(SITE) as web:
        it.crawl(origin := web.origins[0], job={"id": "app"})
        requests = len(web.log)
        rows, documents = checked(it), it.documents()
        said = it.run("reread", *(("--out", it.out) if isinstance(it, Embedded) else ())).stderr
    assert "wrote 0 documents" in said and not re.search("Warning|Left as|Queued", said)
    assert it.documents() == documents
    assert set(web.targets()) == {"/robots.txt", *SITE} and len(web.log) == requests
    assert "All about guide" in it.documents()[f"{origin}/#/guide"]["text"]
    assert it.explain(f"{origin}/#/guide")["url"] == f"{origin}/#/guide"
    assert it.show("app")["counts"]["totals"]["rendered"] == 3
    it.run("export", "wacz", tmp_path / "app.wacz")
    with zipfile.ZipFile(tmp_path / "app.wacz") as package:
        pages = {line["url"]: line for line in map(json.loads, package.read("pages/pages.jsonl").splitlines()[1:])}
    download = b"".join(job_files(Settings(), Folder(it.out), tmp_path).wacz("app"))
    assert b"All about about" in zipfile.ZipFile(BytesIO(download)).read("pages/pages.jsonl")
    assert set(pages) == set(rows) == {origin + path for path in ("/", "/#/guide", "/about", "/plain", "/replaced")}
    assert [url for url, line in pages.items() if line["seed"]] == [f"{origin}/"]
    assert "All about about" in pages[f"{origin}/about"]["text"]
    assert all((row["missing"], row["text_difference"], row["error"]) == ([], 0, None) for row in rows.values()), rows


def test_qa_finds_the_holes_of_a_plain_crawl_and_patches_them(crawler, browser):
    site = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /denied", type="text/plain"),
        "/": page(extra="<script>import('/la' + 'te.js'); fetch('/den' + 'ied')</script>"),
        "/late.js": Reply("fetch('/da' + 'ta')", type="text/javascript"),
        "/data": Reply("{}", type="application/json"),
    }
    it = crawler(browser)
    with Web(site) as web:
        it.crawl(url := f"{web.origins[0]}/", job={"render": "never"})
        assert sorted(checked(it)[url]["missing"]) == [f"{url}denied", f"{url}late.js"]
        assert checked(it, "--patch")[url]["missing"] == [f"{url}denied"]
    assert [target for target in web.targets() if target != "/robots.txt"] == ["/", "/late.js", "/data"]
    assert it.urls()[f"{url}denied"]["reason"] == "robots_denied"
    assert [json.loads(file.read_text())["missing"] for file in it.out.glob("qa/*")] == [[f"{url}denied"]]
    where = ("--out", it.out) if isinstance(it, Embedded) else ()
    assert '"replay"' in it.run("report", "--json", *where).stdout


def test_a_browser_that_nobody_asked_for_is_never_started_without_its_sandbox(tmp_path):
    with TemporaryDirectory() as name, Web(SITE) as web:
        folder = Path(name)
        folder.chmod(0o777)  # Root starts the browser as another user.
        refusing = folder / "chromium"
        refusing.write_text(f'#!/bin/sh\necho "$(id -u) $*" >> {folder}/calls\necho No usable sandbox >&2; exit 1\n')
        refusing.chmod(0o755)
        with Embedded(tmp_path, {"browser.executable": str(refusing)}) as it:
            said = it.crawl(web.origins[0]).said
        (call,) = (folder / "calls").read_text().splitlines()
    assert "--no-sandbox" not in call and not call.startswith("0 ")
    assert "1 page looked script-built" in said and "user namespaces" in said and "/replaced" in web.targets()


@pytest.mark.parametrize("job", [{}, {"render": "never"}])
def test_long_pages_that_load_more_are_counted_when_nothing_renders_them(tmp_path, job):
    article = "<script>let a</script><p>" + "An ordinary sentence. " * 200
    site = {"/": Reply(f"{article}<a href=1>1</a><a href=2>2</a>")}
    site |= {f"/{number}": Reply(f"{article}{number}<button>Load more</button>") for number in (1, 2)}
    with Web(site) as web, Embedded(tmp_path, {"browser.executable": "/bin/false"}) as it:
        assert "2 pages looked script-built" in it.crawl(web.origins[0], job=job or None).said


def test_a_brozzler_job_renders_every_page_with_a_script(tmp_path, browser):
    article = (
        "<i onclick=\"fetch('/cli' + 'cked')\">x</i><script></script>" + "<p>A long paragraph of an article. " * 80
    )
    job = {"behavior_parameters": {"actions": [{"selector": "i"}]}}
    with Web({"/": page(extra=article)}) as web, Embedded(tmp_path, browser) as it:
        it.crawl(job=job | {"seeds": [{"url": web.origins[0]}]})
    assert "/clicked" in web.targets()


def test_an_archiving_job_follows_nofollow_and_fetches_denied_embeds(crawler):
    images = "<img src=/denied.png><img src=/denied-2.png>"
    site = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /denied", type="text/plain"),
        "/": page("/denied", "/denied-2.png", extra=f"<a href=/next rel=nofollow></a>{images}"),
    }
    with Web(site) as web:
        crawler().crawl(web.origins[0], job={"follow_nofollow": True, "embeds_ignore_robots": True})
    assert set(web.targets()) == {*site, "/next", "/denied.png", "/denied-2.png"}


def test_a_seed_that_finds_no_login_says_so(crawler, browser):
    it = crawler(browser)
    with Web({"/": page()}) as web:
        seed = {"url": web.origins[0], "username": "me", "password": "s3cret-Pass"}
        it.start(job={"id": "club", "seeds": [seed]}).wait(90)
    assert [seed["reason"] for seed in it.show("club")["seeds"]] == ["login_failed"]


def test_a_two_step_login_by_script(crawler, browser):
    form = """<input id=who type=email><input id=secret type=password hidden><button id=go>Continue</button><script>
        go.onclick = () => secret.hidden ? secret.hidden = false
          : fetch('/session', {method: 'POST', body: secret.value}).then(() => location.reload())</script>"""

    def respond(request):
        if request.body == b"s3cret-Pass":
            return Reply(status=204, headers={"Set-Cookie": "member=1"})
        return page(extra="For members") if request.headers["Cookie"] else Reply(form)

    it = crawler(browser)
    with Web(respond) as web:
        seed = {"url": f"{web.origins[0]}/", "username": "a@example.org", "password": "s3cret-Pass"}
        it.crawl(job={"id": "club", "seeds": [seed]})
    assert "For members" in it.documents()[seed["url"]]["text"]
    assert places_holding("s3cret", it, "club") == []


def test_qa_patches_with_the_credentials_of_a_job_file(browser, tmp_path):
    site = {"/": page(extra="<script>fetch('/da' + 'ta')</script>"), "/data": Reply("{}", type="application/json")}
    with Web(site) as web, Embedded(tmp_path, browser) as it:
        url = f"{web.origins[0]}/"
        job = {"id": "club", "render": "never", "headers": {"X-Api-Key": "s3cret"}, "seeds": [{"url": url}]}
        (file := tmp_path / "club.json").write_text(json.dumps(job))
        it.crawl(job=job)
        assert checked(it, "--patch", "--job-file", file)[url]["missing"] == []
    assert [request.headers["X-Api-Key"] for request in web.log if request.target == "/data"] == ["s3cret"]


def test_a_login_by_hand_is_saved_used_and_kept_secret(crawler, browser, tmp_path_factory):
    def respond(request):
        if request.target == "/sso":
            script = "<script>localStorage.token = 's3cret-token'; fetch('/done')</script>"
            return Reply(script, headers={"Set-Cookie": "member=s3cret-cookie; HttpOnly"})
        if request.target == "/":
            script = """const {token} = localStorage; fetch('/api', {headers: {Authorization: token}});
                fetch(`/echo?t=${token}`, {method: 'POST', body: token, headers: {'X-Member': token}})
                  .then(reply => reply.text()).then(text => document.body.append(text))"""
            return page(extra=f"<script>{script}</script>")
        if request.method == "POST":
            return Reply(f"Hello {request.body.decode()} {request.headers['Cookie']}", type="text/plain")
        return None

    folder = tmp_path_factory.mktemp("login")
    state, windowless = folder / "state.json", folder / "chromium"
    offline = "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.1.0.1'"
    windowless.write_text(f'#!/bin/sh\nexec {browser["browser.executable"]} --headless {offline} "$@"\n')
    windowless.chmod(0o700)
    it = crawler(browser)
    with Web(respond) as web:
        command = [*HOSTWISE, "login", f"{web.origins[0]}/sso", state, "--set", f"browser.executable={windowless}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as login:
            until(lambda: "/done" in web.targets() or login.poll() is not None, "the person has logged in")
            login.communicate(b"\n", 60)
        assert (login.returncode, state.stat().st_mode & 0o777) == (0, 0o600)
        it.crawl(job={"id": "club", "browser_state": str(state), "seeds": [web.origins[0]]})
    (call,) = [request.headers for request in web.log if request.target == "/api"]
    assert (call["Cookie"], call["Authorization"]) == ("member=s3cret-cookie", "s3cret-token")
    assert "Hello *** member=***" in it.documents()[f"{web.origins[0]}/"]["text"]
    assert places_holding("s3cret", it, "club") == []


def test_qa_names_the_setting_that_finds_an_earlier_crawls_payloads(tmp_path):
    def run(*arguments):
        local = ["--set", 'dns.hosts={"*":null}', "--set", 'http.allow_networks=["127.0.0.0/8"]']
        return subprocess.run([*HOSTWISE, *arguments, *local], cwd=tmp_path, capture_output=True, check=True).stdout

    with Web({"/": page(extra="The same words. " * 50)}) as web:
        run("crawl", web.origins[0], "--out", "first")
        run("crawl", web.origins[0], "--out", "second", "--set", 'output.dedup_against=["first"]')
    assert "output.dedup_against" in json.loads(run("qa", "--out", "second"))["error"]
