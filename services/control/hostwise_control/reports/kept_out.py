"""What rules and limits kept out, grouped so that a wrong rule stands out."""

import re
from collections import Counter
from collections.abc import Mapping
from heapq import nlargest

from hostwise_control.reports.causes import cause_of
from hostwise_core.urls import host_of
from hostwise_schemas.report import Example, KeptOut, UrlGroup

_MAX_GROUPS = 2000
_GROUPS_LISTED = 25
_EXAMPLES = 3
_MAX_TEXT = 1000
_BY_RULE = ("scope_block", "blocked", "robots_denied", "url_filter")
_SITE_AND_FOLDER = re.compile(r"([^/]*//[^/]*/?)([^/?]*/)?")


class KeptOutGroups:
    def __init__(self) -> None:
        self._groups: dict[str, dict[str, UrlGroup]] = {}
        self._urls = Counter[str]()

    def add_url(self, reason: str, url: str, rule: str | None, parent: str | None) -> None:
        """Adds a URL that has a record. Every record is read, so these are also counted."""
        self._urls[reason] += 1
        self.add_link(reason, url, rule, parent)

    def add_link(self, reason: str, url: str, rule: str | None, parent: str | None) -> None:
        """Adds a link that was not followed. Only a sample of those is stored, so `results` is given their counts."""
        groups, by_rule = self._groups.setdefault(reason, {}), reason in _BY_RULE
        name = (rule if by_rule and rule else _start_of(url, parent))[:_MAX_TEXT]
        if name not in groups and len(groups) >= _MAX_GROUPS:
            name, rule = "others", None
        if name not in groups:
            groups[name] = UrlGroup(name=name, count=0, rule=None if by_rule else rule, examples=[])
        group = groups[name]
        group.count += 1
        if len(group.examples) < _EXAMPLES:
            group.examples.append(Example(url=url[:_MAX_TEXT], detail=parent and f"found on {parent[:_MAX_TEXT]}"))

    def results(self, links_not_followed: Mapping[str, int]) -> list[KeptOut]:
        return [
            KeptOut(
                reason=reason,
                count=count,
                text=cause_of(reason).text,
                setting=cause_of(reason).remedy,
                groups=nlargest(_GROUPS_LISTED, self._groups.get(reason, {}).values(), key=lambda group: group.count),
            )
            for reason, count in (self._urls + Counter(links_not_followed)).most_common()
            if reason != "redirect_loop"  # it is among the broken links
        ]


def _start_of(url: str, parent: str | None) -> str:
    """Another site as a whole, or the first folder of the site that was being crawled."""
    if not (found := _SITE_AND_FOLDER.match(url)):
        return url.partition(":")[0] + ":"
    return found[0] if parent and host_of(parent) == host_of(url) else found[1]
