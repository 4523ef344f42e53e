"""Files from `hostwise login`, in Playwright's storage-state format. No message here repeats a part of one."""

import json
from pathlib import Path
from typing import Any

from hostwise_config.text_files import read_text
from hostwise_core.errors import InputError
from hostwise_schemas.browser_state import BrowserState
from hostwise_schemas.seed_settings import Cookie


def read_state_file(path: Path) -> dict[str, Any]:
    try:
        state = BrowserState.model_validate(json.loads(read_text(path)))
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a browser's saved state. `hostwise login URL FILE` writes one") from None
    if not (state.cookies or state.origins):
        raise InputError(f"{path} holds neither cookies nor local storage. `hostwise login URL FILE` saves them")
    return state.model_dump(by_alias=True)


def cookies_in(state: BrowserState) -> list[Cookie]:
    return [
        Cookie(
            name=cookie.name,
            value=cookie.value,
            domain=cookie.domain.removeprefix("."),
            subdomains=cookie.domain.startswith("."),
            path=cookie.path,
            secure=cookie.secure,
            expires=cookie.expires if cookie.expires > 0 else None,
        )
        for cookie in state.cookies
    ]
