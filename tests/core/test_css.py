import pytest

from support.reading import paths, read_page


@pytest.mark.parametrize(
    ("css", "embeds"),
    [
        ("@import\"parts/a\"; @import url( b ) print; @IMPORT /* c */ '../c';", "/dir/parts/a /dir/b /c"),
        (r'a{b:URL("/a(1)")} b{b:url(/b\(2\))} c{b:url( "/c" )}', "/a(1) /b(2) /c"),
        ('/* url(/old) */ i{content:"url(/text)"} u{b:url("data:image/svg+xml,<g fill=\'url(/in)\'/>")}', ""),
        (r'a{b:url(/\61 b)} a{b:url("/c\"d")} a{b:url(/\110000)}', "/ab /c%22d /%EF%BF%BD"),
        ('a{b:image-set("/a" 1x type("image/png"), url(/b) 2x); c:-webkit-image-set("/c" 1x)}', "/a /b /c"),
        ('@font-face{src:local("A"),url(/f?#iefix) format("woff")}', "/f?"),
        ("@namespace svg url(http://www.w3.org/2000/svg); a{fill:url(#g);b:url();c:myurl(/no);d:url(/a)}", "/a"),
        ("a{content:\"unclosed\n;b:url(/a)} b{c:url(/bad one)} .it\\'s{b:url(/b)}", "/a /b"),
        ('@import "/a" supports(content:"x"); a{b:url(/*.png)} b{b:url(/cut', "/a /*.png /cut"),
        ('@charset "windows-1252"; a{b:url(/caf\xe9)}', "/caf%C3%A9"),
    ],
)
def test_style_sheet(css, embeds):
    reading = read_page(css.encode("latin-1"), "text/css")
    assert (reading.kind, paths(reading.embeds)) == ("css", embeds)
