import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hostwise_config.jobs.job_input import JobInput
from hostwise_config.jobs.seeds import parse_seed, read_seed_file
from hostwise_config.settings import Settings
from hostwise_core.errors import InputError

WEB = frozenset({"http", "https"})
A, B = "https://a.example/", "https://b.example/x"


@pytest.mark.parametrize(
    ("value", "url", "metadata"),
    [
        (b"\xef\xbb\xbfhttps://a.example\r\n", A, {}),
        (A.encode("utf-16"), A, {}),
        (" “A.example” ", A, {}),
        ("\u202ahttps://a.example/\u202c\u2060", A, {}),
        ("<https://a.example/#top>", A, {}),
        ('"https:\\/\\/a.example"', A, {}),
        ("https://a.example/ # the archive", A, {}),
        ("localhost:8000/x", "https://localhost:8000/x", {}),
        ("[::1]:81", "https://[::1]:81/", {}),
        ("bücher.example/a b", "https://xn--bcher-kva.example/a%20b", {}),
        ("a.example/?to=http://b.example", f"{A}?to=http://b.example", {}),
        (f"{A}\tk=1\t\tk=2=3\tl=", A, {"k": ["1", "2=3"], "l": ""}),
        ('{"url": "a.example", "metadata": {"n": 1}, "v": 1}', A, {"n": 1}),
    ],
)
def test_seeds_as_people_write_them(value, url, metadata):
    seed = parse_seed(value, WEB)
    assert (seed.url, seed.metadata) == (url, metadata)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("", "no URL"),
        ("hello", "not a URL"),
        ("12345", "not a URL"),
        ("seeds.txt", "file name"),
        ("ftp://a.example/", "scheme ftp"),
        ("https://https://a.example", "host"),
        ("https://a.example:99999/", "port"),
        (f"{A} {B}", "more than a URL"),
        (f"{A}\n{B}", "more than a URL"),
        (f"{A}\tTitle", "not key=value"),
        ("https://me:hunter2@a.example/", "basic_auth"),
        ("me:hunter2@a.example", "basic_auth"),
        ("https://me:hunter2@", "not a valid URL"),
        (b"\xff\x00", "not UTF-8"),
        (f"{A}a\0b", "control character"),
        ('{"url": ', "not valid JSON"),
        ('{"url": "a.example", "max_pages": 5, "scope": {}}', "no key 'max_pages', 'scope'"),
        ('{"url": "a.example", "v": 2}', '"v"'),
        ('{"link": "a.example"}', '"url"'),
        ('{"url": "a.example", "refetch": "no"}', '"refetch"'),
    ],
)
def test_bad_seeds_name_the_cause(value, cause):
    with pytest.raises(InputError, match=cause) as error:
        parse_seed(value, WEB)
    assert "hunter2" not in str(error.value)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([b"", b"http://", b"{", b'"\\', b"a.example/"]), st.binary(max_size=12))
def test_any_bytes_give_a_seed_or_a_cause(start, rest):
    try:
        assert parse_seed(start + rest, WEB).url.startswith("http")
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("text", "seeds", "bad_lines"),
    [
        (f"# list\n\n{A}\nnonsense\n  {B},\n", [(A, {}), (B, {})], [4]),
        (f"URL\n{A}\n{B},y", [(A, {}), (f"{B},y", {})], []),
        (f'name,url\n"One, two",{A}\n,\n# off\n,{B}', [(A, {"name": "One, two"}), (B, {})], []),
        (f'url,note\n{A},"two\nlines"\n{B},x,y', [(A, {"note": "two\nlines"})], [4]),
        (f'url,note\n{A},"open\n{B},x', [(B, {"note": "x"})], [2]),
        (f"sep=;\nOur sites;\nSeed URL;Owner\n{A};me", [(A, {"Owner": "me"})], [2]),
        (f"site\turl\nb.example\t{A}", [(A, {"site": "b.example"})], []),
        (f"Titel;Adresse\nEins;{A}", [(A, {"Titel": "Eins"})], []),
        (f"#,url\n1,{A}", [(A, {"#": "1"})], []),
        (f"{A} Home page\n{B}    Title\n{A}  # note\n{B} y\tk=a/  b", [(A, {}), (f"{B}%20y", {"k": "a/  b"})], [1, 2]),
        (f"{A},Title\n{B}", [(B, {})], [1]),
        (f'{A}\tk=a, b\n{{"url": "{B}", "job": "j"}}', [(A, {"k": "a, b"}), (B, {})], []),
    ],
)
def test_seed_files(tmp_path, text, seeds, bad_lines):
    path, bad = tmp_path / "seeds", []
    path.write_text(text)
    assert [(seed.url, seed.metadata) for seed in read_seed_file(path, WEB, bad.append)] == seeds
    assert [message.partition(": ")[0] for message in bad] == [f"{path}:{line}" for line in bad_lines]


def test_a_listed_seed_that_names_another_job_is_refused(tmp_path, caplog):
    (path := tmp_path / "seeds").write_text(f'{{"url": "{A}", "job": "mine"}}\n{{"url": "{B}", "job": "other"}}')
    assert [seed.url for seed in JobInput(Settings(), [], {"id": "mine"}, path).seeds()] == [A]
    assert "its \"job\" is 'other'" in caplog.text


def test_a_list_whose_last_line_is_not_utf_8_is_refused_before_any_seed_is_taken(tmp_path):
    (path := tmp_path / "seeds").write_bytes((f"{A}\n" * 5000 + "https://пример.example/").encode("cp1251"))
    with pytest.raises(InputError, match="is not UTF-8"):
        JobInput(Settings(), [], None, path)


def test_a_json_array_is_refused_as_one(tmp_path):
    (path := tmp_path / "seeds").write_text(f'[\n  {{\n    "url": "{A}"\n  }}\n]')
    with pytest.raises(InputError, match="is a JSON array"):
        list(read_seed_file(path, WEB, print))


def test_a_column_of_email_addresses_is_not_the_urls(tmp_path):
    (path := tmp_path / "seeds.csv").write_text("Nom;Courriel;Page\nAda;ada@b.example;a.example\n")
    assert [seed.url for seed in read_seed_file(path, WEB, pytest.fail)] == [A]
