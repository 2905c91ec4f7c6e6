"""Runs from a table's cells. Each row is a run, or each cell of a wide table's columns of times."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from perflake.errors import BadFile
from perflake.ingest.formats.tables import last_cell, measured, roles, rows
from perflake.ingest.formats.tables.cell_table import CellTable, lines_text
from perflake.ingest.formats.tables.cells import MarkEvidence, is_missing, plain_marks, proven_marks
from perflake.ingest.formats.tables.headers import (
    OUTCOMES,
    RANK,
    TIMERS,
    UNIT,
    TableColumn,
    columns_of,
    mapping_for,
    near_misses,
    timer_unit,
)
from perflake.ingest.formats.tables.measured import Measured
from perflake.ingest.formats.tables.outcomes import Outcome, fault_in, outcome
from perflake.ingest.formats.tables.row_labels import Labels, labels_of, with_gaps_apart
from perflake.ingest.formats.tables.settings import TableSettings
from perflake.transforms import labels as label_names
from perflake.vocabulary import WORKER_COUNTS

_WEAK = re.compile(r"(?i)(?<![a-z])(?:weak(?:scal\w*)?|debole|d[eé]bil|fraca)(?![a-z])")
_MAY_SAY_WEAK = ("problem.", "options.", "variant", "benchmark")


@dataclass
class TableRuns:
    """The runs of a table, or of one column of times in a wide table. Each list has an entry for each row."""

    lines: list[int]
    labels: Labels
    metrics: list[Measured]
    outcomes: list[Outcome | None]
    rows: list[int]  # those that are runs, or shares of one
    ranks: list[int | None] | None = None  # where each row is one rank's share of a run
    per_worker: dict[int, list[str]] = field(default_factory=dict)  # by row

    @property
    def timer(self) -> Measured | None:
        timers = (metric for role in TIMERS for metric in self.metrics if f"metric.{metric.metric}" == role)
        return next(timers, None)


@dataclass
class TableResults:
    """All that was read from a table, with what to tell the user."""

    runs: list[TableRuns]
    remarks: list[str]
    losses: list[str]


def results(
    table: CellTable, settings: TableSettings, mapping: Mapping[str, str], decimal: str | None
) -> TableResults:
    """Return a table's runs. `mapping` is `--column`, which wins over the settings' own columns."""
    table = rows.as_runs(table, settings)
    wide = wide_labels(table.headers, settings)
    own = {header: role for header, role in settings.columns.items() if role not in mapping.values()}
    mapping = own | dict(mapping)
    columns = columns_of(
        [header for header in table.headers if header not in wide], mapping, table.from_captions
    )
    if wide:
        columns = _with_wide_columns(columns, table.headers)
    table = last_cell.mended(table, columns)
    if not table.lines:
        raise BadFile("; ".join([*(loss.rstrip(".") for loss in table.losses), "the table has no rows"]))
    roles.settle(columns, table)
    metrics = [column for column in columns if column.is_metric and (column.header in wide or not wide)]
    if not metrics:
        raise BadFile("no column holds measured numbers. Name one with --column HEADER=time")
    runs = _row_runs(table, columns, metrics, settings, decimal)
    remarks = [*table.remarks, *near_misses(columns, mapping)]
    losses = [*table.losses, *filter(None, (measured.loss_in(metric, table) for metric in runs.metrics))]
    if runs.timer is None:
        remarks.append(
            "no column is the time, so these runs have no speedups. Name it with --column HEADER=time"
        )
    all_runs = [_column_runs(runs, times, wide[times.header]) for times in runs.metrics] if wide else [runs]
    for one in all_runs:
        if settings.copied and one.timer:
            remarks += _drop_copied(one, one.timer, settings.copied)
        _mark_runs_without_time(one)
        one.per_worker = _weak_rows(one)
    return TableResults(all_runs, remarks, losses)


def wide_labels(headers: list[str], settings: TableSettings) -> dict[str, dict[str, str]]:
    """Return the labels of each column of times, by its header."""
    wide = settings.wide
    if not wide:
        return {}
    if isinstance(wide, str):
        matches = {header: label_names.layout(wide).match(header) for header in headers}
        return {header: match.labels for header, match in matches.items() if match}
    keys = {header: mapping_for(header, wide) for header in headers}
    return {
        header: label_names.checked(wide[key], "wide")
        for header, key in keys.items()
        if key is not None and (key == header or key not in keys)
    }


def _with_wide_columns(columns: list[TableColumn], headers: list[str]) -> list[TableColumn]:
    """Return all columns in the table's order, with a timer for each header that has no column yet."""
    by_header = {column.header: column for column in columns}
    for header in headers:
        if header not in by_header:
            (column,) = columns_of([header], {}, frozenset([header]))
            column.role, column.mapped = "metric.time", True
            by_header[header] = column
    return [by_header[header] for header in headers]


