import pytest

from devtools.web import Reply, Web, page
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import Control, PageActionSettings
from support.rendering import BrowserClient

pytestmark = pytest.mark.programs

TALL = '<div style="height: 1500px"></div>'
GET = "<script>const get = (path, use) => fetch(path).then(reply => reply.text()).then(use)</script>"


def echoing(html):
    """Every path but the page's answers with its own name."""
    return lambda request: page(extra=GET + html) if request.target == "/" else Reply(f"Said {request.target}.")


def rendered(chromium, html, **seed):
    with Web(echoing(html)) as web:
        return chromium.render(f"{web.origins[0]}/", **seed), web


def test_lazy_content_of_every_kind_is_loaded(chromium):
    html = f"""{TALL}<img id=seen width=9 height=9>{TALL}<img id=polled width=9 height=9>{TALL * 4}
        <img loading=lazy src=/native><video preload=none src=/clip></video>
        <div style="height: 200px; overflow: auto">{TALL}<img id=inner width=9 height=9></div><script>
        const view = new IntersectionObserver(
          all => all.forEach(e => e.isIntersecting && (e.target.src = e.target.id)));
        view.observe(seen); view.observe(inner);
        let timer; addEventListener('scroll', () => {{ clearTimeout(timer); timer = setTimeout(() => {{
          const top = polled.getBoundingClientRect().top;
          if (top > 0 && top < innerHeight) polled.src = 'polled' }}, 150) }})
        </script>"""
    _, web = rendered(chromium, html, video_capture="DISABLE_YTDLP_CAPTURE")
    assert set(web.targets()) == {"/", "/seen", "/polled", "/native", "/inner", "/clip"}


def test_a_script_that_polls_sees_every_screen(chromium):
    html = f"""{TALL}<p id=middle>Middle</p>{TALL}<script>const poll = setInterval(() => {{
        const top = middle.getBoundingClientRect().top;
        if (top > 0 && top < innerHeight) {{ clearInterval(poll); get('/seen') }} }}, 250)</script>"""
    assert rendered(chromium, html)[1].targets() == ["/", "/seen"]


def test_controls_are_opened_and_what_they_replace_is_kept(chromium):
    html = """<div style="position: fixed" id=banner>We use cookies <button onclick="get('/agreed'); banner.remove()">
          Accept all</button></div>
        <ul id=list></ul><button id=more>Load more</button>
        <button role=tab onclick="get('/tab1', t => panel.textContent = t)">One</button>
        <button role=tab onclick="get('/tab2', t => panel.textContent = t)">Two</button><div id=panel>At first</div>
        <details ontoggle="get('/detail')"><summary>Detail</summary></details>
        <button aria-expanded=false onclick="get('/answer')">How do I cancel my order?</button>
        <div class=content><div class=tabs><button onclick="get('/plain-tab')">Three</button></div></div>
        <div class=carousel><img id=slide src=/slide0><button aria-label="Next slide" id=turn></button></div>
        <script>let batch = 0, shown = 0; turn.onclick = () => slide.src = '/slide' + ++shown % 4;
        more.onclick = () => get('/batch' + ++batch, t => { list.innerHTML += `<li>${t}`;
          if (batch == 3) more.remove() })
        </script>"""
    rendering, web = rendered(chromium, html)
    numbered = [f"/batch{n}" for n in (1, 2, 3)] + [f"/slide{n}" for n in range(4)]
    assert set(web.targets()) == {"/", "/agreed", "/tab1", "/tab2", "/detail", "/answer", "/plain-tab", *numbered}
    assert all(text in rendering.html for text in ("Said /batch3.", "Said /tab1.", "Said /tab2.", "At first"))
    assert rendering.report.problem is None


def test_nothing_that_changes_something_is_pressed(chromium):
    html = """<form method=post action=/sent><button>Load more</button></form>
        <button onclick="get('/1')">Buy more</button> <button role=tab onclick="get('/2')">Log out</button>
        <button aria-expanded=false class=delete-icon onclick="get('/3')"></button>
        <button onclick="get('/4'); document.cookie = 'pressed=1'">Frobnicate</button>
        <button onclick="location = '/5'">Elsewhere</button>
        <button onclick="fetch('/6', {method: 'DELETE'})">Show more</button>
        <div class=cookie-notice>Cookies <button onclick="get('/7')">Accept and subscribe</button>
          <button onclick="get('/8')">I agree, place my order</button></div>
        <div class=tabs><div class=tab-content><button onclick="get('/9')">Approve</button></div></div>
        <div class=accordion><div class=accordion-body><button onclick="get('/10')">Archive</button></div></div>
        <button aria-expanded=false onclick="get('/11')"><i class="fa fa-trash"></i></button>
        <button id=quiet>Load more</button>
        <form id=aside method=post action=/12 target=f></form><iframe name=f></iframe>
        <script>fetch('/13', {method: 'DELETE'});
        quiet.addEventListener('click', () => { fetch('/cart/add', {method: 'POST'}); get('/logout'); aside.submit() })
        </script>"""
    with Web(echoing(html)) as web:
        visit = chromium.visit(f"{web.origins[0]}/")
        rendering = chromium.render(f"{web.origins[0]}/", visit)
    assert (web.targets(), visit.session.cookies(), rendering.url) == (["/"], [], f"{web.origins[0]}/")


