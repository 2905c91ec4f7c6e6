"""Counts that must not multiply, and settings that must keep runs apart. All input is synthetic."""

import pytest

from tests.support.folders import SERIES, TIMES, ingest_folders, lines, logs

JOB = "slurm-48121{w}.out"
SLOWER = 1.12

ONE_COUNT = {
    "processes and threads": logs(JOB, "Number of processes: {w}\nNumber of threads: {w}\nTime: {t} s"),
    "a job's tasks and threads": logs(JOB, "SLURM_NTASKS={w}\nOMP_NUM_THREADS={w}\n./omp\nTime: {t} s"),
    "processes in the path": logs("omp_{w}procs.out", "Running with {w} threads\nTime: {t} s"),
    "two columns": {"r.csv": lines("{w},{w},{t}", "processors,threads,time\n")},
    "pieces of work": logs("t{w}.out", "Number of tasks: 64\nNumber of threads: {w}\nTime: {t} s"),
    "a column of tasks": {"r.csv": lines("64,{w},{t}", "tasks,threads,time\n")},
    "a job's processors": logs(JOB, "This job runs on 24 processors\nthreads = {w}\nTime: {t} s"),
    "a machine's threads": logs("r_t{w}.out", "Hardware threads: 48\nTime: {t} s"),
    "threads that only write": logs("np{w}.out", "I/O threads: 4\nTime: {t} s"),
    "the threads of a block": logs("np{w}.out", "Threads: 256\nBlocks: 64\nTime: {t} s"),
    "the tasks of each node": {
        f"n{nodes}t{w // nodes}.out": f"mpirun -np {w} ./apriori\nTime: {TIMES[w]} s\n"
        for nodes, w in ((1, 1), (1, 2), (2, 4), (2, 8))
    },
    "statistics named last": logs(
        "t{w}.out", lambda w, t: f"time: {900 * t:.1f} {1000 * t:.1f} {1200 * t:.1f} ms (min avg max)"
    ),
}


def in_two_settings(name, text, values):
    """Two series with like times, which only a value v tells apart."""
    files = {}
    for at, value in enumerate(values):
        for w, t in TIMES.items():
            fill = {"w": w, "t": round(t * SLOWER**at, 4), "v": value, "id": 480000 + 7 * w + at}
            path = name.format(**fill)
            files[path] = files.get(path, "") + text.format(**fill) + "\n"
    return files


def in_a_late_column(header, values):
    table = in_two_settings("r.csv", "{w},{t},{v}", values)["r.csv"]
    return {"r.csv": f"threads,time,{header}\n{table}"}


TWO_SETTINGS = {
    "a schedule's chunk": in_two_settings(
        "slurm-{id}.out", "OMP_SCHEDULE={v}\nThreads: {w}\nTime: {t} s", ("static,1", "static,8")
    ),
    "numbered cases": in_two_settings("Case_{v}/t{w}.txt", "Time: {t} s", (1, 2)),
    "a column after the time": in_a_late_column("theta", (0.5, 0.7)),
    "unlike hosts": in_a_late_column("host", ("skl01", "knl01")),
}


def listed(form, separator, factor=1):
    spreads = (1.3, 1.02, 1, 0.98, 0.9)
    return lambda w, t: separator.join(form.format(t * factor * spread) for spread in spreads)


def after(lead, text):
    return logs("t{w}.out", lambda w, t: lead + text(w, t))


LISTS = {
    "short whole numbers": after("Times (ms): ", listed("{:.0f}", ", ", 100)),
    "a unit after each": after("Times: ", listed("{:.0f} ms", ", ", 100)),
    "a unit close to each": after("Time: ", listed("{:.5f}s", " ", 0.1)),
}
OTHERS = {
    "a swept most": {
        "r.csv": "max_threads,time\n" + "".join(f"{w},{8 + w / 100}\n" for w in TIMES),
    },
    "a true product": {
        f"hybrid_{w}.out": f"MPI processes: {w}\nOpenMP threads: {w}\nTime: {t} s\n" for w, t in TIMES.items()
    },
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return ingest_folders(tmp_path_factory.mktemp("factors"), ONE_COUNT | TWO_SETTINGS | LISTS | OTHERS)


def found(rows, name):
    return sorted(row[1:5] for row in rows if row[0] == name and row[3])


@pytest.mark.parametrize("name", ONE_COUNT)
def test_one_count_gives_the_workers(rows, name):
    assert found(rows, name) == [pytest.approx(row) for row in SERIES]


def test_equal_counts_multiply_where_both_are_named(rows):
    assert [row[0] for row in found(rows, "a true product")] == [1, 4, 16, 64]


def test_a_swept_most_counts_though_no_time_falls(rows):
    assert [row[0] for row in found(rows, "a swept most")] == list(TIMES)


@pytest.mark.parametrize("name", TWO_SETTINGS)
def test_two_settings_are_no_repetitions(rows, name):
    wanted = [(w, 1, t * factor) for w, t in TIMES.items() for factor in (1, SLOWER)]
    assert [row[:3] for row in found(rows, name)] == [pytest.approx(row, rel=1e-4) for row in wanted]


@pytest.mark.parametrize("name", LISTS)
def test_each_time_of_a_list_is_a_run(rows, name):
    wanted = [(w, 5, t / 10) for w, t in TIMES.items()]
    assert [row[:3] for row in found(rows, name)] == [pytest.approx(row, rel=3e-3) for row in wanted]


@pytest.mark.parametrize("endings", [("degree 2", "degree 3"), ("Built by gcc 9.1.0", "Built by gcc 12.2.0")])
def test_a_number_that_steadily_goes_with_slower_runs_is_asked_about(tmp_path, endings):
    text = "Threads: {w}\nTime: {t} s\n{v}"
    rows = ingest_folders(tmp_path, {"jobs": in_two_settings("slurm-{id}.out", text, endings)})
    assert [row[3:5] for row in rows] == [(None, None)] * len(TIMES)
