"""Folders in which something else looks like the time, the count or another run. All input is synthetic."""

import io

import openpyxl
import pytest

from tests.support.folders import SERIES, TIMES, ingest_folders, lines, logs

LSF = (
    "Your job looked like:\n#BSUB -n 13\nOMP_NUM_THREADS={w} ./sor\n\nResource usage summary:\n\n"
    "    CPU time :                                   130.52 sec.\n"
    "    Run time :                                   {job} sec.\n\nThe output (if any) follows:\n\n"
)
PERF = " Performance counter stats for '{}':\n\n  {:.6f} seconds time elapsed\n\n"
MANUAL = "".join(
    f"This is how the {word * 3} library will work when it is used by you.\n" for word in "abcdefghijklmnop"
)
SCATTER = (1.3, 1.0, 0.99, 1.01, 0.98)
SIZES = {"10^5": 1, "10^6": 10, "10^7": 100}
INPUTS = {"graphs/erdos.txt": 1.0, "graphs/levi.txt": 1.1, "graphs/frucht.txt": 1.2}


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def phases_of_a_sweep():
    runs = lines("nthreads {w}:\nMultiply: {part} sec\nAdd: {part} sec\nsoln time {t} sec speedup {gain:.2f}")
    return "read net time 0.52271 sec\n" + runs


def sums(w, t):
    return f"With {w} processors:\nAlgo: {t / 4:.6f} sec, Preprocess: {3 * t / 4:.6f}, Total: {t:.6f}"


def times_and_gains():
    serial = [["Sequential"], ["n", "time [us]"], *([n, 9013 * f] for n, f in SIZES.items()), []]
    header = ["n \\ threads", *TIMES]
    times = [[n, *(round(1000 * t * f) for t in TIMES.values())] for n, f in SIZES.items()]
    gains = [[n, *(2 + f / 7 + t / 9 for t in TIMES.values())] for n, f in SIZES.items()]
    return [*serial, ["Parallel time [us]"], header, *times, [], ["Gain"], header, *gains]


def perf_logs():
    sizes = (16, 64, 256, 1024)
    serial = "".join(PERF.format(f"./seq {n}", n * 9.013) for n in sizes)
    parallel = "".join(PERF.format(f"./omp {w} {n}", n * t) for w, t in TIMES.items() for n in sizes)
    return {"seq/full.log": serial, "omp/full.log": parallel}


