"""Runs a command, and prints its status, seconds, seconds of CPU and peak megabytes, workers included."""

import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path


def resident_kb(root: int) -> int:
    """What a process and its children hold now. They map the same libraries, which count once."""
    own, mapped = 0, 0
    with suppress(OSError):  # not Linux, or one has just ended
        for process in (root, *Path(f"/proc/{root}/task/{root}/children").read_text().split()):
            sizes = dict(re.findall(r"Rss(\w+):\s+(\d+)", Path(f"/proc/{process}/status").read_text()))
            own, mapped = own + int(sizes.get("Anon", 0)), max(mapped, int(sizes.get("File", 0)))
    return own + mapped


def main() -> None:
    start, peak_kb = time.perf_counter(), 0
    root = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid

    def watch() -> None:
        nonlocal peak_kb
        while True:
            peak_kb = max(peak_kb, resident_kb(root))
            time.sleep(0.03)

    threading.Thread(target=watch, daemon=True).start()
    _, status, usage = os.wait4(root, 0)
    largest = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        status,
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        max(largest, peak_kb * 1024) / 1e6,
    )


if __name__ == "__main__":
    main()
