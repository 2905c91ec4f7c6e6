"""A job's stdout and stderr are read together, under many names. All input is synthetic."""

import pytest

from perflake import ingest_files, rebuild
from perflake.ingest.find.streams import outputs_of_errors
from tests.support import write
from tests.support.folders import SERIES, TIMES, ingest_folders
from tests.support.logs import query

NAMES = [
    ("out_{}.txt", "err_{}.txt"),
    ("output.{}", "error.{}"),
    ("job.out.{}", "job.err.{}"),
    ("job-{}.stdout", "job-{}.error"),
    ("STDOUT.{}", "STDERR.{}"),
    ("j{}.log", "j{}.err"),
    ("job-{}.txt", "job-{}.txt.err"),
    ("job-{}.OU", "job-{}.ER"),
    ("job.o{}.1", "job.e{}.1"),
]


def with_crashes(out, err):
    """Two jobs for each count of threads. The second crashes after it has printed a time."""
    files = {}
    for w, t in TIMES.items():
        for job, time_s, message in (
            (481201 + 3 * w, t, ""),
            (481202 + 3 * w, t / 2, "Segmentation fault\n"),
        ):
            files[out.format(job)] = f"Threads: {w}\nTime: {time_s} s\n"
            files[err.format(job)] = f"loading modules\n{message}"
    return files


def timed_by_the_shell(out, err):
    files = {}
    for w, t in TIMES.items():
        files[out.format(481201 + 3 * w)] = f"Threads: {w}\nresult 3.14\n"
        files[err.format(481201 + 3 * w)] = f"\nreal\t0m{t:.3f}s\nuser\t0m9.000s\nsys\t0m0.010s\n"
    return files


KINDS = (with_crashes, timed_by_the_shell)
FOLDERS = {f"{kind.__name__}-{at}": kind(*pair) for kind in KINDS for at, pair in enumerate(NAMES)}
WANTED = [pytest.approx(row) for row in SERIES]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return ingest_folders(tmp_path_factory.mktemp("streams"), FOLDERS)


@pytest.mark.parametrize("name", FOLDERS)
def test_both_streams_make_one_run(rows, name):
    assert sorted(row[1:5] for row in rows if row[0] == name) == WANTED


@pytest.mark.parametrize("first", ["out", "err"])
def test_either_stream_may_arrive_first(tmp_path, first):
    files, lake = with_crashes(*NAMES[0]), tmp_path / "lake"
    sql = "select workers, n, median_s, speedup from speedups order by 1"
    ingest_files([write(tmp_path / "jobs", {n: files[n] for n in files if n.startswith(first)})], lake)
    ingest_files([write(tmp_path / "jobs", {n: files[n] for n in files if not n.startswith(first)})], lake)
    assert query(lake, sql) == WANTED
    rebuild(lake)
    assert query(lake, sql) == WANTED


@pytest.mark.parametrize(
    "names",
    [
        {"x.out", "x.err", "x.log"},
        {"error_4.csv", "output_4.csv"},
        {"ferry.txt", "fouty.txt"},
        {"err_1.txt", "out_2.txt"},
    ],
)
def test_other_neighbours_stay_apart(names):
    assert outputs_of_errors(names) == {}
