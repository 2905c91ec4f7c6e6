"""Notices a sweep that no label shows, from the times and the CPU use of runs that have equal labels.

Repetitions scatter around one value. The runs of a sweep over threads or sizes move steadily, cycle through
the same levels, or lie far apart. One slow run, such as a cold start, is never enough among three or more.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, pvariance
from typing import NamedTuple

import polars as pl

from perflake.transforms.runs.file_labels import FileLabels
from perflake.vocabulary import TIMERS

# The metrics from which a run's CPU use follows.
CPU_METRICS = ("user", "sys", "task-clock")

_LEAST_SPREAD = 1.5  # of the slowest run over the fastest; below it, a median is never far wrong
_LEAST_STEP = 1.25  # between the levels of a sweep
_FAR_APART = 4  # a spread that needs no pattern
_CPU_SPREAD = 1.8  # twice the threads, less some imbalance
_SHORTEST_FOR_CPU_S = 0.1  # the kernel accounts CPU time in ticks of up to 10 ms
_LEAST_TICKS = 10  # a time of fewer steps of its timer shows rounding, not a pattern
# Von Neumann's ratio of successive differences to the variance is near 2 for noise, and near 0 for a trend.
_STEADY = 0.8
_CYCLIC = 0.05
_LONGEST_CYCLE = 64
_DRIFT = "their times move steadily"
# Repetitions drift too, as a machine warms up or gets busy. That explains a share of the points past a few.
_FEWEST_POINTS, _DRIFTING_SHARE = 6, 0.25
_ADVICE = (
    "Name what differs with `order` or a `metrics.labels` rule in perflake.toml, "
    "or set `repeated = true` there if they are repetitions"
)


class _Sign(NamedTuple):
    """What speaks against the runs at one point of a job being repetitions."""

    job: int
    point: str
    runs: int
    text: str


def sign_of_sweep(
    times_s: Sequence[float], cpus_used: Sequence[float] = (), resolution_s: float = 0
) -> str | None:
    """Return why these runs, in the order in which they ran, are no repetitions. None if they may be."""
    if _cpu_use_differs(cpus_used):
        return f"they kept from {min(cpus_used):.1f} to {max(cpus_used):.1f} CPUs busy"
    times_s = [time for time in times_s if time > 0]
    if len(times_s) < 2 or max(times_s) < _LEAST_SPREAD * min(times_s):
        return None
    span = f"between {min(times_s):.3g} s and {max(times_s):.3g} s"
    usual = sorted(times_s)[len(times_s) // 10 : len(times_s) - (len(times_s) + 1) // 4]
    usual_spread = (usual[-1] - resolution_s / 2) / (usual[0] + resolution_s / 2)
    if usual_spread >= _FAR_APART:
        return f"their times lie far apart, {span}"
    if usual_spread < _LEAST_STEP or max(times_s) < _LEAST_TICKS * resolution_s:
        return None
    logs = [math.log(time) for time in times_s]
    if _moves_steadily(logs):
        return f"{_DRIFT} {span}"
    if _cycles(logs):
        return f"their times cycle {span}"
    return None


def _cpu_use_differs(cpus_used: Sequence[float]) -> bool:
    levels = sorted(cpus_used)
    if len(levels) > 3:
        levels = levels[1 + len(levels) // 10 :]  # a run that waited for a cold disk
    return len(levels) > 1 and levels[-1] >= max(1.5, _CPU_SPREAD * levels[0])


def _moves_steadily(logs: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(logs)]
    if len(logs) <= 3:
        least = math.log(_LEAST_STEP)
        one_way = all(step > least for step in steps) or all(step < -least for step in steps)
        return len(logs) == 3 and one_way and abs(sum(steps)) >= math.log(2)
    return sum(step**2 for step in steps) < _STEADY * len(logs) * pvariance(logs)


def _cycles(logs: list[float]) -> bool:
    """Return whether each time recurs a fixed number of runs later, as when a whole sweep is repeated."""
    limit = _CYCLIC * 2 * pvariance(logs)
    for period in range(2, min(len(logs) // 2, _LONGEST_CYCLE) + 1):
        if fmean((after - before) ** 2 for before, after in zip(logs, logs[period:], strict=False)) < limit:
            return True
    return False


def with_sweeps_unsettled(
    runs: pl.DataFrame, watched: pl.DataFrame, files: Sequence[FileLabels]
) -> pl.DataFrame:
    """Return the runs, with `unsettled` set on each point of a job whose runs look like a sweep.

    Runs that were launched, that are numbered as repetitions, or that the user calls repeated are trusted.
    """
    trusted = [number for number, file in enumerate(files) if file.recorded or file.repeated]
    doubted = runs.select("key", "job", "point", "file", "status", "repetition", "unsettled").filter(
        pl.col("status") == "ok",
        pl.col("repetition").is_null(),
        pl.col("unsettled").is_null(),
        ~pl.col("file").is_in(trusted),
    )
    doubted = doubted.select("key", "job", "point").filter(pl.len().over("job", "point") > 1)
    if doubted.is_empty():
        return runs
    signs = [
        _Sign(job, point, len(times_s), sign)
        for job, point, times_s, cpus_used, resolution_s in _uneven_series(doubted, watched).iter_rows()
        if (sign := sign_of_sweep(times_s, cpus_used, resolution_s))
    ]
    if not signs:
        return runs
    reasons = {
        (sign.job, sign.point): f"{sign.runs} runs have equal labels, but {sign.text}. {_ADVICE}"
        for sign in _beyond_chance(signs, doubted)
    }
    unsettled = pl.DataFrame(
        [(job, point, reason) for (job, point), reason in reasons.items()],
        {name: runs.schema[name] for name in ("job", "point", "unsettled")},
        orient="row",
    )
    return runs.update(unsettled, on=["job", "point"])


def _beyond_chance(signs: list[_Sign], runs: pl.DataFrame) -> list[_Sign]:
    """Drop the drifts of a few among a job's many points with as many runs. A loop would show in most."""
    sizes = runs.group_by("job", "point").len()
    points = Counter(sizes.select("job", "len").iter_rows())
    uneven = Counter((sign.job, sign.runs) for sign in signs)
    return [
        sign
        for sign in signs
        if _DRIFT not in sign.text
        or uneven[sign.job, sign.runs] > _DRIFTING_SHARE * (points[sign.job, sign.runs] - _FEWEST_POINTS)
    ]


