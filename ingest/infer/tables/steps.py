"""Tables whose rows are the steps of a run, and no runs themselves."""

from itertools import pairwise
from typing import Any

from perflake.ingest.formats.tables import measured, roles
from perflake.ingest.infer.tables.facts import ColumnFacts, points_by
from perflake.ingest.infer.tables.plan import TablePlan


def of_one_run(plan: TablePlan) -> ColumnFacts | None:
    """Return the only label of a long table, if it counts up the steps of a simulation."""
    labels = [column for column in plan.separating if plan.varies_within_a_file(column)]
    if len(labels) != 1 or labels[0].header in plan.stated or not labels[0].counts_up:
        return None
    is_step = labels[0].words[-1:] in (("step",), ("timestep",))
    return labels[0] if is_step and len(labels[0].levels) > 20 else None


def is_a_time_series(plan: TablePlan) -> bool:
    """Return whether the timer only rises from step to step, as a simulation's own time does."""
    timer = plan.timers[0]
    if timer.header == "t" and not plan.counts and any(column.header == "dt" for column in plan.columns):
        return True
    steps = [
        c for c in plan.columns if c.has("step") and c.is_whole and not roles.separates(c.cells, timer.cells)
    ]
    steps += [column for column in plan.separating if column.counts_up and column.levels[0] == 0]
    others = [column for column in plan.separating if column not in steps]
    series: dict[Any, list[float]] = {}
    for file, point, value in zip(plan.files, points_by(others, plan.height), timer.values, strict=True):
        if value is not None:
            series.setdefault((file, point), []).append(value)
    return bool(series) and all(map(measured.only_rise, series.values()))


def repeat_one_total(plan: TablePlan) -> bool:
    """Return whether all rows of each file have the same time to many digits, as no repetitions do."""
    if len(plan.timers) != 1 or plan.question or plan.height < 4 * len(set(plan.files)):
        return False
    is_fine = all(len(text.strip("0.")) > 5 for text in plan.timers[0].texts)
    is_fixed = not any(map(plan.varies_within_a_file, [plan.timers[0], *plan.counts]))
    return is_fine and is_fixed and plan.timers[0].varies


def of_running_total(plan: TablePlan) -> ColumnFacts | None:
    """Return the column that numbers the steps of each run, if the timer is the wall time since its start."""
    if len(plan.timers) != 1 or plan.question or not plan.timers[0].says("wall"):
        return None
    step = next((c for c in plan.columns if c.has("step") and c.counts_up), None)
    if step is None or None in plan.timers[0].values or any(a == b for a, b in pairwise(step.values)):
        return None
    runs: list[list[float]] = []
    for number, time in zip(step.values, plan.timers[0].levels_by_row, strict=True):
        if not runs or number == step.levels[0]:
            runs.append([])
        runs[-1].append(time)
    return step if all(map(measured.only_rise, runs)) else None
