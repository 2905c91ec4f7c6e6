"""Runs tasks on this machine, in threads or in processes."""

import gc
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Protocol

from perflake.cpus import MOST_THREADS, ingest_threads
from perflake.ingest import formats, limits
from perflake.ingest.find.volumes import LocalVolume
from perflake.ingest.store.stage import Staged
from perflake.ingest.workers.forked import Forked
from perflake.ingest.workers.task import WorkerTask, work

_log = logging.getLogger(__name__)

# Each worker holds a batch in memory, and Polars spreads a batch's work over the CPUs anyway.
MOST_WORKERS = 4
# Importing Polars starts these. They return memory and remove scratch files, and a child needs neither.
_IDLE_THREADS = ("jemalloc_bg", "polars-ooc")


class Executor(Protocol):
    """Where tasks run."""

    workers: int
    batch_share: float  # the part of the usual size that a batch may have

    def run(self, tasks: Iterable[WorkerTask]) -> Iterator[Staged]:
        """Yield the results in the order of the tasks."""


class Threads:
    """Threads of this process."""

    batch_share = 1.0

    def __init__(self, jobs: int | None = None) -> None:
        self.workers = jobs or min(ingest_threads(), MOST_WORKERS)
        if not jobs and 1 < self.workers < MOST_WORKERS:
            self.workers += 1  # one more fills the waits for the disk

    def run(self, tasks: Iterable[WorkerTask]) -> Iterator[Staged]:
        with ThreadPoolExecutor(self.workers, thread_name_prefix="perflake") as pool:
            yield from in_order(tasks, lambda task: pool.submit(work, task), 2 * self.workers)


class Processes:
    """Worker processes, which do not wait for each other's Python as threads do."""

    def __init__(self, forked: Forked, workers: int, threads: Threads) -> None:
        self._forked, self._threads, self.workers = forked, threads, workers
        self.batch_share = min(1.0, max(0.4, 2 / workers))  # together they hold what two would

    def run(self, tasks: Iterable[WorkerTask]) -> Iterator[Staged]:
        tasks = iter(tasks)
        first = list(islice(tasks, 2))
        if len(first) < 2 or not all(map(_suits_a_process, first)):
            yield from self._threads.run(chain(first, tasks))
            return
        # One sender more has the next task ready when a worker is done.
        with ThreadPoolExecutor(self.workers) as here, ThreadPoolExecutor(self.workers + 1) as senders:

            def submit(task: WorkerTask) -> Future[Staged]:
                if _suits_a_process(task):
                    return senders.submit(self._forked.work, task)
                return here.submit(work, task)

            yield from in_order(chain(first, tasks), submit, 2 * self.workers)


@contextmanager
def processes_or_threads(jobs: int | None) -> Iterator[Executor]:
    """Yield processes where forking is safe, which is on Linux before Polars has run anything, else threads.

    Spawned processes would each import everything again, which makes the benchmark's ingests take a third
    to a half more CPU time.
    """
    workers = jobs or min(ingest_threads(), MOST_WORKERS)
    formats.load()
    if workers == 1 or not _may_fork():
        yield Threads(jobs)
        return
    polars_threads = max(1, min(jobs or ingest_threads(), MOST_THREADS) // workers)
    gc.freeze()  # a collection would touch, and so copy, every page that the workers share
    with closing(Forked()) as forked:
        for _ in range(workers):
            forked.add(polars_threads)
        _log.debug("started %d worker processes", workers)
        yield Processes(forked, workers, Threads(jobs))


def _may_fork() -> bool:
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    return sum(not name.startswith(_IDLE_THREADS) for name in names) == 1


def _suits_a_process(task: WorkerTask) -> bool:
    """Only this process has the archives and connections open, and all the CPUs for a huge file."""
    is_local = all(isinstance(file.volume, LocalVolume | None) for file in task.files())
    return is_local and task.store.filesystem is None and not _is_huge(task)


def in_order(
    tasks: Iterable[WorkerTask], submit: Callable[[WorkerTask], Future[Staged]], ahead: int
) -> Iterator[Staged]:
    """Yield the tasks' results, with at most `ahead` of them submitted. An early end clears their files."""
    running: deque[tuple[WorkerTask, Future[Staged]]] = deque()

    def oldest() -> Staged:
        staged = running[0][1].result()  # it stays listed meanwhile, so that Ctrl-C clears its files too
        running.popleft()
        return staged

    try:
        for task in tasks:
            # Two files that are each held whole might not fit in memory together.
            while len(running) >= ahead or (_is_huge(task) and any(_is_huge(other) for other, _ in running)):
                yield oldest()
            running.append((task, submit(task)))
        while running:
            yield oldest()
    finally:
        started = [(task, future) for task, future in running if not future.cancel()]
        for task, future in started:
            with suppress(Exception):
                task.store.delete(future.result().paths())


def _is_huge(task: WorkerTask) -> bool:
    return any(file.size > 5 * limits.LARGE_BYTES for file in task.files())
