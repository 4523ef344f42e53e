"""Each reason in plain words, with what a person can do about it."""

from collections.abc import Mapping
from typing import NamedTuple


class Cause(NamedTuple):
    text: str
    remedy: str | None = None


_RETRY = "`hostwise jobs retry` asks again"
_NEW_JOB = "a new job with the same seeds"

KEPT_OUT = {
    "out_of_scope": Cause("Outside the scope", "`scope.accepts` or `scope.max_hops_off` in the job"),
    "scope_block": Cause("Blocked by a scope rule", "`scope.blocks` in the job"),
    "blocked": Cause("Blocked by a request rule", "`warcprox_meta.blocks` in the job"),
    "excluded": Cause("Excluded while the job ran", "undoing the exclusion in the console"),
    "max_hops": Cause("Too many links from the seed", "`scope.max_hops` in the job"),
    "robots_denied": Cause("Denied by robots.txt", "`ignore_robots` in the job"),
    "nofollow": Cause("Marked nofollow", "`robots.nofollow`"),
    "url_filter": Cause("Dropped by a URL filter", "`plugins.url_filters`"),
    "logout_link": Cause("Looked like a way to log out", "`follow_logout_links` in the job"),
    "url_too_long": Cause("Too long", "`traps.max_url_length`"),
    "no_new_content": Cause("Linked only from pages that had long brought nothing new", "`max_stale_pages` in the job"),
    "session_id": Cause("Followed without its session id", "`traps.remove_session_ids`"),
    "tracking_parameter": Cause("Followed without its tracking parameter", "`traps.tracking_parameters`"),
    "too_many_redirects": Cause("Too many redirects in a row", "`traps.max_redirects`"),
    "embeds_too_deep": Cause("Embeds or sitemaps nested too deep", "`traps.max_nesting`"),
    "unsupported_scheme": Cause("No protocol fetches its scheme", "`plugins.protocols`"),
    "type_not_captured": Cause("A media type left out", "`pdfs_only`, `video_capture` or `mime-type-filters`"),
}
"""What a rule left out on purpose. These do not make a crawl incomplete."""

LIMITS = {
    "page_limit": Cause("Past the seed's page limit", "`max_pages` in the job"),
    "time_limit": Cause("Still waiting at the time limit", "`time_limit` in the job"),
    "size_limit": Cause("Still waiting at a size limit", "`warcprox_meta.limits` in the job"),
    "soft_limit": Cause("Past a soft limit", "`warcprox_meta.soft-limits` in the job"),
    "crawl_delay_too_long": Cause("The site's Crawl-delay is too long", "`politeness.max_crawl_delay`"),
    "address_refused": Cause("At an address that is not public", "`http.allow_networks`"),
}
"""What a limit left out. These make a crawl incomplete, since the URLs were wanted."""

_MISSING = {
    "waiting": Cause("Not fetched yet"),
    "stopped": Cause("Still waiting when the job was stopped", _NEW_JOB),
    "dead_seed": Cause("Seeds that could not be fetched"),
    "http_client_error": Cause("Refused by the server with a 4xx other than 404 and 410", "a login, if one is needed"),
    "http_server_error": Cause("The server answered 5xx", _RETRY),
    "rate_limited": Cause("The server answered 429", f"a longer `delay`; {_RETRY}"),
    "dns_failure": Cause("The host's name did not resolve", _RETRY),
    "connection_failed": Cause("No connection could be made", _RETRY),
    "connection_lost": Cause("The connection closed before a reply", _RETRY),
    "host_unreachable": Cause("The host had stopped answering", _RETRY),
    "robots_unreachable": Cause("The site's robots.txt could not be read", _RETRY),
    "incomplete_body": Cause("The reply broke off", _RETRY),
    "proxy_error": Cause("The proxy failed", _RETRY),
    "timeout": Cause("No reply came in time", "`http.timeout`"),
    "tls_error": Cause("TLS failed, or the certificate was refused"),
    "protocol_error": Cause("The reply was not HTTP"),
    "headers_too_large": Cause("The headers were too large", "`http.max_header_size`"),
    "render_failed": Cause("The browser failed on the page"),
    "render_incomplete": Cause("Rendered only in part"),
    "video_not_captured": Cause("Its video was not captured"),
    "login_failed": Cause("The login failed", "`username` and `password` in the job"),
    "plugin_error": Cause("A plug-in raised an error"),
    "internal_error": Cause("Hostwise failed on it. Its log says why"),
    "redirect_loop": Cause("The redirects go round in a loop"),
    "bad_redirect": Cause("A redirect with no target"),
    "body_too_large": Cause("Cut short for its size", "`http.max_body_size`"),
    "download_too_slow": Cause("Cut short for taking too long", "`http.max_download_time`"),
    "live_stream": Cause("A live stream, of which the start was captured", "`http.max_stream_time`"),
    "too_large_to_parse": Cause("Archived, but read only in part", "the `parser` setting that the message names"),
    "too_slow_to_parse": Cause("Archived, but reading it took too long", "`parser.timeout`"),
    "reader_failed": Cause("Archived, but its reader crashed"),
    "file_encrypted": Cause("Archived, but it needs a password"),
    "file_scanned": Cause("Archived, but its pages are pictures with no text", "a reader plug-in that does OCR"),
    "file_damaged": Cause("Archived, but the file is damaged"),
    "bot_challenge": Cause("A firewall sent a challenge in place of the page", "the site's owner letting you in"),
    "too_many_links": Cause("Only its first links were taken", "`parser.max_links`"),
    "bad_content_encoding": Cause("Archived, but could not be decompressed to the end"),
    "script_built": Cause("Pages that need a browser, and were not rendered", "`render: auto` in a new job"),
    "browser_request": Cause("What a rendered page asked for, and was refused or did not get"),
    "dropped_routes": Cause("Routes dropped at URLs that many seeds share, so links may be missing"),
    "replay": Cause("Pages that do not replay as they were captured", "`hostwise qa --patch`"),
}
_ALL = _MISSING | LIMITS | KEPT_OUT

REFUSALS = frozenset({"robots_denied", "blocked", "crawl_delay_too_long", "address_refused", "unsupported_scheme"})
"""An ERROR for one of these was never requested, and is no fault."""

SLOWED_BY = {
    "retry_after": "Retry-After",
    "back_off": "back-off after errors",
    "crawl_delay": "Crawl-delay",
    "slow_replies": "slow replies",
    "delay": "the configured delay",
}


def refusals_in(counts: Mapping[str, int]) -> int:
    return sum(counts.get(f"ERROR/{reason}", 0) for reason in REFUSALS)


def cause_of(reason: str) -> Cause:
    """A plug-in may give any reason."""
    return _ALL.get(reason) or Cause(reason.replace("_", " ").capitalize())
