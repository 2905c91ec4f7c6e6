"""Columns of times whose headers name variants, such as `serial`, `OpenMP` and `CUDA`."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from perflake.ingest.infer import words
from perflake.ingest.infer.tables import timers
from perflake.ingest.infer.tables.facts import (
    IMPLEMENTATIONS,
    TERSE_TIMERS,
    ColumnFacts,
    is_on_gpu,
    is_quotient,
    ratios,
)
from perflake.ingest.infer.tables.in_cells import counts_in
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.variants import crossed

Wide = dict[ColumnFacts, dict[str, str]]  # the labels of each column of times


def variant_groups(candidates: Sequence[ColumnFacts]) -> dict[str, list[ColumnFacts]]:
    """Return the columns by the implementation that their headers name. Those that name none are under ''."""
    groups: dict[str, list[ColumnFacts]] = defaultdict(list)
    for column in candidates:
        name = [w for w in timers.subject(column) if not words.has([w], "phase", "work") or w == "kernel"]
        terse = TERSE_TIMERS.get("".join(words.split(column.name)))
        if terse:
            groups[terse].append(column)
        elif words.has(name, *IMPLEMENTATIONS):
            groups["_".join(word for word in name if word != "kernel")].append(column)
        else:
            groups[""].append(column)
    return groups


def _totals_by_variant(candidates: Sequence[ColumnFacts]) -> dict[str, list[ColumnFacts]]:
    """Return several totals by their names, if one is a reference's or each has phases of its own."""
    totals = {"_".join(timers.subject(c)): [c] for c in candidates if c.has("total")}
    columns = [column for (column,) in totals.values()]
    are_runs = all(totals) and not any(column.has("phase", "work", "statistic") for column in columns)
    has_reference = any(column.has("serial", "reference") for column in columns)
    phases = {timers.subject(column)[:1] for column in candidates if column.has("phase")}
    have_phases = all(timers.subject(column) in phases for column in columns)
    return totals if len(totals) > 1 and are_runs and (has_reference or have_phases) else {}


def _without_parts_of_totals(candidates: list[ColumnFacts]) -> list[ColumnFacts]:
    """Return the columns without those such as `csr_fill` and `csr_mult`, which fit within `csr_total`."""
    parts = []
    for total in (column for column in candidates if column.has("total") and timers.subject(column)):
        name = set(timers.subject(total))
        own = [c for c in candidates if name < set(timers.subject(c)) and not c.has("total")]
        if len(own) > 1 and sum(median(ratios(column, total) or [1]) for column in own) < 1.05:
            parts += own
    return [column for column in candidates if column not in parts]


def by_variants(plan: TablePlan, candidates: list[ColumnFacts], speedups: list[ColumnFacts]) -> Wide:
    groups = _totals_by_variant(candidates)
    if not groups:
        candidates = _without_parts_of_totals(candidates)
        groups = variant_groups(candidates)
    unnamed = groups.pop("", [])
    if "parallel" in groups and (first := [c for c in unnamed if words.split(c.name) == ("t", "1")]):
        groups["serial"], unnamed = first, [column for column in unnamed if column not in first]
    choices = {name: _own_total(columns) for name, columns in groups.items()}
    chosen = {name: column for name, column in choices.items() if column}
    serial = next((column for name, column in chosen.items() if names_a_serial_run(name)), None)
    overall = timers.whole_run(candidates, speedups)
    if overall and overall[0] in unnamed:
        # Beside the time itself, a serial time is a part of it, unless it is the longer or a speedup's base.
        time = overall[0]
        if serial is None or len(chosen) > 1 or not _is_baseline(serial, time, speedups):
            return {}
        chosen["parallel"] = time
    elif any(column.has("phase", "work") for column in unnamed) and not (serial and len(chosen) > 1):
        return {}
    else:
        others = [column for column in timers.best_statistics(unnamed) if not column.has("phase", "work")]
        names = ["_".join(timers.subject(column)) for column in others]
        if not chosen and not _may_all_be_variants(plan, others, names, speedups):
            return {}
        chosen |= {name: column for name, column in zip(names, others, strict=True) if name}
    if len(chosen) < 2 or (set(chosen) == {"serial", "parallel"} and _are_phases(plan, chosen)):
        return {}
    labels = crossed(list(chosen))
    wide = {column: labels.get(name, {"variant": name}) for name, column in chosen.items()}
    return _with_baseline(wide if plan.counts else _with_counts(wide), speedups)


def _with_counts(wide: Wide) -> Wide:
    """Return the labels with the counts in headers such as `MPI on 4 ranks`, other than a GPU's threads."""
    counted = {}
    for column, labels in wide.items():
        _, counts, is_named = counts_in(column.title)
        counted[column] = labels | counts if is_named and not is_on_gpu(column.words) else labels
    return counted


def _may_all_be_variants(
    plan: TablePlan, columns: list[ColumnFacts], names: list[str], speedups: list[ColumnFacts]
) -> bool:
    """Return whether columns with unknown names are alternatives. Beside counts they are often phases."""
    if not all(len(name) > 1 for name in names):
        return False
    if any("weak" in name for name in names):
        return True
    are_compared = any(
        is_quotient(gain, one, other) for gain in speedups for one in columns for other in columns
    )
    return are_compared or not plan.counts or not any(map(timers.is_named_time, columns))


def _with_baseline(wide: Wide, speedups: list[ColumnFacts]) -> Wide:
    """Return the labels with the baseline that the table's own speedups have, if they have one."""
    tops = {top for gain in speedups for top in wide for bottom in wide if is_quotient(gain, top, bottom)}
    if len(tops) != 1:
        return wide
    baseline = wide[tops.pop()]["variant"]
    return {column: labels | {"baseline": baseline} for column, labels in wide.items()}


def _own_total(columns: list[ColumnFacts]) -> ColumnFacts | None:
    """Return the time of the whole run among the columns of one implementation."""
    columns = [column for column in timers.best_statistics(columns) if not column.has("phase")]
    for preferred in (
        [c for c in columns if c.has("total")],
        [c for c in columns if not c.has("work")],
        columns,
    ):
        if len(preferred) == 1:
            return preferred[0]
    return None


def names_a_serial_run(name: str) -> bool:
    return words.has(words.split(name), "serial")


def _is_baseline(serial: ColumnFacts, time: ColumnFacts, speedups: list[ColumnFacts]) -> bool:
    return (
        any(is_quotient(gain, serial, time) for gain in speedups)
        or max(ratios(serial, time), default=0) > 1.05
    )


def _are_phases(plan: TablePlan, chosen: dict[str, ColumnFacts]) -> bool:
    """Return whether `serial` and `parallel` are the two parts of one run: the serial one is always short."""
    has_speedup = any(column.says("speedup") for column in plan.columns)
    return not has_speedup and max(ratios(chosen["serial"], chosen["parallel"]), default=1) < 0.5
