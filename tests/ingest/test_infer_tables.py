"""What inference makes of tables. All input here is synthetic."""

import io
import itertools
import json
import random
import re

import openpyxl
import pytest

from perflake.ingest.infer import infer
from perflake.ingest.infer.model import Candidate, Sample
from perflake.ingest.infer.tables import read_tables
from perflake.ingest.settings import Given
from tests.support import rows


def reading(text, name="results.csv", **stated):
    data = text if isinstance(text, bytes) else text.encode()
    return next(iter(read_tables([Sample(name, data, Given(**stated))])), None)


def runs(text, name="results.csv", **stated):
    """Each run as the labels that make its point, in alphabetical order, and its time."""
    found = reading(text, name, **stated)
    assert found and not found.question
    return [(point(run.labels), pytest.approx(run.time_s)) for run in found.runs]


def point(labels):
    kept = [f"{k}={v}" for k, v in labels.items() if k != "repetition" and not k.startswith("context.")]
    return " ".join(sorted(label.removeprefix("problem.") for label in kept))


SPEEDS = [(1, 8.0), (2, 4.2), (4, 2.3), (8, 1.4)]
SERIES = [("threads=1", 8.0), ("threads=2", 4.2), ("threads=4", 2.3)]


@pytest.mark.parametrize(
    "text",
    [
        "Number of Threads,Execution Time (s)\n1,8.0\n2,4.2\n4,2.3\n",
        "hilos;tiempo (ms)\n1;8000\n2;4200\n4;2300\n",
        "nthreads,avgtime,stddev\n1,8.0,0.1\n2,4.2,0.1\n4,2.3,0.2\n",
        "threads,min_s,mean_s,max_s\n1,7.9,8.0,8.1\n2,4.1,4.2,4.4\n4,2.2,2.3,2.6\n",
        "threads,time_read_s,time_solve_s,time_total_s\n1,0.5,7.4,8.0\n2,0.5,3.6,4.2\n4,0.5,1.7,2.3\n",
        "threads,t_setup,t_solve,t_job\n1,1.0,7.0,8.0\n2,1.1,3.1,4.2\n4,1.2,1.1,2.3\n",
        "threads,Time (%),cpu_time,wall_time\n1,99.0,7.9,8.0\n2,98.5,8.3,4.2\n4,97.5,8.8,2.3\n",
        "threads,real,user,sys\n1,0m8.000s,0m7.9s,0m0.1s\n2,0m4.200s,0m8.1s,0m0.1s\n4,0m2.300s,0m8.4s,0m0.2s\n",
        "threads,result,speedup\n1,8.0,1.0\n2,4.2,1.905\n4,2.3,3.478\n".replace("result", "measured"),
        "threads,rows_per_thread,time\n1,1000,8.0\n2,500,4.2\n4,250,2.3\n",
        "cores,threads,time,log\n1,1,8.0,a_1.txt\n1,2,4.2,a_2.txt\n1,4,2.3,a_4.txt\n",
        "threads,phase,time\n1,io,1.0\n1,total,8.0\n2,io,1.0\n2,total,4.2\n4,io,1.1\n4,total,2.3\n".replace(
            "phase", "region"
        ),
        "threads,1,2,4\ntime,8.0,4.2,2.3\nspeedup,1,1.9,3.5\n",
        "1 thread (s),2 threads (s),4 threads (s)\n8.0,4.2,2.3\n",
        "#threads|time\n1\t8.0\n2\t4.2\n4\t2.3\n",
        "# Scaling\n# threads time(s)\n1 8.0\n2 4.2\n4 2.3\n",
        "| Threads | Time (s) |\n|--|--|\n| 1 | 8.0 |\n| 2 | 4.2 |\n| 4 | 2.3 |\n",
        "Using 1 threads\nwall time,gflops\n8.0,1.5\nUsing 2 threads\nwall time,gflops\n4.2,2.5\n"
        "Using 4 threads\nwall time,gflops\n2.3,5.5\n",
        "threads,time\n1,8.0 ± 0.1\n2,4.2 +/- 0.1\n4,2.3±0.1\n",
        "threads,p90_time\n1,8.0\n2,4.2\n4,2.3\n",
        "threads,p50_s,p99_s\n1,8.0,9.5\n2,4.2,5.5\n4,2.3,3.5\n",
        "threads,time_s,total_s\n1,8.0,NA\n2,NA,4.2\n4,,2.3\n",
        "".join(
            json.dumps({"threads": n, "total_time": t, "epoch_times": [t / 2, t / 2]}) + "\n"
            for n, t in ((1, 8), (2, 4.2), (4, 2.3))
        ),
        json.dumps({"total_time": 14.5, "results": [{"threads": n, "time": t} for n, t in SPEEDS[:3]]}),
        "threads,time\n" + "".join(f"Time for sorting: {t - 1:.2f}s\n{n},{t}\n" for n, t in SPEEDS[:3]),
        "threads,avg,std\n1,8.0,11\n2,4.2,7\n4,2.3,5\n",
        "threads,stat,time\n1,min,7.9\n1,mean,8.0\n2,min,4.1\n2,mean,4.2\n4,min,2.2\n4,mean,2.3\n",
        "threads,warmup,time\n1,True,9.9\n1,False,8.0\n2,True,5.1\n2,False,4.2\n4,False,2.3\n",
        "threads,repetitions,iterations,time\n1,3,417,8.0\n2,5,423,4.2\n4,5,409,2.3\n",
        "threads,grid,oversubscribed,time\n1,1x1,no,8.0\n2,2x1,no,4.2\n4,2x2,yes,2.3\n",
        "threads,kernel_ms,total_ms,RC1\n1,7900.5,8000,1\n2,4100.5,4200,0\n4,2200.5,2300,1\n",
        "threads,walltime_s,core_hours\n1,8.0,0.0022\n2,4.2,0.0023\n4,2.3,0.0026\n",
        "setting,time\n1 thread,8.0\n2 threads,4.2\n4 threads,2.3\n",
        "".join(
            json.dumps({"config": {"threads": n}, "results": {"elapsed_s": t}}) + "\n"
            for n, t in ((1, 8), (2, 4.2), (4, 2.3))
        ),
        json.dumps(
            {"runs": [{"nthreads": n, "timing": {"total_s": t}} for n, t in ((1, 8), (2, 4.2), (4, 2.3))]}
        ),
    ],
)
def test_one_series_in_many_forms(text):
    assert runs(text) == SERIES


