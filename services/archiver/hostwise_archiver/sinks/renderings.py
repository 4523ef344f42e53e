"""What a browser made of a page, as a WARC `metadata` record, so that `hostwise reread` needs no browser."""

from uuid import NAMESPACE_URL, uuid5

from pydantic import Field

from hostwise_archiver.sinks import warc
from hostwise_core.files import FileStore, read_body
from hostwise_schemas.base import Metadata, Part
from hostwise_schemas.fetching import BrowsingReport, Capture, Fetched


class Rendering(Part):
    url: str
    """The browser's last address."""
    dom: str
    loaded: tuple[str, ...] = ()
    routes: dict[str, str] = Field(default_factory=dict)
    metadata: Metadata | None = None

    def restore(self, fetched: Fetched) -> None:
        """Puts it back beside the page as it was sent."""
        sent, dom = fetched.capture, self.dom.encode()
        assert sent
        fetched.rendered = Capture(
            kind="resource",
            url=self.url,
            record_id=sent.record_id,
            started_at=sent.started_at,
            headers={"content-type": "text/html; charset=utf-8"},
            body=dom,
            size=len(dom),
        )
        fetched.loaded, fetched.metadata = self.loaded, self.metadata
        fetched.browsing = BrowsingReport(routes=self.routes)


def rendering_record(fetched: Fetched, files: FileStore, date: str) -> bytes | None:
    """Raises FileNotFoundError if the DOM is gone."""
    if (dom := fetched.rendered) is None:
        return None
    rendering = Rendering(
        url=dom.url,
        dom=read_body(dom, files, dom.size).decode(errors="replace"),
        loaded=fetched.loaded,
        routes=fetched.browsing.routes if fetched.browsing else {},
        metadata=fetched.metadata,
    )
    # Its target is not the page's URL, which an indexer would take for another capture of the page.
    target, record_id = warc.target_of(fetched.request.url), uuid5(NAMESPACE_URL, f"rendering:{dom.record_id}")
    fields = f"WARC-Date: {date}\r\nWARC-Target-URI: rendering:{target}\r\nWARC-Concurrent-To: {dom.record_id}\r\n"
    block = rendering.model_dump_json(exclude_defaults=True).encode()
    return warc.small_record("metadata", f"<{record_id.urn}>", fields, "application/json", block)
