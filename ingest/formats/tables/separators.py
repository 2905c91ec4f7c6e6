"""The tables of a text file, whose cells may be separated by any of several characters or by spaces."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from perflake.errors import BadFile
from perflake.ingest.formats.common import csv_rows, endings
from perflake.ingest.formats.tables import finder, strips
from perflake.ingest.formats.tables.block import Row, Stretch, TooManyCells
from perflake.ingest.formats.tables.cell_table import CellTable, Points
from perflake.ingest.formats.tables.cells import is_number
from perflake.ingest.formats.tables.printed_rows import (
    BARS,
    BRACKETS,
    GAPS,
    LATEX,
    SPACES,
    is_aligned,
    printed_rows,
    sure_separator,
)

HEAD_BYTES = 1 << 18
MARKDOWN_RULE = re.compile(rb"(?m)^(?=[^\n|]*\|)(?=[^\n-]*-)[ |:+-]+$")
DELIMITERS = ("\t", ";", ",", "|")

_HEAD_ROWS = 120
_STRETCH_ROWS = 500
_POINTS: dict[str, Points] = {",": "decimal", ";": "unknown"}
_SEP_LINE = re.compile(rb'"?sep=([^\n"])', re.IGNORECASE)
_ALIGNED_BY_SPACES = re.compile(rb"(?m)^\d[^\n]*?(?:  | \t|\t )[\d#-]")


def separator_of(data: bytes, is_known: Callable[[str], bool]) -> str | None:
    """Return the separator under which the file's first lines are most plainly a table, if under any."""
    if stated := _SEP_LINE.match(data):
        return stated[1].decode(errors="replace")
    head = data[:HEAD_BYTES]
    if sure := sure_separator(head):
        return sure
    candidates = [delimiter for delimiter in DELIMITERS if delimiter.encode() in head]
    if b"\t\t" in head and _is_padded_with_tabs(head):
        candidates.remove("\t")
    if "│".encode() in head or (b"|" in head and (MARKDOWN_RULE.search(head) or b"\n|" in head)):
        candidates = [BARS, *(delimiter for delimiter in candidates if delimiter != "|")]
    if b" " in head or b"\t" in head:
        candidates += [GAPS, SPACES] if b"  " in head or b"\t" in head else [SPACES]
    if len(candidates) < 2:
        return candidates[0] if candidates else ","
    scores = {separator: _score(head, separator, is_known) for separator in candidates}
    best = max(scores, key=scores.__getitem__)
    return best if any(scores[best]) else None


def _is_padded_with_tabs(head: bytes) -> bool:
    """Return whether tabs only align the cells: their number changes, yet no row lacks a cell."""
    lines = [line.strip() for line in head.split(b"\n", _HEAD_ROWS)[:-1] if b"\t" in line]
    filled = {sum(bool(cell.strip(b" #")) for cell in line.split(b"\t")) for line in lines}
    return len(lines) > 2 and len(filled) == 1 and len({line.count(b"\t") for line in lines}) > 1


def _score(head: bytes, separator: str, is_known: Callable[[str], bool]) -> tuple[int, ...]:
    """Return how well a separator fits: by the known headers, then by the numbers that it sets apart."""
    try:
        tables = _tables(head, separator, is_known, _HEAD_ROWS)
    except TooManyCells as error:
        return (sum(map(is_known, error.headers)), 0, 0, 1)
    except BadFile:
        return (0, 0, 0, 0)
    # Spaces part a row with bars too, but leave the bars as cells.
    tables = [table for table in tables if len(table.headers) > 1 and not _begins_with_bars(table)]
    known = max((sum(map(is_known, table.headers)) for table in tables if table.lines), default=0)
    numbers = [sum(sum(map(is_number, column)) for column in table.columns) for table in tables]
    if separator == "," and re.search(rb"\d[\t;]\d+,\d", head):
        numbers = [count // 2 for count in numbers]  # These commas are decimal marks.
    named = sum(count for count, table in zip(numbers, tables, strict=True) if table.has_header)
    # Spaces also stand beside commas and inside cells, so a delimiter that fits a header wins over them.
    by_spaces = is_aligned(separator) or (separator == "\t" and _ALIGNED_BY_SPACES.search(head))
    return (known, named > 0 and not by_spaces, sum(numbers) + named, len(tables) > 0)


def _begins_with_bars(table: CellTable) -> bool:
    return "|" in table.columns[0][:1]


def read(data: bytes, separator: str, is_known: Callable[[str], bool]) -> list[CellTable]:
    """Return the file's tables, in order."""
    tables = _tables(data, separator, is_known)
    for table in tables:
        table.points = _POINTS.get(separator, "likely")
        table.is_printed = is_aligned(separator)
    return tables


def _tables(
    data: bytes, separator: str, is_known: Callable[[str], bool], most_rows: int | None = None
) -> list[CellTable]:
    if separator in DELIMITERS and strips.has_header_twice(_each_row(data, separator), is_known):
        return strips.tables_of(list(islice(_each_row(data, separator), most_rows)), is_known)
    return finder.tables_of(islice(_rows(data, separator), most_rows), is_known, is_aligned(separator))


def _each_row(data: bytes, delimiter: str) -> Iterator[Row]:
    for row in _delimited_rows(data, delimiter):
        yield from row.singly() if isinstance(row, Stretch) else [row]


def _rows(data: bytes, separator: str) -> Iterator[Row | Stretch]:
    if separator in (BARS, LATEX, BRACKETS, GAPS, SPACES):
        return printed_rows(data, separator)
    return _delimited_rows(data, separator)


def _delimited_rows(data: bytes, delimiter: str) -> Iterator[Row | Stretch]:
    unfinished = endings.last_line(data).decode(errors="replace")
    last_line = data.count(b"\n") + 1 if unfinished.strip() else 0
    rows = csv_rows.rows(data, delimiter)
    yield from _single_rows(islice(rows, _HEAD_ROWS), data, delimiter, unfinished, last_line)
    while some := list(islice(rows, _STRETCH_ROWS)):
        first, last = some[0][0], some[-1][1]
        if last - first + 1 == len(some) and last != last_line:
            yield Stretch(first, [cells for _, _, cells in some], delimiter)
        else:
            yield from _single_rows(some, data, delimiter, unfinished, last_line)


def _single_rows(
    rows: Iterable[tuple[int, int, list[str]]], data: bytes, delimiter: str, unfinished: str, last_line: int
) -> Iterator[Row]:
    for line, end, cells in rows:
        if line == 1 and _SEP_LINE.match(data):
            continue
        if end > line and _swallows_rows(cells, delimiter):
            raise BadFile("a quotation mark is not closed", line)
        row = Row(line, [cell.strip() for cell in cells], delimiter)
        if end == last_line:
            is_quoted = line == end and unfinished.endswith('"' + cells[-1].replace('"', '""'))
            in_quotes = is_quoted and unfinished.count('"') % 2 == 1
            row = row._replace(is_last=True, is_open=not unfinished.endswith('"'), in_quotes=in_quotes)
        yield row


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Return whether a cell over several lines runs to the file's end, or holds whole rows."""
    return any(
        delimiter in cell and "\n" in cell.strip() and (cell.endswith("\n") or _has_row(cell, delimiter))
        for cell in cells
    )


def _has_row(cell: str, delimiter: str) -> bool:
    later_lines = cell.split("\n")[1:]
    return any(delimiter in line and any(map(is_number, line.split(delimiter))) for line in later_lines)
