"""Habits of result folders that hide a count, a copy or a label. All input here is synthetic."""

import json

import pytest

from tests.support.folders import SERIES, TIMES, ingest_folders, lines, logs

LSF = "Resource usage summary:\n\n    CPU time :     {w}9.00 sec.\n    Run time :     {total} sec.\n"
SRUN = "srun: nodes : {w}\nsrun: ntasks-per-node : 1\nsrun: jobid 7090{w}4: nodes({w}):`n0', cpu counts: 96\n"
GNU_TIME = (
    '\tCommand being timed: "./index -i {name}.fa"\n'
    "\tUser time (seconds): {t}\n\tSystem time (seconds): 0.00\n"
    "\tPercent of CPU this job got: 99%\n\tElapsed (wall clock) time (h:mm:ss or m:ss): 0:{t:05.2f}\n"
    "\tExit status: 0\n"
)


def running_total(w, t, steps=12):
    rows = [{"iteration": n, "elapsed_s": round(t * n / 12, 6)} for n in range(1, steps + 1)]
    return json.dumps({"run_name": f"run_t{w}", "history": rows})


def totals_in_turn():
    """Each run's first step comes later than the end of the run above it."""
    runs = sorted(TIMES.items(), reverse=True)
    rows = [f"{w},{n},{t * (1 - (12 - n) / 50):.6f}\n" for w, t in runs for n in range(1, 13)]
    return "threads,iteration,elapsed_s\n" + "".join(rows)


def wall_clocks(w, t):
    """One of the running totals is whole, and so has no point."""
    totals = [f"{t * n / 40:.6f}" for n in range(1, 41)]
    totals[-1 - int((t - 1) / t * 40)] = "1"
    return "\n".join(f"Step {n}\nWall clock {text}" for n, text in enumerate(sorted(totals, key=float), 1))


def mpip_report(w, t):
    ranks = "".join(f"  {rank}  {t - rank / 100:.3f}  0.1  2.00\n" for rank in range(w))
    return f"@ mpiP\nTask    AppTime    MPITime     MPI%\n{ranks}  *  {w * t}  0.8  2.00"


