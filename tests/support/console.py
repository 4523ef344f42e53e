"""A Chromium that can reach nothing but 127.0.0.1, for looking at the console."""

import socket
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from devtools.crawlers import until
from devtools.programs import require

FOREIGN_NAME = "foreign.test"
"""Also resolves to 127.0.0.1, as a rebinding attacker's name would."""

_PATIENCE = 100_000  # in ms. After a slow answer, the console waits three times as long before it asks again.
_KEEP_NOTICES = """window.noticesShown = [];
new MutationObserver(() => noticesShown.push(document.querySelector("[role=status]")?.textContent ?? ""))
  .observe(document, {subtree: true, childList: true, characterData: true})"""


@contextmanager
def confined_chromium():
    with socket.socket() as dead_end, sync_playwright() as playwright:
        dead_end.bind(("127.0.0.1", 0))  # it never listens, so whatever is sent to this proxy is refused
        flags = [
            f"--proxy-server=http://127.0.0.1:{dead_end.getsockname()[1]}",
            f"--proxy-bypass-list=<-loopback>;127.0.0.1;{FOREIGN_NAME}",
            f"--host-resolver-rules=MAP {FOREIGN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        ]
        with playwright.chromium.launch(executable_path=require("chromium"), args=flags) as browser:
            yield browser


@contextmanager
def open_tab(browser):
    """A script error, or anything that a page's own policy had to refuse, fails the test."""
    faults = []
    expect.set_options(timeout=_PATIENCE)
    with browser.new_context() as context:
        context.set_default_timeout(_PATIENCE)
        context.add_init_script(_KEEP_NOTICES)
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: faults.append(dialog.message))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield tab
    assert faults == []


def expect_notice(tab, text):
    """Good news goes away after some seconds, so this looks at all that the page has shown."""
    until(lambda: any(text in shown for shown in tab.evaluate("noticesShown")), f"a notice says {text!r}")


def rows(tab, card, text=None):
    return tab.locator(f"#{card} tbody tr, #{card} .rows > li", has_text=text)


def fits(tab):
    """Whether nothing makes the page scroll sideways."""
    return tab.evaluate("document.documentElement.scrollWidth") == tab.viewport_size["width"]
