"""The metrics that the source declares, against the manual."""

import ast
import re

from devtools.programs import ROOT

BOUNDED_LABELS = {"service", "topic", "status", "reason", "result", "state", "type", "kind", "of"}
CAPPED_LABELS = {"crawl"}  # by metrics.max_jobs


def declared():
    """Read from the source, so that no module can be forgotten."""
    files = [file for folder in ("core", "services", "runtime", "cli") for file in (ROOT / folder).rglob("*.py")]
    for text in (text for file in files if "prometheus_client" in (text := file.read_text())):
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.Call(ast.Name("Counter" | "Gauge" | "Histogram" as kind), [ast.Constant(name), _, *rest]):
                    labels = tuple(ast.literal_eval(rest[0])) if rest else ()
                    yield name + "_total" * (kind == "Counter"), kind.lower(), labels


def test_the_manual_lists_every_metric_with_its_type_and_labels():
    text = (ROOT / "docs/metrics.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (counter|gauge|histogram) \|([^|]*)\|", text, re.MULTILINE)
    assert {(name, kind, tuple(re.findall(r"\w+", labels))) for name, kind, labels in rows} == set(declared())


def test_names_share_a_prefix_and_no_label_grows_with_the_crawl():
    metrics = list(declared())
    assert {name.partition("_")[0] for name, _, _ in metrics} == {"hostwise"}
    assert {label for _, _, labels in metrics for label in labels} <= BOUNDED_LABELS | CAPPED_LABELS
