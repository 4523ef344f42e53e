"""Pages full of links do not pile up records in memory between commits."""

import asyncio
import threading

from devtools.crawlers import SETTINGS
from devtools.web import Web, page
from hostwise_config.jobs.job_input import JobInput
from hostwise_config.settings_loading import settings_from
from hostwise_core.store import Store
from hostwise_runtime.embedded import engine, pipeline
from hostwise_runtime.embedded.crawl import running_crawl

PAGES, LINKS = 20, 100


def test_pages_that_arrive_together_are_committed_a_few_at_a_time(tmp_path, monkeypatch):
    sizes, commit, together = [], Store.commit, threading.Barrier(PAGES)

    def counting_commit(store, **options):
        sizes.append(store.uncommitted)
        commit(store, **options)

    def site(request):
        if request.target == "/":
            return page(*(f"/{number}" for number in range(PAGES)))
        together.wait(200)
        return page(*(f"{request.target}/{number}" for number in range(LINKS)), extra=request.target)

    monkeypatch.setattr(Store, "commit", counting_commit)
    monkeypatch.setattr(engine, "_MAX_UNCOMMITTED", LINKS)
    monkeypatch.setattr(pipeline, "_BATCH_LINKS", LINKS)
    monkeypatch.setattr(pipeline, "LULL", 0.1)
    own = {"politeness.connections": PAGES, "robots.obey_file": False, "http.timeout": 200}
    settings = settings_from(SETTINGS | own | {"defaults.max_pages": PAGES + 1, "defaults.max_stale_pages": 0})

    async def crawl(seed):
        async with running_crawl(settings, JobInput(settings, [seed], None, None), tmp_path / "out") as running:
            await running.end()

    with Web(site) as web:
        asyncio.run(crawl(web.origins[0]))
    assert sum(sizes) > PAGES * LINKS
    assert max(sizes) < 6 * LINKS
