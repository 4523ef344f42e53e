import pytest

from support.archives import Bench


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    bench.start()
    yield bench
    bench.database.close()
