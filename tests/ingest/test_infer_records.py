"""What schedulers, shells and harnesses record around a run. All input here is synthetic."""

import json

import pytest

from tests.support.folders import SERIES, TIMES, ingest_folders, lines, logs

OPTIONS = " --print-counter /threads/idle-rate" * 12
SOLVE = "CMD: bin/solve -f data/NAME.clq --threads {w}\nTime: "
PERF = " Performance counter stats for '{}':\n\n   900.51 msec task-clock\n\n  {{t}} seconds time elapsed\n"
COMMANDS = {"./old": 4.0, "./new": 2.0}
ROWS_OF_A_LOOP = {
    "run.sh": "#!/bin/bash\n#PBS -o run.out\nfor t in 16 32 64; do\n  ./floyd 1024 $t\ndone\n",
    "run.out": "algorithm,n,time\nTILED,1024,0.3471\nTILED,1024,0.2823\nTILED,1024,0.3117\n",
}
SCATTER = (1.00312, 1.02177, 0.99041)


def hyperfine_exports():
    results = [
        {"command": command, "parameters": {"n": str(n)}, "times": [n * time_s * s for s in SCATTER]}
        for n in (1, 3, 7)
        for command, time_s in COMMANDS.items()
    ]
    for result in results:
        times = result["times"]
        result |= {"mean": sum(times) / 3, "stddev": 0.1, "median": times[0], "user": 0.5, "system": 0.1}
        result |= {"min": times[2], "max": times[1], "exit_codes": [0, 0, 0]}
    columns = ["command", "mean", "stddev", "median", "user", "system", "min", "max"]
    rows = [[*columns, "parameter_n"]] + [[*map(r.get, columns), r["parameters"]["n"]] for r in results]
    table = "".join(",".join(map(str, row)) + "\n" for row in rows)
    return {"out.json": json.dumps({"results": results}), "times.csv": table}


def logs_and_their_table():
    """Some times end in zeros, and so may equal another by chance."""
    times = {
        (w, n): round(t * (1 + n * 0.00137), 1 if n == 0 else 5) for w, t in TIMES.items() for n in range(5)
    }
    files = {f"out/t{w}_run{n}.log": f"Time: {t:.5f} s\n" for (w, n), t in times.items()}
    times |= {(16, n): 1.1234 + n / 100 for n in range(5)}  # whose logs are gone
    return files | {"all.csv": "threads,time_s\n" + "".join(f"{w},{t}\n" for (w, _), t in times.items())}


def shell_clock(digits, scale):
    now = f'$(date +"%s%{digits}N")'
    return {
        "r.csv": "threads,time\n" + "".join(f"{w},{t * scale:.0f}\n" for w, t in TIMES.items()),
        "bench.sh": f"#!/bin/sh\na={now}\n./a.out\nb={now}\necho $((b - a))\n",
    }


