"""Settings that name plug-ins."""

from typing import Any

from pydantic import Field, model_validator

from hostwise_core.section import Section


class PluginEntry(Section):
    use: str
    """`module:Class`, or the name of an entry point."""
    params: dict[str, Any] = Field(default_factory=dict)
    """The plug-in's fields."""

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: object) -> object:
        return {"use": value} if isinstance(value, str) else value


class ProtocolEntry(PluginEntry):
    schemes: tuple[str, ...] = ()
    """The URL's scheme is one of these."""
    url_regex: tuple[str, ...] = ()
    """Each is found in the URL."""
    metadata: dict[str, str] = Field(default_factory=dict)
    """The URL's metadata has these values. An empty one asks only for the key."""
    match_any: bool = False
    """Whether one regex or metadata condition is enough."""


class Plugins(Section):
    url_filters: tuple[PluginEntry, ...] = ()
    """In order, each a name or `{use, params}`."""
    parse_filters: tuple[PluginEntry, ...] = ()
    """In order."""
    readers: tuple[PluginEntry, ...] = ()
    """They read files in a child process. The first that names a media type is used, before a built-in one."""
    protocols: tuple[ProtocolEntry, ...] = ()
    """The first whose `schemes`, `url_regex` and `metadata` match is used. `http` and `browser` are built in."""
    page_actions: tuple[PluginEntry, ...] = ()
    """In order, on each rendered page."""
    stages: tuple[PluginEntry, ...] = ()
    """In order. They run in the parser."""
    sinks: tuple[PluginEntry, ...] = ()
    """They get each new, changed and deleted document, and run in the archiver."""
    seed_sources: tuple[PluginEntry, ...] = ()
    """They run in control."""
    metrics_sinks: tuple[PluginEntry, ...] = ()
    """They run in every process."""

    @property
    def schemes(self) -> frozenset[str]:
        """All that can be fetched."""
        return frozenset(("http", "https", *(scheme for entry in self.protocols for scheme in entry.schemes)))
