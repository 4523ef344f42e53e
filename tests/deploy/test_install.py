"""Installs and upgrades on a real API server, with warnings as errors."""

import shutil
import uuid

import pytest

from devtools.kubernetes import CHART, Cluster, Refused, pod_specs
from devtools.programs import ROOT

pytestmark = pytest.mark.programs

KINDS = "deployments,statefulsets,configmaps,services,persistentvolumeclaims,networkpolicies,poddisruptionbudgets"
SCALED = {service: {"autoscaling": {"enabled": True}} for service in ("fetcher", "parser", "archiver")}
EVERYTHING = SCALED | {
    "settings": {
        "kafka": {"bootstrap_servers": "bootstrap.kafka.svc:9093"},
        "output": {"path": "s3://bucket/crawls", "object_store": {"endpoint": "http://10.1.2.3:9000"}},
        "http": {"allow_networks": ["10.8.0.0/16"]},
    },
    "image": {"pullSecrets": ["pull"]},
    "credentials": {"existingSecret": "mine", "kafka": "broker", "store": "bucket", "fetcher": "proxy"},
    "common": {
        "volumes": [{"name": "ca", "secret": {"secretName": "ca"}}],
        "volumeMounts": [{"name": "ca", "mountPath": "/ca"}],
        "tolerations": [{"key": "crawl", "operator": "Exists"}],
        "podLabels": {"team": "web"},
    },
    "control": {"replicas": 2},
    "browserPool": {"enabled": True},
    "serviceMonitor": {"enabled": True, "labels": {"release": "monitoring"}},
    "prometheusRule": {"enabled": True, "labels": {"release": "monitoring"}},
}
CUSTOM_KINDS = {
    "ServiceMonitor": ("monitoring.coreos.com", "v1"),
    "PrometheusRule": ("monitoring.coreos.com", "v1"),
    "ScaledObject": ("keda.sh", "v1alpha1"),
}


