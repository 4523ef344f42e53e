"""The sites that are crawled, and what their servers saw."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import trustme
from lxml import etree

from benchmarks import synthetic_server
from benchmarks.labelled_pages import load_pages
from benchmarks.usage import SERVER_CORE, Failed, Tree, Watched
from devtools.ports import reserve_port
from devtools.programs import require, require_manual

# The first two are linked from the manuals' front pages, so a crawler that ignores robots.txt is caught.
_DISALLOWED = ("/legalnotice.html", "/copyright.html", "/_")
_NGINX = """daemon off; master_process off; pid ready; error_log stderr;
events {{ worker_connections 4096; }}
http {{
  types {{ text/html html; text/plain txt; }} charset utf-8;
  keepalive_requests 1000000; open_file_cache max=2000;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  log_format brief '$msec $status $server_addr $request_uri'; access_log access.log brief;
  server {{ root pages; if ($request_uri ~ "[?]") {{ return 404; }} {server} }}
}}"""


class Hit(NamedTuple):
    time: float
    status: int
    url: str


@dataclass(frozen=True)
class Site:
    folder: Path
    server: Tree
    scheme: str
    port: int
    addresses: Sequence[str]
    paths: Sequence[str]
    """Every host has these pages. The first is its seed."""
    may_be_empty: float = 0
    """The share of pages that need give no document, as real ones that are a firewall's challenge do not."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """What Hostwise needs to do the same work here as the others."""
    _taken: bytearray = field(default_factory=bytearray)

    @property
    def seeds(self) -> list[str]:
        return [self._url(address, self.paths[0]) for address in self.addresses]

    @property
    def pages(self) -> set[str]:
        return {self._url(address, path) for address in self.addresses for path in self.paths}

    @property
    def ca_file(self) -> Path | None:
        return self.folder / "ca.pem" if self.scheme == "https" else None

    def take_hits(self) -> list[Hit]:
        """What the server has logged since the last call."""
        with (self.folder / "access.log").open("rb") as log:
            log.seek(len(self._taken))
            text = log.read()
        self._taken.extend(text := text[: text.rfind(b"\n") + 1])  # the last line may be half written
        rows = [line.split(" ", 3) for line in text.decode().splitlines()]
        return [Hit(float(time), int(status), self._url(address, path)) for time, status, address, path in rows]

    def check(self, hits: Sequence[Hit], *, finished: bool = True) -> None:
        """Each page must have been fetched once, and nothing else. An unfinished crawl may lack some."""
        served = Counter(hit.url for hit in page_hits(hits))
        hosts = {urlsplit(url).netloc for url in served}
        asked = {urlsplit(hit.url).netloc for hit in hits if hit.url.endswith("/robots.txt")}
        faults = {
            "not fetched": self.pages - served.keys() if finished else set(),
            "not expected": served.keys() - self.pages,
            "fetched twice": {url for url, count in served.items() if count > 1},
            "fetched against robots.txt": {hit.url for hit in hits if urlsplit(hit.url).path.startswith(_DISALLOWED)},
            "crawled without robots.txt": hosts - asked,
        }
        if found := [f"{len(urls)} {fault}, such as {min(urls)}" for fault, urls in faults.items() if urls]:
            raise Failed("; ".join(found))

    def _url(self, address: str, path: str) -> str:
        return f"{self.scheme}://{address}:{self.port}{path}"


def page_hits(hits: Sequence[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.status == 200 and not hit.url.endswith("/robots.txt")]


@contextmanager
def manual(name: str, hosts: float, *, tls: bool = False) -> Iterator[Site]:
    """A copy of the manual on each host, behind nginx. For a fraction of a host the manual is cut short."""
    source = require_manual(name)
    paths = _reachable(source, math.ceil(len(list(source.rglob("*.html"))) * hosts / math.ceil(hosts)))
    with _behind_nginx({path: (source / path[1:]).read_bytes() for path in paths}, math.ceil(hosts), tls=tls) as site:
        yield site


@contextmanager
def real_pages(file: Path, share: float) -> Iterator[Site]:
    """Pages of many sites, from a file of JSON lines with `html`, all linked from one list."""
    pages = load_pages(file)
    # The mark says UTF-8, whatever a page's own meta tag does.
    files = {f"/real/{n}.html": page.html.encode("utf-8-sig") for n, page in enumerate(pages) if n < share * len(pages)}
    listing = "<title>All</title>" + "".join(f'<a href="{path}">Page</a>' for path in files)
    with _behind_nginx({"/real/all.html": listing.encode()} | files, 1) as site:
        yield replace(site, may_be_empty=0.05, settings={"robots.obey_meta": False})


@contextmanager
def _behind_nginx(files: Mapping[str, bytes], hosts: int, *, tls: bool = False) -> Iterator[Site]:
    addresses, port, paths = _addresses(hosts), reserve_port(), list(files)
    with TemporaryDirectory(prefix="hostwise-site-") as temporary:
        folder = Path(temporary)
        for path, content in files.items():
            copy = folder / f"pages{path}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        (folder / "pages/robots.txt").write_text("User-agent: *\n" + "".join(f"Disallow: {p}\n" for p in _DISALLOWED))
        server = "".join(f"listen {address}:{port}{' ssl' if tls else ''};" for address in addresses)
        if tls:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(folder / "ca.pem")
            authority.issue_cert(*addresses).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
            server += "ssl_certificate server.pem; ssl_certificate_key server.pem; ssl_protocols TLSv1.2 TLSv1.3;"
        (folder / "nginx.conf").write_text(_NGINX.format(server=server))
        with _serving([require("nginx"), "-p", folder, "-c", "nginx.conf"], folder) as nginx:
            yield Site(folder, nginx, "https" if tls else "http", port, addresses, paths)


@contextmanager
def synthetic(shape: str, hosts: int, pages: int, latency: float = 0) -> Iterator[Site]:
    """In a `star` the seed links to every page, and in a `chain` each page to the next. A `catalogue` is a star
    whose pages also link to a thousand pages each of the last host, which asks for a long delay."""
    addresses, port = _addresses(hosts), reserve_port()
    command = [sys.executable, synthetic_server.__file__, shape, pages, latency, port, *addresses]
    with TemporaryDirectory(prefix="hostwise-site-") as temporary, _serving(command, Path(temporary)) as server:
        yield Site(Path(temporary), server, "http", port, addresses, [f"/{n}.html" for n in range(pages)])


@contextmanager
def _serving(command: Sequence[object], folder: Path) -> Iterator[Watched]:
    with Watched(command, folder, SERVER_CORE) as server:
        if not server.wait(120, until=(folder / "ready").exists):
            raise Failed("the web server did not start")
        yield server


def _addresses(count: int) -> list[str]:
    return [f"127.77.{n // 250}.{n % 250 + 1}" for n in range(count)]


@cache
def _reachable(source: Path, most: int) -> list[str]:
    """The pages that a crawl should find, nearest first, worked out from the files."""
    paths, seen = ["/index.html"], {"/index.html"}
    for path in paths:
        hrefs = etree.HTML((source / path[1:]).read_bytes()).iterfind(".//a[@href]")
        for href in dict.fromkeys(anchor.attrib["href"].partition("#")[0] for anchor in hrefs):
            if (link := urljoin(path, href)) not in seen and link.startswith("/") and link.endswith(".html"):
                seen.add(link)
                if not link.startswith(_DISALLOWED) and (source / link[1:]).is_file():
                    paths.append(link)
        if len(paths) >= most:
            break
    return paths[:most]
