"""Settings for the search index."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveInt, SecretStr, model_validator

from hostwise_core.section import Section
from hostwise_schemas.documents import Document
from hostwise_schemas.units import Seconds


def _checked_name(name: str) -> str:
    if not name or name != name.lower() or name[0] in "_-+." or set(name) & set(' \\/*?"<>|,#:'):
        raise ValueError(
            'expected a lower-case name that starts with a letter or digit, without spaces or \\/*?"<>|,#:'
        )
    return name


def _checked_source(source: str) -> str:
    if source not in Document.model_fields and not source.startswith("metadata."):
        raise ValueError("expected a document's key, such as text, or metadata.KEY")
    return source


IndexName = Annotated[str, AfterValidator(_checked_name)]


class SearchServer(Section):
    url: str | None = Field(default=None, pattern=r"^https?://[^/\s]")
    """An OpenSearch or Elasticsearch server, such as `http://localhost:9200`."""
    username: str | None = None
    """For basic authentication."""
    password: SecretStr | None = None
    """Goes with `username`."""
    api_key: SecretStr | None = None
    """In the encoded form that the server gave. It replaces `username` and `password`."""
    ca_file: Path | None = None
    """A PEM file with the private authority that signed the server's certificate."""
    timeout: Seconds = Field(default=30, gt=0)
    """For each request to the server."""

    @model_validator(mode="after")
    def _one_way_to_log_in(self) -> Self:
        if self.api_key and self.username:
            raise ValueError("give api_key or username, not both")
        if self.password and not self.username:
            raise ValueError("password needs a username")
        return self


class Index(SearchServer):
    name: IndexName = "hostwise"
    """The index or alias that takes the documents. It is created unless it exists."""
    pipeline: str | None = None
    """An ingest pipeline on the server, for every document."""
    fields: dict[str, Annotated[str, AfterValidator(_checked_source)]] = Field(default_factory=dict)
    """Further fields, each with its source: `{content: text, tags: metadata.keywords}`. A source that ends in `[0]` is
    its first value, and `{og.*: metadata.og.*}` makes a field of each key that starts so."""
    max_text_length: PositiveInt | None = None
    """The characters of `text` and `markdown` that are indexed."""
    only: dict[str, str] = Field(default_factory=dict)
    """Only documents whose metadata has one of these values are indexed."""

    @model_validator(mode="after")
    def _wildcards_on_both_sides(self) -> Self:
        for field, source in self.fields.items():
            if field.endswith("*") != source.endswith("*"):
                raise ValueError(f"fields: {field} and its source {source} must both end in *, or neither")
        return self
