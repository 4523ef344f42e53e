"""The HTTP client behind blocking calls, on the event loop that the product uses."""

import asyncio

import pytest
import uvloop

from hostwise_config.settings import Settings
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import Request, Session, WebClient
from hostwise_schemas.seed_settings import SeedSettings


class Client:
    """Loopback is allowed, and no name is looked up, unless the sections say otherwise."""

    def __init__(self, spool, unseal=str, loop=uvloop.new_event_loop, **sections):
        sections["http"] = {"allow_networks": ["127.0.0.0/8"], "timeout": 60} | sections.get("http", {})
        sections.setdefault("dns", {"hosts": {"*": None}})
        self.web = WebClient(Settings.model_validate(sections), spool, unseal)
        self._runner = asyncio.Runner(loop_factory=loop)
        self.run = self._runner.run

    def session(self, seed_url, job="job", profile="", **seed):
        return Session(self.web, job, profile, seed_url, SeedSettings.model_validate(seed))

    def send(self, url, session=None, **options):
        return self.run((session or self.session(url)).send(Request(url, **options)))

    def failure(self, url, session=None, **options):
        with pytest.raises(FetchError) as caught:
            self.send(url, session, **options)
        return caught.value

    def close(self):
        self.run(self.web.close())
        self._runner.close()
