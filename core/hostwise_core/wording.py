"""Numbers as people read them, and paths as they type them."""

import shlex
from pathlib import Path


def shell_word(path: Path) -> str:
    return shlex.quote(str(path))


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.{0 if unit == 'B' else 1}f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, hours = int(seconds // 60 % 60), int(seconds // 3600)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {int(seconds % 60)} s"


def needs_browser(pages: int) -> str:
    return (
        f"{plural(pages, 'page')} looked script-built and {'was' if pages == 1 else 'were'} not rendered, so content "
        "and links may be missing. To get a browser, run `pip install '.[browser]'` and `apt install chromium`. "
        "Then start a new crawl with `--set defaults.render=auto`."
    )
