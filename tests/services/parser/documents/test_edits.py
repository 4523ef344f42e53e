import pytest

from hostwise_parser.documents.edits import markdown_after_edit

TEXT, MARKDOWN = "Menu\nHelp\nWrite to a@b.test *now*", "# Help\n\nWrite to a@b.test \\*now\\*"


@pytest.mark.parametrize(
    ("text", "markdown", "expected"),
    [
        (TEXT.replace("a@b.test", "[x]"), MARKDOWN, "Menu\n\nHelp\n\nWrite to \\[x\\] \\*now\\*"),
        (TEXT.replace("a@b.test", "[x]"), "# Its own", "# Its own"),
        (TEXT.replace("Menu", "").upper() + " and more", MARKDOWN, MARKDOWN),
        ("", MARKDOWN, MARKDOWN),
        ("Other", None, None),
    ],
)
def test_markdown_does_not_bring_back_what_was_removed(text, markdown, expected):
    assert markdown_after_edit(TEXT, text, MARKDOWN, markdown) == expected
