"""What every test gets: the shared broker and search server, and no silent skips in CI."""

import os
from collections import Counter
from contextlib import ExitStack

import pytest

from devtools.opensearch import OpenSearchServer
from devtools.shared_broker import shared_broker

_UNTIL_THE_END = ExitStack()


@pytest.fixture(scope="session")
def broker(request, tmp_path_factory):
    """One broker for the whole run. Tests keep apart by topic prefix, and one that stops a broker starts its own."""
    folder = tmp_path_factory.getbasetemp()
    if _is_worker(request.config):
        folder = folder.parent
    return _UNTIL_THE_END.enter_context(shared_broker(folder / "shared-broker"))


@pytest.fixture(scope="session")
def opensearch():
    """One server for the whole run. Tests keep apart by index name, and one that stops it starts it again."""
    with OpenSearchServer() as running:
        yield running


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if {"broker", "opensearch"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.programs)
    if _is_worker(config):  # long modules go first, so that no worker is left alone with one at the end
        seconds = Counter()
        for item in items:
            seconds[item.path] += _rough_seconds(item)
        items.sort(key=lambda item: -seconds[item.path])


def pytest_sessionfinish():
    """Not a fixture's teardown, whose wait for the other workers would count towards the last test's timeout."""
    _UNTIL_THE_END.close()


def _is_worker(config):
    return hasattr(config, "workerinput")


def _rough_seconds(item):
    if {"broker", "own_broker", "opensearch"} & set(item.fixturenames):
        return 15
    marks = {mark.name for mark in item.iter_markers()}
    return 0.05 + 3 * len(marks & {"programs", "slow"})


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


def _fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped when CI=true. {reason}"
    return report
