"""What inference makes of logs and their paths. All input here is synthetic, and shares one lake."""

import pytest

from tests.support.folders import SERIES, TIMES, ingest_folders, logs
from tests.support.logs import perf

THRICE = [(workers, 3, time_s, speedup) for workers, _, time_s, speedup in SERIES]
TWO_SERIES = [(workers, 1, k * time_s, speedup) for workers, _, time_s, speedup in SERIES for k in (1, 1.2)]


def scaled(factor):
    return [(factor * workers, *rest) for workers, *rest in SERIES]


FOLDERS = {
    "labels below the runs": (
        logs(
            "out{w}a.txt",
            lambda w, t: f"run 1: {t - 0.1:.3f} s\nrun 2: {t} s\nrun 3: {t + 0.1:.3f} s\nRanks : {w}",
        ),
        THRICE,
    ),
    "ranks x threads": (logs("heat_{w}x4.log", "Time: {t} s"), scaled(4)),
    "counts that begin late": ({f"{8 * w}.txt": f"Time: {t} s\n" for w, t in TIMES.items()}, scaled(8)),
    "hybrid with stated threads": (
        {
            f"hybrid_{w}_{n}.txt": f"Using {n} threads\nTime: {t / n} s\n"
            for w, t in TIMES.items()
            for n in (1, 16)
        },
        SERIES + [(16 * w, 1, t / 16, 16 * speedup) for w, _, t, speedup in SERIES],
    ),
    "a counter through all files": (
        {
            f"omp/{w}-{3 * at + turn + 1}.txt": f"Elapsed time: {t + (turn - 1) / 100:.3f} s\n"
            for at, (w, t) in enumerate(TIMES.items())
            for turn in range(3)
        },
        THRICE,
    ),
    "settings in some names only": (
        logs("omp_{w}.out", "numObjs = 4096  numClusters = 16\nNumber of threads: {w}\ntotal = {t}s")
        | {"seq_4096_16.out": "numObjs = 4096  numClusters = 16\ntotal = 6.0s\n"},
        [(1, 1, 6, 1), *((w, 1, t, 6 / t) for w, t in TIMES.items())],
    ),
    "a number with an effect": (
        {f"t{w}_{k}.log": f"Time: {t * k} s\n" for w, t in TIMES.items() for k in (1, 2)},
        SERIES + [(w, 1, 2 * t, speedup) for w, _, t, speedup in SERIES],
    ),
    "one input in two folders": (
        {
            f"{variant}.log": "".join(
                f"Input file: {variant}/m{n}.txt\nMatrix size: {n}\nTime: {t * n / 100} s\n"
                for n in (100, 200)
            )
            for variant, t in (("serial", 6.2), ("cuda", 2.0))
        },
        [(1, 1, 6.2, 1), (1, 1, 12.4, 1), (1, 1, 2, 3.1), (1, 1, 4, 3.1)],
    ),
    "threads of a CUDA variant": (
        {
            "seq.txt": "Time: 6.0 s\n",
            "cuda_128threads.txt": "Time: 2.0 s\n",
            "cuda_256threads.txt": "Time: 1.5 s\n",
        },
        [(1, 1, 6, 1), (1, 1, 2, 3), (1, 1, 1.5, 4)],
    ),
    "hashes and hosts": (
        {
            f"mm_{w}t_cn10{w}_{w}f3a9c{turn}e.log": f"wall time {t + (turn - 1) / 100:.3f}\n"
            for w, t in TIMES.items()
            for turn in range(3)
        },
        THRICE,
    ),
    "a first run without a number": (
        {
            f"mm_{w}t{suffix}.log": f"elapsed {t + (turn - 1) / 100:.3f}\n"
            for w, t in TIMES.items()
            for turn, suffix in enumerate(("", "_2", "_3"))
        },
        THRICE,
    ),
    "two programs with their own counts": (
        {
            "all.txt": "".join(
                f"{name} with {w} threads took {k * t} s\n"
                for name, k in (("quicksort", 1), ("mergesort", 2))
                for w, t in TIMES.items()
            )
        },
        SERIES + [(w, 1, 2 * t, speedup) for w, _, t, speedup in SERIES],
    ),
    "a size that only some logs state": (
        {f"serial_{n}.log": f"time: {n / 100} s\n" for n in (600, 1200)}
        | {f"mpi_np4_{n}.log": f"N = {n}\ntime: {n / 300} s\n" for n in (600, 1200)},
        [(1, 1, 6, 1), (1, 1, 12, 1), (4, 1, 2, 3), (4, 1, 4, 3)],
    ),
    "a number beside the stated size": (
        {"serial.txt": "N = 1000\nTime: 6.0 s\n"}
        | {f"omp_out_{k}.txt": f"N = 1000, using 4 threads\nTime: {k / 64} s\n" for k in (96, 128)},
        [(1, 1, 6, 1), (4, 1, 1.5, 4), (4, 1, 2, 3)],
    ),
    "an odd size with an unknown name": (
        {
            f"slurm-7341{k}{w}.out": f"Sentences: {n}\nUsing {w} threads\nTime: {k * t} s\n"
            for w, t in TIMES.items()
            for k, n in ((2, 48213), (3, 71877))
        },
        [(w, 1, k * t, speedup) for w, _, t, speedup in SERIES for k in (2, 3)],
    ),
    "another compiler flag": (
        {
            f"slurm-7341{k}{w}.out": f"gcc -O{k} main.c\nthreads: {w}\nTime: {k * t} s\n"
            for w, t in TIMES.items()
            for k in (2, 3)
        },
        [(w, 1, k * t, speedup) for w, _, t, speedup in SERIES for k in (2, 3)],
    ),
    "plain titles": (
        {
            "all.txt": "".join(
                title + "".join(f"threads: {w} Time: {k * t} s\n" for w, t in TIMES.items())
                for title, k in (("Jacobi\n", 3), ("Gauss-Seidel\n", 2))
            )
        },
        [(w, 1, k * t, speedup) for w, _, t, speedup in SERIES for k in (2, 3)],
    ),
    "a letter that is a setting": (
        {f"np{w}_t{k}0.out": f"Time: {k * t} s\n" for w, t in TIMES.items() for k in (2, 3)},
        [(w, 1, k * t, speedup) for w, _, t, speedup in SERIES for k in (2, 3)],
    ),
    "nodes and ranks as Slurm names them": (
        {f"N{w}_n{4 * w}.out": f"Time: {t} s\n" for w, t in TIMES.items()},
        scaled(4),
    ),
    "tasks of each node": (logs("{w}nodes_4tasks.out", "Time: {t} s"), scaled(4)),
    "a simulated total": (
        {f"np{w}.txt": f"Total time: 100.0 s\nElapsed: {TIMES[w]} s\n" for w in (1, 2)},
        SERIES[:2],
    ),
    "a size after a variant": (
        {"seq_512.txt": "Time: 6.0 s\n", "omp_512.txt": "Using 4 threads\nTime: 2.0 s\n"},
        [(1, 1, 6, 1), (4, 1, 2, 3)],
    ),
    "a parameter file for each count of nodes": (
        logs("strong/N{w}00/out.txt", "Parameter file: N{w}00.par\nUsing {w}00 MPI processes\nTime: {t} s"),
        scaled(100),
    ),
    "nodes that the ranks explain": (
        {f"N{25 * w}.txt": f"Using {100 * w} MPI processes\nTime: {t} s\n" for w, t in TIMES.items()},
        scaled(100),
    ),
    "sides of a process grid, for two solvers": (
        {
            "all.txt": "".join(
                f"{name} X {n} Px {w} Py 2 Iter 256 ComputationTime {t} TotalTime {k * t:.3f}\n"
                for name, n, k in (("Jacobi", 512, 2), ("Jacobi", 1024, 3), ("Seidel", 512, 4))
                for w, t in TIMES.items()
            )
        },
        [(2 * w, 1, k * t, speedup) for w, _, t, speedup in SERIES for k in (2, 3, 4)],
    ),
    "two kernels in the log of each variant": (
        {
            f"{variant}.txt": f"fft_{variant} n=64 time_s={t}\nfir_{variant} n=64 time_s={2 * t}\n"
            for variant, t in (("serial", 6.3), ("cuda", 2.1))
        },
        [(1, 1, 6.3, 1), (1, 1, 12.6, 1), (1, 1, 2.1, 3), (1, 1, 4.2, 3)],
    ),
    "as many sizes as steps": (
        {
            "seq.txt": "".join(
                "".join(f"Iteration {i} took 0.{n}{i}1 s\n" for i in range(1, 6))
                + f"Total time: {n * n}.5 s\nParticles: {n}000\n"
                for n in range(1, 6)
            )
        },
        [(1, 1, n * n + 0.5, 0) for n in range(1, 6)],
    ),
    "threads per block": (
        {
            "seq.txt": "Time: 6.0 s\n",
            "cuda.txt": "threads per block: 1\nTime: 3 s\nthreads per block: 8\nTime: 2 s\n",
        },
        [(1, 1, 6, 1), (1, 1, 3, 2), (1, 1, 2, 3)],
    ),
    "threads per process, abbreviated": (
        logs("np{w}.log", "NUMBER OF THRD./PROC. : 3\nTime: {t} s"),
        scaled(3),
    ),
    "sizes rounded to the ranks": (
        {
            f"run{n}_{w}.log": f"Ranks: {w}\nSize: {n - n % w}\nTime: {n / w / 100} s\n"
            for n in (1000, 2000)
            for w in (1, 3, 6)
        },
        [(w, 1, n / w / 100, w) for n in (1000, 2000) for w in (1, 3, 6)],
    ),
    "nodes twice in a path": (
        logs("h2o_{w}/job_{w}.out", lambda w, t: f"Using {8 * w} MPI processes\nTime: {t} s"),
        scaled(8),
    ),
    "a variant before the settings of its line": (
        {"all.log": "SERIAL SOLVER. SIZE: 90\nTime: 6.0 s\nOMP SOLVER. THREADS: 4. SIZE: 90\nTime: 2.0 s\n"},
        [(1, 1, 6, 1), (4, 1, 2, 3)],
    ),
    "a timer beside its parallel twin": (
        logs("t{w}.log", lambda w, t: f"Sorted in {9 + w / 8} s\nSorted (omp) in {t} s"),
        [(w, 1, t, 9.375 / t) for w, t in TIMES.items()] + [(1, 4, 9.375, 1)],
    ),
    "a folder of merged runs": (
        {f"run{k}/t{w}.log": f"Time: {t + (k - 2) / 8:.3f} s\n" for w, t in TIMES.items() for k in (1, 2, 3)}
        | logs("joint/t{w}.log", lambda w, t: "\n".join(f"Time: {t + k / 8:.3f} s" for k in (-1, 0, 1))),
        THRICE,
    ),
    "bare times of variants": (
        {"seq.txt": "6.01\n6.02\n6.04\n", "mpi.txt": "3.00\n3.01\n3.05\n"},
        [(1, 3, 3.01, 2), (1, 3, 6.02, 1)],
    ),
    "a word in each command": (
        {
            "all.log": "".join(
                f"mpirun -np {w} ./prog {word}\nTime: {k * t} s\n"
                for w, t in TIMES.items()
                for word, k in (("rows", 1), ("cols", 1.2))
            )
        },
        TWO_SERIES,
    ),
    "a remark above each sweep": (
        {
            "all.log": "".join(
                remark + "".join(f"threads: {w} time: {k * t}\n" for w, t in TIMES.items())
                for remark, k in (("gcc -O2 -o a a.c\n", 1.2), ("gcc -O3 -o a a.c\n", 1))
            )
        },
        TWO_SERIES,
    ),
    "a remark that changes nothing": (
        {
            "all.log": "".join(
                remark + "".join(f"threads: {w} time: {k * t}\n" for w, t in TIMES.items())
                for remark, k in (
                    ("I am at node1 in the morning\n", 0.99),
                    ("Logged in at 9 after lunch\n", 1.01),
                )
            )
        },
        [(w, 2, t, speedup) for w, _, t, speedup in SERIES],
    ),
    "two modes in each log": (
        logs("t{w}.log", lambda w, t: f"./sum -m atomic\nTime: {t} s\n./sum -m critical\nTime: {1.2 * t} s"),
        TWO_SERIES,
    ),
    "two numbered names in each log": (
        logs("t{w}.log", lambda w, t: f"v1 took {t} s\nv2 took {1.2 * t} s"),
        TWO_SERIES,
    ),
    "numbered repetitions below a preamble": (
        logs(
            "t{w}.log", lambda w, t: f"Loading\ntry1 took {t - 0.01:.3f} s\nSaved\ntry2 took {t + 0.01:.3f} s"
        ),
        [(w, 2, t, speedup) for w, _, t, speedup in SERIES],
    ),
    "an argument with a small and steady effect": (
        {
            f"slurm-55{job}12{w}.out": f"mpirun -np {w} ./a {word}\nTime: {k * t} s\n"
            for w, t in TIMES.items()
            for job, word, k in ((1, "rows", 1), (2, "cols", 1.1))
        },
        [(w, 1, k * t, speedup) for w, _, t, speedup in SERIES for k in (1, 1.1)],
    ),
    "a colon that may follow hours or minutes": (
        {"t1.log": "Elapsed: 2:10\n", "t2.log": "Elapsed: 1:05\n"},
        [(1, 0, 0, 0), (2, 0, 0, 0)],
    ),
    "a text that says weak": (
        logs("np{w}.log", "Weak scaling test\nTime: 8.{w} s"),
        [(w, 1, 8 + w / 10, 0) for w in TIMES],
    ),
    "a run that gave up early": (
        logs("t{w}.log", lambda w, t: f"Time: {t if w < 8 else 0.0012} s"),
        [*SERIES[:3], (8, 0, 0, 0)],
    ),
    "an unknown size beside a count": (
        {
            "all.log": "".join(
                f"Running with {w} ranks, {n}000 darts, and 100 rounds\nTime: {k * t} s\n"
                for n, k in ((10, 1), (12, 1.2))
                for w, t in TIMES.items()
            )
        },
        TWO_SERIES,
    ),
    "one worker apart from the other counts": (
        {f"{16 * w if w > 1 else 1}.txt": f"Time: {t} s\n" for w, t in TIMES.items()},
        [SERIES[0], *scaled(16)[1:]],
    ),
    "a failed check": (
        {
            "all.log": "".join(
                f"Threads: {w}\nTime: {t} s\nCheck {'ok' if w < 8 else 'failed'}\n" for w, t in TIMES.items()
            )
        },
        [*SERIES[:3], (8, 0, 0, 0)],
    ),
    "a second serial log of another size": (
        {
            "serial.txt": "N = 100\nTime: 6 s\n",
            "seq.txt": "N = 50\nTime: 1 s\n",
            "omp.txt": "N = 100\nTime: 2 s\n",
        },
        [(1, 1, 6, 1), (1, 1, 1, 0), (1, 1, 2, 3)],
    ),
}
KERNEL = {
    "cpu.txt": "CPU time: 900.5 ms\n",
    "gpu.txt": "Copy to device: 4.1 ms\nkernel time: 9.005 ms\nCopy to host: 3.2 ms\n",
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    named = {name: files for name, (files, _) in FOLDERS.items()} | {"kernel": KERNEL}
    return ingest_folders(tmp_path_factory.mktemp("logs"), named)


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_of_logs_gives_its_table(table, name):
    rows = sorted(tuple(cell or 0 for cell in row[1:5]) for row in table if row[0] == name)
    assert rows == [pytest.approx(row, rel=1e-4) for row in sorted(FOLDERS[name][1])]


def test_a_kernel_that_stands_for_a_run_is_an_assumption_of_its_row(table):
    [row] = [row for row in table if row[0] == "kernel" and row[4] > 1]
    assert row[4] == pytest.approx(100)
    assert "a run's time is the kernel time, without 'Copy to device" in " ".join(row[5])


@pytest.mark.parametrize("settings", ["command_layouts = ['* {size}']", "order.size = [10, 20, 30]"])
def test_labels_that_the_user_gives_each_run_leave_no_question(ingested, settings):
    files = {
        f"{w}.log": "".join(perf(size * t, command=f"./a {size}") for size in (10, 20, 30))
        for w, t in TIMES.items()
    }
    lake = ingested(files | {"perflake.toml": settings}, layouts=["{threads}.log"], labels={"benchmark": "a"})
    rows = lake.sql("select problem['size'], speedup from speedups where workers = 8 order by 1").fetchall()
    assert rows == [(size, pytest.approx(TIMES[1] / TIMES[8])) for size in ("10", "20", "30")]


def test_a_file_named_after_a_part_of_a_run_is_no_variant(ingested):
    files = {"sequential.log": "Time: 8 s\n", "omp.log": "Time: 2 s\n", "io.log": "Time: 0.25 s\n"}
    rows = ingested(files).sql("select variant, speedup from speedups where speedup <> 1").fetchall()
    assert rows == [("omp", 4)]


def test_rocprof_computes_analysis_gives_no_run(ingested):
    text = "0. Top Stats\n0.1 Top Kernels\n| index | Kernel_Name | Mean(ns) |\n| 0 | axpy | 19259.39 |\n"
    assert ingested({"analysis.txt": text}).sql("from speedups").fetchall() == []


def test_times_of_zero_are_no_digest_of_other_logs(ingested):
    files = logs("long_t{w}.log", "Starting the solver\nThreads: {w}\nTime: 0.001 s")
    files |= logs("t{w}.txt", "Threads: {w}\nTime: 0.00 s")
    assert ingested(files).sql("select count(*) from runs").fetchall() == [(8,)]