ONE_SERIES = {
    "a count of GPUs": {"r.csv": lines("{w},{t},./a {w}", "gpu_count,time,command\n")},
    "devices": {"r.csv": lines("63,{w},{t}", "threads,devices,time\n")},
    "parallelization": {"r.dat": lines("{w} {t}", "# parallelization runtime/s\n")},
    "a sentence above the header": {
        "r.log": lines("{w} 456 0.1 0.2 {t}", "Divide the time by steps\n\n#n_proc nx Init Halo Total\n")
    },
    "CPU(s)": {"r.csv": lines("64,{w},{t}", "CPU(s),threads,Total(s)\n")},
    "a model": {
        "r.csv": lines("{w},{t}", "threads,time\n"),
        "theoretical.csv": "threads,time\n1,8\n2,4\n4,2\n",
    },
    "a README in plain text": {
        "r.csv": lines("{w},{t}", "ranks,time\n"),
        "readme-runs.txt": "on 4 GPUs it took 1.5 hours\non 16 GPUs it took 0.4 hours\n",
    },
    "a scheduler's report": logs("{w}.csv", "threads,time\n{w},{t}")
    | logs("output_{w}.txt", lambda w, t: LSF.format(w=w, total=round(t + 5))),
    "a scheduler's time beside the program's": logs(
        "lsf.o1695534{w}7",
        lambda w, t: (
            LSF.format(w=w, total=13) + f"threads :: {w}\ntime :: 100 steps\nsimulation took {t} seconds"
        ),
    ),
    "a unit on a line of its own": logs(
        "t{w}.txt", lambda w, t: f"# cpu_elapsed_time\n# [ms]\n{t * 1e3:.1f}"
    ),
    "a heading of times": logs("run4812{w}3.csv", "Threads, {w}\nTempos\n{t}"),
    "results beside the time": {
        "r.txt": "".join(f"{w} 336 {533 + 2 * (w == 1)} 4.97{w}e-03 {t}\n" for w, t in TIMES.items())
    },
    "counts in the keys of JSON": {"r.json": json.dumps({f"p{w}_t1": [t] for w, t in TIMES.items()})},
    "a row in each job's output": logs(
        "out_1105216{w}.txt", "Studio XE 2020 Update 4\n28\n\nThreads,Avg time\n{w},{t}"
    ),
    "numbered headers": {"r.dat": lines("{w}\t{t}\t{t}9", "# (1) procs\t(2) t_mean [s]\t(3) t_max [s]\n")},
    "the cores of the best time": {"r.csv": lines("{w},{t},{w}", "threads,Best time,Cores for best time\n")},
    "a count after of": {"all.log": lines("Usando una cantidad de hilos de {w}\nTiempo: {t} s")},
    "a serial part": logs("t{w}.log", "Total time: {t} s\nT sequential: 0.02{w} s\nT search: {part} s"),
    "a plot of another time": {
        "r.csv": lines("{w},{t},{part}", "threads,total_time,iteration_time\n"),
        "plot.py": "plt.ylabel('Iteration time [ms]')\n",
    },
    "a ratio as text": {"r.csv": lines("{w},{t},x{gain:.2f}", "threads,time,gain\n")},
    "srun's messages": logs("job-7090{w}4.out", SRUN + "Time: {t} s"),
    "a graph's name": logs("rgg_n_2_21_T{w}.log", "Time: {t} s"),
    "p2p": logs("p2p/threads_{w}.log", "Time: {t} s"),
    "a running total in a table": logs("run_t{w}.json", running_total),
    "running totals that rise from run to run": {"r.csv": totals_in_turn()},
    "a whole number among the times": logs("t{w}.log", wall_clocks),
    "a log of phases beside its total": logs("t{w}.time", "Total time: {t} s")
    | logs("t{w}.log", "Loading took {part} s\nSolving took 0.{w}7 s"),
    "a misspelt count": {"all.log": lines("Total time: {t} s\nNumber of porcesses: {w}")},
    "counts in the names of Go's benchmarks": {
        "b.txt": "".join(f"BenchmarkLife/{w}_workers-12\t1\t{t * 1e9:.0f} ns/op\n" for w, t in TIMES.items())
    },
    "GPAW": logs(
        "run4812{w}3.txt", "\n_gpaw:  /opt\ncores: {w}\nSCF-cycle: {part} 0.1 1.0% |\nTotal: {t} 100.0%"
    ),
    "a script that divides by 1000": {
        "r.csv": "threads,time\n" + "".join(f"{w},{t * 1e3:.1f}\n" for w, t in TIMES.items()),
        "plot.py": "times = raw / 1000\nplt.ylabel('Time [s]')\n",
    },
    "a row for each timer, under a merged cell": {
        "r.csv": lines("{w},Average step time,{part}\n,Total time,{t}", "threads,what,seconds\n")
    },
    "a traced script": {
        "job.out": "".join(f"+ tasks={3 * w}\n+ srun -n {w} ./a\nTime: {t} s\n" for w, t in TIMES.items())
    },
    "words of Nsight in a log": logs("t{w}.log", "Total Time (s): {t}"),
    "words of Nsight in a header": {"r.csv": lines("{w},{t}", "Cores used,Total Time (s)\n")},
    "a book beside the logs": logs("t{w}.log", "Time: {t} s")
    | {
        f"in/{book}.txt": "".join(
            f"{'ab'[n % 2] * (n // 40 + 1)} {'c' * (n % 40)} said\n" for n in range(1200)
        )
        + f"and the second time: {book}7\n"
        for book in (1, 2)
    },
    "mpiP": logs("{w}procs.mpiP", mpip_report),
    "the slowest worker": {"r.csv": lines("{w},{part},{t}", "workers,avg_worker_time_s,max_worker_time_s\n")},
    "a comma that ends an object": logs(
        "t{w}.json", '{{\n "size": 10,\n "note": "a,}}",\n "time_s": {t},\n}}'
    ),
    "a header in one file only": {
        "results.csv": f"graph,threads,time (s),work\nroads,1,{TIMES[1]},2.5\n",
        "results_final.csv": "".join(f"roads,{w},{t},2.{w}\n" for w, t in TIMES.items() if w > 1),
    },
    "a rate with spaces": {"r.csv": lines("{w},{t},1{w}00.5", "threads,exec time (s),updates / sec\n")},
    "a log of LaTeX": logs("t{w}.log", "Time: {t} s")
    | {"report.log": "This is pdfTeX, Version 3.14\n 56i,11n,65p,1006b,1800s stack positions\n"},
    "deal.II": logs(
        "output_t{w}",
        lambda w, t: "".join(
            f"| Total wallclock time elapsed since start    | {so_far}s |  |\n"
            "| Section | no. calls | wall time | % of total |\n| Solve | 1 | 0.01s | 1% |\n"
            for so_far in (0.5, t)
        ),
    ),
    "a result that is called an option": {
        "all.log": lines("threads = {w}\nopt_y = 1.2{w}41\nruntime = {t}"),
    },
}