def _row_runs(
    table: CellTable,
    columns: list[TableColumn],
    metrics: list[TableColumn],
    settings: TableSettings,
    decimal: str | None,
) -> TableRuns:
    """Return a run for each row, with all of its measurements."""
    count = len(table.lines)
    units = next((table.cells(column.header) for column in columns if column.role == UNIT), None)
    marks: set[str] = set()
    unusual = {}  # the numbers of the columns that are not plain
    for column in metrics:
        own_marks = plain_marks(table.cells(column.header)) if units is None else None
        if own_marks is None:
            unusual[column.header] = measured.quantities_of(column, table)
            own_marks = proven_marks(unusual[column.header])
        marks |= own_marks
    evidence = MarkEvidence(marks, decimal, table.points)
    labels = _labels(table, columns, settings, evidence)
    if units is None and settings.unit:
        units = [settings.unit] * count
    all_measured = []
    for column in metrics:
        if settings.wide and not settings.unit:
            column.unit = timer_unit(column)
        if column.header in unusual:
            all_measured.append(measured.measured(column, table, unusual[column.header], evidence, units))
        else:
            all_measured.append(measured.measured_plainly(column, table, settings.unit))
        if column.role in TIMERS and not settings.wide:
            has_labels = any(other.separates_points for other in columns)
            measured.refuse_other_than_times(column, all_measured[-1], has_labels)
    ranks = next((_ranks(table.cells(column.header)) for column in columns if column.role == RANK), None)
    ranks = ranks or _ranks_in_turn(table, settings.each_rank, labels)
    return TableRuns(table.lines, labels, all_measured, _outcomes(table, columns), list(range(count)), ranks)


def _labels(
    table: CellTable, columns: list[TableColumn], settings: TableSettings, evidence: MarkEvidence
) -> Labels:
    """Return each row's labels: those of its columns, of its cells in `cells`, and of the whole table."""
    labels: Labels = {}
    unstated: list[str | None] = [None] * len(table.lines)
    for column in columns:
        if column.is_label:
            for name, values in labels_of(column, table, evidence).items():
                earlier = labels.setdefault(name, values)
                if earlier is not values:
                    labels[name] = [value or other for value, other in zip(values, earlier, strict=True)]
    if settings.cells:
        _add_cell_labels(labels, table, settings)
    for name, value in label_names.checked(settings.labels, "labels").items():
        labels[name] = [own or value for own in labels.get(name, unstated)]
    return with_gaps_apart(labels)


def _add_cell_labels(labels: Labels, table: CellTable, settings: TableSettings) -> None:
    """Apply `cells`, in which a value such as `{threads}` stands for the row's cell under that header."""
    quoted: dict[str | None, list[str]] = {f"{{{header}}}": table.cells(header) for header in table.headers}
    for header in table.headers:
        key = mapping_for(header, settings.cells)
        by_cell = settings.cells[key] if key else {}
        meanings = {cell: label_names.checked(own, "cells") for cell, own in by_cell.items()}
        for name in dict.fromkeys(name for own in meanings.values() for name in own):
            pairs = zip(table.cells(header), labels.get(name, [None] * len(table.lines)), strict=True)
            values = [meanings.get(cell, {}).get(name, earlier) for cell, earlier in pairs]
            labels[name] = [
                (quoted[value][row] if value in quoted else value) or None for row, value in enumerate(values)
            ]


def _ranks(cells: list[str]) -> list[int | None]:
    return [label_names.count(cell) for cell in cells]


def _ranks_in_turn(table: CellTable, header: str | None, labels: Labels) -> list[int | None] | None:
    """Number the rows of each point from 0, and again after as many as the count under a header says."""
    if header is None:
        return None
    key = rows.own_header(table, header)
    if key is None:
        raise BadFile(f"`each_rank` names the column {header!r}, which the table lacks. Correct it")
    seen: Counter[tuple[Any, ...]] = Counter()
    ranks: list[int | None] = []
    for cell, point in zip(table.cells(key), _points(labels, len(table.lines)), strict=True):
        ranks.append(seen[point] % (label_names.count(cell.removesuffix(".0")) or 1))
        seen[point] += 1
    return ranks


def _points(labels: Labels, count: int) -> list[tuple[Any, ...]]:
    """Return the labels of each row that the ranks of one run share."""
    shared = [values for name, values in labels.items() if name != "host" and not name.startswith("context.")]
    return list(zip(*shared, strict=True)) if shared else [()] * count


