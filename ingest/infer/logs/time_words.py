"""Whether the words around a number make it a timer, and of what."""

import re
from typing import Literal

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import Field, words_in
from perflake.ingest.infer.logs.roles import IMPLEMENTATIONS, PER_STEP, Meaning, Timer
from perflake.vocabulary import WORKER_COUNTS

_SAYS_NOTHING = ("time", "total", "plain", "filler", "statistic", "size", "share", "variant", "rank", "step")
_CALENDAR = words.KINDS["calendar"]
# A rate, a share, a factor, or another part of the same duration.
_NOT_A_DURATION = re.compile(
    r"\s*(?:%|x\b|/|[-+:]0|[KMGT]i?B\b|[^\W\d]+\s*/\s*[^\W\d]++(?!\s*[:=])|[^\W\d]+ per "
    r"|(?:clock )?(?:cl[io]cks|ticks|cycles)\b|, (?:tv_)?(?:nanos|nsec|usec)\b)"
)
_OUT_OF = re.compile(r"(?:0-)?0:0:0(?:\.0)? *(?:/|(?:out )?of) *$")  # the time used, before a job's limit
_CPU_TIMES = re.compile(r"(?i)\W*cpu times?:.*(?:user|sys)")
_BEFORE_ELAPSED = re.compile(r"(?i) ?[a-z]*\s*\(\s*0[.0]* ?[a-z]* (?:elapsed|wall|real)")
_SPREAD = re.compile(r" ?(?:±|\+/?-) ?0[.,0]* ?([^\W\d]+)")  # whose unit is that of the time before it too
_GROUPED_BY_SPACES = re.compile(r"[:=]\s*0(?: 0)+(?:[.,]0)? ?(?:[mµun]?s|\w*sec\w*)$")  # or several numbers
_CELLS = re.compile(r"(?:\s+0(?:\.0)?(?:[eE][-+]0)?\b){4}")
_BOXED_CELLS = re.compile(r"(?:\| *0\.0 *){4}\|")
_SCALED_UNIT = re.compile(r"[(\[](?:[x×*] ?)?0(?:\^|e)-0 ?s(?:ec)?[)\]]")
_TERSE_COUNT = re.compile(r"(?i)\b(?:n?p|nt|n?procs|n?threads|ranks|workers) ?[=:] ?0\b")
_NEXT_RESULT = re.compile(r"(?i)\s*\w+\s+(?:speed-?up|efficiency|rate|throughput|[gm]flops)\s+0")
_DATE_AT = re.compile(r"0([-/.])\w+\1[0],? at $")
_NEXT_OF_A_SIMULATION = re.compile(r"(?i)[,;]?\s+(?:dt|t_?(?:stop|lim|end|max|final))\s*[:=]")
_ONE_STEP = re.compile(r"(?i)\b0 (?:time ?)?(?:step|iteration)\b|/ ?(?:time ?)?(?:step|iter)")


def clock_after(field: Field, suffix: tuple[str, ...], unit: str | None) -> tuple[str, ...]:
    """Return the word that names a time's clock after it, as in "3.2s CPU 4.1s WALL"."""
    clock = suffix[int(unit is not None) :][:1]
    is_clock = clock in (("cpu",), ("wall",), ("user",), ("sys",), ("system",), ("real",), ("elapsed",))
    is_next_key = re.match(r"\s*\w*\s+\w+(?: time)?\s*[:=]|\w*\s+\w+ time", field.after, re.I)
    return clock if is_clock and (unit or field.kind == "duration") and not is_next_key else ()


def _clock_of_the_line(field: Field, key: tuple[str, ...]) -> tuple[str, ...]:
    """Return that a time is the CPU's in "CPU times: user 8s, total: 9s", in "Total 9s (2s elapsed)" and
    in "Sum of the ranks' times".
    """
    is_summed = _CPU_TIMES.match(field.before) or _BEFORE_ELAPSED.match(field.after)
    is_called = not words.SUMS.isdisjoint(key) and words.label_of(key) in WORKER_COUNTS
    return ("cputime",) if (is_summed or is_called) and not words.has(key, "wall") else ()


