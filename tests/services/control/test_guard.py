"""The token, and what stands in for it on loopback."""

import re

from hostwise_control.api import endpoints
from support.api import Api

ROUTES = [(each.method, re.sub(r"{\w+}", "stop", each.path)) for each in endpoints.ALL] + [("GET", "/api/openapi.json")]


def statuses(api, headers):
    return {api.send(method, target, headers=headers).status for method, target in ROUTES}


def test_every_route_needs_the_token(serve):
    stranger = Api(serve(token="sesame").port)
    for given in (None, "", "Bearer", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame", b"Bearer \xff"):
        assert statuses(stranger, {} if given is None else {"Authorization": given}) == {401}
    assert stranger.send("GET", "/api/jobs").headers["WWW-Authenticate"] == "Bearer"
    assert stranger.send("GET", "/api/jobs?token=sesame").status == 401


def test_the_token_is_enough_under_any_name(serve):
    headers = {"Authorization": "bearer sesame", "Host": "crawler.example", "Origin": "https://crawler.example"}
    assert serve(token="sesame").send("GET", "/api/jobs", headers=headers).status == 200


def test_the_page_itself_needs_no_token_and_can_load_nothing_foreign(serve):
    stranger = Api(serve(token="sesame").port)
    for target in ("/", "/console/app.js", "/console/vendor/uplot.css"):
        answer = stranger.send("GET", target)
        assert answer.status == 200
        assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(
            answer.headers["Content-Security-Policy"].split("; ")
        )


def test_without_a_token_other_pages_and_names_are_refused(serve):
    api = serve()
    for headers in (
        {"Host": f"rebound.example:{api.port}"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost.rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "https://page.example"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{api.port + 1}"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert statuses(api, headers) == {403}, headers
    preflight = api.send("OPTIONS", "/api/jobs", headers={"Origin": "https://page.example"})
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (403, None)


def test_without_a_token_local_programs_and_the_dashboard_get_in(serve):
    api = serve()
    for host in ("localhost", "LOCALHOST:9", "127.0.0.1:8080", "[::1]", "[::1]:8080"):
        headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert api.send("GET", "/api/jobs", headers=headers).status == 200
    assert api.send("GET", "/", headers={"Sec-Fetch-Site": "cross-site"}).status == 200  # by a link
