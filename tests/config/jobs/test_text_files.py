import pytest

from hostwise_config.text_files import read_lines, read_text
from hostwise_core.errors import InputError

LINES = ["https://example.org/café", "", "# – end"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_way_of_saving_reads_alike(tmp_path, encoding, ending):
    path = tmp_path / "file"
    path.write_bytes(ending.join(LINES).encode(encoding))
    assert list(read_lines(path)) == LINES
    assert read_text(path) == "\n".join(LINES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"PK\x03\x04", "save it as CSV"),
        (b"\xff\xfea", "is not UTF-8"),
        *(("пример.example".encode(name), "Save it as UTF-8") for name in ("cp1251", "utf-16-le", "utf-32")),
    ],
)
def test_the_cause_is_named(tmp_path, content, cause):
    path = tmp_path / "seeds"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"seeds: .*{cause}"):
        read_text(path)
