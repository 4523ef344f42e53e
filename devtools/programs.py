"""The programs besides Python that tests need: found if present, else installed."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import SkipTest  # pytest honours it, and scripts can use this module without pytest

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
INSTALL_TIMEOUT = 1200


@dataclass(frozen=True)
class Source:
    """The packages that hold a program. Installers are tried in this order."""

    debian: str = ""
    conda: str = ""
    pip: tuple[str, ...] = ()


PYWB = Source(pip=("pywb", "setuptools<81"))  # pywb imports pkg_resources
PROMETHEUS = Source(debian="prometheus", conda="prometheus")
SOURCES = {
    "buildah": Source(debian="buildah"),
    "chromium": Source(debian="chromium"),
    "docker-compose": Source(conda="docker-compose"),
    "etcd": Source(conda="etcd"),
    "ffmpeg": Source(debian="ffmpeg", conda="ffmpeg"),
    "go": Source(conda="go"),
    "helm": Source(conda="kubernetes-helm"),
    "java": Source(debian="default-jre-headless", conda="openjdk"),
    "kcat": Source(debian="kcat"),
    "kind": Source(conda="kubernetes-kind"),
    **dict.fromkeys(
        ("kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler", "kubelet"),
        Source(conda="kubernetes-server"),
    ),
    "kubectl": Source(conda="kubernetes-client"),
    "microsocks": Source(debian="microsocks"),
    "javac": Source(debian="default-jdk-headless", conda="openjdk"),
    "mke2fs": Source(debian="e2fsprogs"),
    "mmdebstrap": Source(debian="mmdebstrap"),
    "mvn": Source(debian="maven", conda="maven"),
    "nginx": Source(debian="nginx-light", conda="nginx"),
    "prometheus": PROMETHEUS,
    "promtool": PROMETHEUS,
    "qemu-system-x86_64": Source(debian="qemu-system-x86"),
    "socat": Source(debian="socat"),
    "tinyproxy": Source(debian="tinyproxy-bin"),
    "tmux": Source(debian="tmux", conda="tmux"),
    "wacz": Source(pip=("wacz", "setuptools<81")),
    "wayback": PYWB,
    "wb-manager": PYWB,
    "weed": Source(conda="seaweedfs"),
}
NOT_FOR_TESTS = {"buildah", "go", "javac", "kind", "mke2fs", "mmdebstrap", "qemu-system-x86_64", "socat"}
MANUALS = {
    "postgresql": (Source(debian="postgresql-doc"), "postgresql-doc-*/html/index.html"),
    "python": (Source(debian="python3-doc"), "python3.*[0-9]/html/index.html"),
}


@cache
def require(name: str) -> Path:
    """The path of a program. The calling test is skipped if it can be neither found nor installed."""
    return _provide(name, SOURCES[name], lambda: _find(name))


def require_from_conda(name: str) -> Path:
    """For when a build that is on `PATH` will not do."""
    folder = _folder(source := Source(conda=SOURCES[name].conda))
    return _provide(name, source, lambda: folder / "bin" / name if (folder / "installed").exists() else None)


@cache
def require_manual(name: str) -> Path:
    """The folder that holds an HTML manual, which makes a large real site."""
    source, index = MANUALS[name]
    found = _provide(f"The {name} manual", source, lambda: max(Path("/usr/share/doc").glob(index), default=None))
    return found.parent.resolve()


def _provide(what: str, source: Source, find: Callable[[], Path | None]) -> Path:
    if found := find():
        return found
    failure = ""
    for installer, install in _installers(source):
        with locked(installer):
            try:
                if not find():  # another process may have installed it while this one waited
                    install(source)
            except (OSError, subprocess.SubprocessError) as error:
                failure += f"\n{installer} failed: {str(getattr(error, 'output', None) or error)[-600:]}"
        if found := find():
            return found
    raise SkipTest(f"{what} is missing. Install it with: {_hint(source)}{failure}")


def _find(name: str) -> Path | None:
    source = SOURCES[name]
    folder = _folder(source)
    ours = [str(folder / "bin")] if (folder / "installed").exists() else []
    found = shutil.which(name, path=os.pathsep.join([*ours, *os.get_exec_path(), "/usr/sbin"]))
    return Path(found) if found else None


def _folder(source: Source) -> Path:
    return TOOLS / "programs" / (source.pip[0] if source.pip else source.conda or source.debian)


def _hint(source: Source) -> str:
    commands = {
        "apt-get install": source.debian,
        "micromamba install -c conda-forge": source.conda,
        "pipx install": source.pip[0] if source.pip else "",
    }
    return " or ".join(f"`{command} {package}`" for command, package in commands.items() if package)


def _installers(source: Source) -> Iterator[tuple[str, Callable[[Source], None]]]:
    if source.debian and os.geteuid() == 0 and shutil.which("apt-get"):
        yield "apt-get", _install_from_debian
    if source.conda and shutil.which("micromamba"):
        yield "micromamba", _install_from_conda
    if source.pip:
        yield "pip", _install_with_pip


def _install_from_debian(source: Source) -> None:
    apt = ("apt-get", "--quiet", "--yes", "-o", "DPkg::Lock::Timeout=300")
    _run(*apt, "update")
    _run(*apt, "install", "--no-install-recommends", source.debian)


def _install_from_conda(source: Source) -> None:
    with _fresh_folder(source) as folder:
        _run("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", source.conda)


def _install_with_pip(source: Source) -> None:
    """Into an environment of its own, since these tools pin old libraries."""
    with _fresh_folder(source) as folder:
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin/pip", "install", "--quiet", *source.pip)


@contextmanager
def _fresh_folder(source: Source) -> Iterator[Path]:
    """Marks the folder once it is complete, so that an interrupted install is never used."""
    folder = _folder(source)
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    yield folder
    (folder / "installed").touch()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Keeps parallel test runs from installing over each other."""
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _run(*command: str | Path) -> None:
    subprocess.run(
        command,
        env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
        timeout=INSTALL_TIMEOUT,
    )


def main() -> None:
    """Installs everything ahead of a test run, so that no test's time limit pays for a download."""
    from devtools.opensearch import distribution  # which imports this module

    wanted = (require, sorted(SOURCES.keys() - NOT_FOR_TESTS)), (require_manual, MANUALS)
    for provide, names in (*wanted, (lambda _: distribution(), ["opensearch"])):
        for name in names:
            try:
                provide(name)
            except SkipTest as missing:
                print(missing, file=sys.stderr)


if __name__ == "__main__":
    main()
