"""What stands between a crawler and a site: a real proxy, and TLS."""

import socket
import ssl
import subprocess
from contextlib import contextmanager

import trustme

from devtools.crawlers import until
from devtools.ports import reserve_port
from devtools.programs import require

PROXY_PASSWORD = "proxy-s3cret"


@contextmanager
def tinyproxy(folder):
    """Gives its URL, with the credentials that it wants. It adds a Via header, and logs to `proxy.log`."""
    port, config = reserve_port(), folder / "tinyproxy.conf"
    config.write_text(f"Port {port}\nListen 127.0.0.1\nTimeout 60\nBasicAuth user {PROXY_PASSWORD}\n")
    command = [require("tinyproxy"), "-d", "-c", config]
    with (folder / "proxy.log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            until(lambda: _listens(port), "tinyproxy listens")
            yield f"http://user:{PROXY_PASSWORD}@127.0.0.1:{port}"
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def certified(folder, *names):
    """A server's TLS context, and the settings that trust it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*names).configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return context, {"http.ca_file": str(folder / "ca.pem")}
