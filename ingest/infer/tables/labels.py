"""The roles of the columns that are neither times nor counts nor variants: sizes, options and the rest."""

import re
from functools import partial
from itertools import takewhile
from math import isclose, prod

from perflake.ingest.formats.tables import roles
from perflake.ingest.formats.tables.captions import CAPTION, TITLE
from perflake.ingest.formats.tables.headers import IGNORE, RANK, TableColumn
from perflake.ingest.formats.tables.outcomes import is_flag, is_true
from perflake.ingest.infer import words
from perflake.ingest.infer.tables import timers
from perflake.ingest.infer.tables.facts import (
    ColumnFacts,
    points_by,
)
from perflake.ingest.infer.tables.number_labels import (
    counts_iterations_needed,
    counts_runs,
    is_named_setting,
    settle_named_number,
    settle_other_number,
)
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.shares import find_shares
from perflake.ingest.infer.tables.text_labels import settle_text
from perflake.ingest.infer.tables.variants import (
    find_variant,
    is_called_variant,
    names_implementations,
)


def find_asides(plan: TablePlan) -> None:
    """Give their roles to the columns of outcomes, units, dates and remarks, as the reader would."""
    for column in plan.free:
        role = roles.role_by_cells(TableColumn(column.header, column.name), column.cells)
        if timers.is_unit_column(column):
            role = "unit"
        if column.header.lower() == "hostname" and role != IGNORE and not plan.column_with("host"):
            role = "host"
        if _is_time_of_day(column, plan):
            plan.keep_as("context", column)
            continue
        if role == IGNORE and (column.has("time") or column.header.lower() in ("time", "elapsed")):
            continue
        if role:
            is_outcome = role in ("status", "exit_code", "passed", "failed")
            plan.give(column, role, "other" if is_outcome else None, "a failure in it fails the run")