THREE_RUNS = {
    "a log and its table": {
        name: text
        for w, t in TIMES.items()
        for name, text in {
            f"t{w}.log": "".join(f"Time: {k * t:.2f} s\n" for k in (1, 1.02, 0.99)),
            f"t{w}_table.csv": "run,time\n" + "".join(f"1,{k * t:.2f}\n" for k in (1, 1.02, 0.99)),
        }.items()
    },
    "one thread and two threads": {
        "job.out": lines("{w} Threads\n\nreal\t0m{t}s\nuser\t0m9.1s\nsys\t0m0.1s").replace(
            "1 Threads", "1 Thread"
        )
        * 3
    },
    "a first run without a time": {
        "r.dat": "threads runtime\n1 nan\n" + "".join(lines(f"{{w}} {{t}}{n}") for n in (1, 2, 3))
    },
    "numbered runs above their total": logs(
        "t{w}.log",
        lambda w, t: (
            "".join(f"test {n}: opt_y = 1.{w}{n}41 || runtime = {t}{n}\n" for n in (1, 2, 3))
            + f"Total run time: {3.2 * t:.3f} seconds."
        ),
    ),
    "runs by their numbers": {
        "all.log": "".join(
            lines(f"Ejecución número {n}\nThreads: {{w}}\nTime: {{t}}{n} s") for n in (1, 2, 3)
        )
    },
    "short dates": {
        f"t{w}/06-1{5 + n // 2}-20-1{n}:23:42/out.log": f"Time: {t}{n} s\n"
        for w, t in TIMES.items()
        for n in (1, 2, 3)
    },
    "run numbers after No": {
        f"threads_{w}/case-No{n}/out.log": f"Time: {t}{n} s\n" for w, t in TIMES.items() for n in (1, 2, 3)
    },
    "run numbers in names": {
        "r.csv": "name,time\n"
        + "".join(f"size8_threads{w}_run{n},{t}{n}\n" for w, t in TIMES.items() for n in (1, 2, 3))
    },
    "repetitions below a preamble": {
        "r.txt": "Started: 20230624\nCells: 262144\nSteps: 600\nLayers: 100\nNodes used: 1\n"
        + "".join(f"{w} {t} {1.02 * t:.3f} {0.97 * t:.3f}\n" for w, t in TIMES.items())
    },
    "a summary below each size": {
        "t.log": "".join(
            f"threads: {w}\nsize: {size}\n"
            + "".join(f"Time: {t * size / 1000}{n} s\n" for n in (1, 2, 3))
            + f"Summary\nsize: {size}\n"
            for w, t in TIMES.items()
            for size in (1000, 2000)
        )
    },
}

