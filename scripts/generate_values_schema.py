"""Writes the chart's values.schema.json, from values.yaml and the settings model."""

import json
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic import BaseModel

from hostwise_config.settings import Settings

CHART = Path(__file__).resolve().parents[1] / "deploy/k8s/chart"
SERVICES = ("control", "status", "frontier", "fetcher", "parser", "archiver")

Schema = dict[str, Any]

TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
PORT = {"type": "integer", "minimum": 1, "maximum": 65535}
TEXT_MAP = {"type": "object", "additionalProperties": {"type": "string"}}
RULES = {"type": "array", "items": {"type": "object", "minProperties": 1}}

# Where the default's type does not say enough. A key is the end of a dotted path.
STRICTER: dict[str, Schema] = {
    "annotations": TEXT_MAP,
    "autoscaler.kind": {"enum": ["hpa", "keda"]},
    "cpu": {"type": ["string", "number"]},
    "labels": TEXT_MAP,
    "networkPolicy.broker": RULES,
    "networkPolicy.proxies": RULES,
    "networkPolicy.store": RULES,
    "nodeSelector": TEXT_MAP,
    "podAnnotations": TEXT_MAP,
    "podLabels": TEXT_MAP,
    "pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]},
    "pullSecrets": {"type": "array", "items": {"type": "string"}},
    "replicas": {"type": "integer", "minimum": 0},
    "resources": {"type": "object"},
    "service.type": {"enum": ["ClusterIP", "NodePort", "LoadBalancer"]},
    "size": {"type": "string", "pattern": r"^[0-9.]+[KMGTP]i?$"},
    "terminationGracePeriodSeconds": {"type": "integer", "minimum": 15},
}

# The settings that the templates read. Of the rest the program checks the values, which take many forms.
READ_BY_THE_CHART: dict[str, Schema] = {
    "api.port": PORT,
    "kafka.bootstrap_servers": {"type": "string"},
    "kafka.partitions": {"type": "integer", "minimum": 1},
    "kafka.topic_prefix": {"type": "string", "pattern": "^[A-Za-z0-9._-]{1,200}$"},
    "metrics.port": PORT,
    "output.path": {"type": "string", "pattern": "^(/.|(?:s3a?|gs|az|azure|abfss?|adl)://.)"},
    "state.path": {"type": "string", "pattern": "^/."},
}


def closed(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def from_default(value: Any, path: str = "") -> Schema:
    for ending, schema in STRICTER.items():
        if path.endswith(f".{ending}"):
            return schema
    if isinstance(value, dict) and value:
        return closed({key: from_default(item, f"{path}.{key}") for key, item in value.items()})
    return {"type": TYPES[type(value)]} | ({"minimum": 1} if type(value) is int else {})


def from_setting(annotation: Any, path: str = "") -> Schema:
    if path in READ_BY_THE_CHART:
        return READ_BY_THE_CHART[path]
    origin = get_origin(annotation)
    if origin is Literal:
        return {"enum": list(get_args(annotation))}
    if origin in (tuple, dict):
        return {"type": "array" if origin is tuple else "object"}
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        return closed({key: from_setting(field.annotation, f"{path}.{key}".lstrip(".")) for key, field in fields})
    return {}


def render() -> str:
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    for service in SERVICES:
        values[service] |= values["common"]
    values["global"] = {}  # Helm adds it to a subchart
    schema = from_default(values)
    schema["properties"]["settings"] = from_setting(Settings)
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": "Written by `make generate`."}
    return json.dumps(header | schema, indent=2) + "\n"


if __name__ == "__main__":
    (CHART / "values.schema.json").write_text(render())
