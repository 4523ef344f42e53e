"""What a refresh has found, in words."""

from hostwise_core.wording import plural
from hostwise_schemas.api import Counts


def changes_in_words(counts: Counts) -> str:
    return ", ".join(f"{counts.totals.get(f'changes_{kind}', 0):,} {kind}" for kind in ("new", "changed", "gone"))


def held_deletions(counts: Counts, remedy: str) -> str | None:
    if not (held := counts.totals.get("changes_held")):
        return None
    return (
        f"much of a site seems gone, so {plural(held, 'deletion')} {'is' if held == 1 else 'are'} held back. "
        f"If the pages really are gone, {remedy}."
    )
