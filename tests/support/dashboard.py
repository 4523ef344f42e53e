"""A Chromium that can reach nothing but 127.0.0.1, for looking at the dashboard."""

import socket
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from devtools.programs import require

FOREIGN_NAME = "foreign.test"
"""Also resolves to 127.0.0.1, as a rebinding attacker's name would."""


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