def _is_time_of_day(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column is the `Time` that follows a `Date`."""
    position = plan.columns.index(column)
    follows_date = position > 0 and plan.columns[position - 1].words == ("date",)
    return follows_date and all(re.fullmatch(r"[0-2]?\d:\d\d:\d\d", text) for text in column.texts)


def find_labels(plan: TablePlan, shared_headers: frozenset[str]) -> None:
    """Give a role to every column that has none. `shared_headers` are those that all timed tables have."""
    _find_late_verdicts(plan)
    find_variant(plan)
    for column in _phases_of_the_timer(plan):
        plan.keep_as("metric", column)
    for column in _shares_of_ranks(plan):
        plan.keep_as("metric", column)
    for column in _sides_of_process_grid(plan):
        plan.keep_as("options" if plan.is_separated_by(column) else "context", column)
    texts = [column for column in plan.free if not column.is_numeric]
    numeric = [column for column in plan.free if column.is_numeric]
    # A column is judged by what it adds to those before it, so the surest go first.
    for column in numeric:
        if counts_runs(column):
            separates = plan.is_separated_by(column)
            is_sum = plan.timers[0].has("total") and not plan.timers[0].has("statistic")
            plan.keep_as(
                "problem" if is_sum and column.varies else "options" if separates else "context", column
            )
        elif counts_iterations_needed(column, plan):
            plan.keep_as("metric", column)
        elif is_named_setting(column):
            settle_named_number(plan, column)
    for column in sorted(texts, key=lambda column: column.says("aside") or len(column.texts)):
        settle_text(plan, column, shared_headers)
    for column in plan.free:
        settle_other_number(plan, column)
    for column in plan.columns:
        if column.from_caption and column.header not in plan.roles:
            _settle_caption(plan, column)
    _find_machines(plan)
    _find_devices_of_variants(plan)
    find_shares(plan)


def _find_late_verdicts(plan: TablePlan) -> None:
    """Find a flag such as `sorted` that judges the run. A setting would stand first, or be off as often."""
    for column in plan.free:
        name = words.without(column.words, "filler")
        if name not in (("converged",), ("sorted",)) or not all(map(is_flag, column.texts)):
            continue
        share = sum(map(is_true, column.cells)) / plan.height
        if share < 1 and (share > 0 if name == ("converged",) else share > 0.5 and not plan.is_early(column)):
            plan.give(column, "passed", "other", "a failure in it fails the run")


def _phases_of_the_timer(plan: TablePlan) -> list[ColumnFacts]:
    """Return the columns just before the timer that add up to it, though they may look like settings."""
    timer, free = plan.timers[0], plan.free
    before = plan.columns[: plan.columns.index(timer)][::-1]
    numbers = list(takewhile(lambda column: column in free and column.is_numeric, before))[:16]
    for count in range(2, len(numbers) + 1):
        sums = map(sum, zip(*(column.levels_by_row for column in numbers[:count]), strict=True))
        if plan.height > 3 and all(map(partial(isclose, rel_tol=1e-3), sums, timer.levels_by_row)):
            return numbers[:count]
    return []


def _shares_of_ranks(plan: TablePlan) -> list[ColumnFacts]:
    """Return the numbers that differ from rank to rank, as a local size does, and not between their runs."""
    rank = plan.column_with(RANK)
    if rank is None:
        return []
    texts = [column for column in plan.free if not column.is_numeric]
    points = list(zip(plan.files, points_by([*plan.separating, *texts], plan.height), strict=True))
    shares = list(zip(points, rank.cells, strict=True))
    return [
        column
        for column in plan.free
        if column.is_numeric
        and roles.separates(column.cells, points)
        and not roles.separates(column.cells, shares)
    ]


def _sides_of_process_grid(plan: TablePlan) -> list[ColumnFacts]:
    """Return neighbours such as `tiles_x` and `tiles_y` that multiply to the ranks, and so are no sizes."""
    ranks, free = plan.column_with("ranks"), plan.free
    if not ranks or len(ranks.levels) < 3:
        return []
    for sides in (free[at : at + count] for count in (3, 2) for at in range(len(free) - count + 1)):
        are_axes = [side.words[-1][-1] for side in sides if side.words] == list("xyz"[: len(sides)])
        if not are_axes or not all(side.is_whole for side in sides):
            continue
        rows = zip(*(side.levels_by_row for side in sides), strict=True)
        if list(map(prod, rows)) == ranks.levels_by_row:
            return sides
    return []


def _find_machines(plan: TablePlan) -> None:
    """Take hosts for machines if their names differ by more than a number, as laptop and cluster do."""
    host = plan.column_with("host")
    if not host or host.header in plan.stated or plan.column_with("machine"):
        return
    kinds = [re.sub(r"\d+", "", cell) for cell in host.cells]
    has_unlike_nodes = roles.separates(kinds, points_by(plan.separating, plan.height))
    if host.varies and (kinds == list(host.cells) or has_unlike_nodes):
        plan.give(host, "machine", "other", "its names are not those of one cluster's nodes")


def _find_devices_of_variants(plan: TablePlan) -> None:
    """Make an option of the device if no variant shares one, or none could be compared with another."""
    device, variant = plan.column_with("device"), plan.column_with("variant")
    if not device or not variant or device.header in plan.stated or not variant.varies:
        return
    if not roles.separates(variant.cells, device.cells):
        plan.keep_as("options", device)


def _settle_caption(plan: TablePlan, column: ColumnFacts) -> None:
    """Give a role to what the captions state, if it differs between tables and is more than a remark."""
    is_remark = column.says("aside", "counter", "quantity") or column.has("outcome", "time", "capacity")
    # Within a file, the tables above the first such caption differ from those below it.
    cells = (
        [cell or "unstated" for cell in column.cells] if plan.varies_within_a_file(column) else column.cells
    )
    if (
        (not column.varies and cells is column.cells)
        or is_remark
        or (column.is_numeric and len(max(column.texts, key=len)) > 6 and not column.is_whole)
    ):
        return
    separates = all(cells) and roles.separates(cells, points_by(plan.separating, plan.height))
    is_text = column.header in (CAPTION, TITLE)
    if is_text and not plan.varies_within_a_file(column):
        return
    has_variant = plan.column_with("variant") or any(
        "variant" in v for v in plan.table.get("wide", {}).values()
    )
    if (
        not column.is_numeric
        and not has_variant
        and (names_implementations(column) or is_called_variant(column))
    ):
        plan.give(column, "variant", "variant")
    elif separates:
        plan.keep_as("options" if column.has("option") else "problem", column, "other")
