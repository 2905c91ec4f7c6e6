"""A file's settings from the plans of its tables, and the runs that the reader gives with them."""

import dataclasses
from collections.abc import Hashable
from itertools import islice
from statistics import fmean, median
from typing import Any

from msgspec.structs import replace

from perflake.errors import BadFile
from perflake.ingest.formats.tables import reader
from perflake.ingest.formats.tables.cell_table import CellTable
from perflake.ingest.formats.tables.headers import RANK, own_role
from perflake.ingest.formats.tables.results import run_rows
from perflake.ingest.infer import words
from perflake.ingest.infer.model import FileReading, Finding, Sample, SampledRun
from perflake.ingest.infer.tables.facts import IMPLEMENTATIONS
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.pooling import doubt_about, point_of
from perflake.ingest.infer.tables.units import NO_UNIT
from perflake.ingest.settings import Given

_MOST_RUNS = 5000
_DIGITS_OF_TWINS = 14  # in all times of a table; a coarse timer may give fewer twice


def reading_of(
    sample: Sample, family: Hashable, tables: list[CellTable], plans: dict[int, TablePlan]
) -> FileReading:
    """Return what was understood of a file. `plans` has the plan of each table, by its number from 1."""
    reading = FileReading(sample.path, family)
    plans = _with_guesses_open(plans)
    timed = {n: plan for n, plan in plans.items() if plan.timers and not plan.question and not plan.ignore}
    if not timed:
        _say_why_not(reading, sample, tables, plans)
        return reading
    sections = {number: _section(timed[number]) for number in _without_twins(tables, timed)}
    timed = {number: timed[number] for number in sections}
    if len({id(plan) for plan in timed.values()}) > 1:
        sections = _without_repeats(sample, tables, timed, sections)
    used = list({id(timed[number]): timed[number] for number in sections}.values())
    # Settings by header hold for any file of this kind. Only tables that differ need their numbers.
    left_out = [table for number, table in enumerate(tables, 1) if number not in sections and table.lines]
    first = next(iter(sections.values()))
    if left_out or any(section != first for section in sections.values()):
        table, columns = {"parts": {str(number): section for number, section in sections.items()}}, {}
        reading.is_particular = True
    else:
        table, columns = (
            {key: value for key, value in first.items() if key != "columns"},
            first.get("columns", {}),
        )
    reading.is_particular |= any("cells" in section for section in sections.values())
    reading.settings = Given(
        columns=columns,
        table=table,
        decimal=used[0].decimal if len(used) == 1 else None,
        per_worker=tuple(dict.fromkeys(key for plan in used for key in plan.per_worker)),
        assumed=tuple(dict.fromkeys(text for plan in used for text in plan.assumed)),
    )
    reading.if_unnamed = max((plan.if_unnamed for plan in used), default="")
    reading.is_unnamed = bool(reading.if_unnamed)
    reading.scripts = tuple(plan.script for plan in used if plan.script)
    reading.findings = list(dict.fromkeys(finding for plan in used for finding in plan.findings))
    for number, plan in plans.items():
        if plan.question and len(tables[number - 1].lines) > 2:
            reading.findings.append(
                Finding("other", f"table {number} of {sample.path} is not read", plan.question)
            )
    reading.is_summary = all(plan.is_summary for plan in used)
    reading.has_foreign_header = all(map(_is_foreign, used))
    reading.runs = _runs(sample, tables, reading.settings)
    reading.timed_ranks = _timed_ranks(tables, used, len(reading.runs))
    if not sample.stated.repeated and (doubt := doubt_about(reading.runs)):
        reading.settings = replace(reading.settings, unsettled=doubt)
        reading.is_particular = True
    return reading


def _timed_ranks(tables: list[CellTable], plans: list[TablePlan], runs: int) -> tuple[int, ...]:
    """Return the ranks of each run, where all runs of a file's one table have a row for the same ranks."""
    rank = plans[0].column_with(RANK)
    if len(tables) > 1 or not rank or rank.header not in tables[0].headers:
        return ()
    cells = tables[0].cells(rank.header)
    return (len(set(cells)),) * runs if len(set(cells)) * runs == len(cells) else ()


def _with_guesses_open(plans: dict[int, TablePlan]) -> dict[int, TablePlan]:
    """Beside a table that states the unit of its times, one that names neither is mostly derived from it."""
    if not any(plan.timers and not plan.question and NO_UNIT not in plan.findings for plan in plans.values()):
        return plans
    question = "It names no time and no unit, as another table of its file does. Add both to its header"
    return {
        number: dataclasses.replace(plan, question=question)
        if NO_UNIT in plan.findings and not (plan.is_named or plan.is_unnamed or plan.question)
        else plan
        for number, plan in plans.items()
    }