def unit_after(field: Field, suffix: tuple[str, ...]) -> str | None:
    if field.kind == "number" and (spread := _SPREAD.match(field.after)):
        return words.unit_of(words.split(spread[1]))
    if field.kind != "number" or not suffix or re.match(r"[a-z]+0", field.after):  # 2s2 is an orbital
        return None
    if re.match(r"\s*\w+/\w+\s*[:=]", field.after):
        return None  # the name of the next number, as `seconds/ns` is
    if suffix[0] == "min" and not re.match(r"(?i)\s*min\s*(?:[:=]|0|max)", field.after):
        return "min"
    if suffix == ("m",) and words.has(field.key, "time") and not field.is_whole:
        return "min"
    if suffix[0] in ("in", "en", "em") and len(suffix) == 2 and words.has(field.key, "time"):
        return words.unit_of(suffix[1:])
    is_parted = len(suffix) > 1 and words.unit_of(suffix[1:2]) == "s"  # as in "milli seconds"
    return (words.unit_of(["".join(suffix[:2])]) if is_parted else None) or words.unit_of(suffix[:1])


def timer_meaning(
    field: Field,
    key: tuple[str, ...],
    suffix: tuple[str, ...],
    unit: str | None,
    earlier: dict[Field, Meaning],
) -> Meaning | None:
    if not _may_be_a_duration(field):
        return None
    timers = [other for other, meaning in earlier.items() if meaning.timer]
    if unit in ("min", "h") and re.match(r"\s*[\w()]+,? (?:and )?0[.0]* ?(?:s|min)", field.after):
        return None  # the first part of "2 minutes 6 seconds"
    if re.search(r"0 ?(?:min\w*|h|hours?|days?)(?:\(s\))?,? (?:and )?$", field.before):
        return None
    line = _words_before(field, earlier, timers)
    clock = clock_after(field, suffix, unit) or _clock_of_the_line(field, key)
    if clock and timers and field.before.rstrip().endswith("("):
        line = timers[-1].key
    if clock:
        line = (*words.without(line, "reference", "cpu_time"), *clock)
        key = line
    if not words.without(key, "filler"):
        if timers and not (unit and suffix[1:] and timers[-1].kind != "duration"):
            return None  # the same time in another unit, or its spread
        key = line
    elif timers and key in (("wall",), ("real",)):  # as in "Total times  cpu: 3.2s  wall: 4.1s"
        key = (*words.only(timers[-1].key, "total"), *key)
    if unit and earlier and key[-1:] == ("in",) and len(key) == 2 and words.has(key[:1], "not_time"):
        key = line = ("took",)  # The other word is the last number's, as in "12.5 GFLOPS in 8.2 s".
    unit = unit or _unit_in_key(field, key)
    # The words after the unit may belong to the next number, as in "time 2.5 s speedup 3.2".
    has_next = re.search("[:=]", field.after) or (words.has(key, "time") and _NEXT_RESULT.match(field.after))
    told = (*key, *suffix[1:3]) if unit and not has_next else key
    if not _is_timer(field, told, unit) or words.has(line, "warmup"):
        return None
    indexes = [meaning.name for meaning in earlier.values() if meaning.role == "index"]
    timer = identity((*line, *told), told, indexes, field.before)
    # A number with only a unit is a time for sure, unlike a bare one.
    return Meaning("timer", timer=timer._replace(plain=timer.plain or ("time",)), unit=unit)


def _may_be_a_duration(field: Field) -> bool:
    """Return whether the signs around a number allow a time that was measured."""
    text = field.template[field.start : field.end]
    if field.kind in ("dimensions", "scaled") or text.startswith("-"):
        return False
    if field.before.endswith(" 0-") or _OUT_OF.search(field.before):  # the end of a range, or a limit
        return False
    if _NOT_A_DURATION.match(field.after) and not _OUT_OF.fullmatch(text + field.after.partition("0")[0]):
        return False
    return not (_is_in_a_list(field) or _is_in_groups(field) or _is_another_clock(field))


def _is_another_clock(field: Field) -> bool:
    """Return whether a number is the time of day in "Run on 1/2/2025 at 10:00:25", or a simulation's."""
    if field.kind == "duration":
        return _DATE_AT.search(field.before) is not None
    return field.key == ("time",) and _NEXT_OF_A_SIMULATION.match(field.after) is not None


def _is_in_a_list(field: Field) -> bool:
    """Return whether a number is one of several, for which it cannot stand."""
    if _BOXED_CELLS.search(field.template):
        return True
    is_first = field.before.rstrip().endswith("[") and re.match(r"[,;\s]+0[.0]*[,;\s]+0", field.after)
    return bool(is_first or (re.search(r"(?:\[|0\.0, )0\.0, $", field.before) and not field.key))


