import math

import pytest

from hostwise_runtime.embedded.engine import commit_is_due


@pytest.mark.parametrize("spare_time", [-0.01, 0, 0.05, 0.5, 30, math.inf])
def test_a_commit_is_never_put_off_past_a_second(spare_time):
    assert commit_is_due(1.01, spare_time)


def test_a_commit_is_brought_forward_into_a_pause_between_requests():
    assert commit_is_due(0.6, spare_time=0.4)
    assert not commit_is_due(0.4, spare_time=0.4)


@pytest.mark.parametrize("spare_time", [0, 0.05, 30, math.inf])
def test_a_commit_keeps_its_time_when_a_request_is_near_or_none_would_be_held_up(spare_time):
    assert not commit_is_due(0.9, spare_time)
