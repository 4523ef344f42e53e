"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict

from hostwise_schemas import descriptions


class Section(BaseModel):
    """A field's docstring is its description in docs/settings.md."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=descriptions.wanted
    )
