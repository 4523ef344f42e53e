"""A protocol that crawls a local folder as `folder://local/`, under robots rules of its own."""

import asyncio
import mimetypes
from urllib.parse import quote, unquote, urlsplit

from pydantic import DirectoryPath

from hostwise import Protocol, Request, Response


class Folder(Protocol):
    root: DirectoryPath
    private: list[str] = []

    async def robots(self, url: str) -> str:
        return "User-agent: *\n" + "".join(f"Disallow: {path}\n" for path in self.private)

    async def fetch(self, request: Request) -> Response:
        # `fetch` shares a loop with every other download, so what blocks goes to a thread.
        return await asyncio.to_thread(self._read, unquote(urlsplit(request.url).path))

    def _read(self, name: str) -> Response:
        path = (self.root / name.lstrip("/")).resolve()
        if not (path.is_relative_to(self.root.resolve()) and path.exists()):
            return Response(status=404)
        if path.is_dir():
            names = (quote(child.name) + ("/" if child.is_dir() else "") for child in sorted(path.iterdir()))
            listing = "".join(f'<a href="{name}">{name}</a>\n' for name in names)
            return Response(listing.encode(), headers={"Content-Type": "text/html"})
        return Response(path.read_bytes(), headers={"Content-Type": mimetypes.guess_type(path)[0] or "text/plain"})
