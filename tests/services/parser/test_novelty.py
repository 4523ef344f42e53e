"""The memory of what pages have brought."""

from hostwise_parser.links import novelty
from hostwise_parser.links.novelty import Novelty, SeenContent
from hostwise_parser.readers import Reading
from hostwise_schemas.fetching import Capture


def test_a_full_memory_takes_no_new_page_for_a_copy(monkeypatch):
    monkeypatch.setattr(novelty, "_MEMORY", 1 << 12)
    seen = SeenContent()

    def judge(number):
        capture = Capture(url=f"http://a.test/{number}", record_id="", started_at=0, status=200, headers={})
        return seen.judge("job", capture, Reading("html", "text/html", links={f"http://b.test/{number}": "x"}), None)

    # Hashes differ in each run, so a chance match can happen. With one entry for a page there are about thirty.
    assert sum(judge(number) is Novelty.COPY for number in range(3000)) <= 2