@pytest.mark.parametrize(
    ("text", "name"),
    [("1 8.0\n2 4.2\n4 2.3\n", "threads.dat"), ('{"1": 8.0, "2": 4.2, "4": 2.3}', "omp.json")],
)
def test_rising_counts_beside_falling_values_need_no_header(text, name):
    assert runs(text, name) == SERIES
    assert reading(text, name).settings.assumed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "impl,procs,width,tile,time,checksum\nseq,1,100,0,8.0,17\nmpi,2,100,16,4.2,18\n",
            [
                ("options.tile=0 ranks=1 variant=seq width=100", 8),
                ("options.tile=16 ranks=2 variant=mpi width=100", 4.2),
            ],
        ),
        (
            "workers,threads,time\n3,1,40.0\n3,2,25.0\n",
            [("ranks=3 threads=1", 40), ("ranks=3 threads=2", 25)],
        ),
        (
            "threads,serial time,parallel time\n2,8.0,4.2\n4,8.0,2.3\n",
            [
                ("threads=1 variant=serial", 8),
                ("threads=2 variant=parallel", 4.2),
                ("threads=4 variant=parallel", 2.3),
            ],
        ),
        (
            "threads,run 1,run 2,mean\n1,8.0,8.2,8.1\n2,4.2,4.4,4.3\n",
            [("threads=1", 8), ("threads=2", 4.2), ("threads=1", 8.2), ("threads=2", 4.4)],
        ),
        (
            "size,1,4\n100,8.0,2.3\n200,31.5,8.5\n",
            [
                ("size=100 workers=1", 8),
                ("size=200 workers=1", 31.5),
                ("size=100 workers=4", 2.3),
                ("size=200 workers=4", 8.5),
            ],
        ),
        (
            "ranks x threads,time\n1x1,8.0\n2x4,1.5\n",
            [("ranks=1 threads=1", 8), ("ranks=2 threads=4", 1.5)],
        ),
        ("procs,rank,time\n1,0,8.0\n2,0,4.0\n2,1,4.2\n", [("ranks=1", 8), ("ranks=2", 4.2)]),
        ("nodes,edges,time\n8,20,1.0\n16,50,2.5\n", [("edges=20 nodes=8", 1), ("edges=50 nodes=16", 2.5)]),
    ],
)
def test_columns_get_their_roles(text, expected):
    assert runs(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Method,time\nSerial,8.0\nOpenMP (4 threads),2.3\nMPI-2P,4.5\nMPI-4P,2.6\n",
            "variant=Serial; threads=4 variant=OpenMP; ranks=2 variant=MPI; ranks=4 variant=MPI",
        ),
        ("name,time\nomp_1,8.0\nomp_2,7.1\n", "variant=omp_1; variant=omp_2"),  # They may be versions.
        (
            "impl,threads,time\nomp,32,0.6\ncuda,32,0.2\ncuda,256,0.1\n",
            "threads=32 variant=omp; options.threads=32 variant=cuda; options.threads=256 variant=cuda",
        ),
        ("mode,threads,time\nseq,8,8.0\npar,8,1.3\n", "threads=1 variant=seq; threads=8 variant=par"),
        ("use_mpi,time\nFalse,8.0\nTrue,4.2\n", "variant=serial; variant=parallel"),
        ("rank,size,time\n0,1,8.0\n0,2,4.1\n1,2,4.2\n", "ranks=1; ranks=2"),
        ("ranks,cores,time\n4,1,8.0\n8,2,4.2\n", "ranks=4; ranks=8"),
        ("hostname,time\nlaptop,8.0\ncluster,4.2\n", "machine=laptop; machine=cluster"),
        ("K,T,Spdup,Eff\n1,800,1,1\n2,420,1.905,0.95\n4,230,3.478,0.87\n", "workers=1; workers=2; workers=4"),
        (
            "impl,Xyz,time\nmpi,1,8.0\nmpi,2,4.2\nmpi,4,2.3\n",
            "; ".join(f"variant=mpi workers={n}" for n in "124"),
        ),
        ("Xyz,time\n1,8.0\n2,4.2\n4,2.3\n", "Xyz=1; Xyz=2; Xyz=4"),
        ("Xyz,n,time\n1,10,8.0\n2,10,8.1\n3,20,16.2\n4,20,16.1\n", "n=10; n=10; n=20; n=20"),
        ("n,inside,time\n1000,781,8.0\n1000,793,8.1\n1000,774,8.2\n", "n=1000; n=1000; n=1000"),
        ("n,time,packed_size\n10,8.0,713\n20,16.1,1391\n", "n=10; n=20"),
        (
            "dt,time\n0.0441942,2.0\n0.0441942,2.1\n0.01,8.0\n0.01,8.1\n",
            "dt=0.0441942; " * 2 + "dt=0.01; dt=0.01",
        ),
        (
            "cpu_sort_s,cpu_scan_s,gpu_sort_s,gpu_scan_s\n8.0,4.2,0.8,0.4\n",
            "operation=sort variant=cpu; operation=scan variant=cpu; "
            "operation=sort variant=gpu; operation=scan variant=gpu",
        ),
        ("size,1.0,4.0\n100,8.0,2.3\n", "size=100 workers=1; size=100 workers=4"),
        ("size,time 50,time 70\n100,8.0,9.3\n", "size=100 size_of_column=50; size=100 size_of_column=70"),
        ("build on XPU (s),total on XPU (s),total on CPU (s)\n1.5,2.5,8.0\n", "variant=xpu; variant=cpu"),
        ("N,cg_time,sor_time\n32,0.5,1.5\n", "N=32 variant=cg; N=32 variant=sor"),
        (
            "p,T_serial,T_parallel\n2,8.5,4.5\n4,8.5,2.5\n",
            "variant=serial workers=1; variant=parallel workers=2; variant=parallel workers=4",
        ),
        ("threads,time,nodes\n1,8.0,1002\n2,4.2,1311\n", "threads=1; threads=2"),
        (
            '{"serial": {"total_time": 8.0}, "mpi": {"total_time": 2.3, "procs": 4, "io_times": [0.1, 0.2]}}',
            "variant=serial; ranks=4 variant=mpi",
        ),
        ("threads,time\n1x1,8.0\n2x4,1.5\n", "ranks=1 threads=1; ranks=2 threads=4"),
        ("2, 0.0005\n4, 0.0002\n1024, 1.0887\n", "size=2; size=4; size=1024"),
        (
            "threads,time,best\n1,8.0,426\n2,4.2,426\n1,25.9,675\n2,13.2,675\n",
            "best=426 threads=1; best=426 threads=2; best=675 threads=1; best=675 threads=2",
        ),
        ("8.0 1\n4.2 2\n2.3 4\n", "workers=1; workers=2; workers=4"),
        (
            '{"serial": {"time": 8.0}, "omp": {"2": {"time": 4.2}, "4": {"time": 2.3}}}',
            "threads=2 variant=omp; threads=4 variant=omp; variant=serial",
        ),
    ],
)
def test_rows_get_their_labels(text, expected):
    assert [labels for labels, _ in runs(text)] == expected.split("; ")


