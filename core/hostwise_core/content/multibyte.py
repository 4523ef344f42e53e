"""The web's Chinese, Japanese and Korean encodings (WHATWG Encoding), as changes to Python's codecs."""

import codecs
from contextlib import suppress
from functools import cache

CODECS = {
    "big5": "big5hkscs",
    "euc-jp": "euc_jp",
    "euc-kr": "cp949",
    "gb18030": "gb18030",
    "gbk": "gb18030",
    "iso-2022-jp": "iso2022_jp_ext",
    "shift_jis": "cp932",
}
"""The nearest codec to each encoding."""

_JIS_SIGNS = dict(zip("\u301c\u2016\u2212\xa2\xa3\xac", "\uff5e\u2225\uff0d\uffe0\uffe1\uffe2", strict=True))
_BIG5_SIGNS = dict(
    zip(
        "\u2022\uff64\u203e\u223c\u2641\u2609\xa5\xa2\xa3",
        "\u2027\ufe51\xaf\uff5e\u2295\u2299\uffe5\uffe0\uffe1",
        strict=True,
    )
)
# Where the web follows Windows, and the codec does not.
_SIGNS = {"euc_jp": _JIS_SIGNS, "iso2022_jp_ext": _JIS_SIGNS, "big5hkscs": _BIG5_SIGNS}
_ANY_LEAD = range(0x81, 0xFF)
_LEADS = {"euc_jp": {0x8E, 0x8F, *range(0xA1, 0xFF)}, "cp932": {*range(0x81, 0xA0), *range(0xE0, 0xFD)}}
_MAX_MENDED = 1 << 18  # calling back for each bad byte is too slow for a large body of them


def decode_multibyte(data: bytes, encoding: str) -> str:
    codec = CODECS[encoding]
    text = data.decode(codec, "replace")
    if 0 < text.count("\ufffd") < _MAX_MENDED:
        text = data.decode(codec, "hostwise-web")
    for ours, theirs in _SIGNS.get(codec, {}).items():
        text = text.replace(ours, theirs)
    return text


def encode_euc_jp(text: str) -> bytes:
    """A character that it lacks becomes a numeric reference. The three-byte codes are only ever read."""
    pairs = _jis_pairs()
    return b"".join(pairs.get(character) or b"&#%d;" % ord(character) for character in text)


@cache
def _jis_characters() -> dict[bytes, str]:
    """By EUC-JP pair. Windows' Shift_JIS has the same table, with NEC's and IBM's additions, in rows of 188."""
    characters = {}
    for place in range(94 * 94):
        row, cell = divmod(place, 188)
        with suppress(UnicodeDecodeError):
            shifted = bytes((row + (0x81 if row < 31 else 0xC1), cell + (0x40 if cell < 63 else 0x41)))
            characters[bytes((0xA1 + place // 94, 0xA1 + place % 94))] = shifted.decode("cp932")
    return characters


@cache
def _jis_pairs() -> dict[str, bytes]:
    """Of two codes for a character, the first is written."""
    pairs = {character: pair for pair, character in reversed(_jis_characters().items())}
    half_width = {chr(0xFF61 + offset): bytes((0x8E, 0xA1 + offset)) for offset in range(63)}
    return pairs | half_width | {"\xa5": b"\\", "\u203e": b"~", "\u2212": pairs["\uff0d"]}


def _decode_unmapped(error: UnicodeError) -> tuple[str, int]:
    """Decodes what Python's codec lacks. A bad code is skipped whole, so that the next character is read rightly."""
    assert isinstance(error, UnicodeDecodeError)
    codec, start = error.encoding, error.start
    code = error.object[start : start + 3]
    if codec == "iso2022_jp_ext":
        shifted = bytes(octet ^ 0x80 for octet in error.object[start : min(error.end, start + 3)])
        return _jis_characters().get(shifted, "\ufffd"), error.end
    if codec == "gb18030" and code[0] == 0x80:
        return "€", start + 1
    if codec == "euc_jp" and code[:2] in _jis_characters():
        return _jis_characters()[code[:2]], start + 2
    if codec == "big5hkscs":
        with suppress(UnicodeDecodeError):
            return code[:2].decode("cp950"), start + 2
    if len(code) < 2 or code[0] not in _LEADS.get(codec, _ANY_LEAD) or code[1] < 0x80:
        return "\ufffd", start + 1
    is_triple = codec == "euc_jp" and code[0] == 0x8F and 0xA1 <= code[1] < 0xFF and code[2:] >= b"\x80"
    return "\ufffd", start + (3 if is_triple else 2)


codecs.register_error("hostwise-web", _decode_unmapped)
