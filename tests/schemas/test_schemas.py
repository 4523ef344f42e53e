"""The published JSON Schemas."""

import runpy
from pathlib import Path

import pytest

from hostwise_core.topics import Topic
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.lineage import Route

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "generate_schemas.py"))


def test_the_committed_schemas_match_the_models():
    committed = {file.name: file.read_text() for file in SCRIPT["FOLDER"].iterdir()}
    assert committed == SCRIPT["schemas"](), "run `make generate`"


@pytest.mark.parametrize("topic", Topic)
def test_every_topic_has_a_schema_with_a_version(topic):
    assert '"v": {' in (SCRIPT["FOLDER"] / f"{topic}.json").read_text()


def test_a_copy_equals_one_made_by_pydantic_and_leaves_the_original():
    record = UrlRecord(job="job", url="https://example.org/", routes=(Route(seed="https://example.org/"),))
    copy = record.model_copy(update={"turn": 2})
    assert copy == record.model_copy(update={"turn": 2}, deep=True)
    assert copy.model_dump(exclude_unset=True).keys() == {"job", "url", "routes", "turn"}
    assert (record.turn, copy.turn) == (0, 2)
