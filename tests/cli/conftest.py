import pytest

from devtools.crawlers import Embedded


@pytest.fixture
def it(tmp_path):
    with Embedded(tmp_path) as crawler:
        yield crawler