def test_pagers_dots_and_other_ways_to_more_are_used(chromium):
    html = """<nav class=pagination><button id=turn>Next</button></nav><p id=list>Page 0</p>
        <div class=wizard><button onclick="get('/step')">Next</button></div>
        <div class=carousel><ol class=carousel-indicators><li><button onclick="get('/dot')"></button></ol></div>
        <button class=btn-reset onclick="get('/twenty')">Load next 20</button>
        <span style="cursor: pointer" id=plain>Continue reading</span>
        <button role=tab onclick="get('/shops')">Where to buy</button>
        <form id=paged action=/unsent><input type=hidden name=page value=2><button>Load more</button></form>
        <form action=/unscripted><button>Show more</button></form>
        <script>let at = 0; plain.addEventListener('click', () => get('/rest'));
        turn.onclick = () => get('/page' + ++at, t => { list.innerHTML = `<b>${t}</b>`; turn.disabled = at == 2 });
        paged.onsubmit = () => { get('/form') };
        addEventListener('mousemove', () => get('/delayed'), {once: true})</script>"""
    rendering, web = rendered(chromium, html)
    assert set(web.targets()) == {"/", "/page1", "/page2", "/dot", "/twenty", "/rest", "/shops", "/form", "/delayed"}
    assert all(text in rendering.html for text in ("Page 0", "Said /page1.", "Said /page2."))


def test_a_command_is_not_taken_for_a_heading(chromium):
    labels = ["Yes, I want to delete the account", "Click here to erase everything", "Like", "Report abuse"]
    html = "".join(f"<button aria-expanded=false onclick=\"get('/pressed')\">{label}</button>" for label in labels)
    html += """<button class=show-more onclick="get('/pressed')">Mark all as read</button>
        <form onsubmit="get('/pressed')" method=post><button>Load more</button></form>
        <form onsubmit="get('/pressed')" action=/subscribe><button>Load more</button></form>
        <form onsubmit="get('/pressed')"><input name=email><button>Load more</button></form>"""
    assert rendered(chromium, html)[1].targets() == ["/"]


OVERLAYS = {
    "a refusal that says accept": """<div class=cookies><button onclick="get('/refused')">I do not accept</button>
        <button onclick="get('/shown')">Accept</button></div>""",
    "no button element": """<div class=cookies><div id=yes style="cursor: pointer">Accept</div></div>
        <script>yes.addEventListener('click', () => get('/shown'))</script>""",
    "in a frame": """<div style="position: fixed"><iframe title=Privacy srcdoc="Cookies
        <button onclick='parent.postMessage(1, `*`)'>Accept</button>"></iframe></div>
        <script>onmessage = () => get('/shown')</script>""",
    "a form that stops scrolling": f"""<style>html, body {{height: 100%; overflow: hidden}}</style>
        <form class=consent style="position: fixed" method=post><button>Accept</button></form>{TALL}<p id=end>End</p>
        <script>new IntersectionObserver(([e]) => e.isIntersecting && get('/shown')).observe(end)</script>""",
}


@pytest.mark.parametrize("kind", OVERLAYS)
def test_kinds_of_consent_overlay(chromium, kind):
    assert set(rendered(chromium, OVERLAYS[kind])[1].targets()) == {"/", "/shown"}


def test_a_dialog_that_only_mentions_privacy_and_an_offer_are_left_alone(chromium):
    html = """<div role=dialog>Hand over this workspace? See our privacy policy.
          <button onclick="get('/handed')">OK</button></div>
        <button class=load-more onclick="get('/offer')">Show more and accept offer</button>
        <div role=dialog><h2>We value your privacy</h2><button onclick="get('/agreed')">OK</button></div>"""
    assert rendered(chromium, html)[1].targets() == ["/", "/agreed"]


