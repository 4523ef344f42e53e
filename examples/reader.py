"""A reader that makes documents of e-mail messages."""

from email import message_from_bytes, policy

from hostwise import File, FileContent, Reader, UnreadableFile


class Mail(Reader):
    media_types = ("message/rfc822",)

    def read(self, file: File) -> FileContent:
        message = message_from_bytes(file.content, policy=policy.default)
        body = message.get_body(("plain",))
        if body is None:
            raise UnreadableFile("it has no part in plain text", "no_plain_text")
        return FileContent(title=str(message["subject"] or ""), text=body.get_content().strip())
