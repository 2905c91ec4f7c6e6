"""Chooses among a log's timers the one that times a whole run."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from perflake.ingest.infer import values, words
from perflake.ingest.infer.logs.best_statistic import only_slowest_over_ranks, without_statistics
from perflake.ingest.infer.logs.false_timers import without_false_timers
from perflake.ingest.infer.logs.fields import words_in
from perflake.ingest.infer.logs.roles import Timer
from perflake.ingest.infer.logs.text import LogText
from perflake.ingest.infer.logs.timers import (
    OTHER,
    PART,
    PLAIN,
    TOTAL,
    WORK,
    Tick,
    Timers,
    rank_of,
    times_the_cpu,
    total_s,
)

MOST_PARTS, _MOST_VARIANTS = 12, 24  # A log with more timers is a profile.
_LEAST_STEPS = 30  # of a coarse clock, for it to be of use
_OF_ALL_WORKERS = (("core", "time"), ("thread", "time"), ("worker", "time"), ("core", "seconds"))


class Choice(NamedTuple):
    """The timers that stand for a log's runs."""

    variants: dict[Timer, str]  # each timer's variant, or ""
    parts: dict[Timer, str]  # what each timer covers, where there are several and none is the total
    evidence: str


def choose(logs: Sequence[Timers], texts: Sequence[LogText], is_sweep: bool) -> Choice | None:
    """Choose among the timers that these logs share. `is_sweep`: a count or a size changes within a log."""
    timers = without_false_timers(logs, is_sweep)
    if not timers:
        return None
    timers = only_slowest_over_ranks(timers, texts)
    variants = _variants(timers, texts) if len(timers) <= _MOST_VARIANTS else {}
    if not variants:
        chosen, evidence = _whole_run(_without_script_total(timers, len(logs), is_sweep), rank_of)
        variants_of = dict.fromkeys(chosen, "")
    else:
        variants_of = {}
        for name, own in variants.items():
            best, _ = _whole_run(own, lambda timer: rank_of(timer._replace(variant=())))
            variants_of |= dict.fromkeys(best, name)
        chosen, evidence = list(variants_of), "each variant has a timer of its own"
    if not chosen or (len(timers) > MOST_PARTS and not variants and not _is_one_total(chosen, timers)):
        return None
    names = {timer: " ".join(timer.subject or timer.variant or timer.plain) for timer in chosen}
    has_parts = len(set(variants_of.values())) < len(chosen) and len(set(names.values())) > 1
    if has_parts and all(timer.is_total and not timer.subject for timer in chosen):
        has_parts = False
    return Choice(variants_of, names if has_parts else {}, evidence)


def _is_one_total(chosen: list[Timer], timers: Timers) -> bool:
    """Return whether one timer was chosen, which its own line calls a time."""
    return len(chosen) == 1 and words.has(words_in(timers[chosen[0]][0].field.template), "time", "total")


def _variants(timers: Timers, texts: Sequence[LogText]) -> dict[str, Timers]:
    """Return the timers of each variant, if the log times several, as in "Serial: 8 s, OpenMP: 2 s"."""
    by_name: dict[str, Timers] = defaultdict(dict)
    for timer, ticks in timers.items():
        if rank_of(timer._replace(variant=())) < PART:
            by_name[_variant_name(timer, timers, len(texts))][timer] = ticks
    unnamed = by_name.pop("", {})
    names = [tuple(name.split()) for name in by_name]
    if "cpu" in by_name and len(by_name) == 1:
        return {}
    # With a total and no speedup, they are the serial and the parallel part of one run.
    has_total = any(rank_of(timer) == TOTAL for timer in unnamed)
    compares = any(words.has(words_in(template), "derived") for template in texts[0].lines)
    if has_total and not compares and _is_sum(unnamed, list(by_name.values())):
        return {}
    if _are_negligible(list(by_name.values()), unnamed):
        return {}
    has_other = not all(timer.is_total for timer in unnamed)
    if len(by_name) == 1 and has_other and words.has(names[0], "serial"):
        return by_name | {"parallel": unnamed}
    if len(by_name) == 1 and has_other and _is_the_other_variant(unnamed, *by_name.values()):
        return by_name | {"serial" if words.has(names[0], "on_workers") else "plain": unnamed}
    return by_name if len(by_name) > 1 else {}


def _variant_name(timer: Timer, timers: Timers, logs: int) -> str:
    """Return a timer's variant. "MPI Python" is one of its own if its runs all follow those of "MPI",
    or if it is printed with a speedup, as no part of a run is.
    """
    if not timer.variant:
        return ""
    lines = [tick.line for tick in timers[timer]]
    kin = [
        tick.line
        for other, ticks in timers.items()
        if other.variant == timer.variant and other != timer
        for tick in ticks
    ]
    stands_apart = min(len(kin), len(lines)) > 2 * logs and (min(lines) > max(kin) or max(lines) < min(kin))
    stands_apart |= bool(kin) and "speedup" in words_in(timers[timer][0].field.template)
    return " ".join((*timer.variant, *timer.subject) if stands_apart else timer.variant)


