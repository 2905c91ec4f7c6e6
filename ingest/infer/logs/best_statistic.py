"""Chooses among a timer's own readings and its statistics: mean, median, least and most."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import Field
from perflake.ingest.infer.logs.roles import Timer
from perflake.ingest.infer.logs.statistics import EXTREMES, LARGEST, are_over_ranks
from perflake.ingest.infer.logs.text import LogText
from perflake.ingest.infer.logs.timers import (
    PART,
    Tick,
    Timers,
)

_LOGS_LOOKED_AT = 8
_RANKS_IN_A_PATH = re.compile(r"(?i)(?<![a-z])(?:np|mpi|ranks?)[-_=]*\d|\d[-_]?ranks")
_SPREADS = ("std", "stddev", "stdev", "sd", "deviation", "variance")


def only_slowest_over_ranks(timers: Timers, texts: Sequence[LogText]) -> Timers:
    """Where the statistics are over ranks, keep only the maximum: a run waits for its slowest rank."""
    slowest = {timer._replace(statistic=None) for timer in timers if timer.statistic in LARGEST}
    # Of repetitions, a program prints the mean too.
    has_only_extremes = all(timer.statistic in (None, *EXTREMES) for timer in timers)
    if slowest and any(
        are_over_ranks(text) or (has_only_extremes and _RANKS_IN_A_PATH.search(text.path))
        for text in texts[:_LOGS_LOOKED_AT]
    ):
        return {
            timer: ticks
            for timer, ticks in timers.items()
            if timer.statistic in (None, *LARGEST) or timer._replace(statistic=None) not in slowest
        }
    return timers


def without_statistics(timers: Timers, rank: Callable[[Timer], int]) -> Timers:
    """Keep the runs rather than their mean. Without the runs, keep the best one of a timer's statistics."""
    kept = {timer: ticks for timer, ticks in timers.items() if not timer.statistic}
    statistics: dict[tuple[str, ...], list[Timer]] = defaultdict(list)
    for timer in timers:
        if timer.statistic and timer.statistic not in _SPREADS:
            statistics[timer.subject].append(timer)
    for subject, alike in statistics.items():
        best = _slowest_rank(alike, timers) or min(alike, key=lambda t: _preference(t, timers[t][0].field))
        runs = [timer for timer in kept if rank(timer) < PART and not timer.statistic]
        runs = [timer for timer in runs if timer.subject == subject or not subject]
        if not subject:  # then only its value shows whose statistic it is
            time_s = timers[best][0].time_s
            runs = [timer for timer in runs if not timer.subject or _is_among(time_s, kept[timer])]
        if not runs:
            kept[best] = timers[best]
        elif any(len(kept[timer]) > len(timers[best]) and timer.numbered is None for timer in runs):
            # The mean shows that the timer above it is one of repetitions, and their total is no run.
            many = max(len(kept[timer]) for timer in runs)
            kept = {t: ticks for t, ticks in kept.items() if not t.is_total or 2 * len(ticks) > many}
    return kept or timers


def _slowest_rank(statistics: list[Timer], timers: Timers) -> Timer | None:
    """Return the maximum if it equals the others in a long run, as on one rank, and not in the rest."""
    most = next((timer for timer in statistics if timer.statistic in LARGEST), None)
    other = next((timer for timer in statistics if timer != most), None)
    if not most or not other or len(timers[most]) != len(timers[other]):
        return None
    pairs = list(zip(timers[most], timers[other], strict=True))
    equal = [top.time_s for top, own in pairs if top.time_s == own.time_s > 100 * own.resolution_s]
    unequal = [top.time_s for top, own in pairs if top.time_s != own.time_s]
    return most if equal and unequal and max(equal) > median(unequal) else None


def _is_among(time_s: float, ticks: list[Tick]) -> bool:
    times = [tick.time_s for tick in ticks]
    return 0.99 * min(times) <= time_s <= 1.01 * max(times)


def _preference(timer: Timer, field: Field) -> int:
    """Order statistics: over ranks the slowest is the run's time, and over repetitions the typical one."""
    if timer.statistic in LARGEST:
        over_ranks = words.label_of([w for w in field.key if w != "per"]) in ("ranks", "threads", "workers")
        return 0 if over_ranks else 4
    if "tile" in str(timer.statistic):
        return 5
    if timer.statistic in ("min", "minimum", "best", "fastest", "minimo"):
        return 3
    return 1 if str(timer.statistic).startswith("median") else 2
