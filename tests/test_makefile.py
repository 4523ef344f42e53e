"""`make crawl`, with a stand-in for the command that prints its arguments."""

import shutil
import subprocess

import pytest

from devtools.programs import ROOT


@pytest.fixture
def checkout(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


@pytest.fixture
def installed(checkout):
    programs = checkout / ".venv/bin"
    programs.mkdir(parents=True)
    (programs / "pip").touch()
    (programs / "hostwise").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (programs / "hostwise").chmod(0o755)
    (checkout / ".venv/runtime-installed").touch()
    return checkout


def make(folder, *arguments, path="/usr/bin:/bin"):
    command = [shutil.which("make"), *arguments]
    return subprocess.run(command, cwd=folder, env={"PATH": path}, capture_output=True, text=True)


@pytest.mark.parametrize(
    "url",
    [
        "https://site.test/?a=1&b=2;c#d",
        "https://site.test/$HOME/$$/${X}/$(X)",
        "https://site.test/$(error expanded)/$(",
        'https://site.test/it\'s "quoted" `echo x` \\ %20 * é',
        "--help",
    ],
)
def test_the_url_stays_text(installed, url):
    done = make(installed, "crawl", f"URL={url}")
    assert (done.stdout.splitlines(), done.stderr) == (["crawl", "--", url], "")


def test_a_missing_url_is_asked_for(installed):
    done = make(installed, "crawl")
    assert done.returncode == 2
    assert "make crawl URL=" in done.stderr


def test_a_missing_python_is_named(checkout):
    done = make(checkout, "crawl", "URL=https://site.test/", path=str(checkout))
    assert done.returncode == 2
    assert "Python 3.11 or newer" in done.stderr
