import tracemalloc
from contextlib import closing

import pytest

from hostwise_core.caches import BoundedCache, memoize
from hostwise_core.content.sniffing import parse_content_type
from hostwise_core.store import TEXT, Database, Store
from hostwise_core.urls import host_of, registered_domain


@pytest.mark.parametrize("limits", [{"max_bytes": 25_000}, {"max_bytes": 10**9, "max_entries": 2}])
def test_the_least_recently_used_entry_goes_first(limits):
    evicted = []
    cache = BoundedCache(**limits, on_evict=lambda key, _: evicted.append(key))
    for key in "aab":
        cache.put(key, key.upper(), 10_000)
    assert cache.get("a") == "A"
    cache.put("c", "C", 10_000)
    assert (list(cache), evicted, cache.get("b")) == (["a", "c"], ["b"], None)


def test_an_entry_larger_than_the_cache_stays_until_the_next():
    cache = BoundedCache(1000)
    cache.put("large", 1, 5000)
    assert cache.get("large") == 1
    cache.put("small", 2, 10)
    assert list(cache) == ["small"]


def test_a_memoized_function_is_called_again_only_after_the_cache_was_full():
    calls = []
    remembering = memoize(10_000)(calls.append)
    for text in ("a", "a", "b" * 10_000, "c", "a"):
        remembering(text)
    assert calls.count("a") == 2


@pytest.mark.parametrize("function", [parse_content_type, registered_domain, lambda text: host_of(f"http://{text}/")])
def test_long_text_from_the_web_does_not_pile_up(function):
    function("example.org")
    tracemalloc.start()
    try:
        for number in range(300):
            function(f"{'a' * 100_000}{number}x")
        assert tracemalloc.get_traced_memory()[0] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_table_caches_fewer_values_when_they_are_large(tmp_path):
    with closing(Database(tmp_path)) as database:
        table = (store := Store(database)).table("texts", TEXT, cached=100)
        values = [f"{number}" * 10_000 for number in range(100)]
        for number, value in enumerate(values):
            table.put(f"{number}", value)
            store.commit()
        still_in_memory = [value for number, value in enumerate(values) if table.get(f"{number}") is value]
    assert 0 < sum(map(len, still_in_memory)) <= 2 * 100 * 1024
