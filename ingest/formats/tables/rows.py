"""Rows that are not runs, or that do not state all of their labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean, median

from perflake.ingest.formats.tables.cell_table import CellTable, lines_text
from perflake.ingest.formats.tables.cells import are_plain, is_missing, is_number, quantity, values
from perflake.ingest.formats.tables.headers import mapping_for
from perflake.ingest.formats.tables.settings import TableSettings
from perflake.transforms.numbers import read_resolution

_SUMMARY = re.compile(
    r"(?i)(?:(?:grand |sub-?)?total[se]?|sum(?:me)?|averages?|avg|ave|(?:geo-?)?mean|median[ae]?|min(?:imum)?"
    r"|max(?:imum)?|std\.? ?(?:dev)?|stdev|variance|m[eé]dia|promedio|moyenne|mittelwert|warm-?up)"
    r"(?: time)?[.:]?"
)
_DERIVED = re.compile(r"(?i)speed[ -]?up|efficien|eficiencia|std?\.?[ _]?dev|deviation|variance")
_RUN_NUMBER = re.compile(r"(?i)(?:run|rep|repeat|repetition|trial)(?:[ _]?(?:id|idx|index|no|num))?")
_TIME = re.compile(r"(?i)\b(?:run)?time\b|tempo|tiempo")
_SURELY_A_SUMMARY = re.compile(r"(?i)total|average|promedio|moyenne|mittelwert")


def as_runs(table: CellTable, settings: TableSettings) -> CellTable:
    """Return the rows of a table that are runs, each with all of its labels."""
    if settings.only:  # A merged cell's text may stand in a row that is left out.
        table = selected(filled_down(table), settings.only)
    table = filled_down(without_summaries(table))
    if settings.one_run:
        return table.keeping([row == len(table.lines) for row, _ in enumerate(table.lines, 1)])
    return last_of_each_run(table, settings.steps)


def selected(table: CellTable, only: Mapping[str, Sequence[str]]) -> CellTable:
    """Return the table with only the rows that have one of the listed values in each listed column."""
    for header in table.headers if only else ():
        if key := mapping_for(header, only):
            table = table.keeping([cell in only[key] for cell in table.cells(header)])
    return table


def own_header(table: CellTable, stated: str) -> str | None:
    """Return the header that a setting names, as the table spells it."""
    return next((own for own in table.headers if mapping_for(own, {stated: ""})), None)


def last_of_each_run(table: CellTable, header: str | None) -> CellTable:
    """Return the table without the rows that a higher step follows, by the numbers under a header."""
    key = own_header(table, header) if header else None
    if key is None:
        return table
    steps = enumerate(values(list(map(quantity, table.cells(key))), "."))
    numbered = [(row, step) for row, step in steps if step is not None]
    early = {row for (row, step), (_, later) in pairwise(numbered) if step < later}
    return table.keeping([row not in early for row in range(len(table.lines))])


def without_summaries(table: CellTable) -> CellTable:
    """Return the table without its rows of totals and averages. A benchmark may well be named `sum`."""
    if len(table.lines) == 1:
        return table
    named: dict[int, str] = {}
    dropped: set[int] = set()
    is_wide = sum(map(is_number, table.headers)) > 1
    for header, column in zip(table.headers, table.columns, strict=True):
        if are_plain(column) or header in table.from_captions:
            continue
        texts = set(column)
        # Where no header names the quantity, a row's name does.
        derived = set(filter(_DERIVED.search, texts))
        are_quantities = len(derived) > 1 or any(map(_TIME.search, texts - derived))
        if not is_wide and not are_quantities:
            derived = set()
        words = derived | set(filter(_SUMMARY.fullmatch, texts))
        if not words:
            continue
        rows = [row for row, cell in enumerate(column) if cell in words]
        named |= {row: column[row] for row in rows}
        others = [cell for cell in texts - words if not is_missing(cell)]
        # Such as `avg` among the run numbers, or below runs that have no names.
        is_odd = all(map(is_number, others)) and (bool(others) or not column[0])
        dropped.update(row for row in rows if is_odd or column[row] in derived)
    if named or not all(column[-1] for column in table.columns[:1] if column):
        dropped |= _sparse_summaries(table, named)
    dropped |= _unnamed_means(table) | _numbered_apart(table)
    if not dropped:
        return table
    first = min(dropped)
    text = named.get(first) or next((column[first] for column in table.columns if column[first]), "")
    remark = (
        f"{lines_text([table.lines[row] for row in sorted(dropped)])}: {text[:60]!r} was not taken as a run"
    )
    table = table.keeping([row not in dropped for row in range(len(table.lines))])
    return replace(table, remarks=[*table.remarks, remark])


def _sparse_summaries(table: CellTable, named: dict[int, str]) -> set[int]:
    """Return the rows that are summaries by their word and their empty cells, or by standing last."""
    filled = [sum(map(bool, row)) for row in zip(*table.columns, strict=True)]
    usual = median([count for row, count in enumerate(filled) if row not in named] or [0])
    dropped = {row for row in named if filled[row] < usual}
    last = len(filled) - 1
    if (
        last > 1
        and filled[last] < min(filled[:last])
        and not table.columns[0][last]
        and not table.open_header
    ):
        dropped.add(last)  # A formula below a column needs no word.
    words = list(named.values())
    ending = []
    while last in named and last > 0 and words.count(named[last]) == 1:
        ending.append(last)
        last -= 1
    if any(_SURELY_A_SUMMARY.search(named[row]) for row in ending) or (len(ending) > 2 and last not in named):
        dropped.update(ending)
    return dropped


def _numbered_apart(table: CellTable) -> set[int]:
    """Return the rows that have -1 among the numbers of repetitions, as a mean or a warm-up does."""
    for header, column in zip(table.headers, table.columns, strict=True):
        if _RUN_NUMBER.fullmatch(header) and "-1" in column and "1" in column:
            return {row for row, cell in enumerate(column) if cell == "-1"}
    return set()


def _unnamed_means(table: CellTable) -> set[int]:
    """Return the rows that lack a label, and end in the mean of the full rows just above them."""
    labels = table.columns[:-1]
    if all(map(all, labels)) or not are_plain(table.columns[-1]):
        return set()
    means, above = set(), []
    for row, (cell, *own) in enumerate(zip(table.columns[-1], *labels, strict=True)):
        if all(own):
            above.append(float(cell))
            continue
        # With one value a point, or a coarse timer, a run may be the mean by chance.
        step = read_resolution(cell)
        if (
            len(set(above)) > 2
            and max(above) - min(above) > 20 * step
            and abs(fmean(above) - float(cell)) <= step
        ):
            means.add(row)
        above = []
    return means


def filled_down(table: CellTable) -> CellTable:
    """Return the table with the labels of merged cells repeated in each of their rows.

    Those are the leading columns in which most values are followed by empty cells, and none by itself.
    A single gap among numbers may as well be a value that was left out.
    """
    if all(map(all, table.columns)):
        return table
    columns = list(table.columns)
    for position, column in enumerate(columns[:-1]):
        if all(column):
            if len(set(column)) > 1:
                break
            continue
        following = [below for cell, below in pairwise(column) if cell]
        is_repeated = any(cell and cell == below for cell, below in pairwise(column))
        is_one_gap = column.count("") == 1 and all(map(is_number, filter(None, column)))
        if not column[0] or is_repeated or is_one_gap or 2 * following.count("") < len(following):
            break
        columns[position] = merged = list(column)
        for row in range(1, len(merged)):
            merged[row] = merged[row] or merged[row - 1]
    return replace(table, columns=columns)
