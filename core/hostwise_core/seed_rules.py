"""A seed's settings, with their rules compiled on first use."""

from functools import cached_property

from hostwise_core.patterns import compile_pattern
from hostwise_core.scope.rules import RuleSet, Scope
from hostwise_schemas.seed_settings import SeedSettings

_VIDEO_BLOCKING = ("DISABLE_VIDEO_CAPTURE", "BLOCK_VIDEO_MIME_TYPES")


class SeedRules:
    def __init__(self, settings: SeedSettings, schemes: frozenset[str]) -> None:
        self.settings = settings
        self._schemes = schemes

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.settings.scope, self._schemes)

    @cached_property
    def blocks(self) -> RuleSet | None:
        """The rules that bind every request, embeds and redirects included."""
        return RuleSet(self.settings.archive.blocks, forbids=True) if self.settings.archive.blocks else None

    @cached_property
    def filters_types(self) -> bool:
        settings = self.settings
        return settings.pdfs_only or settings.video_capture in _VIDEO_BLOCKING or bool(settings.archive.mime_filters)

    def captures(self, content_type: str | None) -> bool:
        """Whether a reply with this Content-Type goes into the archive."""
        settings, lowered = self.settings, (content_type or "").lower()
        if settings.pdfs_only and lowered.partition(";")[0].strip() not in ("application/pdf", "application/x-pdf"):
            return False
        if settings.video_capture in _VIDEO_BLOCKING and "video" in lowered:
            return False
        return all(
            (content_type is not None and compile_pattern(rule.regex).match(content_type)) == (rule.type == "LIMIT")
            for rule in settings.archive.mime_filters
        )