def _outcomes(table: CellTable, columns: list[TableColumn]) -> list[Outcome | None]:
    """Return the worst that the row's cells say about how its run ended."""
    worst: list[Outcome | None] = [None] * len(table.lines)
    for column in columns:
        if column.role not in OUTCOMES:
            continue
        cells = table.cells(column.header)
        by_cell = {cell: outcome(column.role, column.header, cell) for cell in set(cells)}
        for row, cell in enumerate(cells):
            earlier, own = worst[row], by_cell[cell]
            if own and (earlier is None or earlier.status != "failed"):
                worst[row] = own
            elif own and earlier and own.exit_code is not None:
                worst[row] = earlier._replace(exit_code=own.exit_code)
    return worst


def _column_runs(runs: TableRuns, times: Measured, own_labels: dict[str, str]) -> TableRuns:
    """Return the runs in one column of a wide table."""
    count = len(runs.lines)
    labels: Labels = runs.labels | {name: [value or None] * count for name, value in own_labels.items()}
    filled = [row for row in runs.rows if times.cells[row] and set(times.cells[row]) - set("-–—")]
    if not own_labels:  # The columns take turns, so the time of a row without one here is in another.
        filled = [row for row in filled if not is_missing(times.cells[row])]
    if any(value and name in runs.labels for name, value in own_labels.items()):
        # A serial time is often copied into the row of each thread count. It was measured once.
        point = [
            values
            for name, values in labels.items()
            if name != "repetition" and not name.startswith("context.")
        ]
        first_rows = {(times.cells[row], *(values[row] for values in point)): row for row in reversed(filled)}
        filled = sorted(first_rows.values())
    return replace(runs, labels=labels, metrics=[times], outcomes=list(runs.outcomes), rows=filled)


def run_rows(runs: TableRuns) -> Iterable[Sequence[int]]:
    """Return the rows of each run. The shares of ranks with equal labels are one run until a rank repeats."""
    if not runs.ranks:
        return zip(runs.rows)
    points = _points(runs.labels, len(runs.lines))
    by_run: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    turns: dict[tuple[Any, ...], int] = defaultdict(int)
    for row in runs.rows:
        point = points[row]
        turns[point, runs.ranks[row]] += 1
        by_run[point, turns[point, runs.ranks[row]]].append(row)
    return list(by_run.values())


def _drop_copied(runs: TableRuns, timer: Measured, copied: list[float]) -> list[str]:
    """Leave out one run for each time that another file holds too, and return the remark that says so."""
    left = set(copied)
    dropped: set[int] = set()
    for own in run_rows(runs):
        time_s = max(timer.values[row] or 0.0 for row in own)
        if time_s in left:
            left.remove(time_s)
            dropped.update(own)
    runs.rows = [row for row in runs.rows if row not in dropped]
    lines = [runs.lines[row] for row in sorted(dropped)]
    return [f"{lines_text(lines)}: counted in another file"] if lines else []


def _mark_runs_without_time(runs: TableRuns) -> None:
    """Mark a run without its time as incomplete, or as failed where its cell says so."""
    timer = runs.timer
    if timer is None:
        return
    for row in runs.rows:
        if timer.values[row] is None and runs.outcomes[row] is None:
            cell = timer.cells[row]
            fault = None if is_missing(cell) else fault_in(cell.lower())
            message = f"{timer.header} is {cell[:60] or 'empty'}"
            runs.outcomes[row] = Outcome("failed" if fault else "incomplete", fault, message)


def _weak_rows(runs: TableRuns) -> dict[int, list[str]]:
    """Return the keys that are sizes per worker, for each row that a label calls weak scaling.

    Where a size differs among those rows, the table states totals, and needs no mark.
    """
    keys = [name for name in runs.labels if name.startswith("problem.")]
    naming = [values for name, values in runs.labels.items() if name.startswith(_MAY_SAY_WEAK)]
    weak_values = {value for values in naming for value in set(values) if value and _WEAK.search(value)}
    if not weak_values:
        return {}
    by_problem: dict[tuple[Any, ...], list[int]] = {}
    for row in runs.rows:
        if any(values[row] in weak_values for values in naming):
            by_problem.setdefault(tuple(runs.labels[name][row] for name in keys), []).append(row)
    counts = [runs.labels[name] for name in WORKER_COUNTS if name in runs.labels]
    n_counts = [
        len({tuple(values[row] for values in counts) for row in group}) for group in by_problem.values()
    ]
    if len(by_problem) > 1 and min(n_counts, default=0) == 1:
        return {}
    names = [name.removeprefix("problem.") for name in keys] or ["scaling"]
    return {row: names for group in by_problem.values() for row in group}
