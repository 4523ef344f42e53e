"""What each of StormCrawler's built-in filters and page actions becomes here."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hostwise_config.importers import java_syntax, resources
from hostwise_config.importers.translation import milliseconds, text, texts, truth, whole
from hostwise_config.settings.keys import nearest
from hostwise_config.text_files import read_text

log = logging.getLogger(__name__)


class Params:
    """One entry's parameters. One that no translator reads is an error, since ignoring it might widen the crawl."""

    def __init__(self, given: Any, path: Path, config: Mapping[str, Any], settings: dict[str, Any]) -> None:
        if not isinstance(given, dict):
            raise ValueError("expected params to be an object")
        self.path = path
        self.config = config
        self.settings = settings
        """For a class whose equivalent is a setting."""
        self._given = given
        self._read: set[str] = set()

    def get(self, name: str, convert: Callable[[Any], Any], default: Any = None) -> Any:
        self._read.add(name)
        try:
            return default if self._given.get(name) is None else convert(self._given[name])
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def every(self, convert: Callable[[Any], Any]) -> dict[str, Any]:
        return {str(name): self.get(name, convert) for name in self._given}

    def ignore(self, *names: str) -> None:
        self._read.update(names or self._given)

    def file(self, name: str, default: str) -> Path:
        return resources.find(self.get(name, text, default), self.path)

    def check_all_read(self) -> None:
        for name in self._given:
            if name not in self._read:
                hint = f". The nearest is {nearest(name, sorted(self._read))}" if self._read else ""
                raise ValueError(f"unknown parameter {name}{hint}")


Translated = tuple[str, dict[str, Any]] | None
"""A plug-in's name and parameters, where None leaves one at its default. None if no plug-in is needed."""
Translator = Callable[[Params], Translated]


def _not_needed(params: Params) -> Translated:
    params.ignore()
    return None


def _basic_filter(params: Params) -> Translated:
    rejected_at, length = params.get("maxPathRepetition", whole, 3), params.get("maxLength", whole, -1)
    return "length", {
        "max_length": length if length > 0 else None,
        "max_repeats": rejected_at - 1 if rejected_at > 1 else None,
    }


def _basic_normalizer(params: Params) -> Translated:
    params.ignore("removeAnchorPart", "unmangleQueryString", "checkValidURI", "hostIDNtoASCII")
    names, hashes = params.get("queryElementsToRemove", texts, []), params.get("removeHashes", truth, False)
    return ("remove_query_parameters", {"names": names, "hashes": hashes, "sort": True}) if names or hashes else None


def _host_filter(params: Params) -> Translated:
    by_host, by_domain = params.get("ignoreOutsideHost", truth), params.get("ignoreOutsideDomain", truth)
    return ("host", {"same": "host" if by_host else "domain"}) if by_host or by_domain else None


def _regex_filter(params: Params) -> Translated:
    params.ignore("regexFilterFile")
    lines = params.get("urlFilters", texts)
    if lines is None:
        lines = read_text(params.file("regexFilterFile", "default-regex-filters.txt")).split("\n")
    rules = [line for line in map(str.strip, lines) if line and not line.startswith("#")]
    return "regex_rules", {"rules": list(map(java_syntax.regex, rules))}


def _regex_normalizer(params: Params) -> Translated:
    params.ignore("regexNormalizerFile")
    pairs = params.get("urlNormalizers", lambda rules: _objects(rules, "pattern"))
    if pairs is None:
        path = params.file("regexNormalizerFile", "default-regex-normalizers.xml")
        elements = resources.parse_xml(read_text(path), path).iter("regex")
        pairs = _objects([{child.tag: child.text for child in element} for element in elements], "pattern")
    rules = [
        {
            "pattern": java_syntax.regex(text(pair["pattern"])),
            "replacement": java_syntax.replacement(text(pair.get("substitution") or "")),
        }
        for pair in pairs
    ]
    return ("rewrite", {"rules": rules}) if rules else None


def _fast_filter(params: Params) -> Translated:
    content = resources.read_json(params.file("file", params.config.get("fast.urlfilter.file", "fast.urlfilter.json")))
    if isinstance(content, dict) and len(content) == 1:
        (content,) = content.values()
    lists: dict[str, Any] = {"hosts": {}, "domains": {}, "metadata": {}, "everywhere": []}
    for scope in _objects(content, "scope", "patterns"):
        kind, _, name = text(scope["scope"]).partition(":")
        rules = [java_syntax.regex(line) for line in texts(scope["patterns"])]
        if kind == "GLOBAL":
            lists["everywhere"] += rules
        elif ours := {"host": "hosts", "domain": "domains", "metadata": "metadata"}.get(kind):
            lists[ours].setdefault(name, []).extend(rules)
        else:
            raise ValueError(f"expected the scope GLOBAL, host:, domain: or metadata:, not {scope['scope']!r}")
    return "path_rules", {name: found for name, found in lists.items() if found}


