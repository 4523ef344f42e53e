"""The benchmark of main content runs, and scores by words."""

import json
import subprocess
import sys

from devtools.programs import ROOT


def test_it_scores_each_kind(tmp_path):
    html = "<nav>Menu</nav><main><p>High <b>water</b> at noon</main>"
    labels = {"article": "High water at noon", "forum": "High water is late"}
    pages = [{"url": "http://site.test/", "kind": kind, "html": html, "main": main} for kind, main in labels.items()]
    (file := tmp_path / "pages.jsonl").write_text("\n".join(map(json.dumps, pages)))
    shown = subprocess.check_output([sys.executable, "-m", "benchmarks.extraction", file], cwd=ROOT, text=True)
    assert all(row in shown for row in ("| article | 1 | 1.000", "| forum | 1 | 0.500", "| all | 2 | 0.750"))
