"""JSON as a table: JSON Lines, arrays of objects, and nested documents.

A nested object's keys are joined with a dot. A list of objects or of times gives a row for each entry, and so
does an object whose keys are values, such as `{"1": 8.0, "2": 4.1}`.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeGuard

from perflake.errors import BadFile
from perflake.ingest.formats.tables.cell_table import (
    MAX_COLUMNS,
    CellTable,
    distinct,
    lines_text,
    tidy_cells,
    tidy_header,
)
from perflake.ingest.formats.tables.cells import is_number
from perflake.vocabulary import COUNT_LABELS, MAP_LABELS

KEY = "level"  # the header of an object's keys, where no outer key names them
VALUE = "value"  # the header of numbers that have no name

_MAX_DEPTH = 8
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_ASIDE = r"(?:#|//|```)[^\n]*+"
_OPENING = re.compile(rf"(?:\s|{_ASIDE})*+(\[?)(?:\s|{_ASIDE})*+\{{".encode())
_MATRIX = re.compile(rb"\s*+\[\s*+\[\s*+[\d\"]")  # a list of rows
_GAP = re.compile(rf"(?:[\s,\[\]]|{_ASIDE})*+")  # with the brackets of an array that was appended
_LINE_OF_JSON = re.compile(rb'(?m)^[ \t]*\{"[^\n]*\},?[ \t]*$')
_MAY_END_IN_A_COMMA = re.compile(rb",\s*+[]}]")
_STRING_OR_LAST_COMMA = re.compile(rb'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[]}])')
_NAMES_TIMES = re.compile(r"(?i)time|elapsed|duration|seconds|(?:^|_)[mun]?s$|samples")
_NAMES_PARTS = re.compile(
    r"(?i)epoch|step|iter|frame|batch|phase|stage|history|rank|calls?(?:_|$)|timers|regions|breakdown|(?:^|_)per_"
)
_NAMES_RUNS = re.compile(
    r"(?i)(?:(?:all|raw|runs?|trials?|reps?|wall|elapsed|times?|timings|samples|durations|seconds"
    r"|[mun]?s)_?){1,4}"
)
_PEEK_BYTES = 1 << 16

Record = dict[str, str]


def is_json(data: bytes) -> bool:
    """Return whether a file begins as JSON objects do, has one among its first lines, or lists rows."""
    head = data[:_PEEK_BYTES]
    if _MATRIX.match(head) and b"{" not in head:
        return _matrix(data) is not None
    return b"{" in head and bool(_OPENING.match(head) or _LINE_OF_JSON.search(head, 0, 2048))


def read(data: bytes) -> list[CellTable]:
    """Return the one table of a file of JSON."""
    if records := _matrix(data):
        return [_table((1, record) for record in records)]
    opening = _OPENING.match(data[:_PEEK_BYTES])
    losses: list[str] = []
    if _MAY_END_IN_A_COMMA.search(data):  # A loop of printf leaves one after the last member.
        data = _STRING_OR_LAST_COMMA.sub(rb"\1", data)
    if opening and (opening[1] or not _LINE_OF_JSON.search(data, 0, _PEEK_BYTES) or _is_document(data)):
        documents = _documents(data.decode(errors="replace"), bool(opening[1]), losses)
    else:
        documents = _lines(data, losses)
    table = _table((line, record) for line, document in documents for record in _records(document))
    table.losses = losses
    return [table]


def _matrix(data: bytes) -> list[Record] | None:
    """Return the rows of a file that is one list of equally long lists."""
    try:
        rows = _DECODER.decode(data.decode()) if _MATRIX.match(data) else None
    except (ValueError, RecursionError):
        return None
    if not _are_rows(rows):
        return None
    if any(map(is_number, map(_text, rows[0]))):
        return _named_rows([f"column_{at}" for at in range(1, len(rows[0]) + 1)], rows)
    return _named_rows(rows[0], rows[1:]) or None


def _are_rows(value: Any) -> TypeGuard[list[list[Any]]]:
    if not isinstance(value, list) or not all(isinstance(row, list) for row in value):
        return False
    are_cells = not any(isinstance(cell, dict | list) for row in value for cell in row)
    return are_cells and len(set(map(len, value))) == 1 and len(value[0]) > 1


def _named_rows(names: list[Any], rows: list[list[Any]]) -> list[Record]:
    headers = distinct(map(_text, names))
    return [dict(zip(headers, map(_text, row), strict=True)) for row in rows]


def _is_document(data: bytes) -> bool:
    """Return whether the first object spans several lines."""
    first_line = data[data.index(b"{") :][:_PEEK_BYTES].partition(b"\n")[0]
    return first_line.count(b"{") > first_line.count(b"}")


def _documents(text: str, is_array: bool, losses: list[str]) -> Iterator[tuple[int, Any]]:
    """Yield the objects up to the first damage, each with its first line."""
    line, counted, at = 1, 0, 0
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        line += text.count("\n", counted, gap.end())
        counted = gap.end()
        try:
            document, at = _DECODER.raw_decode(text, counted)
        except (ValueError, RecursionError):
            losses.append(f"line {line}: the JSON is cut short or damaged, so the rest was left out")
            return
        if isinstance(document, dict):
            yield line, document
    if is_array and "]" not in text[at:]:
        losses.append(f"line {line}: the JSON array is not closed, so entries may be missing")


def _lines(data: bytes, losses: list[str]) -> Iterator[tuple[int, Any]]:
    damaged = []
    for line, text in enumerate(io.BytesIO(data), 1):
        if not text.strip(b" \t\n[]") or text.startswith((b"#", b"//", b"```")):
            continue
        try:
            document = _DECODER.decode(text.decode().strip().removesuffix(","))
        except (ValueError, RecursionError):
            document = None
        if isinstance(document, dict):
            yield line, document
        else:
            damaged.append(line)
    if damaged:
        losses.append(f"{lines_text(damaged)}: left out, as it is not one whole JSON object")


def _records(value: Any, name: str = "", depth: int = 1) -> list[Record]:
    """Return the rows in a value, whose own name, as a header, is `name`."""
    if depth > _MAX_DEPTH or not isinstance(value, dict | list):
        return [{name or VALUE: _text(value)}]
    if isinstance(value, list):
        if value and all(isinstance(entry, dict) for entry in value):
            return [record for entry in value for record in _records(entry, "", depth + 1)]
        if _are_times(name, value):
            return [{name or VALUE: _text(entry)} for entry in value]
        return [{name or VALUE: _text(value)}]
    if value.keys() - {"index"} == {"columns", "data"} and _is_split_frame(value["columns"], value["data"]):
        return _named_rows(value["columns"], value["data"])
    if _are_columns(value):
        index = next(iter(value.values()))
        return [{key: _text(column[row]) for key, column in value.items()} for row in index]
    if _are_listed_columns(value):
        lists = {key: member for key, member in value.items() if isinstance(member, list)}
        shared = {key: _text(member) for key, member in value.items() if key not in lists}
        rows = zip(*(map(_text, member) for member in lists.values()), strict=True)
        return [shared | dict(zip(lists, row, strict=True)) for row in rows]
    if name not in MAP_LABELS and _has_values_as_keys(value):
        return _keyed_records(value, name, depth)
    return _member_records(value, name, depth)


def _is_split_frame(names: Any, rows: Any) -> bool:
    """Return whether these are a frame as pandas writes it with `orient="split"`."""
    return isinstance(rows, list) and bool(rows) and _are_rows([names, *rows])


def _are_columns(members: dict[str, Any]) -> bool:
    """Return whether an object is a frame as pandas writes it: columns by name, and cells by row."""
    columns = list(members.values())
    if len(columns) < 2 or not all(isinstance(column, dict) and column for column in columns):
        return False
    rows = [str(row) for row in range(len(columns[0]))]
    are_cells = not any(isinstance(cell, dict | list) for column in columns for cell in column.values())
    return are_cells and all(list(column) == rows for column in columns) and not any(map(is_number, members))


def _are_listed_columns(members: dict[str, Any]) -> bool:
    """Return whether an object is such as `{"threads": [1, 2], "static": [8.1, 4.2]}`, with no named time."""
    lists = {key: member for key, member in members.items() if isinstance(member, list)}
    if len(lists) < 2 or any(isinstance(member, dict) for member in members.values()):
        return False
    if len(set(map(len, lists.values()))) > 1 or any(map(_NAMES_TIMES.search, lists.keys() - COUNT_LABELS)):
        return False
    cells = [cell for member in lists.values() for cell in member]
    if lists.keys().isdisjoint(COUNT_LABELS) or any(isinstance(cell, dict | list) for cell in cells):
        return False
    return any(_are_times("", [cell]) for cell in cells)


def _has_values_as_keys(members: dict[str, Any]) -> bool:
    """Return whether the keys are all numbers, or names of several things that are described alike."""
    if members and all(map(is_number, members)):
        return True
    if members and all(_lists_runs(key, member) for key, member in members.items()):
        return True
    timers = [_timers_of(member) for member in members.values()]
    if len(members) > 1 and set.intersection(*timers):
        return True
    shapes = {_shape(member) for member in members.values()}
    return len(members) > 1 and len(shapes) == 1 and None not in shapes


def _lists_runs(key: str, member: Any) -> bool:
    """Return whether a member is such as `"p1_t16": [0.78, 0.77]`, and no column with a name of its own."""
    is_point = re.fullmatch(
        r"(?i)(?:\D{0,12}+\d++)++\D{0,12}|seq\w*|serial", key
    ) and not _NAMES_TIMES.search(key)
    return bool(is_point) and isinstance(member, list) and _are_times("", member)


def _timers_of(value: Any) -> set[str]:
    return (
        {key for key, member in value.items() if _is_own_time(key, member)}
        if isinstance(value, dict)
        else set()
    )


def _shape(value: Any) -> tuple[str, ...] | None:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return ("list",)
    if not isinstance(value, dict) or not value:
        return None
    return ("numbers",) if all(map(is_number, value)) else tuple(sorted(value))


def _keyed_records(members: dict[str, Any], name: str, depth: int) -> list[Record]:
    """Return the rows of each member, with its key in a column of its own."""
    holds_times = bool(_NAMES_TIMES.search(name))
    header = name if name and not holds_times else f"{KEY}_{depth}"
    inner_name = name if holds_times else ""
    return [
        {header: key} | record
        for key, member in members.items()
        for record in _records(member, inner_name, depth + 1)
    ]


def _member_records(members: dict[str, Any], name: str, depth: int) -> list[Record]:
    """Return an object's rows. Its single values hold for all the rows that its other members give."""
    prefix = f"{name}." if name else ""
    shared: Record = {}
    several: dict[str, list[Record]] = {}
    is_timed = any(_is_own_time(key, member) for key, member in members.items())
    for key, member in members.items():
        if is_timed and isinstance(member, list) and _are_parts(key, member):
            continue  # The object is one run, and these are its steps or phases.
        records = _records(member, prefix + key, depth + 1)
        if len(records) == 1:
            shared |= records[0]
        else:
            several[key] = records
    if not several:
        return [shared]
    # In {"serial": {"time": 8}, "omp": {"2": {"time": 4}, ...}} the first member is one more row.
    headers = {header for records in several.values() for header in records[0]}
    for key, member in members.items():
        if key not in several and isinstance(member, dict) and member and member.keys() <= headers:
            several[key] = _records(member, "", depth + 1)
            shared = {
                header: cell for header, cell in shared.items() if not header.startswith(f"{prefix}{key}.")
            }
    count = max(map(len, several.values()))
    if any(isinstance(members[key], list) and not isinstance(members[key][0], dict) for key in several):
        # Lists of equal length are the columns of one table.
        lists = {
            key: member
            for key, member in members.items()
            if isinstance(member, list) and len(member) == count
        }
        if lists and not any(isinstance(member[0], dict) for member in lists.values()):
            return [
                shared | {prefix + key: _text(member[row]) for key, member in lists.items()}
                for row in range(count)
            ]
    if len(several) == 1:
        return [shared | record for records in several.values() for record in records]
    return [
        shared | {f"{KEY}_{depth}": key} | record for key, records in several.items() for record in records
    ]


