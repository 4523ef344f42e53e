"""URL spaces without end. Each judgement needs only a link and its page, so no order of fetches changes it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import takewhile

from hostwise_config.settings.parsing import Traps
from hostwise_core.urls import target_of
from hostwise_schemas.reasons import Reason

_NESTED_QUERY = re.compile(r"\?|%(?:25)*+3F", re.IGNORECASE)

_ASP_NET_SESSION = r"/\((?:[A-Z]\([\w-]{16,}\))+\)(?=/)|/\((?=[a-z]*[0-5])[a-z0-5]{24}\)(?=/)"
# ColdFusion's session is a pair. Alone, `cfid` is some record's number.
_CFTOKEN = re.compile(r"[?&;]cftoken=", re.IGNORECASE)
_CFID_IN_PATH = re.compile(r";cfid=[^/;]*", re.IGNORECASE)
_CFID_IN_QUERY = re.compile(r"[&;]cfid=[^&;]*", re.IGNORECASE)
_LONG_TOKEN = re.compile(r"(?=.*[a-z])(?=.*\d)(?:[a-z\d]{16,}|[a-f\d-]{36})", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")
_DIGITS = re.compile(r"\d+")
_SHORT_TOKEN = re.compile(r"(?=.*[a-z])(?=.*\d)[a-z\d]{8,}", re.IGNORECASE)


class TrapGuard:
    def __init__(self, settings: Traps) -> None:
        self._max_length = settings.max_url_length
        self._max_depth = settings.max_path_depth
        self._max_repeats = settings.max_repeats
        self._max_additions = 4 * settings.max_repeats
        self._cuts_echoes = settings.cut_echoes
        self._run = re.compile(rf"((?:/[^/]*+){{1,4}}?)\1{{{settings.max_repeats + 1}}}(?=/|\Z)")
        times = settings.max_repeats + 2
        self._escaped_again = re.compile(rf"%(?:25){{{times}}}|(?:amp(?:;|%3B)){{{times}}}", re.IGNORECASE)
        self._session_name = _any_of(settings.session_parameters)
        self._token_name = _any_of(settings.session_token_parameters)
        self._session_in_path = re.compile(
            rf"(?i:;(?:{self._session_name.pattern})=[^/;]*)|{_ASP_NET_SESSION}", re.ASCII
        )
        self._strips_sessions = settings.remove_session_ids
        self._strips_cfid = self._session_name.fullmatch("cftoken") is not None

    def check(self, url: str, parent: str | None) -> tuple[str, str] | None:
        """The reason and the rule in words, if the link is cut."""
        if len(url) > self._max_length:
            return Reason.URL_TOO_LONG, f"longer than traps.max_url_length ({self._max_length})"
        front, _, query = url.partition("?")
        segments = front.split("/")[3:]
        if len(segments) - len(set(segments)) > self._max_repeats and self._path_repeats(front, segments, parent):
            return Reason.REPEATING_PATH, f"its path repeats itself, past traps.max_repeats ({self._max_repeats})"
        if len(segments) > self._max_depth:
            return Reason.GROWING_URL, f"deeper than traps.max_path_depth ({self._max_depth})"
        if query and (parent is None or "?" in parent) and (how := self._query_growth(query, parent)):
            return Reason.GROWING_URL, f"its query {how}, past traps.max_repeats ({self._max_repeats})"
        if parent and url.startswith(parent) and self._ending_repeats(parent, url[len(parent) :]):
            return Reason.GROWING_URL, "it is its page's URL with the same ending added once more"
        return None

    def is_echo(self, page: str, links: Collection[str], *, relative_numbers: bool = False) -> bool:
        """Whether a page at `…/a/b/` links to both `a/` and `b/` below itself, as a catch-all route's pages do.

        With many relative links the paths multiply long before any repeats much, so the links of such a page
        that lead below its folder should all be cut. `relative_numbers` says that one is written like `2/`.
        """
        folder = _folder(page)
        names = folder.split("/")[3:-1]
        if len(names) < 2 or not self._cuts_echoes:
            return False
        below = [link[len(folder) :] for link in links if link.startswith(folder)]
        if len(names) > 2 and _ends_in_two_steps(folder, below):
            return True
        first_names = {path.partition("/")[0] for path in below}
        if names[-1].isdigit() and names[-2].isdigit():
            return relative_numbers and _numbers_echo(names, first_names) and not _links_up(folder, links)
        return names[-1] != names[-2] and first_names.issuperset(names[-2:])

    def without_session_id(self, url: str, parent: str | None) -> str:
        """The URL with nothing else changed."""
        if not self._strips_sessions or ("=" not in url and "/(" not in url):
            return url
        bare = self._without_named_ids(url, parent)
        if len(bare) < len(url) and self._strips_cfid and _CFTOKEN.search(url):
            return _without_cfid(bare)
        return bare

    def _without_named_ids(self, url: str, parent: str | None) -> str:
        front, mark, query = url.partition("?")
        if ";" in front or "/(" in front:
            front = self._session_in_path.sub("", front)
        parts = re.split("([&;])", query) if ";" in query else None
        parameters = parts[::2] if parts else query.split("&")
        kept = [index for index, text in enumerate(parameters) if not self._is_session_id(text, front, parent)]
        if len(kept) == len(parameters):
            return front + mark + query
        query = "".join((parts[2 * index - 1] if parts and index else "&") + parameters[index] for index in kept)[1:]
        return f"{front}?{query}" if query else front

    def record_links(self, links: Iterable[str], page: str) -> set[str]:
        """The links of a page that only a token such as `sid` tells apart. A visitor has one session, so these name
        records."""
        by_bare: dict[str, list[str]] = {}
        for link in links:
            if (bare := self.without_session_id(link, page)) != link and not self._session_name.search(link):
                by_bare.setdefault(bare, []).append(link)
        return {link for alike in by_bare.values() if len(alike) > 1 for link in alike}

    def _is_session_id(self, parameter: str, front: str, parent: str | None) -> bool:
        name, _, value = parameter.partition("=")
        if self._session_name.fullmatch(name):
            return True
        if len(value) < 8 or not self._token_name.fullmatch(name):
            return False
        if _LONG_TOKEN.fullmatch(value) and len(_DIGITS.findall(value)) > 1:  # unlike `2023FirstSpecial`
            return True
        # A short one may name a record, unless it changes as it follows the visitor from one page to another.
        page, _, query = (parent or "").partition("?")
        changed = f"&{name}=" in f"&{query}" and f"&{parameter}&" not in f"&{query}&"
        return page != front and changed and _SHORT_TOKEN.fullmatch(value) is not None

    def _path_repeats(self, front: str, segments: list[str], parent: str | None) -> bool:
        repeats = _repeats(segments)
        if repeats > 2 * self._max_repeats:
            return True
        # Real paths repeat names too, so the strict limit is for a link that deepens an already repeating page.
        folder = _folder(parent or "")
        if repeats > self._max_repeats and front.startswith(folder) and 0 < _repeats(folder.split("/")[3:-1]) < repeats:
            return True
        # So do placeholders, as in `/shop/all/all/all/all`, but there the page that links to them need not.
        run = self._run.search(target_of(front))
        inherited = parent is None or _repeats(parent.partition("?")[0].split("/")[3:]) > 0
        return bool(run and inherited and not run[1].replace("/", "0").replace("-", "0").isdigit())

    def _query_growth(self, query: str, parent: str | None) -> str | None:
        if parent is not None and len(query) <= len(parent.partition("?")[2]):
            return None
        if len(_NESTED_QUERY.findall(query)) > self._max_repeats + 1:
            return "holds other queries"
        parameters, before = _parameters(query), _parameters((parent or "").partition("?")[2])
        if len(parameters) - len(set(parameters)) > max(self._max_repeats, len(before) - len(set(before))):
            return "repeats its parameters"
        if self._escaped_again.search(query):
            return "is escaped again and again"
        if parent and len(parameters) > self._max_additions and query.startswith(parent.partition("?")[2]):
            names = [text.partition("=")[0] for text in parameters]
            if names.count(names[-1]) > self._max_additions:
                return "gains the same parameter on every page"
        return None

    def _ending_repeats(self, parent: str, added: str) -> bool:
        times = self._max_additions
        return (
            bool(added) and not added.isdigit() and len(added) * times < len(parent) and parent.endswith(added * times)
        )


def _ends_in_two_steps(folder: str, below: list[str]) -> bool:
    """Whether the way to the folder was by two of its page's own links, one of several names, as `page/2/page/3/`."""
    steps = {_folder(path) for path in below if "/" in path} - {""}
    for last in steps:
        if folder.endswith(f"/{last}"):
            before = folder.removesuffix(last)
            if any(before.endswith(f"/{step}") and _is_telling(step + last) for step in steps):
                return True
    return False


