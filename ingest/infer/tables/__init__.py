"""Finds the settings of a campaign's tables. Tables with one header are a family, and are judged together."""

import logging
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from perflake.errors import BadFile
from perflake.ingest.formats.tables import FOREIGN_HEADERS, json_rows, reader, rows
from perflake.ingest.formats.tables.captions import with_caption_columns
from perflake.ingest.formats.tables.cell_table import CellTable, stacked
from perflake.ingest.formats.tables.headers import mapping_for, own_role
from perflake.ingest.formats.tables.settings import TableSettings, for_table
from perflake.ingest.infer import words
from perflake.ingest.infer.model import Candidate, FileReading, Sample
from perflake.ingest.infer.tables import across, decide, quantities, steps, unnamed
from perflake.ingest.infer.tables.borrowing import header_for, inferred_header_for, lacks_only_the_count
from perflake.ingest.infer.tables.counts import label_in
from perflake.ingest.infer.tables.evidence import times_known_from
from perflake.ingest.infer.tables.in_logs import is_a_log, is_surely_a_table, may_hold_a_table, real_tables
from perflake.ingest.infer.tables.plan import Surroundings, TablePlan
from perflake.ingest.infer.tables.readings import reading_of
from perflake.ingest.infer.tables.surroundings import surroundings_of
from perflake.ingest.infer.tables.thinning import MOST_ROWS, thinned
from perflake.ingest.infer.tables.units import take_outer_units, take_printed_units

log = logging.getLogger(__name__)

_MOST_TABLES = 500  # of a file
_MOST_LENDERS = 20  # different headers
_COMMENTS = re.compile(rb"(?:#[^\n]{0,500}\n){1,200}")
_UNNAMED = re.compile(rf"(?:column|{json_rows.KEY})_\d+|{json_rows.VALUE}")


@dataclass
class _Family:
    """The tables that share a header, and the user's settings for them."""

    sample: Sample  # its first file
    settings: TableSettings
    around: Surroundings
    is_sideways: bool
    tables: list[CellTable] = field(default_factory=list)
    files: list[int] = field(default_factory=list)  # the file of each table
    stems: dict[int, str] = field(default_factory=dict)  # of each file's name


@dataclass
class _File:
    """A file's tables, and the key of each one's family by its number from 1."""

    sample: Sample
    kind: str | None
    tables: list[CellTable]
    keys: dict[int, tuple[Any, ...]] = field(default_factory=dict)
    borrowed: list[str] | None = None  # the header of its siblings, if it has none

    @cached_property
    def is_mixed(self) -> bool:
        """Whether it has too many kinds of table for its name to describe them all."""
        return len({tuple(table.headers) for table in self.tables}) > 3

    @cached_property
    def comments(self) -> list[str]:
        """The lines of comment with which it begins."""
        head = _COMMENTS.match(self.sample.data)
        return head[0].decode(errors="replace").splitlines() if head else []


def read_tables(samples: Sequence[Sample], others: Sequence[Candidate] = ()) -> list[FileReading]:
    """Return a reading of each file that is a table, also where its timer is not clear.

    `others` are the scripts, sources and READMEs, which may state a unit.
    """
    files = [_File(sample, *_tables_of(sample)) for sample in samples]
    _lend_headers(files)
    plans = _plans_of(files, by_name=False)
    # Tables without a header may be as wide as each other by chance. Then their names must part them.
    unsettled = [
        file
        for file in files
        if file.keys
        and all(_is_nameless(key[0][:-1]) and not plans[key].timers for key in file.keys.values())
    ]
    if len({_name_words(file.sample) for file in unsettled}) > 1:
        plans |= _plans_of(unsettled, by_name=True)
    if _lend_inferred_headers(unsettled, plans):
        plans |= _plans_of([file for file in unsettled if file.borrowed], by_name=False)
    timed = [plan for plan in plans.values() if plan.timers]
    headers = [{column.header.casefold() for column in plan.columns} for plan in timed]
    shared_headers = frozenset(set.intersection(*headers)) if headers else frozenset()
    for plan in timed:
        decide.find_other_counts(plan)
    across.share_counts(timed)
    for plan in timed:
        decide.find_labels(plan, shared_headers)
    across.align(timed)
    take_printed_units(timed, [sample for sample in samples if not is_surely_a_table(sample)])
    take_outer_units(timed, others)
    readings = []
    for file in files:
        own_plans = {position: plans[key] for position, key in file.keys.items()}
        own_plans = own_plans and real_tables(file.sample, file.kind, file.tables, own_plans)
        if own_plans:
            main = max(own_plans, key=lambda position: bool(own_plans[position].timers))
            readings.append(reading_of(file.sample, file.keys[main][0], file.tables, own_plans))
            if file.borrowed:
                _state_header(readings[-1], file.borrowed)
    return readings


