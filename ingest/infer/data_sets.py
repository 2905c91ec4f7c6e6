"""Tables that a program reads, and that only happen to have a column such as `duration`."""

from collections import Counter
from collections.abc import Sequence
from statistics import quantiles

from perflake.ingest.infer import words
from perflake.ingest.infer.results import Result, point_of, runs_by
from perflake.ingest.infer.values import HARDWARE

_FEWEST_ROWS = 100
_MOST_LEVELS = 30  # of a parameter that someone sweeps
_FEWEST_ALIKE = 10
_SCATTER = 1.5  # between the quartiles of values that are no repetitions


def drop_data_sets(results: Sequence[Result]) -> None:
    """Set `ignore` on a long table of things with traits of their own, if other files have the runs."""
    foreign = [result for result in results if result.reading.has_foreign_header]
    if not foreign or not any(map(_has_counts, results)):
        return
    for result in foreign:
        is_free = result.stated.ignore is None and not result.stated.columns and not result.stated_labels
        if is_free and _is_a_data_set(result):
            result.change(ignore="it looks like a program's input, and not like runs")


def _has_counts(result: Result) -> bool:
    return not (result.own_names() | result.labels.keys()).isdisjoint(HARDWARE)


def _is_a_data_set(result: Result) -> bool:
    """Return whether the rows are neither the points of a sweep nor repetitions."""
    is_named = words.has(words.split(result.path), "time", "implementation", "serial")
    if is_named or _has_counts(result) or len(result.reading.runs) < _FEWEST_ROWS:
        return False
    points = runs_by([result], point_of)
    levels = Counter(name for name, _ in {label for point in points for label in point})
    if max(levels.values(), default=0) > _MOST_LEVELS:
        return True
    times = [run.time_s or 0.0 for _, run in max(points.values(), key=len)]
    if len(times) < _FEWEST_ALIKE:
        return False
    lower, _, upper = quantiles(times)
    return upper > _SCATTER * lower
