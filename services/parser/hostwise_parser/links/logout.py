"""Links that would end a logged-in crawl's session."""

import re
from urllib.parse import unquote

from hostwise_core.urls import target_of

_WORDS = (
    r"(?:log|sign)[-_ ]?(?:me[-_ ]?)?(?:out|off)|end[-_]?session|abmelden|ausloggen|(?:se[-_ ])?d[ée]connecter"
    r"|d[ée]connexion|cerrar[-_ ]?sesi[óo]n|uitloggen|afmelden|logga[-_ ]?ut|wyloguj|disconnetti"
)
# A whole path segment, file name, parameter or value: `/blog/how-to-log-out-of-ssh` is an article.
_IN_TARGET = re.compile(
    rf"(?:^|[/?&=;.:])(?:(?:do|user|account|auth|sso|saml|cas|member|customer|ajax|wp|app|session)s?[-_]?)?(?:{_WORDS})"
    r"(?:[-_]?(?:user|all|now|action|page|servlet|handler|confirm))?(?:$|[/?&=;.])|/sessions?/(?:destroy|delete)\b",
    re.IGNORECASE,
)
_AS_LABEL = re.compile(
    rf"\W*(?:{_WORDS}|выйти|выход|ログアウト|退出登录|登出|로그아웃)(?: now| here| everywhere)?\W*(?:[(\[].*)?",
    re.IGNORECASE,
)
_LONGEST_LABEL = 80


def is_logout_link(url: str, anchor_text: str) -> bool:
    label = " ".join(anchor_text.split())
    if len(label) <= _LONGEST_LABEL and _AS_LABEL.fullmatch(label):
        return True
    # A way back, as in `/login?next=/logout`, counts too: logged in, it redirects there.
    return _IN_TARGET.search(unquote(target_of(url))) is not None
