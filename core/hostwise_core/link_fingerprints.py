"""A page's links at eight bytes each, so that the pages which link to a broken URL can be found after a crawl."""

import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from itertools import islice
from zlib import adler32, crc32

Fingerprint = tuple[int, int]
"""Two checksums. They cost a quarter of what a cryptographic hash does, and a clash only misnames a referrer."""

_PACKED_SIZE = 11


def fingerprint(url: str) -> Fingerprint:
    return crc32(url.encode()), adler32(url.encode())


def pack(urls: Iterable[str], max_size: int) -> str:
    """The fingerprints of as many URLs as fit in `max_size`, in Base64."""
    encoded = list(map(str.encode, islice(urls, max_size // _PACKED_SIZE)))
    return b64encode(struct.pack(f"<{2 * len(encoded)}I", *map(crc32, encoded), *map(adler32, encoded))).decode()


def unpack(packed: str) -> Iterator[Fingerprint]:
    data = b64decode(packed)
    count = len(data) // 8
    numbers = struct.unpack_from(f"<{2 * count}I", data)
    return zip(numbers[:count], numbers[count:], strict=True)