OTHERS = {
    "counts in the variants' names": {"r.csv": lines("lu_{w},{t},{w}\nqr_{w},{t}9,{w}", "mode,time,P\n")},
    "a flag in some rows": {"r.csv": lines("{w},,{t}\n{w},--bynode,{t}9", "ranks,per-node,time\n")},
    "verdicts": {"r.csv": lines("{w},{t},OK", "threads,time,diff\n") + "16,0.2,FAIL\n"},
    "a run that stopped early": logs("run_t{w}.json", lambda w, t: running_total(w, 2 * t))
    | {"run_t16.json": running_total(16, 1.2, steps=10)},
    "a decimal mark in one file": {"t1.csv": "N;time\n100;0.512\n", "t2.csv": "N;time\n100;1.024\n"},
    "a coarse time that recurs": {
        "size_16.csv": "threads,elapsed\n" + "4,0.02\n" * 50,
        "size_26.csv": "size;elapsed\n" + "".join(f"26;{17 + n * 7 % 20 / 7:.2f}\n" for n in range(20)),
    },
    "sizes with fractions": logs(
        "omp-{w}cores.txt", lambda w, t: "\n".join(f"{k:f}\t{k * t:.6f}" for k in (0.05, 0.5, 5, 50))
    ),
    "a time beside every count": {
        "r.csv": lines("512,{w},9.5,4.5,{t}\n1024,{w},90.5,40.5,1{t}", "N,threads,serial_s,simd_s,omp_s\n")
    },
    "w beside s": {
        "mpi-s.csv": lines("{w},{t}", "procs,seconds\n"),
        "mpi-w.csv": lines("{w},8.{w}", "procs,seconds\n"),
    },
    "nodes and tasks": {f"{w}n_{8 * w}t.log": f"Time: {t} s\n" for w, t in TIMES.items()},
    "threads in an argument": {
        "hybrid.log": "".join(
            GNU_TIME.replace("./index -i {name}.fa", f"mpirun -n {ranks} ./a {w}").format(t=t / ranks)
            for ranks in (1, 3)
            for w, t in TIMES.items()
        )
    },
    "a long table without an extension": {
        "matmul": "a,b,c,copy,product,overall\n"
        + "".join(f"CC,{name},RR,0.1,1.0,1.{n * 7 % 60 + 30}\n" for n in range(60) for name in ("CC", "RR"))
    },
    "headings between ruled lines": {
        "all.log": "".join(
            f"-------\n {image}\n-------\n"
            + "".join(
                f"Usando un kernel de {k}\nThreads: {w}\nTime: {t * k * size:.3f} s\n"
                for k in (3, 5, 7)
                for w, t in TIMES.items()
            )
            for size, image in ((1, "img1 720p"), (2, "img2 1080p"))
        )
    },
    "weak series that overlap": {
        "weak.csv": "cpus,res,time\n"
        + "".join(
            f"{4**n},{first * 2**n},{first / 64 + n / 10}\n" for first in (64, 128, 256) for n in range(4)
        )
    },
    "a limit of time": {
        "r.csv": "max_time,threads,solving\n" + "".join(lines(f"{n}00,{{w}},{{t}}{n}") for n in (1, 2, 3))
    },
    "two programs at one point": {
        "try1.o7650411": "threads: 2\nTime: 2058 s\nthreads: 4\nTime: 1100 s\n",
        "try1.o7650412": "threads: 2\nTime: 33.7 s\nthreads: 8\nTime: 9.1 s\n",
    },
    "dictionaries among other lines": {
        "all.log": "".join(
            lines(f"Starting\n{{{{'method': '{name}', 'threads': {{w}}, 'time': {{t}}{n}}}}}")
            for n, name in enumerate(("rows", "blocks"))
        )
    },
    "a run called aborted": logs("{w}_nodes/out.log", "Time: {t} s")
    | {"16_nodes_aborted/out.log": "Time: 0.91 s\n"},
    "a drift at one of many points": {
        "r.csv": "size,threads,time\n"
        + "".join(
            f"{size},{w},{size * t * (1 + (n / 8 if (size, w) == (100, 8) else n % 3 / 99)):.2f}\n"
            for size in (100, 200, 400)
            for w, t in TIMES.items()
            for n in range(8)
        )
    },
    "inputs by their ids": {
        "r.csv": lines("{w},3KMH,1736,{t}\n{w},3FX3,1736,{t}9", "threads,protein_id,atoms,runtime\n")
    },
    "half a million": logs("results_0_5M/t{w}.log", "Time: {t} s")
    | logs("results_5M/t{w}.log", "Time: {t}9 s"),
    "counts in the headers of variants": {
        "r.csv": "size,Serial (s),MPI (s) using 4 ranks,CUDA (s) using 256 threads\n"
        "100,8.1,2.3,0.4\n200,16.4,4.5,0.7\n"
    },
    "rows of ratios": {"r.csv": "what,serial (s),omp (s)\nSpeedup,1,3.2\nEfficiency,1,0.8\n"},
    "a script that grades its runs": {
        "job.sh": "#SBATCH -o job.out\n"
        + "".join(f"mpirun -n {w} ./mpi -n {size}\n" for size in (500, 900) for w in TIMES)
        + "mpirun -n 1 ./grade\n",
        "job.out": "".join(lines(f"n = {size}, time = {{t}}{size // 100} s") for size in (500, 900))
        + "Strong scaling and weak scaling are graded\n",
    },
    "serial rows with the count beside them": {
        "r.csv": lines("Serial,{w},9.0{w}\nParallel,{w},{t}", "type,threads,time\n")
    },
    "a corner that names the rows": {"times.csv": lines("{w},{t},1{t}", "P\\N,1000,2000\n")},
    "timers with a letter each": {"r.csv": lines("{w},{t},{part}", "threads,m_time (s),a_time (s)\n")},
    "no threads": {"all.log": lines("threads: {w}\nTime: {t} s", "threads: 0\nTime: 1.1 s\n")},
    "exponents": {"all.log": "".join(f"p = {p}\nTime: {8 / 2**p} s\n" for p in range(4))},
    "cores of a hybrid": {
        f"{ranks}_cores/{threads}threads/hybrid.log": f"Time: {9 / ranks + threads} s\n"
        for ranks in (2, 4)
        for threads in (1, 4)
    },
    "another input for each command": {
        f"{name}.time": "".join(GNU_TIME.format(name=f"in{n}", t=k * t) for n, t in enumerate((2, 9, 30)))
        for name, k in (("a", 1), ("b", 1.1), ("c", 1.2))
    },
    "all that is known of a run": {
        "r.json": json.dumps(
            {
                "accounting": {"cpu_time": 640, "elapsed": 10},
                "settings": {f"s{n}": n for n in range(120)},
                "readings": [{"watts": 200}, {"watts": 210}],
            }
        )
    },
}


