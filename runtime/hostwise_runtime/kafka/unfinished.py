"""A fetcher's offsets. Requests end out of order, so a commit names the highest one read and notes the unfinished."""

import base64
import zlib
from collections.abc import Collection
from itertools import accumulate, pairwise

_MAX_NOTE = 4000  # the broker allows 4,096 characters


def pack(position: int, unfinished: Collection[int]) -> tuple[int, str]:
    """The offset and note to commit. If the note would not fit, the offset is lowered and some requests repeat."""
    offsets = sorted(offset for offset in unfinished if offset < position)
    while offsets:
        steps = [later - earlier for earlier, later in pairwise([0, *offsets])]
        note = base64.b85encode(zlib.compress(",".join(map(str, steps)).encode())).decode()
        if len(note) <= _MAX_NOTE:
            return position, note
        kept = len(offsets) * 3 // 4
        position, offsets = offsets[kept], offsets[:kept]
    return position, ""


def unpack(note: str) -> set[int]:
    """A note that some other tool left means that nothing is unfinished."""
    try:
        return set(accumulate(map(int, zlib.decompress(base64.b85decode(note)).split(b","))))
    except (ValueError, zlib.error):
        return set()
