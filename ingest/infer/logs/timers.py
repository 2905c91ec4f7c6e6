"""Finds the timers of a log, and what each one's words and readings say of it."""

import math
import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import Field
from perflake.ingest.infer.logs.meanings import meanings_of
from perflake.ingest.infer.logs.roles import Meaning, Timer
from perflake.ingest.infer.logs.statistics import listed_statistics, unit_after_row
from perflake.ingest.infer.logs.sums import totals_of_times
from perflake.ingest.infer.logs.text import LogText
from perflake.ingest.infer.model import OuterUnit
from perflake.ingest.infer.stated_units import unit_in_name, unit_in_remarks
from perflake.transforms.numbers import read_both, read_duration, read_resolution
from perflake.transforms.units import to_si

# How surely a timer's words say that it covers the whole run, best first.
TOTAL, PLAIN, WORK, OTHER, PART = range(5)
BARE = Timer((), (), (), None, None, False)  # a number alone on its line
SMALL_UNITS = ("ms", "us", "ns")
WALL_WORDS = {"elapsed", "execution", "wall", "runtime", "took"}
_MOST_TEMPLATES_OF_A_LOG = 1000
_MOST_EVEN_SECONDS = 30  # that a coarse wall clock counts without a slip
_LAG_S = 10  # by which LSF's sampled time may fall short
_LSF_RUN_TIME = re.compile(r"    Run time : +0 sec\.")


class Tick(NamedTuple):
    """One reading of a timer."""

    line: int
    time_s: float
    resolution_s: float
    field: Field
    unit: str | None
    outer_unit: OuterUnit | None  # where the log itself names none


Timers = dict[Timer, list[Tick]]


def timers_in(text: LogText, taken: set[int]) -> Timers:
    """Return the readings of each timer in a log, but for the lines that a format has taken."""
    timers: Timers = defaultdict(list)
    stated = unit_in_remarks(text.lines) or unit_in_name(text.path.rpartition("/")[2])
    for template, lines in text.lines.items():
        for field, meaning in meanings_of(template).items():
            if field.is_whole and not meaning.timer:
                meaning = _as_with_a_fraction(field, text) or meaning
            if meaning.timer and lines[0][0] not in taken and not _is_in_prose(field, text):
                unit = meaning.unit or (None if field.kind == "duration" else stated)
                timer = _as_printed(meaning.timer, field, text)
                if _LSF_RUN_TIME.fullmatch(template):  # lest one rule take it and the program's "Time"
                    timer = timer._replace(plain=(*timer.plain, "job"))
                listed = listed_statistics(field, text)
                if listed:  # its unit may follow the last number alone
                    unit = meaning.unit or unit_after_row(field) or unit
                for own, statistic in ({field: timer.statistic} if listed is None else listed).items():
                    timers[timer._replace(statistic=statistic)] += ticks_of(text, own, unit)
    lacks_a_total = bool(timers) and not any(timer.is_total for timer in timers)
    for field, unit in totals_of_times(text).items() if lacks_a_total else ():
        timers[Timer((), (), ("time",), None, None, True)] += ticks_of(text, field, unit or stated)
    timers = _own_timers(_parted_by_qualifiers(timers))
    timers = {timer: _in_one_unit(sorted(set(ticks), key=_place)) for timer, ticks in timers.items() if ticks}
    timers = {
        timer: ticks for timer, ticks in timers.items() if timer.is_total or not _is_recap(ticks, timers)
    }
    return _without_shared_words(timers)


def _place(tick: Tick) -> tuple[object, ...]:
    return *tick[:4], tick.unit or ""


def _parted_by_qualifiers(timers: Timers) -> Timers:
    """A word such as grid says nothing of a lone timer, but tells "Grid time" from "Time"."""
    parted: Timers = defaultdict(list)
    for timer, ticks in timers.items():
        qualifiers = {field: _qualifier(field) for field in {tick.field for tick in ticks}}
        if len(set(qualifiers.values())) < 2:
            parted[timer] += ticks
            continue
        for tick in ticks:
            parted[timer._replace(subject=(*timer.subject, *qualifiers[tick.field]))].append(tick)
    return parted


def _qualifier(field: Field) -> tuple[str, ...]:
    """Return the word before that for time, if it may name a size or a worker, and follows no number."""
    for word, following in pairwise(field.key):
        if words.has([following], "time") and words.has([word], "size", "rank"):
            return () if re.search(rf"(?i)0\W*{word}", field.before) else (word,)
    return ()


def _without_shared_words(timers: Timers) -> Timers:
    """A word that all timers share, such as a logger's name, says nothing about what each one covers."""
    shared = set.intersection(*(set(timer.subject) for timer in timers)) if len(timers) > 1 else set()
    # In MPI_Allreduce, Naive_Allreduce and Ring_Allreduce, a phase's name is what several variants do.
    variants = {timer.variant for timer in timers if timer.variant and set(timer.subject) == shared}
    are_rivals = len(variants) > 1 and words.has(shared, "phase")
    if not are_rivals:
        shared -= set(words.only(shared, "phase"))
    plain: Timers = {}
    for timer, ticks in timers.items():
        subject = tuple(word for word in timer.subject if word not in shared)
        if are_rivals and not timer.variant and len(subject) == 1 and not words.has(subject, "phase"):
            plain[timer._replace(subject=(), variant=subject)] = ticks
        else:
            plain[timer._replace(subject=subject)] = ticks
    return plain


