"""The benchmarks still run, and their check of what was fetched tells a right crawl from a wrong one."""

import dataclasses
import subprocess
import sys

import pytest

from devtools.crawlers import Crawler
from devtools.programs import ROOT

if sys.platform != "linux":
    pytest.skip("the benchmarks read /proc", allow_module_level=True)
sys.path.append(str(ROOT))  # the benchmarks are not installed with the rest

from benchmarks.contenders import check_output, run
from benchmarks.sites import Hit, manual, page_hits
from benchmarks.usage import Failed

pytestmark = [pytest.mark.programs, pytest.mark.slow]


@pytest.fixture(scope="module")
def site():
    with manual("postgresql", hosts=0.02) as site:
        yield site


@pytest.fixture(scope="module")
def hits(site):
    return run("bare", site).hits


def test_hostwise_and_the_bare_loop_fetch_the_same_pages(site, hits):
    ours, theirs = (sorted(hit.url for hit in page_hits(log)) for log in (run("hostwise", site).hits, hits))
    assert len(ours) > 20
    assert ours == theirs == sorted(site.pages)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda hits, seed: [hit for hit in hits if hit.url != seed], "1 not fetched"),
        (lambda hits, seed: [*hits, Hit(0, 200, seed)], "1 fetched twice"),
        (lambda hits, seed: [*hits, Hit(0, 200, f"{seed}?more")], "1 not expected"),
        (lambda hits, seed: [*hits, Hit(0, 404, seed.replace("index", "legalnotice"))], "against robots.txt"),
        (lambda hits, seed: page_hits(hits), "without robots.txt"),
    ],
)
def test_a_wrong_crawl_is_refused(site, hits, spoil, fault):
    with pytest.raises(Failed, match=fault):
        site.check(spoil(hits, site.seeds[0]))


def test_a_run_that_misses_a_page_gives_no_figures(site):
    with pytest.raises(Failed, match="1 not fetched"):
        run("bare", dataclasses.replace(site, paths=[*site.paths, "/unlinked.html"]))


def test_missing_output_is_refused(site, tmp_path):
    with pytest.raises(Failed, match="not in the WARC files"):
        check_output(Crawler(tmp_path), site)


def test_the_command_prints_a_row_for_the_chosen_contender():
    command = [sys.executable, "-m", "benchmarks", "--scale", "0.002", "--only", "broad", "bare"]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert "Pages: 20. Hosts: 10." in printed
    assert "\n| bare |" in printed
    assert "\n| hostwise" not in printed
