"""What the API offers, apart from HTTP. The commands use it directly on a state folder."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from itertools import islice
from typing import Any

from hostwise_config.jobs.seeds import check_job_key, parse_seed
from hostwise_control.api.access import ControlAccess
from hostwise_control.api.endpoints import Action
from hostwise_control.reports import job_reports as reports
from hostwise_control.reports.explain import explain
from hostwise_control.service import Control
from hostwise_core.errors import InputError
from hostwise_schemas.api import Explanation, JobDetail, JobReport, Overview, SeedBatch, Submission, UpdateReport
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.seeds import Seed

_ROWS_AT_ONCE = 2000


class Operations:
    def __init__(self, access: ControlAccess) -> None:
        self._access = access

    async def submit(self, body: Submission) -> JobReport:
        def create(control: Control) -> JobReport:
            spec = control.spec_of(body.job)
            seeds = _checked(control, body.seeds, spec.id)
            if not (spec.seeds or seeds or body.open or body.standing):
                raise InputError("seeds: a job needs at least one")
            job = control.create(spec, standing=body.standing, submission=body.token)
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

    async def steer(self, job: str, action: Action) -> JobReport:
        return await self._change(job, lambda control: getattr(control, action)(job))

    async def update(self, job: str, body: Mapping[str, Any]) -> UpdateReport:
        def action(control: Control) -> UpdateReport:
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

    async def urls(self, job: str | None = None) -> AsyncIterator[bytes]:
        """JSON lines, many at a time."""
        await self._access.run(lambda control: job and control.job(job))
        records = (entry for entry in self._access.entries(job, None) if isinstance(entry, UrlRecord))

        def more() -> bytes:
            return "".join(
                f"{reports.url_row(record).model_dump_json()}\n" for record in islice(records, _ROWS_AT_ONCE)
            ).encode()

        while lines := await asyncio.to_thread(more):
            yield lines

    async def explain(self, url: str, job: str | None = None) -> list[Explanation]:
        def normalized(control: Control) -> str:
            if job:
                control.job(job)
            scheme = url.partition("://")[0].lower()
            return parse_seed(url, control.settings.plugins.schemes | {scheme}).url

        url = await self._access.run(normalized)
        entries = await asyncio.to_thread(lambda: list(self._access.entries(job, url)))

        def answers(control: Control) -> list[Explanation]:
            # Among many jobs, those that have met the URL are the ones asked about.
            known = {job} if job else {entry.job for entry in entries}
            jobs = [each for each in control.ledger.jobs.values() if each.id in known or not known]
            return [
                answer
                for each in jobs
                for answer in explain(control, each, url, [entry for entry in entries if entry.job == each.id])
            ]

        return await self._access.run(answers)


def _checked(control: Control, seeds: Sequence[str | Seed], job: str | None) -> list[Seed]:
    checked = []
    for number, seed in enumerate(seeds):
        try:
            checked.append(check_job_key(control.read_seed(seed), job))
        except InputError as error:
            raise InputError(f"seeds[{number}]: {error}") from None
    return checked
