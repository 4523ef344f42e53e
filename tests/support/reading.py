"""Calls the readers on a made-up reply."""

from hostwise_parser.readers import ReadOptions, read

SITE = "http://site.test"


def read_page(body, content_type="text/html", *, headers=None, **options):
    headers = (headers or {}) | ({"content-type": content_type} if content_type else {})
    options = {"hint": "page", "agents": frozenset({"hostwise"}), "max_links": 50_000, "max_size": 10**7} | options
    options = ReadOptions(**{"max_text": 4_000_000} | options)
    return read(f"{SITE}/dir/page", headers, body.encode() if isinstance(body, str) else body, options)


def paths(urls):
    return " ".join(url.removeprefix(SITE) for url in urls)
