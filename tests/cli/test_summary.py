from pathlib import Path

import pytest

from hostwise_cli.summary import _rows
from hostwise_control.reports.causes import REFUSALS
from hostwise_schemas.api import Counts


@pytest.mark.parametrize("reason", sorted(REFUSALS))
def test_what_the_report_calls_refused_is_not_summed_up_as_failed(reason):
    rows = _rows(Counts(reasons={f"ERROR/{reason}": 2, "ERROR/http_client_error": 1}), Path("out"))
    assert (rows["Skipped"], rows["Failed"]) == (f"2 {reason}", "1 http_client_error")
