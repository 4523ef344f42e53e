"""One suite for a folder and for a real S3 server. Credentials are always given, so none are looked for."""

import json
import random
import time
from uuid import uuid4

import pytest

from devtools.ports import reserve_port
from devtools.programs import require
from hostwise_archiver.wacz import WaczSummary, export_wacz
from hostwise_config.settings.output import Output
from hostwise_core.errors import InputError, OutputError
from hostwise_core.files import body_chunks, open_files, read_body
from support.archives import document, fetched, serving

KEYS = {"access_key_id": "tester", "secret_access_key": "not-for-logs"}


def at_port(port):
    return KEYS | {"endpoint": f"http://127.0.0.1:{port}", "retries": 0}


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """The settings for SeaweedFS, which makes a bucket when an administrator first writes to it."""
    folder, port = tmp_path_factory.mktemp("s3"), reserve_port()
    credentials = [{"accessKey": KEYS["access_key_id"], "secretKey": KEYS["secret_access_key"]}]
    identity = {"name": "tester", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = [f"-{part}.port{kind}={reserve_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    ports += [f"-s3.port={port}", f"-s3.port.grpc={reserve_port()}", "-s3.port.iceberg=0"]
    command = [require("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-master.telemetry=false", "-s3", *ports]
    command += ["-s3.config=s3.json", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0", "-master.peers=none"]
    with serving(command, port, folder):
        patient = at_port(port) | {"retries": 10}  # just after its start it can answer "try again"
        open_files(Output(path="s3://crawls", object_store=patient)).put_bytes("ready", b"yes")
        yield patient


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.programs)])
def files(request, tmp_path):
    if request.param == "folder":
        return open_files(Output(), (tmp_path / "new folder").as_uri())
    return open_files(Output(path=f"s3://crawls/{uuid4()}/", object_store=request.getfixturevalue("s3")))


def test_put_read_list_and_delete(files, tmp_path):
    large = random.Random(1).randbytes(20_000_000)
    (tmp_path / "large").write_bytes(large)
    assert list(files.list("a/")) == []
    files.put_file(tmp_path / "large", "a/large é")
    for name in ("a/small", "a/small", "b/empty"):
        files.put_bytes(name, b"small" if "small" in name else b"")
    assert b"".join(files.read("a/large é")) == large
    assert max(map(len, files.read("a/large é"))) < 4_000_000
    assert b"".join(files.read("b/empty")) == b""
    assert [sorted(dict(files.list(prefix))) for prefix in ("", "a/", "a/s")] == [
        ["a/large é", "a/small", "b/empty"],
        ["a/large é", "a/small"],
        ["a/small"],
    ]
    assert dict(files.list("a/"))["a/small"] == pytest.approx(time.time(), abs=300)
    files.delete("a/small")
    files.delete("a/small")
    with pytest.raises(FileNotFoundError):
        list(files.read("a/small"))


@pytest.mark.parametrize("name", ["../up", "a/../../up", "/root", "", "a//b", "a\0", "a\\..\\b"])
def test_no_name_leaves_the_root(files, name):
    for call in (lambda: files.put_bytes(name, b""), lambda: list(files.read(name)), lambda: files.delete(name)):
        with pytest.raises(InputError, match="not the name of a file"):
            call()


def test_bodies(files, tmp_path):
    body = bytes(range(256)) * 10_000
    files.put_bytes("bodies/1", body)
    (tmp_path / "spool").write_bytes(body)
    for body_at in (None, "bodies/1", str(tmp_path / "spool")):
        capture = fetched(body=b"" if body_at else body, body_at=body_at).capture
        assert b"".join(body_chunks(capture, files)) == body
        for limit in (0, 5, 1_500_000, 9_000_000):
            assert read_body(capture, files, limit) == body[:limit]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("ftp://127.0.0.1/x", {}, "a folder or an s3://"),
        ("s3://user:hidden@crawls", {}, "holds a password"),
        ("s3://crawls", {"colour": "hidden"}, "colour"),
    ],
)
def test_bad_locations(path, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        open_files(Output(path=path, object_store=at_port(reserve_port()) | {"options": options}))
    assert "hidden" not in str(refusal.value)


def test_a_store_that_is_down_is_one_clear_line():
    files = open_files(Output(path="s3://crawls", object_store=at_port(reserve_port())))
    with pytest.raises(OutputError, match=r"^cannot write s3://crawls/a: .*[Cc]onnection refused.*\Z"):
        files.put_bytes("a", b"")


@pytest.mark.programs
def test_a_missing_bucket_is_not_a_missing_file(s3):
    with pytest.raises(OutputError, match="NoSuchBucket"):
        list(open_files(Output(path="s3://absent", object_store=s3)).read("a"))


@pytest.mark.programs
def test_an_archive_reaches_s3_whole_after_the_store_has_refused_it(writer, s3):
    path, large = f"s3://crawls/{uuid4()}", random.Random(1).randbytes(10_000_000)
    writer.start(path=path, object_store=s3 | {"secret_access_key": "not-the-key"})
    writer.add(fetched("/1"), fetched("/2"), document("/1"))
    with pytest.raises(OutputError, match="403") as refusal:
        writer.close()
    assert "not-the-key" not in str(refusal.value) and writer.archiver.due()

    writer.start(path=path, object_store=s3)
    writer.files.put_bytes("bodies/1", large)
    writer.add(fetched("/3", b"", body_at="bodies/1"))
    writer.close()
    assert not list(writer.folder.glob("work/*/*"))
    assert export_wacz(writer.files, writer.folder / "a.wacz") == WaczSummary(warcs=2, records=3, pages=3)
    copy = open_files(Output(path=str(writer.out)))
    for name, _ in writer.files.list("warc/"):
        copy.put_bytes(name, b"".join(writer.files.read(name)))
    payloads = {record.path: record.payload for record in writer.records("response", "revisit")}
    assert payloads == {"/1": b"text", "/2": b"", "/3": large}
