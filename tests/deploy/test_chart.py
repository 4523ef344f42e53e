"""What the chart renders, and what it refuses."""

import runpy
import subprocess

import pytest
import yaml

from devtools.kubernetes import CHART, Refused, pod_specs, render
from devtools.programs import ROOT, require
from hostwise_config.settings import Settings
from hostwise_config.settings_loading import load_settings
from hostwise_core.version import __version__
from hostwise_runtime.topology import TOPICS

pytestmark = pytest.mark.programs

SERVICES = {"control", "status", "frontier", "fetcher", "parser", "archiver"}
OWN_KAFKA = {"kafka": {"bootstrap_servers": "kafka.example.org:9092"}}


def settings_of(objects, folder):
    (folder / "settings.yaml").write_text(objects["ConfigMap/hostwise-settings"]["data"]["settings.yaml"])
    return load_settings([folder / "settings.yaml"], environ={})


def test_the_values_schema_is_in_step():
    generated = runpy.run_path(str(ROOT / "scripts/generate_values_schema.py"))["render"]()
    assert (CHART / "values.schema.json").read_text() == generated, "run `make generate`"


def test_the_plain_manifests_are_in_step():
    generated = runpy.run_path(str(ROOT / "scripts/generate_manifests.py"))["files"]()
    committed = {path: path.read_text() for path in (ROOT / "deploy/k8s/manifests").glob("*/*")}
    assert committed == generated, "run `make generate`"


def test_the_chart_has_the_programs_version_and_defaults(tmp_path):
    objects = render()
    assert pod_specs(objects)["fetcher"]["containers"][0]["image"] == f"hostwise:{__version__}"
    settings, defaults = settings_of(objects, tmp_path), Settings()
    assert settings.politeness == defaults.politeness
    assert settings.kafka == defaults.kafka.model_copy(update={"bootstrap_servers": "hostwise-kafka:9092"})


