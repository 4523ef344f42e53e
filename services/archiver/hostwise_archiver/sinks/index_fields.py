"""The fields that `index.fields` adds to an indexed document."""

import re
from collections.abc import Mapping
from typing import Any

_ONE_VALUE = re.compile(r"(.+)\[([0-9]{1,9})\]")


def further_fields(sources: Mapping[str, str], document: Mapping[str, Any]) -> dict[str, Any]:
    """`sources` are by field. A field whose source has no value is left out."""
    values = {**document, **{f"metadata.{key}": value for key, value in document["metadata"].items()}}
    fields: dict[str, Any] = {}
    for field, source in sources.items():
        if source in values:
            fields[field] = values[source]
        elif source.endswith("*"):
            start = source.removesuffix("*")
            matching = ((key, value) for key, value in values.items() if key.startswith(start))
            named = ((field.removesuffix("*") + key.removeprefix(start), value) for key, value in matching)
            # Pages choose these names, so they must not replace the document's own.
            fields |= {name: value for name, value in named if name.partition(".")[0] not in document}
        elif (one := _ONE_VALUE.fullmatch(source)) and one[1] in values:
            listed = value if isinstance(value := values[one[1]], list) else [value]
            if int(one[2]) < len(listed):
                fields[field] = listed[int(one[2])]
    return fields