def _is_the_other_variant(unnamed: Timers, named: Timers) -> bool:
    """Return whether each timer has a twin but for a variant's name, as in "sort: 8 s, sort (omp): 2 s"."""
    twins = {timer._replace(variant=()) for timer in named if timer.variant != ("mpi",)}  # that may be a part
    return bool(twins) and twins == unnamed.keys()


def _is_sum(totals: Timers, parts: list[Timers]) -> bool:
    whole = max(total_s(ticks) for ticks in totals.values())
    return sum(max(map(total_s, own.values())) for own in parts) <= 1.05 * whole


def _are_negligible(named: list[Timers], unnamed: Timers) -> bool:
    """Return whether timers such as "cpu topology gathered" are as nothing beside the log's wall clock."""
    walls = [
        total_s(ticks) for t, ticks in unnamed.items() if rank_of(t) <= PLAIN and words.has(t.plain, "wall")
    ]
    are_remarks = all(timer.subject for own in named for timer in own)
    return are_remarks and 20 * sum(max(map(total_s, own.values())) for own in named) < max(walls, default=0)


def _without_script_total(timers: Timers, logs: int, is_sweep: bool) -> Timers:
    """In a log of many runs, a total that is printed once is that of the whole script."""
    recurring = [
        timer
        for timer, ticks in timers.items()
        if len(ticks) > logs and rank_of(timer) < PART and timer.numbered != "rank"
    ]
    if not any(is_sweep or timer.numbered == "repetition" for timer in recurring):
        return timers
    return {
        timer: ticks
        for timer, ticks in timers.items()
        if len(ticks) > logs or timer.variant or timer.statistic
    }


def _whole_run(timers: Timers, rank: Callable[[Timer], int]) -> tuple[list[Timer], str]:
    """Return the one timer that covers a run. If there is none, return the timers of its parts."""
    timers = without_statistics(timers, rank)
    ranks = {timer: rank(timer) for timer in timers}
    wholes = [timer for timer in timers if ranks[timer] <= PLAIN]
    if wholes:
        return _among_wholes(wholes + _longer_totals(wholes, timers, ranks), timers)
    # Neither the CPU's time nor that of one step can be the whole.
    spans = {t: ticks for t, ticks in timers.items() if t.numbered != "step" and not times_the_cpu(t)}
    longest = max(spans, key=lambda timer: total_s(spans[timer]), default=None)
    totals = [timer for timer in spans if timer.is_total and ranks[timer] == WORK]
    # "Total evolution time" covers "total evolution compute time".
    covered = [timer for timer in totals if longest and set(timer.subject) >= set(longest.subject)]
    if len(timers) > 1 and longest in totals and covered == totals:
        return [timer for timer in totals if timer == longest], "it is the only total that no other covers"
    if len(timers) == 1:
        [only] = timers
        is_overhead = words.has(only.subject, "phase") and not words.has(only.subject, "work")
        is_of_the_cpu = bool(only.subject) and not words.without(only.subject, "cpu_time")
        return ([] if is_overhead or is_of_the_cpu else [only]), "it is the only timer"
    largest = max(timers, key=lambda timer: total_s(timers[timer]))
    others = [ticks for timer, ticks in timers.items() if timer != largest]
    # A log of several runs may time the reading of their input only once.
    for parts in (others, [ticks for ticks in others if len(ticks) >= len(timers[largest])]):
        if len(parts) > 1 and math.isclose(sum(map(total_s, parts)), total_s(timers[largest]), rel_tol=0.02):
            return [largest], "the other timers add up to it"
    if any("speedup" in words_in(tick.field.after) for tick in timers[largest][:3]):
        return [largest], "the log gives its speedup"
    if all(ranks[timer] == PART for timer in spans):
        return [], ""
    return list(spans), "no line gives a total"


def _longer_totals(wholes: list[Timer], timers: Timers, ranks: dict[Timer, int]) -> list[Timer]:
    """Return the totals that are longer than all plain timers, and so cannot be parts of those."""
    longest = max(total_s(timers[timer]) for timer in wholes)
    fewest = min(len(timers[timer]) for timer in wholes)
    totals = []
    for timer, ticks in timers.items():
        is_wall = {"wall", "walltime", "wallclock", "elapsed"} & set(timer.plain) and total_s(ticks) > longest
        adds_up_steps = 3 * len(ticks) <= fewest and math.isclose(total_s(ticks), longest, rel_tol=0.2)
        if timer.is_total and ranks[timer] == WORK and (is_wall or adds_up_steps):
            totals.append(timer)
    return totals


