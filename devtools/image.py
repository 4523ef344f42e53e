"""`make image`: builds the Dockerfile, and crawls a site from the image as its own user on a read-only root."""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devtools.crawlers import SETTINGS, flags
from devtools.debian import root_archive
from devtools.programs import ROOT, require
from devtools.web import Web, page
from hostwise_core.version import __version__

IMAGE = f"hostwise:{__version__}"
USER = 10001
PAGES = 30

_STAND_IN = "localhost/hostwise-stand-in-base"
_STAND_IN_PACKAGES = ("ca-certificates", "passwd", "python-is-python3", "python3", "python3-venv")
# pip trusts what this machine trusts, so that it reaches the same package index.
_STAND_IN_FILE = """FROM scratch
ADD root.tar /
COPY trusted.pem /etc/ssl/certs/ca-certificates.crt
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin PIP_CERT=/etc/ssl/certs/ca-certificates.crt
"""
# buildah cannot run a container on a read-only root, so its files are mounted and entered by hand.
_ENTER = """root=$1 user=$2 out=$3; shift 3
mount --bind "$root" "$root" && mount -o remount,bind,ro "$root"
mount -t proc proc "$root/proc" && mount --rbind /dev "$root/dev" && mount -t tmpfs tmpfs "$root/tmp"
mount --bind "$out" "$root/output"
exec chroot --userspec="$user" "$root" env --ignore-environment --chdir=/output "$@"
"""


def _succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def _output(*command: str | Path) -> str:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True).stdout


def has_engine(name: str) -> bool:
    """A client alone is no use."""
    return shutil.which(name) is not None and _succeeds(name, "info")


@dataclass
class Builder:
    name: str

    @classmethod
    def found(cls) -> "Builder":
        return cls(next(filter(has_engine, ("docker", "podman")), None) or require("buildah").name)

    def build(self) -> None:
        base = re.findall(r"ARG PYTHON_IMAGE=(\S+)", (ROOT / "Dockerfile").read_text())[0]
        if not _succeeds(self.name, "pull", base):
            print(f"{base} cannot be pulled. Using a stand-in base: Debian's packages, with its Python.", flush=True)
            self._build_stand_in()
            base = _STAND_IN
        self._build(IMAGE, ROOT, f"--build-arg=PYTHON_IMAGE={base}")

    def _build_stand_in(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(root_archive("bookworm", _STAND_IN_PACKAGES), Path(folder, "root.tar"))
            shutil.copy(ssl.get_default_verify_paths().cafile, Path(folder, "trusted.pem"))
            Path(folder, "Dockerfile").write_text(_STAND_IN_FILE)
            self._build(_STAND_IN, Path(folder))

    def _build(self, tag: str, context: Path, *options: str) -> None:
        # Without namespaces of its own, buildah also works inside a container, as CI often is.
        isolation = ["--isolation=chroot"] if self.name == "buildah" else []
        _output(self.name, "build", "--quiet", *isolation, *options, "--tag", tag, context)

    def save(self, archive: Path) -> str:
        """Returns the name that the image has in the archive."""
        if self.name == "buildah":
            _output("buildah", "push", "--quiet", IMAGE, f"docker-archive:{archive}:localhost/{IMAGE}")
        else:
            _output(self.name, "tag", IMAGE, f"localhost/{IMAGE}")
            _output(self.name, "save", "--output", archive, f"localhost/{IMAGE}")
        return f"localhost/{IMAGE}"

    def run(self, out: Path, *command: str) -> str:
        """As the image's user, with only /output and /tmp writable."""
        if self.name != "buildah":
            options = ["--rm", "--read-only", "--tmpfs=/tmp", "--network=host", f"--volume={out}:/output"]
            return _output(self.name, "run", *options, "--entrypoint", command[0], IMAGE, *command[1:])
        config = json.loads(_output("buildah", "inspect", "--type=image", IMAGE))["OCIv1"]["config"]
        container = _output("buildah", "from", "--pull-never", IMAGE).strip()
        try:
            as_root = ["buildah", "unshare"] if os.geteuid() else []
            script = f'set -e -- "$(buildah mount {container})" "$@"\n{_ENTER}'
            enter = ["unshare", "--mount", "sh", "-c", script, "sh", config["User"], str(out), *config["Env"]]
            return _output(*as_root, *enter, *command)
        finally:
            _output("buildah", "rm", container)


def crawl_from_image(builder: Builder) -> None:
    def site(request):
        links = [f"/{number}" for number in range(1, PAGES)]
        return page(*links, extra=request.target) if request.target in ("/", *links) else None

    with tempfile.TemporaryDirectory() as folder, Web(site) as web:
        (out := Path(folder)).chmod(0o777)
        facts = "import os; print(os.getuid(), bool(os.statvfs('/').f_flag & os.ST_RDONLY))"
        if (found := builder.run(out, "python", "-c", facts).split()) != [str(USER), "True"]:
            sys.exit(f"expected user {USER} and a read-only root, and found {found}")
        builder.run(out, "hostwise", "crawl", *web.origins, "--out", "crawl", *flags(SETTINGS))
        lines = builder.run(out, "sh", "-c", "cat crawl/documents/*.jsonl && rm -r crawl").splitlines()
        size = builder.run(out, "du", "--summarize", "--block-size=MB", "/usr", "/opt", "--total").split()[-2]
    if (count := len({json.loads(line)["url"] for line in lines})) != PAGES:
        sys.exit(f"the image crawled {count} of {PAGES} pages")
    print(f"{IMAGE} ({size}, by {builder.name}) crawled {count} of {PAGES} pages as user {USER} on a read-only root")


def main() -> None:
    builder = Builder.found()
    builder.build()
    crawl_from_image(builder)


if __name__ == "__main__":
    main()
