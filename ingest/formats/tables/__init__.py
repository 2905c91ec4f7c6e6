"""Tables of results: CSV, TSV, JSON, xlsx, Markdown and aligned columns."""

import re
from collections.abc import Iterator
from itertools import filterfalse

from perflake.errors import BadFile
from perflake.ingest.formats.base import Batch, File, Format, Note, Parsed
from perflake.ingest.formats.tables import json_rows, reader, separators, workbook
from perflake.ingest.formats.tables.cell_table import CellTable
from perflake.ingest.formats.tables.cells import is_missing, is_number
from perflake.ingest.formats.tables.frames import Gathered
from perflake.ingest.formats.tables.headers import TIMERS, mapping_for, own_role
from perflake.ingest.formats.tables.printed_rows import BARS
from perflake.ingest.formats.tables.results import wide_labels
from perflake.ingest.formats.tables.settings import TableSettings

NAMED_AS_TABLES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson")
# A row of a profiler's or a scheduler's export is no run, also where its own format turned the file down.
FOREIGN_HEADERS = frozenset(
    (
        "Metric Name",
        "Kernel Name",
        "KernelName",
        "Kernel_Name",
        "Counter_Name",
        "Self CPU %",
        "JobID",
        "gpu_arch",
        "counter-value",
        "max_buf[B]",
    )
)

_PEEK_BYTES = 2048
_TIMER_CELL = re.compile(rb"(?:time|elapsed)[^\n:=,;\t|]{0,20}[,;\t|\n]")
_DELIMITER = re.compile(rb"[^0-9][,;\t|]")
_MOST_NOTES = 5


def _chosen(file: File, data: bytes) -> list[tuple[CellTable, TableSettings]]:
    """Return the tables of results among these bytes of a file."""
    kind, tables = reader.tables_in(
        data, lambda header: bool(own_role(header) or mapping_for(header, file.columns))
    )
    return [
        (table, settings)
        for table, settings in reader.shaped(tables, file.table)
        if _is_asked_for(file, table, settings) or _is_results(file, table, kind)
    ]


def _is_asked_for(file: File, table: CellTable, settings: TableSettings) -> bool:
    """Return whether the user's settings name one of the table's headers."""
    headers = table.own_headers
    if len(headers) == len(settings.header):
        return True
    mapping = {**settings.columns, **file.columns}
    named = [header for header in headers if mapping_for(header, mapping)]
    return bool(wide_labels(headers, settings)) or (bool(named) and _has_numbers(table, file))


def _has_numbers(table: CellTable, file: File) -> bool:
    """Return whether the table can be more than two lines of a log that happen to have equally many words."""
    if not table.is_printed:
        return True
    targets = {
        header: file.columns.get(mapping_for(header, file.columns) or "") for header in table.own_headers
    }
    return bool(file.table) or any(
        is_number(next(filterfalse(is_missing, table.cells(header)), ""))
        for header, target in targets.items()
        if (re.match(r"time|elapsed|metric\.", target) if target else own_role(header) in TIMERS)
    )


def _is_results(file: File, table: CellTable, kind: str | None) -> bool:
    """Return whether a table holds results by its own look.

    Logs have columns too, so a file that is not named as a table needs a timer and a label.
    """
    if not table.has_header or table.is_printed:
        return False
    if kind == BARS and not file.path.lower().endswith(NAMED_AS_TABLES):
        return False  # A README's table repeats results that are among the files, or quotes someone else's.
    roles = {header: own_role(header) for header in table.own_headers}
    timers = [header for header, role in roles.items() if role in TIMERS]
    is_plain = bool(timers) and len(set(roles.values()) - {None}) > 1
    if not FOREIGN_HEADERS.isdisjoint(table.headers) and not is_plain:
        return False
    has_numbers = any(is_number(cell) for column in table.columns for cell in column[:100])
    if file.path.lower().endswith(NAMED_AS_TABLES):
        is_known = any(roles.values()) and kind != reader.JSON
        return is_known or (has_numbers and len(roles) > 1)
    first_times = [cell for header in timers for cell in table.cells(header)[:1]]
    return is_plain and has_numbers and all(is_number(cell) or is_missing(cell) for cell in first_times)


def _may_be_a_table(file: File) -> bool:
    """Return whether the search for a table is worth its time, which for most logs it is not."""
    if file.table or file.path.lower().endswith(NAMED_AS_TABLES):
        return True
    head = file.data[:_PEEK_BYTES].lower()
    if file.columns:
        text = file.data[: separators.HEAD_BYTES].decode(errors="replace").casefold()
        if any(header.casefold() in text for header in file.columns):
            return True
    if json_rows.is_json(file.data):
        return re.search(rb'(?i)"(?:time|elapsed)', file.data[: separators.HEAD_BYTES]) is not None
    return any(
        _DELIMITER.search(head, head.rfind(b"\n", 0, match.start()) + 1, match.end())
        for match in _TIMER_CELL.finditer(head)
    )


def _claims(file: File) -> bool:
    if not _may_be_a_table(file):
        return False
    if file.table or len(file.data) <= separators.HEAD_BYTES or json_rows.is_json(file.data):
        return True  # Parsing shows it at no greater cost, or the beginning may not show it.
    try:
        return bool(_chosen(file, file.data[: separators.HEAD_BYTES]))
    except BadFile:
        return _is_meant_as_a_table(file)


def _is_meant_as_a_table(file: File) -> bool:
    """Return whether a file that has no readable table should be told why."""
    is_named = file.path.lower().endswith((*NAMED_AS_TABLES, *workbook.SUFFIXES))
    return is_named or bool(file.columns or file.table)


def _parse(batch: Batch) -> Iterator[Parsed]:
    gathered = Gathered()
    for file in batch.files:
        chosen = []
        try:
            chosen = _chosen(file, file.data)
            results = reader.read(chosen, file.columns, file.decimal)
        except BadFile as error:
            if chosen or _is_meant_as_a_table(file) or len(file.data) > separators.HEAD_BYTES:
                gathered.notes.append(Note(file.number, _sentence(str(error)), "failed"))
            continue
        gathered.add(file.number, results.runs)
        gathered.notes += [Note(file.number, text, "partial") for text in _sentences(results.losses)]
        gathered.notes += [Note(file.number, text) for text in _sentences(results.remarks)]
        if gathered.is_full:
            yield gathered.parsed()
            gathered = Gathered()
    yield gathered.parsed()


def _sentences(texts: list[str]) -> list[str]:
    return [_sentence(text) for text in dict.fromkeys(texts)][:_MOST_NOTES]


def _sentence(text: str) -> str:
    return text if text.endswith(("?", ".")) else text + "."


FORMAT = Format(name="table", parse=_parse, claims=_claims, fallback=True, role="table")
WORKBOOK = Format(
    name="workbook",
    parse=_parse,
    magic=workbook.MAGIC,
    claims=lambda file: file.path.lower().endswith(workbook.SUFFIXES),
    role="table",
)
FORMATS: tuple[Format, ...] = (FORMAT, WORKBOOK)
