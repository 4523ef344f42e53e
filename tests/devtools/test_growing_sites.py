import pytest

import hostwise
from devtools.growing_sites import GrowingSites

pytestmark = pytest.mark.slow


def test_a_growing_site_is_not_cut_as_a_trap(tmp_path):
    with GrowingSites(1) as web:
        settings = {"politeness.delay": 0, "dns.hosts": {"*": None}}
        assert len(list(hostwise.crawl(*web.seeds, job={"max_pages": 500}, out=tmp_path, settings=settings))) == 500
