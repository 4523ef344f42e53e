import json
from urllib.parse import quote

from hostwise_fetcher.transports.http.masking import Secrets
from hostwise_fetcher.transports.http.tokens import tokens_in
from hostwise_schemas.browser_state import BrowserState


def tokens(cookies, stored):
    items = [{"name": name, "value": value} for name, value in stored.items()]
    state = {
        "cookies": [{"name": name, "value": value, "domain": "club.test"} for name, value in cookies.items()],
        "origins": [{"origin": "https://club.test", "localStorage": items}],
    }
    return tokens_in(BrowserState.model_validate(state))


def test_secrets_are_told_from_settings():
    inner = json.dumps({"accessToken": "Bearer deep-inside", "tokenType": "authenticated", "author": "jane.doe"})
    cookies = {
        "PHPSESSID": "abc123def",
        "m": "f00dfeed1234",
        "tz": "America/New_York",
        "u": quote('{"jwt":"a.b.c.d.e"}'),
    }
    stored = {
        "persist:root": json.dumps({"auth": inner}),
        "build": "0a1b2c3d4e5f",
        "authRedirect": "/members/home",
        "sessionStart": "1798560000000",
        "sessionEnd": "2026-12-29T16:00:00Z",
    }
    found = tokens(cookies, stored)
    assert set(found.named) == {"abc123def", "a.b.c.d.e", "deep-inside"}
    assert set(found.likely) == {cookies["m"], cookies["u"]}


def test_what_may_be_an_id_stays_in_the_paths_of_links():
    secrets = Secrets(None, tokens({"session": "s3cret/one", "m": "f00dfeed1234"}, {}))
    assert secrets.mask_url("/s3cret%2Fone/f00dfeed1234?m=f00dfeed1234") == "/***/f00dfeed1234?m=***"
    assert secrets.mask_text("<a href=/f00dfeed1234>f00dfeed1234 s3cret/one") == "<a href=/f00dfeed1234>*** ***"
