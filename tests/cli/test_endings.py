"""What a crawl says, and its exit status, for each way that it can end."""

import json
import os
import pty
import subprocess
import threading

import pytest

from devtools.crawlers import HOSTWISE, flags
from devtools.ports import reserve_port
from devtools.web import Reply, Web, page
from support.sites import moved, robots, tree


def hostwise(it, *words, **options):
    """With no --out."""
    command = [*HOSTWISE, *words, *flags(it.settings)]
    return subprocess.run(command, cwd=it.folder, text=True, **({"capture_output": True} | options))


def test_a_finished_crawl_is_summed_up_and_found_again_without_out(it):
    site = {
        "/robots.txt": robots("User-agent: *\nDisallow: /docs/private"),
        "/docs/": page("old", "gone", "private", "/elsewhere"),
        "/docs/old": moved("/docs/"),
    }
    with Web(site) as web:
        seed, folder = f"{web.origins[0]}/docs/", f"crawls/{web.addresses[0]}"
        done = hostwise(it, "crawl", seed)
        asked, again = len(web.log), hostwise(it, "crawl", seed)
    assert (done.returncode, done.stdout) == (0, "")
    said = " ".join(done.stderr.split())
    for words in (
        f"Scope: URLs that start with {seed} ",
        "Finished after",
        "Captured 1 URL,",
        "1 document, 1 redirect Failed 1 http_client_error Skipped 1 robots_denied Not followed 1 out_of_scope",
        f"Files {folder}/warc/",
    ):
        assert words in said
    assert (again.returncode, len(web.log)) == (0, asked)
    assert f"To start afresh, delete {folder}" in again.stderr
    assert len(hostwise(it, "urls").stdout.splitlines()) == 4
    assert "Disallow: /docs/private" in hostwise(it, "explain", f"{seed}private").stdout


def test_with_no_reply_the_cause_comes_first_and_a_second_run_tries_again(it):
    with Web({"/": page()}) as web:
        seed = f"http://site.test:{web.port}/"
        lines = it.crawl(seed, status=1).said.splitlines()
        it.settings["dns.hosts"] = {"site.test": web.addresses[0]}
        assert "Finished after" in it.crawl(seed).said
    first = lines.index("No seed could be fetched:")
    assert "site.test does not resolve" in lines[first + 1]
    assert lines[first + 2].startswith("Finished")
    assert list(it.documents()) == [seed]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(status=404), "No seed could be fetched:"),
        (page("/elsewhere"), "scope rejected every link"),
        (Reply('<body><div id="root"></div><script src="/app.js"></script>'), "1 page looked script-built"),
    ],
)
def test_a_crawl_that_got_little_says_why(it, reply, message):
    it.settings["defaults.render"] = "never"
    with Web({"/site/": reply}) as web:
        assert message in it.crawl(f"{web.origins[0]}/site/").said


@pytest.mark.slow
def test_a_limit_that_ends_a_crawl_with_no_reply_is_a_failure(it):
    it.settings["retry.delay"] = 60
    job = {"time_limit": 2, "ignore_robots": True, "seeds": [f"http://127.0.0.1:{reserve_port()}/"]}
    assert "connection_failed" in it.crawl(job=job, status=1).said


@pytest.mark.slow
def test_seeds_come_from_a_pipe_and_each_bad_line_is_reported_once(it):
    with Web(lambda _: page()) as web:
        seeds = [f"{web.origins[0]}/{number}/" for number in range(15)]
        lines = "\n".join(["http://", *seeds, "ftp://site.test/"])
        done = hostwise(it, "crawl", "--seeds", "-", "--out", "out", input=lines)
        assert "already ended" in hostwise(it, "crawl", "--seeds", "-", "--out", "out", input=lines).stderr
    warnings = [line.split(": ")[1] for line in done.stderr.splitlines() if line.startswith("warning")]
    assert (done.returncode, warnings) == (0, ["standard input:1", "standard input:17"])
    assert set(it.documents()) == set(seeds)


@pytest.mark.slow
def test_a_reader_that_leaves_early_is_no_failure(it):
    with Web(tree(600)) as web:
        it.crawl(web.origins[0])
    command = [*HOSTWISE, "urls", "--out", it.out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["status"] == "FETCHED"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.slow
def test_a_terminal_shows_live_progress(it):
    screen, terminal = pty.openpty()
    seen = threading.Event()
    with Web({"/": page("/slow"), "/slow": lambda _: seen.wait(60) and Reply()}) as web:
        env = os.environ | {"TERM": "xterm"}
        with subprocess.Popen(
            [*HOSTWISE, "crawl", web.origins[0], *flags(it.settings)], cwd=it.folder, stderr=terminal, env=env
        ) as process:
            os.close(terminal)
            shown = b""
            while b"explains one" not in shown:
                shown += os.read(screen, 4096)
                if b"1 page, " in shown and b"1 waiting, 0 errors" in shown:
                    seen.set()
    os.close(screen)
    assert process.returncode == 0
    assert b"1 page, " in shown
    assert b"1 waiting, 0 errors" in shown


SINK = """
from pathlib import Path
from hostwise import MetricsSink

class Noting(MetricsSink):
    def write(self, at, samples):
        pass

    def close(self):
        Path("closed").touch()
"""


def test_a_failed_start_closes_the_plug_ins_that_were_made(it):
    (it.folder / "mine.py").write_text(SINK)
    it.settings |= {"plugins.metrics_sinks": ["mine:Noting"], "plugins.stages": ["mine:Missing"]}
    assert "mine.py has no Missing" in it.crawl("http://site.test/", status=2).said
    assert (it.folder / "closed").exists()


def test_a_metrics_sink_ends_with_the_final_counts(it):
    it.settings["plugins.metrics_sinks"] = [{"use": "json_lines", "params": {"path": "metrics.jsonl"}}]
    with Web({"/": page("a"), "/a": page()}) as web:
        it.crawl(*web.origins)
    rows = map(json.loads, (it.folder / "metrics.jsonl").read_text().splitlines())
    fetched = [row["value"] for row in rows if row["name"] == "hostwise_urls" and "FETCHED" in row["labels"].values()]
    assert fetched[-1] == 2
