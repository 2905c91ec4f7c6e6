"""Tables to which every worker adds a row, without its own number."""

from collections import Counter
from collections.abc import Sequence

from perflake.ingest.infer import values
from perflake.ingest.infer.tables.facts import ColumnFacts, points_by
from perflake.ingest.infer.tables.plan import TablePlan


def has_a_row_for_each(workers: ColumnFacts, labels: Sequence[ColumnFacts], plan: TablePlan) -> bool:
    """Return whether each point has a like multiple of its workers in rows."""
    if not workers.is_whole or workers.levels[0] < 1:
        return False
    points = zip(plan.files, points_by(labels, plan.height), workers.levels_by_row, strict=True)
    multiples = [rows / (count or 1) for (_, _, count), rows in Counter(points).items()]
    return values.have_a_row_each(multiples, workers.levels)


def join_rows_of_ranks(plan: TablePlan) -> None:
    is_plain = len(plan.counts) == len(plan.timers) == 1 and not plan.column_with("rank")
    if is_plain and not plan.column_with("repetition") and "wide" not in plan.table:
        count = plan.counts[0]
        if count not in plan.implied and has_a_row_for_each(count, plan.separating, plan):
            plan.table["each_rank"] = count.header
            plan.assumed.append("each worker writes a row, and a run's time is the slowest one's")
