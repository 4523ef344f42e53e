"""`helm test`: serves two pages, has the release crawl them, and deletes the job."""

import json
import subprocess
import sys
import threading
import time
import urllib.request
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

ORIGIN = sys.argv[1]
JOB = f"helm-test-{uuid.uuid4().hex[:8]}"
# `noindex` keeps the pages out of the release's documents and search index.
HEAD = '<!doctype html><meta name="robots" content="noindex"><title>Test</title>'
PAGES = {f"/{JOB}/": f'{HEAD}<a href="next">Next</a>', f"/{JOB}/next": f"{HEAD}<p>The end"}


class Site(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = PAGES.get(self.path, "").encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def wait_for_service() -> None:
    """The Service takes a moment to lead to this pod. Not every network lets a pod reach itself through one."""
    for _ in range(15):
        with suppress(OSError), urllib.request.urlopen(f"{ORIGIN}/{JOB}/", timeout=2):
            return
        time.sleep(1)


def hostwise(*words: str, job: str = "") -> str:
    return subprocess.run(["hostwise", *words], input=job, stdout=subprocess.PIPE, text=True, check=True).stdout


server = ThreadingHTTPServer(("", urlsplit(ORIGIN).port or 80), Site)
threading.Thread(target=server.serve_forever, daemon=True).start()
wait_for_service()
hostwise("submit", "--wait", "--job", "-", job=json.dumps({"id": JOB, "seeds": [f"{ORIGIN}/{JOB}/"]}))
statuses = json.loads(hostwise("jobs", "show", JOB))["counts"]["statuses"]
if statuses != {"FETCHED": len(PAGES)}:
    sys.exit(f"expected {len(PAGES)} pages, and got {statuses}:\n{hostwise('urls', '--job', JOB)}")
hostwise("jobs", "delete", JOB)
print(f"crawled {len(PAGES)} pages")
