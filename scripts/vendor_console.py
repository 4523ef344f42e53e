"""Copies the console's libraries out of their npm packages. Only changing a version here needs npm."""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "services/control/hostwise_control/console/vendor"
PACKAGES = {
    "preact@11.3.0": {"dist/preact.mjs": "preact.js", "hooks/dist/hooks.mjs": "hooks.js", "LICENSE": "preact.LICENSE"},
    "htm@3.1.1": {"dist/htm.mjs": "htm.js", "LICENSE": "htm.LICENSE"},
    "uplot@1.6.32": {
        "dist/uPlot.iife.min.js": "uplot.js",
        "dist/uPlot.min.css": "uplot.css",
        "LICENSE": "uplot.LICENSE",
    },
}


def for_browser(text: str) -> str:
    """A browser finds a module only by its path, and the source maps are not copied."""
    return re.sub(r"//# sourceMappingURL=.*\n?", "", text.replace('from"preact"', 'from"./preact.js"'))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for package, files in PACKAGES.items():
            name = subprocess.check_output(["npm", "pack", "--silent", package], cwd=scratch, text=True).strip()
            with tarfile.open(Path(scratch, name)) as archive:
                for source, target in files.items():
                    (FOLDER / target).write_text(for_browser(archive.extractfile(f"package/{source}").read().decode()))
