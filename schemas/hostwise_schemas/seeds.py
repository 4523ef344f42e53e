"""What users produce to the `seeds` topic."""

from pydantic import ConfigDict, Field

from hostwise_schemas.base import Message, Metadata


class Seed(Message):
    """Plain JSON. A bare URL, or one followed by tab-separated `key=value` pairs, means the same."""

    model_config = ConfigDict(extra="forbid")

    url: str
    job: str | None = None
    """The job to join. Without one it is the standing job `default`."""
    metadata: Metadata = Field(default_factory=dict)
    refetch: bool = False
    """Fetch it again even if it is known."""
