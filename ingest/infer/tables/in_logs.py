"""Tells real tables from the lines of a log that happen to have equally many words."""

import re
from itertools import pairwise

from perflake.ingest.formats.tables import NAMED_AS_TABLES, json_rows, reader, workbook
from perflake.ingest.formats.tables.cell_table import CellTable
from perflake.ingest.formats.tables.cells import is_missing, quantity
from perflake.ingest.infer import words
from perflake.ingest.infer.model import Sample
from perflake.ingest.infer.tables.plan import TablePlan

_LINE_WITH_NUMBER = re.compile(rb"(?m)^(?![#%/])[^\n\d]*+\d")
_NUMBER = re.compile(rb"(?<![^\s,;|])[-+]?[\d.]")
_WORD = re.compile(rb"[^\s,;|]+")
_LINE_OF_WORDS = re.compile(rb"(?m)^[^\d\n:=]{8,300}+$")
# Lines that each have one number at most, as "Using 4 threads" and "Time: 2.5 s" do. The last is no row.
_FEW_STATEMENTS = re.compile(
    rb"(?:[A-Za-z][A-Za-z :=]*+(?:[\d.]++[A-Za-z ]*+)?\n){0,3}[A-Za-z][A-Za-z ]*+[:=] *+[\d.]++[A-Za-z ]*+\n?"
)
_HEAD_BYTES = 1 << 14
_LONG_LOG_LINES = 100
_MOST_SHAPES = 20
_SENTENCE = re.compile(r"(?i)[:=]|time|elapsed|took|\s.*\s")


def is_surely_a_table(sample: Sample) -> bool:
    is_named = sample.path.lower().endswith((*NAMED_AS_TABLES, ".json", *workbook.SUFFIXES))
    return is_named or bool(sample.stated.table or sample.stated.columns)


def may_hold_a_table(sample: Sample) -> bool:
    """Return whether a file is worth a search. One that is mostly prose needs a line like a header."""
    if is_surely_a_table(sample) or json_rows.is_json(sample.data):
        return True
    head = sample.data[:_HEAD_BYTES]
    if _FEW_STATEMENTS.fullmatch(head):
        return False
    if head.count(b"\n") < _LONG_LOG_LINES or 2 * len(_NUMBER.findall(head)) >= len(_WORD.findall(head)):
        return True
    commas = {line.count(b",") for line in head.split(b"\n")[:_LONG_LOG_LINES]}
    if len(commas) <= 2 and 0 not in commas:  # The serial rows may lack a count.
        return True
    return any(map(_may_head_points, set(_LINE_OF_WORDS.findall(sample.data))))


def _may_head_points(line: bytes) -> bool:
    phrase = words.split(line.decode(errors="replace"))
    names_points = words.has(phrase, "size", "variant") or words.label_of(phrase) not in (None, "repetition")
    return names_points and words.has(phrase, "time") and not words.has(phrase, "step")


def is_a_log(sample: Sample, kind: str | None, tables: list[CellTable]) -> bool:
    """Return whether a file's tables are too many and too unlike, or all the pieces of sentences."""
    if kind == reader.WORKBOOK or is_surely_a_table(sample):
        return False
    if len({tuple(table.headers) for table in tables}) > _MOST_SHAPES:
        return True
    return kind != reader.JSON and not any(_is_regular(table, not table.has_header) for table in tables)


def real_tables(
    sample: Sample, kind: str | None, tables: list[CellTable], plans: dict[int, TablePlan]
) -> dict[int, TablePlan]:
    """Return the plans of those of a file's tables that are real, by the table's number from 1."""
    if kind == reader.WORKBOOK or sample.stated.table:
        return plans
    if kind == reader.JSON:
        is_whole = not tables[0].losses or sample.path.lower().endswith((".json", *NAMED_AS_TABLES))
        return plans if is_whole else {}
    if sample.stated.columns and (stated := {number: plan for number, plan in plans.items() if plan.stated}):
        return stated
    if _is_ragged(tables) or _is_only_a_preamble(sample, tables):
        return {}
    regular = {n: plan for n, plan in plans.items() if _is_regular(tables[n - 1], "transposed" in plan.table)}
    if sample.path.lower().endswith(NAMED_AS_TABLES) and not tables[0].is_printed:
        return {
            number: plan for number, plan in plans.items() if tables[number - 1].has_header or plan.counts
        } | regular
    own_lines = sum(len(tables[number - 1].lines) for number in regular)
    # Each table may have a caption and a header with numbers in them.
    other_lines = len(_LINE_WITH_NUMBER.findall(sample.data)) - own_lines
    other_lines -= 2 * sum(len(tables[number - 1].lines) > 2 for number in regular)
    if other_lines <= own_lines / 3 and not any(map(_lists_steps, regular.values())):
        return regular
    return {number: plan for number, plan in regular.items() if _lists_points(tables[number - 1], plan)}