def test_settings_reach_the_program_unchanged(tmp_path):
    given = {
        "http": {"user_agent": 'bot/1.0 (+"a": {{ b }} #c)', "max_body_size": 5_000_000_000},
        "dns": {"hosts": {"*.test": "127.0.0.1", "gone.test": None}},
        "politeness": {"delay": 0.25},
        "output": {"dedup": False},
        "api": {"port": 8000},
    }
    objects = render({"settings": given})
    settings = settings_of(objects, tmp_path).model_dump()
    assert {section: {key: settings[section][key] for key in keys} for section, keys in given.items()} == given
    assert {"name": "api", "containerPort": 8000} in pod_specs(objects)["control"]["containers"][0]["ports"]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"fetcher": {"replcas": 2}}, "replcas"),
        ({"settings": {"politeness": {"dealy": 2}}}, "dealy"),
        ({"settings": {"kafka.partitions": 2}}, "kafka.partitions"),
        ({"settings": {"kafka": {"partitions": 0}}}, "partitions"),
        ({"settings": {"politeness": {"queue_mode": "site"}}}, "queue_mode"),
        ({"settings": {"output": {"path": "relative"}}}, "path"),
        ({"settings": {"metrics": {"port": 0}}}, "port"),
        ({"settings": {"api": {"token": "sesame"}}}, "credentials.existingSecret"),
        ({"settings": {"kafka": {"sasl_password": "sesame"}}}, "credentials.kafka"),
        ({"settings": {"index": {"api_key": "sesame"}}}, "credentials.index"),
        ({"settings": {"index": {"url": "https://me:sesame@search"}}}, "credentials.index"),
        ({"settings": {"proxy": {"url": "http://me:sesame@proxy:3128"}}}, "credentials.fetcher"),
        ({"settings": {"politeness": {"delay": "soon"}}}, "delay"),
        ({"settings": {"politeness": {"connections": 0}}}, "connections"),
        ({"settings": {"http": {"max_body_size": "5 parsecs"}}}, "max_body_size"),
        ({"settings": {"output": {"dedup": "perhaps"}}}, "dedup"),
        ({"settings": {"http": {"allow_networks": "10.0.0.0/8"}}}, "allow_networks"),
        ({"settings": {"kafka": {"topics": {"fetched": {"retension": "1d"}}}}}, "retension"),
        ({"settings": {"kafka": {"topics": {"documnets": {"retention": "1d"}}}}}, "documnets"),
        ({"settings": {"index": {"name": "Pages"}}}, "index.name"),
        ({"settings": {"index": {"fields": {"body": "txet"}}}}, "txet"),
        ({"settings": {"proxy": {"url": "htp://x"}}}, "proxy.url"),
        ({"settings": {"proxy": {"url": "htp://me:sesame@x"}}}, "credentials.fetcher"),
        ({"settings": {"politeness": {"delay": "-1s"}}}, "delay"),
        ({"settings": {"politeness": {"connections": "-2"}}}, "connections"),
        ({"settings": {"http": {"timeout": "0s"}}}, "timeout"),
        ({"settings": {"parser": {"max_memory": 400}}}, "max_memory"),
        ({"settings": {"kafka": {"retention": "-1d"}}}, "retention"),
        ({"settings": {"kafka": {"retention": -2}}}, "retention"),
        ({"settings": {"dns": {"servers": ["dns.example"]}}}, "servers"),
        ({"settings": {"dns": {"hosts": {"a.test": "10.0.0"}}}}, "hosts"),
        ({"settings": {"browser": {"cdp_url": "browser:9222"}}}, "cdp_url"),
        ({"settings": {"defaults": {"time_limit": "soon"}}}, "time_limit"),
        ({"parser": {"resources": {"limts": {"memory": "1Gi"}}}}, "limts"),
        ({"browserPool": {"resources": {"limits": {"memroy": "1Gi"}}}}, "memroy"),
        ({"trialBroker": {"resources": {"limits": {"memory": "1GB"}}}}, "memory"),
        ({"common": {"securityContext": {"readOnlyRootFileSystem": True}}}, "readOnlyRootFileSystem"),
        ({"fetcher": {"securityContext": {"capabilities": {"dorp": ["ALL"]}}}}, "dorp"),
        ({"common": {"podSecurityContext": {"runAsUsr": 5}}}, "runAsUsr"),
        ({"status": {"podSecurityContext": {"runAsUser": "me"}}}, "runAsUser"),
        ({"settings": {"http": {"allow_networks": ["10.0.0.0/33"]}}}, "allow_networks"),
        ({"settings": {"http": {"allow_networks": ["wiki.internal"]}}}, "allow_networks"),
        ({"settings": {"metrics": {"port": 8080}}}, "must differ"),
        ({"settings": {"plugins": {"stages": [{"us": "a:B"}]}}}, "stages"),
        ({"settings": {"defaults": {"max_page": 5}}}, "max_page"),
        ({"settings": {"defaults": {"render": "sometimes"}}}, "render"),
        ({"settings": {"defaults": {"priority": "0.5"}}}, "priority"),
        ({"settings": {"defaults": {"embeds": "no"}}}, "embeds"),
        ({"settings": {"dns": {"servers": "dns.example"}}}, "servers"),
        ({"settings": {"defaults": {"cookies": "/jar/cookies.txt"}}}, "cookies"),
        ({"settings": {"jobs": {"allow": "everything"}}}, "allow"),
        ({"settings": {"http": {"accept_language": False}}}, "accept_language"),
        ({"image": {"digest": "abc"}}, "digest"),
        ({"common": {"terminationGracePeriodSeconds": 5}}, "terminationGracePeriodSeconds"),
        ({"parser": {"autoscaling": {"enabled": True, "minReplicas": 20}}}, "maxReplicas"),
        ({"parser": {"autoscaling": {"enabled": True}}, "autoscaler": {"kind": "keda"}}, "prometheusUrl"),
    ],
)
def test_bad_values_are_refused_by_name(values, named):
    with pytest.raises(Refused, match=named) as refusal:
        render(values)
    assert "sesame" not in str(refusal.value)


def test_the_chart_takes_the_topics_and_ranges_that_the_program_does(tmp_path):
    limits = {topic.value: {"retention": "1d"} for topic, spec in TOPICS.items() if not spec.compacted}
    ranges = ["10.0.0.0/8", "192.168.1.7", "172.16.0.0/255.240.0.0", "fd00::/8", "::1"]
    given = {"kafka": {"topics": limits}, "http": {"allow_networks": ranges}, "index": {"name": "pages-2.b"}}
    assert settings_of(render({"settings": given}), tmp_path).kafka.topics.keys() == limits.keys()
    with pytest.raises(Refused, match="current"):
        render({"settings": {"kafka": {"topics": {"current": {"retention": "1d"}}}}})


