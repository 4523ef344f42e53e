"""Recognises the pages that firewalls send to suspected robots in place of what was asked for."""

import re
from collections.abc import Mapping

from hostwise_core.content.markup_patterns import in_one_pass

MAX_TEXT = 1500
"""A page with more text than this is content, whatever scripts it has."""
MAX_SIZE = 1 << 18

_HEADERS = {
    "cf-mitigated": "Cloudflare",
    "x-amzn-waf-action": "AWS WAF",
    "x-vercel-mitigated": "Vercel",
    "sg-captcha": "SiteGround",
}
_ACTIONS = ("challenge", "captcha", "deny", "block")
# All the pieces of a row have to be there. The scripts that these firewalls add to ordinary pages, and the captchas
# on forms, match no row.
_MARKUP: tuple[tuple[str, bytes, *tuple[bytes, ...]], ...] = (
    ("Cloudflare", b"_cf_chl_opt"),
    ("Cloudflare", b"cf-browser-verification"),
    ("Cloudflare", b"cf-error-details", b"you have been blocked"),
    ("Cloudflare", b"cf-error-details", b"used Cloudflare to restrict access"),
    ("Cloudflare", b"<title>Attention Required! | Cloudflare"),
    ("Cloudflare", b"/orchestrate/chl_page/"),
    ("Cloudflare", b"jschl_vc"),
    ("AWS WAF", b"gokuProps", b"-container"),
    ("Akamai", b"sec-if-cpt-container"),
    ("Akamai", b"bm-verify", b"/_sec/verify"),
    ("Akamai", b"errors&#46;edgesuite&#46;net", b"Access Denied"),
    ("Akamai", b"Reference&#32;&#35;", b"Access Denied"),
    ("Anubis", b"anubis_challenge"),
    ("Anubis", b"/.within.website/x/cmd/anubis/static/js/"),
    ("Anubis", b"/.within.website/x/xess/", b"/cmd/anubis/"),
    ("Azure WAF", b"<title>Azure WAF"),
    ("Bunny Shield", b"/.bunny-shield/", b"challenge"),
    ("DataDome", b"captcha-delivery.com", b"var dd"),
    ("DDoS-Guard", b"<title>DDoS-Guard</title>", b"/ddos-guard/"),
    ("DDoS-Guard", b"/ddos-guard/js-challenge"),
    ("F5", b"bobcmn", b"support ID is"),
    ("F5", b"<title>Request Rejected</title>", b"support ID is"),
    ("Fastly", b"/_fs-ch-", b"<title>Client Challenge"),
    ("HUMAN", b"px-captcha", b"_pxAppId"),
    ("Imperva", b"_Incapsula_Resource", b"Incapsula incident ID"),
    ("Imperva", b"_Incapsula_Resource", b'content="noindex,nofollow"'),
    ("Imperva", b"_Incapsula_Resource", b'CONTENT="noindex,nofollow"'),
    ("Imperva", b"<title>Pardon Our Interruption"),
    ("Imunify360", b"wsidchk"),
    ("Kasada", b"window.KPSDK={}", b"/ips.js"),
    ("Radware", b"<title>Radware", b"perfdrive.com"),
    ("SiteGround", b"/.well-known/sgcaptcha/"),
    ("Sucuri", b"sucuri_cloudproxy_js"),
    ("Sucuri", b"<title>Sucuri WebSite Firewall"),
    ("testcookie", b"slowAES.decrypt", b"document.cookie"),
    ("Vercel", b"<title>Vercel Security Checkpoint"),
    ("Wordfence", b"<title>Your access to this site has been limited"),
)
_ANY_ROW = b"|".join(re.escape(row[1]) for row in _MARKUP)
# Any other firewall is known by what a nearly empty page says in its title or a heading, or, if it has nothing to
# fill in or to follow, anywhere.
_MAX_UNKNOWN_TEXT = 600
_MAX_UNKNOWN_LINKS = 3
_HEADING = re.compile(rb"<(?:title|h[12])[^<>]*+>\s*+(?:<(?:span|b|strong|img)\b[^<>]*+>\s*+)*+([^<]{1,150})")
_FIELD_OR_LINK = re.compile(rb"<(?:a |textarea|select|input(?![^<>]*type=.?(?:hidden|submit|checkbox)))")
_ADDRESSES_VISITOR = re.compile(rb"please |verif|check|confirm|enable |making sure")
_ASKS_FOR_PROOF = re.compile(
    rb"(?:verif|check|confirm|prov|making sure).{0,30}\byou.{0,10} (?:(?:a )?human|not a (?:ro)?bot)"
    rb"|^(?:checking|verifying) your (?:browser|connection)|your (?:request|browser) is being (?:verified|checked)"
    rb"|^(?:(?:ro)?bot|human|browser) (?:check|verification)\W*\Z|^are you (?:a )?(?:human|robot)\W*\Z"
    rb"|^checking (?:if )?the site connection|^enable javascript and cookies to continue"
)


def firewall_in_headers(headers: Mapping[str, str]) -> str | None:
    for header, firewall in _HEADERS.items():
        if header in headers and headers[header].strip().lower().startswith(_ACTIONS):
            return firewall
    return None


def firewall_in_page(html: bytes, text: str = "") -> str | None:
    """Names the firewall. Markup that the page also shows as `text` is ignored: that page is about the firewall."""
    if len(text) > MAX_TEXT or len(html) > MAX_SIZE:
        return None
    for row in _MARKUP if in_one_pass(_ANY_ROW).search(html) else ():
        if row[1] in html and all(piece in html for piece in row[2:]) and row[1].decode() not in text:
            return row[0]
    if len(text) >= _MAX_UNKNOWN_TEXT or html.count(b"<a ") > _MAX_UNKNOWN_LINKS:
        return None
    html = html.lower()
    has_script = b"<script" in html
    lines = _HEADING.findall(html) if has_script or b"<form" in html else []
    if has_script and not _FIELD_OR_LINK.search(html):
        lines += [line for line in text.lower().encode().split(b"\n") if _ADDRESSES_VISITOR.match(line)]
    return "A firewall" if any(map(_ASKS_FOR_PROOF.search, lines)) else None
