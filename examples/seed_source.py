"""A seed source that reads a list of URLs, and notes those that are durable so as not to give them again."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from pydantic import FilePath

from hostwise import Seed, SeedSource


class Inbox(SeedSource):
    path: FilePath
    done: Path

    async def seeds(self) -> AsyncIterator[Seed]:
        done = set(self.done.read_text().split()) if self.done.exists() else set()
        for url in self.path.read_text().split():
            if url not in done:
                yield Seed(url=url, metadata={"list": self.path.name})

    def acknowledge(self, seeds: Sequence[Seed]) -> None:
        with self.done.open("a") as file:
            file.writelines(f"{seed.url}\n" for seed in seeds)
