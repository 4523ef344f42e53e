"""Files, heavy pages and challenge pages, from the server to their documents and reasons."""

import gzip
import random
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from devtools.crawlers import Cluster, Embedded
from devtools.web import Reply, Web, page
from support.office_files import docx, pdf, pdf_line

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/reader.py"


def test_each_reply_gets_its_document_or_its_reason(crawler, tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    report = pdf(*(pdf_line(f"Berth {number}") + " " * 20_000 for number in range(100)))
    heavy = gzip.compress(b"<a href=/early>Early</a>" + b"<p>" * 20_000_000)
    replies = {
        "/report": (Reply(report, type="application/pdf"), "FETCHED/ok"),
        "/minutes": (Reply(docx("The slipway", "/slipway"), type="application/octet-stream"), "FETCHED/ok"),
        "/mail": (Reply("Subject: Tides\n\nHigh at noon.", type="message/rfc822"), "FETCHED/ok"),
        "/broken": (Reply(report[:300], type="application/pdf"), "FETCHED/file_damaged"),
        "/heavy": (Reply(heavy, headers={"Content-Encoding": "gzip"}), "FETCHED/too_large_to_parse"),
        "/puzzle": (
            Reply("<a href=/no>", status=202, headers={"x-amzn-waf-action": "challenge"}),
            "ERROR/bot_challenge",
        ),
        "/refusal": (Reply("<script>_cf_chl_opt={}</script>", status=403), "ERROR/bot_challenge"),
    }
    it = crawler({"plugins.readers": ["reader:Mail"], "defaults.render": "never", "parser.timeout": 80})
    with Web({"/": page(*replies)} | {path: reply for path, (reply, _) in replies.items()}) as web:
        origin = web.origins[0]
        ran = it.crawl(origin)
    rows, documents = it.urls(), {url.removeprefix(origin): document for url, document in it.documents().items()}

    assert {path: "{status}/{reason}".format(**rows[origin + path]) for path in replies} == {
        path: reason for path, (_, reason) in replies.items()
    }
    assert documents.keys() == {"/", "/report", "/minutes", "/mail", "/heavy"}
    assert len(report) > 1 << 20 and documents["/report"]["text"].endswith("Berth 98\nBerth 99")
    assert (documents["/mail"]["title"], documents["/mail"]["text"]) == ("Tides", "High at noon.")
    assert {"/from-the-pdf", "/slipway", "/early"} <= set(web.targets()) and "/no" not in web.targets()
    for said in (ran.said, it.run("jobs", "show", documents["/"]["job"]).stderr):
        assert "Blocked by the firewall of 1 host, which sent challenges in place of pages: 127." in said


def test_the_same_documents_come_out_on_kafka(broker, tmp_path):
    """The large ones, which hardly compress, fit in a message neither as a body nor as a document."""
    lines = [random.Random(number).randbytes(500).hex() for number in range(300)]
    article = "<title>Tides</title><meta name=author content=Office><nav>Menu</nav><h1>Tides</h1><p>Café 2<sup>31</sup>"
    site = {
        "/article": Reply(article),
        "/large": Reply(f"<main><p>{'<p>'.join(lines)}"),
        "/large.pdf": Reply(pdf(*(pdf_line(line, size=1) for line in lines)), type="application/pdf"),
        "/minutes": Reply(docx("The slipway", "/article"), type="application/octet-stream"),
        "/notes": Reply("# Notes\n\n[Tides](article)", type="text/markdown"),
        "/rows": Reply("Day,Height\n1,3", type="text/csv"),
    }
    embedded = Embedded(tmp_path / "embedded")
    cluster = Cluster(tmp_path / "kafka", broker.address, {"kafka.max_message_size": 100_000})
    with Web({"/": page(*site)} | site) as web, embedded, ExitStack() as cleanup:
        cleanup.callback(cluster.delete_topics)
        for it in embedded, cleanup.enter_context(cluster):
            it.crawl(web.origins[0], job={"id": "harbour"})
    alone, on_kafka = (
        {url: each | {"fetched_at": None, "warc_record_id": None} for url, each in it.documents().items()}
        for it in (embedded, cluster)
    )
    assert alone == on_kafka and len(alone) == 1 + len(site)
    for path in "/large", "/large.pdf":
        assert on_kafka[web.origins[0] + path]["markdown"].split() == lines


WAITING_READER = """
import pathlib, time
import hostwise

class Waiting(hostwise.Reader):
    media_types = ("text/x-slow",)

    def read(self, file):
        while not pathlib.Path("go-on").exists():
            time.sleep(0.05)
        return hostwise.FileContent(text="At last")
"""


def test_pages_pass_a_file_that_is_still_being_read(crawler, tmp_path):
    """The reader ends only once a chain of pages, each found on the one before, has been crawled."""
    (tmp_path / "waiting.py").write_text(WAITING_READER)
    site = {"/": page("/slow", "/0"), "/slow": Reply("...", type="text/x-slow")}
    site |= {f"/{number}": page(f"/{number + 1}") for number in range(3)}

    def respond(request):
        if request.target == "/3":
            (tmp_path / "go-on").touch()
        return site.get(request.target)

    it = crawler({"plugins.readers": ["waiting:Waiting"], "parser.timeout": 80})
    with Web(respond) as web:
        it.crawl(web.origins[0])
    assert it.documents()[f"{web.origins[0]}/slow"]["text"] == "At last"
