"""Runs are repetitions only if nothing known tells them apart, and any sign of failure wins."""

import json
import random

import pytest

from perflake.run_record import RUN_FILE
from perflake.transforms.runs.sweeps import sign_of_sweep
from tests.support import FIXTURES
from tests.support.logs import perf

POINTS = "select n, median_s from speedups order by median_s, n"


def shell_time(seconds, cpus=1):
    return f"\nreal\t0m{seconds:.3f}s\nuser\t0m{seconds * cpus:.3f}s\nsys\t0m0.000s\n"


def gnu_time(seconds, command="./solve"):
    elapsed = f"\tElapsed (wall clock) time (h:mm:ss or m:ss): 0:{seconds:05.2f}\n"
    return f'\tCommand being timed: "{command}"\n{elapsed}'


def google_benchmark(seconds, name="Sort", **context):
    entry = {"name": name, "real_time": seconds, "cpu_time": seconds, "time_unit": "s"}
    return json.dumps({"context": {"host_name": f"n{seconds}", **context}, "benchmarks": [entry]}) + "\n"


def stream(seconds, element_bytes=8):
    return (
        f"This system uses {element_bytes} bytes per array element.\n"
        f"Function    Best Rate MB/s  Avg time     Min time     Max time\nTriad: 1.0 {seconds} 1.0 1.0\n"
    )


def osu(seconds, buffer):
    buffers = f"# Send Buffer on {buffer} and Receive Buffer on {buffer}\n"
    return f"# OSU MPI Latency Test v7.0\n{buffers}# Size    Latency (us)\n8    {seconds * 1e6:.2f}\n"


def lulesh(edge, ranks, seconds=None):
    banner = f"Running problem size {edge}^3 per domain until completion\nNum processors: {ranks}\n"
    if seconds is None:
        return banner
    return (
        f"{banner}Run completed:\n   Iteration count = 100\nElapsed time = {seconds:.2f} (s)\n"
        "Grind time (us/z/c) = 1.5 (per dom)  ( 1.5 overall)\nFOM = 100.5 (z/s)\n"
    )


# Each writes a run's output from its time and from the number of its set-up.
SET_UPS = {
    "executable": lambda seconds, k: google_benchmark(seconds, executable=f"./build{k}/bench"),
    "timer": lambda seconds, k: google_benchmark(seconds, "Sort" + ("", "/real_time", "/manual_time")[k]),
    "command": lambda seconds, k: perf(seconds, command=f"./solve -n {k} -o run{int(seconds * 100)}.dat"),
    "long command": lambda seconds, k: gnu_time(seconds, f"./solve{k} --seed {int(seconds * 100)}"),
    "element size": lambda seconds, k: stream(seconds, 4 << k),
    "buffer": lambda seconds, k: osu(seconds, ("HOST", "DEVICE", "MANAGED")[k]),
    "threads": lambda seconds, k: (
        f"OPENMP DISPLAY ENVIRONMENT BEGIN\n  OMP_NUM_THREADS = '{k + 1}'\n" + perf(seconds)
    ),
}


