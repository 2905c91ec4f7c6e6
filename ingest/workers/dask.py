"""Tasks on a Dask cluster. Its workers list folders, read and stage; this process plans and commits."""

import logging
import math
import os
import shutil
import socket
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from perflake import __version__
from perflake.errors import MissingExtra, PerflakeError
from perflake.ingest import formats
from perflake.ingest.find.ahead import Listed, list_trees
from perflake.ingest.find.archives import ArchiveVolume
from perflake.ingest.find.volumes import LocalVolume
from perflake.ingest.store.stage import Staged
from perflake.ingest.workers.pools import in_order
from perflake.ingest.workers.task import WorkerTask, work
from perflake.warehouse.manifest import newest
from perflake.warehouse.store import public

CONNECT_S = 15
WAIT_S = 3600  # in the queue


class Dask:
    """An executor for `ingest_files`, from a `distributed.Client`."""

    batch_share = 1.0

    def __init__(self, client: Any, workers: int = 0) -> None:
        self._client = client
        self.workers = max(1, workers, sum(client.nthreads().values()))

    def list_folders(self, shares: Iterable[Sequence[str]]) -> Iterator[Listed]:
        """List folders on the workers, a few shares ahead of the walk."""
        running: deque[Any] = deque()
        for share in shares:
            running.append(self._client.submit(list_trees, share, pure=False))
            if len(running) > 2 * self.workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def run(self, tasks: Iterable[WorkerTask]) -> Iterator[Staged]:
        from distributed import KilledWorker

        parsers = _parsers()
        with ThreadPoolExecutor(1) as here, self._client.get_executor(pure=False) as there:

            def submit(task: WorkerTask) -> Future[Staged]:
                if any(isinstance(file.volume, ArchiveVolume) for file in task.files()):
                    return here.submit(work, task)  # only this process has the archive open
                sent: Future[Staged] = there.submit(_work, task, parsers)
                return sent

            try:
                yield from in_order(tasks, submit, 4 * self.workers)
            except KilledWorker as error:
                raise PerflakeError(
                    "a task ended several Dask workers in a row, most likely for lack of memory. "
                    "Give them more, and ingest again: what was committed stays."
                ) from error


def _parsers() -> tuple[object, ...]:
    return __version__, formats.PARSER_VERSION, formats.plugins()


def _work(task: WorkerTask, parsers: tuple[object, ...]) -> Staged:
    """Carry out a task, unless this worker has other files or parsers, and would record wrong verdicts."""
    if _parsers() != parsers:
        raise PerflakeError(f"a Dask worker has other parsers ({_parsers()}) than this process ({parsers}).")
    if not task.dry_run and newest(task.store) is None:
        raise PerflakeError(
            f"a Dask worker cannot see the lake {task.store.url}. Use a shared file system or S3."
        )
    local = [file.address for file in task.files() if isinstance(file.volume, LocalVolume)]
    if local and not any(os.path.isdir(os.path.dirname(address)) for address in local):
        raise PerflakeError(f"a Dask worker cannot see {local[0]}. Use a shared file system or S3.")
    return work(task)


@contextmanager
def running_at(address: str) -> Iterator[Dask]:
    """Connect to a cluster that someone has started, by its scheduler's address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingExtra("--dask", "dask") from error
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PerflakeError(f"no Dask scheduler answers at {public(address)} ({error}).") from error
    with client:
        yield Dask(client)


@contextmanager
def on_slurm(
    workers: int,
    directives: Sequence[str],
    prologue: Sequence[str],
    memory: str,
    time_s: float,
    listen: str | None,
) -> Iterator[Dask]:
    """Start a job for each worker, and cancel them at the end. They reach this node as `listen`."""
    try:
        from dask.utils import parse_bytes
        from dask_jobqueue import SLURMCluster
        from distributed import Client
    except ImportError as error:
        raise MissingExtra("--on", "dask") from error
    if not shutil.which("sbatch"):
        raise PerflakeError("--on needs sbatch on the PATH. Run it on the cluster's login node.")
    try:
        host = socket.gethostbyname(listen or socket.gethostname())
        parse_bytes(memory)
    except (OSError, ValueError) as error:
        raise PerflakeError(
            f"cannot use --listen {listen} with --worker-memory {memory}: {error}."
        ) from error
    # The status pages open a port even when they are off, so they are told to stay on loopback.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    on_loopback = ["--host", host] if host.startswith("127.") else []
    with ExitStack() as stack:
        # Workers and scheduler trust only each other's certificate: a login node's ports are open to all.
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix=".perflake-dask-", dir="."))
        cluster = SLURMCluster(
            job_name="perflake-ingest",
            cores=1,
            processes=1,
            job_cpu=2,
            memory=memory,
            walltime=str(math.ceil(time_s / 60)),
            security=True,
            shared_temp_directory=os.getcwd(),  # it removes its files itself, as the process ends
            log_directory=os.path.abspath(scratch),
            job_extra_directives=list(directives),
            job_script_prologue=list(prologue),
            scheduler_options=quiet | {"host": host},
            worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *on_loopback],
        )
        stack.callback(_close_quietly, cluster)
        _test_submission(cluster.job_script())
        cluster.scale(jobs=workers)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        try:
            client.wait_for_workers(1, timeout=WAIT_S)
        except TimeoutError as error:
            logs = "".join(
                path.read_text(errors="replace")[-500:] for path in sorted(Path(scratch).glob("*.err"))[:1]
            )
            raise PerflakeError(f"no Dask worker started within {WAIT_S} s. {logs}".strip()) from error
        yield Dask(client, workers)


def _close_quietly(cluster: Any) -> None:
    """Cancel the jobs. Dask logs a traceback for a worker that is only just connecting, which is no fault."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        cluster.close()
    finally:
        logging.disable(before)


def _test_submission(script: str) -> None:
    """Raise if Slurm would refuse the job. dask-jobqueue only logs that, and then waits in vain."""
    done = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, text=True)
    if done.returncode:
        raise PerflakeError(f"sbatch refuses the workers' job: {done.stderr.strip()}")
