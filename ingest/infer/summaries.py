"""Finds the tables that summarise other files by some statistic of their own, such as a trimmed mean.

Their times equal no run's and no plain mean. But each lies among the repetitions of a point with its counts.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from perflake.ingest.infer import words
from perflake.ingest.infer.model import SampledRun
from perflake.ingest.infer.results import Point, Result, point_of, workers_of

_SCALES = (1.0, 1e3, 1e-3, 1e6, 1e-6)  # A summary may be in another unit than it is taken for.
_MOST_COMPARED = 200  # of one file's times
_LEAST_SHARE = 0.9
_MOST_CHANCE = 0.02  # that the times of new runs would all lie among the earlier ones
_MOST_OFF_MEDIAN = 1.5
_IMPLEMENTATIONS = ("serial", "accelerator", "implementation")


class _Repetitions(NamedTuple):
    """The runs of one point."""

    least_s: float
    median_s: float
    most_s: float
    runs: int
    source: Result  # one of their files
    implementation: frozenset[str]


def drop_summaries(results: Sequence[Result]) -> None:
    """Set `ignore` on each table with one row for a point whose repetitions are in other files."""
    used = [r for r in results if r.reading.runs and not r.reading.settings.ignore and not r.reading.question]
    tables = [r for r in used if r.reading.is_table and r.may_be_left_out and _has_one_run_for_a_point(r)]
    if not tables or len({result.reading.family for result in used}) < 2:
        return
    by_workers = _repetitions_by_workers(used)
    for table in tables:
        source = _summarised(table, by_workers) or _named_source(table, by_workers)
        if source:
            table.change(ignore=f"it summarises the runs in {source.path}")


def _has_one_run_for_a_point(result: Result) -> bool:
    runs = result.reading.runs
    return len(runs) > 1 and len({point_of(run.labels) for run in runs}) == len(runs)


def _implementation(result: Result, run: SampledRun) -> frozenset[str]:
    """Return the kinds of implementation that a run's variant, or else its path, names."""
    phrase = words.only(words.split(run.labels.get("variant") or result.path), *_IMPLEMENTATIONS)
    kinds = {"serial" if words.has([word], "serial") else word.replace("openmp", "omp") for word in phrase}
    return frozenset(kinds - {"parallel", "par"})


def _repetitions_by_workers(results: Sequence[Result]) -> dict[int, list[_Repetitions]]:
    points: dict[tuple[object, Point], list[tuple[Result, SampledRun]]] = defaultdict(list)
    for result in results:
        for run in result.runs():
            if run.time_s:
                points[result.reading.family, point_of(run.labels)].append((result, run))
    by_workers = defaultdict(list)
    for members in points.values():
        times = [run.time_s or 0.0 for _, run in members]
        source, run = members[0]
        if len(times) > 1:
            by_workers[workers_of(run.labels)].append(
                _Repetitions(
                    min(times), median(times), max(times), len(times), source, _implementation(source, run)
                )
            )
    return by_workers


def _summarised(table: Result, by_workers: dict[int, list[_Repetitions]]) -> Result | None:
    """Return a file whose runs the table summarises, if it does."""
    runs = [run for run in table.runs() if run.time_s]
    runs = runs[:: 1 + len(runs) // _MOST_COMPARED]
    for scale in _SCALES:
        matches = [_match(table, run, scale, by_workers.get(workers_of(run.labels), [])) for run in runs]
        found = [match for match in matches if match]
        if len(set(found)) < max(3, 0.8 * len(found)) or len(found) < _LEAST_SHARE * len(runs):
            continue
        # One more run of a point lies among n earlier ones with a chance of (n - 1) / (n + 1).
        chance = math.prod((match.runs - 1) / (match.runs + 1) for match in found)
        if table.reading.is_summary or (chance < _MOST_CHANCE and len(found) == len(runs)):
            return Counter(match.source for match in found).most_common(1)[0][0]
    return None


def _match(table: Result, run: SampledRun, scale: float, points: list[_Repetitions]) -> _Repetitions | None:
    """Return the point among whose repetitions a time lies, and to whose median it is nearest."""
    time_s, step_s = (run.time_s or 0.0) * scale, run.resolution_s * scale / 2
    own = _implementation(table, run)
    around = [
        point
        for point in points
        if point.least_s - step_s <= time_s <= point.most_s + step_s
        and point.source.reading.family != table.reading.family
        and point.median_s / _MOST_OFF_MEDIAN < time_s < point.median_s * _MOST_OFF_MEDIAN
        and (not own or not point.implementation or own & point.implementation)
    ]
    return min(around, key=lambda point: abs(point.median_s - time_s), default=None)


def _named_source(table: Result, by_workers: dict[int, list[_Repetitions]]) -> Result | None:
    """Return the raw runs of a table that is a summary by both its name and its header.

    Its times need only be near theirs, since it may be of another timer or leave some runs out.
    """
    folder, _, name = table.path.rpartition("/")
    if not table.reading.is_summary or not words.has(words.split(name), "derived"):
        return None
    runs = [run for run in table.runs() if run.time_s][:_MOST_COMPARED]
    sources = []
    for run in runs:
        near = [
            point.source
            for point in by_workers.get(workers_of(run.labels), [])
            if point.source.path.startswith(folder) and point.source.reading.family != table.reading.family
            for scale in _SCALES
            if 1 / _MOST_OFF_MEDIAN < (run.time_s or 0) * scale / point.median_s < _MOST_OFF_MEDIAN
        ]
        sources += near[:1]
    return sources[0] if sources and len(sources) >= _LEAST_SHARE * len(runs) else None
