"""From a file's bytes to its tables, and from those to its runs."""

from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any

from perflake.errors import BadFile
from perflake.ingest.formats.tables import json_rows, plain, separators, workbook
from perflake.ingest.formats.tables.captions import with_caption_columns
from perflake.ingest.formats.tables.cell_table import CellTable, stacked
from perflake.ingest.formats.tables.listed_times import with_a_row_each
from perflake.ingest.formats.tables.results import TableResults, results
from perflake.ingest.formats.tables.settings import TableSettings, for_table

JSON, WORKBOOK = "json", "workbook"


def tables_in(data: bytes, is_known: Callable[[str], bool]) -> tuple[str | None, list[CellTable]]:
    """Return the kind of a file (JSON, a workbook or a separator) and all tables that it may hold."""
    if data.startswith(workbook.MAGIC):
        return WORKBOOK, workbook.read(data, is_known)
    if json_rows.is_json(data):
        return JSON, json_rows.read(data)
    if table := plain.read(data):
        return ",", [with_a_row_each(table)]
    separator = separators.separator_of(data, is_known)
    tables = separators.read(data, separator, is_known) if separator else []
    return separator, list(map(with_a_row_each, tables))


def shaped(tables: list[CellTable], section: Mapping[str, Any]) -> list[tuple[CellTable, TableSettings]]:
    """Return the tables that the `[table]` section selects, in the shape that it gives them."""
    chosen = []
    for number, table in enumerate(with_caption_columns(tables), 1):
        if (settings := for_table(section, number)) is not None:
            chosen.append((reshaped(table, settings), settings))
    return chosen


def reshaped(table: CellTable, settings: TableSettings) -> CellTable:
    """Return a table under the header that the settings give it."""
    if settings.transposed:
        table = table.transposed()
    if settings.header and len(settings.header) == len(table.own_headers):
        table = table.renamed(settings.header)
    return table


def read(
    chosen: list[tuple[CellTable, TableSettings]], mapping: Mapping[str, str], decimal: str | None
) -> TableResults:
    """Return the runs of a file's tables. Neighbours with the same columns and settings are read as one."""
    if len(chosen) == 1:
        return results(*chosen[0], mapping, decimal)
    whole = TableResults([], [], [])
    groups = [
        (stacked([table for table, _ in group]), settings)
        for (_, settings), group in groupby(chosen, key=lambda pair: (pair[0].own_headers, pair[1]))
    ]
    for table, settings in groups:
        try:
            part = results(table, settings, mapping, decimal)
        except BadFile as error:
            if len(groups) == 1:
                raise
            part = TableResults([], [], [f"a table was left out: {error}"])
        whole.runs += part.runs
        whole.remarks += part.remarks
        whole.losses += part.losses
    if not whole.runs and whole.losses:
        raise BadFile(whole.losses[0])
    return whole