TABLE = [["threads", "time (s)"], *map(list, TIMES.items())]
BY_SIZE = [["Size", "Time (s)"], [512, 1.4231], [1024, 9.4177]]
ONE_SERIES = {
    "a total without a unit": logs("flow-{w}p.txt", sums),
    "a time with its speedup": {"dnn.txt": phases_of_a_sweep()},
    "mics": logs("t{w}.txt", lambda w, t: f"Threads: {w}\nTook: {t * 1e6:.0f} mics"),
    "a clock beside MPI's": logs(
        "np{w}.out", lambda w, t: f"Elapsed MPI Wall time is {t}\nTime taken {t - 0.1:.3f} seconds"
    ),
    "LSF's report": logs("openmp_{w}.out", lambda w, t: LSF.format(w=w, job=round(t) + 2) + f"Time = {t}"),
    "a duration twice": logs(
        "np{w}.out",
        lambda w, t: f"Elapsed time in seconds = {t}\nElapsed time in hh:mm:ss = 0 h 00 m {int(t):02} s",
    ),
    "a table pasted twice": {"r.xlsx": workbook(Data=TABLE, Chart=TABLE)},
    "a unit in the program's message": {
        "r.csv": "threads,time\n" + "".join(f"{w},{1000 * t:.2f}\n" for w, t in TIMES.items()),
        "main.c": '#include <stdio.h>\nprintf("Time taken: %f ms\\n", (MPI_Wtime() - start) * 1000);\n',
    },
    "a GPU's properties": logs(
        "t{w}.log", "CUDA Cores: 6912\nMaximum threads per MP: 2048\nCaseNp=171496\nTotal Runtime: {t} sec"
    ),
    "threads before their word": logs("outParticles{w}Threads1000.txt", "Total Elapsed time: {t} sec"),
    "the share of each rank": {
        "spmv.csv": "num_procs,rank,local_nz,elapsed_time\n"
        + "".join(
            f"{w},{r},{4000 // w + 7 * r},{t - r / 100:.3f}\n" for w, t in TIMES.items() for r in range(w)
        )
    },
    "a count that ends a name": logs("jacobi{w}.out", "Solved.\nTime: {t} s"),
    "a count that ends a short name": logs("fft{w}.out", "Done.\nTime: {t} s"),
    "a count that touches its option": {"out.log": lines("srun -n{w} ./a.out\nTime: {t}")},
    "dots before the count": {"out.log": lines("Threads....{w}\nTime: {t}")},
    "a time after a rate": logs("t{w}.log", "Performance: 12.5 GFLOPS in {t} s"),
    "decimal commas": logs("t{w}.log", lambda w, t: f"Tiempo: {t:.{3 + (w == 2)}f} s".replace(".", ",")),
    "the time in two units": {
        "r.csv": "threads,time,time_ms\n" + "".join(f"{w},{t},{t * 1e3:.0f}\n" for w, t in TIMES.items())
    },
    "the time again, with units": {
        "r.csv": "threads,time,time_ms\n" + "".join(f"{w},{t},{t * 1e3:.0f} ms\n" for w, t in TIMES.items())
    },
    "times among sizes": {
        "r.csv": "threads,value,unit\n"
        + "".join(f"{w},{t * 1e3:.0f},ms\n{w},{w}00123,bytes\n" for w, t in TIMES.items())
    },
    "a cost beside the time": logs("t{w}.log", lambda w, t: f"Time: {t} s\nCost: {0.97 * w * t:.3f} s"),
    "the total of five runs": logs(
        "t{w}.log", lambda w, t: f"Average time: {t} s\nTotal time for 5 runs: {5 * t:.3f} s"
    ),
    "with and without output": logs(
        "t{w}.log", "Time (excluding I/O): {part} s\nTime (including I/O): {t} s"
    ),
    "a phase in a smaller unit": {"r.csv": lines("{w},{t},{w}20.5", "threads,time,comm_ms\n")},
    "a step in a smaller unit": {"r.csv": lines("{w},{t},{part}", "threads,time,time_per_iter_ms\n")},
    "a total that is a result": {"r.csv": lines("{w},{t},1234.5", "threads,time,total\n")},
    "more tasks than ranks": logs("slurm-55{w}01.out", "#SBATCH --ntasks=48\nmpirun -np {w} ./a\nTime: {t}"),
    "more CPUs than threads": logs("slurm-55{w}01.out", "SLURM_CPUS_PER_TASK=48\nThreads: {w}\nTime: {t}"),
    "slots without MPI": logs("slurm-55{w}01.out", "#SBATCH -n 48\nOMP_NUM_THREADS={w} ./a\nTime: {t}"),
    "a directive beside the program's ranks": logs(
        "slurm-55{w}01.out",
        "#SBATCH --time=10:00\nNumber of processes: {w}\nNumber of threads: 1\nTime: {t} s",
    ),
    "what the machine has": {"out.log": lines("Found 2 GPUs\nomp_get_num_procs: 4\nThreads: {w}\nTime: {t}")},
    "the nodes of a search": {"out.log": lines("Threads: {w}\nVisited nodes: 1{w}\nTime: {t}")},
    "a loader's workers": {"r.csv": lines("{w},4,{t}", "gpus,num_workers,time\n")},
    "a column of processors": {"r.csv": lines("16,{w},{t}", "num_processors,num_threads,time\n")},
    "a warm-up with its own time": {
        "out.log": lines("Threads: {w}\nRun 0 (warm-up): 19.{w} s\nRun 1: {t} s")
    },
    "two names and a slash": logs("t{w}.log", "Method MPI/OpenMP took {t} seconds"),
    "a manual": logs("t{w}.log", "Threads: {w}\nTime: {t} s")
    | {
        f"{name}.txt": MANUAL + f"{n}000s of pages will fit.\n"
        for n, name in enumerate(("intro", "usage"), 1)
    },
    "errors beside the logs": logs("g_P{w}.out", "P={w}\ntime: {t}")
    | logs("P{w}.csv", "6.8{w}9684e-04\n1.666{w}19e-07\n4.1801{w}8e-08"),
    "VTune's summary": logs(
        "vtune_threads{w}",
        "Elapsed Time: {t}s\n    CPU Time: 9.{w}20s\n        Spin Time: 0s\n    Paused Time: 0s\n\n"
        "solve._omp_fn.0  life  3.{w}10s  37.3%",
    ),
    "an hour in the path": {"gpu-11_27pm/r.csv": lines("{w},{t}", "threads,elapsed\n")},
}
FOLDERS = ONE_SERIES | {
    "gains without a name": {"Execution time.xlsx": workbook(Data=times_and_gains())},
    "a serial program without that argument": perf_logs(),
    "a caption in two cells": {
        "r.xlsx": workbook(
            Data=[["4 processes"], *BY_SIZE, [], ["8 processes", "new code"], [], *BY_SIZE[:2], [1024, 5.2]]
        )
    },
    "names of inputs": {"log.txt": "".join(f"{name}\nTime: {t} s\n" for name, t in INPUTS.items())},
    "nodes of a network": {
        "r.csv": "duration,nodes,cores,total_time\n60,10,16,0.48\n60,100,16,0.56\n60,1000,16,0.63\n"
    },
    "two names with numbers": {
        f"time_ex{n}p.csv": lines("{w},{t}" + str(n), "threads,time\n") for n in (1, 39)
    },
    "PBS's epilogue": logs(
        "np{w}.o1",
        "A = [ 3 {t} ];\n +  Req. Resources: mppwidth=24,walltime=0{w}:00:00\n"
        " +  Used Resources: cput=00:00:00,mem=16200kb,walltime=01:0{w}:10",
    ),
    "two numbers in a header": {
        "times.csv": ",".join(f'"CSR {w} Threads, {n} atoms"' for n in (10, 12) for w in TIMES)
        + "".join(
            "\n" + ",".join(f"{n * t * s:.4f}" for n in (10, 12) for t in TIMES.values())
            for s in (1, 1.01, 0.99)
        )
        + "\n"
    },
    "sizes that run as counts do": logs("omp/test_{w}.log", lambda w, t: f"Time: {0.31 * w**3:.3f} s"),
    "thousands and ones": {
        f"omp/test{n}.log": f"Time: {n**3 if n < 9 else n / 1e3:.3f} s\n" for n in (1, 2, 3, 4, 250, 500)
    },
    "numbered files": {
        f"global_tests{n}.txt": f"Algorithm: {name}\nElements: 100\nTime: {9 / n}s\n"
        for n, name in enumerate(("naive", "openmp", "cuda"), 2)
    },
    "large speedups": {
        f"{name}_cuda.csv": "dataset,t32,t64,t128\n"
        + "".join(f"{n},{f * 1.11},{f * 1.02},{f * 0.93}\n" for n in (500, 1000))
        for name, f in (("timings", 2), ("speedups", 900))
    },
    "titles above the counts": {
        "r.xlsx": workbook(
            Strong=[["MC STRONG", "TIME"], *map(list, TIMES.items())],
            Weak=[["MC WEAK", "TIME"], *([w, 3.1 + w / 100] for w in TIMES)],
        )
    },
    "a log that ends in its table": {
        "job.out": "".join(
            f"=== {w} threads ===\n"
            + "".join(f"  run {n}: time {t * s:.4f} s\n" for n, s in enumerate(SCATTER, 1))
            for w, t in TIMES.items()
        )
        + "\nthreads,time_s\n"
        + "".join(f"{w},{t * sum(SCATTER) / len(SCATTER):.4f}\n" for w, t in TIMES.items())
    },
    "versions that end a name": {f"jacobi{n}.out": f"Time: {9 / n:.3f} s\n" for n in (1, 2, 3, 4)},
    "numbered algorithms": {
        "scatter.dat": "".join(
            f"{size} {way} {size / 1e5 * (1 + (way + turn) % 3 / 3):.6f}\n"
            for turn, size in enumerate((8192, 16384, 32768, 65536, 131072, 262144))
            for way in (1, 2, 3)
        )
    },
    "a running total of phases": logs(
        "t{w}.log",
        "creating mesh...0.5s, total time: 0.5\nassembling data...0.2{w}s, total time: 0.7{w}\n"
        "imposing bounds...0.1s, total time: 0.8{w}",
    ),
    "two hosts": {
        "perf.log": PERF.format("mpirun -H a:4 ./solve", 8) + PERF.format("mpirun -H a:4 -H b:4 ./solve", 7)
    },
    "an interrupt": {
        "np4.log": "\nreal\t0m8.213s\nuser\t0m8.1s\nsys\t0m0.1s\n\n[2175528] signal (2): Interrupt\n"
        "\nreal\t0m6.001s\nuser\t0m5.9s\nsys\t0m0.1s\n"
    },
}


