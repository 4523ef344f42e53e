"""Rendered pages per minute and core, with and without behaviours.

python -m benchmarks.rendering [--pages N]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.usage import Failed, Tree
from devtools.crawlers import Embedded
from devtools.programs import require
from devtools.web import Reply, Request, Web

_ARTICLE = "<p>A paragraph of an article, which a script has nothing to add to. " * 100
_APPLICATION = """<div id=app></div><button id=more>Load more</button><script>
let batch = 0;
const view = new IntersectionObserver(all => all.forEach(e => e.isIntersecting && (e.target.src ||= e.target.id)));
const load = () => fetch(`${location.pathname}/batch${++batch}`).then(reply => reply.text()).then(text => {
  for (let n = 0; n < 4; n++) app.insertAdjacentHTML('beforeend',
    `<p>${text}</p><img id="${location.pathname}/picture${batch}${n}" height=400 width=400>`);
  for (const picture of document.images) view.observe(picture);
  if (batch === 3) more.remove();
});
more.onclick = load; load()</script>"""
_PAGES = {"static": _ARTICLE, "script-built": _APPLICATION}
_WARM_UP = 2


def measure(html: str, pages: int, *, behaviors: bool) -> tuple[float, float]:
    """The CPU seconds and the seconds for one page. The first pages, which start the browser, do not count."""

    def respond(request: Request) -> Reply:
        if request.target[1:].isdigit():
            starts.append((tree.sample().cpu, time.monotonic()))
            return Reply(html)
        return Reply(f"About {request.target}", type="text/plain")

    starts: list[tuple[float, float]] = []
    settings = {"browser.executable": str(require("chromium")), "browser.count": 1}
    with TemporaryDirectory() as folder, Web(respond) as web, Embedded(Path(folder), settings) as crawler:
        seeds = [f"{web.origins[0]}/{number}" for number in range(_WARM_UP + pages + 1)]
        process = crawler.start(job={"render": "always", "behaviors": behaviors, "seeds": seeds})
        tree = Tree(process.pid)
        while process.poll() is None:
            tree.sample()
            time.sleep(0.05)  # Chromium's process for a page lives only as long as the page.
        if len(crawler.documents()) != len(seeds) or len(starts) != len(seeds):
            raise Failed(f"not every page was rendered once: {process.said[-500:]}")
    (cpu_before, before), (cpu_after, after) = starts[_WARM_UP], starts[-1]
    return (cpu_after - cpu_before) / pages, (after - before) / pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=30)
    pages = parser.parse_args().pages
    for name, html in _PAGES.items():
        for behaviors in (False, True):
            cpu, seconds = measure(html, pages, behaviors=behaviors)
            print(f"{name}, behaviors={behaviors}: {60 / cpu:.0f} pages a minute and core, {seconds:.2f} s a page")


if __name__ == "__main__":
    main()