def _is_telling(steps: str) -> bool:
    """Real trees of small numbers hold every short sequence of them."""
    names = steps.split("/")[:-1]
    return len(names) > 2 and not all(name.isdigit() and len(name) < 3 for name in names)


def _links_up(folder: str, links: Iterable[str]) -> bool:
    """A page that links to the folder above it knows where it is, as a listing of real folders does."""
    above = _folder(folder[:-1])
    return any(above in (_folder(link), f"{link}/") for link in links)


def _numbers_echo(names: list[str], names_below: set[str]) -> bool:
    """Dates, versions and chapters echo by chance, so it takes three numbers that do, or any four after the year."""
    numbers = list(takewhile(str.isdigit, reversed(names)))
    after_year = max((at for at, number in enumerate(numbers) if _YEAR.fullmatch(number)), default=len(numbers))
    return after_year > 3 or (len(numbers) > 2 and names_below.issuperset(numbers[:3]))


def _without_cfid(url: str) -> str:
    front, _, query = url.partition("?")
    front, query = _CFID_IN_PATH.sub("", front), _CFID_IN_QUERY.sub("", f"&{query}")[1:]
    return f"{front}?{query}" if query else front


def _repeats(segments: list[str]) -> float:
    """Numbers and very short names repeat by chance, as in dates and sharded stores, so they count half."""
    return sum((times - 1) / (2 if len(name) < 3 or name.isdigit() else 1) for name, times in Counter(segments).items())


def _parameters(query: str) -> list[str]:
    return [text for text in query.split("&") if text and "[]=" not in text and "%5B%5D=" not in text]


def _folder(url: str) -> str:
    front = url.partition("?")[0]
    return front[: front.rfind("/") + 1]


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(name).replace(r"\*", r"\w*") for name in names) or "(?!)", re.IGNORECASE)
