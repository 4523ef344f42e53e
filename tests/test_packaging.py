"""An install from the wheel or from git gives a command that works outside the checkout."""

import json
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from devtools.programs import ROOT
from hostwise_core.version import __version__

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def run(*command, cwd, **options):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def source(tmp_path):
    """Only what the image's build is given."""
    folder = tmp_path / "source"
    wanted = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    for name in wanted:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder / name)
    return folder


def wheel(source):
    run(sys.executable, "-m", "build", "--wheel", cwd=source)
    return shutil.move(next(source.glob("dist/*.whl")), source.parent)


def git_url(source):
    shutil.copy(ROOT / ".gitignore", source)
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", ".", cwd=source)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    run("git", *author, "commit", "--quiet", "--message", "Everything", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "index.html").write_text('<title>First</title><p>One page. <a href="next.html">Next</a>')
    (folder / "next.html").write_text("<title>Second</title><p>Another page.")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_installed_command_crawls(tmp_path, source, site, package):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    programs = tmp_path / "venv/bin"
    install = (programs / "pip", "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt")
    run(*install, package(source), cwd=tmp_path)
    shutil.rmtree(source)

    hostwise = partial(run, programs / "hostwise", cwd=tmp_path, env={"PATH": str(programs)})
    assert __version__ in hostwise("--version")
    hostwise("crawl", site, "--out", "out", "--set", "politeness.delay=0")
    lines = [line for path in tmp_path.glob("out/documents/*.jsonl") for line in path.read_text().splitlines()]
    assert sorted(json.loads(line)["title"] for line in lines) == ["First", "Second"]
    assert list(tmp_path.glob("out/warc/*.warc.gz"))