def test_of_statistics_over_ranks_the_slowest_is_the_time():
    text = "procs,MinTime,MaxTime,AvgTime\n1,8.125,8.125,8.125\n2,4.0,4.2,4.1\n4,1.9,2.3,2.1\n"
    assert runs(text) == [("ranks=1", 8.125), ("ranks=2", 4.2), ("ranks=4", 2.3)]


def test_a_counter_of_any_name_numbers_repetitions_unless_the_times_follow_it():
    def points(slope):
        lines = [f"{n},{i},{8 / n * (1 + slope * i):.3f}\n" for n in (1, 2) for i in range(1, 6)]
        return {labels for labels, _ in runs("threads,xyz,time\n" + "".join(lines))}

    assert (len(points(0.001)), len(points(0.2))) == (2, 10)


@pytest.mark.parametrize(("factors", "is_open"), [((1, 2), True), ((1, 1.1), False), ((2, 1, 1.05), False)])
def test_a_series_that_is_repeated_with_far_other_times_is_not_pooled(factors, is_open):
    text = "threads,time\n" + "".join(f"{n},{t * factor:.3f}\n" for factor in factors for n, t in SPEEDS)
    assert bool(reading(text).settings.unsettled) == is_open
    assert not reading(text, repeated=True).settings.unsettled


def test_the_speedups_in_a_table_name_its_baseline():
    found = reading("size,plain,tuned,speedup\n10,8.5,4.25,2.0\n20,33.0,11.0,3.0\n")
    assert {run.labels["baseline"] for run in found.runs} == {"plain"}


def test_a_serial_table_with_other_headers_is_the_baseline(ingested):
    files = {
        "serial.csv": "matrix size,time (s)\n100,8.0\n200,32.0\n",
        "omp.csv": "N,threads,lock,steps,time (s)\n"
        "100,2,spin,5,4.0\n100,2,mutex,5,5.0\n200,4,spin,5,10.0\n200,4,mutex,5,16.0\n",
    }
    found = rows(ingested(files), "select speedup from speedups where variant = 'omp' order by 1")
    assert [row["speedup"] for row in found] == [1.6, 2, 2, 3.2]


@pytest.mark.parametrize(
    "text",
    [
        "# procs strong weak\n1 9.9 10.1\n2 5.1 10.2\n4 2.6 10.4\n",
        "variant,procs,time\nmpi_weak,1,10.1\nmpi_weak,2,10.2\nmpi_weak,4,10.4\n",
        "Weak scaling\nprocs,time\n1,10.1\n2,10.2\n4,10.4\n",
    ],
)
def test_a_column_variant_or_title_named_weak_makes_its_series_weak(ingested, text):
    found = rows(ingested({"r.csv": text}), "select efficiency from scaling where median_s = 10.4")
    assert found == [{"efficiency": pytest.approx(10.1 / 10.4)}]


def test_a_large_table_shows_a_setting_that_changes_late():
    lines = [
        f"{alpha},{n},{run},{n * 1.5 + run / 100}"
        for alpha in (3, 5)
        for n in range(10, 90)
        for run in range(40)
    ]
    assert (
        reading("alpha,n,run,time\n" + "\n".join(lines) + "\n").settings.columns["alpha"] == "problem.alpha"
    )


def inferred(files):
    stated = Given()
    return infer("study", [Candidate(p, len(t), p, stated, f"/{p}", t.encode) for p, t in files.items()])


def test_a_table_of_trimmed_means_is_left_out_and_another_variants_means_are_not():
    raw = "".join(f"{n},{time * share:.4f}\n" for n, time in SPEEDS for share in (0.99, 1.0, 1.004, 1.3))
    means = "threads,mean time,speedup\n" + "".join(f"{n},{t * 1.0035:.4f},{8 / t:.2f}\n" for n, t in SPEEDS)
    files = {"omp.csv": "threads,time\n" + raw, "omp_final.csv": means}
    assert list(inferred(files).left_out) == ["omp_final.csv"]
    assert not inferred({"omp.csv": files["omp.csv"], "pthreads.csv": means}).left_out


def test_a_table_of_speedups_stays_beside_the_repetitions_of_another_experiment():
    scaling = "threads,time,speedup\n" + "".join(f"{n},{t},{8 / t:.2f}\n" for n, t in SPEEDS)
    other = "strategy,time\nfast,0.51\nfast,0.52\nsafe,0.71\nsafe,0.73\n"
    assert not inferred({"scalability.csv": scaling, "strategies.csv": other}).left_out


