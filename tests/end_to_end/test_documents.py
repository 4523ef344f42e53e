"""What a crawl writes of a page's content, embedded and on Kafka."""

import pytest

import hostwise
from devtools.web import Reply, Web
from hostwise_core.document_ids import content_hash, document_id

pytestmark = pytest.mark.slow

SENTENCE = "Die Gezeitentafeln werden ein Jahr im Voraus berechnet und dann am Pegel geprüft."
ARTICLE = f"""<meta charset=utf-8><title>Gezeiten</title><meta name=author content=Hafenamt>
<nav><a href=/gone>Menu</a> <a href=/private>Mehr</a></nav><main><h1>Gezeiten</h1><time datetime=2026-03-04></time>
{f"<p>{SENTENCE}" * 30}</main><footer>Impressum</footer>"""
SITE = {
    "/": Reply(ARTICLE.encode()),
    "/gone": Reply(b"<title>Page not found</title><h1>Page not found</h1><p>Sorry."),
    "/private": Reply(b"<h1>Contact</h1><p>Write to master@harbour.test today."),
}


class Redact(hostwise.Stage):
    def on_document(self, document):
        document.text = document.text.replace("master@harbour.test", "us")
        return document


class Replace(hostwise.ParseFilter):
    def filter(self, page):
        page.text = SENTENCE


def test_documents_are_ready_to_index(crawler):
    it = crawler()
    with Web(SITE) as web:
        origin = web.origins[0]
        it.crawl(job={"id": "tides", "seeds": [f"{origin}/"]})
    documents = it.documents()
    assert set(documents) == {f"{origin}/", f"{origin}/private"}
    assert it.urls()[f"{origin}/gone"]["reason"] == "soft_404"
    assert sorted(web.targets()) == sorted([*SITE, "/robots.txt"])

    found = documents[f"{origin}/"]
    assert found["markdown"] == "# Gezeiten" + f"\n\n{SENTENCE}" * 30
    assert (found["author"], found["published"], found["language"]) == ("Hafenamt", "2026-03-04", "de")
    assert found["id"] == document_id("tides", f"{origin}/")


@pytest.mark.parametrize(("markdown", "expected"), [(True, "Contact\n\nWrite to us today."), (False, None)])
def test_what_a_stage_leaves_of_the_text_is_what_is_written(markdown, expected, tmp_path):
    settings = {"plugins.stages": [f"{__name__}:Redact"], "documents.markdown": markdown, "dns.hosts": {"*": None}}
    with Web(SITE) as web:
        [document] = hostwise.crawl(f"{web.origins[0]}/private", out=tmp_path, settings=settings)
    assert (document.markdown, document.content_hash) == (expected, content_hash("", "Contact\nWrite to us today."))
    assert b"master@" not in b"".join(file.read_bytes() for file in (tmp_path / "documents").iterdir())


def test_the_language_is_that_of_the_text_which_a_filter_leaves(tmp_path):
    site = {"/": Reply(b"<p>This is the text that the server sends, and the filter does away with it.")}
    for filters, language in ([], "en"), ([f"{__name__}:Replace"], "de"):
        with Web(site) as web:
            settings = {"plugins.parse_filters": filters, "dns.hosts": {"*": None}}
            [document] = hostwise.crawl(f"{web.origins[0]}/", out=tmp_path / language, settings=settings)
        assert document.language == language