def test_the_chart_takes_a_word_for_a_list_and_a_number_for_text(tmp_path):
    given = {
        "robots": {"agents": "citybot"},
        "http": {"allow_hosts": "wiki.internal", "headers": {"DNT": 1}},
        "plugins": {"parse_filters": "domain"},
        "kafka": {"sasl_username": 20270101},
        "output": {"object_store": {"options": {"allow_http": True}}},
        "defaults": {"delay": "0.5", "priority": 0.5, "headers": {"DNT": 1}},
    }
    settings = settings_of(render({"settings": given}), tmp_path)
    assert (settings.robots.agents, settings.plugins.parse_filters[0].use) == (("citybot",), "domain")
    assert (settings.http.allow_hosts, settings.kafka.sasl_username) == (("wiki.internal", "hostwise-test"), "20270101")
    assert settings.http.headers["DNT"].get_secret_value() == "1"
    assert settings.output.object_store.options["allow_http"].get_secret_value() == "true"


def test_each_credential_reaches_only_the_services_that_need_it():
    pods = pod_specs(
        render({"credentials": {"kafka": "broker", "store": "bucket", "fetcher": "proxy", "index": "search"}})
    )
    holders = {}
    for service in SERVICES:
        container = pods[service]["containers"][0]
        keys = [item["valueFrom"]["secretKeyRef"]["key"] for item in container["env"] if "valueFrom" in item]
        for secret in keys + [item["secretRef"]["name"] for item in container["envFrom"]]:
            holders.setdefault(secret, set()).add(service)
        assert pods[service]["initContainers"][0]["envFrom"] == [{"secretRef": {"name": "broker"}}]
    assert holders == {
        "api-token": {"control"},
        "secrets-key": {"control", "fetcher"},
        "broker": SERVICES,
        "bucket": {"control", "fetcher", "parser", "archiver"},
        "proxy": {"fetcher"},
        "search": {"archiver"},
    }


def test_the_archiver_gets_the_authority_of_the_index():
    pod = pod_specs(render({"credentials": {"indexAuthority": "search-ca"}}))["archiver"]
    (volume,) = (each for each in pod["volumes"] if each.get("secret", {}).get("secretName") == "search-ca")
    (mount,) = (each for each in pod["containers"][0]["volumeMounts"] if each["name"] == volume["name"])
    assert {"name": "HOSTWISE_INDEX__CA_FILE", "value": f"{mount['mountPath']}/ca.crt"} in pod["containers"][0]["env"]


def test_no_pod_gets_service_links_or_an_api_token():
    pods = pod_specs(render({"browserPool": {"enabled": True}}))
    assert set(pods) == SERVICES | {"kafka", "browser"}
    assert {(pod["enableServiceLinks"], pod["automountServiceAccountToken"]) for pod in pods.values()} == {
        (False, False)
    }


@pytest.mark.parametrize(
    ("values", "modes", "claim"),
    [
        ({}, ["ReadWriteOnce"], "hostwise-output"),
        ({"settings": OWN_KAFKA}, ["ReadWriteMany"], "hostwise-output"),
        ({"settings": OWN_KAFKA, "output": {"existingClaim": "mine"}}, None, "mine"),
        ({"settings": OWN_KAFKA | {"output": {"path": "s3://bucket/crawls"}}}, None, None),
    ],
)
def test_output_is_shared_by_the_services_that_use_it(values, modes, claim):
    objects = render(values)
    assert objects.get("PersistentVolumeClaim/hostwise-output", {}).get("spec", {}).get("accessModes") == modes
    mounted = {
        service: volume["persistentVolumeClaim"]["claimName"]
        for service, pod in pod_specs(objects).items()
        for volume in pod["volumes"]
        if volume["name"] == "output"
    }
    assert mounted == (dict.fromkeys(("control", "fetcher", "parser", "archiver"), claim) if claim else {})


def test_a_services_values_add_to_the_common_ones():
    common = {"env": [{"name": "A", "value": "1"}], "nodeSelector": {"pool": "crawl"}}
    own = {"env": [{"name": "B", "value": "2"}], "nodeSelector": {"disk": "fast"}}
    pods = pod_specs(render({"common": common, "frontier": own}))
    assert pods["frontier"]["nodeSelector"] == {"pool": "crawl", "disk": "fast"}
    assert pods["frontier"]["containers"][0]["env"][-2:] == common["env"] + own["env"]
    assert pods["parser"]["nodeSelector"] == {"pool": "crawl"}


def test_an_autoscaler_owns_the_replicas_and_stops_at_the_partitions():
    objects = render({"fetcher": {"autoscaling": {"enabled": True}}, "settings": {"kafka": {"partitions": 4}}})
    assert "replicas" not in objects["Deployment/hostwise-fetcher"]["spec"]
    assert objects["HorizontalPodAutoscaler/hostwise-fetcher"]["spec"]["maxReplicas"] == 4