def test_a_table_with_counts_does_not_give_way_to_one_without():
    counted = "ranks,time\n1,23.683\n2,13.206\n4,8.725\n"
    bare = "n,time\n" + "".join(
        f"{n},{t}\n" for n, t in enumerate((23.683, 13.206, 8.725, 1.5, 2.5, 3.5), 10)
    )
    assert "scaling.csv" not in inferred({"scaling.csv": counted, "all.csv": bare}).left_out


def test_headerless_files_of_one_width_may_differ_in_kind():
    texts = {"strong.txt": "64,1,8.0\n64,2,4.2\n64,4,2.3\n", "cuda.txt": "2,64,2.1\n4,64,1.2\n8,64,0.9\n"}
    found = {r.path: r for r in read_tables([Sample(path, text.encode()) for path, text in texts.items()])}
    assert [run.labels["workers"] for run in found["strong.txt"].runs] == ["1", "2", "4"]
    assert not found["cuda.txt"].runs  # Its first column is the size of a block.


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("threads,halo time,solve time\n1,0.5,7.4\n2,0.5,3.6\n", ["'halo time'", "'solve time'"]),
        ("threads,comm_time\n1,0.5\n2,0.7\n", ["'comm_time'"]),
        ("threads,xyz\n1,0.9\n2,0.5\n4,0.2\n", ["'xyz'"]),
        ("threads,gray_s,blur_s\n1,0.5,7.4\n2,0.3,3.6\n", ["'gray_s'", "'blur_s'"]),
        ("threads,time1a,time2a\n1,0.5,7.4\n2,0.3,3.6\n", ["'time1a'", "'time2a'"]),
        ("threads,mean\n1,1.5\n2,2.9\n4,5.5\n", ["'mean'"]),
        ("1,2.5,7.25\n2,1.5,3.5\n4,0.75,9.5\n", ["table.header"]),
    ],
)
def test_a_table_that_does_not_settle_its_timer_raises_a_question(text, candidates):
    found = reading(text)
    assert all(name in found.question for name in candidates)
    assert not found.settings.columns and not found.settings.table


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("1,1.0\n2,1.9\n4,3.5\n", "results.csv"),
        ("threads,static,dynamic\n1,0.99,0.98\n2,0.7,0.6\n4,0.4,0.3\n", "efficiency.csv"),
        ("threads,heap,list\n2,1.9,1.8\n4,3.7,3.5\n8,6.1,5.9\n", "times.csv"),
        (
            "Profile\nTime%  Time  Group\n100.0  8.0  Total\n75.0  6.0  MPI\n25.0  2.0  OMP\n" + "at 1\n" * 4,
            "a.txt",
        ),
        ("#NP ns/day\n1 717.5\n2 1323.9\n16 6403.1\n", "a.dat"),
        ("Version:  mpi\nReading input:  0.14 s\nSolving:  1.88 s\nTotal:  2.09 s\n" * 2, "a.log"),
        ("threads,ops_per_sec,duration_s\n1,1000.5,10.001\n2,1900.2,10.002\n4,3600.7,10.0\n", "a.csv"),
        ("1 64 8.0\n2 4.2\n4 2.3\n8 1.3\n1 128 9.0\n2 5.2\n4 3.3\n8 2.3\n", "a.dat"),
        ("1 1.02\n2 1.36\n4 1.51\n", "mpi.txt"),
        ("day,new_total,infected_total,R\n0,191,291,0.67\n1,446,737,0.62\n2,726,1463,0.51\n", "mpi.csv"),
        ("1 0.5\n2 0.01\n3 0.0002\n4 0.000003\n", "a.dat"),
        ("step,time,energy\n" + "".join(f"{n},{n / 8},1.5\n" for n in range(20)), "a.csv"),
        ("Starting\nstep time residual\n1 0.5 0.25\n2 0.4 0.125\n3 0.6 0.01\nTotal time: 3.5 s\n", "job.log"),
        ("Threads: 1\nTime: 8.0\nThreads: 2\nTime: 4.2\n", "job.log"),
    ],
)
def test_speedups_residuals_and_logs_give_no_runs(text, name):
    found = reading(text, name)
    assert found is None or found.question or not found.runs


def test_a_size_for_each_worker_makes_a_series_weak():
    assert reading("ranks,cells_per_rank,time\n1,100,2.0\n2,100,2.1\n").settings.per_worker == (
        "cells_per_rank",
    )


def test_files_of_one_row_are_judged_together():
    texts = [
        f"threads,cutoff2,faults,time\n4,{c},{f},{t}\n".replace(",faults,time", ",time,faults")
        for c, f, t in ((10, 8.0, 1613), (50, 2.0, 1622))
    ]
    readings = read_tables([Sample(f"{n}.csv", text.encode()) for n, text in enumerate(texts)])
    assert len({point(found.runs[0].labels) for found in readings}) == 2
    assert all("faults" not in point(found.runs[0].labels) for found in readings)


def test_what_the_user_states_wins():
    text = "procs,read time,total time\n1,0.5,8.0\n2,0.25,4.2\n"
    stated = {"read time": "time", "procs": "threads"}
    assert runs(text, columns=stated) == [("threads=1", 0.5), ("threads=2", 0.25)]


def workbook(*table_rows):
    book = openpyxl.Workbook()
    for row in table_rows:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_sheet_with_times_beside_and_above_speedups(ingested):
    data = workbook(
        ["Time (ms)", None, None, None, "Efficiency"],
        ["threads", "static", "dynamic", None, "threads", "static", "dynamic"],
        [1, 8000, 9000.125, None, 1, 1, 1],
        [4, 2500, 3000, None, 4, 0.8, 0.75],
        [],
        ["Speedup"],
        ["threads", "static", "dynamic"],
        [1, 1, 1],
        [4, 3.2, 3.0],
    )
    found = rows(
        ingested({"r.xlsx": data}),
        "select variant, median_s, speedup from speedups where workers = 4 order by 1",
    )
    assert [tuple(row.values()) for row in found] == [
        ("dynamic", 3, pytest.approx(3, 1e-3)),
        ("static", 2.5, 3.2),
    ]


