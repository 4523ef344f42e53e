"""One seed's headers and credentials, and which hosts may see the credentials."""

import json
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from hostwise_config.jobs.browser_state import cookies_in
from hostwise_config.secrets import is_credential_header
from hostwise_config.settings.network import Http
from hostwise_core.errors import InputError
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.cookies import JobCookies
from hostwise_fetcher.transports.http.dns import host_pattern
from hostwise_fetcher.transports.http.masking import MASK, Secrets, masked_fields, username_pattern
from hostwise_fetcher.transports.http.proxies import Proxy
from hostwise_fetcher.transports.http.tokens import tokens_in
from hostwise_fetcher.transports.http.wire import Fields, Origin, basic, checked_fields, lines
from hostwise_schemas.browser_state import BrowserState
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings


def standard_fields(settings: Http) -> Fields:
    return checked_fields(
        {
            "User-Agent": settings.user_agent,
            "Accept": settings.accept,
            "Accept-Language": settings.accept_language,
            "Accept-Encoding": "gzip, deflate, br, zstd",
        }
        | {name: value.get_secret_value() for name, value in settings.headers.items()}
    )


class Identity:
    """A seed's settings, unsealed and made ready once for all its requests."""

    def __init__(self, settings: Http, seed: SeedSettings, unseal: Callable[[str], str]) -> None:
        self.seed = seed
        self.password = unseal(seed.password) if seed.password else None
        self.username = seed.username and unseal(seed.username)
        self._username = username_pattern(self.username) if self.username else None
        self.proxy = _own_proxy(unseal(seed.proxy)) if seed.proxy else None
        state = BrowserState.model_validate_json(unseal(seed.browser_state)) if seed.browser_state else BrowserState()
        own_cookies = [cookie.model_copy(update={"value": unseal(cookie.value)}) for cookie in seed.cookies]
        self.cookies = JobCookies([*cookies_in(state), *own_cookies])
        self.local_storage = {each.origin: [item.model_dump() for item in each.local_storage] for each in state.origins}

        headers = {name: unseal(value) for name, value in seed.headers.items()}
        self._secret_names = {
            name.lower() for name, value in headers.items() if is_credential_header(name) or value != seed.headers[name]
        }
        own = checked_fields(headers | ({"User-Agent": seed.user_agent} if seed.user_agent else {}))
        self._private = {key: field for key, field in own.items() if key in self._secret_names}
        self.fields = standard_fields(settings) | {key: own[key] for key in own if key not in self._private}
        """The headers that are sent to every host."""
        self.lines = lines(self.fields)

        self._logins = [
            (_patterns(login.hosts), basic(login.username, login.password.get_secret_value()))
            for login in settings.basic_auth
        ]
        auth = seed.basic_auth
        self._listed = _patterns(auth.hosts if auth else ())
        self._authorization = basic(unseal(auth.username), unseal(auth.password)) if auth else None
        logins = filter(None, (self._authorization, *(login for _, login in self._logins)))
        tokens = tokens_in(state, own_cookies, [*self._private.values(), *(("Authorization", each) for each in logins)])
        self.secrets = Secrets(self.password, tokens)
        self.tokens = Secrets(None, tokens)
        """Masks only the tokens."""
        self.masked_lines = self.masked(self.fields)
        self.has_credentials = bool(self._private or self._logins or auth)
        self.has_secrets = bool(
            self.has_credentials
            or seed.password
            or seed.cookies
            or seed.browser_state
            or any(map(is_credential_header, settings.headers))
        )
        """Whether a site may know the crawler as a member, so that the cookies it sets are secrets."""
        self.size = 2000 + 4 * len(seed.model_dump_json())
        """About how much memory it takes, with the settings that it holds."""

    def credentials(self, origin: Origin, seed: Origin | None) -> Fields:
        fields: Fields = {}
        if login := next((login for hosts, login in self._logins if _is_listed(origin, hosts)), None):
            fields["authorization"] = "Authorization", login
        own_site, listed = seed is not None and _is_own_site(origin, seed), _is_listed(origin, self._listed)
        if self._authorization and (listed if self._listed else own_site):
            fields["authorization"] = "Authorization", self._authorization
        return fields | self._private if own_site or listed else fields

    def masked(self, fields: Fields) -> str:
        return lines(masked_fields(fields, self._secret_names, self.secrets.pattern))

    def without_username(self, text: str) -> str:
        return self._username.sub(MASK, text) if self._username else text

    def warcprox_meta(self) -> str:
        meta = self.seed.archive.as_written
        return json.dumps(meta, separators=(",", ":"), default=str) if meta else ""


def _own_proxy(url: str) -> Proxy:
    try:
        return Proxy.parse(url, "the job's proxy")
    except InputError as error:
        raise FetchError(Reason.PROXY_ERROR, str(error), final=True) from None


def _patterns(hosts: Iterable[str]) -> list[str]:
    return [host_pattern(host).replace("[", "").replace("]", "") for host in hosts]


def _is_listed(origin: Origin, patterns: list[str]) -> bool:
    names = origin.host, f"{origin.host}:{origin.port}"
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def _is_own_site(origin: Origin, seed: Origin) -> bool:
    """The seed's own scheme, host and port, or the step up from there to https."""
    if origin.host != seed.host:
        return False
    step = seed.scheme, seed.port, origin.scheme, origin.port
    return step[:2] == step[2:] or step == ("http", 80, "https", 443)