ONE_SERIES = {
    **{
        f"a limit after {word}": logs("t{w}.log", f"Wall-clock time : 00:00:0{{t}} {word} 00:1{{w}}:00")
        for word in ("of", "out of")
    },
    "a limit after a slash": logs("t{w}.log", "Wall-clock time : 00:00:0{t} / 00:1{w}:00"),
    "milliseconds from date": shell_clock(3, 1e3),
    "nanoseconds from date": shell_clock("", 1e9),
    "a table drawn from a log in ms": {
        "all.txt": "".join(f"[{t * 1e3:09.3f} ms; 017 iters.] solve\n" for t in TIMES.values()),
        "all.csv": "threads,time\n" + "".join(f"{w},{t * 1e3:.0f}\n" for w, t in TIMES.items()),
    },
    "a sum over the processors": {
        "r.csv": "processes,summed time [s],mean time per processor [s],maximum time per processor [s]\n"
        + "".join(f"{w},{w * (t - 0.1):.3f},{t - 0.1:.3f},{t}\n" for w, t in TIMES.items())
    },
    "a simulated time": {
        "r.log": lines("Threads: {w}\nTime: {t} s"),
        "steps.csv": "Iters,Residual,SimTime\n" + "".join(f"{n % 2},8.1e-9,{n}00.0\n" for n in range(1, 7)),
    },
    "a program's data below its time": logs(
        "p{w}_031525_23523{w}.dat",
        "# Execution time: {t} s\n# X Y\n0 -65.000\n1 -58.162\n2 48.151\n3 2{w}.427\n",
    ),
    "a textbook's headers": {
        "r.csv": "M,T1,T2,T4,T8,S2,S4,S8,E2,E4,E8\n1000,"
        + ",".join(map(str, TIMES.values()))
        + "".join(f",{TIMES[1] / TIMES[w] / w**power:.2f}" for power in (0, 1) for w in (2, 4, 8))
        + "\n"
    },
    "instances of a cloud": {"r.tsv": lines("{w}\tm4.large\t{t}", "instance_count\tmachine_type\truntime\n")},
    "a total of nodes": {"r.txt": lines("Primes: 455052511, total time: {t}, total node {w}")},
    "the slots of a host": {
        "r.log": lines(PERF.format("mpirun -H localhost:{w} ./solve 4096")),
    },
    "a long command": logs("slurm-5512{w}.out", "CMD: bin/solve --threads {w}" + OPTIONS + "\nTime: {t} s"),
}
FOLDERS = ONE_SERIES | {
    "years": logs("intel-2018_t{w}.log", "Time: {t} s") | logs("intel-2019_t{w}.log", "Time: {t}1 s"),
    "inputs on the command line": logs("slurm-5512{w}.out", SOLVE.replace("NAME", "brock") + "{t} s")
    | logs("slurm-5513{w}.out", SOLVE.replace("NAME", "keller") + "{t}1 s"),
    "two kinds of input and a failure": {
        "r.log": lines("graph(undir): roads.graph   threads: {w}\nTime: {t} s")
        + lines("graph(undir): rails.graph   threads: {w}\nTime: {t}1 s")
        + lines("graph(dir): papers.gra   threads: {w}\nTime: {t}2 s")
        + "graph(dir): huge.gra   threads: 1\n"
        + lines("graph(dir): links.gra   threads: {w}\nTime: {t}3 s")
    },
    "an argument on a GPU": {
        "omp.log": lines(PERF.format("./omp {w}")),
        "cuda.log": lines(PERF.format("./cuda {w}").replace("{t}", "{part}")),
    },
    "a limit after the time": {
        "r.csv": "time,threads,max_depth\n" + lines("{t},{w},3") + lines("{t}1,{w},5")
    },
    "rows of a loop": ROWS_OF_A_LOOP,
    "rows of a loop, named": ROWS_OF_A_LOOP | {"perflake.toml": "order.threads = [16, 32, 64]\n"},
    "logs and their table": logs_and_their_table(),
    "hyperfine's exports": hyperfine_exports(),
    "an empty first row": {
        "computation_time.csv": "rank;send_2hp;recv_2hp;overlap_com\n1;;;\n" + lines("1{w};{t};{t}1;{t}2")
    },
}


@pytest.fixture(scope="module")
def rows_of(tmp_path_factory):
    rows = ingest_folders(tmp_path_factory.mktemp("records"), FOLDERS)
    return lambda name: sorted(row[1:5] for row in rows if row[0] == name and row[3])


@pytest.mark.parametrize("name", ONE_SERIES)
def test_the_series_is_found(rows_of, name):
    assert rows_of(name) == [pytest.approx(row) for row in SERIES]


@pytest.mark.parametrize(
    ("name", "series"),
    [
        ("years", 2),
        ("a limit after the time", 2),
        ("inputs on the command line", 2),
        ("two kinds of input and a failure", 4),
    ],
)
def test_series_with_like_times_stay_apart(rows_of, name, series):
    assert [row[:2] for row in rows_of(name)] == [(w, 1) for w in TIMES for _ in range(series)]


def test_hyperfines_table_summarises_the_runs_of_each_command(rows_of):
    assert [row[1] for row in rows_of("hyperfine's exports")] == [3] * 6


def test_the_count_of_an_empty_row_is_no_time(rows_of):
    assert 1 not in [row[2] for row in rows_of("an empty first row")]


def test_an_argument_counts_the_threads_of_a_cpu_only(rows_of):
    workers = {time_s: workers for workers, _, time_s, _ in rows_of("an argument on a GPU")}
    assert workers == {t: w for w, t in TIMES.items()} | {round(t / 10, 4): 1 for t in TIMES.values()}


def test_a_log_with_a_round_time_is_a_copy_where_its_siblings_are(rows_of):
    assert [row[:2] for row in rows_of("logs and their table")] == [(w, 5) for w in (*TIMES, 16)]


def test_rows_that_only_their_script_tells_apart_wait_for_their_names(rows_of):
    assert rows_of("rows of a loop") == []
    assert [row[::2] for row in rows_of("rows of a loop, named")] == [
        (16, 0.3471),
        (32, 0.2823),
        (64, 0.3117),
    ]
