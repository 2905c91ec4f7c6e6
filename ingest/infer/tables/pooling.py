"""Signs that a table's rows with equal labels are no repetitions."""

from collections.abc import Hashable
from itertools import pairwise

from perflake.ingest.infer import values
from perflake.ingest.infer.model import SampledRun
from perflake.ingest.infer.results import workers_of

_UNLIKE = 1.5
_IF_REPEATED = "or set `repeated = true` in perflake.toml if they are repetitions"


def point_of(run: SampledRun) -> Hashable:
    return frozenset(
        item for item in run.labels.items() if item[0] != "repetition" and "context." not in item[0]
    )


def doubt_about(runs: list[SampledRun]) -> str | None:
    """Return why the runs of each point must not be pooled, if there is a reason."""
    by_point: dict[Hashable, list[SampledRun]] = {}
    for run in runs:
        by_point.setdefault(point_of(run), []).append(run)
    points = list(by_point.values())
    if _are_unlike_series(points):
        return (
            "its rows have equal labels, but repeat a series with far other times. "
            f"Add a column for what differs, {_IF_REPEATED}"
        )
    if _has_a_row_for_each_worker(points):
        return f"each worker seems to have a row of its own. Add a column `rank`, {_IF_REPEATED}"
    return None


def _are_unlike_series(points: list[list[SampledRun]]) -> bool:
    """Return whether the n-th run of every point is far slower than some other, as for another input.

    One point alone cannot show that. A slow first run is a cold start, unless there are two unnumbered runs.
    """
    times = [
        [run.time_s for run in runs if run.time_s and run.time_s > 10 * run.resolution_s] for runs in points
    ]
    repeated = [own for own in times if len(own) > 1]
    if len(repeated) < 3:
        return False
    turns = list(zip(*repeated, strict=False))
    may_start_cold = len(turns) > 2 or "repetition" in points[0][0].labels
    for earlier, later in pairwise(turns):
        changes = [after / before for before, after in zip(earlier, later, strict=True)]
        is_cold_start = earlier is turns[0] and may_start_cold
        if min(changes) > _UNLIKE or (max(changes) < 1 / _UNLIKE and not is_cold_start):
            return True
    return False


def _has_a_row_for_each_worker(points: list[list[SampledRun]]) -> bool:
    counts = [workers_of(runs[0].labels) for runs in points]
    multiples = {len(runs) / count for runs, count in zip(points, counts, strict=True)}
    return values.have_a_row_each(multiples, counts)