def _is_ragged(tables: list[CellTable]) -> bool:
    """Return whether rows without a header keep changing their width, as where cells are left out."""
    changes = sum(
        len(above.headers) != len(below.headers) and not below.has_header and not below.captions
        for above, below in pairwise(tables)
    )
    return changes > 2


def _is_only_a_preamble(sample: Sample, tables: list[CellTable]) -> bool:
    """Return whether a file's only row, such as `Threads,4`, stands above a list of numbers."""
    is_one_row = len(tables) == 1 and len(tables[0].lines) == 1 and not tables[0].has_header
    return is_one_row and len(_LINE_WITH_NUMBER.findall(sample.data)) > 1


def _is_regular(table: CellTable, is_sideways: bool) -> bool:
    """Return whether a table's cells are numbers and names, and not the pieces of sentences."""
    if len(table.headers) < 2:
        return False
    texts = [column for column in table.columns if not all(quantity(c) or is_missing(c) for c in column[:20])]
    if not table.has_header:
        if is_sideways:
            return True
        has_dash = any(set(column) == {"-"} for column in table.columns)  # as in `4 threads - 2.5s`
        has_sentences = any(_SENTENCE.search(cell) for column in texts for cell in column[:20])
        return len(texts) + has_dash < (2 if table.is_printed else 3) and not has_sentences
    if any(cell.endswith((":", "=")) and cell[0].isalpha() for cell in table.columns[0][:20]):
        return False  # These are lines of a name and its value.
    if not table.is_printed:
        return len(texts) < len(table.columns)
    are_names = all(re.search(r"\w", header) and not header.endswith(":") for header in table.headers[1:])
    is_worded = any(len(set(column)) == 1 and _SENTENCE.search(column[0]) for column in texts)
    return are_names and not is_worded and 2 * len(texts) <= len(table.columns) + (len(table.lines) > 1)


def _lists_steps(plan: TablePlan) -> bool:
    """Return whether the rows are the steps of one run, whose own time the log may print below them."""
    is_step = any(
        column.has("step") and column.varies and not column.from_caption for column in plan.columns[:2]
    )
    return is_step and not plan.counts


def _lists_points(table: CellTable, plan: TablePlan) -> bool:
    """Return whether a table within a log has a row for each point."""
    if plan.is_unnamed and len(plan.timers) > 2 and len(table.lines) > 3:  # repetitions, without a header
        return any(count.varies and not count.counts_up for count in plan.counts)
    if not plan.is_named or not table.has_header or plan.ignore or _lists_steps(plan):
        return False
    has_total = any(cell.lower() == "total" for column in table.columns for cell in column[:200])
    if not plan.counts and (has_total or any("%" in header for header in table.headers)):
        return False  # It is the profile of one run.
    varying = {
        header for header, cells in zip(table.headers, table.columns, strict=True) if len(set(cells)) > 1
    }
    if len(table.lines) == 1 and not table.is_printed:  # Each job prints its own row.
        varying = {count.header for count in plan.counts if count.varies}
    own = [column for column in plan.separating if column.header in varying]
    is_wide = any(
        not {"variant", "baseline", "repetition"} >= set(labels)
        for labels in plan.table.get("wide", {}).values()
    )
    return is_wide or any(
        column in plan.counts
        or plan.roles[column.header] == "variant"
        or (column.has("size") and column.is_numeric and not column.counts_up and column.levels[0] > 0)
        for column in own
    )
