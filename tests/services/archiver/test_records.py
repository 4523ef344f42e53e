import base64
import gzip
import hashlib
import json
import random
import subprocess
import sys
import uuid

import pytest
from prometheus_client import REGISTRY

from hostwise_archiver.sinks import warc
from hostwise_schemas.fetching import Validators
from support.archives import NOW, SITE, document, fetched


def test_a_capture_is_a_response_and_its_request_after_a_warcinfo(writer):
    message = fetched("/a", b"hello", job="my job")
    writer.add(message, metadata={"team": "a\nb"})
    writer.close()
    info, response, request = writer.records()
    assert (info.type, response.type, request.type) == ("warcinfo", "response", "request")
    assert info.fields["WARC-Filename"] == info.file
    assert b'isPartOf: my job\r\nmetadata: {"team": "a\\nb"}\r\n' in info.payload
    assert response.payload == b"hello"
    assert response.fields["WARC-Record-ID"] == request.fields["WARC-Concurrent-To"] == message.capture.record_id
    assert response.fields["WARC-Date"] == "2023-11-14T22:13:20.250000Z"
    assert response.fields["WARC-IP-Address"] == "192.0.2.1"
    assert request.http["Host"] == "site.test"


def test_a_requests_id_is_the_uuid5_of_its_replys():
    capture = fetched("/a", b"").capture
    for name in map(str, range(20)):
        record = gzip.decompress(warc.request_record(capture.model_copy(update={"record_id": name}), ""))
        assert f"WARC-Record-ID: <{uuid.uuid5(uuid.NAMESPACE_URL, name).urn}>\r\n".encode() in record


def test_digests_are_sha1_in_base32():
    for body in (b"%d" % number for number in range(300)):
        assert warc.digests(b"", [body]).payload == "sha1:" + base64.b32encode(hashlib.sha1(body).digest()).decode()


@pytest.mark.parametrize("level", [0, 3, 9])
@pytest.mark.parametrize("where", ["message", "local file", "output store"])
def test_a_body_is_read_from_wherever_it_is(writer, where, level):
    writer.start(compression_level=level)
    body = random.Random(1).randbytes(1_100_000)
    writer.files.put_bytes("bodies/1", body)
    body_at = {"message": None, "local file": str(writer.out / "bodies/1"), "output store": "bodies/1"}[where]
    writer.add(fetched("/before"), fetched("/big", b"" if body_at else body, body_at=body_at), fetched("/after", b"z"))
    writer.close()
    assert [record.payload for record in writer.records("response")] == [b"text", body, b"z"]


def test_a_missing_body_changes_nothing(writer):
    with pytest.raises(FileNotFoundError):
        writer.add(fetched(body_at="bodies/gone"))
    assert not writer.archiver.has_files()
    assert writer.archiver.changed_tallies() == []


def test_odd_captures_pass_warcio_check(writer):
    writer.add(
        fetched("/chunked", b"1\r\nx\r\n", headers={"transfer-encoding": "chunked"}),
        fetched("/cut", b"half", truncated="length"),
        fetched("/plug-in", b"no wire form", head="", request=""),
        fetched("/latin", b"", headers={"x-name": "caf\xe9"}, status=404),
        fetched("ftp://site.test/file", b"by ftp"),
        fetched(
            "screenshot:http://site.test/a b\r\nX: y", b"png", kind="resource", headers={"content-type": "image/png"}
        ),
    )
    writer.close()
    chunked, cut, plugin, _, ftp, shot = writer.records("response", "resource")
    assert chunked.http["X-Crawler-Transfer-Encoding"] == "chunked" and chunked.http["Transfer-Encoding"] is None
    assert cut.fields["WARC-Truncated"] == "length"
    assert (plugin.http.get_statuscode(), plugin.payload) == ("200", b"no wire form")
    assert (ftp.type, ftp.payload) == ("resource", b"by ftp")
    assert (shot.path, shot.fields["Content-Type"]) == ("screenshot:http://site.test/a%20b%0D%0AX:%20y", "image/png")
    check = [sys.executable, "-m", "warcio.cli", "check", "-v", *writer.out.glob("warc/*")]
    assert subprocess.run(check, capture_output=True, text=True, check=True).stdout.count("digest pass") == 10


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ({}, {}, "revisit"),
        ({}, {"job": "other"}, "revisit"),
        ({}, {"body": b"other"}, "response"),
        ({"body": b""}, {"body": b""}, "response"),
        ({"status": 404}, {}, "response"),
        ({}, {"status": 404}, "response"),
        ({"status": 206}, {}, "response"),
        ({"truncated": "time"}, {}, "response"),
        ({}, {"truncated": "time"}, "response"),
        ({}, {"headers": {"content-encoding": "gzip"}}, "response"),
        ({"archive": False}, {}, "response"),
    ],
)
def test_only_whole_successful_payloads_are_shared(writer, first, second, kind):
    writer.add(fetched("/1", **first), fetched("/2", **second))
    writer.close()
    assert dict(writer.replies())["/2"] == kind


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ({"a": "rw"}, {"b": "rw"}, "response"),
        ({"a": "rw"}, {"b": "rw", "a": "ro"}, "revisit"),
        ({"a": "ro"}, {"a": "rw"}, "response"),
        ({"a": "rw"}, {}, "response"),
    ],
)
def test_dedup_buckets(writer, first, second, kind):
    writer.add(fetched("/1"), dedup_buckets=first)
    writer.add(fetched("/2"), dedup_buckets=second)
    writer.close()
    assert writer.replies() == [("/1", "response"), ("/2", kind)]


