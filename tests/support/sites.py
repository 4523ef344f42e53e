"""Pieces of the sites that end-to-end tests crawl, and short views of the results."""

from itertools import chain, pairwise, repeat

from devtools.web import Reply, page

CLOCK_SLACK = 0.02


def robots(text):
    return Reply(text, type="text/plain")


def moved(location, status=302):
    return Reply(status=status, headers={"Location": location})


def in_turn(*replies):
    """Gives each reply once, and then the last for ever."""
    remaining = chain(replies, repeat(replies[-1]))
    return lambda _: next(remaining)


def per_host(*sites):
    """One site for each of a `Web`'s hosts, in order."""

    def answer(request):
        *_, high, low = map(int, request.address.split("."))
        site = sites[high * 250 + low - 1]
        return site(request) if callable(site) else _looked_up(site, request)

    return answer


def _looked_up(site, request):
    reply = site.get(request.target)
    return reply(request) if callable(reply) else reply


def _path(index):
    return f"/{index}" if index else "/"


def tree(pages):
    """A binary heap of distinct pages at `/`, `/1`, `/2` and so on. Nothing links twice, so a dropped link shows."""
    links = {_path(index): [] for index in range(pages)}
    for index in range(1, pages):
        links[_path((index - 1) // 2)].append(_path(index))
    return lambda request: (
        page(*links[request.target], extra=request.address + request.target) if request.target in links else None
    )


def tree_urls(origin, pages):
    return {origin + _path(index) for index in range(pages)}


def requests_to(web, host=0, target=None):
    return [each for each in web.log if each.address == web.addresses[host] and target in (None, each.target)]


def pages_asked(web, host=0):
    return [target for target in web.targets(host) if target != "/robots.txt"]


def least_gap(requests):
    """From the end of a reply to the next request, with allowance for the server's own clock readings."""
    return min(later.start - earlier.end for earlier, later in pairwise(requests)) + CLOCK_SLACK


def reasons(rows, origin):
    """Of the rows of `hostwise urls`, those of one site as `{target: "STATUS/reason"}`."""
    return {
        url.removeprefix(origin): f"{row['status']}/{row['reason']}"
        for url, row in rows.items()
        if url.startswith(f"{origin}/")
    }