def _is_in_prose(field: Field, text: LogText) -> bool:
    """Return whether a whole number only seems a time, in a manual, a book or a word list."""
    has_unit = words.unit_of(field.suffix[:1])
    if len(text.lines) > _MOST_TEMPLATES_OF_A_LOG:
        return field.is_whole and not (field.is_assigned and has_unit)
    is_told = field.is_assigned or (has_unit and words.has(field.key, "time", "plain", "total"))
    return field.is_whole and not is_told and text.is_prose


def is_of_a_job(tick: Tick) -> bool:
    """Return whether a time is that of LSF's report, which covers all that a job ran."""
    return _LSF_RUN_TIME.fullmatch(tick.field.template) is not None


def _own_timers(timers: Timers) -> Timers:
    """Return the timers without the scheduler's, if the program has one for a whole run."""
    own = {timer: ticks for timer, ticks in timers.items() if ticks and not is_of_a_job(ticks[0])}
    job_s = max((tick.time_s for timer in timers.keys() - own for tick in timers[timer]), default=0)
    # A number without a unit may be in seconds only if it fits into the job.
    has_whole = any(
        rank_of(timer) <= PLAIN and (ticks[0].unit or ticks[0].time_s <= job_s + _LAG_S)
        for timer, ticks in own.items()
    )
    return own if has_whole else timers


def _as_with_a_fraction(field: Field, text: LogText) -> Meaning | None:
    """Return what a whole number means in the log's other lines. C++ prints 409.0 as 409."""
    usual = f"{field.before}0.0{field.after}"
    if len(text.lines.get(usual, ())) <= len(text.lines[field.template]):
        return None
    return next((own for other, own in meanings_of(usual).items() if other.start == field.start), None)


def _as_printed(timer: Timer, field: Field, text: LogText) -> Timer:
    """Return the timer. In "Iter 256 Time 3.2", a step that never starts at a low number is a setting."""
    steps = [
        other for other, meaning in meanings_of(field.template).items() if meaning[:2] == ("index", "step")
    ]
    numbers = {value.text for value in text.printed(steps)}
    if timer.numbered == "step" and len(numbers) == 1 and int(numbers.pop()) > 2:
        return timer._replace(numbered=None)
    return timer


def _is_recap(ticks: list[Tick], timers: Timers) -> bool:
    """Return whether a timer only quotes a few of the times that another has printed before."""
    return any(
        len(others) > 2 * len(ticks)
        and others[0].line < ticks[0].line
        and {tick.time_s for tick in ticks} <= {other.time_s for other in others}
        and all(tick.time_s > 100 * tick.resolution_s for tick in ticks)
        for others in timers.values()
    )


def ticks_of(text: LogText, field: Field, unit: str | None = None) -> list[Tick]:
    outer = None if unit or field.kind == "duration" else text.unit_in_source(field)
    unit = outer.unit if outer else unit
    factor = (to_si(unit or "s") or (1.0, "s"))[0]
    ticks = []
    for line, printed, _ in text.printed([field]):
        point, comma = read_both(printed)
        # 8,684 may be either. As in `decimal_mark`, only small units are likely to be whole numbers.
        has_comma = "," in printed and (point is None or (comma is not None and unit not in SMALL_UNITS))
        number = comma if has_comma or point is None else point
        value = read_duration(printed) if field.kind == "duration" else number
        # A number of seconds this large is a date.
        if value is not None and value * factor < 1e8:
            resolution = read_resolution(printed, "," if has_comma else ".") or 0.0
            ticks.append(Tick(line, value * factor, resolution * factor, field, unit, outer))
    return ticks


def total_s(ticks: list[Tick]) -> float:
    return sum(tick.time_s for tick in ticks)


def _in_one_unit(ticks: list[Tick]) -> list[Tick]:
    """Drop the second of two lines that print each time in two units."""
    repeats = {
        later.field
        for earlier, later in pairwise(ticks)
        if earlier.unit != later.unit
        and math.isclose(earlier.time_s, later.time_s, rel_tol=0.01, abs_tol=_step_of_both(earlier, later))
    }
    return [tick for tick in ticks if tick.field not in repeats] or ticks[::2]


def _step_of_both(earlier: Tick, later: Tick) -> float:
    """Return by how much the next line may round a time, as "0 h 00 m 54 s" does."""
    return later.resolution_s if later.line == earlier.line + 1 and later.field.kind == "duration" else 0.0


def rank_of(timer: Timer) -> int:
    """Return how surely the timer's words say that it covers the whole run."""
    # "Compute time CPU" says where the work ran.
    is_cpu_time = (timer.variant == ("cpu",) and not words.has(timer.subject, "work")) or times_the_cpu(timer)
    if words.has(timer.subject, "phase") or is_cpu_time or timer.numbered == "step":
        return PART
    if not timer.subject:
        return TOTAL if timer.is_total else PLAIN
    return WORK if timer.is_total or words.has(timer.subject, "work") else OTHER


def times_the_cpu(timer: Timer) -> bool:
    return words.has((*timer.subject, *timer.plain), "cpu_time")


def is_simulated(timer: Timer, ticks: list[Tick]) -> bool:
    """Return whether a timer advances in exactly equal steps, as no real clock does."""
    steps = {f"{later.time_s - earlier.time_s:.4g}" for earlier, later in pairwise(ticks)}
    numbers_steps = steps == {"1"} and len(ticks) > _MOST_EVEN_SECONDS and not ticks[0].unit
    is_a_clock = WALL_WORDS & set(timer.plain) and not numbers_steps
    return len(ticks) > 4 and len(steps) == 1 and steps != {"0"} and not is_a_clock