@pytest.mark.parametrize("kind", SET_UPS)
def test_runs_share_a_point_exactly_if_their_files_state_the_same_set_up(ingested, kind):
    rng = random.Random(kind)
    counts = [rng.choice((1, 3, 5)) for _ in range(3)]
    runs = [(10 + k + step / 100, k) for k, count in enumerate(counts) for step in range(count)]
    rng.shuffle(runs)
    files = {f"job-{1000 + n}.log": SET_UPS[kind](*run) for n, run in enumerate(runs)}
    points = ingested(files, labels={"benchmark": "solve"}).sql(POINTS).fetchall()
    assert points == [(count, pytest.approx(10 + k + (count // 2) / 100)) for k, count in enumerate(counts)]


def test_commands_that_differ_only_between_points_leave_the_series_whole(ingested):
    files = {f"{n}.log": perf(8 / n, command=f"mpirun -np {n} ./solve") for n in (1, 4)}
    lake = ingested(files, layouts=["{ranks}.log"], labels={"benchmark": "solve"})
    assert lake.sql("select options, speedup from speedups order by ranks").fetchall() == [({}, 1), ({}, 4)]


def test_two_programs_in_one_folder_are_two_whole_series(ingested):
    runs = [("a", 1, 8), ("a", 2, 4), ("a", 4, 2), ("b", 1, 6), ("b", 2, 4)]
    files = {f"{k}/{n}.log": perf(time, command=f"./{name} -t {n}") for k, (name, n, time) in enumerate(runs)}
    lake = ingested(files, layouts=["{threads}.log"], labels={"benchmark": "solve"})
    rows = lake.sql("select options['command'], speedup from speedups order by 1, threads").fetchall()
    assert rows == [
        *(("./a -t {count}", speedup) for speedup in (1, 2, 4)),
        ("./b -t {count}", 1),
        ("./b -t {count}", 1.5),
    ]


def test_a_user_can_call_a_condition_mere_context(ingested):
    files = {f"{n}.log": perf(n, command=f"./solve {n}") for n in (10, 12)}
    lake = ingested(files, labels={"benchmark": "solve", "context.command": ""}, infer=False)
    assert lake.sql(POINTS).fetchall() == [(2, 11)]


@pytest.mark.parametrize("seed", range(200))
def test_a_sweep_is_noticed_and_noise_is_not(seed):
    rng = random.Random(seed)
    levels = [0.05 + 0.95 / 2**k for k in range(rng.randint(3, 6))]
    repeats = rng.randint(1, 5)
    sweep = rng.choice([levels * repeats, sorted(levels * repeats, reverse=rng.random() < 0.5)])
    assert sign_of_sweep([time * rng.lognormvariate(0, 0.03) for time in sweep])
    noise = [rng.lognormvariate(0, 0.05) for _ in range(rng.randint(3, 40))]
    noise[rng.choice([0, rng.randrange(len(noise))])] *= rng.uniform(1, 20)  # a cold start, or a disturbance
    assert not sign_of_sweep(noise)


def test_the_rounding_of_a_coarse_timer_is_no_sweep():
    assert not sign_of_sweep([0.02] * 6 + [0.01] * 6, resolution_s=0.01)


@pytest.mark.parametrize(
    ("runs", "sign"),
    [
        ([(8, 1), (4.2, 1), (2.3, 1), (1.4, 1)], "move steadily"),
        ([(8, 1), (7.9, 2), (8.2, 4)], "CPUs busy"),
        ([(8, 4), (8.2, 4), (7.9, 4)], None),
    ],
)
def test_a_job_whose_runs_look_like_a_sweep_is_unsettled(ingested, runs, sign):
    lake = ingested({"job.err": "".join(shell_time(*run) for run in runs)})
    ((unsettled,),) = lake.sql("select distinct unsettled from runs").fetchall()
    assert sign in unsettled if sign else unsettled is None


def test_a_size_per_rank_gives_way_to_the_total_where_the_user_states_the_problem(ingested):
    files = {"a.log": lulesh(60, 1, 80), "b.log": lulesh(30, 8, 12.5)}
    rows = ingested(files, labels={"case": "sedov"}).sql("select distinct problem, per_worker from runs")
    assert rows.fetchall() == [({"case": "sedov", "zones": "216000"}, None)]


def test_a_run_that_died_before_its_report_counts_at_its_point(ingested):
    lake = ingested({"1.log": lulesh(30, 8, 10), "2.log": lulesh(30, 8), "3.log": lulesh(30, 8, 10)})
    assert lake.sql("select n, n_failed from speedups").fetchall() == [(2, 1)]
    assert lake.sql("select distinct per_worker from runs").fetchall() == [(["size"],)]


def test_a_launched_run_that_printed_nothing_counts_at_its_point(ingested):
    report = (FIXTURES / "programs" / "hpl.txt").read_text().partition("WR")
    output = report[0] + report[1] + report[2].partition("\n")[0] + "\n"
    files = {}
    for repetition, status in enumerate(["ok", "failed", "ok"]):
        record = {
            "perflake_run": 1,
            "campaign": "c",
            "benchmark": "hpl",
            "repetition": repetition,
            "status": status,
        }
        files[f"runs/{repetition}/{RUN_FILE}"] = json.dumps(record)
        files[f"runs/{repetition}/stdout"] = output if status == "ok" else ""
    rows = ingested(files).sql("select problem['n'], ranks, n, n_failed from speedups").fetchall()
    assert rows == [("30000", 6, 2, 1)]


WRAPPERS = {"perf": perf, "shell": shell_time, "gnu": gnu_time}
SIGNS = [
    'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: no\n',
    "./solve: error while loading shared libraries: libm.so.7: cannot open shared object file\n",
    "job.sh: line 7: ./solve: No such file or directory\n",
    "Error: cannot open input.dat\n",
    "job.sh: line 7: 4711 Segmentation fault      (core dumped) ./solve\n",
    "terminate called after throwing an instance of 'std::out_of_range'\n",
    "\nlibgomp: Thread creation failed: Resource temporarily unavailable\n",
    "double free or corruption (out)\n",
    "CUDA error: too many resources requested for launch\n",
    "Error: Could not find or load main class Solve\n",
    "Could not open file input.txt\n",
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_any_sign_of_failure_above_a_report_fails_that_run_and_no_other(ingested, wrapper):
    rng = random.Random(wrapper)
    files, expected = {}, []
    for number, sign in enumerate(SIGNS * 2):
        failing = [rng.random() < 0.4 for _ in range(rng.randint(1, 5))]
        reports = [sign + WRAPPERS[wrapper](0.01) if fails else WRAPPERS[wrapper](8) for fails in failing]
        files[f"{number:02}.log"] = "job.sh: line 2: module: command not found\n" + "".join(reports)
        expected.append((failing.count(False), failing.count(True)))
    lake = ingested(files, layouts=["{variant}.log"])
    assert lake.sql("select n, n_failed from speedups order by variant").fetchall() == expected
    assert lake.sql("select distinct median_s from speedups where n > 0").fetchall() == [(8,)]


STEP_FAILED = "srun: error: n1: task 0: Exited with exit code 1\n"


@pytest.mark.parametrize(
    ("log", "failed"),
    [
        (shell_time(8) + STEP_FAILED + shell_time(1), [1]),
        (perf(8, command="srun ./a") + STEP_FAILED + perf(1, command="srun ./a"), [1]),
        (perf(1) + STEP_FAILED + perf(8), [1]),
        (shell_time(1) + "exit code: 139\n" + shell_time(8) + "exit code: 0\n", [1]),
        (shell_time(8) + "srun: error: Unable to create step for job 7: Memory\n" + shell_time(1), [1]),
        (perf(8) + SIGNS[0], [None]),
    ],
    ids=["time srun", "perf srun", "srun perf", "echoed status", "refused step", "later script"],
)
def test_a_message_fails_the_run_on_its_own_side(ingested, log, failed):
    query = """
        select (select value from measurements as m where m.run_id = runs.run_id and metric = 'elapsed')
        from runs where status = 'failed'
    """
    assert [value for (value,) in ingested({"j.err": log}).sql(query).fetchall()] == failed


def test_a_crash_that_any_of_a_wrappers_reports_may_hide_fails_them_all(ingested):
    lake = ingested({"j.out": perf(8, 8), "j.err": "Segmentation fault\n"})
    assert lake.sql("select n, n_failed from speedups").fetchall() == [(0, 2)]


def test_a_time_of_zero_hides_no_sweep():
    assert sign_of_sweep([8.0, 4.1, 2.0, 1.1, 0.5, 0.0])
    assert not sign_of_sweep([0.0, 0.01, 0.0, 0.02, 0.01], resolution_s=0.01)
