from typing import Any, ClassVar

import pytest

from devtools.web import Reply, Web, page
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import PageAction
from support.rendering import BrowserClient

pytestmark = pytest.mark.programs

PAGE = """<div id=banner><button onclick="banner.remove()">Accept cookies</button></div><div class=wall>Subscribe</div>
<div class=tabs>
  <a class=tab href=# onclick="show('One')">1</a> <a class=tab href=/away>Away</a>
  <button class=tab onclick="show('Two')">2</button> <button class=tab hidden>3</button> <div class=panel></div>
</div>
<div id=feed style="min-height: 2000px"></div>
<script>
  show = name => document.querySelector('.panel').innerHTML = `<p>Panel ${name}</p>`;
  onscroll = () => {
    if (feed.children.length < 3) feed.innerHTML += `<p style="height: 3000px">Item ${feed.children.length + 1}</p>`;
    else setTimeout(() => window.end || document.body.insertAdjacentHTML('beforeend', '<p id=end>The end</p>'), 600);
  };
</script>"""


def action(name, **params):
    return {"use": f"hostwise_fetcher.transports.browser.actions:{name}", "params": params}


@pytest.fixture(scope="module")
def acted(tmp_path_factory):
    """One page that has been through every action."""
    actions = [
        action("DismissOverlay", selectors=["#absent", "#banner button"], remove_selectors=[".wall"], timeout=60),
        action("ExpandClickables", selectors=[".tab"], root=".tabs", body=".panel", wait=0, click_timeout=60),
        action("ScrollToBottom", wait=0.25, max_duration=60),
        action("WaitForSelector", selector="#end", timeout=60),
        action("Evaluate", expressions=["end.innerText", "null", "({n: [1, NaN]})"], key_prefix="js."),
        action("Evaluate", expressions=["document.title"]),
        action("Screenshot", metadata_key="picture", type="jpeg", quality=10),
    ]
    with (
        BrowserClient(tmp_path_factory.mktemp("spool"), actions) as chromium,
        Web({"/": Reply(f"<title>T</title>{PAGE}")}) as web,
    ):
        return chromium.render(f"{web.origins[0]}/"), chromium.kept, web.targets()


def test_dismiss_overlay(acted):
    assert "Accept cookies" not in acted[0].html and "Subscribe" not in acted[0].html


def test_expand_clickables_keeps_each_panel_once_and_skips_links(acted):
    rendering, _, targets = acted
    assert (rendering.html.count("Panel One"), rendering.html.count("Panel Two"), targets) == (1, 1, ["/"])


def test_scroll_to_bottom(acted):
    assert "Item 3" in acted[0].html


def test_wait_for_selector_then_evaluate(acted):
    metadata = {key: value for key, value in acted[0].metadata.items() if key != "picture"}
    assert metadata == {"js.0": "The end", "js.2": {"n": [1, None]}, "document.title": "T"}


def test_screenshot(acted):
    rendering, (record,), _ = acted
    assert rendering.metadata["picture"] == record.url == f"screenshot:{rendering.url}"
    assert (record.kind, record.media_type, record.body[:2]) == ("resource", "image/jpeg", b"\xff\xd8")


class Limit(PageAction):
    """Sets the time limit of the actions after it. It never waits, so it cannot run out of time itself."""

    browser: ClassVar[Any] = None
    seconds: float

    async def apply(self, page, metadata):
        vars(self.browser)["action_timeout"] = self.seconds


def limit(seconds):
    return {"use": f"{__name__}:Limit", "params": {"seconds": seconds}}


def test_an_action_that_fails_is_logged_and_the_rest_run(tmp_path, caplog, monkeypatch):
    actions = [
        action("WaitForSelector", selector="#absent", timeout=0),
        action("WaitForSelector", selector="#absent", timeout=0, required=True),
        action("Evaluate", expressions=["undefined.x", "'next'"], key_prefix="a"),
        limit(0.5),
        action("Evaluate", expressions=["new Promise(() => {})"]),
        limit(120),
        action("Evaluate", expressions=["'last'", "'x'.repeat(1e6)"], key_prefix="b"),
    ]
    with BrowserClient(tmp_path, actions) as chromium, Web({"/": page()}) as web:
        monkeypatch.setattr(Limit, "browser", chromium.settings.browser)
        assert chromium.render(f"{web.origins[0]}/").metadata == {"a1": "next", "b0": "last"}
    assert (caplog.text.count("WaitForSelector failed"), caplog.text.count("Evaluate failed")) == (1, 2)


def test_bad_parameters_fail_at_the_start(tmp_path):
    with pytest.raises(InputError, match="remove_selectors"):
        BrowserClient(tmp_path, [action("DismissOverlay")])
