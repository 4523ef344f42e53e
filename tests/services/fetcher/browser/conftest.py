import pytest

from support.rendering import BrowserClient


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    """One browser for the tests of a file that need no settings of their own."""
    with BrowserClient(tmp_path_factory.mktemp("spool")) as shared:
        yield shared
