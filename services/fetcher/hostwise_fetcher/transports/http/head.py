"""A reply's status line and headers, read as leniently as browsers read them."""

import re

from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.aiohttp_parser import parse_head
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.transfer_codings import SAMPLE, content_encoding
from hostwise_schemas.reasons import Reason

_RENAMED = "X-Crawler-"
_FRAMING = ("content-length", "transfer-encoding")
_STATUS_LINE = re.compile(rb"HTTP[ \t]*(?:/[ \t]*(\d+(?:\.\d+)?)?)?[ \t]*(?:(\d{3})(?!\d)[ \t]*(.*))?", re.IGNORECASE)
_FIELD = re.compile(rb"([!#$%&'*+.^_`|~0-9A-Za-z-]+)[ \t]*:(.*)")
_CONTROLS = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_FOLD = re.compile(rb"\n[ \t]+")
_LINE_END = re.compile(rb"[\r\n]+")
_FIELD_START = {
    name: re.compile(rf"(?<=[\r\n])(?={name}[ \t]*:)", re.IGNORECASE) for name in (*_FRAMING, "content-encoding")
}
_LENGTH = re.compile(r"\+?([0-9]{1,18})")
_KEEP_ALIVE = re.compile(r"timeout *= *([0-9]{1,9})", re.IGNORECASE)


class Head:
    __slots__ = ("closes", "headers", "status", "text")

    def __init__(self, raw: bytes) -> None:
        parsed = parse_head(raw) if raw.startswith(b"HTTP/1.") else None
        repaired = parsed is None
        if parsed is None:
            raw = _with_plain_status_line(raw)
            parsed = parse_head(_well_formed(raw))
        if parsed is None or parsed[0] < 100:
            raise FetchError(Reason.PROTOCOL_ERROR, f"the reply's head cannot be read: it starts {raw[:60]!r}")
        self.status, fields, self.closes = parsed
        self.text = raw.decode("latin-1")
        self.headers = {name.decode().lower().rstrip(): value.decode("latin-1") for name, value in fields}
        if len(self.headers) < len(fields):
            self.headers = _joined(fields)
        if repaired:
            for name in _FRAMING:
                if (value := self.headers.pop(_RENAMED.lower() + name, None)) is not None:
                    self.headers[name] = value

    def is_chunked(self) -> bool:
        return "chunked" in self.headers.get("transfer-encoding", "").lower()

    def length(self) -> int | None:
        """What Content-Length says. Equal repeats count as one, and nonsense as none."""
        text = self.headers.get("content-length")
        if text is None:
            return None
        if text.isdecimal() and len(text) < 19:
            return int(text)
        matches = (_LENGTH.fullmatch(part.strip()) for part in text.replace("\n", ",").split(","))
        lengths = {int(match[1]) for match in matches if match}
        if len(lengths) > 1:
            raise FetchError(Reason.PROTOCOL_ERROR, "the reply has Content-Length headers that disagree")
        return lengths.pop() if lengths else None

    def idle_time(self, longest: float) -> float:
        """How long the connection may idle. It is less than the server's timeout, so no request races with that."""
        if (hint := self.headers.get("keep-alive")) and (match := _KEEP_ALIVE.search(hint)):
            seconds = int(match[1])
            return min(longest, max(seconds - 1, seconds / 2))
        return longest

    def describe(self, body: Body) -> None:
        """Renames the headers that would mislead a reader of the stored body."""
        if (transfer := self.headers.get("transfer-encoding")) is not None:
            self._rename("transfer-encoding")
            if transfer != "chunked":
                self._declare_compression(transfer, body)
        if (length := self.headers.get("content-length")) is not None and length != str(body.size):
            self._rename("content-length")

    def _declare_compression(self, transfer: str, body: Body) -> None:
        if coding := content_encoding(transfer, self.headers.get("content-encoding", ""), body.start(SAMPLE)):
            if "content-encoding" in self.headers:
                self._rename("content-encoding")
            self.headers["content-encoding"] = coding
            self.text = self.text.rstrip("\r\n") + f"\r\nContent-Encoding: {coding}\r\n\r\n"

    def _rename(self, name: str) -> None:
        self.headers[_RENAMED.lower() + name] = self.headers.pop(name)
        self.text = _FIELD_START[name].sub(_RENAMED, self.text)


def _joined(fields: tuple[tuple[bytes, bytes], ...]) -> dict[str, str]:
    values: dict[str, list[bytes]] = {}
    for name, value in fields:
        values.setdefault(name.decode().lower().rstrip(), []).append(value)
    return {name: b"\n".join(repeats).decode("latin-1") for name, repeats in values.items()}


def _with_plain_status_line(raw: bytes) -> bytes:
    """Archive readers are as strict about the status line as aiohttp is, so the stored head has this one too."""
    line = _LINE_END.split(raw, 1)[0]
    match = _STATUS_LINE.fullmatch(line)
    if not match:
        raise FetchError(Reason.PROTOCOL_ERROR, f"the reply's status line cannot be read: {line[:60]!r}")
    version = b"1.0" if (match[1] or b"1.0") in (b"0.9", b"1", b"1.0") else b"1.1"
    return b"HTTP/%s %s %s" % (version, match[2] or b"200", match[3] or b"") + raw[len(line) :]


def _well_formed(raw: bytes) -> bytes:
    """Without the lines that are not fields, and with the length headers renamed, since aiohttp is strict on them."""
    status_line, _, rest = _CONTROLS.sub(b" ", raw).replace(b"\r\n", b"\n").replace(b"\r", b"\n").partition(b"\n")
    lines = [status_line]
    for line in _FOLD.sub(b" ", rest.lstrip()).split(b"\n"):
        if field := _FIELD.fullmatch(line):
            hidden = field[1].decode().lower() in (*_FRAMING, "sec-websocket-key1")
            lines.append(b"%s%s:%s" % (_RENAMED.encode() if hidden else b"", field[1], field[2]))
    return b"\r\n".join(lines) + b"\r\n\r\n"
