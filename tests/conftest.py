"""What every test gets: the shared broker and search server, and no silent skips in CI."""

import os

import pytest

from devtools.broker import Broker
from devtools.opensearch import OpenSearchServer


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """One broker for the whole run. Tests keep apart by topic prefix, and one that stops a broker starts its own."""
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture(scope="session")
def opensearch():
    """One server for the whole run. Tests keep apart by index name, and one that stops it starts it again."""
    with OpenSearchServer() as running:
        yield running


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"broker", "opensearch"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.programs)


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
