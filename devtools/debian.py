"""Root file systems made of Debian's packages, for where no image registry can be reached."""

import hashlib
import subprocess
from collections.abc import Sequence
from pathlib import Path

from devtools.programs import INSTALL_TIMEOUT, TOOLS, locked, require


def root_archive(suite: str, packages: Sequence[str]) -> Path:
    """A tar file, which is made once for each list of packages."""
    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    archive = TOOLS / "debian" / f"{suite}-{digest}.tar"
    with locked(archive.stem):
        if not archive.exists():
            archive.parent.mkdir(exist_ok=True)
            draft = archive.with_suffix(".draft.tar")
            command = [require("mmdebstrap"), "--quiet", "--variant=apt", f"--include={','.join(packages)}"]
            command += ["--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*"]
            subprocess.run([*command, suite, draft], check=True, stdin=subprocess.DEVNULL, timeout=INSTALL_TIMEOUT)
            draft.replace(archive)
    return archive
