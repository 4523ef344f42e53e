"""cookies.txt, the tab-separated format that curl, wget and browser extensions write."""

from pathlib import Path
from typing import Any

from hostwise_config.text_files import read_lines
from hostwise_core.errors import InputError

_FLAGS = {"TRUE": True, "FALSE": False}


def read_cookie_file(path: Path) -> list[dict[str, Any]]:
    """The cookies, as a job file would list them."""
    cookies = []
    for number, line in enumerate(read_lines(path), 1):
        line = line.lstrip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        fields = line.split("\t") if "\t" in line else line.split(None, 6)  # Pasting turns tabs into spaces.
        try:
            domain, subdomains, cookie_path, secure, expires, name, *value = (field.strip() for field in fields)
            cookie = {
                "name": name,
                "value": value[0] if value else "",
                "domain": domain,
                "subdomains": _FLAGS[subdomains.upper()],
                "path": cookie_path,
                "secure": _FLAGS[secure.upper()],
                "expires": max(int(float(expires or 0)), 0) or None,  # 0 marks a session cookie.
            }
        except (ValueError, KeyError, OverflowError):
            columns = "domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name, value"
            raise InputError(f"{path}:{number}: is not a cookies.txt line ({columns})") from None
        cookies.append(cookie)
    return cookies
