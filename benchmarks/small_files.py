"""Ingest of many small files: each format's cost, tables against pandas, inference, and memory."""

import random
import sys
from functools import partial
from pathlib import Path

from benchmarks.measure import Bench, median, run

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
FAMILIES = ("perf", "programs", "tables", "gpu", "tuning")
FEW, MANY = 500, 1500  # both are more than inference reads, so the difference is the cost of a file


def _copies(fixture: Path, count: int, folder: Path) -> None:
    """Names that differ only in a number are repetitions, so every copy is parsed."""
    folder.mkdir()
    for number in range(count):
        (folder / f"run{number}_{fixture.name}").write_bytes(fixture.read_bytes())


def each_format(bench: Bench) -> None:
    for family in FAMILIES:
        for fixture in sorted((FIXTURES / family).glob("*.*")):
            if fixture.name != "README.md":
                _one_format(bench, family, fixture)


def _one_format(bench: Bench, family: str, fixture: Path) -> None:
    few, many = (
        bench.ingest(bench.made(f"{family}-{fixture.name}-{count}", partial(_copies, fixture, count)))
        for count in (FEW, MANY)
    )
    each_ms = 1000 * (many.cpu_s - few.cpu_s) / (MANY - FEW)
    figure = f"{each_ms:.1f} ms of CPU for {fixture.stat().st_size:,} bytes"
    bench.report(f"{family}/{fixture.name}", figure, "about 1 ms, under 3", each_ms < 3)


def _one_row_tables(folder: Path) -> None:
    folder.mkdir()
    rng = random.Random(1)
    for number in range(4000):
        threads = 2 ** (number % 4)
        row = f"gemm,omp,{threads},{rng.uniform(8, 8.4) / threads:.6f}"
        (folder / f"job_{number}.csv").write_text(f"benchmark,variant,threads,time\n{row}\n")


def tables_against_pandas(bench: Bench) -> None:
    inputs, script = bench.made("one-row tables", _one_row_tables), Path(__file__).with_name("baselines.py")
    ours, theirs = [], []
    for _ in range(bench.repeat):
        ours.append(bench.ingest(inputs))
        theirs.append(run(sys.executable, script, "tables", inputs, bench.folder / "pandas.parquet"))
    ratio = median(theirs).wall_s / median(ours).wall_s
    bench.report("4,000 one-row tables: pandas", median(theirs))
    bench.report("4,000 one-row tables: etl ingest", median(ours))
    bench.report("4,000 one-row tables: times faster", f"{ratio:.2f}", "1.5 or more", ratio >= 1.5)


def _logs(count: int, root: Path, steps: int = 0) -> None:
    rng = random.Random(1)
    for number in range(count):
        folder, threads = root / f"batch{number // 1000}", 2 ** (number % 4)
        folder.mkdir(parents=True, exist_ok=True)
        text = f"Running with {threads} threads\n"
        text += "".join(f"Step {step}00: residual {rng.random():.3e}\n" for step in range(1, steps + 1))
        text += f"Elapsed time: {rng.uniform(8, 8.4) / threads:.6f} s\n"
        (folder / f"solve_t{threads}_{100_000 + number}.out").write_text(text)


def logs(bench: Bench, count: int) -> Path:
    return bench.made(f"{count} logs", partial(_logs, count))


def inference(bench: Bench) -> None:
    """Compare an ingest that infers with one that is told what `etl infer` would say."""
    script = "import sys, perflake; perflake.ingest_files(*sys.argv[1:3], infer=sys.argv[3] == 'infer')"
    for name, steps in (("short", 0), ("long", 16)):
        folders = {
            kind: bench.made(f"{name} logs, {kind}", partial(_logs, 10_000, steps=steps))
            for kind in ("infer", "stated")
        }
        (folders["stated"] / "perflake.toml").write_text(
            "layouts = ['batch{batch}/{benchmark}_t{threads}_*.out']\n"
            "metrics.time = 'Elapsed time: (\\S+) s'\n"
        )
        costs: dict[str, list[float]] = {kind: [] for kind in folders}
        for _ in range(bench.repeat):
            for kind, folder in folders.items():
                costs[kind].append(run(sys.executable, "-c", script, folder, bench.new_lake(), kind).cpu_s)
        added_s = min(costs["infer"]) - min(costs["stated"])
        what = f"inference on 10,000 logs of {steps + 2} lines"
        bench.report(what, f"adds {added_s:.2f} s of CPU", "1 s at most", added_s <= 1)


def memory(bench: Bench) -> None:
    small, large = (bench.ingest(logs(bench, count)) for count in (40_000, 400_000))
    time, growth = large.wall_s / small.wall_s, large.megabytes / small.megabytes
    bench.report("40,000 logs", small)
    figure = f"{large}: {time:.1f}-fold, {growth:.2f}-fold"
    bench.report("400,000 logs", figure, "12-fold and 1.5-fold at most", time <= 12 and growth <= 1.5)


def a_million(bench: Bench) -> None:
    cost = bench.ingest(logs(bench, 1_000_000))
    bench.report("1,000,000 logs", cost, "under 1 GB", cost.megabytes < 1000)
