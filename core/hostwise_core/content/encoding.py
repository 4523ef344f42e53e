"""Undoes Content-Encoding (RFC 9110, 8.4) as leniently as a browser, and never past a size limit."""

import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from hostwise_schemas.reasons import Reason

GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_CODINGS = 5
# Input goes in by pieces, so that what comes before any damage can be kept.
_PIECE = 4096
_BROTLI_STEP = 1 << 16


class Decoded(NamedTuple):
    data: bytes
    problem: str | None


class _CorruptError(Exception):
    """The stream is damaged or ends early."""


def decode_body(body: bytes, content_encoding: str, limit: int) -> Decoded:
    """At most `limit` bytes of the content. After a problem, `data` is what could be decoded."""
    problem = None
    if content_encoding and body:
        names = (name.strip() for name in content_encoding.lower().replace("\n", ",").split(","))
        decoders = [_DECODERS[name] for name in names if name in _DECODERS]
        if len(decoders) > _MAX_CODINGS:
            return Decoded(b"", Reason.BAD_CONTENT_ENCODING)
        for decoder in reversed(decoders):
            body, trouble = _undo(decoder, body, limit)
            problem = problem or trouble
    if len(body) > limit:
        return Decoded(body[:limit], Reason.TOO_LARGE_TO_PARSE)
    return Decoded(body, problem)


def _undo(decoder: Callable[[bytes, int], Iterator[bytes]], body: bytes, limit: int) -> Decoded:
    data = bytearray()
    try:
        for piece in decoder(body, limit + 1):
            data += piece
            if len(data) > limit:
                del data[limit:]
                return Decoded(bytes(data), Reason.TOO_LARGE_TO_PARSE)
    except _CorruptError:
        if _is_plain_text(body):
            return Decoded(body, None)
        return Decoded(bytes(data), Reason.BAD_CONTENT_ENCODING)
    return Decoded(bytes(data), None)


def _is_plain_text(body: bytes) -> bool:
    from hostwise_core.content.sniffing import is_binary

    return not body.startswith((GZIP_MAGIC, _ZSTD_MAGIC)) and not is_binary(body)


def _streams(
    body: bytes, room: int, start: Callable[[], Any], error: type[Exception], magic: bytes | None = None
) -> Iterator[bytes]:
    """Decodes one stream, and then each further one that begins with `magic`. Other trailing bytes are ignored."""
    begin = position = 0
    decoder = start()
    step, limit = _PIECE, room
    while position < len(body):
        piece = body[position : position + step]
        try:
            data = decoder.decompress(piece, room)
        except error:
            if step == 1:
                break
            # The piece's output is lost with the error, so go over it again byte by byte.
            decoder, step = start(), 1
            with suppress(error):
                decoder.decompress(body[begin:position], limit)
            continue
        yield data
        room -= len(data)
        position += len(piece)
        if decoder.eof:
            begin = position = position - len(decoder.unused_data)
            if magic is None or not body.startswith(magic, position):
                return
            decoder, step = start(), _PIECE
    raise _CorruptError


def _gzip(body: bytes, room: int) -> Iterator[bytes]:
    if not body.startswith(GZIP_MAGIC):
        return _deflate(body, room) if _has_zlib_header(body) else iter([body])
    return _members(body, room)


def _members(body: bytes, room: int) -> Iterator[bytes]:
    from isal import isal_zlib

    error: Any = isal_zlib.error  # its type stub calls the class an instance
    return _streams(body, room, lambda: isal_zlib.decompressobj(31), error, GZIP_MAGIC)


def _has_zlib_header(body: bytes) -> bool:
    return len(body) > 1 and body[0] & 0x8F == 8 and not body[1] & 0x20 and int.from_bytes(body[:2]) % 31 == 0


def _deflate(body: bytes, room: int) -> Iterator[bytes]:
    if body.startswith(GZIP_MAGIC):
        return _members(body, room)
    window = 15 if _has_zlib_header(body) else -15
    return _streams(body, room, lambda: zlib.decompressobj(window), zlib.error)


def _zstd(body: bytes, room: int) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _streams(body, room, zstd.ZstdDecompressor, zstd.ZstdError, _ZSTD_MAGIC)


def _brotli(body: bytes, _room: int) -> Iterator[bytes]:
    """The library takes trailing bytes for an error, so a piece that fails is tried again byte by byte."""
    import brotli

    given = 0
    careful_from = len(body)
    for _ in range(2):
        decoder = brotli.Decompressor()
        position = made = 0
        try:
            while position < len(body):
                piece = body[position : position + (_PIECE if position < careful_from else 1)]
                data = decoder.process(piece, output_buffer_limit=_BROTLI_STEP)
                while data:
                    made += len(data)
                    if made > given:
                        yield data[given - made :]
                        given = made
                    data = b"" if decoder.is_finished() else decoder.process(b"", output_buffer_limit=_BROTLI_STEP)
                if decoder.is_finished():
                    return
                position += len(piece)
            break
        except brotli.error:
            careful_from = position
    raise _CorruptError


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
