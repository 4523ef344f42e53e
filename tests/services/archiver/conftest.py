import pytest

from support.archives import ArchiveWriter


@pytest.fixture
def writer(tmp_path):
    writer = ArchiveWriter(tmp_path)
    writer.start()
    yield writer
    writer.database.close()
