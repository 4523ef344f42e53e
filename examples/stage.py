"""A stage that turns "not found" pages into errors, drops thin documents and counts the words of the rest."""

from hostwise import Document, FetchResult, Stage


class Quality(Stage):
    not_found: str = "Page not found"
    min_words: int = 1

    def on_result(self, result: FetchResult) -> None:
        if result.status == "FETCHED" and self.not_found.encode() in result.content:
            result.status, result.reason = "ERROR", "soft_404"

    def on_document(self, document: Document) -> Document | None:
        document.metadata["words"] = words = len(document.text.split())
        return document if words >= self.min_words else None
