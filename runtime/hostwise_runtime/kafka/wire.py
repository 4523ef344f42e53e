"""Messages as bytes: JSON, except that a fetch result's bodies follow its JSON as they are."""

from functools import cache
from typing import Annotated, get_args

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from hostwise_core.topics import Topic
from hostwise_runtime.topology import TOPICS
from hostwise_schemas.base import FORMAT, Message, json_of
from hostwise_schemas.crawldb import Outcome
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Fetched
from hostwise_schemas.jobs import Job
from hostwise_schemas.reasons import Reason

Headers = list[tuple[str, str | bytes | None]]


class WireError(ValueError):
    """The text names no value, since one could be a secret."""


@cache
def adapter(topic: Topic) -> TypeAdapter[Message]:
    messages = TOPICS[topic].messages
    if get_args(messages):
        messages = Annotated[messages, Field(discriminator="type")]
    return TypeAdapter(messages)


def encode(message: Message) -> bytes:
    if isinstance(message, Document):
        return json_of(message, exclude=None if message.stored_at else {"stored_at"})
    text = json_of(message, exclude_none=True)
    if not isinstance(message, Fetched) or not message.capture:
        return text
    body = message.capture.body
    return b"".join((text, b"\n%d\n" % len(body), body, message.rendered.body if message.rendered else b""))


def headers_of(message: Message | None) -> Headers | None:
    """So that a consumer or a connector can route a message without parsing it."""
    if message is None:
        return None
    fields = vars(message)
    headers: Headers = [("type", fields.get("type") or type(message).__name__.lower()), ("v", str(message.v))]
    subject = vars(message.request) if isinstance(message, Fetched) else fields
    job = message.id if isinstance(message, Job) else subject.get("job") or fields.get("close_job")
    return [*headers, ("job", job)] if job else headers


def decode(topic: Topic, value: bytes) -> Message:
    end = value.find(b"\n") if topic is Topic.FETCHED else -1
    try:
        message = adapter(topic).validate_json(value if end < 0 else value[:end])
    except ValidationError as error:
        first = error.errors()[0]
        raise WireError(f"{'.'.join(map(str, first['loc'])) or 'the value'}: {first['msg']:.200}") from None
    if message.v > FORMAT:
        raise WireError(f"it has format {message.v}, and this version reads up to {FORMAT}")
    if isinstance(message, Fetched) and message.capture and end >= 0:
        start = value.find(b"\n", end + 1) + 1
        if not value[end + 1 : start - 1].isdigit():
            raise WireError("the body's length is missing")
        stop = start + int(value[end + 1 : start - 1])
        if stop > len(value):
            raise WireError("the body is cut short")
        message.capture.body = value[start:stop]
        if message.rendered:
            message.rendered.body = value[stop:]
    return message


def outcome_for_poison(value: bytes, service: str, reason: str) -> Outcome | None:
    """Ends the URL that a message was about, if that much of it can be read."""
    try:
        fields = from_json(value.partition(b"\n")[0])
        request = fields.get("request", fields)
        identity = {name: request[name] for name in ("job", "profile", "url", "turn", "revision") if name in request}
        if fields.get("aside") or fields.get("reason") == Reason.INTERNAL_ERROR:
            return None
        return Outcome(**identity, result="ERROR", reason=Reason.INTERNAL_ERROR, message=reason[:500], source=service)
    except (ValueError, AttributeError, TypeError):
        return None
