import json
from urllib.parse import parse_qs

import pytest

from devtools.web import Reply, Web, page
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import Request
from hostwise_schemas.reasons import Reason

pytestmark = pytest.mark.programs

MEMBER = {"username": "a@example.org", "password": "s3cret-Pass"}
SEND = """<script>const send = () => fetch('/session', {method: 'POST',
    body: JSON.stringify([who.value, secret.value])}).then(reply => reply.ok && location.assign('/'))</script>"""
FIELDS = "<input id=who type=email><input id=secret type=password>"
FORMS = {
    "submitted by a script": f"<form onsubmit='send(); return false'>{FIELDS}<button>Go</button></form>",
    "no form element": f"<input placeholder=Search><div><p>{FIELDS}</p><b role=button onclick=send()>Log in</b></div>",
    "two steps in one page": """<input id=who type=email><button id=go>Next</button><script>go.onclick = () => {
        who.hidden = true; who.insertAdjacentHTML('afterend', '<input id=secret type=password>'); go.onclick = send }
        </script>""",
    "no button element": f"""<div>{FIELDS}<div id=go style="cursor: pointer">Log in</div></div>
        <script>go.addEventListener('click', send)</script>""",
    "a button that waits for the fields": f"""<form>{FIELDS}<button type=button id=go onclick=send() disabled>Log in
        </button></form><script>secret.onblur = () => setTimeout(() => go.disabled = false, 300)</script>""",
    "a trap and an option": f"""<form onsubmit='trap.value || send(); return false'><input name=tenant value=main>
        <input id=trap name=email tabindex=-1>{FIELDS}<button>Log in</button></form>""",
    "after another site's button": f"""<form onsubmit='send(); return false'>
        <button onclick='return false'>Sign in with Google</button>{FIELDS}<button>Submit</button></form>""",
    "after a form for new members": f"""<form method=post action=/new><input type=email><input type=password>
        <button>Get started</button></form>
        <form onsubmit='send(); return false'>{FIELDS}<button>Log in</button></form>""",
    "two pages": "<form method=post action=/name><input name=username><button>Continue</button></form>",
}


def club(pages):
    def respond(request):
        fields = parse_qs(request.body.decode())
        if request.target == "/name" and fields == {"username": [MEMBER["username"]]}:
            return page(extra="<form method=post action=/secret><input type=password name=p><button>In</button></form>")
        if request.target == "/secret" and fields == {"p": [MEMBER["password"]]}:
            return Reply(status=303, headers={"Location": "/", "Set-Cookie": "member=1"})
        if request.target == "/session":
            good = json.loads(request.body) == list(MEMBER.values())
            return Reply(status=204, headers={"Set-Cookie": "member=1"}) if good else Reply(status=401)
        return page(extra="Welcome" if request.headers["Cookie"] else SEND + pages.get(request.target, ""))

    return respond


@pytest.mark.parametrize("kind", FORMS)
def test_kinds_of_login(chromium, kind):
    with Web(club({"/": FORMS[kind]})) as web:
        rendering = chromium.render(f"{web.origins[0]}/", **MEMBER)
    assert "Welcome" in rendering.html and rendering.report.logged_in
    assert "s3cret" not in repr(chromium.kept)


def test_the_login_behind_the_seeds_link_is_used_and_a_wrong_password_fails(chromium):
    with Web(club({"/": "<a href=/gate>Sign in</a>", "/gate": FORMS["no form element"]})) as web:
        url = f"{web.origins[0]}/"
        visit = chromium.visit(url, **MEMBER)
        chromium.run(chromium.renderer.ensure_login(visit))
        assert b"Welcome" in chromium.run(visit.session.send(Request(url))).body
        with pytest.raises(FetchError) as failure:
            chromium.run(chromium.renderer.ensure_login(chromium.visit(url, **MEMBER | {"password": "not-the-one"})))
    assert (failure.value.reason, web.targets().count("/session")) == (Reason.LOGIN_FAILED, 2)


def test_a_newsletter_form_is_not_a_login(chromium):
    form = "<form method=post action=/join>Our newsletter <input type=email name=email><button>Continue</button></form>"
    with Web(club({"/": form})) as web:
        assert chromium.render(f"{web.origins[0]}/", **MEMBER).report.logged_in is False
    assert web.targets() == ["/"]


def test_a_form_that_changes_the_account_is_not_a_login(chromium):
    forms = f"""<form method=post action=/a>{FIELDS}<button>Delete my account</button></form>
        <form method=post action=/b>{FIELDS}<button>Change address</button></form>
        <form method=post action=/account/delete>{FIELDS}<button>Continue</button></form>"""
    with Web(club({"/": forms})) as web:
        chromium.render(f"{web.origins[0]}/", **MEMBER)
    assert web.targets() == ["/"]
