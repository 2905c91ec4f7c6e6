"""Takes back the labels that cut a series apart, since they only follow from the workers or the run."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from perflake.ingest.formats.tables import roles
from perflake.ingest.infer.tables.facts import ColumnFacts, best_gain, is_round, is_unsteady, points_by
from perflake.ingest.infer.tables.plan import TablePlan

_LEAST_GAIN = 1.8  # of the fastest count over the fewest, which a growing problem would have eaten up


def mend_cut_series(plan: TablePlan) -> None:
    """Make results of such columns as the size of one rank's block, or the memory that a run took."""
    workers = plan.workers()
    if len(workers.levels) < 3:
        return
    labels = [column for column in plan.separating if column not in plan.counts]
    unsteady = [column for column in labels if _is_inferred(column, plan) and is_unsteady(column, workers)]
    steady = [column for column in labels if column not in unsteady]
    points = points_by([*steady, *plan.counts], plan.height)
    gain = best_gain(workers, plan.timers[-1], steady)
    for column in unsteady:
        series = _along_workers(column, workers, points_by(steady, plan.height))
        is_no_work = _shrinks(series) or (column.says("iterations") and _hardly_grows(series))
        follows = is_no_work and not roles.separates(column.cells, points)
        if (follows and gain > _LEAST_GAIN) or _is_measured(column, series):
            plan.take_back(column)
            plan.keep_as("metric", column)


def _is_inferred(column: ColumnFacts, plan: TablePlan) -> bool:
    is_open = plan.roles[column.header].startswith(("problem.", "options."))
    return is_open and column.is_numeric and column.header not in plan.stated and not column.from_caption


def _along_workers(column: ColumnFacts, workers: ColumnFacts, keys: Sequence[Hashable]) -> list[list[float]]:
    """Return for each series the column's values at rising workers."""
    series = defaultdict(list)
    rows = zip(workers.levels_by_row, column.levels_by_row, keys, strict=True)
    for _, value, key in sorted(rows, key=lambda row: row[:2]):
        series[key].append(value)
    return [values for values in series.values() if len(set(values)) > 1]


def _shrinks(series: list[list[float]]) -> bool:
    return bool(series) and all(max(values[1:]) <= values[0] > 1.3 * values[-1] for values in series)


def _hardly_grows(series: list[list[float]]) -> bool:
    """Return whether values stay within a small factor, as the iterations that a solver needs do."""
    return bool(series) and all(max(values) < 4 * min(values) for values in series)


def _is_measured(column: ColumnFacts, series: list[list[float]]) -> bool:
    """Return whether odd numbers wander within narrow bounds, where the sizes of a weak series would grow."""
    is_odd = 2 * sum(map(is_round, column.levels)) < len(column.levels)
    wandering = [v for v in series if v != sorted(v) and v != sorted(v, reverse=True) and max(v) < 2 * min(v)]
    return is_odd and 2 * len(wandering) > len(series)