def definition(kind, group, version):
    """Makes the kind known. The operators' own definitions would check its fields too."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        for kind, (group, version) in CUSTOM_KINDS.items():
            running.create(definition(kind, group, version))
        running.kubectl("wait", "--for=condition=Established", "customresourcedefinitions", "--all", "--timeout=120s")
        yield running


@pytest.fixture
def namespace(cluster):
    return cluster.create_namespace(f"test-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def deploy(cluster, namespace):
    def deploy(values, release="hostwise"):
        return cluster.helm("upgrade", "--install", release, CHART, "--namespace", namespace, values=values)

    return deploy


def rolled(objects):
    workloads = (item["metadata"] for item in objects.values() if item["kind"] in ("Deployment", "StatefulSet"))
    return {metadata["name"].removeprefix("hostwise-") for metadata in workloads if metadata["generation"] > 1}


def test_the_chart_lints(cluster):
    assert "0 chart(s) failed" in cluster.helm("lint", "--strict", CHART, values=EVERYTHING)


def test_a_pod_that_breaks_the_restricted_profile_is_noticed(deploy):
    with pytest.raises(Refused, match="PodSecurity"):
        deploy({"parser": {"volumes": [{"name": "node", "hostPath": {"path": "/srv"}}]}})


def test_an_upgrade_keeps_secrets_and_volumes_and_rolls_only_for_new_settings(cluster, namespace, deploy):
    assert "hostwise submit" in deploy({})
    before = cluster.objects(namespace, f"{KINDS},secrets")
    deploy({})
    assert rolled(cluster.objects(namespace, KINDS)) == set()
    deploy({"settings": {"politeness": {"delay": 2}}})
    after = cluster.objects(namespace, f"{KINDS},secrets")
    assert rolled(after) == {"control", "status", "frontier", "fetcher", "parser", "archiver"}
    for name in ("StatefulSet/hostwise-status", "StatefulSet/hostwise-frontier", "StatefulSet/hostwise-kafka"):
        assert after[name]["metadata"]["uid"] == before[name]["metadata"]["uid"]

    cluster.helm("uninstall", "hostwise", "--namespace", namespace)
    deploy({})
    again = cluster.objects(namespace, "secrets,persistentvolumeclaims")
    assert before["Secret/hostwise"]["data"] == after["Secret/hostwise"]["data"] == again["Secret/hostwise"]["data"]
    output = "PersistentVolumeClaim/hostwise-output"
    assert again[output]["metadata"]["uid"] == before[output]["metadata"]["uid"]
    assert "deletionTimestamp" not in again[output]["metadata"]


def test_what_the_topics_depend_on_cannot_change(cluster, namespace, deploy):
    deploy({})
    before = cluster.objects(namespace, KINDS)
    for settings, refusal in [
        ({"kafka": {"partitions": 12}}, "kafka.partitions cannot change from 24 to 12"),
        ({"politeness": {"queue_mode": "ip"}}, "queue_mode cannot change from host to ip"),
        ({"kafka": {"topic_prefix": "other"}}, "topic_prefix cannot change"),
        ({"kafka": {"bootstrap_servers": "kafka:9092"}}, "from the trial broker to your own Kafka"),
    ]:
        with pytest.raises(Refused, match=refusal):
            deploy({"settings": settings})
    assert cluster.objects(namespace, KINDS) == before


def test_every_option_installs_and_upgrades(cluster, namespace, deploy):
    assert "24 browsers" in deploy(EVERYTHING)
    assert len(cluster.objects(namespace, "horizontalpodautoscalers,servicemonitors,prometheusrules")) == 5
    cluster.kubectl("scale", "deployment/hostwise-fetcher", "--replicas=5", "--namespace", namespace)
    deploy(EVERYTHING | {"autoscaler": {"kind": "keda", "prometheusUrl": "http://prometheus:9090"}})
    objects = cluster.objects(namespace, "deployments,scaledobjects,horizontalpodautoscalers")
    assert objects["Deployment/hostwise-fetcher"]["spec"]["replicas"] == 5
    assert [item["kind"] for item in objects.values() if item["kind"] != "Deployment"] == ["ScaledObject"] * 3


@pytest.mark.parametrize("release", ["a" * 33, "a" * 53, "2026", "web.crawl"])
def test_pods_are_admitted_whatever_the_release_is_called(cluster, namespace, deploy, release):
    cluster.kubectl("create", "serviceaccount", "default", "--namespace", namespace)
    deploy({"browserPool": {"enabled": True}}, release)
    workloads = cluster.objects(namespace, "deployments,statefulsets").values()
    assert len(workloads) == 8
    cluster.create({"apiVersion": "v1", "kind": "List", "items": [first_pod(item) for item in workloads]})


def first_pod(workload):
    """What the missing controller would make."""
    name, pod = workload["metadata"]["name"], workload["spec"]["template"]
    pod["metadata"] |= {"name": f"{name}-0", "namespace": workload["metadata"]["namespace"]}
    if claims := workload["spec"].get("volumeClaimTemplates"):
        pod["metadata"]["labels"]["controller-revision-hash"] = f"{name}-0123456789"
        pod["spec"]["volumes"].append({"name": claims[0]["metadata"]["name"], "emptyDir": {}})
    return {"apiVersion": "v1", "kind": "Pod", **pod}


@pytest.mark.parametrize("variant", ["trial", "own-kafka"])
def test_the_plain_manifests_apply_and_new_settings_roll_the_pods(cluster, namespace, tmp_path, variant):
    folder = shutil.copytree(ROOT / "deploy/k8s/manifests" / variant, tmp_path / variant)
    kustomization = folder / "kustomization.yaml"
    kustomization.write_text(kustomization.read_text().replace("namespace: hostwise", f"namespace: {namespace}"))
    cluster.kubectl("apply", "--server-side", "--kustomize", folder)
    with (folder / "settings.yaml").open("a") as settings:
        settings.write("retry: {max_attempts: 5}\n")
    cluster.kubectl("apply", "--server-side", "--kustomize", folder)

    objects = cluster.objects(namespace, KINDS)
    assert rolled(objects) == {"control", "status", "frontier", "fetcher", "parser", "archiver"}
    mounted = pod_specs(objects)["status"]["volumes"][0]["configMap"]["name"]
    assert "max_attempts" in objects[f"ConfigMap/{mounted}"]["data"]["settings.yaml"]
