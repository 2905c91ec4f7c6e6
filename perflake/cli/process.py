"""Settings for a process that parses files and then ends. A library must not make these for its caller."""

import os
import sys
from contextlib import suppress
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

may_leave = False  # only the program's own entry point allows it


def tune(jobs: int | None) -> None:
    """Call it before Polars is imported, which reads its variables once."""
    if jobs:
        os.environ["POLARS_MAX_THREADS"] = str(jobs)
    # Each batch needs the memory that the last one freed, and getting it back from the kernel is slow.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:1000,muzzy_decay_ms:0,narenas:1")
    with suppress(OSError):  # huge pages save most page faults; without them the allocator would warn
        if "[madvise]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
            os.environ.setdefault("POLARS_THP", "1")
    with suppress(OSError, AttributeError):  # glibc only
        import ctypes

        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 48 << 20)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # pyarrow imports NumPy, whose idle threads spin
    sys.setswitchinterval(0.0003)  # a thread that returns from Polars should not wait long for its turn


def leave(status: int) -> None:
    """End at once. Freeing every object one by one would take a tenth of a small ingest's time."""
    if not may_leave:
        return
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
