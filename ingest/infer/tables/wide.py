"""Tables with several columns of times: one for each worker count, size, repetition or variant."""

import math
import re
from statistics import fmean, median

from perflake.ingest.formats.tables.roles import separates
from perflake.ingest.infer import words
from perflake.ingest.infer.tables import timers
from perflake.ingest.infer.tables.facts import (
    IMPLEMENTATIONS,
    ColumnFacts,
    points_by,
    ratios,
)
from perflake.ingest.infer.tables.numbered_columns import by_numbers
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.variant_columns import Wide, by_variants, names_a_serial_run
from perflake.vocabulary import WORKER_COUNTS


def wide_columns(plan: TablePlan, candidates: list[ColumnFacts], speedups: list[ColumnFacts]) -> Wide:
    """Return the labels of each column of times, or nothing if the table is not wide."""
    return by_numbers(plan, candidates) or by_variants(plan, candidates, speedups)


def taking_turns(named: list[ColumnFacts]) -> Wide:
    """Return the timers of whole runs if each row fills only one of them, as CPU and GPU rows may."""
    whole = [c for c in named if not timers.subject(c) and not c.has("statistic") and c.texts]
    rows = zip(*(column.values for column in whole), strict=True)
    if len(whole) < 2 or any(len(row) - row.count(None) > 1 for row in rows):
        return {}
    return {column: {} for column in whole}


def runs_beside_mean(possible: list[ColumnFacts]) -> Wide:
    """Return the columns without a header that a column such as `Average` is the mean of."""
    runs = [column for column in possible if column.header.startswith("column_")]
    for mean in (column for column in possible if column.says("mean") and len(runs) > 1):
        rows = [row for row in zip(mean.values, *(run.values for run in runs), strict=True) if all(row)]
        if rows and all(math.isclose(fmean(row[1:]), row[0], rel_tol=1e-3) for row in rows):
            return {column: {"repetition": str(turn)} for turn, column in enumerate(runs, 1)}
    return {}


def peers_of(timer: ColumnFacts, possible: list[ColumnFacts]) -> list[ColumnFacts]:
    """Return the columns beside which `Runtime` may be one more variant, as beside `Static` and `Guided`."""
    others = [column for column in possible if column is not timer and not column.is_whole]
    if not timer.has("time") and not timers.unit_of(timer) and len(timer.texts) == 1:
        # One cell with a unit does not make its column the only time.
        return [column for column in others if len(column.texts) > 3]
    peers = [column for column in others if column.has(*IMPLEMENTATIONS)]
    peers = [column for column in peers if 0.7 < median(ratios(column, timer) or [0]) < 1.4]
    return peers if len(peers) > 1 and not timers.unit_of(timer) and not timer.has("total") else []


def keep_counts_apart(plan: TablePlan) -> None:
    """In `omp_threads, omp_time, mpi_ranks, mpi_time`, each time has only the count that stands before it."""
    own: dict[ColumnFacts, list[ColumnFacts]] = {}
    counts: list[ColumnFacts] = []
    for column in plan.columns:
        if column in plan.timers:
            own[column], counts = counts, []
        elif column in plan.counts or (column.is_whole and words.label_of(column.words) in WORKER_COUNTS):
            counts.append(column)
    if not all(own.values()):
        return
    labels = {count: plan.roles[count.header] for count in plan.counts}
    for timer, counts in own.items():
        # A second column of threads has no role, and the first may stand for it only if they are equal.
        twins = [next((other for other in labels if other.values == count.values), None) for count in counts]
        if None in twins:
            names = ", ".join(repr(column.header) for column in own)
            plan.question = (
                f"each of {names} has its own column of workers. Name one time and its workers "
                'under [columns] in perflake.toml, and the other columns "ignore"'
            )
        kept = [count if count in labels else twin for count, twin in zip(counts, twins, strict=True)]
        others = [count for columns in own.values() for count in columns if count not in kept]
        plan.table["wide"][timer.header] |= {labels[count]: "" for count in others if count in labels}


def give_serial_one_worker(plan: TablePlan) -> None:
    """Give one worker to a serial column, and to one that has the same time beside every count."""
    counts = [name.strip() for column in plan.counts for name in plan.roles[column.header].split(",")]
    for column in plan.timers:
        labels = plan.table["wide"][column.header]
        # A baseline may well be parallel itself.
        variant = labels.get("variant", "")
        is_called = names_a_serial_run(variant) and not re.search("baseline|orig", variant)
        if is_called or ("variant" in labels and _is_quoted(column, plan)):
            labels |= {count: "1" for count in counts if count not in labels}


def _is_quoted(times: ColumnFacts, plan: TablePlan) -> bool:
    """Return whether a column's time was measured once, and stands beside every count."""
    keys = [c for c in plan.free if plan.is_early(c)] + [c for c in plan.separating if c not in plan.counts]
    points = points_by(keys, plan.height)
    has_series = len(set(zip(points, plan.workers().cells, strict=True))) > 2 * len(set(points))
    return has_series and not separates(times.cells, points)
