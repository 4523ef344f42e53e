"""Nothing leaves the browser except through the HTTP client."""

import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from devtools.crawlers import until
from devtools.programs import require
from devtools.web import Reply, Web, page
from hostwise_fetcher.transports.browser.chromium import FAIL_CLOSED_FLAGS
from hostwise_fetcher.transports.failure import FetchError
from support.rendering import BrowserClient

pytestmark = pytest.mark.programs

WAYS_OUT = """<link rel=prefetch href=OTHER/prefetch><link rel=preconnect href=OTHER>
<script type=speculationrules>{"prefetch": [{"urls": ["/speculation", "OTHER/speculation"]}]}</script>
<iframe src=OTHER/frame></iframe><img src=OTHER/image>
<script>
  fetch('OTHER/fetch'); fetch('/hop'); navigator.sendBeacon('OTHER/beacon', 'x');
  new WebSocket('OTHER/socket'.replace('http', 'ws')); new WebSocket('ws://' + location.host + '/socket');
  new Worker('/worker.js'); new SharedWorker('/shared.js'); navigator.serviceWorker?.register('/service.js');
  open('OTHER/popup'); open('/popup');
  addEventListener('pagehide', () => fetch('OTHER/farewell', {keepalive: true}));
  setTimeout(() => {}, 450); fetch('/hold');
  const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:STUN'}]});
  peer.createDataChannel('x'); peer.setLocalDescription();
</script>"""


def assert_confined(chromium, web):
    def hold(_):
        """Keeps the page open, since nothing else waits for a worker or a popup to start."""
        until(lambda: allowed <= set(web.targets()), "the page's own requests have come")
        return Reply("Done", type="text/plain")

    allowed = {"/hop2", "/from-worker", "/from-shared", "/popup"}
    own, other = web.origins
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind((web.addresses[1], 0))
        stun.setblocking(False)
        worker = f"fetch('{other}/worker'); fetch('/from-NAME')"
        web.site = {
            "/": page(extra=WAYS_OUT.replace("OTHER", other).replace("STUN", "{}:{}".format(*stun.getsockname()))),
            "/hop": Reply(status=302, headers={"Location": "/hop2"}),
            "/hop2": Reply(status=307, headers={"Location": f"{other}/hop3"}),
            "/popup": page(),
            "/hold": hold,
            **{
                f"/{name}.js": Reply(worker.replace("NAME", name), type="text/javascript")
                for name in ("worker", "shared", "service")
            },
        }
        html = chromium.render(f"{own}/", blocked=[other]).html
        with pytest.raises(BlockingIOError):
            stun.recv(1)
    assert web.targets(1) == []
    assert allowed <= set(web.targets())
    assert sorted(own + target for target in web.targets()[1:]) == sorted(capture.url for capture in chromium.kept)
    assert f'<a href="{own}/popup">' in html


def test_a_local_browser(chromium):
    with Web({}, hosts=2) as web:
        assert_confined(chromium, web)


@contextmanager
def remote_browser(profile, reachable):
    """Its own flags let it reach the addresses in `reachable`, and no others."""
    flags = [
        *FAIL_CLOSED_FLAGS[:1],
        f"--proxy-bypass-list=<-loopback>;{';'.join(reachable)}",
        f"--host-resolver-rules=MAP * ~NOTFOUND{''.join(f', EXCLUDE {address}' for address in reachable)}",
        *(
            "--headless",
            "--no-sandbox",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-popup-blocking",
        ),
        *("--remote-debugging-port=0", f"--user-data-dir={profile}", "about:blank"),
    ]
    with subprocess.Popen([require("chromium"), *flags], stderr=subprocess.DEVNULL) as process:
        try:
            announcement = profile / "DevToolsActivePort"
            while not (announcement.exists() and announcement.read_text()):
                assert process.poll() is None
                time.sleep(0.05)
            yield f"http://127.0.0.1:{announcement.read_text().split()[0]}"
        finally:
            process.terminate()


def test_a_remote_browser_that_could_reach_the_site_itself(tmp_path):
    with (
        Web({}, hosts=2) as web,
        remote_browser(tmp_path / "profile", web.addresses) as address,
        BrowserClient(tmp_path, cdp_url=address, recycle_after=2) as chromium,
    ):
        assert_confined(chromium, web)
        web.site = {"/": page("/next")}
        with BrowserClient(tmp_path, cdp_url=address) as second, pytest.raises(FetchError, match="in use by another"):
            second.render(f"{web.origins[0]}/")
        for _ in range(2):  # The second connects anew.
            assert "/next" in chromium.render(f"{web.origins[0]}/").html


def test_a_remote_address_that_is_no_browser(tmp_path):
    with (
        Web({"/": page()}) as web,
        BrowserClient(tmp_path, cdp_url=f"{web.origins[0]}/?token=hidden") as chromium,
        pytest.raises(FetchError, match="no browser answers") as failure,
    ):
        chromium.render(f"{web.origins[0]}/")
    assert "hidden" not in failure.value.message