def _is_in_groups(field: Field) -> bool:
    """Return whether a number may be a part of one such as `8 213 ms`."""
    groups = _GROUPED_BY_SPACES.search(field.template)
    return bool(groups and groups.start() < field.start)


def _is_timer(field: Field, told: tuple[str, ...], unit: str | None) -> bool:
    has_time_word = words.has(told, "time") or _is_terse_time(field, told) or _is_total_of_times(field, told)
    spans = bool({"elapsed", "total", "wall", "walltime", "duration", "runtime", "took", "taken"} & set(told))
    if re.search(r"(?i)per (?:sec\w*|s|min\w*|hour|day)\W*$|\bper\W+$|(?:ops?|[kmg]i?b)/s\W*$", field.before):
        return False
    if has_no_usable_unit(field, told, unit):
        return False
    others = set(words.only(told, "not_time")) - ({"start"} if spans else set())
    if others and not (unit and told[:2] == ("time", "difference") and len(others) == 1):
        return False
    if field.kind == "duration":
        text = field.template[field.start : field.end]
        is_stopwatch = has_time_word and text == "0:0.0"  # No time of day is written so.
        return ":0" not in text or spans or is_stopwatch or bool({"execution", "run"} & set(told))
    if unit and not has_time_word and re.search(r"%\s*\($", field.before):
        return False  # a share of the run, as in "MPI: 12% (6.3 s)"
    if unit:  # but a logger's stamp, as in "[1.5 s] started", times nothing
        return (
            has_time_word
            or not words.unit_of(field.suffix[:1])
            or not re.match(r"\s*\w+\s*(?:[\]:]\s+\w|\] ?\[[^\W\d])", field.after)
        )
    if field.is_whole and "(" in field.before.rpartition(")")[2] and re.search(r"\)\s*[:=]", field.after):
        return False  # as in "Time (case 10): 2.5"
    is_step_size = re.search(r"time ?step", " ".join(told[-3:])) or "time step for" in " ".join(told)
    if not has_time_word or _is_in_passing(field, told) or is_step_size:
        return False
    if not spans and {"end", "final", "finish", "stop", "at"} & set(told):
        return False
    is_direct = words.has(told[-1:], "time") and not field.before.rstrip().endswith("(")
    return not field.is_whole or field.is_assigned or is_direct or told[-1] in ("is", "was")


def has_no_usable_unit(field: Field, told: tuple[str, ...], unit: str | None) -> bool:
    """Return whether a number is a rate, or a time in ticks, in days or in a multiple of a unit."""
    if (told[-2:-1] == ("per",) and words.unit_of(told[-1:])) or _SCALED_UNIT.search(field.before):
        return True
    is_counted = re.search(r"0 \w+\W*$", field.before)  # as in "Time for 100 cycles"
    around = (*(() if is_counted else told[-1:]), *(() if field.after[:1] == "," else field.suffix[:1]))
    return not unit and field.kind != "duration" and words.has(around, "other_unit")


def _is_in_passing(field: Field, told: tuple[str, ...]) -> bool:
    """Return whether a number without a unit is a part of a sentence, or a cell of a profile's row."""
    if _CELLS.search(field.template):
        return field.is_whole or not field.key
    is_verb = field.is_whole and told[-1:] in (("takes",), ("took",), ("taken",))  # "takes 3 arguments"
    is_called_a_time = field.is_assigned or (words.has(told[-2:], "time") and not is_verb)
    return not is_called_a_time and bool(words.without(field.suffix[:1], "filler", "plain", "time"))


def _is_terse_time(field: Field, told: tuple[str, ...]) -> bool:
    """Return whether a number is the `t` of `p=4 t=2.5`. Without a count, that is a simulated time."""
    return (
        told == ("t",)
        and field.is_assigned
        and not field.is_whole
        and bool(_TERSE_COUNT.search(field.before))
    )


def _is_total_of_times(field: Field, told: tuple[str, ...]) -> bool:
    """Return whether a number is the last of `Times: read=1.5 solve=3.0 total=4.5`."""
    heading, colon, _ = field.before.partition(":")
    is_total = bool(told) and not words.without(told, "total") and field.is_assigned and not field.is_whole
    return is_total and bool(colon) and "0" not in heading and words.has(words_in(heading), "time")


