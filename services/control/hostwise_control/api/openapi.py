"""The API's OpenAPI description."""

import re
from typing import Any

from pydantic import TypeAdapter

from hostwise_control.api import endpoints
from hostwise_core.version import __version__

_ERRORS = {
    "400": "The request is wrong.",
    "401": "The token is missing or wrong.",
    "403": "No token is set, and the request came from another web page or under another name than localhost.",
    "404": "There is no such job, file or exclusion.",
    "409": "The job's state does not allow it.",
    "413": "The request is larger than api.max_request_size.",
    "500": "Control failed. Its log says why.",
    "503": "Control is starting or has lost the broker. Try again.",
}
_PARAMETERS = {
    "replayed": "`true` includes the letters that have been replayed.",
    "job": "A job's id, percent-encoded.",
    "action": "`seal` says that no more seeds will come for a job that was submitted as `open`.",
    "url": "A URL. For `explain`, one with no scheme means https or else http.",
    "status": "Statuses, with commas between them. Also `waiting`, `set_aside`, `refused` and `failed`.",
    "reason": "Reasons, with commas between them. Plug-ins give their own, so an unknown one is not an error.",
    "host": "Only this host and its subdomains.",
    "search": "Only URLs that hold this text, in any case.",
    "after": "The last URL of the page before. It needs `job`.",
    "limit": "The most URLs to list.",
    "folder": "The part of a file's name before the slash.",
    "name": f"The rest of a file's name, or a download: {', '.join(endpoints.DOWNLOADS)}.",
    "domain": "A host, with its subdomains.",
    "substring": "Text that a URL holds.",
    "regex": "An expression that a whole URL matches.",
}
_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}


def describe() -> dict[str, Any]:
    inputs: list[Any] = [(each.operation, "serialization", each.reply_type) for each in endpoints.ALL]
    inputs += [(each.operation, "validation", each.body_type) for each in endpoints.ALL if each.body]
    schemas, shared = TypeAdapter.json_schemas(inputs, ref_template="#/components/schemas/{model}")
    errors = {code: {"$ref": f"#/components/responses/{code}"} for code in _ERRORS}
    paths: dict[str, dict[str, Any]] = {}
    for each in endpoints.ALL:
        described = {} if each.reply is bytes else {"schema": schemas[each.operation, "serialization"]}
        content = {each.streams or "application/json": described}
        operation = {
            "operationId": each.operation,
            "summary": each.summary,
            "parameters": [
                *(_parameter(name, "path", required=True) for name in re.findall(r"{(\w+)}", each.path)),
                *(_parameter(name, "query", required=name in each.required) for name in each.required + each.optional),
            ],
            "responses": {"200": {"description": "Done.", "content": content}, **errors},
        }
        if each.body:
            body = {"application/json": {"schema": schemas[each.operation, "validation"]}}
            operation["requestBody"] = {"required": True, "content": body}
        paths.setdefault(each.path, {})[each.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hostwise", "version": __version__},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "responses": {
                code: {"description": text, "content": {"application/json": {"schema": _ERROR}}}
                for code, text in _ERRORS.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _parameter(name: str, place: str, *, required: bool) -> dict[str, Any]:
    schema = {"type": "string", **({"enum": list(endpoints.ACTIONS)} if name == "action" else {})}
    return {"name": name, "in": place, "required": required, "description": _PARAMETERS[name], "schema": schema}
