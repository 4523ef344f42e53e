"""A large body and a large real site."""

import random
import re
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from devtools.crawlers import Cluster, until
from devtools.ports import is_free, reserve_port
from devtools.programs import require, require_manual
from devtools.web import Reply, Web, page

pytestmark = pytest.mark.slow

MEGABYTES = 300
NGINX = """daemon off; master_process off; pid nginx.pid; error_log error.log; events {{}}
http {{ types {{ text/html html; text/css css; image/svg+xml svg; }} gzip on;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  log_format brief '$status $request_uri'; access_log access.log brief;
  server {{ listen 127.0.0.1:{port}; root {root}; }} }}"""


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_a_large_download_is_streamed(crawler):
    block, may_begin, may_end = random.Random(1).randbytes(1_000_000), threading.Event(), threading.Event()
    site = {
        "/": page("/large.bin"),
        "/large.bin": lambda _: may_begin.wait(60) and Reply(iter([block] * MEGABYTES), type="application/zip"),
        "/last": lambda _: may_end.wait(200) and page(),
    }
    it = crawler({"http.timeout": 200})
    with Web(site, hosts=2) as web:
        url = f"{web.origins[0]}/large.bin"
        process = it.start(web.origins[0], f"{web.origins[1]}/last")
        worker = it.replicas["all"] if isinstance(it, Cluster) else process
        until(lambda: "/large.bin" in web.targets(), "the download is asked for")
        before = peak_megabytes(worker)
        may_begin.set()

        def written():
            return sum(file.stat().st_size for file in (it.out / "warc").glob("*.open"))

        until(lambda: written() > MEGABYTES * len(block), "the body is archived", limit=200)
        growth = peak_megabytes(worker) - before
        may_end.set()
        process.finish()
    assert growth < 100

    warc = max((it.out / "warc").iterdir(), key=lambda file: file.stat().st_size)
    with warc.open("rb") as stream:
        records = ArchiveIterator(stream, check_digests="raise")
        found = (each for each in records if each.rec_headers["WARC-Target-URI"] == url and each.rec_type == "response")
        body = next(found).content_stream()
        assert Counter(iter(lambda: body.read(len(block)), b"")) == {block: MEGABYTES}
    warc.unlink()  # pytest keeps its last folders
    assert sum(file.stat().st_size for file in it.out.rglob("*") if file.is_file()) < 50_000_000


@contextmanager
def nginx(root, folder):
    folder.mkdir()
    (folder / "nginx.conf").write_text(NGINX.format(port=(port := reserve_port()), root=root))
    with subprocess.Popen([require("nginx"), "-p", folder, "-e", "error.log", "-c", "nginx.conf"]) as server:
        try:
            until(lambda: (folder / "nginx.pid").exists() and not is_free(port), "nginx listens")
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


@pytest.mark.programs
def test_the_postgresql_manual_is_captured_whole(crawler, tmp_path):
    manual = require_manual("postgresql")
    it = crawler({"politeness.connections": 8})
    with nginx(manual, tmp_path / "nginx") as seed:
        it.crawl(seed, limit=200)
    served = Counter((tmp_path / "nginx/access.log").read_text().splitlines())
    files = {file.name: file.read_bytes() for file in manual.iterdir() if file.name != "index.html"}
    assert len(files) > 1000
    assert max(served.values()) == 1
    payloads = {record.url: record.payload for record in it.records() if record.type == "response"}
    assert [name for name, content in files.items() if payloads.get(seed + name) != content] == []
    document = it.documents()[f"{seed}sql-select.html"]
    assert document["title"] == "SELECT"
    assert "retrieves rows from zero or more tables" in document["text"]