def _lend_headers(files: list[_File]) -> None:
    single = [file for file in files if len(file.tables) == 1 and file.kind != reader.JSON]
    headed = {tuple(file.tables[0].headers): file.tables[0] for file in single if file.tables[0].has_header}
    for file in single if 0 < len(headed) <= _MOST_LENDERS else ():
        if not file.sample.stated.table and (header := header_for(file.tables[0], list(headed.values()))):
            file.borrowed, file.tables = header, [file.tables[0].renamed(header)]


def _lend_inferred_headers(files: list[_File], plans: dict[Hashable, TablePlan]) -> bool:
    """Give tables whose numbers show nothing the header that those of a sibling showed. Return if any."""
    lenders = [plan for plan in plans.values() if plan.is_unnamed and plan.timers][:_MOST_LENDERS]
    for file in files if lenders else ():
        is_open = len(file.tables) == 1 and plans[file.keys[1]].question and not file.sample.stated.table
        if is_open and (header := inferred_header_for(file.tables[0], lenders)):
            file.borrowed, file.tables = header, [file.tables[0].renamed(header)]
    return any(file.borrowed for file in files)


def _state_header(reading: FileReading, header: list[str]) -> None:
    settings = reading.settings
    assumed = (*settings.assumed, "a table without a header has the columns of its siblings")
    reading.settings = replace(settings, table=settings.table | {"header": header}, assumed=assumed)


def _plans_of(files: list[_File], by_name: bool) -> dict[Hashable, TablePlan]:
    """Put the files' tables into families, and return each family's plan by its key."""
    families: dict[Hashable, _Family] = {}
    for number, file in enumerate(files):
        name = _name_words(file.sample) if by_name else ()
        file.keys = {
            position: key
            for position, table in enumerate(with_caption_columns(file.tables[:_MOST_TABLES]), 1)
            if (key := _join_family(families, file, number, position, table, name))
        }
    plans = {key: _plan_timers(family) for key, family in families.items()}
    settled = [p for p in plans.values() if not p.question and p.timers and not p.is_unnamed]
    for family_key, plan in plans.items():
        if (plan.question or not plan.timers) and (known_times := times_known_from(settled, plan)):
            plans[family_key] = _plan_timers(families[family_key], known_times)
    unnamed_plans = [plan for plan in plans.values() if plan.is_unnamed and plan.timers][:_MOST_LENDERS]
    for family_key, plan in plans.items():
        if not plan.timers and not plan.question and lacks_only_the_count(plan, unnamed_plans):
            family = families[family_key]
            family.around = family.around._replace(holds="times")
            plans[family_key] = _plan_timers(family)
    return plans


def _name_words(sample: Sample) -> tuple[str, ...]:
    return tuple(word for word in words.split(PurePosixPath(sample.path).name) if word.isalpha())


def _tables_of(sample: Sample) -> tuple[str | None, list[CellTable]]:
    def is_known(header: str) -> bool:
        return bool(own_role(header) or mapping_for(header, sample.stated.columns))

    if not may_hold_a_table(sample):
        return None, []
    try:
        kind, tables = reader.tables_in(sample.data, is_known)
    except BadFile as error:
        log.debug("%s is no table: %s", sample.path, error)
        return None, []
    if is_a_log(sample, kind, tables):
        return None, []
    return kind, list(map(thinned, tables))


