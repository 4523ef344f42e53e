"""Hashes the words of many strings at once, so that no Python code runs for each word."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Integers = NDArray[np.intp]

BUCKETS = 1 << 18
_SHIFT = np.uint64(64 - 18)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_STRIDE = 40_503
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)


def _folding(keep: bytes) -> bytes:
    """Lowers capitals, makes every digit 0, and turns what is not a letter or in `keep` into a space."""
    folded = bytes(range(256)).lower().translate(bytes.maketrans(b"123456789", b"0" * 9))
    return bytes(byte if byte > 127 or chr(byte).islower() or byte in keep else 32 for byte in folded)


WORDS, NAMES = _folding(b"0$@"), _folding(b"")


@dataclass(frozen=True, slots=True)
class Tokens:
    data: NDArray[np.uint8]
    """The strings in UTF-8, each after a newline."""
    offsets: Integers
    """Where each string's newline is."""
    buckets: Integers
    """Each token's hash."""
    owners: Integers
    """The number of each token's string."""
    counts: Floats
    """How many tokens each string has."""

    def sums(self, values: NDArray[np.generic]) -> Floats:
        """For each string, the sum of one value for each of its tokens."""
        return np.bincount(self.owners, values, len(self.offsets)).astype(np.float32)

    def bytes_where(self, marked: NDArray[np.bool_]) -> Integers:
        """For each string, how many of its bytes in `data` are marked."""
        return _gaps(marked.nonzero()[0], self.offsets)

    def repeats(self) -> NDArray[np.bool_]:
        """Whether each token and its two neighbours have come before, in that order."""
        runs = ((self.buckets[:-2] * _STRIDE + self.buckets[1:-1]) * _STRIDE + self.buckets[2:]) & (BUCKETS - 1)
        places, first = np.arange(len(runs), dtype=np.int32), np.empty(BUCKETS, np.int32)
        first[runs[::-1]] = places[::-1]
        repeats = np.zeros(len(self.buckets), np.bool_)
        repeats[1:-1] = first[runs] < places
        return repeats


def tokenize(strings: list[str], folding: bytes) -> Tokens:
    """A token is known by its first eight bytes, which also joins most forms of a long word."""
    joined = "\n".join(strings)
    if joined.count("\n") >= len(strings):
        joined = "\n".join([string.replace("\n", " ") for string in strings])
    encoded = f"\n{joined}        ".encode()
    data, folded = np.frombuffer(encoded, np.uint8), encoded.translate(folding)
    inside = np.frombuffer(folded, np.uint8) != 32
    begins, stops = inside[1:] > inside[:-1], inside[1:] < inside[:-1]
    if folding is NAMES:  # camelCase
        humps = (data[1:] - np.uint8(65) < 26) & (data[:-1] - np.uint8(97) < 26)
        begins, stops = begins | humps, stops | humps
    starts, ends = begins.nonzero()[0] + 1, stops.nonzero()[0] + 1
    windows = np.ndarray((len(folded) - 7,), "<u8", folded, 0, (1,))
    buckets = ((windows[starts] & _MASKS.take(ends - starts, mode="clip")) * _MIX >> _SHIFT).astype(np.intp)
    offsets = (data == 10).nonzero()[0]
    counts = _gaps(starts, offsets)
    return Tokens(data, offsets, buckets, np.arange(len(offsets)).repeat(counts), counts.astype(np.float32))


def _gaps(places: Integers, offsets: Integers) -> Integers:
    """How many of the places are between each offset and the next, or the end."""
    before = places.searchsorted(offsets)
    return np.asarray(np.concatenate([before[1:], [len(places)]]) - before)
