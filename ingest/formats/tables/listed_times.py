"""A column whose cells each list the times of several runs, as pandas writes a list."""

import re
from dataclasses import replace

from perflake.ingest.formats.tables.cell_table import CellTable

_NAMES_RUNS = re.compile(
    r"(?i)(?:(?:all|raw|run|exec\w*?)[ _]?)?(?:times|timings|samples|durations)(?:\W*_?[mun]?s\W*)?"
)
_NUMBER = r"\d+\.\d+(?:[eE][-+]?\d+)?"
_LIST = re.compile(rf"[\[(]? *{_NUMBER}(?:(?:[,;|] *| +){_NUMBER})* *[\])]?")


def lists_times(headers: list[str], cells: list[str]) -> bool:
    """Return whether a row has a list under a header that announces one."""
    pairs = zip(headers, cells, strict=False)
    return any(_NAMES_RUNS.fullmatch(header) and _LIST.fullmatch(cell) for header, cell in pairs)


def with_a_row_each(table: CellTable) -> CellTable:
    """Return the table with each row once for every time that it lists."""
    headers = list(filter(_NAMES_RUNS.fullmatch, table.headers))
    if len(headers) != 1 or not all(map(_LIST.fullmatch, filter(None, table.cells(headers[0])))):
        return table
    lists = [re.findall(_NUMBER, cell) or [""] for cell in table.cells(headers[0])]
    rows = [row for row, times in enumerate(lists) for _ in times]
    columns = [[column[row] for row in rows] for column in table.columns]
    columns[table.headers.index(headers[0])] = [time for times in lists for time in times]
    return replace(table, lines=[table.lines[row] for row in rows], columns=columns)
