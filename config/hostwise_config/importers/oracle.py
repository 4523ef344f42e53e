"""Oracle Web Crawler's default.xml and site.xml."""

from pathlib import Path
from xml.etree.ElementTree import Element

from hostwise_config.importers import translation as values
from hostwise_config.importers.stormcrawler_http import translate_agent, translate_proxy
from hostwise_config.importers.translation import Renamed, Translation
from hostwise_core.errors import InputError

DEFAULTS = {
    "politeness.delay": 2,
    "politeness.max_crawl_delay": 30,
    "politeness.connections": 1,
    "fetcher.concurrency": 100,
    "retry.max_attempts": 4,
    "retry.delay": 5,
}

RENAMED: Renamed = {
    "fetcher.delay": ("politeness.delay", values.number),
    "fetcher.delay.max": ("politeness.max_crawl_delay", values.seconds_or_never),
    "fetcher.threads.total": ("fetcher.concurrency", values.whole),
    "fetcher.threads.per-host": ("politeness.connections", values.whole),
    "fetcher.retry.max": ("retry.max_attempts", lambda retries: values.whole(retries) + 1),
    "fetcher.retry.delay": ("retry.delay", values.number),
    "http.robots.ignore": ("robots.obey_file", values.negated),
    "http.timeout": ("http.timeout", values.milliseconds),
    "http.content.limit": ("http.max_body_size", values.size_or_none),
}


def keys_in(path: Path, root: Element) -> dict[str, str]:
    """A property with an empty value is not set."""
    if _local_name(root) != "configuration":
        raise InputError(f"{path}: expected Oracle's <configuration>, not <{_local_name(root)}>")
    keys = {}
    for position, element in enumerate((each for each in root.iter() if _local_name(each) == "property"), 1):
        parts = element.attrib | {_local_name(child): "".join(child.itertext()).strip() for child in element}
        if not parts.get("name"):
            raise InputError(f"{path}: property {position} has no <name>")
        if parts.get("value"):
            keys[parts["name"]] = parts["value"]
    return keys


def translate(file: Translation) -> None:
    file.rename(RENAMED)
    file.rename({"http.robots.ignore": ("robots.obey_meta", values.negated)})
    translate_agent(file)
    translate_proxy(file)


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