def test_a_cut_workbook_is_refused_with_a_reason(ingested):
    lake = ingested({"r.xlsx": workbook(["threads", "time"], [1, 2.5])[:-100]})
    (source,) = rows(lake, "select status, message from sources")
    assert source["status"] == "failed" and "not a whole workbook" in source["message"]


WORDS = {
    "timer": ["time ({})", "Tempo [{}]", "runtime_{}", "Total Time ({})", "Laufzeit in {}"],
    "count": ["threads", "Num Threads", "OMP_NUM_THREADS", "hilos", "n_threads"],
    "size": ["N", "matrix_size", "Points", "atoms", "density2"],
    "noise": ["gflops", "speedup", "io_time", "cache_misses", "Notes", "time_std"],
}
COUNTS = (1, 2, 4, 8)


def delimited(rng, table):
    separator = rng.choice([",", ";", "\t", "   "])
    lines = [separator.join(map(str, row)) + "\n" for row in table]
    lines[0] = rng.choice(["", "", "# a study\n", "# "]) + lines[0]
    if rng.random() < 0.3:
        lines.insert(len(lines) // 2, lines[0].split("\n")[-2] + "\n")  # as after a second script
    return {rng.choice(["a.csv", "a.txt"]): "".join(lines)}


def markdown(rng, table):
    lines = ["| " + " | ".join(map(str, row)) + " |\n" for row in table]
    return {"a.txt": "".join([lines[0], "|" + "---|" * len(table[0]) + "\n", *lines[1:]])}


def json_records(rng, table):
    records = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    whole = json.dumps({"runs": records}, indent=1)
    return {"a.json": rng.choice([whole, "".join(json.dumps(record) + "\n" for record in records)])}


def file_for_each_run(rng, table):
    if rng.random() < 0.5:
        texts = [",".join(table[0]) + "\n" + ",".join(map(str, row)) + "\n" for row in table[1:]]
        return {f"{4711 + n}.csv": text for n, text in enumerate(texts)}
    records = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    return {f"{4711 + n}.json": json.dumps({"results": record}) for n, record in enumerate(records)}


def sheet(rng, table):
    return {"a.xlsx": workbook(*rng.choice([[], [["A study"], []]]), *table)}


def column_for_each_count(rng, table):
    size, _, run, timer = table[0][:4]
    times = {tuple(row[:3]): row[3] for row in table[1:]}
    keys = dict.fromkeys((row[0], row[2]) for row in table[1:])
    header = [size, run, *(f"{count} threads {timer}" for count in COUNTS)]
    return delimited(rng, [header, *([n, i, *(times[n, count, i] for count in COUNTS)] for n, i in keys)])


def unit_in_a_column(rng, table):
    unit = re.findall(r"[mu]?s", table[0][3])[-1]
    return delimited(rng, [[*table[0][:3], "time", "unit"], *([*row[:4], unit] for row in table[1:])])


LAYOUTS = [
    delimited,
    markdown,
    json_records,
    file_for_each_run,
    sheet,
    column_for_each_count,
    unit_in_a_column,
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(15))
def test_a_known_table_comes_back_whatever_its_words_and_layout(seed, layout):
    rng = random.Random(f"{seed} {layout.__name__}")
    unit, factor = rng.choice([("s", 1), ("ms", 1e3), ("us", 1e6)])
    timer, count, size = (rng.choice(WORDS[kind]) for kind in ("timer", "count", "size"))
    noise = rng.sample(WORDS["noise"], 2)
    expected, table = [], []
    for n, threads, run in itertools.product((1000, 4000), COUNTS, (1, 2)):
        seconds = round(n / 100 / threads**0.9 * rng.uniform(1, 1.05), 4)
        expected.append((str(n), str(threads), seconds))
        cells = [rng.choice(["ok?", "again"]) if name == "Notes" else f"{rng.random():.5f}" for name in noise]
        table.append([n, threads, run, f"{seconds * factor:.4f}", *cells])
    if rng.random() < 0.3:
        rng.shuffle(table)
    files = layout(rng, [[size, count, "run", timer.format(unit), *noise], *table])
    samples = [
        Sample(name, data if isinstance(data, bytes) else data.encode()) for name, data in files.items()
    ]
    found = []
    for run in (run for one in read_tables(samples) for run in one.runs):
        labels = dict(label.split("=") for label in point(run.labels).split())
        threads = labels.pop("threads")
        found.append((*labels.values(), threads, round(run.time_s, 4)))
    assert sorted(found) == sorted(expected)


def runs_by_file(files):
    """The runs of each of several files that are judged together."""
    readings = read_tables([Sample(name, text.encode()) for name, text in files.items()])
    return {
        one.path: [(point(run.labels), pytest.approx(run.time_s)) for run in one.runs]
        for one in readings
        if not one.question
    }


@pytest.mark.parametrize(
    "text",
    [
        "threads,1,2,4\n,8.0,4.2,2.3\nave,8.0,4.2,2.3\nstdev,0.1,0.3,0.2\n",
        "threads,1,2,4\nheat,8.0,4.2,2.3\nheat speedup,1.0,1.9,3.5\n",
    ],
)
def test_rows_of_statistics_below_a_column_for_each_count_are_no_runs(text):
    assert [time for _, time in runs(text, "times.csv")] == [8.0, 4.2, 2.3]


def test_a_file_named_speedup_holds_times_if_its_numbers_are_too_large_for_speedups():
    assert runs("1 8000\n2 4200\n4 2300\n", "speedup.dat")[1] == ("workers=2", 4200)
    assert not reading("2 0.9\n4 0.5\n8 0.3\n", "speedup.dat").runs


def test_counts_without_a_header_may_start_at_a_whole_node_in_a_scaling_study():
    text = "24 8.0\n48 4.2\n96 2.3\n192 1.4\n"
    assert runs(text, "strong.dat")[1] == ("workers=48", 4.2)
    assert reading(text, "a.dat").question


def test_counts_from_one_are_no_sizes_where_the_times_explode():
    assert reading("1 0.001\n2 0.001\n4 0.002\n8 0.1\n16 2.5\n", "a.dat").question


def test_a_header_that_holds_the_times_of_one_table_holds_those_of_another():
    files = {
        "a.csv": "threads,T,speedup\n1,8000,1\n2,4200,1.905\n4,2300,3.478\n",
        "b.csv": "threads,N,T\n1,100,8000\n2,200,8100\n4,400,8300\n",
    }
    assert runs_by_file(files)["b.csv"][1] == ("N=200 threads=2", 8100)


@pytest.mark.parametrize(("first", "seconds"), [(8100, 8.1), (90000, 90000)])
def test_a_table_takes_the_unit_of_one_with_like_times_on_one_worker(first, seconds):
    files = {"serial.csv": "N,time (ms)\n100,8000\n", "mpi.csv": f"N,ranks,time\n100,1,{first}\n100,2,4200\n"}
    assert runs_by_file(files)["mpi.csv"][0] == ("N=100 ranks=1", seconds)


def test_a_few_numbers_below_a_table_are_none_of_its_runs():
    text = "N,1,2,4\n10,8.0,4.2,2.3\n20,9.0,5.2,3.3\n30,9.5,5.5,3.5\n,,,\n,1,8.8,\n,2,4.9,\n"
    assert len(runs(text, "times.csv")) == 9


def test_a_column_without_a_header_that_is_mostly_empty_is_no_time():
    assert not runs_by_file({"times.csv": "10,1.5\n11,\n12,\n20,3.5\n21,\n22,\n40,7.5\n"}).get("times.csv")


def test_a_setting_that_the_rows_without_a_variant_lack_is_an_option():
    text = "version,sort,time\n-,-,9.0\n1,up,2.0\n1,down,3.0\n"
    assert runs(text)[1] == ("options.sort=up variant=1", 2.0)


def test_the_first_of_the_columns_for_each_count_is_one_of_them():
    assert runs(",1,2,4\n1,8000,4200,2300\n2,8100,4300,2400\n", "times.csv")[0] == ("workers=1", 8000)


def test_a_weak_series_takes_its_count_from_the_strong_one_beside_it():
    files = {
        "a.csv": "K,time,speedup,eff\n1,8.0,1,1\n2,4.0,2,1\n4,2.5,3.2,0.8\n",
        "b.csv": "K,N,time\n1,100,8.0\n2,200,8.1\n4,400,8.3\n",
    }
    assert runs_by_file(files)["b.csv"][1] == ("N=200 workers=2", 8.1)


@pytest.mark.parametrize(
    ("header", "sizes"),
    [
        ("refinement", (3, 4, 5)),
        ("h", (0.1, 0.05, 0.025)),
        ("total_requests", (100, 800, 6400)),
        ("input", ("in_1", "in_8", "in_64")),
    ],
)
def test_a_setting_that_moves_with_the_workers_beside_level_times_is_the_size(header, sizes):
    text = "ranks,{},time\n1,{},8.03\n8,{},8.21\n64,{},8.93\n".format(header, *sizes)
    assert runs(text)[1] == (
        f"{header}={sizes[1]} ranks=8" if header < "ranks" else f"ranks=8 {header}={sizes[1]}",
        8.21,
    )


@pytest.mark.parametrize(
    "text",
    [
        "threads,batch_size,time\n1,64,8.0\n2,128,4.2\n4,256,2.3\n",
        "threads,avg time,total time\n1,8.0,8.0\n2,4.2,8.4\n4,2.3,9.2\n",
        "threads,thread,time\n1,1,8.0\n2,1,4.1\n2,2,4.2\n4,1,2.1\n4,2,2.3\n4,3,2.2\n4,4,2.0\n",
    ],
)
def test_columns_that_only_follow_from_the_workers_leave_a_series_strong(text):
    assert runs(text) == SERIES


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("nodes,procs,time\n1,2,8.0\n2,2,4.2\n4,2,2.3\n", "nodes=4 ranks_per_node=2"),
        ("nodes,threads,time\n1,24,8.0\n2,48,4.2\n4,96,2.3\n", "nodes=4 workers=96"),
        ("threads,tasks,time\n1,1000,8.0\n2,1000,4.2\n4,1000,2.3\n", "tasks=1000 threads=4"),
        ("version,time\nv0_serial,8.0\nv1_omp_2,4.2\nv1_omp_4,2.3\n", "threads=4 variant=v1_omp"),
        ("impl,time\nsort_seq,9\nsort_omp,4.2\nscan_seq,8\nscan_omp,2.3\n", "operation=scan variant=omp"),
        (",Time,,,Speedup,,\nN,1,2,4,1,2,4\n100,8.1,4.2,2.3,1,1.93,3.52\n", "N=100 workers=4"),
        (",Time (s),,\nN,1,2,4\n100,8.1,4.2,2.3\n", "N=100 workers=4"),
    ],
)
def test_the_numbers_correct_what_the_names_suggest(text, last):
    assert runs(text)[-1] == (last, 2.3)


