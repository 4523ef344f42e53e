"""Feeds the seeds of seed-source plug-ins to control, and tells each source which are durable."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from hostwise_config.filter_chains import check_metadata
from hostwise_control.api.access import ControlCaller
from hostwise_control.service import Control
from hostwise_core.errors import HostwiseError, InputError
from hostwise_core.plugins.base import SeedSource
from hostwise_schemas.seeds import Seed

log = logging.getLogger(__name__)

_BATCH = 5000


async def feed(
    source: SeedSource, access: ControlCaller, job: str | None, noticed: Callable[[Seed], None] | None = None
) -> None:
    """Runs until the source has no more. `job` overrides the one that a seed names."""
    waiting: asyncio.Queue[Seed | None] = asyncio.Queue(_BATCH)

    async def read() -> None:
        try:
            async for seed in source.seeds():
                if not isinstance(seed, Seed):
                    raise TypeError(f"expected a hostwise.Seed, not {type(seed).__name__}")
                check_metadata(seed.metadata)
                await waiting.put(seed)
        except Exception as error:
            await waiting.put(None)
            raise HostwiseError(f"the seed source {type(source).__name__} raised {error!r}") from error
        await waiting.put(None)

    reader = asyncio.create_task(read())
    try:
        ended = False
        while not ended:
            batch = [await waiting.get(), *(waiting.get_nowait() for _ in range(waiting.qsize()))]
            ended, seeds = batch[-1] is None, [seed for seed in batch if seed is not None]
            if taken := await access.run(partial(_take, seeds, job, noticed), durable=True):
                _acknowledge(source, taken)
        await reader
    finally:
        reader.cancel()


def _acknowledge(source: SeedSource, seeds: list[Seed]) -> None:
    try:
        source.acknowledge(seeds)
    except Exception:  # The source may then give them again, which does no harm.
        log.exception("the seed source %s failed to acknowledge", type(source).__name__)


def _take(seeds: list[Seed], job: str | None, noticed: Callable[[Seed], None] | None, control: Control) -> list[Seed]:
    taken = []
    for seed in seeds:
        try:
            checked = control.read_seed(seed)
            if noticed:
                noticed(checked)
            control.add_seeds(job or seed.job, [checked])
            taken.append(seed)
        except InputError as error:
            log.warning("a seed from a seed source was refused: %s", error)
    return taken
