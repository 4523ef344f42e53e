"""The classes of HTML element that reading depends on."""


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


SEPARATING = _names(
    "address article aside blockquote br button caption center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol optgroup option p "
    "plaintext pre search section select summary table td text textarea th tr ul xmp"
)
"""Elements that end a word, at both their start and their end."""

UNSEEN = _names(
    "script style title iframe noembed noframes datalist selectedcontent rp rt rtc desc metadata annotation "
    "annotation-xml"
)
"""Elements whose text is not the page's. Ruby readings, in rt, would break up the sentence below them."""

BLOCKS_OF_TEXT = _names(
    "address article aside br dd details div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 header hr li main nav p "
    "section summary"
)
"""Those of `SEPARATING` that the parser's own `to_text` puts on plain lines of their own."""

FORMATTING = _names("a b big code em font i nobr s small strike strong tt u")
"""Elements that the parser opens again in each block until their end tag comes."""

EMBEDDING = {
    "img": ("src", "srcset", "href", "xlink:href"),  # outside <svg>, the parser renames image to img
    "amp-img": ("src", "srcset"),
    "source": ("src", "srcset"),
    "video": ("src", "poster"),
    "object": ("data",),
    "script": ("src", "href", "xlink:href"),
    **dict.fromkeys(("audio", "track", "embed", "input", "frame", "iframe"), ("src",)),
    **dict.fromkeys(("image", "use", "feImage"), ("href", "xlink:href")),
}
"""For each element that loads something, the attributes that hold its address."""

KNOWN = (
    SEPARATING - BLOCKS_OF_TEXT
    | UNSEEN
    | {*EMBEDDING}
    | _names("a area base body h1 h2 link meta sub sup template time")
)
"""All the elements that the readers look for by name."""

LINK_RELATIONS = _names("canonical alternate next prev previous")

EMBED_RELATIONS = _names(
    "stylesheet icon apple-touch-icon apple-touch-icon-precomposed mask-icon manifest preload modulepreload"
)
