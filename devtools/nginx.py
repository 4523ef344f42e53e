"""A real nginx on loopback."""

import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devtools.programs import require

_CONFIG = """daemon off; {user} pid nginx.pid; error_log error.log; events {{}}
http {{
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  types {{ text/html html; text/css css; image/png png; }}
  access_log off;
  server {{ listen 127.0.0.1:{port} {listen}; {server} }}
}}"""


@contextmanager
def nginx(folder: Path, listen: str, server: str) -> Iterator[int]:
    """Gives the port. nginx inherits a socket that already listens, so there is nothing to wait for."""
    folder.mkdir(parents=True, exist_ok=True)
    user = "user root root;" if os.geteuid() == 0 else ""  # or its worker could not read the folder
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port, descriptor = listener.getsockname()[1], listener.fileno()
        (folder / "nginx.conf").write_text(_CONFIG.format(user=user, port=port, listen=listen, server=server))
        command = [require("nginx"), "-p", folder, "-e", "error.log", "-c", "nginx.conf"]
        process = subprocess.Popen(command, env=os.environ | {"NGINX": f"{descriptor};"}, pass_fds=[descriptor])
    with process:
        try:
            yield port
        finally:
            process.terminate()
