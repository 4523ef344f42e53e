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


def test_files_are_open_until_they_are_published(bench):
    bench.add(fetched(), document())
    bench.commit()
    assert [name.endswith(".open") for name in bench.names()] == [True] * 4
    assert bench.archiver.has_files("job") and not bench.archiver.due()
    bench.close()
    assert sorted(name.rpartition(".")[2] for name in bench.names()) == ["cdxj", "gz", "jsonl", "jsonl"]
    assert not bench.archiver.has_files()


def test_rotation_by_size(bench):
    bench.start(max_file_size="10kB")
    bench.add(*(fetched(f"/{n}", random.Random(n).randbytes(6000)) for n in range(5)))
    assert bench.archiver.due()
    bench.archiver.publish()
    assert not bench.records(), "nothing is published before it is synced"
    bench.commit()
    assert (len(bench.records("warcinfo")), len(bench.replies()), bench.archiver.due()) == (2, 4, False)


def test_rotation_by_age(bench):
    bench.add(fetched())
    bench.now += 599
    bench.add(document())
    assert not bench.archiver.due()
    bench.now += 1
    assert bench.archiver.due()
    bench.commit()
    assert (len(bench.replies()), bench.documents()) == (1, [])


def test_sealing_one_job_leaves_the_others(bench):
    bench.add(fetched("/a", job="a"), document(job="a"), fetched("/b", b"b", job="b"))
    bench.archiver.seal("a")
    bench.commit()
    assert (bench.replies(), len(bench.documents())) == ([("/a", "response")], 1)
    assert (bench.archiver.has_files("a"), bench.archiver.has_files("b")) == (False, True)


def test_many_prefixes_hold_no_handles_and_few_files(bench):
    bench.start(max_open_files=5)
    handles = len(list(Path("/dev/fd").iterdir()))
    for number in range(30):
        bench.add(fetched(f"/{number}"), prefix=f"p{number}")
    bench.commit()
    assert len(list(Path("/dev/fd").iterdir())) <= handles
    assert len(bench.names("warc/*.open") + bench.names("log/*.open")) == 5
    assert len(bench.names("warc/*.open")) + len(bench.replies()) == 30


@pytest.mark.parametrize("text", ["../../up", "/root", "a\\b\0\n", ".hidden", "-rf", "é" * 400, "*", "x.open"])
def test_user_text_never_becomes_a_path(bench, text):
    bench.add(fetched(job=text), document(job=text), prefix=text)
    bench.commit()
    bench.start()
    assert (len(bench.replies()), bench.documents()[0]["job"]) == (1, text)
    assert len([name for name in bench.names() if name[0] not in ".-"]) == 4


@pytest.mark.parametrize("stage", ["open", "sealed", "published", "index left"])
def test_a_restart_keeps_exactly_what_was_committed(bench, stage):
    bench.add(fetched("/kept"), document("/kept"))
    if stage != "open":
        bench.archiver.seal()
    bench.archiver.sync()
    bench.store.commit()
    if stage == "published":
        bench.archiver.publish()
    if stage == "index left":
        (path,) = bench.out.glob("warc/*")
        path.rename(path.with_suffix(""))
    bench.add(fetched("/lost", b"lost"), document("/lost"), fetched("/lost", job="new"))
    bench.archiver.sync()
    for path in bench.out.glob("*/*.open"):
        path.write_bytes(path.read_bytes() + b"\x1f\x8b torn")
    bench.start()
    bench.start()  # the first restart crashed before it committed
    assert not bench.names("*/*.open")
    assert (bench.replies(), len(bench.documents())) == ([("/kept", "response")], 1)
    assert [len(path.read_bytes().splitlines()) for path in bench.out.glob("index/*")] == [1]
    bench.add(fetched("/again", b"lost"), fetched("/same"))
    bench.close()
    assert dict(bench.replies()) == {"/kept": "response", "/again": "response", "/same": "revisit"}


def test_a_new_owner_clears_only_its_own_files_and_the_old_one_cannot_go_on(bench):
    for owner in ("fetched-1", "fetched-11", "documents-1"):
        bench.start(owner=owner, resumable=False)
        bench.add(fetched(), prefix="p-20231114221320250-0123456789ab-fetched-1-01234567")
        bench.archiver.sync()
    frozen = bench.archiver
    bench.start(owner="fetched-1", resumable=False)
    assert len(bench.names("warc/*")) == 2
    bench.start(owner="documents-1", resumable=False)
    frozen.seal()
    with pytest.raises(OutputError):
        frozen.publish()
    (name,) = bench.names("warc/*")
    assert "-fetched-11-" in name


def test_abandoned_records_are_never_referred_to(bench):
    bench.start(resumable=False)
    bench.add(fetched("/1"), document())
    bench.commit()
    bench.archiver.abandon()
    assert (bench.names(), bench.archiver.has_files()) == ([], False)
    bench.add(fetched("/2"))
    bench.close()
    assert bench.replies() == [("/2", "response")]


def test_digests_do_not_pile_up_in_memory_between_commits(bench):
    bench.start(resumable=False)
    bench.add(*(fetched(f"/{number}", b"%d" % number) for number in range(7000)))
    assert bench.store.uncommitted < 4096


@pytest.mark.parametrize("seed", range(4))
def test_a_full_disk_loses_and_doubles_nothing(bench, seed):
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

    bench.start(max_file_size="1500kB")
    for number in range(24):
        body = bodies[f"/{number}"] = chance.randbytes(200_000)
        (spool := bench.folder / "spool").write_bytes(body)
        attempt(bench.add, fetched(f"/{number}", body, body_at=chance.choice([None, str(spool)])))
        attempt(bench.add, document(f"/{number}", text="x" * 50_000))
        if number % 8 == 7:
            bench.archiver.seal()
            attempt(bench.archiver.sync)
            attempt(bench.archiver.publish)
    assert refusals > 5 and not bench.names("*/*.open")
    assert sorted((record.path, record.payload) for record in bench.records("response")) == sorted(bodies.items())
    assert len(bench.documents()) == sum(path.read_text().count("\n") for path in bench.out.glob("index/*")) == 24
    assert {tally.counts["new/urls"] for tally in bench.archiver.changed_tallies()} == {24}


def test_an_unusable_folder_is_named(bench):
    bench.out.write_text("a file")
    bench.add(fetched())
    with pytest.raises(OutputError, match=r"cannot write .*out/warc/.*Not a directory"):
        bench.archiver.sync()
    bench.out.unlink()
    bench.close()
    assert len(bench.replies()) == 1


HUGE = """
import resource, sys
from pathlib import Path
from hostwise_archiver.wacz import export_wacz
from support.archives import Bench, fetched

bench = Bench(Path(sys.argv[1]))
bench.start()
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
bench.add(fetched(body=b"", body_at=sys.argv[2]))
bench.close()
export_wacz(bench.files, bench.folder / "huge.wacz")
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