def _are_parts(key: str, entries: list[Any]) -> bool:
    """Return whether a list beside an object's own time is of something else than its repetitions."""
    return bool(_NAMES_PARTS.search(key)) or (_are_times(key, entries) and not _NAMES_RUNS.fullmatch(key))


def _is_own_time(key: str, member: Any) -> bool:
    is_time = isinstance(member, str) and is_number(member) and _NAMES_TIMES.search(key)
    return bool(is_time) and not re.search(r"(?i)mean|avg|average|median|min|max|std|best|stamp|limit", key)


def _are_times(name: str, entries: list[Any]) -> bool:
    if not entries or not all(isinstance(entry, str) and is_number(entry) for entry in entries):
        return False
    return bool(_NAMES_TIMES.search(name)) or (not name and any("." in entry for entry in entries))


def _text(value: Any) -> str:
    if value is None:
        return ""
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False).replace('"', "")
    return text if text.isascii() else text.encode(errors="replace").decode()  # half of a surrogate pair


def _table(records: Iterable[tuple[int, Record]]) -> CellTable:
    lines: list[int] = []
    columns: dict[str, list[str]] = {}
    for line, record in records:
        for key in record:
            if key not in columns:
                columns[key] = [""] * len(lines)
        if len(columns) > MAX_COLUMNS:
            raise BadFile(f"the table has more than {MAX_COLUMNS} columns", line)
        for key, column in columns.items():
            column.append(record.get(key, ""))
        lines.append(line)
    headers = distinct(tidy_header(_text(key)) for key in columns)
    return CellTable(headers, lines, [tidy_cells(column) for column in columns.values()])
