"""Robots directives in X-Robots-Tag headers and robots meta elements."""

import re

from hostwise_parser.readers.reading import Reading

_TAKE_A_VALUE = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})
_AGENT_PREFIX = re.compile(r"\s*+(\*|[a-z_][\w.-]*+)(?:/[\w.]*+)?\s*+:")
_WORD = re.compile(r"[\w-]++(?:\s*+:\s*+[\w-]*+)?")


def obey_header(reading: Reading, header: str, agents: frozenset[str]) -> None:
    """Obeys X-Robots-Tag. A crawler's name applies to the directives after it, up to the next name or line."""
    for line in header.lower().split("\n"):
        applies = True
        for part in line.split(","):
            prefix = _AGENT_PREFIX.match(part)
            if prefix and prefix[1] not in _TAKE_A_VALUE:
                applies = prefix[1] in agents or prefix[1] in ("*", "robots")
                part = part[prefix.end() :]
            if applies:
                obey(reading, part)


def obey(reading: Reading, directives: str) -> None:
    """Restrictions add up: `index` does not undo `noindex`."""
    words = _WORD.findall(directives.lower())
    reading.noindex |= "noindex" in words or "none" in words
    reading.nofollow |= "nofollow" in words or "none" in words
