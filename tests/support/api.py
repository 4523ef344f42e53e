"""Calls control's API, and checks each exchange against the OpenAPI description."""

import http.client
import json
import re
from collections import namedtuple
from contextlib import closing
from functools import cache

from jsonschema import Draft202012Validator

from hostwise_control.api import openapi

Answer = namedtuple("Answer", "status value headers")

description = cache(openapi.describe)


def check(value, schema):
    Draft202012Validator(schema | {"components": description()["components"]}).validate(value)


def operation_of(method, target):
    for path, methods in description()["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), target.partition("?")[0]) and method.lower() in methods:
            return methods[method.lower()]
    return None


class Api:
    """`succeeded` has the ids of the operations that have answered 200."""

    def __init__(self, port, token=None):
        self.port, self.url, self.succeeded = port, f"http://127.0.0.1:{port}", set()
        self._headers = {"Authorization": f"Bearer {token}".encode()} if token else {}

    def send(self, method, target, body=None, headers=None):
        """A dict or a list is sent as JSON."""
        data = json.dumps(body) if isinstance(body, dict | list) else body
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, target, data, self._headers | (headers or {}))
            reply = connection.getresponse()
            kind, value = reply.headers.get_content_type(), reply.read()
        if kind.endswith("json"):
            value = [json.loads(line) for line in value.splitlines()] if "ndjson" in kind else json.loads(value)
        answer = Answer(reply.status, value, reply.headers)
        if operation := operation_of(method, target):
            self._check(operation, body, kind, answer)
        return answer

    def ok(self, method, target, body=None):
        answer = self.send(method, target, body)
        assert answer.status == 200, answer.value
        return answer.value

    def _check(self, operation, body, kind, answer):
        promised = operation["responses"][str(answer.status)]
        if answer.status == 200:
            self.succeeded.add(operation["operationId"])
            if isinstance(body, dict):
                check(body, operation["requestBody"]["content"]["application/json"]["schema"])
        else:
            promised = description()["components"]["responses"][promised["$ref"].rpartition("/")[2]]
        if "json" not in kind:
            assert kind in promised["content"] or f"{kind.partition('/')[0]}/*" in promised["content"]
            return
        for value in answer.value if "ndjson" in kind else [answer.value]:
            check(value, promised["content"][kind]["schema"])