def _join_family(
    families: dict[Hashable, _Family],
    file: _File,
    number: int,
    position: int,
    table: CellTable,
    name: Hashable,
) -> tuple[Any, ...] | None:
    """Add a file's table to its family, and return that family's key, which begins with the headers."""
    sample = file.sample
    settings = for_table(sample.stated.table, position)
    if settings is None or not table.lines or not table.own_headers:
        return None
    around = surroundings_of(table, sample.path, file.is_mixed, file.comments)
    try:
        table = reader.reshaped(table, settings)
        is_sideways = not settings.transposed and not settings.header and quantities.is_sideways(table)
        table = table.transposed() if is_sideways else table
    except BadFile:
        return None
    shape: tuple[str, ...] = tuple(table.own_headers)
    if _is_nameless(shape):
        shape += (PurePosixPath(sample.path).suffix,)
    needs_counts = any(re.search(r"\d", header) or header == json_rows.VALUE for header in shape)
    stated = (repr(settings), repr(sample.stated.columns), sample.stated.decimal)
    key = (shape, name, around.deciding(needs_counts), is_sideways, *stated)
    family = families.setdefault(key, _Family(sample, settings, around, is_sideways))
    if around.is_parallel:
        family.around = family.around._replace(is_parallel=True)
    if len(family.tables) < 2 or sum(len(other.lines) for other in family.tables) < MOST_ROWS:
        family.tables.append(table)
        family.files.append(number)
        family.stems[number] = PurePosixPath(sample.path).stem
    return key


def _is_nameless(headers: Sequence[str]) -> bool:
    return bool(headers) and all(map(_UNNAMED.fullmatch, headers))


def _plan_timers(family: _Family, known_times: frozenset[str] = frozenset()) -> TablePlan:
    """Return a family's plan, as far as its shape, counts and times."""
    plan = _plan_rows(family, known_times, family.settings)
    if not plan.timers or plan.timers[0].header in plan.stated:
        return plan
    timer = plan.timers[0].header
    if step := steps.of_running_total(plan):
        plan = _plan_rows(family, known_times, replace(family.settings, steps=step.header))
        plan.table["steps"] = step.header
        plan.assumed.append(f"{timer!r} counts up through each run, so its last value is the run's time")
        for column in plan.free:
            if column.header == step.header:  # A run that stopped early must not be compared with the others.
                plan.keep_as("problem", column, "size")
    elif steps.repeat_one_total(plan):
        changing = [column.header for column in plan.free if plan.varies_within_a_file(column)]
        plan = _plan_rows(family, known_times, replace(family.settings, one_run=True))
        for column in [column for column in plan.free if column.header in changing]:
            plan.keep_as("context", column)  # Its last value says nothing of the whole run.
        plan.table["one_run"] = True
        plan.assumed.append(f"all rows of a file have the same {timer!r}, so they are one run")
    return plan


def _plan_rows(family: _Family, known_times: frozenset[str], settings: TableSettings) -> TablePlan:
    stated = family.sample.stated
    mapping = family.settings.columns | stated.columns

    def plan_of(tables: list[CellTable]) -> TablePlan:
        files = [file for file, table in zip(family.files, tables, strict=True) for _ in table.lines]
        return decide.plan_of(stacked(tables), family.around, mapping, stated.decimal, files)

    plan = plan_of(family.tables)
    if _is_foreign(plan) and not plan.stated:
        return plan
    only = settings.only or quantities.rows_to_select(plan)
    tables = [rows.as_runs(table, replace(settings, only=only)) for table in family.tables]
    plan = plan_of(tables)
    if not plan.height:
        return plan
    if _is_nameless(tables[0].own_headers) and not plan.stated:
        header = unnamed.name_columns(plan)
        if header is None:
            return plan
        earlier, plan = plan, plan_of([table.renamed(header) for table in tables])
        plan.findings, plan.assumed, plan.is_unnamed = earlier.findings, earlier.assumed, True
        plan.table["header"] = header
    for column in plan.free:  # The path gives its labels anyway.
        if column.varies and not column.is_numeric and _names_the_files(column.cells, plan, family):
            plan.keep_as("context", column)
    if only:
        quantities.state_selection(plan, only)
    if family.is_sideways:
        plan.table["transposed"] = True
    plan.known_times = known_times
    decide.find_timers(plan, family.settings)
    return plan


def _names_the_files(cells: Sequence[str], plan: TablePlan, family: _Family) -> bool:
    """Return whether each file has one name in these cells, which is its own unless it was renamed."""
    names = set(zip(plan.files, cells, strict=True))
    own = sum(name == family.stems[file] for file, name in names)
    return len(names) == len(set(plan.files)) and 4 * own > 3 * len(names)


def _is_foreign(plan: TablePlan) -> bool:
    """Return whether a table is a profiler's or a scheduler's export. A user's may name its kernels too."""
    foreign = FOREIGN_HEADERS.intersection(column.header for column in plan.columns)
    has_threads = any(label_in(column.words) == "threads" for column in plan.columns)
    return bool(foreign) and not (has_threads and all(header.startswith("Kernel") for header in foreign))