@pytest.fixture(scope="module")
def rows_of(tmp_path_factory):
    """Return each point's workers, runs, median and speedup."""
    rows = ingest_folders(tmp_path_factory.mktemp("habits"), ONE_SERIES | THREE_RUNS | OTHERS)
    return lambda name: sorted((row[1:5] for row in rows if row[0] == name), key=lambda row: row[:2])


@pytest.mark.parametrize("name", ONE_SERIES)
def test_a_folder_gives_its_series(rows_of, name):
    assert rows_of(name) == [pytest.approx(row, rel=1e-3) for row in SERIES]


@pytest.mark.parametrize("name", THREE_RUNS)
def test_each_run_counts_once(rows_of, name):
    assert {row[:2] for row in rows_of(name)} == {(w, 3) for w in TIMES}


@pytest.mark.parametrize(
    "name",
    [
        "counts in the variants' names",
        "dictionaries among other lines",
        "inputs by their ids",
        "half a million",
        "a script that grades its runs",
    ],
)
def test_each_variant_or_input_has_a_whole_series(rows_of, name):
    speedups = [row[3] for row in rows_of(name)]
    assert speedups == pytest.approx([row[3] for row in SERIES for _ in range(2)], rel=1e-3)


def test_a_flag_parts_the_rows_that_have_it_from_the_others(rows_of):
    assert [row[:2] for row in rows_of("a flag in some rows")] == [(w, 1) for w in TIMES for _ in range(2)]


