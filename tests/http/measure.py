"""Prints the client's CPU time per request against nginx on loopback.

Usage: PYTHONPATH=tests python tests/http/measure.py
"""

import asyncio
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from hostwise_schemas.seed_settings import SeedSettings
from support.client import Client
from support.ports import free_port, is_free
from support.programs import require

CONNECTIONS, REQUESTS, ROUNDS = 16, 250, 5
CONFIG = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; keepalive_requests 1000000; default_type text/html; root .;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{
    listen 127.0.0.1:{port};
    location /chunked {{ ssi on; }}
    location /cookie {{ add_header Set-Cookie "id=1; Path=/"; }}
  }}
}}"""


async def cost(web, url):
    seed = SeedSettings()

    async def fetch():
        for _ in range(REQUESTS):
            assert (await web.session(url, "", url, seed).send(url)).size == 14_000

    start = time.process_time()
    await asyncio.gather(*(fetch() for _ in range(CONNECTIONS)))
    return (time.process_time() - start) / (CONNECTIONS * REQUESTS) * 1e6


def main(folder):
    port = free_port()
    (folder / "nginx.conf").write_text(CONFIG.format(port=port))
    with subprocess.Popen([require("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            while is_free(port) and nginx.poll() is None:
                time.sleep(0.01)
            with closing(Client(folder)) as client:
                for name in ("plain", "chunked", "cookie"):
                    (folder / name).write_bytes(b"x" * 14_000)
                    costs = [client.run(cost(client.web, f"http://127.0.0.1:{port}/{name}")) for _ in range(ROUNDS)]
                    print(f"{name}: {statistics.median(costs):.0f} µs")
        finally:
            nginx.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
