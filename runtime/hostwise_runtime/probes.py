"""Serves /metrics, /healthz and /readyz from a thread."""

import threading
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, disable_created_metrics, generate_latest

from hostwise_runtime.health import Health
from hostwise_runtime.listening import listen


def serve_probes(address: str, port: int, services: Sequence[Health]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._reply(200, generate_latest(), CONTENT_TYPE_LATEST)
            elif path in ("/healthz", "/readyz"):
                failing = [each for each in services if not (each.alive if path == "/healthz" else each.ready)]
                text = "".join(f"{each.service}: {each.problem or 'not ready'}\n" for each in failing) or "ok\n"
                self._reply(503 if failing else 200, text.encode())
            else:
                self._reply(404, b"try /metrics, /healthz or /readyz\n")

        def _reply(self, status: int, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        def handle_error(self, request: object, client_address: object) -> None:
            pass  # a prober that hung up

    disable_created_metrics()  # type: ignore[no-untyped-call]
    server = Server(("", 0), Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listen(address, port, "metrics.port")
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
    return server
