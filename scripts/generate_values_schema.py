"""Writes the chart's values.schema.json, from values.yaml and the settings model."""

import json
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from hostwise_config.settings import Settings, index, network
from hostwise_runtime.topology import SERVICES, TOPICS
from hostwise_schemas import job_values, units
from hostwise_schemas.documents import Document
from hostwise_schemas.job_file import Defaults

CHART = Path(__file__).resolve().parents[1] / "deploy/k8s/chart"

Schema = dict[str, Any]


def closed(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def kubernetes(**fields: Schema) -> Schema:
    """A null takes away what the chart's defaults give."""
    return closed({name: field | {"type": [*_listed(field["type"]), "null"]} for name, field in fields.items()})


def _listed(types: str | list[str]) -> list[str]:
    return [types] if isinstance(types, str) else types


def matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": pattern}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
PORT = {"type": "integer", "minimum": 1, "maximum": 65535}
DIGEST = {"type": "string", "pattern": "^(sha256:[0-9a-f]{64})?$"}
TEXT_MAP = {"type": "object", "additionalProperties": {"type": "string"}}
RULES = {"type": "array", "items": {"type": "object", "minProperties": 1}}

TEXT, FLAG, ID = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "minimum": 0}
QUANTITIES = {
    "type": "object",
    "propertyNames": {"pattern": "^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$"},
    "additionalProperties": {
        "type": ["string", "number", "null"],
        "pattern": r"^\+?[0-9.]+([numk]|[MGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$",
        "minimum": 0,
    },
}
PROFILE = kubernetes(type=matching("^(RuntimeDefault|Localhost|Unconfined)$"), localhostProfile=TEXT)
EITHER_CONTEXT = {
    "appArmorProfile": PROFILE,
    "runAsGroup": ID,
    "runAsNonRoot": FLAG,
    "runAsUser": ID,
    "seLinuxOptions": kubernetes(level=TEXT, role=TEXT, type=TEXT, user=TEXT),
    "seccompProfile": PROFILE,
}
# Kubernetes drops a key that it does not know, so a misspelt limit or restriction would be missing in silence.
KUBERNETES = {
    "podSecurityContext": kubernetes(
        **EITHER_CONTEXT,
        fsGroup=ID,
        fsGroupChangePolicy=matching("^(OnRootMismatch|Always)$"),
        seLinuxChangePolicy=TEXT,
        supplementalGroups=list_of(ID),
        supplementalGroupsPolicy=TEXT,
        sysctls=list_of(kubernetes(name=TEXT, value=TEXT)),
    ),
    "resources": kubernetes(
        requests=QUANTITIES, limits=QUANTITIES, claims=list_of(kubernetes(name=TEXT, request=TEXT))
    ),
    "securityContext": kubernetes(
        **EITHER_CONTEXT,
        allowPrivilegeEscalation=FLAG,
        capabilities=kubernetes(add=list_of(TEXT), drop=list_of(TEXT)),
        privileged=FLAG,
        procMount=TEXT,
        readOnlyRootFilesystem=FLAG,
    ),
}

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
    "pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]},
    "pullSecrets": {"type": "array", "items": {"type": "string"}},
    "replicas": {"type": "integer", "minimum": 0},
    "service.type": {"enum": ["ClusterIP", "NodePort", "LoadBalancer"]},
    "size": {"type": "string", "pattern": r"^[0-9.]+[KMGTP]i?$"},
    "terminationGracePeriodSeconds": {"type": "integer", "minimum": 15},
    **{name: {"$ref": f"#/definitions/{name}"} for name in KUBERNETES},
}

NUMBER = r"[0-9_]*\.?[0-9]+(e[-+]?[0-9]+)?"
TIME = f"{NUMBER} *({'|'.join(units._SECONDS)})"
UNITS = {
    units._seconds: TIME,
    units._interval: rf"{TIME}|never|-1(\.0+)? *(s|sec)?",
    units._size: f"{NUMBER} *({'|'.join(units._BYTES)})",
}
BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum"}  # pydantic keeps its own names for a bound around a validator
ZERO = matching(r"^ *\+?[0_.]+ *[A-Za-z]* *$")

BYTE = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
IPV4, IPV6 = rf"{BYTE}(\.{BYTE}){{3}}", r"[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*(%\w+)?"
# With a password, the templates refuse it. The schema's error would print it.
PROXY = rf"(?i)@|^ *(({'|'.join(job_values._PROXY_SCHEMES)})://)?(\[{IPV6}\]|[^\s:/?#]+)(:0*[1-9]\d*)?/? *$"

# The settings' validators, as patterns.
CHECKS = {
    index._checked_name: r'^[^-_+.\p{Lu} \\/*?"<>|,#:][^\p{Lu} \\/*?"<>|,#:]*$',
    index._checked_source: rf"^({'|'.join(Document.model_fields)})$|^metadata\.",
    network._address: rf"^({IPV4}|\[?{IPV6}\]?)$",
    network._name_server: rf"^(({IPV4}|\[{IPV6}\])(:\d+)?|{IPV6})$",
    network._network: rf"^({IPV4}(/(3[0-2]|[012]?\d|{IPV4}))?|{IPV6}(/(12[0-8]|1[01]\d|\d?\d))?)$",
}

# The settings that the program checks outside their own types.
CHECKED_ELSEWHERE: dict[str, Schema] = {
    "browser.cdp_url": {"type": ["string", "null"], "pattern": "^(http|ws)s?://"},
    "defaults.browser_state": {"not": TEXT},  # only a job file can name a file
    "defaults.cookies": {"not": TEXT},
    "defaults.proxy": {"pattern": PROXY},
    "kafka.topics": {"propertyNames": {"enum": [topic.value for topic, spec in TOPICS.items() if not spec.compacted]}},
    "proxy.url": {"pattern": PROXY},
}

