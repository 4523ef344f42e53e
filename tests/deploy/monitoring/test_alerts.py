"""The alert rules, on made-up series."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from devtools.kubernetes import CHART
from devtools.programs import ROOT, require

CASES = Path(__file__).with_name("alert_cases.yaml")


@pytest.mark.programs
def test_alerts_fire_when_they_should_and_only_then():
    done = subprocess.run([require("promtool"), "test", "rules", CASES], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_case_and_advice():
    (group,) = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    alerts = {rule["alert"] for rule in group["rules"]}
    checks = [check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == alerts
    guide = (ROOT / "docs/guides/operate-a-cluster.md").read_text()
    assert set(re.findall(r"^### (Hostwise\w+)", guide, re.MULTILINE)) == alerts
