"""Process-wide settings for a crawl. Only the command applies them, never the Python API."""

import gc
import os
import resource
from contextlib import suppress


def tune_process() -> None:
    # A crawl makes many short-lived objects and hardly any cycles, so the default threshold is mostly wasted scans.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    gc.enable()
    # numpy would start a busy thread on every core, here and in each worker, for products that are too small to share.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 65_536 if hard < 0 else min(hard, 65_536)), hard))
