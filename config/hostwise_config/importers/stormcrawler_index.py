"""StormCrawler's `indexer.*` keys, and those of its OpenSearch and Elasticsearch modules."""

import re
from typing import Any

from hostwise_config.importers import translation as values
from hostwise_config.importers.translation import Renamed, Translation

_MODULES = ("opensearch", "es")
_DOCUMENT_KEYS = {"parse.title": "title", "parse.description": "description", "canonical": "canonical_url"}
_POSITION = re.compile(r"\[[0-9]+\]$")
_CONSUMERS = "topology.metrics.consumer.register"

RENAMED: Renamed = {
    "indexer.text.maxlength": ("index.max_text_length", lambda value: max(values.whole(value), 0) or None),
    "indexer.text.fieldname": ("index.fields", lambda value: _named(value, "text")),
    "indexer.url.fieldname": ("index.fields", lambda value: _named(value, "url")),
}


def translate(file: Translation) -> None:
    file.rename(RENAMED)
    if key := file.takes("indexer.md.filter"):
        file.put(key, {"index.only": file.get(key, _pairs)})
    if key := file.takes("indexer.md.mapping"):
        _mapping(file, key)
    for module in _MODULES:
        file.rename(
            {
                f"{module}.indexer.index.name": ("index.name", values.text),
                f"{module}.indexer.pipeline": ("index.pipeline", values.text),
            }
        )
        if key := file.takes(*_server_keys(module, "indexer")):
            file.put(key, {"index": _server(file, module, "indexer")})
        _metrics(file, module)


def _named(field: Any, source: str) -> dict[str, str]:
    return {name: source} if (name := values.text(field)) else {}


def _pairs(value: Any) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in values.comma_separated(value)]
    if not all(key and wanted for key, _, wanted in pairs):
        raise ValueError(f"expected key=value, not {value!r}")
    return {key.strip(): wanted.strip() for key, _, wanted in pairs}


def _mapping(file: Translation, key: str) -> None:
    fields = {}
    for entry in file.get(key, values.texts):
        source, _, field = (part.strip() for part in entry.partition("="))
        name = _POSITION.sub("", source)
        fields[field or name] = _DOCUMENT_KEYS.get(source.removesuffix("[0]"), f"metadata.{source}")
        if source.endswith("*"):
            fields |= {theirs: ours for theirs, ours in _DOCUMENT_KEYS.items() if theirs.startswith(source[:-1])}
    file.put(key, {"index.fields": fields})


def _server_keys(module: str, part: str) -> list[str]:
    return [f"{module}.{prefix}{name}" for prefix in (f"{part}.", "") for name in ("addresses", "user", "password")]


def _server(file: Translation, module: str, part: str) -> dict[str, str]:
    """A key such as `opensearch.indexer.user` overrides the general `opensearch.user`."""
    found = {}
    for theirs, ours, convert in (
        ("addresses", "url", _first_url),
        ("user", "username", values.text),
        ("password", "password", values.text),
    ):
        if value := file.get(f"{module}.{part}.{theirs}", convert) or file.get(f"{module}.{theirs}", convert):
            found[ours] = value
    return found


def _first_url(addresses: Any) -> str | None:
    """Without a scheme it is http, and without a port 9200."""
    first = next((part.strip() for item in values.texts(addresses) for part in item.split(";") if part.strip()), None)
    if first is None:
        return None
    scheme, _, rest = first.rpartition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme or 'http'}://{host}{'' if re.search(r':[0-9]+$', host) else ':9200'}{slash}{path}"


def _metrics(file: Translation, module: str) -> None:
    package = "elasticsearch" if module == "es" else module
    classes = file.get(_CONSUMERS, _class_names, [])
    if not any(name.endswith(f".{package}.metrics.MetricsConsumer") for name in classes):
        return
    name = f"{module}.metrics.index.name"
    if key := file.takes(_CONSUMERS, name, *_server_keys(module, "metrics")):
        params = _server(file, module, "metrics") | {"index": file.get(name, values.text, "metrics")}
        file.put(key, {"plugins.metrics_sinks": [{"use": "opensearch_metrics", "params": params}]})


def _class_names(consumers: Any) -> list[str]:
    return [str(each.get("class")) for each in consumers if isinstance(each, dict)] if type(consumers) is list else []
