"""Parts tables that stand side by side, as people keep them in a spreadsheet."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from itertools import groupby, islice, pairwise

from perflake.ingest.formats.tables import finder
from perflake.ingest.formats.tables.block import Row
from perflake.ingest.formats.tables.cell_table import CellTable
from perflake.ingest.formats.tables.cells import is_number
from perflake.ingest.formats.tables.headers import own_role
from perflake.vocabulary import WORKER_COUNTS

_TOP_ROWS = 12


def has_header_twice(rows: Iterable[Row], is_known: Callable[[str], bool]) -> bool:
    """Return whether one of the first rows holds the headers of two tables."""
    for row in islice(rows, _TOP_ROWS):
        groups = [set(cells) for is_filled, cells in groupby(row.cells, key=bool) if is_filled]
        if any(is_known(name) for left, right in pairwise(groups) for name in left & right if len(right) > 1):
            return True
        if _period(row.cells):
            return True
    return False


def tables_of(rows: list[Row], is_known: Callable[[str], bool]) -> list[CellTable]:
    """Return the tables of all strips. Those that only their place tells apart get it as a caption."""
    strips = _side_by_side(rows)
    by_strip = [finder.tables_of(strip, is_known) for strip in strips]
    # A note beside the tables may state their unit, as one below them does.
    aside = [strip for strip, tables in zip(strips, by_strip, strict=True) if not tables]
    notes = [row.text for strip in aside for row in strip if any(row.cells)][:_TOP_ROWS]
    strips_with = Counter(look for tables in by_strip for look in set(map(_look, tables)))
    for number, tables in enumerate(by_strip, 1):
        for table in tables:
            table.footer = [*table.footer, *notes]
            if table.has_header and strips_with[_look(table)] > 1:
                table.captions = [*table.captions, f"table = no{number}"]
    return [table for tables in by_strip for table in tables]


def _look(table: CellTable) -> Hashable:
    return (
        tuple(table.headers),
        tuple(table.captions),
        table.title,
        tuple(table.columns[0] if table.columns else ()),
    )


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """Return the rows in strips, cut wherever an empty column parts two tables or a header starts again."""
    used = sorted({position for row in rows for position, cell in enumerate(row.cells) if cell})
    spans: list[range] = []
    for _, run in groupby(enumerate(used), key=lambda pair: pair[1] - pair[0]):
        positions = [position for _, position in run]
        span = range(positions[0], positions[-1] + 1)
        if spans and _is_one_table(rows, spans[-1], span):
            span = range(spans.pop().start, span.stop)
        spans.append(span)
    return [[_part(row, piece) for row in rows] for span in spans for piece in _pieces(rows, span)]


def _is_one_table(rows: list[Row], left: range, right: range) -> bool:
    """Return whether columns only continue the table to their left: the same rows, under other headers."""
    sides = [[row.cells[span.start : span.stop] for row in rows] for span in (left, right)]
    if [any(cells) for cells in sides[0]] != [any(cells) for cells in sides[1]]:
        return False
    names = [{cell for cells in side for cell in cells if cell and not is_number(cell)} for side in sides]
    first_columns = [[cells[0] for cells in side if cells and is_number(cells[0])] for side in sides]
    return names[0].isdisjoint(names[1]) and (first_columns[0] != first_columns[1] or not first_columns[0])


def _pieces(rows: list[Row], span: range) -> list[range]:
    periods = (_period(row.cells[span.start : span.stop]) for row in rows[:_TOP_ROWS])
    width = next(filter(None, periods), len(span))
    return [span[start : start + width] for start in range(0, len(span), width)]


def _period(cells: list[str]) -> int | None:
    """Return the width of a header that the row repeats, as `threads,time,ranks,time` does."""
    if len(cells) < 4 or not all(cells) or cells[-1] not in cells[:-1] or any(map(is_number, cells)):
        return None
    width = cells.index(cells[-1]) + 1
    names = ["workers" if own_role(cell) in WORKER_COUNTS else cell for cell in cells]
    return width if width > 1 and names == names[:width] * (len(names) // width) else None


def _part(row: Row, span: range) -> Row:
    cells = row.cells[span.start : span.stop]
    if len(row.cells) - 1 in span:  # Only here can the file have been cut.
        return row._replace(cells=cells)
    return Row(row.line, cells, row.separator)
