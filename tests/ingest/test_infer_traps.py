"""Folders in which the nearest reading gives a wrong figure. All input here is synthetic."""

import json

import pytest

from tests.support.folders import SERIES, TIMES, ingest_folders, lines, logs


def printing(text):
    """A log for each count of threads. `text` is a template, or a function of that count and the time."""
    return logs("t{w}.log", text)


def table(header, row):
    return {"r.csv": header + "\n" + "".join(row(w, t) + "\n" for w, t in TIMES.items())}


def crossed(path, text, factors):
    """The series once for each value of n, slower by that value's factor. Equal paths are appended to."""
    files = {}
    for n, factor in factors.items():
        for w, t in TIMES.items():
            name = path.format(w=w, n=n)
            files[name] = files.get(name, "") + text.format(w=w, n=n, t=f"{factor * t:.4f}") + "\n"
    return files, factors.values()


def crossed_table(header, row, factors):
    files, factors = crossed("r.csv", row, factors)
    return {"r.csv": f"{header}\n{files['r.csv']}"}, factors


def in_minutes(template):
    """The series, a hundred times slower."""
    return printing(lambda w, t: template.format(m=int(t * 100 // 60), s=round(t * 100 % 60, 1))), [100]


def hyperfine(command):
    results = [{"command": command.format(w=w), "stddev": 0, "times": [t]} for w, t in TIMES.items()]
    return {"r.json": json.dumps({"results": results})}


ONE_SERIES = {
    # Units and durations
    "seconds and milliseconds": printing(lambda w, t: f"Time: {int(t)} s {t % 1 * 1e3:.0f} ms"),
    "seconds and nanoseconds": printing(lambda w, t: f"time: {int(t)} sec, {t % 1 * 1e9:.0f} nsec"),
    "one time in two units": printing(lambda w, t: f"Time: {int(t)} s, {t * 1e3:.0f} ms"),
    "a clock with milliseconds": printing(lambda w, t: f"Total time: 00:00:0{int(t)}:{t % 1 * 1e3:03.0f}"),
    "a unit after the spread": printing(lambda w, t: f"Time: {t * 1e3:.0f} ± 12 ms"),
    "m for minutes": printing(lambda w, t: f"Elapsed time: {t / 60:.7f} m"),
    "a misspelt unit": printing(lambda w, t: f"Elapsed time = {t * 1e3:.0f} miliseconds"),
    "a French unit": printing(lambda w, t: f"Temps: {t * 1e6:.0f} microsecondes"),
    "a Japanese unit": printing(lambda w, t: f"実行時間: {t * 1e3:.0f}ミリ秒"),
    "a time difference": printing(lambda w, t: f"Time difference = {t * 1e6:.0f}[µs]"),
    "grouped digits": printing(lambda w, t: f"Time: {t * 1e6:,.0f} us".replace(",", "'")),
    "nanoTime": table("threads,nanoTime", lambda w, t: f"{w},{t * 1e9:.0f}"),
    "timems": table("threads,timems", lambda w, t: f"{w},{t * 1e3:.0f}"),
    "a unit in a remark": printing(lambda w, t: f"All times are in milliseconds\nTime: {t * 1e3:.0f}"),
    "a unit in the name": logs("t{w}_time_ms.txt", lambda w, t: f"Time: {t * 1e3:.0f}"),
    "a unit in a footer": table(
        "threads,time", lambda w, t: f"{w},{t * 1e3:.0f}" + "\n# times in ms" * (w == 8)
    ),
    "a unit on a plot's axis": table("threads,time", lambda w, t: f"{w},{t * 1e3:.0f}")
    | {"plot.gp": 'set ylabel "time [ms]"\nplot "r.csv"\n'},
    "a plot that scales the times": table("procs,time", lambda w, t: f"{w},{t}")
    | {"plot.py": "plt.plot(threads, time * 1000)\nplt.ylabel('Time (ms)')\n"},
    "plots in two units": table("cores,time", lambda w, t: f"{w},{t}")
    | {"a.py": "plt.ylabel('Time (ms)')\n", "b.py": "plt.ylabel('Time (s)')\n"},
    "minutes that are stated": table("threads,time_min", lambda w, t: f"{w},{t / 60:.7f}")
    | {"perflake.toml": 'columns = { time_min = "time (min)" }\n'},
    "the least and the most": table(
        "threads,time_min,time_avg,time_max", lambda w, t: f"{w},{t * 0.9:.3f},{t},{t * 1.2:.3f}"
    ),
    # Timers
    "a profile beside the time": {
        f"t{w}.json": json.dumps(
            {
                "threads": w,
                "runtime_s": t,
                "syscalls": [{"name": name, "total_time_ms": 7.5 * w} for name in ("read", "open")],
            }
        )
        for w, t in TIMES.items()
    },
    "a usual nan": printing("Residual: nan\nTime: {t} s"),
    "Jupyter": printing("CPU times: user 8.{w}1 s, sys: 120 ms, total: 8.{w}9 s\nWall time: {t} s"),
    "GHC": printing(
        "  TASKS: 6 (1 bound, 5 peak workers (5 total), using -N{w})\n"
        "  GC      time    0.5s  (  {part}s elapsed)\n  Total   time    9.{w}s  (  {t}s elapsed)"
    ),
    "go test": {
        "b.txt": "".join(f"BenchmarkSum-{w}\t1\t{t * 1e9:.0f} ns/op\n" for w, t in TIMES.items())
        + "PASS\nok  \tpkg\t17.1s\n"
    },
    "Criterion": printing("sum    time:   [{part} s {t} s 9{t} s]\n       change: [-1.2% +0.3% +2.{w}%]"),
    "PowerShell": printing(
        lambda w, t: f"Seconds : {int(t)}\nTotalSeconds : {t}\nTotalMilliseconds : {t * 1e3}"
    ),
    "a total of the cores": printing(lambda w, t: f"Time: {t} s\nTotal core time: {t * w:.3f} s"),
    "a time that includes a phase": printing("Time (including transfer): {t} s\nTime (transfer): {part} s"),
    "three running totals": printing(
        lambda w, t: "\n".join(f"Epoch {n}/3 - elapsed time: {t * n / 3:.4f} s" for n in (1, 2, 3))
    ),
    "percentages done": printing(
        lambda w, t: "\n".join(f"{25 * n}% done, elapsed {t * n / 4:.4f} s" for n in (1, 2, 3, 4))
    ),
    "a time that is printed twice": printing("Time: {t} s\n--- Summary ---\nThreads: {w}\nTime: {t} s"),
    "a column that sums the ranks": table("procs,total_time,max_time", lambda w, t: f"{w},{t * w:.3f},{t}"),
    "a total with the queue": table(
        "cores,queue_time,run_time,total_time", lambda w, t: f"{w},9{w},{t},{90 + w + t:.3f}"
    ),
    "work beside input and output": {
        "r.csv": lines("{w},0.6{w},{t},0.9{w}", "threads,read_s,calc_s,write_s\n")
    },
    "a negligible second time": {"r.csv": lines("{w},{t},0.00{w}1", "workers,train_time,predict_time\n")},
    # Counts
    "powers of two": {
        "all.log": "".join(f"threads=2^{n}; time={t} s\n" for n, t in enumerate(TIMES.values()))
    },
    "a geometry": {
        f"job.o141{w}3": f"Processor geometry: {grid}\nRunning time = {t} sec.\n"
        for grid, (w, t) in zip(("1 x 1", "2 x 1", "2 x 2", "4 x 2"), TIMES.items(), strict=True)
    },
    "MPI x OpenMP": logs("slurm-4812{w}3.out", "{w} MPI x 1 OpenMP\nTime: {t} s"),
    "the total of threads": logs("slurm-4812{w}3.out", "MPI processes: {w}\nTotal threads: {w}\nTime: {t} s"),
    "ranks that a log calls threads": {
        "run.sh": "#!/bin/bash\nfor n in 1 2 4 8; do\n  mpirun -n $n ./a >> all.log\ndone\n",
        "all.log": lines("{w} threads\nTime: {t} s"),
    },
    "a number in the folder and the name": logs("test_{w}/out_{w}.log", "Total time: {t}"),
    "a job id after a word": logs("{w}threads/solve2449718{w}.out", "Total time: {t}"),
    "the machine's cores in the path": logs("16cores/t{w}.log", "Time: {t} s"),
    "an exercise called task": logs("lab2/task3/t{w}.log", "Time: {t} s"),
    "the size of a simulated world": printing("Simulation world size: 5\nTime: {t} s"),
    "a column called Num": {"r.txt": lines("{w}\t{t}", "Num\tTime\n")},
    "the machine's cores in a column": {"r.csv": lines("16,{w},{t}", "cores,n_jobs,time\n")},
    "tasks for the workers": {"r.csv": lines("64,{w},{t}", "tasks,workers,time\n")},
    "a list of CPUs": table("threads,cpus,time", lambda w, t: f"{w},0-{w - 1},{t}"),
    "a column of commands": {"r.csv": lines("mpirun -np {w} ./a.out,{t}", "command,time\n")},
    "hyperfine's commands": hyperfine("./a --threads {w}"),
    "a switch of the build": logs("omp_{w}.out", "gcc -fopenmp -D_USE_OMP=1 a.c\nTime: {t} s"),
    # Shapes
    "output in Markdown": {
        "results.md": lines("## Threads = {w}\n\n> process time = {t} s\n", "# Results\n")
    },
    "colons": {"times.txt": lines("{w}: {t}")},
    "a section of settings": logs("r{w}.txt", "[result]\nthreads = {w}\ntime = {t}"),
    "pandas' JSON": {
        "r.json": json.dumps({"threads": dict(enumerate(TIMES)), "time": dict(enumerate(TIMES.values()))})
    },
    "efficiencies under a header of times": {
        "r.csv": lines("{w},{t}", "threads,time\n"),
        "efficiency.csv": lines("{w},{share:.3f}", "threads,time\n"),
    },
    "a copy without its unit": {"a.csv": lines("{w},{t}", "threads,time_s\n")}
    | table("threads,time", lambda w, t: f"{w},{t * 1e3:.0f}"),
}

SEVERAL_SERIES = {
    "minutes in Spanish": in_minutes("Tiempo: {m} minutos y {s} segundos"),
    "minutes between colons": in_minutes("Elapsed: 0h:{m}m:{s}s"),
    "minutes as a prime": in_minutes("Elapsed time: {m}'{s}\""),
    "minutes only in the long runs": (
        printing(lambda w, t: f"took 1m{t * 10 - 60:.2f}s" if w == 1 else f"took {t * 10:.2f}s"),
        [10],
    ),
    "sizes in K and M": crossed("all.log", "size={n} threads={w} time={t}s", {"1K": 1, "1M": 9, "10M": 90}),
    "numbered inputs": crossed("times.txt", "./data/{n}seqs.fa {w}\n{t}", {50: 1, 500: 9, 2500: 50}),
    "a setting below the time": crossed("all.log", "Threads: {w}\nTook {t} s\na:{n} b:10.0", {0: 1, 5: 1.02}),
    "a flag": crossed("all.log", "./a.out {n} -t {w}\nTime: {t} s", {"--fast": 1, "": 1.05}),
    "an optimisation level": crossed("all.log", "gcc -O{n} a.c\nthreads: {w}\nTime: {t} s", {2: 1, 3: 1.05}),
    "a precision": crossed("all.log", "Precision: fp{n}\nthreads={w}\nTime: {t} s", {32: 1, 64: 1.05}),
    "exercises": crossed("task{n}/threads_{w}.log", "Time: {t} s", {1: 1, 2: 3}),
    "hosts": crossed("node{n}/t{w}.log", "Time: {t} s", {1: 1, 2: 1.5}),
    "a job for each sweep": crossed("slurm-4812{n}3.out", "threads: {w}\nTime: {t} s", {6: 1, 7: 1.3}),
    "remarks": crossed_table("threads,time,notes", "{w},{t},{n}", {"with O2": 1.15, "with O3": 1}),
    "dates": crossed_table("date,threads,time", "{n},{w},{t}", {"2024-01-02": 1, "2024-05-02": 1.4}),
}

# What the run on eight threads prints, and what the others do.
FAILURES = {
    "not correct": ("Result is NOT correct", "Result is correct"),
    "not sorted": ("Array is not sorted!", "Array is sorted"),
    "a flag of correctness": ("correct=false", "correct=true"),
    "no number": ("Residual: -nan", "Residual: 1.5e-9"),
    "no match": ("Results do not match", "Results match"),
}

OTHERS = {
    "hosts that agree": crossed("all.log", "Running on tcn{n}\nthreads: {w}\nTime: {t} s", {1: 1, 2: 1.02})[
        0
    ],
    "means without a name": table(
        "threads,run,time",
        lambda w, t: f"{w},1,{0.9 * t:.4f}\n{w},2,{t}\n{w},3,{1.4 * t:.4f}\n{w},,{1.1 * t:.4f}",
    ),
    "a header of counts alone": {"out": "1,2,4,8\n701,359,176,89\n716,352,179,90\n708,356,177,91\n"},
    "runs, their mean and its deviation": {
        "r.dat": "1 54 52 53 53 0.8\n2 29 30 28 29 0.8\n4 16 16 16 16 0\n8 9 10 11 10 0.8\n"
    },
    "a line end in few logs": {
        f"t{w}_run{n}.log": f"Time: {t}{n}" + "\n" * (w * n == 1) for w, t in TIMES.items() for n in (1, 2)
    },
    "times under the name of speedups": {
        "speedup.txt": "num par seq\n100 0.5 1.25\n200 1.1 4.4\n400 3.5 17.5\n"
    },
    "sorted only afterwards": printing("Array is not sorted\nTime: {t} s\nArray is sorted"),
    "a weak series in powers": {
        "all.log": "".join(f"N = 2^2{n}\nThreads: {2**n}\nTime: 8.{n} s\n" for n in range(4))
    },
    "an error before a short time": printing("Time: {t} s")
    | {"t8.log": "Error: cannot open in.txt\nTime: 0.4 s\n"},
    "a rate without a time": {"times.txt": lines("P = {w}\n  {t}, Gflop/s: {gain:.3f}")},
    "digits that spaces group": printing(lambda w, t: f"Time: {t * 1e3:,.0f} ms".replace(",", " ")),
    "two rules for a line": {
        "perflake.toml": "metrics.time = ['N=(?P<size>\\d+) (?P<variant>serial) (\\S+) s',"
        " 'N=(?P<size>\\d+).* (?P<variant>omp) (\\S+) s']\nlabels.baseline = 'serial'\n",
        "run.log": "N=10 serial 6.0 s, omp 2.0 s\nN=20 serial 20.0 s, omp 5.0 s\n",
    },
    "a simulation's clock": {"probe.dat": "# t dt\n0.5 0.25\n0.75 0.125\n0.75 0.25\n0.5 0.125\n"},
    "a row for each rank": {
        "r.csv": "procs,time\n"
        + "".join(f"{w},{8 / w:.3f}\n" * w * runs for w, runs in ((1, 3), (4, 2), (16, 1)))
    },
    "logarithms": {"r.csv": lines("{w},{part}", "threads,log_time\n")},
    "normalised times": table("threads,normalized_time", lambda w, t: f"{w},{t / TIMES[1]:.4f}"),
    "minutes or the least": table("threads,time_min", lambda w, t: f"{w},{t / 60:.5f}"),
    "an orbital in a comment": {"BASIS": "# Carbon aug-cc-pVTZ (9s,7p)\n 1.029 -0.22\n"},
    "ranks of each node in a log": logs("slurm-4812{w}3.out", "Nodes: {w}\nTasks: 16\nTime: {t} s"),
    "tasks on each node": logs("slurm-4812{w}3.out", "Running on {w} nodes, 16 tasks each\nTime: {t} s"),
    "cores of each worker": logs("{w}_workers_16_cores.log", "Time: {t} s"),
    "one node filled first": {"r.csv": "nnodes,ntasks,time\n1,1,31.6\n1,24,3.5\n2,24,1.9\n4,24,1.1\n"},
} | {
    name: printing(f"Time: {{t}} s\n{good}") | {"t8.log": f"Time: {TIMES[8]} s\n{bad}\n"}
    for name, (bad, good) in FAILURES.items()
}


@pytest.fixture(scope="module")
def rows_of(tmp_path_factory):
    """Return each point's workers, runs, median and speedup."""
    folders = ONE_SERIES | {name: files for name, (files, _) in SEVERAL_SERIES.items()} | OTHERS
    rows = ingest_folders(tmp_path_factory.mktemp("traps"), folders)
    return lambda name: sorted(row[1:5] for row in rows if row[0] == name)


def series(*factors):
    rows = sorted((w, n, k * time_s, speedup) for w, n, time_s, speedup in SERIES for k in factors)
    return [pytest.approx(row, rel=1e-3) for row in rows]


@pytest.mark.parametrize("name", [*ONE_SERIES, "sorted only afterwards"])
def test_a_folder_gives_its_series(rows_of, name):
    assert rows_of(name) == series(1)


@pytest.mark.parametrize("name", SEVERAL_SERIES)
def test_each_series_has_its_own_times(rows_of, name):
    assert rows_of(name) == series(*SEVERAL_SERIES[name][1])


@pytest.mark.parametrize("name", [*FAILURES, "an error before a short time"])
def test_a_run_that_went_wrong_has_no_speedup(rows_of, name):
    *good, bad = rows_of(name)
    assert (good, bad[2:]) == (series(1)[:3], (None, None))


@pytest.mark.parametrize(
    "name",
    [
        "a rate without a time",
        "digits that spaces group",
        "logarithms",
        "normalised times",
        "minutes or the least",
        "a simulation's clock",
        "an orbital in a comment",
    ],
)
def test_what_is_no_time_gives_no_row(rows_of, name):
    assert rows_of(name) == []


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("hosts that agree", 2),
        ("means without a name", 3),
        ("a header of counts alone", 3),
        ("runs, their mean and its deviation", 3),
        ("a line end in few logs", 2),
    ],
)
def test_repetitions_are_counted(rows_of, name, runs):
    assert [row[:2] for row in rows_of(name)] == [(w, runs) for w in TIMES]


@pytest.mark.parametrize(
    "name", ["ranks of each node in a log", "tasks on each node", "cores of each worker"]
)
def test_counts_are_multiplied(rows_of, name):
    assert [row[0] for row in rows_of(name)] == [16 * w for w in TIMES]


def test_a_series_may_fill_one_node_before_it_adds_others(rows_of):
    assert [row[0] for row in rows_of("one node filled first")] == [1, 24, 48, 96]


def test_a_size_that_grows_as_a_power_gives_no_strong_speedup(rows_of):
    assert [row[3] for row in rows_of("a weak series in powers")] == [None] * 4


def test_a_serial_column_shows_that_a_table_holds_no_speedups(rows_of):
    speedups = sorted(row[3] for row in rows_of("times under the name of speedups"))
    assert speedups == pytest.approx([1, 1, 1, 2.5, 4, 5])


def test_the_rows_of_ranks_are_no_repetitions(rows_of):
    assert rows_of("a row for each rank") == [(1, 3, 8, 1), (4, 2, 2, 4), (16, 1, 0.5, 16)]


def test_the_words_of_a_line_do_not_part_its_two_runs(rows_of):
    assert [row[2:] for row in rows_of("two rules for a line")] == [(2, 3), (5, 4), (6, 1), (20, 1)]
