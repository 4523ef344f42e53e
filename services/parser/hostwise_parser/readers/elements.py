"""The classes of HTML element that reading depends on."""


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


SEPARATING = _names(
    "address article aside blockquote br button caption center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol optgroup option p "
    "plaintext pre search section select summary table td text textarea th tr ul xmp"
)
"""Elements that end a word, at both their start and their end."""

UNSEEN = _names("script style title iframe noembed noframes datalist rp rt rtc desc metadata annotation annotation-xml")
"""Elements whose text is not the page's. Ruby readings, in rt, would break up the sentence below them."""

FOREIGN = _names("svg math")
"""Elements whose content is not HTML."""

HOLDING_HTML = _names("foreignobject desc title mi mo mn ms mtext")
"""Elements of SVG and MathML whose content is HTML."""

ENDING_FOREIGN = _names(
    "b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head hr i img li listing menu meta "
    "nobr ol p pre ruby s small span strike strong sub sup table tt u ul var"
)
"""Elements whose start tag closes any open SVG or MathML."""

RAW_TEXT = _names("script style title textarea xmp iframe noembed")
"""Elements whose content is text, not markup."""

EMBEDDING = {
    "img": ("src", "srcset", "href", "xlink:href"),  # outside <svg>, the parser renames image to img
    "amp-img": ("src", "srcset"),
    "source": ("src", "srcset"),
    "video": ("src", "poster"),
    "object": ("data",),
    "script": ("src", "href", "xlink:href"),
    **dict.fromkeys(("audio", "track", "embed", "input", "frame", "iframe"), ("src",)),
    **dict.fromkeys(("image", "use", "feimage"), ("href", "xlink:href")),
}
"""For each element that loads something, the attributes that hold its address."""

REFERRING = _names("a area link") | set(EMBEDDING)
"""Elements that give links or embeds. They are read in document order."""

KNOWN = SEPARATING | UNSEEN | REFERRING | _names("base body meta sub sup template time")
"""All the elements that the readers look for by name."""

LINK_RELATIONS = _names("canonical alternate next prev previous")

EMBED_RELATIONS = _names(
    "stylesheet icon apple-touch-icon apple-touch-icon-precomposed mask-icon manifest preload modulepreload"
)
