"""How the process ends."""

import subprocess
import sys

import pytest

SCRIPT = """
import atexit, os, confluent_kafka
from hostwise_cli import main

class Client:
    def __del__(self, write=os.write):
        write(1, b"torn down")

def run():
    atexit.register(print, "handler", end="")
    {ending}

client, main._run = Client(), run
main.main()
"""


@pytest.mark.parametrize(
    ("ending", "status"),
    [("pass", 0), ("raise SystemExit", 0), ("raise SystemExit(2)", 2), ("raise SystemExit('why')", 1), ("1 / 0", 1)],
)
def test_a_process_that_has_used_kafka_keeps_its_status_and_is_not_torn_down(ending, status):
    done = subprocess.run([sys.executable, "-c", SCRIPT.format(ending=ending)], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "handler")
