"""Messages, offsets and partitions, without a broker."""

import json
import random

import pytest

from hostwise_core.files import Folder
from hostwise_core.topics import Topic
from hostwise_runtime.kafka import overflow, unfinished, wire
from hostwise_runtime.kafka.publisher import partition_of
from hostwise_runtime.kafka.request_offsets import Partition, RequestOffset, RequestOffsets
from hostwise_schemas.base import FORMAT
from hostwise_schemas.documents import Document, Outlink
from hostwise_schemas.fetching import Capture, Fetched, FetchRequest
from hostwise_schemas.lineage import Route

URL = "http://site.test/"
REQUEST = FetchRequest(job="job", url=URL, routes=(Route(seed=URL, prefixes=(), serial=1),))


def capture(body, **fields):
    return Capture(url=URL, record_id="<urn:uuid:1>", started_at=0, headers={"a": "1\n2"}, body=body, **fields)


@pytest.mark.parametrize("body", [b"", b"\n", b"12\n\x00\xff\n{}"])
@pytest.mark.parametrize("rendered", [None, capture(b"<p>\n")])
def test_bodies_follow_the_json_as_they_are(body, rendered):
    result = Fetched(request=REQUEST, capture=capture(body), rendered=rendered)
    head, length, rest = wire.encode(result).split(b"\n", 2)
    assert json.loads(head)["request"]["url"] == URL
    assert rest[: int(length)] == body
    assert wire.decode(Topic.FETCHED, wire.encode(result)) == result


def test_unknown_fields_are_ignored():
    fields = json.loads(wire.encode(REQUEST)) | {"added": {"later": True}}
    fields["routes"][0]["added"] = 1
    assert wire.decode(Topic.URLS, json.dumps(fields).encode()) == REQUEST


@pytest.mark.parametrize(
    ("topic", "value", "cause"),
    [
        (Topic.URLS, wire.encode(REQUEST.model_copy(update={"v": FORMAT + 1})), f"format {FORMAT + 1}"),
        (Topic.URLS, b'{"job": "secret"}', "url: Field required"),
        (Topic.STATUS, b"\xff", "Invalid JSON"),
        (Topic.FETCHED, wire.encode(Fetched(request=REQUEST, capture=capture(b"body")))[:-1], "cut short"),
    ],
)
def test_what_cannot_be_read_is_refused(topic, value, cause):
    with pytest.raises(wire.WireError, match=cause) as caught:
        wire.decode(topic, value)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("name", ["/tmp/file", "warc/a.warc.gz", "bodies/../warc/a.warc.gz"])
def test_a_message_may_point_only_at_bodies(name):
    with pytest.raises(wire.WireError, match="outside"):
        overflow.check_names(Fetched(request=REQUEST, capture=capture(b"", body_at=name)))


@pytest.mark.parametrize("count", [0, 1, 500, 20_000])
def test_a_commit_never_passes_over_an_unfinished_offset(count):
    position = 10**9
    offsets = set(random.Random(count).sample(range(position - 10**6, position), count))
    committed, note = unfinished.pack(position, offsets)
    assert len(note) <= 4096
    assert unfinished.unpack(note) == {offset for offset in offsets if offset < committed}
    assert (committed == position) == (count <= 500)


@pytest.mark.parametrize("note", ["", "left by another tool", "é"])
def test_a_foreign_note_means_that_nothing_is_unfinished(note):
    assert unfinished.unpack(note) == set()


def test_an_offset_stays_unfinished_until_its_answer_is_acknowledged():
    offsets, first, second = RequestOffsets(), Partition(0, 9, {5, 6}), Partition(0, 9, {5})
    assert offsets.take("attempt", RequestOffset(first, 5))
    assert not offsets.take("attempt", RequestOffset(first, 6))
    offsets.answered("attempt")
    assert first.unfinished == {5}
    offsets.release({0})
    assert not offsets.take("attempt", RequestOffset(second, 5))
    assert second.unfinished == {5}
    offsets.finish("attempt")
    assert second.unfinished == set()


def test_an_inherited_offset_that_is_gone_is_not_owed_for_ever():
    partition = Partition(0, 9, {2, 7}, {2, 7})
    partition.read_up_to(5)
    assert (partition.position, partition.unfinished) == (9, {7})
    assert [offset for offset in range(5, 11) if partition.wants(offset)] == [7, 9, 10]


@pytest.mark.parametrize(
    ("key", "java_hash"),
    [("21", -973932308), ("foobar", -790332482), ("abc", 479470107), ("a-little-bit-long-string", -985981536)],
)
def test_keys_go_where_javas_producer_would_put_them(key, java_hash):
    assert [partition_of(key, count) for count in (3, 24, 1000)] == [
        (java_hash & 0x7FFFFFFF) % n for n in (3, 24, 1000)
    ]


def document(**fields):
    return Document(url=URL, job="job", fetched_at="", http_status=200, content_type="text/html", **fields)


@pytest.mark.parametrize(
    "fields", [{}, {"text": "\1" * 9000}, {"outlinks": [Outlink(url="")] * 9000}, {"metadata": {"a": "\1" * 9000}}]
)
def test_a_document_is_stored_apart_exactly_when_it_does_not_fit(fields, tmp_path):
    size = len(wire.encode(whole := document(**fields)))
    assert overflow.fitted(whole, Folder(tmp_path), size) is whole
    assert overflow.fitted(whole, Folder(tmp_path), size - 1).stored_at


def test_a_number_that_json_lacks_is_written_as_null():
    assert json.loads(wire.encode(document(metadata={"a": float("nan")})))["metadata"] == {"a": None}
