"""Writes the plain manifests for `kubectl apply -k`, from the chart."""

from pathlib import Path
from typing import Any

import yaml

from devtools.kubernetes import render

MANIFESTS = Path(__file__).resolve().parents[1] / "deploy/k8s/manifests"
NOTICE = "# Written from the chart by `make generate`.\n"
SETTINGS = "hostwise-settings"

# A Secret that is committed is no secret, so the user makes it.
CREDENTIALS = {"credentials": {"existingSecret": "hostwise"}}
VARIANTS = {
    "trial": CREDENTIALS,
    "own-kafka": CREDENTIALS | {"settings": {"kafka": {"bootstrap_servers": "kafka.example.org:9092"}}},
}


def without_helm(item: dict[str, Any]) -> dict[str, Any]:
    del item["metadata"]["labels"]["app.kubernetes.io/managed-by"]
    item["metadata"].pop("annotations", None)
    item.get("spec", {}).get("template", {}).get("metadata", {}).get("annotations", {}).pop("checksum/settings", None)
    return item


def variant_files(values: dict[str, Any]) -> dict[str, str]:
    objects = render(values)
    del objects["Pod/hostwise-test"]  # for `helm test`
    # Kustomize names the ConfigMap after its content, which rolls the pods as the chart's checksum does.
    settings = objects.pop(f"ConfigMap/{SETTINGS}")["data"]["settings.yaml"]
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "hostwise", "labels": restricted}}
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "namespace": "hostwise",
        "resources": ["resources.yaml"],
        "configMapGenerator": [{"name": SETTINGS, "files": ["settings.yaml"]}],
    }
    resources = [namespace, *(without_helm(objects[name]) for name in sorted(objects))]
    return {
        "kustomization.yaml": yaml.safe_dump(kustomization, sort_keys=False),
        "resources.yaml": yaml.safe_dump_all(resources, sort_keys=False),
        "settings.yaml": settings.rstrip() + "\n",
    }


def files() -> dict[Path, str]:
    return {
        MANIFESTS / variant / name: NOTICE + text
        for variant, values in VARIANTS.items()
        for name, text in variant_files(values).items()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