def _among_wholes(wholes: list[Timer], timers: Timers) -> tuple[list[Timer], str]:
    wholes = [timer for timer in wholes if not _is_beside_a_clock(timer, wholes, timers)]
    # A scheduler's or a script's clock counts whole seconds, and takes in more than the program.
    wholes = [timer for timer in wholes if not all(map(_counts_whole_seconds, timers[timer]))] or wholes
    wholes = [timer for timer in wholes if timers[timer][0].field.key[-2:] not in _OF_ALL_WORKERS] or wholes
    wholes = [t for t in wholes if not any(_is_process_time(timers[t], timers[other]) for other in wholes)]
    wholes = [t for t in wholes if not any(_is_in_milliseconds(timers[t], timers[other]) for other in wholes)]
    if any(timer.is_total and not timer.variant for timer in wholes):  # "Serial: 2 s" is then a part
        wholes = [t for t in wholes if t.is_total or not t.variant or t.numbered == "repetition"]
    walls = [timer for timer in wholes if words.has(timer.plain, "wall")]
    wholes = [timer for timer in wholes if timer in walls or not walls or _may_be_wall(timers[timer])]
    numbered = [timer for timer in wholes if timer.numbered == "repetition"]
    wholes = numbered or [timer for timer in wholes if timer.numbered is None] or wholes
    totals = [timer for timer in wholes if timer.is_total]
    if len({timer.variant for timer in totals}) == len(totals) > 1 and _take_turns(totals, timers):
        return totals, "they are named total"
    # A timer that is printed more often than another is that of a step, unless each step would be the longer.
    fewest = min(len(timers[timer]) for timer in wholes)
    rare_s = max(total_s(timers[timer]) for timer in wholes if len(timers[timer]) == fewest)
    longer = [timer for timer in totals if min(tick.time_s for tick in timers[timer]) > rare_s]
    best = max(
        longer or [timer for timer in wholes if len(timers[timer]) == fewest],
        key=lambda timer: (
            not timer.variant or timer in walls,  # as in "MPI wall time"
            median(tick.time_s for tick in timers[timer]),
            timer.is_total,
        ),
    )
    if len(timers) == 1:
        return [best], "it is the only timer"
    if any(_outlasts(timer, best, timers) for timer in timers):
        return [], ""
    return [best], "it is named total" if best.is_total else "the other timers name parts, or are shorter"


def _counts_whole_seconds(tick: Tick) -> bool:
    has_exponent = (
        tick.field.kind == "number" and "e" in tick.field.template[tick.field.start : tick.field.end].lower()
    )
    return tick.resolution_s >= 1 and not has_exponent  # 4.44e+02 has only been rounded


def _is_beside_a_clock(timer: Timer, wholes: list[Timer], timers: Timers) -> bool:
    """Return whether a timer is the CPU's in "ExecutionTime = 81.5 s  ClockTime = 90 s", in a long run."""
    template = timers[timer][0].field.template
    clocks = [timers[other] for other in wholes if "clock" in other.plain and "clock" not in timer.plain]
    return any(
        ticks[0].field.template == template
        and max(tick.time_s for tick in ticks) >= _LEAST_STEPS * ticks[0].resolution_s
        for ticks in clocks
    )


def _is_process_time(own: list[Tick], theirs: list[Tick]) -> bool:
    """Return whether a "process time" or a "cost" is the CPU's, by how it compares with another timer."""
    key = own[0].field.key
    is_vague = key[-2:] == ("process", "time") or not words.has(key, "total", "wall")
    if len(own) != len(theirs) or not is_vague:
        return False
    return values.grows_as_cpu_time(
        [a.time_s / b.time_s for a, b in zip(own, theirs, strict=True) if b.time_s]
    )


def _is_in_milliseconds(own: list[Tick], theirs: list[Tick]) -> bool:
    """Return whether a timer without a unit is always about a thousand times another one."""
    pairs = zip(own, theirs, strict=False)
    is_alike = len(own) == len(theirs) and not own[0].unit
    return is_alike and all(990 * other.time_s < tick.time_s < 1200 * other.time_s for tick, other in pairs)


def _outlasts(timer: Timer, best: Timer, timers: Timers) -> bool:
    """Return whether an unknown timer is so much longer than a plain one that this may be only a part."""
    own, theirs = timers[timer], timers[best]
    is_unknown = rank_of(timer) in (WORK, OTHER) and not (timer.variant or timer.numbered or _is_summed(own))
    is_alike = len(own) == len(theirs) and own[0].unit == theirs[0].unit and own[0].resolution_s < 1
    return is_unknown and is_alike and not best.is_total and total_s(own) > 2 * total_s(theirs)


def _may_be_wall(ticks: list[Tick]) -> bool:
    """Return whether a timer beside a wall clock is no sum of the workers, simulated time or stamp."""
    counts_from_zero = not ticks[0].unit and len(ticks) > 4 and ticks[0].time_s == 0
    return not counts_from_zero and not _is_summed(ticks) and "end" not in ticks[0].field.key


def _is_summed(ticks: list[Tick]) -> bool:
    """Return whether a timer beside a wall clock says that it adds up the time of all workers."""
    return words.has(ticks[0].field.key, "summed")


def _take_turns(totals: list[Timer], timers: Timers) -> bool:
    """Return whether these totals belong to different runs: no two of them stand close together."""
    lines = sorted((tick.line, timer) for timer in totals for tick in timers[timer][:50])
    return all(b - a > 3 or first == second for (a, first), (b, second) in pairwise(lines))
