import pytest

from support.rendering import Rig


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """One browser for the tests of a file that need no settings of their own."""
    with Rig(tmp_path_factory.mktemp("spool")) as shared:
        yield shared
