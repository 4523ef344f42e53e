import os
import random
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from devtools.programs import ROOT
from hostwise_core.errors import OutputError
from support.archives import document, fetched


@contextmanager
def file_size_limit(size):
    """Python ignores SIGXFSZ, so a write past the limit fails part-way, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_files_are_open_until_they_are_published(writer):
    writer.add(fetched(), document())
    writer.commit()
    assert [name.endswith(".open") for name in writer.names()] == [True] * 4
    assert writer.archiver.has_files() and not writer.archiver.due()
    writer.close()
    assert sorted(name.rpartition(".")[2] for name in writer.names()) == ["cdxj", "gz", "jsonl", "jsonl"]
    assert not writer.archiver.has_files()


def test_rotation_by_size(writer):
    writer.start(max_file_size="10kB")
    writer.add(*(fetched(f"/{n}", random.Random(n).randbytes(6000)) for n in range(5)))
    assert writer.archiver.due()
    writer.archiver.publish()
    assert not writer.records(), "nothing is published before it is synced"
    writer.commit()
    assert (len(writer.records("warcinfo")), len(writer.replies()), writer.archiver.due()) == (2, 4, False)


def test_rotation_by_age(writer):
    writer.add(fetched())
    writer.now += 599
    writer.add(document())
    assert not writer.archiver.due()
    writer.now += 1
    assert writer.archiver.due()
    writer.commit()
    assert (len(writer.replies()), writer.documents()) == (1, [])


def test_sealing_one_job_leaves_the_others(writer):
    writer.add(fetched("/a", job="a"), document(job="a"), fetched("/b", b"b", job="b"))
    writer.archiver.seal("a")
    writer.commit()
    assert (writer.replies(), len(writer.documents())) == ([("/a", "response")], 1)
    assert writer.archiver.has_files()
    writer.archiver.seal("b")
    writer.commit()
    assert sorted(writer.replies()) == [("/a", "response"), ("/b", "response")] and not writer.archiver.has_files()


def test_many_prefixes_hold_no_handles_and_few_files(writer):
    writer.start(max_open_files=5)
    handles = len(list(Path("/dev/fd").iterdir()))
    for number in range(30):
        writer.add(fetched(f"/{number}"), prefix=f"p{number}")
    writer.commit()
    assert len(list(Path("/dev/fd").iterdir())) <= handles
    assert len(writer.names("warc/*.open") + writer.names("log/*.open")) == 5
    assert len(writer.names("warc/*.open")) + len(writer.replies()) == 30


@pytest.mark.parametrize("text", ["../../up", "/root", "a\\b\0\n", ".hidden", "-rf", "é" * 400, "*", "x.open"])
def test_user_text_never_becomes_a_path(writer, text):
    writer.add(fetched(job=text), document(job=text), prefix=text)
    writer.commit()
    writer.start()
    assert (len(writer.replies()), writer.documents()[0]["job"]) == (1, text)
    assert len([name for name in writer.names() if name[0] not in ".-"]) == 4


@pytest.mark.parametrize("stage", ["open", "sealed", "published", "index left"])
def test_a_restart_keeps_exactly_what_was_committed(writer, stage):
    writer.add(fetched("/kept"), document("/kept"))
    if stage != "open":
        writer.archiver.seal()
    writer.archiver.sync()
    writer.store.commit()
    if stage == "published":
        writer.archiver.publish()
    if stage == "index left":
        (path,) = writer.out.glob("warc/*")
        path.rename(path.with_suffix(""))
    writer.add(fetched("/lost", b"lost"), document("/lost"), fetched("/lost", job="new"))
    writer.archiver.sync()
    for path in writer.out.glob("*/*.open"):
        path.write_bytes(path.read_bytes() + b"\x1f\x8b torn")
    writer.start()
    writer.start()  # the first restart crashed before it committed
    assert not writer.names("*/*.open")
    assert (writer.replies(), len(writer.documents())) == ([("/kept", "response")], 1)
    assert [len(path.read_bytes().splitlines()) for path in writer.out.glob("index/*")] == [1]
    writer.add(fetched("/again", b"lost"), fetched("/same"))
    writer.close()
    assert dict(writer.replies()) == {"/kept": "response", "/again": "response", "/same": "revisit"}


def test_a_new_owner_clears_only_its_own_files_and_the_old_one_cannot_go_on(writer):
    for owner in ("fetched-1", "fetched-11", "documents-1"):
        writer.start(owner=owner, resumable=False)
        writer.add(fetched(), prefix="p-20231114221320250-0123456789ab-fetched-1-01234567")
        writer.archiver.sync()
    frozen = writer.archiver
    writer.start(owner="fetched-1", resumable=False)
    assert len(writer.names("warc/*")) == 2
    writer.start(owner="documents-1", resumable=False)
    frozen.seal()
    with pytest.raises(OutputError):
        frozen.publish()
    (name,) = writer.names("warc/*")
    assert "-fetched-11-" in name


def test_abandoned_records_are_never_referred_to(writer):
    writer.start(resumable=False)
    writer.add(fetched("/1"), document())
    writer.commit()
    writer.archiver.abandon()
    assert (writer.names(), writer.archiver.has_files()) == ([], False)
    writer.add(fetched("/2"))
    writer.close()
    assert writer.replies() == [("/2", "response")]


def test_digests_do_not_pile_up_in_memory_between_commits(writer):
    writer.start(resumable=False)
    writer.add(*(fetched(f"/{number}", b"%d" % number) for number in range(7000)))
    assert writer.store.uncommitted < 4096


@pytest.mark.parametrize("seed", range(4))
def test_a_full_disk_loses_and_doubles_nothing(writer, seed):
    chance, refusals, bodies = random.Random(seed), 0, {}

    def attempt(call, *arguments):
        nonlocal refusals
        try:
            with file_size_limit(chance.choice([0, 100, 400_000])):
                call(*arguments)
        except OutputError as error:
            assert "File too large" in str(error)
            refusals += 1
            call(*arguments)

    writer.start(max_file_size="1500kB")
    for number in range(24):
        body = bodies[f"/{number}"] = chance.randbytes(200_000)
        (spool := writer.folder / "spool").write_bytes(body)
        attempt(writer.add, fetched(f"/{number}", body, body_at=chance.choice([None, str(spool)])))
        attempt(writer.add, document(f"/{number}", text="x" * 50_000))
        if number % 8 == 7:
            writer.archiver.seal()
            attempt(writer.archiver.sync)
            attempt(writer.archiver.publish)
    assert refusals > 5 and not writer.names("*/*.open")
    assert sorted((record.path, record.payload) for record in writer.records("response")) == sorted(bodies.items())
    assert len(writer.documents()) == sum(path.read_text().count("\n") for path in writer.out.glob("index/*")) == 24
    assert {tally.counts["new/urls"] for tally in writer.archiver.changed_tallies()} == {24}


def test_an_unusable_folder_is_named(writer):
    writer.out.write_text("a file")
    writer.add(fetched())
    with pytest.raises(OutputError, match=r"cannot write .*out/warc/.*Not a directory"):
        writer.archiver.sync()
    writer.out.unlink()
    writer.close()
    assert len(writer.replies()) == 1


HUGE = """
import resource, sys
from pathlib import Path
from hostwise_archiver.wacz import export_wacz
from support.archives import ArchiveWriter, fetched

writer = ArchiveWriter(Path(sys.argv[1]))
writer.start()
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
writer.add(fetched(body=b"", body_at=sys.argv[2]))
writer.close()
export_wacz(writer.files, writer.folder / "huge.wacz")
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * (1 if sys.platform == "darwin" else 1024))
"""


@pytest.mark.slow
def test_a_2_gb_body_takes_little_memory(tmp_path):
    with (tmp_path / "body").open("wb") as body:
        body.truncate(2 << 30)
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT}/tests"}
    growth = subprocess.check_output([sys.executable, "-c", HUGE, tmp_path, tmp_path / "body"], env=environment)
    assert int(growth) < 30_000_000
    subprocess.run([sys.executable, "-m", "warcio.cli", "check", *tmp_path.glob("out/warc/*.gz")], check=True)
