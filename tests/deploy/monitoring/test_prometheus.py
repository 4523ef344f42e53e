"""A real Prometheus scrapes a crawl on Kafka, and is asked every query that is shipped."""

import json
import re
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from devtools.crawlers import SERVICES, Cluster, until
from devtools.kubernetes import CHART, render
from devtools.ports import reserve_port
from devtools.programs import ROOT, require
from devtools.web import Reply, Web, page

pytestmark = [pytest.mark.programs, pytest.mark.slow]

ALERTS = CHART / "files/alerts.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
SITE = {"/": page("/a", "/missing", "/broken"), "/a": page(), "/broken": Reply(status=500)}


class Prometheus:
    def __init__(self, port):
        self._url = f"http://127.0.0.1:{port}"
        self._when = {}

    def get(self, path, **query):
        with urllib.request.urlopen(f"{self._url}/api/v1/{path}?{urlencode(query)}") as reply:
            return json.load(reply)["data"]

    def values(self, query, **when):
        return [float(series["value"][1]) for series in self.get("query", query=query, **self._when | when)["result"]]

    def wait_for(self, query):
        def answered():
            with suppress(OSError):
                return self.values(query)

        until(answered, query)

    def stop_the_clock(self):
        """Later queries ask about one moment at which every target had a fresh, successful scrape. A scrape that
        takes over a second fails, and hides all the target's series until the next."""
        began = time.time()

        def sound_moment():
            moment = time.time()
            self.wait_for(f"count(timestamp(up) > {moment}) == {len(SERVICES)}")  # no earlier scrape is under way
            return self.values(f"count(timestamp(up) > {began} and up == 1) == {len(SERVICES)}", time=moment) and moment

        self._when = {"time": until(sound_moment, "every service has been scraped")}


@contextmanager
def scraping(cluster):
    """With the labels that the chart's ServiceMonitor gives."""
    targets = [
        {"targets": [f"127.0.0.1:{port}"], "labels": {"namespace": "hostwise", "container": name, "service": "metrics"}}
        for name, port in cluster.metrics_ports.items()
    ]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "hostwise-metrics", "honor_labels": True, "static_configs": targets}],
    }
    (cluster.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    port = reserve_port()
    own_files = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]  # Debian's build defaults to the system's
    command = [require("prometheus"), *own_files, f"--web.listen-address=127.0.0.1:{port}", "--log.level=warn"]
    with subprocess.Popen(command, cwd=cluster.folder) as process:
        try:
            yield Prometheus(port)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(broker, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("scraped"), broker.address, replicas=SERVICES) as running:
        yield running


@pytest.fixture(scope="module")
def prometheus(cluster):
    """After one small crawl. `at_start` has the names of the series from before it."""
    with scraping(cluster) as server, Web(SITE) as web:
        server.wait_for("count(hostwise_owned_partitions > 0) == 6")
        server.wait_for("hostwise_jobs")
        server.at_start = set(server.get("label/__name__/values"))
        cluster.crawl(web.origins[0])
        server.wait_for('hostwise_jobs{state="FINISHED"} == 1')
        server.wait_for("rate(hostwise_status_outcomes_total{status='ERROR'}[1m])")
        server.wait_for("hostwise_archiver_files_closed_total > 0")
        server.stop_the_clock()
        yield server


def unanswered(prometheus, queries):
    """Those that give no series, or one that is not a number."""
    assert queries
    return [query for query in queries if not (values := prometheus.values(query)) or "nan" in map(str, values)]


def test_the_figures_are_the_crawls(prometheus):
    expected = {
        'sum(hostwise_urls{status="FETCHED"})': 2,
        'sum(hostwise_urls{status="ERROR",reason="http_client_error"})': 1,
        "sum(hostwise_urls_pending)": 0,
        'sum(hostwise_fetcher_requests_total{result="5xx"})': 3,
        "sum(hostwise_fetcher_robots_fetches_total)": 1,
        "sum(hostwise_fetcher_download_seconds_count)": 7,  # with the probe after two failures
        "sum(hostwise_fetcher_queue_wait_seconds_count)": 6,
        "sum(hostwise_archiver_documents_total)": 2,
    }
    assert {query: prometheus.values(query)[0] for query in expected} == expected


@pytest.mark.usefixtures("prometheus")
def test_every_service_exports_sound_and_documented_metrics(cluster):
    manual = (ROOT / "docs/metrics.md").read_text()
    for service in SERVICES:
        text = cluster.get(service, "/metrics")
        done = subprocess.run([require("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        own = [family for family in text_string_to_metric_families(text) if family.name.startswith("hostwise_")]
        assert [family.name for family in own if f"`{family.name}" not in manual] == []
        assert "127.1." not in text


def test_every_query_of_the_grafana_dashboard_has_an_answer(prometheus):
    text = (ROOT / "deploy/monitoring/hostwise.json").read_text()
    for variable, value in {"$namespace": "hostwise", "$__rate_interval": "10m", "$__range": "1h"}.items():
        text = text.replace(variable, value)
    dashboard = json.loads(text)
    panels = [panel for panel in dashboard["panels"] if panel["type"] != "row"]
    assert {panel["datasource"]["uid"] for panel in panels} == {"prometheus"}
    assert unanswered(prometheus, [target["expr"] for panel in panels for target in panel["targets"]]) == []
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", dashboard["templating"]["list"][0]["query"]).groups()
    assert prometheus.get(f"label/{label}/values", **{"match[]": metric}) == ["hostwise"]


def test_every_alert_would_fire_at_a_threshold_that_is_always_met(prometheus):
    def always(query):
        query = re.sub(r"[<>] [\d.]+", "!= -1", query)
        return re.sub(r" offset \w+", "", query).replace("unless", "and")

    selectors = [found for rule in RULES for found in re.findall(r"hostwise_\w+(?:{.*?})?", rule["expr"])]
    assert unanswered(prometheus, selectors + [always(rule["expr"]) for rule in RULES]) == []


def test_the_series_that_alerts_count_exist_before_the_first_event(prometheus):
    needed = {name for rule in RULES for name in re.findall(r"hostwise_\w+", rule["expr"])}
    assert needed - prometheus.at_start <= {"hostwise_status_outcomes_total"}  # its absence counts as no answers


def test_the_rules_run_and_none_fires_on_a_sound_crawl(prometheus):
    (group,) = prometheus.get("rules")["groups"]
    assert {(rule["health"], rule["state"] == "firing") for rule in group["rules"]} == {("ok", False)}


def test_every_query_for_keda_gives_one_number(prometheus):
    values = {service: {"autoscaling": {"enabled": True}} for service in ("fetcher", "parser", "archiver")}
    objects = render(values | {"autoscaler": {"kind": "keda", "prometheusUrl": "http://prometheus"}})
    triggers = [trigger for item in objects.values() for trigger in item.get("spec", {}).get("triggers", ())]
    queries = [trigger["metadata"]["query"] for trigger in triggers if trigger["type"] == "prometheus"]
    assert unanswered(prometheus, queries) == []
    assert [len(prometheus.values(query)) for query in queries] == [1, 1, 1, 1]
