"""Starts or stops a throwaway Kafka broker on 127.0.0.1, for `make kafka-up` and `make kafka-down`."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import SkipTest

from devtools.broker import Broker
from devtools.ports import is_free
from devtools.programs import TOOLS, locked


def up(folder: Path, port: int) -> None:
    if not running_pid(folder):
        if not is_free(port):
            sys.exit(f"Port {port} is in use. Choose another with `make kafka-up KAFKA_PORT=NUMBER`.")
        shutil.rmtree(folder, ignore_errors=True)
        print("Starting Kafka. The first start downloads it.", file=sys.stderr)
        broker = Broker(folder, port=port).start(detached=True)
        (folder / "pid").write_text(str(broker.pid))
    print(f"Kafka is listening on 127.0.0.1:{port}.", file=sys.stderr)


def down(folder: Path, port: int) -> None:
    if pid := running_pid(folder):
        os.kill(pid, signal.SIGKILL)  # its data goes too, so a clean shutdown would only take longer
        deadline = time.monotonic() + 30
        while (running_pid(folder) or not is_free(port)) and time.monotonic() < deadline:
            time.sleep(0.05)
        print(f"Stopped the broker on port {port} and deleted its data.", file=sys.stderr)
    else:
        print(f"`make kafka-up` has no broker running on port {port}.", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)


def running_pid(folder: Path) -> int | None:
    """Checks the command line too, since a stale id may belong to another process by now."""
    with suppress(FileNotFoundError, ValueError):
        pid = int((folder / "pid").read_text())
        listing = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True, text=True)
        if str(folder / "server.properties") in listing.stdout:
            return pid
    return None


def port_number(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 65536):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 65535")
    return int(text)


def main() -> None:
    actions = {"up": up, "down": down}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("port", type=port_number)
    arguments = parser.parse_args()
    try:
        with locked(f"kafka-{arguments.port}"):
            actions[arguments.action]((TOOLS / "kafka" / str(arguments.port)).resolve(), arguments.port)
    except (SkipTest, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