def test_prometheus_accepts_the_alerts_and_kedas_queries(tmp_path):
    values = {service: {"autoscaling": {"enabled": True}} for service in ("fetcher", "parser", "archiver")}
    values |= {
        "autoscaler": {"kind": "keda", "prometheusUrl": "http://prometheus"},
        "prometheusRule": {"enabled": True},
    }
    objects = render(values)
    triggers = [trigger for item in objects.values() for trigger in item.get("spec", {}).get("triggers", ())]
    queries = [trigger["metadata"]["query"] for trigger in triggers if trigger["type"] == "prometheus"]
    assert len(queries) == 4
    rules = objects["PrometheusRule/hostwise"]["spec"]
    assert rules == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    rules["groups"].append({"name": "keda", "rules": [{"record": "signal", "expr": query} for query in queries]})
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    subprocess.run([require("promtool"), "check", "rules", "--lint=none", tmp_path / "rules.yaml"], check=True)


def test_settings_are_taken_in_every_spelling_that_the_program_takes(tmp_path):
    given = {
        "politeness": {"delay": "0.5", "connections": "2"},
        "kafka": {"retention": "never", "topics": {"documents": {"retention": "2D", "max_size": "1.5 GiB"}}},
        "http": {"version": 2, "timeout": "0.5s", "max_download_time": -1, "max_stream_time": "-1", "keep_alive": "0s"},
        "dns": {"servers": ["10.0.0.1:53", "::1", "[::1]:53"], "hosts": {"a.test": "[::1]"}},
        "proxy": {"url": "socks5h://[::1]:1080"},
        "index": {"fields": {"content": "text", "og.*": "metadata.og.*"}},
        "plugins": {"url_filters": ["length", {"use": "depth", "params": {"max_hops": 2}}]},
        "defaults": {"time_limit": "2h", "max_pages": 500, "scope": {"max_hops": 3}},
    }
    settings = settings_of(render({"settings": given}), tmp_path)
    assert (settings.politeness.delay, settings.kafka.retention, settings.http.version) == (0.5, -1, "2")


def test_kubernetes_own_keys_reach_the_pod():
    own = {
        "resources": {"limits": {"cpu": 1.5, "ephemeral-storage": "2Gi", "example.org/gpu": 1, "memory": None}},
        "podSecurityContext": {"supplementalGroups": [5], "seLinuxOptions": {"level": "s0"}, "runAsUser": None},
        "securityContext": {"appArmorProfile": {"type": "RuntimeDefault"}},
    }
    pod = pod_specs(render({"parser": own}))["parser"]
    assert (pod["containers"][0]["resources"]["limits"]["cpu"], pod["securityContext"]["supplementalGroups"]) == (
        1.5,
        [5],
    )


def images(values):
    return {name: pod["containers"][0]["image"] for name, pod in pod_specs(render(values)).items() if name != "kafka"}


def test_an_image_can_be_pinned_or_given_for_one_service():
    digest, own = "sha256:" + "a" * 64, {"image": {"repository": "filters", "tag": "2"}}
    found = images({"image": {"digest": digest}, "parser": own})
    assert found == dict.fromkeys(SERVICES, f"hostwise:{__version__}@{digest}") | {"parser": "filters:2"}


def test_only_what_renders_runs_the_browser_image():
    found = images({"browserPool": {"enabled": True}})
    assert {name for name, image in found.items() if image.endswith("-browser")} == {"browser", "fetcher"}


def test_the_platform_can_choose_the_user():
    ids = dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"))
    own = {"securityContext": {"readOnlyRootFilesystem": False}}
    pods = pod_specs(render({"common": {"podSecurityContext": ids}, "parser": own, "browserPool": {"enabled": True}}))
    for name, pod in pods.items():
        assert pod["securityContext"]["runAsNonRoot"] and ids.keys().isdisjoint(pod["securityContext"])
        assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"] == (name != "parser")


@pytest.mark.parametrize("operator", [False, True])
def test_a_plain_prometheus_finds_the_pods_unless_a_service_monitor_does(operator):
    pod = render({"serviceMonitor": {"enabled": operator}})["StatefulSet/hostwise-status"]["spec"]["template"]
    found = {key: value for key, value in pod["metadata"]["annotations"].items() if key.startswith("prometheus.io")}
    assert found == ({} if operator else {"prometheus.io/scrape": "true", "prometheus.io/port": "9464"})
