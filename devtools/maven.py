"""Java libraries from Maven Central."""

import hashlib
import subprocess
from pathlib import Path
from unittest import SkipTest

from devtools.programs import INSTALL_TIMEOUT, TOOLS, locked, require


def jars(name: str, pom: Path) -> Path:
    """The folder of a pom's dependencies, which Maven fills once for each version of it."""
    folder = TOOLS / name / f"libs-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    with locked("maven"):
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            command = [require("mvn"), "--batch-mode", "--quiet", "--file", pom, "dependency:copy-dependencies"]
            command.append(f"-DoutputDirectory={partial}")
            done = subprocess.run(command, capture_output=True, text=True, timeout=INSTALL_TIMEOUT)
            if done.returncode:
                raise SkipTest(f"Maven could not fetch {name}. Try `mvn --file {pom} verify`.\n{done.stdout[-1000:]}")
            partial.rename(folder)
    return folder
