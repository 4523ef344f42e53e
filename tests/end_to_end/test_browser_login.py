"""Logins in whole crawls."""

import gzip
import re
import threading
from html import escape
from itertools import pairwise
from urllib.parse import parse_qs, quote

import pytest

from devtools.crawlers import Embedded, until
from devtools.web import Reply, Web, page
from support.leaks import places_holding, shared_files
from support.rendering import patient_browser

pytestmark = [pytest.mark.programs, pytest.mark.slow]

PASSWORD = "s3cret & Pass"
FORM = "<form method=POST action=/login><input name=who><input type=password name=secret><button>In</button></form>"


class Club:
    def __init__(self, pages):
        self.pages, self.logins, self.strangers = pages, 0, []

    def __call__(self, request):
        if request.target == "/robots.txt":
            return None
        if request.method == "POST":
            self.logins += 1
            if (typed := parse_qs(request.body.decode())["secret"]) != [PASSWORD]:
                return page(extra=f"Not {typed[0]}. {FORM}")
            return Reply(status=303, headers={"Location": "/", "Set-Cookie": f"member=s3cret{self.logins}; HttpOnly"})
        if request.headers["Cookie"] != f"member=s3cret{self.logins}":
            self.strangers.append(request.target)
            return page(extra=FORM)
        reply = self.pages.get(request.target)
        return reply() if callable(reply) else reply


@pytest.fixture
def browser():
    return patient_browser() | {"browser.timer_wait": 0, "browser.count": 1}


def job(web, password=PASSWORD):
    return {"id": "club", "seeds": [{"url": f"{web.origins[0]}/", "username": "the-member", "password": password}]}


def test_a_member_is_polite_stays_in_and_leaves_no_password(crawler, browser):
    profile = f"<title>{escape(PASSWORD)}</title>Yours is {escape(PASSWORD)}<script>fetch('/me.json')</script>"
    club = Club(
        {
            "/": page("/profile", "/logout", "/notes.txt", "/back", f"/change?old={quote(PASSWORD)}"),
            "/profile": Reply(gzip.compress(profile.encode()), headers={"Content-Encoding": "gzip"}),
            "/me.json": Reply(f'"{PASSWORD}"', type="application/json", headers={"X-Password": PASSWORD}),
            "/notes.txt": Reply(f"Remember {PASSWORD}", type="text/plain"),
            "/back": Reply(status=302, headers={"Location": f"/again?p={quote(PASSWORD)}"}),
        }
    )
    it = crawler(browser | {"politeness.delay": 0.5, "log.level": "debug"})
    with Web(club) as web:
        it.crawl(job=job(web))
    assert (club.logins, club.strangers) == (1, ["/"]) and "/logout" not in web.targets()
    pages = [request for request in web.log if request.target != "/me.json"]
    assert min(later.start - earlier.end for earlier, later in pairwise(pages)) >= 0.49
    assert it.documents()[f"{web.origins[0]}/profile"]["text"] == "Yours is ***"
    assert {b'"***"', b"Remember ***"} <= {record.payload for record in it.records()}
    assert places_holding("s3cret", it, "club") == []
    assert places_holding("/notes.txt", it, "club")
    assert [name for name, data in shared_files(it, "club").items() if re.search(b"s3cret|the-member", data)] == []


def test_a_failed_login_ends_the_seed(crawler, browser):
    it, club = crawler(browser), Club({})
    with Web(club) as web:
        it.start(job=job(web, "wrong-s3cret")).wait(90)
    assert club.logins == 1
    assert [row["reason"] for row in it.urls().values()] == ["login_failed"]
    assert [seed["reason"] for seed in it.show("club")["seeds"]] == ["login_failed"]
    assert places_holding("s3cret", it, "club") == []


def test_the_session_is_made_again_after_a_resume_or_a_hand_over(crawler, browser):
    reached, stopping = threading.Event(), threading.Event()

    def middle():
        reached.set()
        stopping.wait(60)
        return page("/last")

    it = crawler(browser)
    club = Club({"/": page("/middle"), "/middle": middle, "/last": page(extra="For members")})
    with Web(club) as web:
        running = it.start(job=job(web))
        until(reached.is_set, "the crawl is half done")
        if isinstance(it, Embedded):
            running.terminate()
            stopping.set()
            running.finish(143)
            it.crawl(job=job(web))
        else:
            it.replicas["all"].terminate()
            stopping.set()
            it.replicas.pop("all").finish()
            it.add("all-2")
            running.finish()
    assert (club.logins, club.strangers) == (2, ["/", "/"])
    assert "For members" in it.documents()[f"{web.origins[0]}/last"]["text"]


def test_a_password_that_is_also_a_folders_name_leaves_its_urls_alone(tmp_path, browser):
    site = {
        "/": page("/admin/"),
        "/admin/": page("users", extra="<link rel=stylesheet href=look.css>Yours is admin"),
        "/admin/look.css": Reply("@import '/admin/more.css'; a { background: url(/admin/a.png) }", type="text/css"),
        "/admin/more.css": Reply(type="text/css"),
        "/admin/a.png": Reply(type="image/png"),
        "/admin/users": Reply(status=302, headers={"Location": "list"}),
        "/admin/list": page(),
    }
    with Web(site) as web, Embedded(tmp_path, browser) as it:
        it.crawl(job=job(web, "admin"))
    assert set(web.targets()) == {"/robots.txt", *site}
    assert it.archived() == {web.origins[0] + target for target in web.targets()}
    assert "Yours is ***" in it.documents()[f"{web.origins[0]}/admin/"]["text"]
