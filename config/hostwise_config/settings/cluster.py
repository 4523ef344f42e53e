"""Settings for running as services."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, SecretStr, field_validator, model_validator

from hostwise_core.section import Section
from hostwise_core.topics import Topic
from hostwise_schemas.units import Interval, Seconds, Size

Port = Annotated[int, Field(ge=0, le=65535)]


class TopicLimits(Section):
    retention: Interval | None = None
    """In place of `kafka.retention`."""
    max_size: Size | None = None
    """Of all its partitions together, for each copy. Past it the oldest messages go, read or not. 0 is no cap."""


class Kafka(Section):
    bootstrap_servers: str = "localhost:9092"
    """Brokers, as `host:port` separated by commas."""
    topic_prefix: str = Field(default="hostwise", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    """Topics are named `PREFIX.seeds` and so on. Consumer groups and transactional ids share the prefix."""
    partitions: PositiveInt = 24
    """Per topic, and so the most replicas of a service that have work. Only the first `topics create` uses it."""
    replication_factor: int = Field(default=-1, ge=-1)
    """For the topics that are created. -1 is the broker's default."""
    retention: Interval = 604_800
    """How long topics that are not compacted keep a message. -1 is for ever."""
    topics: dict[str, TopicLimits] = Field(default_factory=dict)
    """By topic, such as `fetched`, its own `retention` and `max_size`. Not for compacted topics."""
    keep_fetched: Interval = 300
    """How long `fetched` keeps a message that the parser and the archiver are done with. -1 is for its retention."""
    tombstone_retention: Seconds = 86_400
    """How long compacted topics keep a deletion. A local store that is older is rebuilt."""
    session_timeout: Seconds = Field(default=30, gt=0)
    """How long a silent replica keeps its partitions."""
    connect_timeout: Seconds = 10
    """How long a command or a starting service waits for a broker."""
    max_message_size: Size = Field(default=900_000, gt=0)
    """Larger bodies and documents pass through the output store."""
    on_data_loss: Literal["stop", "continue"] = "stop"
    """What a service does, after logging an error, when retention has deleted messages that it had not read."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """How brokers are reached."""
    ca_file: Path | None = None
    """The authority that signed the brokers' certificates, if not a public one."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] = "PLAIN"
    """With a SASL protocol. `AWS_MSK_IAM` needs the extra `aws`, and uses the usual AWS credentials."""
    aws_region: str | None = None
    """With `AWS_MSK_IAM`. By default the one in the brokers' names."""
    token_provider: str | None = None
    """With `OAUTHBEARER`: a `module:function` that returns a token and the Unix time at which it expires."""
    sasl_username: str | None = None
    """With a SASL protocol."""
    sasl_password: SecretStr | None = None
    """With a SASL protocol."""
    properties: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """Any librdkafka properties, given to every client."""

    @field_validator("topics")
    @classmethod
    def _known_topics(cls, topics: dict[str, TopicLimits]) -> dict[str, TopicLimits]:
        if unknown := [name for name in topics if name not in list(Topic)]:
            raise ValueError(f"expected one of the topics {', '.join(Topic)}, not {unknown[0]!r}")
        return topics


class State(Section):
    path: Path = Path("state")
    """On Kafka, a local folder for a service's store. It can always be rebuilt."""
    cache_size: Size = 33_554_432
    """The store's block cache."""


class Token(Section):
    token: SecretStr = Field(min_length=1)
    """The bearer token."""
    access: Literal["read", "own"]
    """`read` reads everything. `own` starts jobs, and steers and reads only those."""


class Api(Section):
    port: Port = 8080
    """Where control listens: on loopback, or on every address if a token is set."""
    url: str | None = None
    """Where commands find control."""
    token: SecretStr | None = None
    """The bearer token that the API asks for, and that commands send."""
    tokens: dict[str, Token] = Field(default_factory=dict)
    """By name, further tokens, each with its `token` and its `access`: `read` or `own`."""
    advertised_url: str | None = None
    """Where other control replicas reach this one. By default its own address and `api.port`."""
    max_request_size: Size = 16_000_000
    """The largest request body."""

    @model_validator(mode="after")
    def _tokens_differ(self) -> Self:
        if self.tokens and not self.token:
            raise ValueError("api.tokens needs api.token, without which the API is open to all on this machine")
        if len({self.token, *(each.token for each in self.tokens.values())}) <= len(self.tokens):
            raise ValueError("api.token and each of api.tokens must differ")
        return self


class Jobs(Section):
    allow: tuple[Literal["ignore_robots", "delay", "proxy"], ...] = ("ignore_robots",)
    """On Kafka, what a job may loosen. Embedded, the job decides."""
    max_active_seeds: PositiveInt = 10_000
    """Seeds with limits of their own that one job crawls at once. The rest wait on disk."""


class Secrets(Section):
    key: SecretStr | None = None
    """On Kafka, encrypts the passwords and cookies in jobs. Without it a job that has one is refused."""


class Metrics(Section):
    port: Port | None = None
    """Serves /metrics, /healthz and /readyz. 9464 for a service, and off when embedded. 0 is off."""
    address: str | None = None
    """Where that port is opened. Every address for a service, and loopback when embedded."""
    interval: Seconds = Field(default=10, gt=0)
    """How often metrics sinks are written to."""
    max_jobs: int = Field(default=50, ge=0)
    """How many jobs get series of their own, running ones first. The rest are added up."""


class Log(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    """The least that is logged."""
