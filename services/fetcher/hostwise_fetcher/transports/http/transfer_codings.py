"""Compression that a server declares in Transfer-Encoding (RFC 9112, 7.2), where archive readers do not look."""

from hostwise_core.content.encoding import decode_body

SAMPLE = 1 << 14
_CODINGS = {"gzip": "gzip", "x-gzip": "gzip", "deflate": "deflate"}


def content_encoding(transfer: str, content: str, start: bytes) -> str | None:
    """The Content-Encoding that describes a body with this `start`, or None if `content` does already.

    The bytes decide: some servers name a coding that they did not apply, or name one layer in both headers.
    """
    names = (name.strip() for name in transfer.lower().replace("\n", ",").split(","))
    outer = ", ".join(_CODINGS[name] for name in names if name in _CODINGS)
    inner = decode_body(start, outer, SAMPLE).data
    if not inner or inner == start:
        return None
    if decode_body(inner, content, SAMPLE).data != inner:
        return ", ".join((*content.split("\n"), outer))
    return None if decode_body(start, content, SAMPLE).data == inner else outer
