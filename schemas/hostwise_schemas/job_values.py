"""The values in a job file: how each may be written, and what is refused."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
)

from hostwise_schemas.units import Seconds, Size

LIMIT_KEY = re.compile(r"(?P<counter>.+)/(?P<group>total|new|revisit)/(?P<unit>urls|wire_bytes)")

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_OWN_HEADERS = {"host", "connection", "content-length", "transfer-encoding", "upgrade", "warcprox-meta"}
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")

# No message below repeats a value that may be a secret.


def check_regex(source: str, info: ValidationInfo) -> str:
    """The reader passes its own regex engine as the context's `compile`."""
    if info.context:
        info.context["compile"](source)
    return source


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _whole_number(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _one_line(text: str) -> str:
    text = text.strip()  # A folded YAML string ends in a line break.
    if _CONTROL.search(text):
        raise ValueError("must be one line, without control characters")
    return text


def check_header_name(name: str) -> str:
    if not _TOKEN.fullmatch(name):
        raise ValueError("is not a header name; write `Name: value`")
    if name.lower() in _OWN_HEADERS:
        raise ValueError("is set by the crawler, and a job cannot change it")
    return name


def check_job_id(text: str) -> str:
    if not 0 < len(text) <= 200 or not text.isprintable() or not text.strip("."):
        raise ValueError("must be 1 to 200 printable characters, and not only dots")
    return text


def check_warc_prefix(text: str) -> str:
    if "/" in text or "\\" in text or text.startswith(".") or not text.isprintable() or len(text.encode()) > 150:
        raise ValueError("starts a file's name and is never a path: no slash, no leading dot, at most 150 bytes")
    return text


def _limit_key(key: str) -> str:
    if not LIMIT_KEY.fullmatch(key):
        raise ValueError("expected BUCKET[:DOMAIN]/(total|new|revisit)/(urls|wire_bytes)")
    return key


def check_proxy(text: str) -> str:
    url = text if "://" in text else f"http://{text}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in _PROXY_SCHEMES and parts.hostname and parts.port != 0 and parts.path in ("", "/")
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s?#]", url):
        raise ValueError(f"expected SCHEME://[user:password@]host:port, with one of {', '.join(_PROXY_SCHEMES)}")
    return url


def as_cookie_list(value: object) -> object:
    if isinstance(value, str):
        raise ValueError("expected names with values, or a list of cookies; only a job file can name a cookies.txt")
    if isinstance(value, dict):
        return [{"name": name, "value": text} for name, text in value.items()]
    return [] if value is None else value


def refuse_state_path(value: object) -> object:
    if isinstance(value, str):
        raise ValueError("expected the contents of a file from `hostwise login`; only a job file can name the file")
    return value


def as_credentials(value: object) -> object:
    if isinstance(value, str) and ":" in value:
        return dict(zip(("username", "password"), value.split(":", 1), strict=True))
    return value


def check_sitemaps(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:  # It has one error for each alternative.
        raise ValueError("expected true, false or guess") from None


def short_for(key: str) -> Any:
    return lambda value: {key: value} if isinstance(value, str) else value


def empty_as(empty: type) -> Any:
    """A key is left empty when everything under it is commented out. Brozzler's page writes `false`."""
    return lambda value: empty() if value is None or value is False else value


Text = Annotated[str, BeforeValidator(_number_as_text, json_schema_input_type=str | int)]
Line = Annotated[Text, AfterValidator(_one_line)]
Regex = Annotated[str, AfterValidator(check_regex)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_whole_number)]
Time = Annotated[Seconds, WithJsonSchema({"type": ["number", "string"], "minimum": 0})]
Amount = Annotated[Size, WithJsonSchema({"type": ["number", "string"], "minimum": 0})]
Limits = dict[Annotated[str, AfterValidator(_limit_key)], Amount | None]
