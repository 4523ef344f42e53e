"""What a real crawl leaves in its WARC files, their index and a WACZ."""

import gzip
import json
import subprocess
import sys
import zipfile
from base64 import b32encode
from hashlib import sha1
from io import BytesIO
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from devtools.web import Reply, Web, page
from support.sites import moved, robots

pytestmark = pytest.mark.slow

IMAGE, STYLE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)), b"body { color: teal }"
SITE = {
    "/robots.txt": robots("User-agent: *\nDisallow:"),
    "/": page("/old", "/gone", extra='<img src="/a.png"><img src="/b.png"><link rel=stylesheet href="/s.css">'),
    "/old": moved("/new", 301),
    "/new": Reply("<title>New</title><p>Moved here"),
    "/gone": Reply("Gone", 410),
    "/a.png": Reply(IMAGE, type="image/png"),
    "/b.png": Reply(IMAGE, type="image/png"),
    "/s.css": lambda _: Reply(iter([gzip.compress(STYLE)]), type="text/css", headers={"Content-Encoding": "gzip"}),
}


def test_every_reply_is_archived_indexed_and_exported(crawler):
    it = crawler()
    with Web(SITE) as web:
        origin = web.origins[0]
        it.crawl(job={"id": "archive", "seeds": [f"{origin}/"]})
    records = list(it.records())
    replies = {record.url: record for record in records if record.type in ("response", "revisit")}
    assert set(replies) == {origin + target for target in SITE}
    check_records(records, replies, web)
    check_index(it.out, replies)
    assert it.documents()[f"{origin}/new"]["warc_record_id"] == replies[f"{origin}/new"].fields["WARC-Record-ID"]

    warcs = sorted((it.out / "warc").iterdir())
    checked = subprocess.run([Path(sys.executable).with_name("warcio"), "check", *warcs], capture_output=True)
    assert (checked.returncode, checked.stdout) == (0, b"")

    with zipfile.ZipFile(it.folder / it.run("export", "wacz", "--job", "archive").stdout.strip()) as package:
        for warc in warcs:
            assert package.read(f"archive/{warc.name}") == warc.read_bytes()
        assert len(gzip.decompress(package.read("indexes/index.cdx.gz")).splitlines()) == len(SITE)
        _, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
    assert {(each["url"], each["title"]) for each in pages} == {(f"{origin}/", "Page"), (f"{origin}/new", "New")}


def check_records(records, replies, web):
    origin = web.origins[0]
    assert records[0].type == "warcinfo"
    assert b"isPartOf: archive" in records[0].payload
    requests = {record.url: record for record in records if record.type == "request"}
    for url, reply in replies.items():
        assert reply.fields["WARC-IP-Address"] == web.addresses[0]
        assert requests[url].fields["WARC-Concurrent-To"] == reply.fields["WARC-Record-ID"]
    assert replies[f"{origin}/s.css"].payload == STYLE
    first, again = sorted((replies[f"{origin}/a.png"], replies[f"{origin}/b.png"]), key=lambda record: record.type)
    assert (first.type, first.payload, again.type, again.payload) == ("response", IMAGE, "revisit", b"")
    assert again.fields["WARC-Refers-To"] == first.fields["WARC-Record-ID"]
    assert again.fields["WARC-Payload-Digest"] == f"sha1:{b32encode(sha1(IMAGE).digest()).decode()}"


def check_index(out, replies):
    lines = [line for file in (out / "index").iterdir() for line in file.read_text().splitlines()]
    entries = [json.loads(line.split(" ", 2)[2]) for line in lines]
    assert sorted(entry["url"] for entry in entries) == sorted(replies)
    for entry in entries:
        member = (out / "warc" / entry["filename"]).read_bytes()[int(entry["offset"]) :][: int(entry["length"])]
        assert gzip.decompress(member).startswith(b"WARC/1.1\r\n")
        record = next(ArchiveIterator(BytesIO(member)))
        assert record.rec_headers["WARC-Record-ID"] == replies[entry["url"]].fields["WARC-Record-ID"]
