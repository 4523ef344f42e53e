"""Why a URL, a link, a seed or a job is where it is. Messages carry these as plain text, so more can be added."""

from collections.abc import Mapping
from enum import StrEnum


class Status(StrEnum):
    DISCOVERED = "DISCOVERED"
    FETCHED = "FETCHED"
    REDIRECTION = "REDIRECTION"
    FETCH_ERROR = "FETCH_ERROR"
    ERROR = "ERROR"


class Reason(StrEnum):
    # Replies
    OK = "ok"
    NOT_MODIFIED = "not_modified"
    REDIRECT = "redirect"
    REDIRECT_LOOP = "redirect_loop"
    BAD_REDIRECT = "bad_redirect"
    HTTP_CLIENT_ERROR = "http_client_error"
    HTTP_SERVER_ERROR = "http_server_error"
    RATE_LIMITED = "rate_limited"
    BOT_CHALLENGE = "bot_challenge"

    # No usable reply
    DNS_FAILURE = "dns_failure"
    CONNECTION_FAILED = "connection_failed"
    CONNECTION_LOST = "connection_lost"
    TLS_ERROR = "tls_error"
    TIMEOUT = "timeout"
    PROTOCOL_ERROR = "protocol_error"
    HEADERS_TOO_LARGE = "headers_too_large"
    INCOMPLETE_BODY = "incomplete_body"
    PROXY_ERROR = "proxy_error"
    RENDER_FAILED = "render_failed"
    LOGIN_FAILED = "login_failed"
    HOST_UNREACHABLE = "host_unreachable"
    PLUGIN_ERROR = "plugin_error"
    STAGE = "stage"
    INTERNAL_ERROR = "internal_error"

    # Fetched, but not whole or not read
    BODY_TOO_LARGE = "body_too_large"
    DOWNLOAD_TOO_SLOW = "download_too_slow"
    LIVE_STREAM = "live_stream"
    TOO_LARGE_TO_PARSE = "too_large_to_parse"
    TOO_SLOW_TO_PARSE = "too_slow_to_parse"
    READER_FAILED = "reader_failed"
    FILE_ENCRYPTED = "file_encrypted"
    FILE_SCANNED = "file_scanned"
    FILE_DAMAGED = "file_damaged"
    TOO_MANY_LINKS = "too_many_links"
    BAD_CONTENT_ENCODING = "bad_content_encoding"
    SOFT_404 = "soft_404"
    TYPE_NOT_CAPTURED = "type_not_captured"
    RENDER_INCOMPLETE = "render_incomplete"
    VIDEO_NOT_CAPTURED = "video_not_captured"

    # Never requested
    ROBOTS_DENIED = "robots_denied"
    ROBOTS_UNREACHABLE = "robots_unreachable"
    CRAWL_DELAY_TOO_LONG = "crawl_delay_too_long"
    ADDRESS_REFUSED = "address_refused"
    BLOCKED = "blocked"
    UNSUPPORTED_SCHEME = "unsupported_scheme"

    # Waiting
    QUEUED = "queued"
    BETTER_ROUTE = "better_route"
    HOST_ON_HOLD = "host_on_hold"
    QUEUE_FULL = "queue_full"
    DISK_FULL = "disk_full"
    NO_RESOURCES = "no_resources"
    FILE_LOST = "file_lost"
    PAUSED = "paused"

    # Ends of seeds and jobs, and URLs set aside by them
    FINISHED = "finished"
    TIME_LIMIT = "time_limit"
    SIZE_LIMIT = "size_limit"
    PAGE_LIMIT = "page_limit"
    SOFT_LIMIT = "soft_limit"
    NO_NEW_CONTENT = "no_new_content"
    STOPPED = "stopped"
    EXCLUDED = "excluded"

    # Links not followed
    INVALID_URL = "invalid_url"
    OUT_OF_SCOPE = "out_of_scope"
    SCOPE_BLOCK = "scope_block"
    MAX_HOPS = "max_hops"
    NOFOLLOW = "nofollow"
    URL_FILTER = "url_filter"
    LOGOUT_LINK = "logout_link"
    URL_TOO_LONG = "url_too_long"
    SESSION_ID = "session_id"
    TRACKING_PARAMETER = "tracking_parameter"
    TOO_MANY_REDIRECTS = "too_many_redirects"
    EMBEDS_TOO_DEEP = "embeds_too_deep"


PASSING = frozenset(
    {
        Reason.HTTP_SERVER_ERROR,
        Reason.RATE_LIMITED,
        Reason.BOT_CHALLENGE,
        Reason.DNS_FAILURE,
        Reason.CONNECTION_FAILED,
        Reason.CONNECTION_LOST,
        Reason.TLS_ERROR,
        Reason.TIMEOUT,
        Reason.INCOMPLETE_BODY,
        Reason.PROXY_ERROR,
        Reason.PROTOCOL_ERROR,
        Reason.RENDER_FAILED,
        Reason.HOST_UNREACHABLE,
        Reason.ROBOTS_UNREACHABLE,
        Reason.INTERNAL_ERROR,
    }
)
"""The temporary causes of an `ERROR`, which a retry may overcome."""


TRAP_LIMITS = {
    Reason.URL_TOO_LONG.value: "max_url_length",
    Reason.TOO_MANY_REDIRECTS.value: "max_redirects",
    Reason.EMBEDS_TOO_DEEP.value: "max_nesting",
}
"""Why a link may be cut whatever its page's content, and the setting under `traps` that does it."""


def cut_links(counts: Mapping[str, int]) -> int:
    """Of a job's counters, the links that a retry takes up if their limit has been raised."""
    return sum(counts.get(f"links/{reason}", 0) for reason in TRAP_LIMITS)


def given_up(counts: Mapping[str, int]) -> int:
    """Of URLs counted by `STATUS/reason`, those that a retry of the job takes up."""
    return sum(counts.get(f"{Status.ERROR}/{reason}", 0) for reason in PASSING)
