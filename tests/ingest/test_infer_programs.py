"""The logs of well-known codes, and the habits that they share with others. All input is synthetic."""

import pytest

from tests.support.folders import SERIES, TIMES, ingest_folders, logs

JOB = "slurm-48121{w}.out"
SEARCHES = "".join(
    f"Running BFS {n}\nTime for BFS {n} is 0.{n + 11}\nTEPS for BFS {n} is 1.{n}e+08\nValidating BFS {n}\n"
    f"Validate time for BFS {n} is 0.0{n + 1}\n"
    for n in range(8)
)
GRAPH500 = (
    SEARCHES + "SCALE:   20\nnum_mpi_processes:  {w}\nbfs  firstquartile_time:  {part}\n"
    "bfs  median_time:  {t}\nsssp median_time:  2.9e-310"
)


def of_each_rank(line, first=None):
    def text(w, t):
        forms = [first or line, *[line] * (w - 1)]
        return "\n".join(form.format(r=r, t=round(t - r / 100, 3)) for r, form in enumerate(forms))

    return text


CODES = {
    "benchmark tools": logs(
        "t{w}.log",
        "BenchmarkTools.Trial: 5 samples with 1 evaluation.\n Range (min … max):  {part} s …  9.{w} s\n"
        " Time  (median):     {t} s    ┊ GC (median):    0.00%\n Time  (mean ± σ):   8.{w} s ± 33.1 ms",
    ),
    "sparta": logs(
        JOB, "SPARTA (7 Jul 2014)\n  CPU time = {part} secs\nLoop time of {t} on {w} procs for 100 steps"
    ),
    "timeit": logs("t{w}.log", lambda w, t: f"5 loops, best of 5: {1000 * t:.0f} msec per loop"),
    "amber": logs(
        JOB,
        "| PMEMD implementation of SANDER, Release 22\n| Running AMBER/MPI version on    {w} nodes\n"
        "|     Elapsed(s) =  {part} Per Step(ms) = 1.2\n|  Master Total wall time:  {t}  seconds",
    ),
    "gptl": logs(
        JOB,
        "***** GLOBAL STATISTICS (  {w} MPI TASKS) *****\n"
        '"CPL:INIT"      -  {w}  {w} 8.0e+00  9.1e+01   19.170 (  2  0)  18.453 (  1  0)\n'
        '"CPL:RUN_LOOP"  -  {w}  {w} 3.5e+02  4.0e+01   {t} (  1  0)   {part} (  0  0)',
    ),
    "graph500": logs(JOB, GRAPH500),
    "hypre": logs(
        JOB,
        lambda w, t: (
            f"Running with these driver parameters:\n    (Px, Py, Pz) = ({w}, 1, 1)\n"
            f"====\nGenerate Matrix:\n====\nPCG Solve:\n  wall clock time = {t} seconds"
        ),
    ),
    "minimd": logs(
        JOB, "# ForceStyle: EAM\n#{w} 1 100 32000 {t} {part} 0.3 0.1 0.2 87264.9 5454.5 PERF_SUMMARY 0.0"
    ),
    "mitgcm": logs(
        JOB,
        "(PID.TID 0000.0001)   nProcs =   {w} ; /* Total no. processes */\n"
        '(PID.TID 0000.0001)   Seconds in section "ALL     [THE_MODEL_MAIN]":\n'
        "(PID.TID 0000.0001)     Wall clock time: {t}\n"
        '(PID.TID 0000.0001)   Seconds in section "INITIALISE_FIXED  [THE_MODEL_MAIN]":\n'
        "(PID.TID 0000.0001)     Wall clock time: {part}",
    ),
    "namd": logs(
        JOB,
        "Charm++> Running in Multicore mode:  {w} threads\nInfo: NAMD 2.12 for Linux\n"
        "Info: Running on {w} processors, 1 nodes\nWallClock: {t}  CPUTime: {part}  Memory: 65.2 MB",
    ),
    "nemo": logs(
        JOB,
        lambda w, t: (
            " Process Rank | Elapsed Time (s) | CPU Time (s) | Ratio CPU/Elapsed\n"
            + of_each_rank("    {r}  |  {t}  |  1.1  |  0.99")(w, t)
        ),
    ),
    "onetep": logs(
        JOB,
        "- TIMING INFORMATION -\nAVERAGE TIME:  {part}s on {w} proc(s)\nTOTAL TIME:  {t}s on {w} proc(s)",
    ),
    "pennant": logs(
        JOB,
        "Running PENNANT v0.9\nRunning on {w} MPI PE(s)\nRunning on 1 thread(s)\nhydro cycle run time=  {t}",
    ),
}
HABITS = {
    "a total below three epochs": logs(
        "gpus{w}.log",
        lambda w, t: (
            "".join(f"Epoch {n}/3\n9/9 [====] - {t / 3 + n / 99:.2f}s - loss: 0.{n}1\n" for n in (1, 2, 3))
            + f"Total training time: {t} seconds"
        ),
    ),
    "a step's number after a clock's name": logs(
        "np{w}.log",
        lambda w, t: (
            "".join(f"WallClockTime: {n} Pre: 0.01\n" for n in range(1, 41)) + f"STK: Total Time: {t}"
        ),
    ),
    "a unit for a name": logs("times_t{w}.log", lambda w, t: f"threads={w} ms={1000 * t:.1f}"),
    "a time of day after a date": logs("np{w}.log", "Run on 12/05/2023 at 10:00:2{w}\nSolver: {t} s"),
    "a simulated time before its step": logs("np{w}.log", "time=1.0{w}e+2 dt=1.0e-3\nsolver time = {t}"),
    "a rounded wall clock": logs(
        "np{w}.log", lambda w, t: f"time=1.0{w}e-2 cycle=50\nwalltime used (ms) = {1000 * t:.3e}"
    ),
    "remarks that name a variant": logs(
        "np{w}.log",
        "cpu topology is gathered in 0.00{w} seconds.\nThe position output (seq=-2) takes 0.01{w} seconds\n"
        "Efficiency is high\nWallClock: {t}",
    ),
    "a most and a least": logs("np{w}.log", "Transport time max/min: {t}/{part}"),
    "a mean and a least": logs("np{w}.log", "Time avg/min: {t}/{part}"),
    "minutes after a slash": logs("np{w}.log", lambda w, t: f"Time/min: {t / 60:.9f}"),
    "a sum across processes": logs(
        "np{w}.log",
        lambda w, t: (
            f"Overall time across processes: {1.03 * w * t:.4f} s\nAverage time across processes: {t} s"
        ),
    ),
    "a program's own -n": logs(JOB, "srun -N {w} --ntasks-per-node=1 ./solve -n 3{w}\nTime: {t} s"),
    "a serial preparation": logs(JOB, "Exec : split\nnProcs : 1\nExec : solve\nnProcs : {w}\nTime: {t} s"),
    "processing elements": logs(JOB, "Running on {w} MPI PE(s)\nTime: {t} s"),
    "axes of processing elements": logs(JOB, " npey= {w}\n npez= 1\nTotal Execution time {t}"),
    "t beside P": {"out.txt": "".join(f"P=1 and t = {w} give\n time: {t}\n" for w, t in TIMES.items())},
    "ranks that only their times show": logs(JOB, of_each_rank("Rank {r}: time {t} s")),
    "runs that only their ranks part": {
        "all.log": "".join(of_each_rank("Rank {r}: time {t} s")(w, t) + "\n" for w, t in TIMES.items())
    },
    "a table for each job": logs(
        "job48121{w}.csv", lambda w, t: "rank,time\n" + of_each_rank("{r},{t}")(w, t)
    ),
    "a master without a number": logs(
        "np{w}.log", of_each_rank("walltime on processor {r} : {t}", "walltime on master processor : {t}")
    ),
    "words after their numbers": logs("ex1on1nodes{w}cores.txt", "process took {t} seconds"),
    "hosts after the job's id": {
        f"heat_t{w}.{9000100 + w}.exp-{1 + w % 3}-{20 + w}.out": f"Time: {t} s\n" for w, t in TIMES.items()
    },
}
OTHERS = {
    "a killed search": logs("np{w}.txt", GRAPH500.replace("20", "21")) | {"np16.txt": SEARCHES},
    "two compilers": logs("omp_t{w}_gcc-8.3.out", "Elapsed: {t} s")
    | {"serial_gcc-9.1.out": "Elapsed: 9.013 s\n"},
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return ingest_folders(tmp_path_factory.mktemp("programs"), CODES | HABITS | OTHERS)


@pytest.mark.parametrize("name", [*CODES, *HABITS, "a killed search"])
def test_the_series_is_found(rows, name):
    found = sorted(row[1:5] for row in rows if row[0] == name and row[3])
    assert found == [pytest.approx(row) for row in SERIES]


def test_a_compilers_version_is_no_size(rows):
    speedups = [row[4] for row in sorted(rows, key=lambda row: -(row[3] or 0)) if row[0] == "two compilers"]
    assert speedups == pytest.approx([1, *(9.013 / time_s for time_s in TIMES.values())])
