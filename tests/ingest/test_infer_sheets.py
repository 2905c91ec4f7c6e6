"""Tables side by side in one file, and rows that two files share. All input here is synthetic."""

import random

import openpyxl
import pytest

from perflake import ingest_files
from tests.support import write
from tests.support.logs import query

OMP = {1: 8.11, 2: 4.12, 4: 2.13, 8: 1.14}
MPI = {2: 5.15, 4: 2.66, 8: 1.37, 16: 0.78}


def points(tmp_path, files, columns="variant, workers, n, median_s"):
    ingest_files([write(tmp_path / "in", files)], tmp_path / "lake")
    return query(tmp_path / "lake", f"select {columns} from speedups where campaign = 'in' order by all")


@pytest.mark.parametrize(
    ("header", "gap"),
    [
        ("OpenMP,,,MPI,\nthreads,time,,ranks,time", ",,"),
        ("OpenMP, , , MPI, \nthreads, time, , ranks, time", ", , "),
        ("OpenMP;;;MPI;\nworkers;time;;workers;time", ";;"),
        ("OpenMP,,MPI,\nworkers,time,workers,time", ","),
        ("OpenMP,,MPI,\nthreads,time,ranks,time", ","),
        ("openmp_threads,openmp_time,mpi_ranks,mpi_time", ","),
    ],
)
def test_each_of_two_tables_side_by_side_has_its_own_workers(tmp_path, header, gap):
    rows = [
        gap.join(f"{workers}{gap[0]}{time_s}" for workers, time_s in pair)
        for pair in zip(OMP.items(), MPI.items(), strict=True)
    ]
    found = points(tmp_path, {"r.csv": "\n".join([header, *rows, ""])}, "lower(variant), workers, median_s")
    assert found == [(name, *point) for name, own in (("mpi", MPI), ("openmp", OMP)) for point in own.items()]


@pytest.mark.parametrize(
    ("header", "gap"),
    [
        ("threads,time,,threads,time", ",,"),
        ("threads,time,threads,time", ","),
        ("threads,time,ranks,time", ","),
    ],
)
def test_tables_side_by_side_without_captions_are_neither_lost_nor_pooled(tmp_path, header, gap):
    rows = "".join(f"{w},{t}{gap}{w},{t + 0.5:.2f}\n" for w, t in OMP.items())
    found = points(tmp_path, {"r.csv": f"{header}\n{rows}"}, "workers, round(median_s, 2)")
    assert found == [(w, round(t + more, 2)) for w, t in OMP.items() for more in (0, 0.5)]


@pytest.mark.parametrize(("factor", "count"), [(1, 8), (2, 0)])
def test_a_second_column_of_threads_is_not_replaced_by_another_first(tmp_path, factor, count):
    rows = "".join(f"{w},{t},{factor * w},{t + 0.5:.2f}\n" for w, t in OMP.items())
    files = {"r.csv": "omp_threads,omp_time,pthread_threads,pthread_time\n" + rows}
    assert len([time_s for (time_s,) in points(tmp_path, files, "median_s") if time_s]) == count


def measured(digits, turns=4):
    rng = random.Random(1)
    return [f"{w},{t * rng.gauss(1, 0.01):.{digits}f}\n" for _ in range(turns) for w, t in OMP.items()]


@pytest.mark.parametrize("arrival", [("results1.csv", "results2.csv"), ("results2.csv", "results1.csv")])
def test_rows_that_two_files_share_count_once(tmp_path, arrival):
    rows = measured(5)
    files = {"results1.csv": rows[:12], "results2.csv": rows[4:]}
    for name in arrival:
        found = points(tmp_path, {name: "threads,time\n" + "".join(files[name])}, "workers, n")
    assert found == [(workers, 4) for workers in OMP]


def test_rows_that_a_coarse_timer_makes_equal_all_count(tmp_path):
    rows = measured(1, turns=6)
    files = {f"results{n}.csv": "threads,time\n" + "".join(rows[12 * n : 12 * n + 12]) for n in range(2)}
    assert points(tmp_path, files, "workers, n") == [(workers, 6) for workers in OMP]


def test_a_shared_run_is_left_out_with_the_rows_of_all_its_ranks(tmp_path):
    rng = random.Random(1)
    runs = [
        "".join(f"{w},{rank},{MPI[w] * rng.gauss(1, 0.01):.5f}\n" for rank in range(w))
        for _ in range(4)
        for w in MPI
    ]
    files = {"results1.csv": runs[:12], "results2.csv": runs[4:]}
    files = {name: "ranks,rank,time\n" + "".join(own) for name, own in files.items()}
    assert points(tmp_path, files, "workers, n") == [(workers, 4) for workers in MPI]


def test_a_copied_time_leaves_out_one_run(tmp_path):
    files = {"r.csv": "threads,time\n1,8.5\n1,8.5\n1,8.7\n", "perflake.toml": "table.copied = [8.5]\n"}
    assert points(tmp_path, files, "workers, n") == [(1, 2)]


def test_a_workbook_that_was_mostly_pasted_from_some_logs_displaces_none(tmp_path):
    choose = random.Random(5)
    sizes, names = range(1000, 9000, 1000), ["serial", "cuda", "mpi", "omp", "pthreads"]
    times = {(name, n): round(n / 100 * choose.uniform(1, 3), 5) for name in names for n in sizes}
    files = {
        f"{name}.txt": "".join(f"Particles: {n}\nTotal time: {times[name, n]} s\n" for n in sizes)
        for name in names
    }
    book = openpyxl.Workbook()
    book.active.append(["Particles", "Serial (s)", "CUDA (s)"])
    for n in sizes:
        book.active.append([n, times["serial", n], times["cuda", n]])
    scratch = book.create_sheet("slips")
    scratch.append(["Particles", "MPI time (s)"])
    for n in sizes:
        scratch.append([n, times["mpi", n] + 1])
    book.save(write(tmp_path / "in", files) / "analysis.xlsx")
    assert points(tmp_path, {}, "variant, median_s") == sorted((name, t) for (name, _), t in times.items())


def test_a_workbook_gives_way_to_the_many_tables_that_were_pasted_into_it(tmp_path):
    rng, book, files = random.Random(1), openpyxl.Workbook(), {}
    for name in ("red", "green", "blue", "cyan", "pink"):
        rows = [("threads", "time_s"), *((w, round(t * rng.uniform(1, 3), 5)) for w, t in OMP.items())]
        files[f"{name}.csv"] = "".join(f"{workers},{time_s}\n" for workers, time_s in rows)
        sheet = book.create_sheet(name)
        for row in [("threads", f"{name} time (s)"), *rows[1:]]:
            sheet.append(row)
    (tmp_path / "in").mkdir()
    book.save(tmp_path / "in" / "plots.xlsx")
    assert points(tmp_path, files, "workers, n") == [(workers, 1) for workers in OMP for _ in files]
    assert query(tmp_path / "lake", "select count(distinct source_id) from runs") == [(len(files),)]
