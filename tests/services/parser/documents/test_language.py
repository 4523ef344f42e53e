import pytest

from hostwise_parser.documents.language import detect_language, language_tag


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The tables are worked out a year ahead, and it is the harbour master that checks them.", "en"),
        ("Dredging in berth seven finished yesterday, following several weeks of stormy weather.", "en"),
        ("Home\nLogin\nDie Gezeitentafeln werden ein Jahr im Voraus berechnet und dann am Pegel geprüft.", "de"),
        ("Les tables des marées sont calculées un an à l'avance, puis vérifiées par le capitaine du port.", "fr"),
        ("Las tablas de mareas se calculan con un año de antelación y el capitán del puerto las revisa.", "es"),
        ("Таблицы приливов составляют на год вперёд, и капитан порта сверяет их с показаниями приборов.", "ru"),
        ("潮汐表は一年前に計算され、港長が検潮器の値と照らし合わせます。", "ja"),
        ("Home", None),
        ("", None),
        ("12 345 678 90 12 345 678 90 12 345 678 90", None),
    ],
)
def test_language(text, expected):
    assert detect_language(text) == expected


@pytest.mark.parametrize(
    ("stated", "expected"), [("zh-Hant", "zh-Hant"), ("en_US", "en-US"), ("{{lang}}", None), ("und", None)]
)
def test_only_a_language_tag_is_believed(stated, expected):
    assert language_tag(stated) == expected
