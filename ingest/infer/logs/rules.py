"""Writes the `metrics` table that reads a family of logs as inference has understood them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from perflake.ingest.infer.logs.fields import Field
from perflake.ingest.infer.logs.jobs import LogJob, index_field, timer_labels
from perflake.ingest.infer.logs.patterns import first_step_pattern, patterns_for
from perflake.ingest.infer.logs.roles import Timer
from perflake.ingest.infer.logs.steps import step_beside
from perflake.ingest.infer.logs.timers import SMALL_UNITS, Tick
from perflake.transforms.numbers import read_both


def examples_of(jobs: Sequence[LogJob]) -> dict[str, str]:
    """Return a line for every template in the jobs' main files."""
    return {template: lines[0][1] for job in jobs for template, lines in job.main.lines.items()}


def timer_rules(jobs: Sequence[LogJob], examples: Mapping[str, str]) -> dict[str, Any]:
    """Return the rules for the chosen timers of jobs that have one family and style, or {} if none fit."""
    first = jobs[0]
    assert first.choice
    rules = []
    for timer in first.choice.variants:
        ticks = {tick.field: tick for job in jobs for tick in job.timers.get(timer, [])}
        entries = _entries(first, timer, ticks, examples)
        if not entries:
            return {}
        rules += entries
    written: list[Any] = [rule["pattern"] if len(rule) == 1 else rule for rule in rules]
    metrics: dict[str, Any] = {"time": written[0] if len(written) == 1 else written}
    if first.style == "each":
        metrics["each_rank"] = True
    if first.style == "steps":
        ticks_of_run = first.marks[0].ticks
        step = index_field(ticks_of_run[0], "step") or step_beside(ticks_of_run, first.main)
        assert step
        metrics["start"] = first_step_pattern(step, first.main.printed([step])[0].text)
    if any(job.main.has_lists for job in jobs):
        metrics["lists"] = True
    ended = sum(job.main.ends_line for job in jobs)
    if 4 * ended < len(jobs) and (len(jobs) > 1 or len(first.marks) == 1):
        metrics["complete"] = True  # the program does not end its last line, though an editor may have
    return metrics


def _entries(
    job: LogJob, timer: Timer, ticks: Mapping[Field, Tick], examples: Mapping[str, str]
) -> list[dict[str, Any]]:
    assert job.choice
    ranks = {
        field: index_field(tick, "rank", "thread") for field, tick in ticks.items() if job.style == "ranks"
    }
    entries = []
    for unit in sorted({tick.unit or "" for tick in ticks.values()}):
        fields = [field for field, tick in ticks.items() if (tick.unit or "") == unit]
        patterns = patterns_for(fields, examples, {field: rank for field, rank in ranks.items() if rank})
        if not patterns:
            return []
        for pattern in patterns:
            entry: dict[str, Any] = {"pattern": pattern}
            if unit and unit != "s":
                entry["unit"] = unit
            if job.style == "regions":
                entry["region"] = job.choice.parts[timer]
            if job.style == "cumulative":
                entry["cumulative"] = True
            labels = timer_labels(job.choice, timer, job.style == "regions")
            entries.append(entry | {"labels": labels} if labels else entry)
    return entries


def label_rules(jobs: Sequence[LogJob], examples: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the patterns of each label that a rule can give in all of the jobs that have it."""
    fields: dict[str, set[Field]] = defaultdict(set)
    for job in jobs:
        for name, label in job.labels.items():
            if label.by_rule:
                fields[name].update(label.fields)
    patterns = {name: patterns_for(fields[name], examples) for name in sorted(fields)}
    return {name: texts for name, texts in patterns.items() if texts}


def decimal_mark(jobs: Sequence[LogJob]) -> tuple[str | None, tuple[str, ...]]:
    """Return the decimal mark of times with a comma, which one file may not show, and any assumption."""
    ticks = [(job, tick) for job in jobs for mark in job.marks[:20] for tick in mark.ticks[:1]]
    fields = {(job.main.path, tick.field): job for job, tick in ticks if tick.field.kind == "number"}
    texts = [value.text for (_, field), job in fields.items() for value in job.main.printed([field])]
    if not any("," in text for text in texts):
        return None, ()
    if any(read_both(text).point is None for text in texts):
        return ",", ()
    if not all(re.fullmatch(r"\d+,\d{3}", text) for text in texts):
        return ".", ()
    # Either mark gives the same ratios. Small units are mostly printed as whole numbers.
    if all(tick.unit in SMALL_UNITS for _, tick in ticks):
        return ".", ("the comma in the times is taken to separate thousands",)
    return ",", ("the comma in the times is taken for a decimal mark",)