def test_rows_of_other_inputs_are_not_pooled():
    text = "threads,id,time\n1,1,1.03\n1,2,40.21\n2,1,0.53\n2,2,20.21\n4,1,0.33\n4,2,10.21\n"
    assert reading(text).settings.unsettled


def test_the_slowest_of_a_row_for_each_rank_is_the_run():
    text = "ranks,time\n1,8.0\n2,4.1\n2,4.2\n4,2.1\n4,2.3\n4,2.2\n4,2.0\n"
    assert runs(text) == [("ranks=1", 8.0), ("ranks=2", 4.2), ("ranks=4", 2.3)]
    assert runs(text.replace("\n4,", "\n4.0,")) == runs(text)


def test_a_row_for_each_of_ranks_times_threads_is_asked_about():
    rows = "".join(f"{ranks},2,{8 / ranks}\n" * 2 * ranks for ranks in (1, 2, 4))
    assert reading("ranks,threads,time\n" + rows).settings.unsettled


def test_seconds_beside_whole_minutes_are_not_the_time():
    assert reading("threads,time_min,time_sec\n1,2,10.5\n2,1,7.2\n4,0,35.9\n").question


def test_hours_for_each_simulated_nanosecond_are_hours():
    assert runs("cores,hours/ns\n1,2.5\n2,1.5\n")[1] == ("workers=2", 5400)


