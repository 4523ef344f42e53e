"""Bad input gets one clear message and the right status, and leaves nothing on disk."""

import os
import socket
import subprocess

import pytest

from devtools.crawlers import HOSTWISE, flags
from devtools.web import Web, page

SEED = "http://site.test/"
FILES = {
    "empty.txt": "# nothing\n",
    "misspelt.yaml": f"seeds: [{SEED}]\ntime_limt: 5\n",
    "bad-id.yaml": f"id: '..'\nseeds: [{SEED}]\n",
    "book.xlsx": "PK\x03\x04",
}
QUICK = [
    (["crawl"], 2, "nothing to crawl"),
    (["crawl", SEED, "--seeds", "missing.txt"], 2, "missing.txt: cannot be read"),
    (["crawl", "--job", "bad-id.yaml", "--out", "new/deep"], 2, "id"),
    (["urls"], 2, "there is no crawl in crawls/"),
]
OTHERS = [
    (["crawl", "http://"], 2, "http://"),
    (["crawl", "ftp://site.test/"], 2, "ftp"),
    (["crawl", "empty.txt"], 2, "--seeds empty.txt"),
    (["crawl", "--seeds", "empty.txt"], 2, "empty.txt holds no seed"),
    (["crawl", "--seeds", "-"], 2, "standard input holds no seed"),
    (["crawl", "--seeds", "book.xlsx"], 2, "save it as CSV"),
    (["crawl", "--job", "misspelt.yaml"], 2, "misspelt.yaml:2"),
    (["crawl", SEED, "--out", "empty.txt/out"], 2, "--out needs a folder"),
    (["crawl", SEED, "--out", "x" * 300], 1, "cannot write to"),
    (["crawl", SEED, "--set", "politeness.dealy=1"], 2, "politeness.dealy"),
    (["crawl", SEED, "--set", "plugins.url_filters=[no_such_filter]"], 2, "no_such_filter"),
    (["crawl", SEED, "--set", "http.ca_file=empty.txt"], 2, "http.ca_file"),
    (["crawl", SEED, "--config", "missing.yaml"], 2, "missing.yaml"),
    (["explain", SEED, "--out", "missing"], 2, "missing holds no crawl"),
    (["explain", os.fsdecode(b"http://site.test/\xff")], 2, "not UTF-8"),
    (["export", "wacz", "--out", "missing"], 2, "nothing to export"),
    (["jobs", "pause", "--job", "some-id"], 2, "hostwise jobs pause ID"),
    (["jobs", "--set", "api.url=http://[bad"], 2, "api.url"),
    (["submit"], 2, "nothing to submit"),
    (["validate", "misspelt.yaml"], 2, "time_limit"),
    (["run", "fetchr"], 2, "fetchr"),
]


def refused(it, words, status):
    before = sorted(it.folder.rglob("*"))
    command = [*HOSTWISE, *words, *flags(it.settings)]
    done = subprocess.run(command, cwd=it.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert "Traceback" not in done.stderr
    assert sorted(it.folder.rglob("*")) == before
    return done.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"), [*QUICK, *(pytest.param(*row, marks=pytest.mark.slow) for row in OTHERS)]
)
def test_bad_input(it, words, status, message):
    for name, text in FILES.items():
        (it.folder / name).write_text(text)
    assert message in refused(it, words, status)


@pytest.mark.slow
def test_a_dashboard_port_that_is_taken(it):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = ["crawl", SEED, "--dashboard", "--set", f"api.port={taken.getsockname()[1]}"]
        assert "api.port" in refused(it, words, 1)


@pytest.mark.slow
def test_state_that_cannot_be_used(it):
    with Web({"/": page()}) as web:
        it.crawl(seed := web.origins[0])
    state = it.out / "state"
    version = (state / "format").read_bytes()
    for content, status, message in ((b"999\n", 2, "has the format 999"), (b"\xff\x00", 1, "is damaged")):
        (state / "format").write_bytes(content)
        assert message in refused(it, ["crawl", seed, "--out", "out"], status)
    (state / "format").write_bytes(version)
    for file in (state / "store").glob("MANIFEST-*"):
        file.write_bytes(b"damage" * 100)
    assert "is damaged" in it.crawl(seed, status=1).said
    assert "is damaged" in it.run("urls", status=1).stderr
    assert it.run("export", "wacz").stdout.endswith("out.wacz\n")
