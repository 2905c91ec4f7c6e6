"""On Dask, the rows equal a local ingest's."""

import os
import signal
import subprocess
import sys
import tarfile

import pytest

import perflake
from tests.support import etl, write, writers
from tests.support.logs import contents, job, perf
from tests.support.slurm_service import slurm, until  # noqa: F401

distributed = pytest.importorskip("distributed")


@pytest.fixture
def expected(results, tmp_path):
    files = {f"{n}.log": perf(n % 7 + 1) for n in range(20)} | job("2024-01-02/k_N_1_np_2_mpi", 1, [[1, 2]])
    with tarfile.open(write(results, files) / "more.tar", "w") as archive:
        archive.add(write(tmp_path / "more", {"a.log": perf(30)}), "more")
    perflake.ingest_files(results, tmp_path / "local")
    return contents(tmp_path / "local")


@pytest.fixture
def client():
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.slow
def test_a_running_cluster_with_a_worker_killed_in_mid_task(
    results, lake, tmp_path, client, expected, monkeypatch
):
    from perflake.ingest.workers.dask import Dask

    def die_once_after_staging(marker=tmp_path / "died"):
        from perflake.warehouse import datafiles

        stage = datafiles.stage

        def fatal(*arguments):
            staged = stage(*arguments)
            if not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return staged

        datafiles.stage = fatal

    client.run(die_once_after_staging)
    monkeypatch.setattr("perflake.ingest.limits.BATCH_FILES", 6)
    perflake.ingest_files(results, lake, executor=Dask(client))
    assert ((tmp_path / "died").exists(), contents(lake)) == (True, expected)
    writers.assert_at_rest(lake)
    assert (
        etl("ingest", results, "--lake", tmp_path / "second", "--dask", client.scheduler.address).returncode
        == 0
    )
    assert contents(tmp_path / "second") == expected


@pytest.mark.slow
def test_workers_on_slurm_from_a_machine_profile(results, lake, tmp_path, slurm, expected):  # noqa: F811
    pytest.importorskip("dask_jobqueue")
    profile = f"scheduler = 'slurm'\npartition = 'gpu'\nprologue = ['touch {tmp_path}/prepared']\n"
    write(tmp_path, {"machines/ours.toml": profile, "machines/bad.toml": profile.replace("gpu", "nope")})
    done = etl(
        "ingest", results, "--on", "ours", "--workers", 2, "--listen", "127.0.0.1", cwd=tmp_path, timeout=400
    )
    assert (done.returncode, (tmp_path / "prepared").exists()) == (0, True), done.stderr
    assert contents(lake) == expected
    until(lambda: not os.popen("squeue -h").read())
    done = etl("ingest", results, "--on", "bad", "--listen", "127.0.0.1", cwd=tmp_path, timeout=400)
    assert (done.returncode, "partition" in done.stderr) == (2, True)


# A connection that is dropped in mid-handshake at the moment when the scheduler stops listening.
LATE_WORKER = """
import socket
from distributed.comm.tcp import TLSListener
from perflake.ingest.workers.dask import on_slurm

with on_slurm(1, ["--partition=gpu"], [], "1GB", 300, "127.0.0.1") as executor:
    late = socket.create_connection(("127.0.0.1", executor._client.cluster.scheduler.port))
    stop = TLSListener.stop
    TLSListener.stop = lambda listener: (stop(listener), late.close())
print("closed" if late.fileno() < 0 else "open")
"""


@pytest.mark.slow
def test_a_worker_that_is_cancelled_while_it_connects_prints_nothing(tmp_path, slurm):  # noqa: F811
    pytest.importorskip("dask_jobqueue")
    done = subprocess.run(
        [sys.executable, "-c", LATE_WORKER], cwd=tmp_path, capture_output=True, text=True, timeout=400
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "closed\n", "")