def test_a_column_for_a_size_is_kept_whatever_its_first_value():
    assert len(runs("threads,50x50,100x100,200x200\n1,1.0,8.1,64.2\n2,0.6,4.2,33.1\n4,0.4,2.3,17.3\n")) == 9


@pytest.mark.parametrize(
    "text",
    [
        "#threads #total time -> see the notes\n#1 9.9\n\n1  8.0  # first\n2\t4.2\n#3 3.1\n4  2.3\n",
        "# some notes\n#threads\t#time per run\n1\t\t8.0\n2\t\t4.2\n4\t\t2.3\t#(noisy)\n",
    ],
)
def test_remarks_and_rows_in_comments_do_not_hide_a_gnuplot_table(text):
    assert runs(text, "a.dat") == SERIES


def test_the_m_of_mpi_is_no_million():
    assert runs("N,Time (1 MPI rank),Time (2 MPI ranks)\n10,8.1,4.2\n")[1] == (
        "N=10 ranks=2 variant=mpi",
        4.2,
    )


def test_a_header_with_more_names_than_any_row_has_cells_names_no_timer():
    assert not runs_by_file({"a.csv": "N,time,l1,l2,l3\n10,0.3,0.2\n20,0.4,0.1\n40,0.3,0.5\n"}).get("a.csv")


def test_a_long_number_may_fill_the_gap_after_it():
    text = "Nb threads  Time     Std dev\n1    8.0      0.1\n2    4.200000 0.1\n4    2.3      0.1\n"
    assert runs(text, "a.dat") == SERIES


def test_a_caption_that_is_only_a_number_keeps_the_words_above_it():
    series = "1 8.0\n2 4.2\n4 2.3\n"
    text = "".join(f"# {machine}\n# 100\n{series}# 200\n{series}" for machine in ("Laptop", "Cluster"))
    assert len({labels for labels, _ in runs(text, "times.dat")}) == 12


def test_a_caption_may_name_a_column_twice():
    assert runs("# 2 threads failed, so did 3 threads\nthreads,time\n1,8.0\n2,4.2\n4,2.3\n") == SERIES


def test_values_without_a_header_that_level_off_with_the_size_are_no_times():
    rates = [1.5, 9.1, 70.2, 300.5, 610.5, 760.1, 790.5, 791.5, 792.5]
    assert reading("".join(f"{64 * 2**n},{rate}\n" for n, rate in enumerate(rates))).question


def test_a_weak_series_has_the_timer_of_a_strong_one_with_its_header():
    header = "Nodes,Total,Advect,Project\n"
    files = {
        "strong/times.csv": header + "1,800,500,200\n2,420,260,110\n4,230,140,60\n",
        "weak/a.csv": header + "1,800,500,200\n2,920,610,210\n4,1300,990,220\n",
    }
    assert runs_by_file(files)["weak/a.csv"][2] == ("nodes=4", 1300)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("10 10\n3 70\n8 56\n2 91\n9 12\n5 64\n4 80\n7 20\n", "in1.txt"),
        ("8 8 8\n24 24 24\n240 240 240\n2400 2400 2400\n", "settings.txt"),
        ("name,tid\nalpha,3914\nbeta,3914\n", "events.csv"),
        ("Standard deviation of timings\nranks  sync\n1  0.92\n2  0.41\n4  0.22\n", "a.txt"),
        ("threads,Static,Guided,Runtime\n1,8.1,8.2,8.3\n2,4.1,4.3,4.2\n4,2.2,2.4,2.3\n", "a.csv"),
    ],
)
def test_inputs_deviations_and_one_schedule_of_several_are_not_the_times(text, name):
    assert not runs_by_file({name: text}).get(name)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Unnamed: 0,threads,time\n10,1,8.0\n108,2,4.2\n26,3,3.1\n57,4,2.3\n", "threads=4"),
        ("nodes,time\n128,8.0\n256,4.2\n512,2.3\n", "nodes=512"),
        ("config,time\n1x4,8.0\n2x2,4.2\n4x1,2.3\n", "ranks=4 threads=1"),
        ("N,what,seq (s),omp (s)\n10,Run time,8.0,2.3\n10,Speedup,1.0,3.5\n", "N=10 variant=omp"),
        (
            "label,nodes,threads,time\n"
            + "".join(
                f"N {n} Threads {t},{n},{t},{18.4 / n / t:.2f}\n" for n in (1, 2, 3, 4) for t in (1, 2)
            ),
            "nodes=4 threads=2",
        ),
    ],
)
def test_the_last_run_of_a_hybrid_study(text, last):
    labels, time = runs(text, "hybrid.csv")[-1]
    assert (labels.replace(" what=Run time", ""), time) == (last, 2.3)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("threads,time\n0,7.8\n1,8.0\n2,4.2\n4,2.3\n", "threads=1 variant=serial"),
        ("threads,time\n0,1.2\n1,8.0\n2,4.2\n4,2.3\n", "options.threads=0"),
        ("threads,time\ngpu,0.3\n1,8.0\n2,4.2\n4,2.3\n", "threads=1 variant=gpu"),
        ("command,time\n./a 10,8.0\n./a 20,4.2\n", "command=./a 10"),
        ("impl,device,time\nseq,Xeon,8.0\ncuda,V100,0.2\ncuda,A100,0.1\n", "options.device=Xeon variant=seq"),
        ("nodes,Time to solution (s),Time per step (ms)\n1,803,80.3\n2,421,42.1\n", "nodes=1"),
    ],
)
def test_the_labels_of_the_first_run(text, first):
    assert runs(text)[0][0] == first


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("MaxThreads,time\n1,8.0\n2,4.2\n4,2.3\n", "threads=4"),
        ("MaxThreads,time\n1,2.2\n2,2.3\n4,2.3\n", "MaxThreads=4"),
        ("world_size,mpi_size,time\n5000,1,8.0\n5000,4,2.3\n", "ranks=4 world_size=5000"),
        ("threads,EndTime,WallTime\n1,10,0.8\n2,10,0.4\n1,100,4.4\n2,100,2.3\n", "EndTime=100 threads=2"),
        (
            "Device,step,time,Name\nCPU,a,8.0,CPU_a\nCPU,b,9.0,CPU_b\nGPU,a,0.2,GPU_a\nGPU,b,2.3,GPU_b\n",
            "step=b variant=GPU",
        ),
        ('[{"config": {"threads": 4, "t_final": 1.5}, "mean_s": 2.3}]', "threads=4"),
    ],
)
def test_the_times_show_what_a_wordy_header_is(text, last):
    assert runs(text)[-1] == (last, 2.3)


