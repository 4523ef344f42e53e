"""What tells a page's pictures apart: their addresses, without the parts that change while a picture does not."""

import re
from os.path import commonprefix
from urllib.parse import unquote

from hostwise_parser.readers import Reading

TOKEN = re.compile(r"(?<==)(?=[\w.-]{0,99}?\d)[\w.-]{8,}|(?<![\w-])(?=[\w-]{0,99}?\d)[\w-]{16,}")

_MAX_EMBEDS = 500
_MEDIA_FILE = re.compile(r"\.(?:gif|png|jpe?g|svg|webp|avif|mp[34]|webm|ogg|m3u8|pdf)\Z", re.IGNORECASE)
_NAMING = re.compile(
    r"(?:(?!sid=|sess)\w*id|file\w*|path|src|url|name|im(?:g|age)|photo|pic|page|[np]|n[or]|num)=", re.IGNORECASE
)
_VOLATILE = re.compile(r"(?:r|ra?nd(?:om)?|t|ts|time(?:stamp)?|_|cb|nocache|sid|sess\w*)=.{8}|0\.\d+\Z", re.IGNORECASE)
_NO_PICTURE = re.compile(r"captcha|\.(?:css|m?js)(?:\?|\Z)", re.IGNORECASE)


def pictures_of(reading: Reading, url: str) -> tuple[str, ...]:
    """Its images as written, and its videos, backgrounds and the like."""
    told = "=" + unquote(url)

    def may_be_picture(address: str) -> bool:
        """A counter or a QR code is told the page's address."""
        return not _NO_PICTURE.search(address) and f"{told}&" not in f"{unquote(address)}&"

    images = map(_image, filter(may_be_picture, reading.images))
    return (*images, *(_embed(each, url) for each in filter(may_be_picture, reading.embeds[:_MAX_EMBEDS])))


def _image(address: str) -> str:
    path, _, query = address.partition("?")
    parts = [part for part in query.split("&") if not _VOLATILE.match(part)]
    if _MEDIA_FILE.search(path):
        parts = [part if _NAMING.match(part) else TOKEN.sub("", part) for part in parts]
    return "&".join((path, *parts))


def _embed(address: str, url: str) -> str:
    """The folders that it shares with the page are left out, since a catch-all route changes them."""
    path, _, query = address.partition("?")
    path = path[max(commonprefix([path, url]).rfind("/"), 0) :]  # noqa: RUF071 (these are not paths)
    return "&".join((path, *filter(_NAMING.match, query.split("&"))))
