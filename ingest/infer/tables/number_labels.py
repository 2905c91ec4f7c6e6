"""The role of a column of numbers: a size or an option that was set, or a result that was measured."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

from perflake.ingest.formats.tables import roles
from perflake.ingest.infer import words
from perflake.ingest.infer.tables import timers
from perflake.ingest.infer.tables.facts import (
    HEADER_WORDS,
    ColumnFacts,
    explains,
    is_round,
)
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.shares import is_fixed_share
from perflake.ingest.infer.tables.trends import is_growing_size, times_fall, trend_with_workers
from perflake.ingest.infer.tables.variants import is_only_for_some_variants

_MOST_LIMITS = 12


def counts_iterations_needed(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a number of iterations is what a solver needed, and not what it was told to do."""
    odd = [level for level in column.levels if not is_round(level)]
    if not column.says("iterations") or not column.varies or 2 * len(odd) <= len(column.levels):
        return False
    return trend_with_workers(column, plan) != "proportional"


def counts_runs(column: ColumnFacts) -> bool:
    rest = set(words.without(column.words, "filler")) - {"n"}
    return column.is_whole and bool(rest) and rest <= set(HEADER_WORDS["runs"]) and column.levels[-1] <= 1000


def is_named_setting(column: ColumnFacts) -> bool:
    is_time = timers.is_named_time(column) and (timers.unit_of(column) or not column.has("size"))
    if is_time or column.says("quantity", "spread"):
        return False
    is_problem = (
        column.has("size", "input") or column.header.lower().endswith("size") or "blocks" in column.words
    )
    if column.has("outcome", "statistic") or not (is_problem or column.has("option")):
        return False
    doubles = len(column.levels) > 3 and all(2 * low == high for low, high in pairwise(column.levels))
    return (
        column.is_whole
        or doubles
        or all(len(text.strip("0.")) < 5 or text[-1].isalpha() for text in column.texts)
    )


def settle_named_number(plan: TablePlan, column: ColumnFacts) -> None:
    separates = plan.is_separated_by(column)
    trend = trend_with_workers(column, plan)
    # After the times, and beside a stated size, it is as likely the size of the output.
    has_size = any(plan.is_early(other) and other.varies for other in plan.problem)
    is_output = has_size and plan.varies_within_a_file(column) and not plan.is_early(column)
    is_output &= not roles.separates(column.cells, plan.points_for(column))
    # A batch that grows with the GPUs is such a number: the run is the same, and gets shorter.
    is_no_work = trend == "proportional" and times_fall(plan, column)
    if is_output or ((trend in ("falling", "dividing") or is_no_work) and not separates):
        plan.keep_as("metric", column)
    elif column.has("option") or "blocks" in column.words or is_only_for_some_variants(column, plan):
        plan.keep_as("options" if separates or not trend else "metric", column)
    else:
        plan.keep_as("problem", column, "size", "it grows with the workers" if trend else "")


def settle_other_number(plan: TablePlan, column: ColumnFacts) -> None:
    is_result = timers.is_named_time(column) or column.has("statistic", "phase", "work", "total", "outcome")
    is_result |= column.says("quantity", "spread") or "%" in column.header
    if column.says("aside") and column.is_whole and "source" not in column.words:  # which a search has too
        plan.keep_as("context", column)
        return
    points = plan.points_for(column)
    is_early = plan.is_early(column) or _is_a_limit(column, plan)  # A limit is set, wherever it stands.
    # A limit on memory has the name of a result, but not its look.
    may_be_set = not is_result or (is_early and not timers.is_named_time(column) and _is_grid(column, plan))
    may_be_set &= not _follows_repetitions(column, plan) and not _scatters(column, points)
    is_set = may_be_set and roles.is_setting(column.cells, points, is_early)
    # A result that each count of workers gives again, with other times for each value, shows other inputs.
    shows_inputs = len(set(Counter(column.cells).values())) == 1 and not timers.is_named_time(column)
    # An `end time` is set too, if its few round values account for the times.
    is_set_time = is_early and len(column.levels) < 7 and all(map(is_round, column.levels))
    if (is_set or _is_crossed(column, points)) or (
        (not is_result or shows_inputs or is_set_time) and explains(column, plan.timers[0], points)
    ):
        prefix = "options" if is_only_for_some_variants(column, plan) else "problem"
        plan.keep_as(prefix, column, "other", "rows that are otherwise alike differ in it")
    elif is_fixed_share(column, plan) and not is_result:
        plan.keep_as("problem", column, "size", "it is one worker's share, and stays as they are added")
    elif is_growing_size(column, plan):
        plan.keep_as("problem", column, "size", "it grows with the workers")
    else:
        plan.keep_as("metric", column)


def _is_crossed(column: ColumnFacts, points: Sequence[Hashable]) -> bool:
    """Return whether every point has each of a few round values equally often, as no result does."""
    tallies = Counter(zip(points, column.cells, strict=True))
    is_full = len(tallies) == len(set(points)) * len(column.texts) and len(set(tallies.values())) == 1
    is_chosen = column.varies and all(map(is_round, column.levels)) and not timers.is_named_time(column)
    return is_full and is_chosen and len(set(points)) > 2 and not column.has("phase", "cpu_time")


def _is_a_limit(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column such as `max_depth` has the few small values that someone tried."""
    is_called = column.words[:1] in (("max",), ("min",)) and words.has(column.words[1:], "limited")
    is_small = column.is_whole and len(column.levels) <= _MOST_LIMITS
    return is_called and is_small and not timers.is_named_time(column) and _is_grid(column, plan)


def _scatters(column: ColumnFacts, points: Sequence[Hashable]) -> bool:
    """Return whether a column has many values that lie close together within each point, as phases do."""
    by_point = defaultdict(list)
    for point, value in zip(points, column.values, strict=True):
        if value:
            by_point[point].append(value)
    repeated = [own for own in by_point.values() if len(own) > 2]
    close = [own for own in repeated if len(set(own)) > 2 and max(own) < 1.5 * min(own)]
    is_grid = len(set(Counter(column.cells).values())) == 1 and len(column.texts) < len(column.cells)
    return len(column.levels) > 12 and not is_grid and len(repeated) > 2 and 2 * len(close) > len(repeated)


def _follows_repetitions(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column has an odd value for each repetition, as an epoch has its accuracy."""
    turns = plan.column_with("repetition")
    is_odd = not column.is_whole and not any(map(is_round, column.levels))
    return turns is not None and is_odd and len(column.levels) >= len(turns.levels)


def _is_grid(column: ColumnFacts, plan: TablePlan) -> bool:
    return (
        all(map(is_round, column.levels))
        and (2 * len(column.texts) <= plan.height or (column.is_whole and bool(timers.subject(column))))
        and not column.says("speedup")
        and not column.has("time")
    )
