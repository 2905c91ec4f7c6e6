"""What is fuzzed: for each family of parsers, its seeds and the call that reads them."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.fuzz import migration
from tests.support import FIXTURES, ROOT, SAMPLES
from tests.support.traces import nsys_database, pytorch_trace

SAMPLE_BYTES = 20_000
MOST_SAMPLES = 40

RULES = r"""
layouts = ["{variant}_t{threads}.out"]
command_layouts = ["./app {N}"]
decimal = "."
[labels]
baseline = "serial"
[columns]
Wall = "time (ms)"
[metrics]
time = 'Time: (\S+) (?P<unit>\w+)'
rate = { pattern = 'Rate: (\S+)', unit = "GB/s", carry = 'size (?P<size>\d+)', optional = true }
separator = "====="
faults.diverged = ['NaN in', 'diverged']
labels.threads = 'Using (\d+) threads'
[metrics.tables.sizes]
header = '^n +sum'
columns = ["problem.n", "_", "bandwidth [GB/s]"]
optional = true
"""
LOG = b"Using 2 threads\nn sum rate\n8 1 2.5\n"
LOG += b"size 100\nTime: 12.5 ms\nRate: 3.25\n=====\nTime: 13.5 ms\nRate: 1,000.5\n"
FAULTS = b"""slurmstepd: error: *** JOB 12 ON n1 CANCELLED AT 2025-01-01T00:00:00 DUE TO TIME LIMIT ***
srun: error: n1: task 0: Segmentation fault (core dumped)
slurmstepd: error: Detected 1 oom-kill event(s) in StepId=12.0
srun: error: n1: task 1: Exited with exit code 3
CUDA error: out of memory
"""
RECORD = {
    "perflake_run": 1, "campaign": "c", "benchmark": "a", "variant": "omp", "threads": 2, "repetition": 1,
    "status": "ok", "exit_code": 0, "elapsed_s": 1.5, "started_at": "2025-01-01T00:00:00Z",
    "problem": {"N": "1"},
    "metrics": {"time": r"Time: (\S+)"}, "checks": {"time": {"max": 1}}, "declared": {"fp64_ops": 1},
}  # fmt: skip
CAMPAIGN = b'{"perflake_campaign": 1, "campaign": "c", "created_at": "2025-01-01T00:00:00Z"}'
SPEC = b'name = "a"\ncommand = "true"\ndevice = ["cpu", "gpu"]\nranks = [1, 2]\nthreads = 2\ntimeout = "1m"\n'
INFERRED = "$ mpirun -np 2 ./app -n 100\nUsing {n} threads, N = 100\nsetup: 12 ms\nTotal time: {time} s\n"
MARKDOWN = b"# Times\n\n| Kind | Wall |\n|:--|--:|\n| **a** | 1.5 |\n| b | 2.5 |\n\nThe end.\n"
ALIGNED = b"Run of today\nKind   threads  Wall\n----   ----\nomp a  1  1.5\nb      2  0:12.5\n"


class Seed(NamedTuple):
    path: str
    data: bytes
    beside: tuple[tuple[str, bytes], ...] = ()  # files that are not mutated


class Target(NamedTuple):
    seeds: Callable[[], list[Seed]]
    read: Callable[[Path], list[tuple[Path, str]]]  # a folder of cases, to the files that broke a parser
    watched: tuple[str, ...]  # the modules whose coverage guides the fuzzer
    together: int = 16  # cases in one call: a call of the pipeline costs far more than one more file


def fixtures(kind):
    paths = sorted((FIXTURES / kind).iterdir())
    return [Seed(path.name, path.read_bytes()) for path in paths if path.is_file() and path.suffix != ".md"]


def samples(group):
    paths = [
        p for p in sorted((SAMPLES / group).rglob("*")) if p.is_file() and p.stat().st_size < SAMPLE_BYTES
    ]
    chosen = paths[:: len(paths) // MOST_SAMPLES + 1]
    return [Seed(str(path.relative_to(SAMPLES / group)), path.read_bytes()) for path in chosen]


def tables():
    named = (("perflake.toml", b'[columns]\nWall = "time"\nKind = "variant"\n'),)
    return [
        *fixtures("tables"),
        Seed("notes.md", MARKDOWN, named),
        Seed("table.txt", ALIGNED, named),
        _workbook(),
    ]


def _workbook():
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["threads", "time (s)"], [1, 8.5], [2, 4.5]):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return Seed("times.xlsx", saved.getvalue())


def traces():
    with TemporaryDirectory() as folder:
        paths = [nsys_database(Path(folder, "a.sqlite"), 2), *[pytorch_trace(Path(folder, "a.json"), 2)] * 3]
        return [*fixtures("traces"), *(Seed(path.name, path.read_bytes()) for path in paths)]


def programs():
    ruled = Seed("omp_t2.out", LOG + FAULTS, (("perflake.toml", RULES.encode()),))
    return [*fixtures("programs"), *samples("stdout"), Seed("slurm-12.out", FAULTS), *[ruled] * 6]


def inference():
    """Logs and tables with siblings, and no settings."""
    logs = {f"omp_n100_t{n}.log": INFERRED.format(n=n, time=8.25 / n).encode() for n in (1, 2, 4)}
    logs["job.sh"] = b"#!/bin/bash\n#SBATCH -N 2\nfor t in 1 2; do srun -c $t ./app 100; done\n"
    tables = {
        "serial.csv": b"size,run,time_ms\n100,1,80.5\n100,2,81.5\n200,1,160.25\n",
        "wide.csv": b"# seconds\nN,1 thread,2 threads,4 threads\n100,8.1,4.2,2.3\n200,16.4,8.3,4.4\n",
        "bare_t4.txt": b"1 8.25\n2 4.5\n4 2.75\n",
        "nested.json": b'{"omp": {"2": {"times": [4.5, 4.25]}, "4": {"times": [2.5, 2.25]}}}',
        "report.txt": b"p & T (s) \\\\\n1 & 8.25 \\\\\n2 & 4.5 \\\\\n4 & 2.75 \\\\\n",
        "lists.txt": b"threads = [1, 2, 4]\ntimes = [8.25, 4.5, 2.75]\n",
    }
    companions = {f"job-{n}1.log": f"Times: {8 / n} s, 4.1 s, 4.2 s\n".encode() for n in (1, 2, 4)}
    companions["job-11.json"] = b'{"run": {"threads": 1}, "solver": "cg", "theta": 0.5}'
    companions["job-21.yaml"] = b"threads: 2\nsolver: gmres\ntheta: 0.7\n"
    companions["job-41.sh"] = b"#!/bin/bash\n#SBATCH -n 4\nsrun ./app --theta 0.5\n"
    companions["job-41.err"] = b"loading modules\n"
    echoes = dict.fromkeys(("log.lammps", "slurm-1.out"), (FIXTURES / "programs" / "lammps.txt").read_bytes())
    return [
        Seed(path, data, tuple(item for item in family.items() if item[0] != path))
        for family in (logs, tables, companions, echoes)
        for path, data in family.items()
    ]


def specs():
    seeds = [Seed("sweep.toml", (ROOT / "launch" / "starter.toml").read_bytes()), Seed("sweep.toml", SPEC)]
    for path in sorted((ROOT / "examples").glob("*/sweep.toml")):
        profiles = [each.read_bytes() for each in sorted(path.parent.glob("machines/*.toml"))]
        seeds.append(
            Seed("sweep.toml", path.read_bytes(), tuple(("on.toml", each) for each in profiles[-1:]))
        )
        seeds += [Seed("on.toml", each, (("sweep.toml", SPEC),)) for each in profiles]
    return seeds


def inputs():
    log, record = (("omp_t2.out", LOG),), json.dumps(RECORD, indent=1).encode()
    members = {"a/omp_t2.out": LOG, "a/perflake.toml": RULES.encode(), "a/b/run.json": record}
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    table = (FIXTURES / "tables" / "results.csv").read_bytes()
    return [
        *[Seed("perflake.toml", RULES.encode(), log)] * 4,
        *[Seed("run/run.json", record, (("run/stdout", LOG), ("perflake-campaign.json", CAMPAIGN)))] * 3,
        Seed("perflake-campaign.json", CAMPAIGN, (("run/run.json", record),)),
        Seed("r.csv.gz", gzip.compress(table, mtime=0)),
        Seed("r.csv.bz2", bz2.compress(table)),
        Seed("r.csv.xz", lzma.compress(table)),
        Seed("r.csv.zst", _zstd(table)),
        Seed("r.csv", table.decode().encode("utf-16")),
        Seed("a.tar", tar.getvalue().rstrip(b"\0") + bytes(1536)),
        Seed("a.tar.gz", gzip.compress(tar.getvalue(), mtime=0)),
        Seed("a.zip", zipped.getvalue()),
    ]


def old_lakes():
    parts = migration.parts()
    return [Seed(name, data) for name, data in parts.items()]


def _zstd(data):
    import pyarrow

    return pyarrow.compress(data, "zstd", asbytes=True)


class _InThisThread:
    """The timer that finds hangs interrupts only the main thread."""

    workers, batch_share = 1, 1.0

    def run(self, tasks):
        from perflake.ingest.workers.task import work

        return map(work, tasks)


def ingest(folder):
    from perflake.ingest.pipeline import ingest_files

    summary = ingest_files([folder], folder.parent / "lake", dry_run=True, executor=_InThisThread())
    return [
        (Path(each.uri), each.message) for each in summary.files if "failed on it" in (each.message or "")
    ]


def preview(folder):
    from perflake.launch import preview

    for case in folder.iterdir():
        preview(case / "sweep.toml", on=case / "on.toml" if (case / "on.toml").exists() else "local")
    return []


def _formats(*names):
    return tuple(f"perflake.ingest.formats.{name}" for name in names)


_RULES = ("perflake.transforms.rules",)
_GPU = ("ncu", "rocprof", "flopbench", "ceilings", "common")
_READING = ("find", "read", "formats.launched_run", "settings")
TARGETS = {
    "perf": Target(lambda: fixtures("perf") * 4 + samples("perf"), ingest, _formats("perf"), 48),
    "gpu": Target(lambda: fixtures("gpu") * 2 + samples("gpu"), ingest, _formats(*_GPU)),
    "traces": Target(traces, ingest, _formats("traces", "gpu_rows")),
    "tuning": Target(lambda: fixtures("tuning") * 3 + samples("tuning"), ingest, _formats("tuning")),
    "spec": Target(specs, preview, ("perflake.launch",), 1),
    "inputs": Target(inputs, ingest, (*_RULES, *(f"perflake.ingest.{name}" for name in _READING)), 1),
    "programs": Target(programs, ingest, (*_formats("programs", "faults", "per_file"), *_RULES), 48),
    "inference": Target(inference, ingest, ("perflake.ingest.infer",), 1),
    "tables": Target(tables, ingest, (*_formats("tables"), "perflake.ingest.infer.tables")),
    "migration": Target(old_lakes, migration.migrate, ("perflake.warehouse", "perflake.masking"), 1),
}
