"""Writes the chart's values.schema.json, from values.yaml and the settings model."""

import json
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from hostwise_config.settings import Settings
from hostwise_runtime.topology import SERVICES
from hostwise_schemas import units
from hostwise_schemas.job_file import Defaults

CHART = Path(__file__).resolve().parents[1] / "deploy/k8s/chart"

Schema = dict[str, Any]

TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
PORT = {"type": "integer", "minimum": 1, "maximum": 65535}
DIGEST = {"type": "string", "pattern": "^(sha256:[0-9a-f]{64})?$"}
TEXT_MAP = {"type": "object", "additionalProperties": {"type": "string"}}
RULES = {"type": "array", "items": {"type": "object", "minProperties": 1}}

# Where the default's type does not say enough. A key is the end of a dotted path.
STRICTER: dict[str, Schema] = {
    "annotations": TEXT_MAP,
    "autoscaler.kind": {"enum": ["hpa", "keda"]},
    "cloudIdentity": {"enum": ["", "gke", "eks"]},
    "cpu": {"type": ["string", "number"]},
    "digest": DIGEST,
    "imageDigest": DIGEST,
    "labels": TEXT_MAP,
    "networkPolicy.broker": RULES,
    "networkPolicy.proxies": RULES,
    "networkPolicy.store": RULES,
    "nodeSelector": TEXT_MAP,
    "podAnnotations": TEXT_MAP,
    "podLabels": TEXT_MAP,
    "podSecurityContext": {"type": "object"},
    "pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]},
    "pullSecrets": {"type": "array", "items": {"type": "string"}},
    "replicas": {"type": "integer", "minimum": 0},
    "resources": {"type": "object"},
    "securityContext": {"type": "object"},
    "service.type": {"enum": ["ClusterIP", "NodePort", "LoadBalancer"]},
    "size": {"type": "string", "pattern": r"^[0-9.]+[KMGTP]i?$"},
    "terminationGracePeriodSeconds": {"type": "integer", "minimum": 15},
}

NUMBER = r"[-+]?[0-9_]*\.?[0-9]+(e[-+]?[0-9]+)?"
TIME = f"{NUMBER} *({'|'.join(units._SECONDS)})"
UNITS = {units._seconds: TIME, units._interval: f"{TIME}|never", units._size: f"{NUMBER} *({'|'.join(units._BYTES)})"}

# The settings that the templates read, and so need in one form.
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


class SettingsSchema(GenerateJsonSchema):
    """Accepts the spellings that the program does, such as `2h`, and the text that `--set delay=0.5` gives."""

    def int_schema(self, schema: Any) -> Schema:
        return or_text(super().int_schema(schema), r"^ *[-+]?[0-9_]+ *$")

    def float_schema(self, schema: Any) -> Schema:
        return or_text(super().float_schema(schema), f"^ *{NUMBER} *$")

    def bool_schema(self, schema: Any) -> Schema:
        return or_text(super().bool_schema(schema), "(?i)^(true|false|yes|no|on|off)$")

    def function_before_schema(self, schema: Any) -> Schema:
        inner, function = super().function_before_schema(schema), schema["function"]["function"]
        if function is str:
            return {"anyOf": [inner, {"enum": [float(each) for each in inner["enum"] if each[0].isdigit()]}]}
        if spelling := UNITS.get(function):
            return inner | {"type": ["number", "string"], "pattern": f"(?i)^ *({spelling}) *$"}
        if "json_schema_input_schema" not in schema and inner.get("type") == "object":
            return inner | {"type": ["object", "string"]}  # a plug-in can be given by its name alone
        return inner

    def default_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def or_text(schema: Schema, pattern: str) -> Schema:
    return schema | {"type": [schema["type"], "string"], "pattern": pattern}


def inlined(schema: Any, definitions: Schema) -> Any:
    """Without references or descriptions, so that Helm's errors are short."""
    if isinstance(schema, list):
        return [inlined(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    prose = [key for key in ("title", "description", "format") if isinstance(schema.get(key), str)]
    return {key: inlined(value, definitions) for key, value in schema.items() if key not in (*prose, "$defs")}


def from_model(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema(schema_generator=SettingsSchema)
    return inlined(schema, schema.get("$defs", {}))


def settings_schema() -> Schema:
    schema = from_model(Settings)
    schema["properties"]["defaults"] = from_model(Defaults)
    for path, stricter in READ_BY_THE_CHART.items():
        section, key = path.split(".")
        schema["properties"][section]["properties"][key] = stricter
    return schema


def render() -> str:
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    for service in SERVICES:
        values[service] |= values["common"]
    values["global"] = {}  # Helm adds it to a subchart
    schema = from_default(values)
    schema["properties"]["settings"] = settings_schema()
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": "Written by `make generate`."}
    return json.dumps(header | schema, indent=2) + "\n"


if __name__ == "__main__":
    (CHART / "values.schema.json").write_text(render())
