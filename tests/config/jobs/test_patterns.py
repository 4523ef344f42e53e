import re

import pytest

from hostwise_core.patterns import compile_pattern


@pytest.mark.parametrize("source", ["a|ab", r"(?i)A\w", r"(?!b).*", r"(.)\1", "a{,2}b", r"b\Z", "é+"])
@pytest.mark.parametrize("method", ["fullmatch", "match", "search"])
def test_both_engines_answer_as_python_does(source, method):
    texts = ["", "a", "ab", "aab", "ba", "éé"]
    expected = [bool(getattr(re, method)(source, text)) for text in texts]
    assert [getattr(compile_pattern(source), method)(text) for text in texts] == expected


@pytest.mark.parametrize("source", ["(?P<x>é)(z)?", "(?<!q)(?P<x>é)(z)?"])
def test_replacement(source):
    assert compile_pattern(source).sub(r"ü\1\2\g<x>\\", "aébé") == "aüéé\\büéé\\"


@pytest.mark.parametrize("source", ["(a+)+b", r"(?=a)(a|aa)+\1\d"])
def test_runaway_patterns_end(source):
    assert not compile_pattern(source).fullmatch("a" * 5000)


@pytest.mark.parametrize("source", ["(", "*.pdf", "((a{999}){999}){999}"])
def test_bad_patterns_are_refused(source):
    with pytest.raises(ValueError, match="regex"):
        compile_pattern(source)
