"""Says what the log reader took for what, or what it could not tell."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from perflake.ingest.infer import values, words
from perflake.ingest.infer.logs.fields import Field, words_in
from perflake.ingest.infer.logs.jobs import LogJob, index_field
from perflake.ingest.infer.logs.meanings import meanings_of
from perflake.ingest.infer.logs.patterns import patterns_for
from perflake.ingest.infer.logs.rules import examples_of
from perflake.ingest.infer.logs.timers import BARE, rank_of
from perflake.ingest.infer.model import Finding
from perflake.transforms.numbers import read_number

NO_UNIT = "the timer names no unit, so seconds are assumed"
_MOST_CANDIDATES = 4
_RELEASE = re.compile(r"(?i)\b(?:version|release|gcc|clang|icc|intel|cuda|nvcc|open ?mpi|mpich)\W{1,3}v?0\.0")
_CLOCK = re.compile("0: ?0: ?0")
_STYLES = {
    "steps": "no line gives a total, so a run's time is the median of its steps",
    "regions": "no line gives a total, so each timer is a region",
    "cumulative": "the timer counts up through the log, so its last value is the run's time",
}


def findings_of(job: LogJob) -> tuple[list[Finding], tuple[str, ...]]:
    """Return what was decided about a job, and what of that is only assumed."""
    findings, assumed = [], list(job.assumed)
    if job.known and job.known.format.role != "rules":
        findings.append(
            Finding("timer", f"the wall time that {job.known.format.name.replace('_', ' ')} reports")
        )
    if job.choice:
        for timer in job.choice.variants:
            for tick in job.timers.get(timer, [])[:1]:
                text = "the one number on each line" if timer == BARE else f"the line {_shown(tick.field)}"
                findings.append(Finding("timer", text, job.choice.evidence))
                if not tick.unit and tick.field.kind != "duration":
                    assumed.append(NO_UNIT)
                elif tick.outer_unit:
                    findings.append(Finding("unit", tick.outer_unit.unit, tick.outer_unit.place))
                    assumed.append(tick.outer_unit.assumption)
                else:
                    findings.append(Finding("unit", tick.unit or "s", "the log says so"))
            if timer.statistic:
                assumed.append(f"each run's time is the {timer.statistic} that its log prints")
        assumed += _without_phases(job)
        if job.style in _STYLES:
            assumed.append(_STYLES[job.style])
    for name, label in job.labels.items():
        source = "the loop of the job script" if label.script else "the words beside each run"
        if label.fields:
            source = f"the line {_shown(label.fields[0])}"
        findings.append(Finding.of_label(name, source, "" if label.by_rule else "in the order of the runs"))
    return findings, tuple(dict.fromkeys(assumed))


def _without_phases(job: LogJob) -> list[str]:
    """Return a sentence if a timer that names a part stands for the run, though other parts have timers."""
    chosen = [timer for timer in job.choice.variants if timer in job.timers] if job.choice else []
    keys = [job.timers[timer][0].field.key for timer in chosen if not timer.is_total]
    partial = [key for key in keys if words.has(key, "work")]
    phases = [timer for timer in job.timers if timer not in chosen and words.has(timer.subject, "phase")]
    if not partial or not phases:
        return []
    others = ", ".join(_shown(job.timers[timer][0].field) for timer in phases[:4])
    return [f"no line gives a total, so a run's time is the {' '.join(partial[0])}, without {others}"]


def question_of(job: LogJob) -> str:
    """Return all timers of a job in which none stands for a run, each with the line that would choose it."""
    examples = examples_of([job])
    choices = []
    for timer in sorted(job.timers, key=lambda timer: (bool(timer.subject), rank_of(timer)))[
        :_MOST_CANDIDATES
    ]:
        tick = job.timers[timer][0]
        rank = index_field(tick, "rank", "thread")
        alike = {other.field for other in job.timers[timer] if other.unit == tick.unit}
        choices.append(_shown(tick.field) + _rule([tick.field] if rank else alike, tick.unit, examples, rank))
    listed = "; ".join(choices) + ("; ..." if len(job.timers) > _MOST_CANDIDATES else "")
    if job.is_unnamed:
        return (
            f"no line names a time: {listed}. If one of these is that of a run, put its line in perflake.toml"
        )
    return (
        f"its timers seem to cover only a part, a step or one worker of a run: {listed}. "
        "If one of them times a whole run after all, put its line in perflake.toml"
    )


def unexplained_numbers(job: LogJob) -> dict[str, list[str]]:
    """Return the numbers that may be settings, and that a log prints once, or once for each run."""
    taken = job.taken_lines.get(job.main.path, set())
    numbers = {}
    for template, lines in job.main.lines.items():
        if len(lines) in (1, len(job.marks)) and lines[0][0] not in taken and not _CLOCK.search(template):
            if release := _RELEASE.search(template):
                texts = [" ".join(line.split()) for _, line in lines]
                numbers[repr(release[0].replace("0", "#"))] = texts * (len(job.marks) // len(texts))
            for field, meaning in meanings_of(template).items():
                is_whole = meaning.role in ("unknown", "size") and field.is_whole and words_in(template)
                if not is_whole and not _may_be_set(field, meaning.role):
                    continue
                texts = [field.text_in(line) for _, line in lines]
                if is_whole or all(map(values.is_round, texts)):
                    numbers[_shown(field)] = texts * (len(job.marks) // len(texts))
    return numbers


def _may_be_set(field: Field, role: str) -> bool:
    """Return whether a number is such as `dt = 0.01`, `t_final = 2` or `Max iterations: 500`."""
    is_named = field.kind == "number" and field.is_assigned and not field.suffix
    is_a_result = words.has(field.key[-1:], "outcome", "time", "derived", "phase") and field.key[0] != "t"
    return is_named and role in ("unknown", "outcome") and not is_a_result


def unnamed_questions(jobs: Sequence[LogJob]) -> list[str | None]:
    """Return for each of these jobs without timers the numbers that may be times all the same."""
    numbers: dict[Field, list[float]] = defaultdict(list)
    for job in jobs:
        for field in job.main.fields():
            is_result = words.has(words.without(field.key, "statistic"), "outcome", "not_time")
            is_result |= field.key == ("cpu", "time")  # a scheduler's sum over all that the job ran
            if field.kind == "number" and field.key and not field.is_whole and not is_result:
                numbers[field].append(read_number(job.main.printed([field])[-1].text) or 0.0)
    fields = [field for field, own in numbers.items() if 0 < 1.1 * min(own) < max(own)]
    if not fields or len(fields) > _MOST_CANDIDATES:
        return [None] * len(jobs)
    examples = examples_of(jobs)
    listed = "; ".join(f"{_shown(field)}{_rule([field], None, examples)}" for field in fields)
    question = (
        f"no line names a time. These numbers differ between the files: {listed}. "
        "If one is the time of a run in seconds, put its line in perflake.toml"
    )
    return [question if any(field.template in job.main.lines for field in fields) else None for job in jobs]


def _rule(
    fields: Collection[Field], unit: str | None, examples: Mapping[str, str], rank: Field | None = None
) -> str:
    """Return, in brackets, the line of perflake.toml that makes these fields the timer."""
    found = patterns_for(fields, examples, dict.fromkeys(fields, rank) if rank else None)
    patterns = [pattern for pattern in found if "'" not in pattern]
    if not patterns:
        return ""
    if unit in (None, "s"):
        return f" (metrics.time = '{patterns[0]}')"
    return f""" (metrics.time = {{ pattern = '{patterns[0]}', unit = "{unit}" }})"""


@lru_cache(maxsize=1 << 14)
def _shown(field: Field) -> str:
    """Return the words around a field, with # for each number."""
    line = re.sub(r"\s+", " ", re.sub(r"([.=_#*-])\1{2,}", " ", field.before))
    before = re.split(r"[|;,] |0[\d.]* (?=\w)", line)[-1]
    is_timer = meanings_of(field.template)[field].timer
    if not words_in(before) or (is_timer and len(line) <= 40 and not words.has(words_in(before), "time")):
        before = line
    if len(before) > 40:
        before = before[-40:].partition(" ")[2]
    after = re.match(r"\s*[^\W\d]+(?: (?:per \w+|processes|ranks|tasks|threads))?\b(?! ?[:=])", field.after)
    value = "..." if field.kind in ("text", "heading") else field.template[field.start : field.end]
    text = " ".join((before + value + (after[0] if after else "")).split())
    return "'" + re.sub(r"0(?:[.,]0)*(?:e[-+]?0)?", "#", text) + "'"