@pytest.fixture(scope="module")
def rows_of(tmp_path_factory):
    rows = ingest_folders(tmp_path_factory.mktemp("rivals"), FOLDERS)
    return lambda name: sorted(
        (row[1:5] for row in rows if row[0] == name and row[3]), key=lambda row: row[:3]
    )


@pytest.mark.parametrize("name", ONE_SERIES)
def test_the_series_is_found(rows_of, name):
    assert rows_of(name) == [pytest.approx(row) for row in SERIES]


@pytest.mark.parametrize(
    ("name", "sizes"), [("gains without a name", 3), ("a serial program without that argument", 4)]
)
def test_each_size_has_the_serial_run_as_its_baseline(rows_of, name, sizes):
    speedups = [1, *(9.013 / time_s for time_s in TIMES.values())] * sizes
    assert sorted(row[3] for row in rows_of(name)) == pytest.approx(sorted(speedups))


def test_a_caption_may_fill_two_cells(rows_of):
    assert [row[::2] for row in rows_of("a caption in two cells")] == [
        (4, 1.4231),
        (4, 9.4177),
        (8, 1.4231),
        (8, 5.2),
    ]


@pytest.mark.parametrize("name", ["names of inputs", "nodes of a network"])
def test_inputs_with_like_times_stay_apart(rows_of, name):
    assert [row[1] for row in rows_of(name)] == [1, 1, 1]


