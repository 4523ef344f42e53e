"""Recognises the pages that firewalls send to suspected robots in place of what was asked for."""

from collections.abc import Mapping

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
    ("AWS WAF", b"gokuProps", b"-container"),
    ("Akamai", b"sec-if-cpt-container"),
    ("Akamai", b"bm-verify", b"/_sec/verify"),
    ("Akamai", b"errors&#46;edgesuite&#46;net", b"Access Denied"),
    ("Anubis", b"anubis_challenge"),
    ("Anubis", b"/.within.website/x/cmd/anubis/"),
    ("DataDome", b"captcha-delivery.com", b"var dd="),
    ("DDoS-Guard", b"/ddos-guard/js-challenge"),
    ("F5", b"bobcmn", b"support ID is"),
    ("F5", b"<title>Request Rejected</title>", b"support ID is"),
    ("Fastly", b"/_fs-ch-", b"<title>Client Challenge"),
    ("HUMAN", b"px-captcha", b"_pxAppId"),
    ("Imperva", b"_Incapsula_Resource", b"Incapsula incident ID"),
    ("Imperva", b"_Incapsula_Resource", b'content="noindex,nofollow"'),
    ("Imperva", b"<title>Pardon Our Interruption"),
    ("Imunify360", b"wsidchk"),
    ("Kasada", b"window.KPSDK={}", b"/ips.js"),
    ("Radware", b"<title>Radware", b"perfdrive.com"),
    ("SiteGround", b"/.well-known/sgcaptcha/"),
    ("Sucuri", b"sucuri_cloudproxy_js"),
    ("Vercel", b"<title>Vercel Security Checkpoint"),
)


def firewall_in_headers(headers: Mapping[str, str]) -> str | None:
    for header, firewall in _HEADERS.items():
        if header in headers and headers[header].strip().lower().startswith(_ACTIONS):
            return firewall
    return None


def firewall_in_page(html: bytes, text: str = "") -> str | None:
    """A piece that is in the page's `text` does not count: that page is about the firewall."""
    if len(text) > MAX_TEXT or len(html) > MAX_SIZE:
        return None
    for firewall, first, *others in _MARKUP:
        if first in html and all(piece in html for piece in others) and first.decode() not in text:
            return firewall
    return None