def test_a_revisit_never_refers_to_another_teams_file(writer):
    writer.start(teams={"a": "news", "b": "news", "c": "shop"})
    writer.add(*(fetched(f"/{job}", job=job) for job in "abcd"))
    writer.close()
    assert dict(writer.replies()) == {"/a": "response", "/b": "revisit", "/c": "response", "/d": "response"}


def test_a_revisit_names_its_original_across_a_restart(writer):
    writer.add(fetched("/1"))
    writer.commit()
    writer.now += 1
    writer.start()
    writer.add(fetched("/2", started_at=NOW + 1))
    writer.close()
    original, revisit = writer.records("response", "revisit")
    assert revisit.fields["WARC-Profile"].endswith("/1.1/revisit/identical-payload-digest")
    assert revisit.fields["WARC-Payload-Digest"] == original.fields["WARC-Payload-Digest"]
    assert [revisit.fields[f"WARC-Refers-To{end}"] for end in ("", "-Target-URI", "-Date")] == [
        original.fields[f"WARC-{name}"] for name in ("Record-ID", "Target-URI", "Date")
    ]
    assert revisit.payload == b""


def test_a_replayed_message_is_no_revisit_of_itself(writer):
    message = fetched()
    writer.add(message)
    writer.close()
    writer.add(message)
    writer.close()
    assert writer.replies() == [("/", "response")]


def test_a_304_refers_to_the_capture_that_it_confirms(writer):
    first = fetched()
    earlier = Validators(record_id=first.capture.record_id, captured_at=NOW)
    writer.add(first, fetched("/", b"", status=304, validators=earlier))
    writer.add(fetched("/never-archived", b"", status=304, validators=Validators(captured_at=NOW)))
    writer.close()
    original, revisit, plain = writer.records("response", "revisit")
    assert revisit.fields["WARC-Profile"].endswith("/server-not-modified")
    assert revisit.fields["WARC-Refers-To"] == first.capture.record_id
    assert revisit.fields["WARC-Refers-To-Date"] == original.fields["WARC-Date"]
    assert plain.type == "response"


@pytest.mark.parametrize(
    ("switch", "replies", "documents"),
    [("dedup", ["response", "response"], 1), ("warc", [], 1), ("documents", ["response", "revisit"], 0)],
)
def test_switches(writer, switch, replies, documents):
    writer.start(**{switch: False})
    writer.add(fetched("/1"), fetched("/2"), document())
    writer.close()
    assert ([kind for _, kind in writer.replies()], len(writer.documents())) == (replies, documents)


def test_the_index_is_sorted_and_points_at_each_record(writer):
    writer.add(fetched("/b"), fetched("/c", b"other"), fetched("/a"))
    writer.close()
    (index,) = writer.out.glob("index/*")
    lines = [line.split(" ", 2) for line in index.read_text().splitlines()]
    assert [line[:2] for line in lines] == [[f"test,site)/{name}", "20231114221320"] for name in "abc"]
    for entry in (json.loads(line[2]) for line in lines):
        member = (writer.out / "warc" / entry["filename"]).read_bytes()[int(entry["offset"]) :][: int(entry["length"])]
        assert f"WARC-Target-URI: {entry['url']}\r\n".encode() in gzip.decompress(member)
        assert (entry["mime"] == "warc/revisit") == (entry["url"] == f"{SITE}/a")


def test_a_stored_document_is_written_whole(writer):
    writer.files.put_bytes("bodies/d", document(text="whole\ntext").model_dump_json(indent=2).encode())
    writer.add(document(text="cut", stored_at="bodies/d"), document(text='"stored_at":null}'))
    writer.close()
    assert [line["text"] for line in writer.documents()] == ["whole\ntext", '"stored_at":null}']
    assert not any("stored_at" in line for line in writer.documents())


def test_metrics(writer):
    def values():
        series = [("records", {"type": "revisit"}), ("documents", {}), ("files_closed", {"kind": "warc"})]
        series += [("written_bytes", {"kind": "warc"})]
        return [REGISTRY.get_sample_value(f"hostwise_archiver_{name}_total", labels) for name, labels in series]

    before = values()
    writer.add(fetched("/1"), fetched("/2"), document())
    writer.close()
    (path,) = writer.out.glob("warc/*")
    assert [now - then for now, then in zip(values(), before, strict=True)] == [1, 1, 1, path.stat().st_size]
