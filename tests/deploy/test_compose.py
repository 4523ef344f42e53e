"""The compose file, as far as it can be checked with no container runtime."""

import json
import shutil
import subprocess

import pytest

from devtools.kubernetes import CHART
from devtools.programs import ROOT, require
from hostwise_config.settings_loading import load_settings
from hostwise_core.version import __version__

pytestmark = pytest.mark.programs

FOLDER = ROOT / "deploy/compose"


def test_compose_accepts_the_file_and_the_program_its_settings(tmp_path):
    command = [require("docker-compose"), "--profile", "*", "config", "--format", "json"]
    secrets = {"HOSTWISE_API__TOKEN": "token", "HOSTWISE_SECRETS__KEY": "key", "HOME": str(tmp_path)}
    index = {"HOSTWISE_INDEX__URL": "http://opensearch:9200"}
    done = subprocess.run(command, cwd=FOLDER, env=secrets | index, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]

    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    for name in ("control", "status", "frontier", "fetcher", "parser", "archiver"):
        assert services[name]["image"] == f"hostwise:{__version__}"
        settings = load_settings([FOLDER / "settings.yaml"], environ=services[name].get("environment", {}))
        assert settings.kafka.bootstrap_servers in (FOLDER / "kafka.properties").read_text()
    assert services["archiver"]["environment"] == index and services["opensearch"]["profiles"] == ["search"]


def test_prometheus_accepts_its_configuration(tmp_path):
    for path in (FOLDER / "prometheus.yaml", CHART / "files/alerts.yaml"):
        shutil.copy(path, tmp_path)
    subprocess.run([require("promtool"), "check", "config", tmp_path / "prometheus.yaml"], check=True)
