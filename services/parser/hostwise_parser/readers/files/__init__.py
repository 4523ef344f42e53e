"""Reads PDF, office and other files with the reader plug-in for their media type. This runs in a child process."""

from functools import cache

from hostwise_core.plugins.readers import File, FileContent, Reader, UnreadableFile
from hostwise_parser.readers import media_types
from hostwise_parser.readers.options import ReadOptions
from hostwise_parser.readers.references import References
from hostwise_schemas.reasons import Reason


def read_file(data: bytes, charset: str | None, references: References, options: ReadOptions) -> None:
    reading = references.reading
    entry = (options.readers or {}).get(reading.media_type)
    reader = _plugin(entry.model_dump_json()) if entry else _built_in(reading.media_type)
    try:
        content = reader.read(File(references.url, reading.media_type, data, charset, options.max_text))
        content = FileContent.model_validate_json(content.model_dump_json())  # a plug-in may have set anything
    except UnreadableFile as error:
        reading.note_problem(error.reason[:100], str(error))
        return
    except MemoryError:
        raise
    except Exception as error:
        reading.note_problem(Reason.READER_FAILED, f"{type(reader).__name__} raised {type(error).__name__}: {error}")
        return
    reading.kind = "file"
    if content.reason:
        reading.note_problem(content.reason[:100], "a part of it was not read")
    reading.title, reading.text = " ".join(content.title.split()), content.text
    reading.author, reading.published, reading.language = content.author, content.published, content.language
    if options.markdown:
        reading.markdown = content.markdown
    for link in content.outlinks:
        references.add_link(references.resolve(link.url), link.text[:1000])


def _built_in(media_type: str) -> Reader:
    if media_type == media_types.PDF:
        from hostwise_parser.readers.files.pdf import PdfReader

        return PdfReader()
    if media_type == media_types.MARKDOWN:
        from hostwise_parser.readers.files.markdown import MarkdownReader

        return MarkdownReader()
    from hostwise_parser.readers.files.office import OfficeReader

    return OfficeReader()


@cache
def _plugin(entry: str) -> Reader:
    from hostwise_config.plugin_loading import load_plugins
    from hostwise_config.settings.plugins import PluginEntry

    return load_plugins([PluginEntry.model_validate_json(entry)], Reader, "plugins.readers")[0]  # type: ignore[type-abstract]