def _words_before(field: Field, earlier: dict[Field, Meaning], timers: list[Field]) -> tuple[str, ...]:
    """Return the words of the line before a timer, but for those that belong to its other fields."""
    before = field.before
    for other, meaning in earlier.items():
        if other.kind == "text" or meaning.timer:
            before = before[: other.start] + " " * (other.end - other.start) + before[other.end :]
    own = {word for other in timers for word in (*other.key, *other.suffix[:1])} - set(field.key)
    for other, meaning in earlier.items():
        if not meaning.timer and (other.is_assigned or meaning.role not in ("unknown", "count", "named")):
            key = other.key[-1:] if other.is_assigned else words.without(other.key[-1:], "work")
            own |= {*meaning.name.partition(".")[2].split("_"), *key}
            if other.kind == "number" and not other.is_whole:  # a phase's time, as in "Input I/O = 0.02"
                own |= set(words.only(other.key, "phase")) - set(field.key)
    own -= set(words.only(own, "time", "total", *(() if timers else IMPLEMENTATIONS)))
    if timers:
        own |= set(words.only(words_in(before[: timers[-1].start]), "time", "total")) - set(field.key)
    return tuple(word for word in words_in(before) if word not in own and word not in _CALENDAR)


def _unit_in_key(field: Field, key: tuple[str, ...]) -> str | None:
    if field.kind == "duration":
        return None
    per = PER_STEP.search(field.before)
    if per and words.has(words.split(per[1]), "time"):  # as in "Runtime/ms"
        return "min" if per[2] == "min" else words.unit_of(words.split(per[2]))
    if per:
        return words.unit_of(words.split(per[1])) if words.has(words.split(per[2]), "step") else None
    unit = words.unit_of(key)
    if re.search(r"[\[(]min[\])]", field.before) and not re.search("max|avg|mean", field.template, re.I):
        return "min"
    if re.search(r"[\[(]h[\])][\s:=]*$", field.before) and words.has(key, "time"):
        return "h"
    bracketed = re.search(r"(?:[\[(][^\W\d]+[\])]|_[mnu]s|(?:^|\W)t_\w+_s)[\s:=.]*$", field.before)
    # A lone letter early in a long name, as in `tl-s advance loop`, is a part of that name.
    is_of_work = words.has(key, "total", "work") and words.unit_of(
        w for w in key if len(w) > 1 or w in key[-2:]
    )
    if unit and (words.has(key, "time") or is_of_work or bracketed or _is_called_by_unit(field, key)):
        return None if re.search(r"\w\(s\)", field.before) and not words.has(key, "time") else unit
    return None


def _is_called_by_unit(field: Field, key: tuple[str, ...]) -> bool:
    """Return whether a unit stands for the word time, as in "Sort ms: 8" or "Mean seconds serial: 8"."""
    first, *rest = words.without(key, "statistic", "filler")
    is_of_a_run = field.is_assigned and words.has(rest, "plain", *IMPLEMENTATIONS)
    return any(len(word) > 2 and words.unit_of([word]) for word in (key[-1], first if is_of_a_run else ""))


def identity(line: tuple[str, ...], told: tuple[str, ...], indexes: list[str], before: str) -> Timer:
    included = [at for at, word in enumerate(line) if word in ("including", "incl", "included", "includes")]
    if (
        included and "not" not in line and words.has(line[included[0] :], "phase")
    ):  # which then is no part of the run, but all of it
        line = line[: included[0]]
    unique = tuple(dict.fromkeys(line))
    variant = words.only(unique, *IMPLEMENTATIONS)
    subject = tuple(
        word
        for word in words.without(unique, *_SAYS_NOTHING, *IMPLEMENTATIONS)
        if word not in words.COUNT_WORDS and word not in words.UNIT_WORDS and len(word.encode()) > 1
    )
    if subject in (("master",), ("root",)) and words.has(unique, "rank"):
        subject, indexes = (), [*indexes, "rank"]  # "on master processor", where the others have numbers
    index: Literal["rank", "step", "repetition", None] = None
    is_of_one = bool({"per", "each", "one", "single"} & set(told)) or bool(_ONE_STEP.search(before))
    if "step" in indexes or (words.has(line, "step", "work") and not words.has(told, "total") and is_of_one):
        index = "step"
    elif "rank" in indexes or "thread" in indexes:
        index = "rank"
    elif "repetition" in indexes:
        index = "repetition"
    statistic = next(iter(words.only(told, "statistic")), None)
    plain = tuple(
        word for word in words.only(told, "time", "plain", "step", "variant") if word not in ("run", "test")
    )
    return Timer(subject, variant, tuple(dict.fromkeys(plain)), statistic, index, words.has(told, "total"))
