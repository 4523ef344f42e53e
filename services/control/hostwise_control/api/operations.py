"""What the API offers, apart from HTTP. The commands use it directly on a state folder."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from hostwise_config.jobs.seeds import check_job_key
from hostwise_control.api import exporting
from hostwise_control.api.endpoints import Action, Endpoint
from hostwise_control.api.listings import Listings
from hostwise_control.jobs import adjustments, importing
from hostwise_control.jobs.ownership import check_not_exported
from hostwise_control.jobs.patches import pages_to_patch
from hostwise_control.reports import explain
from hostwise_control.reports import job_reports as reports
from hostwise_control.service import Control
from hostwise_core.errors import ConflictError, InputError
from hostwise_schemas.api import (
    Delay,
    Draft,
    Exclusion,
    Explanation,
    JobDetail,
    JobReport,
    Overview,
    Patch,
    Preview,
    SeedBatch,
    Submission,
    UpdateReport,
)
from hostwise_schemas.crawl_log import LogLine
from hostwise_schemas.crawldb import Rejection, UrlRecord
from hostwise_schemas.moving import ImportBatch
from hostwise_schemas.progress import Sample
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seeds import Seed


class Operations(Listings):
    async def call(self, endpoint: Endpoint[Any], /, **arguments: Any) -> Any:
        return await getattr(self, endpoint.operation)(**arguments)

    def stream(self, endpoint: Endpoint[Any], /, **arguments: Any) -> AsyncIterator[bytes]:
        chunks: AsyncIterator[bytes] = getattr(self, endpoint.operation)(**arguments)
        return chunks

    async def submit(self, body: Submission) -> JobReport:
        def create(control: Control) -> JobReport:
            spec = control.spec_of(body.job)
            seeds = _checked(control, body.seeds, spec.id)
            if not (spec.seeds or seeds or body.open or body.standing):
                raise InputError("seeds: a job needs at least one")
            newest = control.registry.serial
            job = control.create(spec, standing=body.standing, submission=body.token)
            if body.owner and job.born > newest:
                job = control.registry.write_job(job, owner=body.owner)
            elif body.owner not in (None, job.owner):
                raise ConflictError("token: another team's job was started with it")
            if job.state == "OPEN" or job.standing:
                control.add_seeds(job.id, seeds)
            if not body.open:
                control.seal(job.id)
            return reports.job_report(control, control.job(job.id))

        return await self._access.run(create, durable=True)

    async def add_seeds(self, job: str, body: SeedBatch) -> JobReport:
        return await self._change(job, lambda control: control.add_seeds(job, _checked(control, body.seeds, job)))

    async def share_scope(self, job: str, body: SeedBatch) -> JobReport:
        return await self._change(job, lambda control: control.share_scope(job, _checked(control, body.seeds, job)))

    async def patch(self, job: str, body: Patch) -> JobReport:
        found = await asyncio.to_thread(lambda: pages_to_patch(self._access.scan(job, UrlRecord), body))
        return await self._change(job, lambda control: control.patch(job, found))

    def export(self, job: str) -> AsyncIterator[bytes]:
        return exporting.export(self._access, job)

    async def take_import(self, job: str, body: ImportBatch) -> JobReport:
        return await self._change(job, lambda control: importing.take_batch(control, job, body))

    async def steer(self, job: str, action: Action) -> JobReport:
        return await self._change(job, lambda control: getattr(control, action)(job))

    async def update(self, job: str, body: Mapping[str, Any]) -> UpdateReport:
        def action(control: Control) -> UpdateReport:
            check_not_exported(control.job(job))
            warnings = control.update(job, control.spec_of(body))
            return UpdateReport(**dict(reports.job_report(control, control.job(job))), warnings=warnings)

        return await self._access.run(action, durable=True)

    async def delete(self, job: str) -> JobReport:
        return await self._change(job, lambda control: control.delete(job))

    async def _change(self, job: str, change: Callable[[Control], None]) -> JobReport:
        def action(control: Control) -> JobReport:
            change(control)
            return reports.job_report(control, control.job(job))

        return await self._access.run(action, durable=True)

    async def jobs(self) -> list[JobReport]:
        return await self._access.run(reports.job_reports)

    async def job(self, job: str) -> JobDetail:
        return await self._access.run(lambda control: reports.job_detail(control, job))

    async def progress(self, job: str) -> JobReport:
        return await self._access.run(lambda control: reports.job_report(control, control.job(job)))

    async def overview(self) -> Overview:
        return await self._access.run(reports.overview)

    async def history(self, job: str) -> list[Sample]:
        return await self._access.run(lambda control: control.history.samples(control.job(job).id))

    async def exclude(self, job: str, body: Exclusion) -> JobReport:
        return await self._change(job, lambda control: adjustments.exclude(control, job, adjustments.rule_of(body)))

    async def undo_exclusion(self, job: str, **given: str) -> JobReport:
        rule = adjustments.rule_of(Exclusion(**given))
        return await self._change(job, lambda control: adjustments.undo_exclusion(control, job, rule))

    async def set_delay(self, job: str, body: Delay) -> JobReport:
        return await self._change(job, lambda control: adjustments.set_delay(control, job, body.delay))

    async def preview(self, body: Draft) -> Preview:
        from hostwise_control.api.preview import preview  # only this needs YAML

        return await asyncio.to_thread(preview, body, await self._access.run(lambda control: control.settings))

    async def explain(self, url: str, job: str | None = None) -> list[Explanation]:
        jobs = await self._job_ids(job)
        candidate_urls = await self._access.run(lambda control: explain.candidate_urls(control, url, jobs))
        for candidate in candidate_urls:
            if found := await asyncio.to_thread(self._entries_by_job, jobs, candidate):
                return await self._access.run(partial(_explained, candidate, found))
        files = await self._files_of(job)
        for candidate in candidate_urls:
            if line := await asyncio.to_thread(files.latest, job, "log", candidate):
                return [explain.from_log(LogLine.model_validate_json(line))]

        def by_rules(control: Control) -> list[Explanation]:
            answers = [_explained(candidate, {each: [] for each in jobs}, control) for candidate in candidate_urls]
            return max(answers, key=lambda some: any(answer.reason != Reason.OUT_OF_SCOPE for answer in some))

        return await self._access.run(by_rules)

    def _entries_by_job(self, jobs: list[str], url: str) -> dict[str, list[UrlRecord | Rejection]]:
        """Only the jobs that know the URL, so that the answer leaves out all the others."""
        found: dict[str, list[UrlRecord | Rejection]] = {}
        for entry in self._access.about(jobs, url):
            found.setdefault(entry.job, []).append(entry)
        return found


def _explained(url: str, entries: Mapping[str, list[UrlRecord | Rejection]], control: Control) -> list[Explanation]:
    jobs = (job for job in control.registry.jobs.values() if job.id in entries)
    return [answer for job in jobs for answer in explain.explain(control, job, url, entries[job.id])]


def _checked(control: Control, seeds: Sequence[str | Seed], job: str | None) -> list[Seed]:
    checked = []
    for number, seed in enumerate(seeds):
        try:
            checked.append(check_job_key(control.read_seed(seed), job))
        except InputError as error:
            raise InputError(f"seeds[{number}]: {error}") from None
    return checked