def _without_twins(tables: list[CellTable], plans: dict[int, TablePlan]) -> list[int]:
    """Return the numbers of the tables, but of one that was pasted again only the first."""
    firsts: dict[Hashable, int] = {}
    for number, plan in plans.items():
        table = tables[number - 1]
        times = {
            cell
            for timer in plan.timers
            if timer.header in table.headers
            for cell in table.cells(timer.header)
        }
        is_telling = sum(len(cell.strip("0.")) for cell in times) >= _DIGITS_OF_TWINS and len(times) > 2
        content = (*table.captions, *table.headers, *map(tuple, table.columns))
        firsts.setdefault(content if is_telling else number, number)
    return list(firsts.values())


def _is_foreign(plan: TablePlan) -> bool:
    foreign = [column for column in plan.columns if column.is_foreign and column not in plan.counts]
    return len(foreign) >= max(3, len(plan.columns) / 2)


def _say_why_not(
    reading: FileReading, sample: Sample, tables: list[CellTable], plans: dict[int, TablePlan]
) -> None:
    """Note the question about a file without a timer, with its likeliest runs, or why it is left out."""
    for number, plan in plans.items():
        if plan.question:
            reading.question, reading.is_summary = plan.question, plan.is_summary
            if len(plan.timers) == 1:
                section = _section(plan)
                section.setdefault("columns", {})[plan.timers[0].header] = "time"
                reading.runs = _runs(sample, tables, Given(table={"parts": {str(number): section}}))
            return
    if ignore := next((plan.ignore for plan in plans.values() if plan.ignore), None):
        reading.settings = Given(ignore=ignore)


def _section(plan: TablePlan) -> dict[str, Any]:
    """Return a plan as the keys of `[table]`, without what the reader sees for itself."""
    columns = {}
    for column in plan.columns:
        role = plan.roles.get(column.header)
        is_own = role == own_role(column.header) and not column.from_caption
        is_own |= plan.is_unnamed and role == column.header
        is_plain_metric = role == f"metric.{column.name}" and (column.unit or ("", ""))[1] not in (
            "",
            "byte",
            "Hz",
        )
        if role and column.header not in plan.stated and not is_own and not is_plain_metric:
            columns[column.header] = role
    return plan.table | ({"columns": columns} if columns else {})


def _runs(sample: Sample, tables: list[CellTable], inferred: Given) -> list[SampledRun]:
    given = sample.stated.over(inferred)
    try:
        results = reader.read(reader.shaped(tables, given.table), given.columns, given.decimal)
    except BadFile:
        return []  # The reader will say why.
    runs = []
    for part in results.runs:
        timer = part.timer
        for rows in islice(run_rows(part), _MOST_RUNS) if timer else ():
            labels = {name: value for name, values in part.labels.items() if (value := values[rows[0]])}
            times = [timer.values[row] for row in rows if timer]
            time_s = None if None in times else max(filter(None, times), default=0.0)
            runs.append(SampledRun(labels, time_s, (timer and timer.resolutions[rows[0]]) or 0.0))
    return runs[:_MOST_RUNS]


def _without_repeats(
    sample: Sample, tables: list[CellTable], plans: dict[int, TablePlan], sections: dict[int, dict[str, Any]]
) -> dict[int, dict[str, Any]]:
    """Return the sections of a file's unlike tables, so that none repeats another or is pooled with it."""
    numbers_by_plan: dict[int, list[int]] = {}
    for number, plan in plans.items():
        numbers_by_plan.setdefault(id(plan), []).append(number)
    groups = [
        (numbers, _runs(sample, tables, Given(table={"parts": {str(n): sections[n] for n in numbers}})))
        for numbers in numbers_by_plan.values()
    ]
    kept: dict[int, dict[str, Any]] = {}
    known_times: list[float] = []
    points: list[set[Hashable]] = []
    for numbers, runs in sorted(groups, key=lambda group: -len(group[1])):
        times = [(run.time_s, run.resolution_s) for run in runs if run.time_s]
        repeats = sum(
            any(abs(time - other) <= step + 1e-9 * time for other in known_times) for time, step in times
        )
        if times and repeats >= 0.8 * len(times):
            continue
        by_point: dict[Hashable, list[float]] = {}
        for run in runs:
            by_point.setdefault(point_of(run), []).extend([run.time_s] if run.time_s else [])
        for values in filter(None, by_point.values()):
            known_times += [*values[:200], fmean(values), median(values)]
        overlaps = any(not earlier.isdisjoint(by_point) for earlier in points)
        points.append(set(by_point))
        for number in numbers:
            labels = _distinction(tables[number - 1], plans[number], number, overlaps)
            labels |= sections[number].get("labels", {})
            kept[number] = sections[number] | ({"labels": labels} if labels else {})
    return dict(sorted(kept.items()))


def _distinction(table: CellTable, plan: TablePlan, number: int, overlaps: bool) -> dict[str, Any]:
    """Return the labels that a table's caption gives it: its variant, or whatever keeps it apart."""
    named = [
        words.only(words.split(text), *IMPLEMENTATIONS) for text in (" ".join(table.captions), table.title)
    ]
    variant = "_".join(dict.fromkeys(named[0] or named[1]))
    labels = {}
    if variant and not plan.column_with("variant"):
        labels["variant"] = variant
    if overlaps:
        labels["problem.table"] = str(number)
    return labels
