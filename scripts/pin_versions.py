"""Rewrites constraints.txt with the newest versions that pyproject.toml allows.

Run it with the oldest supported Python, so that the pins install on all of them.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    resolve = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--ignore-installed", "--report", "-"]
    report = json.loads(subprocess.check_output([*resolve, ".[dev]"], cwd=ROOT))
    packages = (entry["metadata"] for entry in report["install"])
    versions = {re.sub(r"[-_.]+", "-", package["name"]).lower(): package["version"] for package in packages}
    del versions["hostwise"]
    pins = "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))
    (ROOT / "constraints.txt").write_text(f"# Written by `make constraints`.\n{pins}")


if __name__ == "__main__":
    main()
