import threading
from concurrent.futures import ThreadPoolExecutor

from hostwise_core.errors import InputError
from hostwise_runtime.embedded import folder


def test_of_two_threads_that_make_one_folder_the_second_is_told_of_the_first(tmp_path, monkeypatch):
    together = threading.Barrier(2, timeout=60)
    monkeypatch.setattr(folder, "sync_file", lambda _: together.wait())

    def claim():
        try:
            with folder.CrawlFolder(tmp_path / "out").claimed():
                together.wait()
        except InputError as error:
            together.wait()
            return str(error)

    with ThreadPoolExecutor(2) as pool:
        (refusal,) = filter(None, [each.result() for each in (pool.submit(claim), pool.submit(claim))])
    assert "another crawl is running" in refusal
