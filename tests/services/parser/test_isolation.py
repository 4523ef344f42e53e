"""Costly pages and misbehaving readers, in a real child process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from devtools.crawlers import until
from hostwise_config.settings.plugins import PluginEntry
from hostwise_parser.isolation import ReaderProcess
from hostwise_parser.readers import NeedsIsolation, ReadOptions
from hostwise_parser.readers.html.tree import MAX_ELEMENTS, within_limits
from support.reading import SITE, paths, read_page

OPTIONS = ReadOptions("page", frozenset(), max_links=50_000, max_size=10**8, max_text=10**6, markdown=False)

COSTLY = {
    "unclosed": "<div>" * 20_000,
    "stray ends": "<span></x>" * 25_000,
    "formatting": "".join(f"<p><font size={n}>x</p>" for n in range(2000)),
    "long formatting tag": f"<p><B title='>{'x' * 100_000}'>" + "<p>x" * 3000,
    "long anchor": f"<p><a href='{'x' * 100_000}'>" + "<p>x" * 3000,
    "attributes": "<p " + " ".join(f"a{n}" if n % 100 else f"a{n}='>'" for n in range(20_000)) + ">",
    "names": "".join(f"<p a{n} b{n} c{n} d{n} e{n}>" for n in range(10_000)),
    "merged attributes": "".join(f"<body a{n} b{n} c{n}>" for n in range(5000)),
}


@pytest.fixture
def process():
    process = ReaderProcess(timeout=50, max_memory=300_000_000)
    yield process
    process.close()


def read_apart(process, body, media_type="text/html", **options):
    return process.read(f"{SITE}/", {"content-type": media_type}, body.encode(), OPTIONS._replace(**options))


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("name", COSTLY)
def test_costly_markup_is_read_without_loss(name, flatten):
    html = f"<title>T</title><a href=/before>1</a>{COSTLY[name]}<a href=/after>2</a><p>Footer"
    reading = read_page(html, isolated=True, flatten=flatten)
    assert (reading.title, reading.text[-8:]) == ("T", "2\nFooter")
    assert {f"{SITE}/before", f"{SITE}/after"} <= reading.links.keys()


def test_a_long_ordinary_page_needs_no_child_process():
    icons = "".join(f'<p><i class="icon-{n}"></i><a href="/{n}"><b>Some</b> text</a><br>' for n in range(1500))
    assert len(read_page(f"{icons}<script>{'if(a<b.c&&d)e(f=>1);' * 1000}</script>").links) == 1500


@pytest.mark.parametrize("html", ["<p>x" * 20_001, f"<iframe srcdoc='{'&lt;p>x' * 11_000}'></iframe>" * 2], ids=len)
def test_a_page_of_very_many_tags_does(html):
    with pytest.raises(NeedsIsolation):
        read_page(html)


def test_a_long_page_keeps_its_structure(process):
    reading = read_apart(process, "<p>2<sup>31</sup> <b>x</b>" * 20_000, markdown=True)
    assert (reading.text[:11], reading.markdown[:9], reading.problem) == ("2^31 x\n2^31", "2³¹ **x**", None)


@pytest.mark.parametrize(
    "markup",
    ["<div>" * 190_000, "<p>" + "".join(f"<b id={n}>" for n in range(100)) + "<p>x" * 190_000],
    ids=["depth", "memory"],
)
@pytest.mark.slow
def test_a_page_whose_tree_cannot_be_built_is_flattened(process, markup):
    reading = read_apart(process, f"{markup}<a href=/after>End</a>")
    assert (paths(reading.links), reading.text[-3:], reading.problem) == ("/after", "End", None)
    assert reading.links[f"{SITE}/after"] == "End"


@pytest.mark.slow
def test_a_log_of_nearly_the_largest_size_fits_the_default_memory():
    with closing(ReaderProcess(timeout=100, max_memory=400_000_000)) as process:
        lines = "12:00:01 a step of the build has run, and it took 12 ms of the time\n" * 220_000
        reading = read_apart(process, f"<title>Log</title><pre>{lines}</pre>", markdown=True)
    assert (reading.title, reading.text) == ("Log", lines[: OPTIONS.max_text])


def test_a_page_is_cut_at_a_tag():
    assert within_limits(b"<p>" * MAX_ELEMENTS + b"end<p>rest") == b"<p>" * MAX_ELEMENTS + b"end"


def test_links_are_limited_by_their_size_too():
    anchors = "".join(f"<a href={n}></a>" for n in range(3000))
    reading = read_page(f"<base href=/{'a' * 8000}/>{anchors}")
    assert reading.problem == "too_many_links" and sum(map(len, reading.links)) <= 16_000_000


READER = """
import ctypes, pathlib, time
import hostwise

class Notes(hostwise.Reader):
    media_types = ("text/x-notes",)
    title: str

    def read(self, file):
        print("This is not a reply.")
        match file.content:
            case b"hang":
                time.sleep(1000)
            case b"crash":
                ctypes.string_at(0)
            case b"grow":
                bytearray(10**9)
            case path if path.startswith(b"/"):
                held, note = b"x" * 150_000_000, pathlib.Path(path.decode())
                note.touch()
                while not note.with_name("go-on").exists():
                    time.sleep(0.01)
            case b"raise":
                raise ValueError("no good")
            case b"refuse":
                raise hostwise.UnreadableFile("it is locked", "file_encrypted")
        return hostwise.FileContent(title=self.title, outlinks=[hostwise.Outlink(url="a", text="")])
"""


@pytest.fixture
def readers(tmp_path, monkeypatch):
    (tmp_path / "notes_reader.py").write_text(READER)
    monkeypatch.syspath_prepend(tmp_path)
    return {"text/x-notes": PluginEntry(use="notes_reader:Notes", params={"title": "Notes"})}


@pytest.mark.slow
def test_a_failing_reader_costs_only_that_file(process, readers):
    reasons = {"crash": "reader_failed", "grow": "too_large_to_parse", "raise": "reader_failed"}
    for body, reason in (reasons | {"refuse": "file_encrypted"}).items():
        reading = read_apart(process, body, "text/x-notes", readers=readers)
        assert (reading.kind, reading.problem) == ("other", reason)
    reading = read_apart(process, "fine", "text/x-notes", readers=readers)
    assert (reading.kind, reading.title, paths(reading.links)) == ("file", "Notes", "/a")


def test_a_reader_that_hangs_is_ended(readers):
    process = ReaderProcess(timeout=0.5, max_memory=300_000_000)
    assert read_apart(process, "hang", "text/x-notes", readers=readers).problem == "too_slow_to_parse"
    process.close()


@pytest.mark.slow
def test_a_file_gives_way_to_a_page_when_both_need_the_memory(process, readers, tmp_path):
    files = ReaderProcess(timeout=50, max_memory=300_000_000, gives_way_to=process)
    with ThreadPoolExecutor(2) as threads:
        try:
            file = threads.submit(read_apart, files, str(tmp_path / "file"), "text/x-notes", readers=readers)
            until((tmp_path / "file").exists, "the file holds its memory")
            page = threads.submit(read_apart, process, str(tmp_path / "page"), "text/x-notes", readers=readers)
            until(lambda: (tmp_path / "page").exists() and not files.memory(), "only the page holds memory", 20)
        finally:
            (tmp_path / "go-on").touch()
        assert (file.result().title, page.result().title) == ("Notes", "Notes")
    files.close()