@pytest.mark.parametrize("listener", ["window", "pane"])
def test_the_wheel_is_turned_while_it_brings_more(chromium, listener):
    html = f"""<p id=pane>First</p><script>let n = 0; {listener}.addEventListener('wheel',
        turn => turn.deltaY > 0 && n < 3 && get('/turn' + ++n, t => pane.append(t)))</script>"""
    rendering, web = rendered(chromium, html)
    assert (web.targets(), rendering.report.problem) == (["/", "/turn1", "/turn2", "/turn3"], None)


@pytest.mark.parametrize(("script", "routes"), [("onhashchange = () => {}", ["guide/intro"]), ("", [])])
def test_a_bare_fragment_is_a_route_if_a_script_follows_it_and_it_names_no_place(chromium, script, routes):
    html = f"""<a href="#guide/intro">Intro</a> <a href="#in/out">I/O</a> <a href="/other#a/b">Other</a>
        <h2 id="in/out">I/O</h2><script>{script}</script>"""
    assert [url.partition("#")[2] for url in rendered(chromium, html)[0].report.routes] == routes


def test_an_endless_page_is_cut_short_and_says_so(tmp_path):
    html = "<button onclick=\"get('/' + Math.random(), t => document.body.append(t))\">Show more</button>"
    with BrowserClient(tmp_path, behavior_timeout=1) as chromium:
        report = rendered(chromium, html)[0].report
    assert (report.problem, "behavior_timeout" in report.message) == (Reason.RENDER_INCOMPLETE, True)


def test_a_page_that_hangs_while_its_routes_are_sought_says_so(chromium):
    hang = "window[Symbol.for('hostwise')].sleep = () => new Promise(() => {})"
    rendering = rendered(chromium, f'<a href="#/guide">Guide</a><button onclick="{hang}">Pricing</button>')[0]
    assert [route.partition("#")[2] for route in rendering.report.routes] == ["/guide"]
    assert (rendering.report.problem, "its routes" in rendering.report.message) == (Reason.RENDER_INCOMPLETE, True)


def test_a_frame_that_does_not_answer_is_named(chromium):
    frame = page(extra="<script>String.prototype.toWellFormed = () => new Promise(() => {})</script>")
    with Web({"/": page(extra="<iframe src=/frame></iframe>"), "/frame": frame}) as web:
        report = chromium.render(f"{web.origins[0]}/", behaviors=False).report
    assert (report.problem, "a frame did not answer" in report.message) == (Reason.RENDER_INCOMPLETE, True)


def test_a_page_that_stays_empty_for_want_of_its_script_says_so(chromium):
    with Web({"/": Reply("<title>App</title><div id=app>Loading</div><script src=/app.js></script>")}) as web:
        report = chromium.render(f"{web.origins[0]}/", blocked=["app.js"]).report
    assert report.problem == Reason.RENDER_INCOMPLETE
    assert report.message == f"it stayed empty, and {web.origins[0]}/app.js failed (a block rule matches)"


def test_a_job_chooses_what_is_done(chromium):
    html = """<i class=own onclick="get('/own')">x</i><b onmouseover="get('/hovered')">y</b>
        <button onclick="get('/more')">Load more</button>"""
    controls = (Control(selector=".own"), Control(selector="b", event="mouseover"))
    assert set(rendered(chromium, html, controls=controls)[1].targets()) == {"/", "/own", "/hovered", "/more"}
    actions = (PageActionSettings(use="evaluate", params={"expressions": ["6 * 7"]}),)
    rendering, web = rendered(chromium, html, behaviors=False, page_actions=actions)
    assert (web.targets(), rendering.metadata) == (["/"], {"6 * 7": 42})


def test_routes_by_fragment_and_by_push_state(chromium):
    html = """<a href="#/guide">Guide</a> <a href="#!/old">Old</a> <a href="#top">Top</a> <a href="#/">Home</a>
        <a href="#/private" rel=nofollow>Private</a> <button onclick="history.pushState(0, '', '/about')">About</button>
        <span style="cursor: pointer" id=team>Team</span>
        <button onclick="history.pushState(0, '', '/bye')">Sign out</button>
        <script>team.addEventListener('click', () => location.hash = '/team')</script>"""
    rendering, web = rendered(chromium, html)
    routes = {url.removeprefix(web.origins[0]): text for url, text in rendering.report.routes.items()}
    assert routes == {"/#/guide": "Guide", "/#!/old": "Old", "/": "Home", "/about": "About", "/#/team": "Team"}
    assert (rendering.url, web.targets()) == (f"{web.origins[0]}/", ["/"])
