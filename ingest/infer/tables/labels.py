"""The roles of the columns that are neither times nor counts nor variants: sizes, options and the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import pairwise, takewhile
from math import isclose, prod

from perflake.ingest.formats.tables import roles
from perflake.ingest.formats.tables.captions import CAPTION, TITLE
from perflake.ingest.formats.tables.headers import IGNORE, TableColumn
from perflake.ingest.formats.tables.outcomes import is_flag
from perflake.ingest.infer import words
from perflake.ingest.infer.tables import timers
from perflake.ingest.infer.tables.facts import (
    HEADER_WORDS,
    ColumnFacts,
    among,
    explains,
    is_round,
    points_by,
)
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.trends import is_growing_size, times_fall, trend_with_workers
from perflake.ingest.infer.tables.variants import (
    find_variant,
    follows_counts,
    is_called_variant,
    names_implementations,
)

_TIME_OF_DAY = re.compile(r"[0-2]\d:[0-5]\d:[0-5]\d")  # as in the name of each run's own log
_FRACTION = re.compile(r"\d[.,]\d")
_LIST_OF_CPUS = re.compile(r"\d+(?:[-,]\d+)*")
_PLACEMENT = re.compile(r"(?i)int(?:ra|er)|node|socket|core|logical|physical|subscri")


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
    find_variant(plan)
    for column in _phases_of_the_timer(plan):
        plan.keep_as("metric", column)
    texts = [column for column in plan.free if not column.is_numeric]
    numeric = [column for column in plan.free if column.is_numeric]
    # A column is judged by what it adds to those before it, so the surest go first.
    for column in numeric:
        if _counts_runs(column):
            separates = plan.is_separated_by(column)
            is_sum = plan.timers[0].has("total") and not plan.timers[0].has("statistic")
            plan.keep_as(
                "problem" if is_sum and column.varies else "options" if separates else "context", column
            )
        elif _counts_iterations_needed(column, plan):
            plan.keep_as("metric", column)
        elif _is_named_setting(column):
            _settle_named_number(plan, column)
    for column in sorted(texts, key=lambda column: column.says("aside") or len(column.texts)):
        _settle_text(plan, column, shared_headers)
    for column in plan.free:
        _settle_other_number(plan, column)
    for column in plan.columns:
        if column.from_caption and column.header not in plan.roles:
            _settle_caption(plan, column)
    _find_machines(plan)
    _find_devices_of_variants(plan)
    _find_shares(plan)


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


def _find_machines(plan: TablePlan) -> None:
    """Take hosts for machines if their names differ by more than a number, as laptop and cluster do."""
    host = plan.column_with("host")
    if not host or host.header in plan.stated or plan.column_with("machine"):
        return
    if host.varies and not any(re.search(r"\d", text) for text in host.texts):
        plan.give(host, "machine", "other", "its names are not those of one cluster's nodes")


def _find_devices_of_variants(plan: TablePlan) -> None:
    """Make an option of the device if no variant shares one, or none could be compared with another."""
    device, variant = plan.column_with("device"), plan.column_with("variant")
    if not device or not variant or device.header in plan.stated or not variant.varies:
        return
    if not roles.separates(variant.cells, device.cells):
        plan.keep_as("options", device)


def _describes_counts(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column is a remark on the counts, as `oversubscribed` is: each count has one word."""
    if not column.varies or roles.separates(column.cells, points_by(plan.counts, plan.height)):
        return False
    are_cpus = words.label_of(column.words) and all(map(_LIST_OF_CPUS.fullmatch, column.texts))
    return bool(are_cpus) or all(map(is_flag, column.texts)) or all(map(_PLACEMENT.search, column.texts))


def _settle_text(plan: TablePlan, column: ColumnFacts, shared_headers: frozenset[str]) -> None:
    is_optional = _is_optional(column, plan)
    separates = is_optional or plan.is_separated_by(column)
    is_input = column.has("input", "size") and not column.says("aside")
    if is_input and _is_grid_of_workers(column, plan) and times_fall(plan, column):
        is_input = False  # such as a grid of processes, or the name of the output
    is_unique = len(column.texts) == plan.height > 1 and plan.height > len(
        set(points_by(plan.separating, plan.height))
    )
    is_result = column.has("outcome") and not column.has("input", "size", "option", "variant")
    is_result &= not _identifies_inputs(column)
    is_result |= column.says("quantity") and all(map(_FRACTION.search, column.texts))  # such as 1.25x
    if column.says("machine") and not plan.column_with("machine") and not is_input:
        plan.give(column, "machine", "other")
    elif (
        (
            column.says("aside")
            and not is_input
            and ((is_unique and not column.says("command")) or not separates)
        )
        or is_result
        or _is_run_name(column)
        or (is_unique and all(map(_TIME_OF_DAY.search, column.texts)))
        or (not separates and _spells_variant(column, plan))
        or (not separates and _is_grid_of_workers(column, plan) and not is_input)
        or ((follows_counts(column, plan) or _describes_counts(column, plan)) and not is_input)
    ):
        plan.keep_as("context", column)
    elif is_optional or _is_option(column, plan):
        plan.keep_as("options", column)
    elif _is_benchmark(column) and not plan.column_with("benchmark") and not plan.column_with("kernel"):
        plan.give(column, "benchmark", "other")
    elif _follows_variant(column, plan) and not is_input:
        plan.keep_as("options", column)
    elif column.varies or is_input or column.header.casefold() in shared_headers:
        plan.keep_as("problem", column, "size" if column.varies else None)
    else:
        plan.keep_as("context", column)


