"""A body that takes long to archive holds up neither the commits nor other hosts."""

import asyncio
import threading

from devtools.crawlers import SETTINGS
from devtools.web import Reply, Web, page
from hostwise_archiver.sinks.files import FileSink
from hostwise_config.jobs.job_input import JobInput
from hostwise_config.settings_loading import settings_from
from hostwise_runtime.embedded import pipeline
from hostwise_runtime.embedded.crawl import running_crawl
from hostwise_schemas.crawldb import UrlRecord
from support.archives import ArchiveWriter

FILM = bytes(range(256)) * 8000


def test_other_hosts_are_committed_while_a_huge_body_is_written(tmp_path, monkeypatch):
    writing, may_finish, prewrite = threading.Event(), threading.Event(), FileSink.prewrite

    def slow_prewrite(*arguments):
        writing.set()
        may_finish.wait(200)
        return prewrite(*arguments)

    monkeypatch.setattr(pipeline, "HUGE_BODY", len(FILM))
    monkeypatch.setattr(FileSink, "prewrite", slow_prewrite)
    film = Reply(FILM, type="video/mp4")

    async def crawl(films, pages):
        settings = settings_from(SETTINGS)
        given = JobInput(settings, [f"{films}/a.mp4", f"{films}/b.mp4", pages], None, None)
        async with running_crawl(settings, given, tmp_path / "out") as running:

            def committed():
                records = (each for each in running.engine.entries(None, None) if isinstance(each, UrlRecord))
                return {record.url for record in records if record.status == "FETCHED"}

            while not (writing.is_set() and len(committed()) >= 3):
                await asyncio.sleep(0.02)
            early = committed()
            may_finish.set()
            await running.end()
            return early, committed()

    with Web({"/": page("/1", "/2"), "/1": page(), "/2": page(), "/a.mp4": film, "/b.mp4": film}, hosts=2) as web:
        films, pages = web.origins
        early, late = asyncio.run(crawl(films, pages))
    assert early == {f"{pages}/", f"{pages}/1", f"{pages}/2"}
    assert late - early == {f"{films}/a.mp4", f"{films}/b.mp4"}
    stored = [
        record for record in ArchiveWriter(tmp_path).records("response", "revisit") if record.path.endswith(".mp4")
    ]
    assert sorted((record.type, record.payload) for record in stored) == [("response", FILM), ("revisit", b"")]
    assert not list((tmp_path / "out").rglob("*.open"))
