"""Writes schemas/json/ from the pydantic models: one JSON Schema for each topic, the job file and the API."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from hostwise_control.api.openapi import describe
from hostwise_runtime.kafka.wire import adapter
from hostwise_runtime.topology import TOPICS
from hostwise_schemas.job_file import JobFile

FOLDER = Path(__file__).parent.parent / "schemas" / "json"


def schemas() -> dict[str, str]:
    kinds = {topic.value: adapter(topic) for topic in TOPICS} | {"job-file": TypeAdapter(JobFile)}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    found = {f"{name}.json": dialect | kind.json_schema() for name, kind in kinds.items()}
    return {
        name: json.dumps(schema, indent=2) + "\n" for name, schema in (found | {"openapi.json": describe()}).items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in schemas().items():
        (FOLDER / name).write_text(text)
