from functools import partial

import pytest

from hostwise_core.store import Database
from support.simulation import Simulation


@pytest.fixture(scope="package")
def database(tmp_path_factory):
    """Each simulation has stores of its own in it."""
    opened = Database(tmp_path_factory.mktemp("logic"))
    yield opened
    opened.close()


@pytest.fixture
def simulate(database):
    return partial(Simulation, database)
