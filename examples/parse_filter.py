"""A parse filter that stores a page's headings, and adds the links that it keeps in a data attribute."""

from typing import ClassVar

from hostwise import Outlink, Page, ParseFilter


class Outline(ParseFilter):
    needs_dom: ClassVar[bool] = True

    link_attribute: str = "data-href"

    def filter(self, page: Page) -> None:
        assert page.dom is not None
        page.metadata["headings"] = ["".join(heading.itertext()) for heading in page.dom.iter("h1", "h2")]
        for element in page.dom.iter("*"):
            if target := element.get(self.link_attribute):
                page.outlinks.append(Outlink(url=target))
