"""How to reach an object store."""

from pydantic import Field, SecretStr

from hostwise_core.section import Section
from hostwise_schemas.units import Seconds


class ObjectStore(Section):
    endpoint: str | None = Field(default=None, pattern=r"^https?://")
    """The URL of an S3-compatible server other than Amazon's."""
    region: str | None = None
    """The S3 bucket's region."""
    access_key_id: str | None = None
    """For S3. Without one, credentials come from the `AWS_*` variables or the machine's role."""
    secret_access_key: SecretStr | None = None
    """Goes with `access_key_id`."""
    options: dict[str, SecretStr] = Field(default_factory=dict)
    """Any other obstore configuration keys, such as `session_token`, or those of `gs://` and `az://`."""
    timeout: Seconds = Field(default=30, gt=0)
    """For connecting, for each read, and for each megabyte of an upload."""
    retries: int = Field(default=3, ge=0)
    """Quick further tries of a failed request, before the crawl pauses."""
