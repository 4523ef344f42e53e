"""Fills a crawl's folder from an export. Only the services that keep state run, so nothing is fetched."""

import time
import uuid
from collections.abc import Iterable

from hostwise_config.secrets import Vault
from hostwise_config.settings import Settings
from hostwise_control.jobs.importing import take_batch
from hostwise_control.service import PRIVATE, Control
from hostwise_core.catalog import Catalog
from hostwise_core.store import Store
from hostwise_core.topics import Topic
from hostwise_frontier.service import Frontier
from hostwise_runtime.embedded.bus import Bus
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_runtime.embedded.stored_crawl import RunHistory
from hostwise_schemas.moving import ImportBatch
from hostwise_status.service import Status


def import_into(settings: Settings, folder: CrawlFolder, job: str, batches: Iterable[ImportBatch]) -> None:
    with folder.claimed(), folder.database(settings) as database:
        bus, store, catalog = Bus(), Store(database), Catalog(settings.plugins.schemes)
        control = Control(settings, store, bus.outbox("control"), time.time, Vault(uuid.uuid4().hex), PRIVATE)
        for key, entry in control.registry.entries():
            catalog.apply(key, entry)
        status = Status(settings, catalog, store, bus.outbox("status"), time.time)
        bus.listen(Topic.JOBS, lambda _, key, entry: catalog.apply(key, entry))
        bus.connect(control.receive, "control")
        bus.connect(status.receive, "status")
        bus.connect(Frontier(settings, catalog, store, bus.outbox("frontier"), time.time).receive, "frontier")
        marks = RunHistory(store)
        for batch in batches:
            take_batch(control, job, batch)
            status.tick()
            marks.note_job_file()  # so that a run with only a seed keeps the job's keys
            marks.note_commit(time.time())
            store.commit(sync=True)
        folder.began = True
