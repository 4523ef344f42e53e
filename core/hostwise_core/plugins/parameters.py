"""Parameter types that the built-in plug-ins share. Each is checked at start-up."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from hostwise_core.metadata import as_text, values_of
from hostwise_core.patterns import Pattern, compile_pattern
from hostwise_core.urls import host_of, normalize


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def regex_from(source: object, *, forbids: bool = False) -> Pattern:
    if not isinstance(source, str):
        raise ValueError("expected a regex")
    try:
        return compile_pattern(source, forbids=forbids)
    except ValueError as error:
        raise ValueError(f"{source!r} is {error}") from None


def _host(name: str) -> str:
    url = None if set(name) & set("/*@") else normalize(f"http://{name.strip().lstrip('.')}/")
    if url is None or url.rstrip("/").rpartition(":")[2].isdigit():
        raise ValueError(f"expected a host name such as example.org, not {name!r}")
    return host_of(url)


def has_value(metadata: Mapping[str, Any], key: str, wanted: object) -> bool:
    """Whether the key's value, or one of them, is the wanted one. Case and type do not matter."""
    return any(value.lower() == as_text(wanted).lower() for value in values_of(metadata, key))


Regex = Annotated[Pattern, PlainValidator(regex_from)]
Regexes = Annotated[tuple[Regex, ...], BeforeValidator(as_list)]
_Forbidding = Annotated[Pattern, PlainValidator(lambda source: regex_from(source, forbids=True))]
ForbiddingRegexes = Annotated[tuple[_Forbidding, ...], BeforeValidator(as_list)]
Texts = Annotated[tuple[str, ...], BeforeValidator(as_list)]
HostName = Annotated[str, AfterValidator(_host)]
HostNames = Annotated[frozenset[HostName], BeforeValidator(as_list)]
