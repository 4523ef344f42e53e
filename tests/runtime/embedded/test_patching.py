import asyncio

import pytest

import hostwise
from devtools.web import Reply, Web
from hostwise_config.settings_loading import load_settings
from hostwise_control.jobs import seeding
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_runtime.embedded.patching import patch_folder
from hostwise_schemas.api import Patch

pytestmark = pytest.mark.slow


def test_a_patch_reaches_the_private_address_of_a_seed_that_is_not_tracked(tmp_path, monkeypatch):
    monkeypatch.setattr(seeding, "REPORTED_SEEDS", 1)
    with Web({"/": Reply(b"<p>A page"), "/late.png": Reply(b"picture", type="image/png")}, hosts=2) as web:
        seeds = [f"{origin}/" for origin in web.origins]
        settings = {"politeness.delay": 0, "dns.hosts": {"*": None}}
        documents = list(hostwise.crawl(*seeds, out=tmp_path, settings=settings))
        patch = Patch(missing={seed: [f"{seed}late.png"] for seed in seeds})
        settings = load_settings(assignments=["politeness.delay=0", 'dns.hosts={"*": null}'])
        asyncio.run(patch_folder(settings, CrawlFolder(tmp_path), documents[0].job, patch, None))
    assert [web.targets(host)[-1] for host in range(2)] == ["/late.png", "/late.png"]