def _uneven_series(runs: pl.DataFrame, watched: pl.DataFrame) -> pl.DataFrame:
    """Return the times and the CPU use of each point of a job, in each region and size, where they vary."""
    metric, value = pl.col("metric"), pl.col("value")

    def total(*metrics: str) -> pl.Expr:
        return pl.when(metric.is_in(metrics)).then(value).sum()

    main_timer, wall_timer = (pl.when(metric == timer).then(value).max() for timer in TIMERS)
    time_s, cpus = pl.col("time_s"), pl.col("cpus")
    return (
        watched.lazy()
        .group_by("key", "part")
        .agg(
            time_s=pl.coalesce(main_timer, wall_timer),
            wall_s=wall_timer,
            cpu_s=pl.max_horizontal(total("user", "sys"), total("task-clock")),
            resolution=pl.col("resolution").min(),
        )
        .drop_nulls("time_s")
        .with_columns(
            cpus=pl.when(pl.col("wall_s") >= _SHORTEST_FOR_CPU_S, pl.col("cpu_s") > 0).then(
                pl.col("cpu_s") / pl.col("wall_s")
            )
        )
        .join(runs.lazy(), on="key")
        .sort("key")
        .group_by("job", "point", "part", maintain_order=True)
        .agg(time_s, cpus.drop_nulls(), pl.col("resolution").min().fill_null(0))
        .filter(
            (time_s.list.max() >= _LEAST_SPREAD * time_s.list.min())
            | (cpus.list.max() >= _CPU_SPREAD * cpus.list.min())
        )
        .drop("part")
        .collect(engine="in-memory")
    )