def _identifies_inputs(column: ColumnFacts) -> bool:
    """Return whether a column is such as `protein_id`, and not the id of a run, a job or a device."""
    things = [word for word in column.words if word != "id" and word not in words.COUNT_WORDS]
    is_of_a_run = among(things, "aside", "counter", "experiment", "own_rank", "run_ids")
    return "id" in column.words and bool(things) and not is_of_a_run and not words.has(things, "outcome")


def _is_grid_of_workers(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether each cell is like `2x4`, and multiplies to its row's workers."""
    rows = zip(column.cells, plan.workers().levels_by_row, strict=True)
    return column.varies and all(
        prod(map(int, re.findall(r"\d{1,9}", cell))) == count for cell, count in rows
    )


def _spells_variant(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether each cell holds its row's variant, as a name that joins other columns does."""
    variant = plan.column_with("variant")
    if variant is None or not variant.varies or variant.is_numeric:
        return False
    return all(name.lower() in cell.lower() for name, cell in zip(variant.cells, column.cells, strict=True))


def _is_option(column: ColumnFacts, plan: TablePlan) -> bool:
    is_switch = column.has("implementation", "accelerator") and all(map(is_flag, column.texts))
    is_named = column.has("option") or is_switch
    return is_named or _is_only_for_some_variants(column, plan)


def _is_optional(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether most points were run both with a column's one value and without it, as with a flag."""
    if len(column.texts) != 1:
        return False
    points = points_by(plan.separating, plan.height)
    cases = {(point, cell == column.texts[0]) for point, cell in zip(points, column.cells, strict=True)}
    return len(cases) >= 1.5 * len(set(points))


def _is_run_name(column: ColumnFacts) -> bool:
    """Return whether the cells are such as `run 1` and `run 2`."""
    return all(
        words.label_of([w for w in words.split(text) if w.isalpha()]) == "repetition" for text in column.texts
    )


def _is_benchmark(column: ColumnFacts) -> bool:
    rest = words.without(column.words, "filler")
    return bool(rest) and all(word in HEADER_WORDS["benchmark"] for word in rest)


def _follows_variant(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column only describes the variants, as their device or executable does."""
    variant = plan.column_with("variant")
    return variant is not None and column.varies and not roles.separates(column.cells, variant.cells)


def _is_only_for_some_variants(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a setting is empty or zero in all rows of a variant, and so belongs to the others."""
    variant = plan.column_with("variant")
    if variant is None or column.has("input"):
        return False
    stated = set(column.texts) - {"0", "-1"}
    with_value = {name for name, cell in zip(variant.cells, column.cells, strict=True) if cell in stated}
    return bool(with_value) and len(with_value) < len(set(variant.cells))


def _counts_iterations_needed(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a number of iterations is what a solver needed, and not what it was told to do."""
    odd = [level for level in column.levels if not is_round(level)]
    if not column.says("iterations") or not column.varies or 2 * len(odd) <= len(column.levels):
        return False
    return trend_with_workers(column, plan) != "proportional"


def _counts_runs(column: ColumnFacts) -> bool:
    rest = set(words.without(column.words, "filler")) - {"n"}
    return column.is_whole and bool(rest) and rest <= set(HEADER_WORDS["runs"]) and column.levels[-1] <= 1000


def _is_named_setting(column: ColumnFacts) -> bool:
    is_time = timers.is_named_time(column) and (timers.unit_of(column) or not column.has("size"))
    if is_time or column.says("quantity", "spread"):
        return False
    is_problem = (
        column.has("size", "input") or column.header.lower().endswith("size") or "blocks" in column.words
    )
    if column.has("outcome", "statistic") or not (is_problem or column.has("option")):
        return False
    doubles = len(column.levels) > 3 and all(2 * low == high for low, high in pairwise(column.levels))
    return (
        column.is_whole
        or doubles
        or all(len(text.strip("0.")) < 5 or text[-1].isalpha() for text in column.texts)
    )


def _settle_named_number(plan: TablePlan, column: ColumnFacts) -> None:
    separates = plan.is_separated_by(column)
    trend = trend_with_workers(column, plan)
    # After the times, and beside a stated size, it is as likely the size of the output.
    has_size = any(plan.is_early(other) and other.varies for other in plan.problem)
    is_output = has_size and plan.varies_within_a_file(column) and not plan.is_early(column)
    is_output &= not roles.separates(column.cells, plan.points_for(column))
    # A batch that grows with the GPUs is such a number: the run is the same, and gets shorter.
    is_no_work = trend == "proportional" and times_fall(plan, column)
    if is_output or ((trend in ("falling", "dividing") or is_no_work) and not separates):
        plan.keep_as("metric", column)
    elif column.has("option") or "blocks" in column.words or _is_only_for_some_variants(column, plan):
        plan.keep_as("options" if separates or not trend else "metric", column)
    else:
        plan.keep_as("problem", column, "size", "it grows with the workers" if trend else "")


def _settle_other_number(plan: TablePlan, column: ColumnFacts) -> None:
    is_result = timers.is_named_time(column) or column.has("statistic", "phase", "work", "total", "outcome")
    is_result |= column.says("quantity", "spread") or "%" in column.header
    if column.says("aside") and column.is_whole and "source" not in column.words:  # which a search has too
        plan.keep_as("context", column)
        return
    points = plan.points_for(column)
    is_early = plan.is_early(column)
    # A limit on memory has the name of a result, but not its look.
    may_be_set = not is_result or (is_early and not timers.is_named_time(column) and _is_grid(column, plan))
    may_be_set &= not _follows_repetitions(column, plan) and not _scatters(column, points)
    is_set = may_be_set and roles.is_setting(column.cells, points, is_early)
    # A result that each count of workers gives again, with other times for each value, shows other inputs.
    shows_inputs = len(set(Counter(column.cells).values())) == 1 and not timers.is_named_time(column)
    # An `end time` is set too, if its few round values account for the times.
    is_set_time = is_early and len(column.levels) < 7 and all(map(is_round, column.levels))
    if is_set or (
        (not is_result or shows_inputs or is_set_time) and explains(column, plan.timers[0], points)
    ):
        prefix = "options" if _is_only_for_some_variants(column, plan) else "problem"
        plan.keep_as(prefix, column, "other", "rows that are otherwise alike differ in it")
    elif _is_fixed_share(column, plan) and not is_result:
        plan.keep_as("problem", column, "size", "it is one worker's share, and stays as they are added")
    elif is_growing_size(column, plan):
        plan.keep_as("problem", column, "size", "it grows with the workers")
    else:
        plan.keep_as("metric", column)


def _scatters(column: ColumnFacts, points: Sequence[Hashable]) -> bool:
    """Return whether a column has many values that lie close together within each point, as phases do."""
    by_point = defaultdict(list)
    for point, value in zip(points, column.values, strict=True):
        if value:
            by_point[point].append(value)
    repeated = [own for own in by_point.values() if len(own) > 2]
    close = [own for own in repeated if len(set(own)) > 2 and max(own) < 1.5 * min(own)]
    is_grid = len(set(Counter(column.cells).values())) == 1 and len(column.texts) < len(column.cells)
    return len(column.levels) > 12 and not is_grid and len(repeated) > 2 and 2 * len(close) > len(repeated)


def _follows_repetitions(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column has an odd value for each repetition, as an epoch has its accuracy."""
    turns = plan.column_with("repetition")
    is_odd = not column.is_whole and not any(map(is_round, column.levels))
    return turns is not None and is_odd and len(column.levels) >= len(turns.levels)


def _is_fixed_share(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column such as `rows per rank` is the same for all counts, beside level times."""
    after = column.words[column.words.index("per") + 1 :] if "per" in column.words else ()
    is_share = any(word in words.COUNT_WORDS or word in words.COUNT_HINTS for word in after[:1])
    if not is_share or not column.is_whole or _counts_hardware(column) or not plan.workers().varies:
        return False
    return not _trend_with_workers_alone(column, plan) and not times_fall(plan, column)


def _is_grid(column: ColumnFacts, plan: TablePlan) -> bool:
    return (
        all(map(is_round, column.levels))
        and (2 * len(column.texts) <= plan.height or (column.is_whole and bool(timers.subject(column))))
        and not column.says("speedup")
        and not column.has("time")
    )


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


def _find_shares(plan: TablePlan) -> None:
    """Mark a size that is stated for one worker, so that its series is weak."""
    if plan.around.is_weak:
        plan.table["labels"] = {"problem.scaling": "weak"}
    sizes = plan.problem
    shares = [c for c in sizes if c.has("share") and c.header not in plan.stated and not _counts_hardware(c)]
    totals = [column for column in sizes if column not in shares and _trend_with_workers_alone(column, plan)]
    for column in shares:
        # The batch of one GPU is such a share, but an epoch does not grow with it.
        if not totals and column.is_numeric and not times_fall(plan, column):
            plan.per_worker.append(plan.roles[column.header].removeprefix("problem."))


def _counts_hardware(column: ColumnFacts) -> bool:
    """Return whether a header is such as `threads per core`, which is no share of the problem."""
    return any(word in words.COUNT_WORDS for word in takewhile(lambda word: word != "per", column.words))


def _trend_with_workers_alone(column: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column differs between worker counts, as the total size of a weak series does."""
    by_workers: dict[float, set[str]] = {}
    for workers, cell in zip(plan.workers().levels_by_row, column.cells, strict=True):
        by_workers.setdefault(workers, set()).add(cell)
    return column.is_numeric and len({frozenset(cells) for cells in by_workers.values()}) > 1
