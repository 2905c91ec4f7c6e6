"""Gives a table without a header that of its siblings. A script often writes one only to its first file."""

from collections.abc import Sequence

from perflake.ingest.formats.tables.cell_table import CellTable
from perflake.ingest.infer.tables.facts import ColumnFacts
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.timers import is_named_time

_FEWEST_COLUMNS = 4  # Narrower tables are as wide as each other by chance.
_ROWS_COMPARED = 50


def header_for(table: CellTable, headed: Sequence[CellTable]) -> list[str] | None:
    """Return the one header with a timer whose columns hold the same kinds of cells as the table's."""
    if table.has_header or len(table.headers) < _FEWEST_COLUMNS:
        return None
    own = _kinds(table)
    headers = {
        tuple(other.headers)
        for other in headed
        if _kinds(other) == own and any(map(is_named_time, _columns(other)))
    }
    return list(headers.pop()) if len(headers) == 1 and len(set(own)) > 1 else None


def inferred_header_for(table: CellTable, plans: Sequence[TablePlan]) -> list[str] | None:
    """Return the one header that was inferred for a table of the same sizes, counts and names."""
    headers = set()
    for plan in plans:
        header = plan.table["header"]
        # Only a table's own times can show that a column numbers repetitions.
        if len(header) != len(table.headers) or any(name.startswith("context.run") for name in header):
            continue
        pairs = zip(plan.columns, table.columns, strict=False)
        keys = [(set(column.texts), set(own)) for column, own in pairs if column not in plan.timers]
        if any(len(own) > 2 for _, own in keys) and all(
            2 * len(own & theirs) > len(own) for theirs, own in keys
        ):
            headers.add(tuple(header))
    return list(headers.pop()) if len(headers) == 1 else None


def lacks_only_the_count(plan: TablePlan, timed: Sequence[TablePlan]) -> bool:
    """Return whether rows without a header are a timed table's but for its workers, as serial ones are."""
    own = [set(column.texts) for column in plan.columns[:-1] if column.varies]
    return plan.around.holds == "unknown" and any(
        len(other.counts) == 1
        and len(other.columns) == len(plan.columns) + 1
        and any(set(column.texts) in own for column in other.problem)
        for other in timed
    )


def _columns(table: CellTable) -> list[ColumnFacts]:
    pairs = zip(table.headers, table.columns, strict=True)
    return [ColumnFacts(header, cells[:_ROWS_COMPARED]) for header, cells in pairs]


def _kinds(table: CellTable) -> list[tuple[bool, bool]]:
    return [(column.is_numeric, column.is_whole) for column in _columns(table)]
