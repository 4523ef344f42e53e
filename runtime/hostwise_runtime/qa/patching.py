"""Fetches what the check found missing, in a folder or through a running job."""

import logging
import time
from pathlib import Path

import uvloop

from hostwise_config.jobs.loading import load_job_file
from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_core.wording import plural
from hostwise_runtime.api_clients import connect
from hostwise_runtime.embedded.patching import patch_folder
from hostwise_runtime.qa.checking import PageCheck
from hostwise_schemas.api import Patch

log = logging.getLogger(__name__)

_PAGES_AT_ONCE = 1000
_POLL_EVERY = 0.2


class Patcher:
    def __init__(self, settings: Settings, folder: Path | None, job: str, job_file: Path | None) -> None:
        self._settings, self._client, self._job = settings, connect(settings, folder), job
        schemes = settings.plugins.schemes
        self._spec = (
            load_job_file(job_file, settings.defaults, need_seeds=False, schemes=schemes).spec if job_file else None
        )
        self._asked: set[str] = set()

    def fetch(self, checks: list[PageCheck]) -> bool:
        """Returns whether there was anything that had not been asked for yet."""
        missing = {}
        for check in checks:
            if urls := [url for url, by_get in check.missing.items() if by_get and url not in self._asked]:
                missing[check.url] = urls
                self._asked.update(urls)
        if not missing:
            return False
        log.info("Fetching %s", plural(sum(map(len, missing.values())), "missing URL"))
        client, pages = self._client, list(missing)
        if client.folder and not client.folder.is_running():
            uvloop.run(patch_folder(self._settings, client.folder, self._job, Patch(missing=missing), self._spec))
            return True
        for start in range(0, len(pages), _PAGES_AT_ONCE):
            batch = {page: missing[page] for page in pages[start : start + _PAGES_AT_ONCE]}
            client.call(endpoints.PATCH, job=self._job, body=Patch(missing=batch))
        while client.call(endpoints.PROGRESS, job=self._job).state not in ("FINISHED", "IDLE", "DELETING"):
            time.sleep(_POLL_EVERY)
        return True
