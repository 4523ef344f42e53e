"""The chart's memory limits hold against the heaviest pages that the default limits let through."""

import gzip
import sys

import pytest
import yaml

from benchmarks.usage import Tree
from devtools.crawlers import SERVICES, Cluster, until
from devtools.kubernetes import CHART
from devtools.web import Reply, Web, page
from hostwise_config.settings import Settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")


def heaviest_pages():
    limits = Settings().parser
    text = f"<p>{'😀 ' * 30}" * (limits.max_text // 50)  # four bytes for each character of its document
    links = "".join(f"<a href=http://other.test/{n}/{'a' * 250}>{'😀' * 9}</a>" for n in range(limits.max_links))
    bodies = {"/text": text, "/links": links, "/elements": "<p>a" * (limits.max_size // 4), "/text-again": f"{text}."}
    return {
        path: Reply(
            gzip.compress(body.encode(), 1), type="text/html; charset=utf-8", headers={"Content-Encoding": "gzip"}
        )
        for path, body in bodies.items()
    }


def test_no_service_needs_more_than_half_of_its_limit(broker, tmp_path):
    pages, values = heaviest_pages(), yaml.safe_load((CHART / "values.yaml").read_text())
    settings = {"politeness.connections": len(pages), "parser.timeout": 200, "kafka.session_timeout": 30}
    with Web(pages | {"/": page(*pages)}) as web, Cluster(tmp_path, broker.address, settings, replicas=SERVICES) as it:
        peaks, waiting = dict.fromkeys(SERVICES, 0), it.start(web.origins[0])

        def has_ended():
            for name, process in it.replicas.items():
                peaks[name] = max(peaks[name], Tree(process.pid).sample().megabytes)
            return waiting.poll() is not None

        until(has_ended, "the crawl ends", limit=250, pause=0.1)
        waiting.finish()
        assert len(it.documents()[f"{web.origins[0]}/text"]["text"]) == Settings().parser.max_text
        assert len(it.documents()) == len(pages) + 1
        it.delete_topics()
    for name, peak in peaks.items():
        assert 0 < peak < 1024 * int(values[name]["resources"]["limits"]["memory"].removesuffix("Gi")) / 2, name