# The settings that the templates read, and so need in one form.
READ_BY_THE_CHART: dict[str, Schema] = {
    "api.port": PORT,
    "http.allow_networks": list_of(matching(CHECKS[network._network])),
    "kafka.bootstrap_servers": {"type": "string"},
    "kafka.partitions": {"type": "integer", "minimum": 1},
    "kafka.topic_prefix": {"type": "string", "pattern": "^[A-Za-z0-9._-]{1,200}$"},
    "metrics.port": PORT,
    "output.path": {"type": "string", "pattern": "^(/.|(?:s3a?|gs|az|azure|abfss?|adl)://.)"},
    "state.path": {"type": "string", "pattern": "^/."},
}


def from_default(value: Any, path: str = "") -> Schema:
    for ending, schema in STRICTER.items():
        if path.endswith(f".{ending}"):
            return schema
    if isinstance(value, dict) and value:
        return closed({key: from_default(item, f"{path}.{key}") for key, item in value.items()})
    return {"type": TYPES[type(value)]} | ({"minimum": 1} if type(value) is int else {})


class DefaultsSchema(GenerateJsonSchema):
    """Accepts the spellings that the program does, such as `2h`."""

    def function_before_schema(self, schema: Any) -> Schema:
        inner, function = super().function_before_schema(schema), schema["function"]["function"]
        if function is str:
            return {"anyOf": [inner, {"enum": [float(each) for each in inner["enum"] if each[0].isdigit()]}]}
        if spelling := UNITS.get(function):
            sign = {"not": {"type": "number", "exclusiveMaximum": 0, "not": {"const": -1}}}
            timed = inner | {"type": ["number", "string"], "pattern": f"(?i)^ *({spelling}) *$"}
            return timed | sign if function is units._interval else timed
        if "json_schema_input_schema" not in schema and inner.get("type") == "object":
            return inner | {"type": ["object", "string"]}  # a plug-in can be given by its name alone
        return inner

    def function_after_schema(self, schema: Any) -> Schema:
        pattern = CHECKS.get(schema["function"]["function"])
        return super().function_after_schema(schema) | (matching(pattern) if pattern else {})

    def generate_inner(self, schema: Any) -> Schema:
        """Passes over the looser schema that a job file's times and sizes have for editors."""
        if schema.get("type") == "function-before" and schema["function"]["function"] in UNITS:
            return self.function_before_schema(schema)
        return super().generate_inner(schema)

    def default_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class SettingsSchema(DefaultsSchema):
    """Outside `defaults`, the program also takes text for a number, as `--set delay=0.5` gives it, and the reverse."""

    def int_schema(self, schema: Any) -> Schema:
        return or_text(super().int_schema(schema), r"^ *[-+]?[0-9_]+ *$")

    def float_schema(self, schema: Any) -> Schema:
        return or_text(super().float_schema(schema), f"^ *[-+]?{NUMBER} *$")

    def bool_schema(self, schema: Any) -> Schema:
        return or_text(super().bool_schema(schema), "(?i)^(true|false|yes|no|on|off)$")

    def str_schema(self, schema: Any) -> Schema:
        return super().str_schema(schema) | ({} if "pattern" in schema else {"type": ["string", "number"]})

    def dict_schema(self, schema: Any) -> Schema:
        """Only a map takes `true` for text. Elsewhere it is more likely a `no` that Helm has read as false."""
        found = super().dict_schema(schema)
        values = found.get("additionalProperties")
        if isinstance(values, dict) and "pattern" not in values and "string" in _listed(values.get("type", [])):
            values["type"] = ["string", "number", "boolean"]
        return found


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
    kept = {key: inlined(value, definitions) for key, value in schema.items() if key not in (*prose, "$defs")}
    return with_sign_checked(kept) if isinstance(kept.get("pattern"), str) else kept


def with_sign_checked(schema: Schema) -> Schema:
    """A bound applies only to numbers, so text such as `-1s` or `0s` would pass it."""
    schema |= {BOUNDS[key]: schema.pop(key) for key in BOUNDS if key in schema}
    if (least := max(schema.get("minimum", -1), schema.get("exclusiveMinimum", -1))) < 0:
        return schema
    unsigned = schema | {"pattern": schema["pattern"].replace("^ *[-+]?", r"^ *\+?")}
    return unsigned | {"not": ZERO} if least or "exclusiveMinimum" in schema else unsigned


def from_model(model: type[BaseModel], generator: type[GenerateJsonSchema]) -> Schema:
    schema = model.model_json_schema(schema_generator=generator)
    return inlined(schema, schema.get("$defs", {}))


def settings_schema() -> Schema:
    schema = from_model(Settings, SettingsSchema)
    for section in schema["properties"].values():
        for field in section.get("properties", {}).values():
            if field.get("type") == "array":  # a single value counts as a list of one
                del field["type"]
                field |= {"if": {"type": "array"}, "else": field["items"]}
    schema["properties"]["defaults"] = from_model(Defaults, DefaultsSchema)
    for path, stricter in (CHECKED_ELSEWHERE | READ_BY_THE_CHART).items():
        section, key = path.split(".")
        fields = schema["properties"][section]["properties"]
        fields[key] = stricter if path in READ_BY_THE_CHART else fields[key] | stricter
    return schema


def render() -> str:
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    for service in SERVICES:
        values[service] |= values["common"]
    values["global"] = {}  # Helm adds it to a subchart
    schema = from_default(values)
    schema["properties"]["settings"] = settings_schema()
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": "Written by `make generate`."}
    return json.dumps(header | schema | {"definitions": KUBERNETES}, indent=2) + "\n"


if __name__ == "__main__":
    (CHART / "values.schema.json").write_text(render())
