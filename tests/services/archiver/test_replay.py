"""What other people's tools make of the output."""

import gzip
import json
import shutil
import subprocess
import zipfile
from urllib.request import ProxyHandler, build_opener

import pytest

from devtools.ports import reserve_port
from devtools.programs import require
from hostwise_archiver.wacz import WaczSummary, export_wacz
from hostwise_core.errors import InputError, OutputError
from hostwise_schemas.fetching import Validators
from support.archives import NOW, SITE, document, fetched, serving

PAGE = b'<html><head><link rel="stylesheet" href="/Style.css?v=1&a=2"></head><body><img src="/logo.png">Hello'
STYLE, IMAGE = b"body { color: teal }", b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture
def site(writer):
    css = {"content-type": "text/css", "content-encoding": "gzip", "transfer-encoding": "chunked"}
    page = fetched("/", PAGE)
    writer.add(page, fetched("/Style.css?v=1&a=2", gzip.compress(STYLE), headers=css), document(), prefix="Sïte")
    writer.add(fetched("/logo.png", IMAGE, headers={"content-type": "image/png"}))
    writer.close()
    earlier = Validators(record_id=page.capture.record_id, captured_at=NOW)
    writer.add(fetched("/copy/", PAGE, started_at=NOW + 5), document("/copy/"))
    writer.add(fetched("/", b"", status=304, validators=earlier, started_at=NOW + 9))
    writer.close()
    assert ("/copy/", "revisit") in writer.replies()
    return writer


@pytest.mark.programs
@pytest.mark.parametrize("index", ["ours", "from the WACZ"])
def test_pywb_replays_a_page_with_its_stylesheet_its_image_and_a_revisit(site, index):
    collection = site.folder / "collections/crawl"
    if index == "ours":
        shutil.copytree(site.out / "warc", collection / "archive")
        shutil.copytree(site.out / "index", collection / "indexes")
    else:
        export_wacz(site.files, site.folder / "crawl.wacz")
        for words in (["init", "crawl"], ["add", "--unpack-wacz", "crawl", "crawl.wacz"]):
            subprocess.run([require("wb-manager"), *words], cwd=site.folder, check=True)
    port = reserve_port()

    def replay(path, mode="id_"):
        url = f"http://127.0.0.1:{port}/crawl/2024{mode}/{SITE}{path}"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
            return gzip.decompress(reply.read()) if reply.headers["Content-Encoding"] else reply.read()

    with serving([require("wayback"), "--bind", "127.0.0.1", "--port", str(port)], port, site.folder):
        assert f'src="/crawl/2024im_/{SITE}/logo.png"'.encode() in replay("/", "mp_")
        assert replay("/Style.css?v=1&a=2", "cs_") == STYLE
        assert replay("/logo.png", "im_") == IMAGE
        assert replay("/copy/") == replay("/") == PAGE


@pytest.mark.programs
def test_wacz_validate_accepts_the_export(site):
    export_wacz(site.files, site.folder / "crawl.wacz", title="A crawl")
    result = subprocess.run([require("wacz"), "validate", "-f", site.folder / "crawl.wacz"], capture_output=True)
    assert result.returncode == 0 and b"Validation succeeded" in result.stdout, result


def test_an_export_holds_the_files_the_index_and_the_pages(site):
    site.add(
        *(fetched(f"/{number}", headers={"content-type": "text/css"}) for number in range(1100)),
        document("/unarchived", warc_record_id=None),
    )
    site.close()
    assert export_wacz(site.files, site.folder / "new/a.wacz") == WaczSummary(warcs=4, records=1104, pages=2)
    with zipfile.ZipFile(site.folder / "new/a.wacz") as package:
        for path in site.out.glob("warc/*"):
            assert package.read(f"archive/{path.name}") == path.read_bytes()
        pages = [json.loads(line) for line in package.read("pages/pages.jsonl").splitlines()[1:]]
        assert sorted(page["url"] for page in pages) == [f"{SITE}/", f"{SITE}/copy/"]
        blocks, lines = package.read("indexes/index.cdx.gz"), []
        for key, _, place in (line.split(b" ", 2) for line in package.read("indexes/index.idx").splitlines()[1:]):
            place = json.loads(place)
            block = gzip.decompress(blocks[place["offset"] :][: place["length"]])
            assert block.startswith(key + b" ")
            lines += block.splitlines()
    assert lines == sorted(line for path in site.out.glob("index/*") for line in path.read_bytes().splitlines())


def test_a_job_is_exported_with_the_files_that_its_revisits_need(writer):
    for job, bodies in {"first": [b"1"], "second": [b"1", b"2"], "third": [b"2"], "apart": [b"3"]}.items():
        writer.add(*(fetched(f"/{job}", body, job=job) for body in bodies), document(f"/{job}", job=job), prefix=job)
    writer.close()
    assert export_wacz(writer.files, writer.folder / "a.wacz", job="third").pages == 1
    with zipfile.ZipFile(writer.folder / "a.wacz") as package:
        warcs = [name.partition("-")[0] for name in package.namelist() if name.startswith("archive/")]
    assert warcs == ["archive/first", "archive/second", "archive/third"]


def test_refusals(site):
    with pytest.raises(InputError, match="no closed WARC files of the job 'other'"):
        export_wacz(site.files, site.folder / "a.wacz", job="other")
    with pytest.raises(InputError, match="is a folder"):
        export_wacz(site.files, site.folder)
    (site.folder / "file").touch()
    with pytest.raises(OutputError, match="cannot export to"):
        export_wacz(site.files, site.folder / "file/a.wacz")
    assert not list(site.folder.glob("*.wacz*"))
