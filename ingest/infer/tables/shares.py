"""Sizes that are stated for one worker, and so make a series weak."""

from itertools import takewhile

from perflake.ingest.infer import words
from perflake.ingest.infer.tables.facts import (
    ColumnFacts,
)
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.trends import times_fall


def find_shares(plan: TablePlan) -> None:
    """Mark a size that is stated for one worker, so that its series is weak."""
    if plan.around.is_weak:
        plan.table["labels"] = {"problem.scaling": "weak"}
    sizes = plan.problem
    shares = [c for c in sizes if c.has("share") and c.header not in plan.stated and not _counts_hardware(c)]
    totals = [column for column in sizes if column not in shares and _trend_with_workers_alone(column, plan)]
    for column in shares:
        # The batch of one GPU is such a share, but an epoch does not grow with it.
        if not totals and column.is_numeric and not times_fall(plan, column):
            plan.per_worker.append(plan.roles[column.header].removeprefix("problem."))


def is_fixed_share(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column such as `rows per rank` is the same for all counts, beside level times."""
    after = column.words[column.words.index("per") + 1 :] if "per" in column.words else ()
    is_share = any(word in words.COUNT_WORDS or word in words.COUNT_HINTS for word in after[:1])
    if not is_share or not column.is_whole or _counts_hardware(column) or not plan.workers().varies:
        return False
    return not _trend_with_workers_alone(column, plan) and not times_fall(plan, column)


def _counts_hardware(column: ColumnFacts) -> bool:
    """Return whether a header is such as `threads per core`, which is no share of the problem."""
    return any(word in words.COUNT_WORDS for word in takewhile(lambda word: word != "per", column.words))


def _trend_with_workers_alone(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column differs between worker counts, as the total size of a weak series does."""
    by_workers: dict[float, set[str]] = {}
    for workers, cell in zip(plan.workers().levels_by_row, column.cells, strict=True):
        by_workers.setdefault(workers, set()).add(cell)
    return column.is_numeric and len({frozenset(cells) for cells in by_workers.values()}) > 1
