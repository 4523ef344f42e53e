"""A URL filter that rejects some sections of a site, and rewrites print views to the pages themselves."""

from urllib.parse import urlsplit

from hostwise import Source, UrlFilter


class SkipSections(UrlFilter):
    sections: list[str]

    def filter(self, url: str, source: Source) -> str | None:
        if urlsplit(url).path.startswith(tuple(self.sections)):
            return None
        return url.removesuffix("?print=1")