def _sitemap_filter(params: Params) -> Translated:
    if not truth(params.config.get("sitemap.discovery", False)):
        return None
    log.warning(
        "%s: with SitemapFilter, a site that has a sitemap is crawled by that alone, and its links are not followed",
        params.path,
    )
    return "sitemaps_only", {}


def _xpaths(expressions: Any) -> list[str]:
    return [java_syntax.xpath(expression) for expression in texts(expressions)]


def _link_filter(params: Params) -> Translated:
    return "extra_links", {"xpath": [xpath for xpaths in params.every(_xpaths).values() for xpath in xpaths or ()]}


def _collection_tagger(params: Params) -> Translated:
    content = resources.read_json(params.file("file", params.config.get("collections.file", "collections.json")))
    listed = _objects(content.get("collections") if isinstance(content, dict) else None, "name", "includePatterns")
    collections = [
        {"name": text(each["name"])}
        | {side: list(map(java_syntax.regex, texts(each.get(f"{side}Patterns")))) for side in ("include", "exclude")}
        for each in listed
    ]
    return "collections", {"collections": collections, "key": params.get("key", text)}


def _rendering_detector(params: Params) -> Translated:
    params.settings["defaults.render"] = "auto"
    return _not_needed(params)


def _objects(value: Any, *required: str) -> list[dict[str, Any]]:
    if isinstance(value, list) and all(
        isinstance(item, dict) and all(item.get(key) is not None for key in required) for item in value
    ):
        return value
    raise ValueError(f"expected a list of entries, each with {' and '.join(required)}")


def _renaming(name: str, **ours: tuple[str, Callable[[Any], Any]]) -> Translator:
    return lambda params: (name, {key: params.get(*theirs) for key, theirs in ours.items()})


URL_FILTERS: dict[str, Translator] = {
    "BasicURLFilter": _basic_filter,
    "BasicURLNormalizer": _basic_normalizer,
    "MaxDepthFilter": _renaming("depth", max_depth=("maxDepth", lambda depth: max(whole(depth), -1))),
    "HostURLFilter": _host_filter,
    "RegexURLFilter": _regex_filter,
    "RegexURLNormalizer": _regex_normalizer,
    "FastURLFilter": _fast_filter,
    "MetadataFilter": lambda params: ("source_metadata", {"deny": params.every(text)}),
    "SitemapFilter": _sitemap_filter,
    "SelfURLFilter": _not_needed,
    "RobotsFilter": _not_needed,
}

PARSE_FILTERS: dict[str, Translator] = {
    "XPathFilter": lambda params: ("xpath", {"fields": params.every(_xpaths)}),
    "LinkParseFilter": _link_filter,
    "LDJsonParseFilter": lambda params: ("json_ld", {"fields": params.every(text)}),
    "MD5SignatureParseFilter": _renaming(
        "signature", key=("keyName", text), use_text=("useText", truth), previous_key=("keyNameCopy", text)
    ),
    "DomainParseFilter": _renaming("domain", key=("key", text), by_host=("byHost", truth)),
    "CollectionTagger": _collection_tagger,
    "CommaSeparatedToMultivaluedMetadata": _renaming("split_values", keys=("keys", texts)),
    "MimeTypeNormalization": lambda params: ("set_metadata", {"values": {"format": "html"}}),
    "JsRenderingDetector": _rendering_detector,
    "DebugParseFilter": _not_needed,
}

PAGE_ACTIONS: dict[str, Translator] = {
    "DismissOverlayAction": _renaming(
        "dismiss_overlay",
        selectors=("selectors", texts),
        remove_selectors=("removeSelectors", texts),
        timeout=("timeoutMs", milliseconds),
    ),
    "ExpandClickablesAction": _renaming(
        "expand_clickables",
        selectors=("selectors", texts),
        root=("root", text),
        body=("body", text),
        wait=("waitMs", milliseconds),
        click_timeout=("clickTimeoutMs", milliseconds),
    ),
    "ScrollToBottomAction": _renaming(
        "scroll_to_bottom",
        wait=("waitMs", milliseconds),
        max_steps=("maxSteps", whole),
        max_duration=("maxDurationMs", milliseconds),
    ),
    "EvaluateAction": _renaming("evaluate", expressions=("expressions", texts), key_prefix=("keyPrefix", text)),
    "WaitForSelectorAction": _renaming(
        "wait_for_selector",
        selector=("selector", text),
        state=("state", lambda state: text(state).lower()),
        timeout=("timeoutMs", milliseconds),
        required=("required", truth),
    ),
    "ScreenshotAction": _renaming(
        "screenshot",
        metadata_key=("metadataKey", text),
        full_page=("fullPage", truth),
        type=("type", lambda kind: text(kind).lower().replace("jpg", "jpeg")),
        quality=("quality", whole),
    ),
}
