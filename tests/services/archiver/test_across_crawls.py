"""POST requests and earlier crawls, as pywb and `Replay` see them."""

import json
import shutil
import zipfile
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from devtools.ports import reserve_port
from devtools.programs import require
from hostwise_archiver.pages import index_entries
from hostwise_archiver.replay import Replay
from hostwise_archiver.sinks.earlier_crawls import EarlierCrawls
from hostwise_archiver.wacz import export_wacz
from hostwise_config.settings.output import Output
from hostwise_core.errors import InputError
from hostwise_schemas.lineage import Route
from support.archives import NOW, SITE, ArchiveWriter, document, fetched, serving

FORM, JSON = "application/x-www-form-urlencoded", "application/json"
POSTS = [(FORM, "id=a+b"), (FORM, "id=c"), (JSON, '{"id": "one"}'), (JSON, '{"q": {"id": [2, 3]}}')]


@pytest.fixture
def months(tmp_path):
    """Three crawls. The second knows the first's folder, and the third only the second's index."""
    writers, against = [], []
    for month in range(3):
        (folder := tmp_path / str(month)).mkdir()
        writers.append(writer := ArchiveWriter(folder))
        writer.start(dedup_against=against)
        when = NOW + month * 2_600_000
        writer.add(fetched(f"/logo{month}.png", b"same", started_at=when), fetched("/", b"%d" % month, started_at=when))
        writer.close()
        against = [str(next(writer.out.glob("index/*")) if month else writer.out)]
    yield writers
    for writer in writers:
        writer.database.close()


def test_a_later_crawl_stores_only_what_changed(months, tmp_path):
    assert [sorted(kind for _, kind in writer.replies()) for writer in months[1:]] == [["response", "revisit"]] * 2
    assert export_wacz(months[2].files, tmp_path / "a.wacz", earlier=[months[0].files]).warcs == 2
    with pytest.raises(InputError, match="neither a crawl's folder nor a CDXJ file"):
        EarlierCrawls.of(Output(dedup_against=(str(tmp_path / "typo"),)))


@pytest.mark.programs
def test_pywb_and_our_replay_give_the_same_answers(months, tmp_path):
    last = months[2]
    for kind, body in POSTS:
        request = f"POST /api HTTP/1.1\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        last.add(fetched("/api", f"for {body}".encode(), request=request))
    last.add(fetched("/data?id=1&_=1700000000", b"data"), fetched("/app.js?v=1", b"app"))
    last.close()
    for writer in months:
        shutil.copytree(writer.out / "warc", tmp_path / "collections/c/archive", dirs_exist_ok=True)
        shutil.copytree(writer.out / "index", tmp_path / "collections/c/indexes", dirs_exist_ok=True)
    expected = {("/api", kind, body): f"for {body}".encode() for kind, body in POSTS}
    gets = {"/logo2.png": b"same", "/data?id=1&_=1800000000": b"data", "/app.js?v=2": b"app"}
    expected |= {(path, "", ""): body for path, body in (gets | {"/data?id=2": None, "/none.png": None}).items()}
    stores, port = [writer.files for writer in months], reserve_port()
    replay = Replay(stores, (entry for files in stores for entry in index_entries(files)))

    def ours(path, kind, body):
        reply = replay.reply(SITE + path, "20240101000000", 1000, "POST" if body else "GET", kind, body.encode())
        return reply and reply.body

    def theirs(path, kind, body):
        request = Request(
            f"http://127.0.0.1:{port}/c/2024id_/{SITE}{path}", body.encode() or None, {"Content-Type": kind}
        )
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=30) as reply:
                return reply.read()
        except HTTPError:
            return None

    assert {case: ours(*case) for case in expected} == expected
    replay.close()
    with serving([require("wayback"), "--bind", "127.0.0.1", "--port", str(port)], port, tmp_path):
        assert {case: theirs(*case) for case in expected} == expected


def test_the_page_list_has_seeds_text_routes_and_pages_without_a_document(writer):
    def linked(path, role="page", route=""):
        reply = fetched(path, path.encode())
        request = {"routes": (Route(seed=SITE, hops=1, role=role),), "url": SITE + path + route}
        return reply.model_copy(update={"request": reply.request.model_copy(update=request)})

    writer.add(fetched("/"), document("/", text="Home"), linked("/", route="#/a"), document("/#/a", text="A"))
    writer.add(linked("/noindex"), linked("/frame", "embed"), fetched("/gone", status=404))
    writer.close()
    export_wacz(writer.files, writer.folder / "a.wacz")
    with zipfile.ZipFile(writer.folder / "a.wacz") as package:
        header, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
    found = {page["url"].removeprefix(SITE): (page["seed"], page["text"]) for page in pages}
    assert header["hasText"] and found == {"/": (True, "Home"), "/#/a": (False, "A"), "/noindex": (False, "")}