@pytest.mark.parametrize("name", ["verdicts", "a run that stopped early", "a run called aborted"])
def test_a_run_that_went_wrong_has_no_speedup(rows_of, name):
    assert [row[3] is None for row in rows_of(name)] == [False] * 4 + [True]


def test_one_file_shows_the_decimal_mark_of_another(rows_of):
    assert [row[2] for row in rows_of("a decimal mark in one file")] == [0.512, 1.024]


def test_a_coarse_time_is_no_mean_of_other_runs(rows_of):
    assert [row[1] for row in rows_of("a coarse time that recurs")] == [20, 50]


def test_a_size_may_be_a_fraction(rows_of):
    speedups = [row[3] for row in rows_of("sizes with fractions")]
    assert speedups == pytest.approx([row[3] for row in SERIES for _ in range(4)], rel=1e-3)


def test_a_time_that_stands_beside_every_count_was_measured_once(rows_of):
    assert [row[0] for row in rows_of("a time beside every count") if row[2] in (4.5, 40.5)] == [1, 1]


def test_w_beside_s_is_a_weak_series(rows_of):
    assert [row[2] for row in rows_of("w beside s") if row[3]] == list(TIMES.values())


@pytest.mark.parametrize(
    ("name", "workers"),
    [
        ("nodes and tasks", [8, 16, 32, 64]),
        ("threads in an argument", [1, 2, 3, 4, 6, 8, 12, 24]),
        ("cores of a hybrid", [2, 4, 8, 16]),
    ],
)
def test_two_counts_give_the_workers(rows_of, name, workers):
    assert [row[0] for row in rows_of(name)] == workers


def test_a_table_needs_no_extension(rows_of):
    assert [row[1] for row in rows_of("a long table without an extension")] == [60, 60]


def test_headings_and_swept_numbers_part_the_runs(rows_of):
    speedups = [row[3] for row in rows_of("headings between ruled lines")]
    assert speedups == pytest.approx([row[3] for row in SERIES for _ in range(6)], rel=1e-3)


def test_a_size_in_several_weak_series_is_a_whole_one(rows_of):
    assert [row[3] for row in rows_of("weak series that overlap") if row[2] == 2.1] == [
        pytest.approx(4 / 2.1)
    ]


def test_a_limit_is_no_time(rows_of):
    assert not {100, 200, 300} & {row[2] for row in rows_of("a limit of time")}


def test_two_runs_far_apart_get_no_median(rows_of):
    assert rows_of("two programs at one point")[0] == (2, None, None, None)


def test_a_count_of_zero_is_no_baseline(rows_of):
    speedups = {row[2]: row[3] for row in rows_of("no threads")}
    assert speedups == pytest.approx({1.1: None} | {row[2]: row[3] for row in SERIES})


def test_a_p_from_zero_counts_no_workers(rows_of):
    assert [(row[0], row[3]) for row in rows_of("exponents")] == [(1, None)] * 4


def test_unlike_commands_need_no_question(rows_of):
    assert [row[1] for row in rows_of("another input for each command")] == [1] * 9


def test_a_dump_of_everything_gives_no_row(rows_of):
    assert rows_of("all that is known of a run") == []


def test_one_drifting_point_among_many_keeps_its_median(rows_of):
    assert [row[1] for row in rows_of("a drift at one of many points")] == [8] * 12


def test_a_header_gives_its_variant_a_count(rows_of):
    assert [row[0] for row in rows_of("counts in the headers of variants")] == [1, 1, 1, 1, 4, 4]


def test_ratios_are_no_times(rows_of):
    assert rows_of("rows of ratios") == []


def test_serial_rows_are_repetitions_on_one_worker(rows_of):
    assert [row[:2] for row in rows_of("serial rows with the count beside them")] == [
        (1, 1), (1, 4), (2, 1), (4, 1), (8, 1),
    ]  # fmt: skip


def test_a_corner_names_the_count_of_the_rows(rows_of):
    assert [row[0] for row in rows_of("a corner that names the rows")] == sorted([*TIMES] * 2)


def test_a_letter_before_a_timer_is_no_article(rows_of):
    assert rows_of("timers with a letter each") == []
