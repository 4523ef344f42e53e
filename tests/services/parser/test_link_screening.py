import pytest

from hostwise_config.settings.parsing import Traps
from hostwise_parser.links.logout import is_logout_link
from hostwise_parser.links.parameters import NamedParameters, SessionIds

SITE = "https://example.org"
TOKEN = "0f3a9c1b7d2e4f6a8b0c1d2e3f4a5b6c"


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (f"/a.do;jsessionid={TOKEN}.node1?x=1", "/a.do?x=1"),
        (f"/a?z=%7e&PHPSESSID={TOKEN}&b", "/a?z=%7e&b"),
        (f"/a?sid={TOKEN}", None),
        (f"/a?PHPSESSID={TOKEN};topic=3;x&y", "/a?topic=3;x&y"),
        ("/a?CFID=12&CFTOKEN=34&id=5", "/a?id=5"),
        ("/a?cftoken=34&id=5&cfid=12", "/a?id=5"),
        ("/a.cfm;CFID=12;CFTOKEN=34?id=5", "/a.cfm?id=5"),
        ("/fund?cfid=12", None),
        (f"/fund?cfid=12&PHPSESSID={TOKEN}", "/fund?cfid=12"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        ("/story?sid=20240101123456789", None),
        ("/talks?session=opening-keynote-2024", None),
        ("/story?sid=ab12cd34", None),
        ("/wiki/(disambiguation)/a;b=c?", None),
    ],
)
def test_session_ids(target, expected):
    assert SessionIds(Traps()).remove(SITE + target) == SITE + (expected or target)
    assert SessionIds(Traps(remove_session_ids=False)).remove(SITE + target) == SITE + target


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/a?utm_source=x&UTM_Medium=y", "/a"),
        ("/a?z=%7e&fbclid=1&b&gclid", "/a?z=%7e&b"),
        ("/a?&utm_source=x&", "/a"),
        ("/a?autm_x=1&q=utm_source&gclids=2", None),
        ("/a?to=%2Fb%3Futm_source%3Dx", None),
        ("/a?", None),
    ],
)
def test_tracking_parameters(target, expected):
    assert NamedParameters(Traps().tracking_parameters).remove(SITE + target) == SITE + (expected or target)


@pytest.mark.parametrize(
    ("target", "label", "expected"),
    [
        ("/logout", "", True),
        ("/users/sign_out", "", True),
        ("/wp-login.php?action=logout&_wpnonce=1", "", True),
        ("/Account/LogOff", "", True),
        ("/bye", " Sign\nout ", True),
        ("/x", "Log out (anna)", True),
        ("/x", "Abmelden", True),
        ("/blog/how-to-log-out-of-ssh", "How to log out of SSH", False),
        ("/catalogout/blogoff", "Dialog outline", False),
        ("/login", "Log in", False),
    ],
)
def test_logout_links(target, label, expected):
    assert is_logout_link(SITE + target, label) is expected