def test_the_number_of_an_example_counts_no_ranks(rows_of):
    assert [row[0] for row in rows_of("two names with numbers")] == sorted([*TIMES] * 2)


def test_the_slots_of_one_host_are_not_the_ranks_of_two(rows_of):
    assert [row[2] for row in rows_of("two hosts") if row[0] == 4] == [8]


@pytest.mark.parametrize("name", ["PBS's epilogue", "a running total of phases", "numbered algorithms"])
def test_what_may_be_no_run_or_no_repetition_gives_no_time(rows_of, name):
    assert rows_of(name) == []


def test_a_count_keeps_its_word_in_a_header_with_a_size(rows_of):
    expected = [pytest.approx((w, 3, n * t, gain)) for w, _, t, gain in SERIES for n in (10, 12)]
    assert rows_of("two numbers in a header") == expected


@pytest.mark.parametrize(
    "name",
    ["sizes that run as counts do", "thousands and ones", "numbered files", "versions that end a name"],
)
def test_a_size_in_the_path_counts_no_workers(rows_of, name):
    assert [row[0] for row in rows_of(name)] == [1] * len(FOLDERS[name])


def test_a_run_that_julia_says_was_interrupted_has_failed(rows_of):
    assert [row[1:3] for row in rows_of("an interrupt")] == [(1, 8.213)]


def test_speedups_beside_their_timings_are_no_times(rows_of):
    assert sorted(row[2] for row in rows_of("large speedups")) == [1.86, 1.86, 2.04, 2.04, 2.22, 2.22]


def test_a_title_may_stand_above_the_counts(rows_of):
    assert [row[0] for row in rows_of("titles above the counts")] == sorted([*TIMES] * 2)


def test_a_logs_runs_win_over_its_closing_means(rows_of):
    assert [row[:3] for row in rows_of("a log that ends in its table")] == [
        (w, 5, t) for w, t in TIMES.items()
    ]