def test_fewer_ranks_than_nodes_are_the_total_where_both_are_swept():
    assert runs("nodes,procs,time\n1,1,8.0\n1,2,4.2\n2,1,8.1\n2,2,4.3\n")[-1] == ("nodes=2 ranks=2", 4.3)


def test_iterations_that_change_no_time_are_repetitions():
    lines = [f"{threads},{n},{time + n / 100}\n" for threads, time in SPEEDS for n in range(1, 6)]
    assert runs("Threads,Iterations,Runtime\n" + "".join(lines))[0] == ("threads=1", 8.01)


def test_a_far_smaller_third_column_is_no_time():
    assert runs("1 8.0 0.03\n2 4.2 0.11\n4 2.3 0.02\n", "threads.dat") == SERIES


def test_columns_whose_ratio_is_one_of_throughputs_are_no_times():
    text = "N,eager,fused,throughput ratio\n10,3.5,7.0,2.0\n100,35.5,53.25,1.5\n1000,350.5,385.55,1.1\n"
    assert reading(text).question


def test_a_row_that_lacks_a_cell_in_its_middle_is_left_out():
    assert runs("threads,chunk,time,found\n1,4,8.0,77\n2,4,4.2,77\n4,2.3,77\n")[-1][1] == 4.2


def test_one_cell_with_a_unit_makes_no_column_the_timer():
    assert reading("test,C,Java\na,1.5,\nb,2.5,\nc,3.5,10.6 ms\nd,4.5,\n").question


def test_threads_per_core_are_no_size_per_worker():
    text = "cores,threads_per_core,time\n1,1,8.0\n1,2,6.0\n2,1,4.2\n2,2,3.3\n"
    assert not reading(text).settings.per_worker


def test_sizes_whose_names_differ_in_a_word_for_number_are_one():
    files = {
        "a.csv": "n_cells,time\n10,8.0\n20,9.0\n",
        "b.csv": "ranks,total_cells,time\n2,10,4.2\n2,20,5.0\n",
    }
    assert runs_by_file(files)["b.csv"][0] == ("n_cells=10 ranks=2", 4.2)


def test_a_switch_for_an_implementation_is_an_option():
    assert runs("simd,time\ntrue,2.0\nfalse,8.0\n")[0] == ("options.simd=true", 2.0)


def test_no_column_is_taken_for_the_count_that_the_captions_give():
    text = "".join(f"# using {n} threads\n1 8.{n}\n2 4.{n}\n4 2.{n}\n" for n in (2, 4))
    assert reading(text, "threads.dat").question


@pytest.mark.parametrize(
    ("times", "per_worker"), [((8.0, 8.2, 8.5), ("per_gpu_batch",)), ((8.0, 4.2, 2.3), ())]
)
def test_a_fixed_share_makes_a_series_weak_unless_its_times_fall(times, per_worker):
    text = "gpus,per_gpu_batch,time\n1,32,{}\n2,32,{}\n4,32,{}\n".format(*times)
    assert reading(text).settings.per_worker == per_worker


@pytest.mark.parametrize(
    "text",
    [
        "threads,sec,nsec\n1,8,30000000\n2,4,210000000\n",
        "N,cpu,gpu,speedup\n100,0.803,12.1,66.4\n200,3.21,40.2,79.9\n",
    ],
)
def test_times_in_two_units_that_no_reader_could_join_are_asked_about(text):
    assert reading(text).question


@pytest.mark.parametrize(
    "text",
    ["N,Time,,\n,1,2,4\n100,8.1,4.2,2.3\n", "N,Seq,2,4,8\n100,8.1,4.2,2.3,1.4\n200,16.1,8.2,4.4,2.5\n"],
)
def test_counts_may_stand_in_a_second_header_or_beside_a_serial_column(text):
    assert ("N=100 workers=4", 2.3) in runs(text)


def test_columns_one_to_three_whose_times_do_not_fall_are_not_the_workers():
    assert reading(
        "x,t1,t2,t3\n1,0.31,0.52,0.37\n2,0.73,0.41,0.66\n3,0.31,0.49,0.35\n", "times_mpi.csv"
    ).question


def test_a_median_of_small_whole_numbers_is_the_time_and_no_count():
    assert runs("algorithm,median,max\nheap,21,58\nquick,12,54\n", "times.csv")[1] == (
        "variant=quick",
        12,
    )


def test_an_input_is_the_same_with_and_without_its_folder():
    files = {"serial.csv": "image,time\nimages/a.jpg,8.0\n", "cuda.csv": "image,time\na.jpg,0.2\n"}
    assert runs_by_file(files)["serial.csv"] == [("image=a.jpg", 8.0)]
