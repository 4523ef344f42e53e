"""A renderer with a real HTTP client, driven from ordinary test functions."""

import asyncio
from pathlib import Path
from unittest.mock import patch

import uvloop

from devtools.programs import require
from hostwise_config.settings import Settings
from hostwise_core.files import read_body
from hostwise_fetcher.transports.browser import Renderer, Visit
from hostwise_fetcher.transports.http import Request, Session, WebClient
from hostwise_fetcher.transports.redaction import without_password
from hostwise_schemas.seed_settings import SeedSettings

QUICK = {"count": 1, "quiet_time": 0.1, "timer_wait": 0.5}
PATIENT = {"settle_timeout": 60, "page_timeout": 120, "behavior_timeout": 120, "action_timeout": 120}
"""So that a busy machine reaches none."""


def patient_browser():
    """The settings for a whole crawl that renders."""
    return {f"browser.{key}": value for key, value in (PATIENT | {"executable": str(require("chromium"))}).items()}


class BrowserClient:
    """`kept` has the captures since the last `visit`, with their bodies in memory."""

    def __init__(self, spool, actions=(), loop=uvloop.new_event_loop, **browser):
        self.settings = Settings.model_validate(
            {
                "browser": {"executable": str(require("chromium"))} | QUICK | PATIENT | browser,
                "http": {"allow_networks": ["127.1.0.0/16"]},
                "dns": {"hosts": {"*": None}},
                "plugins": {"page_actions": actions},
            }
        )
        self.kept = []
        self._jobs = 0
        self._runner = asyncio.Runner(loop_factory=loop)
        self.run = self._runner.run
        self.run(self._start(Path(spool)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run(self.renderer.close())
        self.run(self.client.close())
        self._runner.close()

    def visit(self, seed_url, job=None, blocked=(), wanted=lambda head: True, **seed):
        """Of a new job, unless one is named. URLs that contain any of `blocked` are refused."""

        async def refusal(url, is_page):
            return "a block rule matches" if any(part in url for part in blocked) else None

        def keep(capture):
            capture = without_password(capture, session, 1 << 30)
            self.kept.append(capture.model_copy(update={"body": read_body(capture, None, 1 << 30), "body_at": None}))
            if capture.body_at:
                Path(capture.body_at).unlink()

        self._jobs += 1
        self.kept = []
        session = Session(self.client, job or f"job-{self._jobs}", "", seed_url, SeedSettings(**seed))
        return Visit(session, refusal, wanted, keep)

    async def rendering(self, url, visit):
        return await self.renderer.render(await visit.session.send(Request(url)), visit)

    def render(self, url, visit=None, **options):
        return self.run(self.rendering(url, visit or self.visit(url, **options)))

    def briefly(self, **limits):
        """Short time limits for the one page that is meant to exceed them. On a busy machine any page could."""
        return patch.dict(vars(self.settings.browser), limits)

    def bodies(self):
        return {capture.url: capture.body for capture in self.kept}

    async def _start(self, spool):
        self.client = WebClient(self.settings, spool, lambda secret: secret)
        self.renderer = Renderer(self.settings)
