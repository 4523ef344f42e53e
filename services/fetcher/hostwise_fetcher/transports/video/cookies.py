"""Keeps yt-dlp's cookie jar and the job's in step. Extractors set cookies, and read those that a site has set."""

from http.cookiejar import Cookie as JarCookie

from yt_dlp.cookies import YoutubeDLCookieJar

from hostwise_core.urls import host_of, in_domain, registered_domain
from hostwise_fetcher.transports.http import Session
from hostwise_schemas.seed_settings import Cookie


class SharedCookies:
    """To be used on the event loop, while yt-dlp's thread waits."""

    def __init__(self, session: Session) -> None:
        self.jar = YoutubeDLCookieJar()
        self._session = session
        self._agreed: dict[tuple[str, str, str], str | None] = {}

    def copy_from_jar(self, url: str) -> None:
        site = registered_domain(host_of(url))
        for cookie in self._session.cookies():
            if in_domain(cookie.domain or "", site):
                copied = _for_jar(cookie)
                self.jar.set_cookie(copied)
                self._agreed[copied.name, copied.domain, copied.path] = copied.value

    def take_back(self) -> None:
        changed = [each for each in self.jar if self._agreed.get((each.name, each.domain, each.path)) != each.value]
        self._agreed |= {(each.name, each.domain, each.path): each.value for each in changed}
        self._session.set_cookies(map(_for_session, changed))


def _for_jar(cookie: Cookie) -> JarCookie:
    wide = cookie.subdomains
    domain = f"{'.' if wide else ''}{cookie.domain}"
    expires = int(cookie.expires) if cookie.expires else None
    name, value, path, secure = cookie.name, cookie.value, cookie.path, cookie.secure
    return JarCookie(
        0, name, value, None, False, domain, wide, wide, path, True, secure, expires, False, None, None, {}
    )


def _for_session(cookie: JarCookie) -> Cookie:
    return Cookie(
        name=cookie.name,
        value=cookie.value or "",
        domain=cookie.domain.removeprefix("."),
        subdomains=cookie.domain.startswith(".") or cookie.domain_specified,
        path=cookie.path,
        secure=cookie.secure,
        expires=cookie.expires,
    )
