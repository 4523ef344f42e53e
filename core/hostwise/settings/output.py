"""Settings for what is written."""

from hostwise.settings.section import Section


class Output(Section):
    path: str = "output"
    """On Kafka, a folder or an object-store URL such as `s3://bucket/crawls`."""
