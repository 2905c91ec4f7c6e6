"""Columns of times whose headers differ in a number: a count of workers, a size or a repetition."""

import re
from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple

from perflake.ingest.infer import words
from perflake.ingest.infer.tables import timers
from perflake.ingest.infer.tables.counts import label_in
from perflake.ingest.infer.tables.facts import (
    HEADER_WORDS,
    IMPLEMENTATIONS,
    ColumnFacts,
    are_alike,
    are_consecutive,
    are_counts,
    is_sum,
    ratios,
)
from perflake.ingest.infer.tables.plan import TablePlan
from perflake.ingest.infer.tables.variant_columns import Wide, variant_groups

_NUMBER = re.compile(r"\d+(?:[.,^x×] ?\d+)*(?: ?[kKMG]i?B?(?![A-Za-z]))?")
_UNIT_IN_BRACKETS = re.compile(r"[(\[][^\d()\[\]]*[)\]]")


class _Numbered(NamedTuple):
    """A column whose header holds one number, such as `omp 4 threads`."""

    column: ColumnFacts
    number: str
    stem: tuple[str, ...]  # the other words


def with_siblings(candidates: list[ColumnFacts], possible: list[ColumnFacts]) -> list[ColumnFacts]:
    """Return the candidates with each column whose header differs from two of theirs only in its number."""
    stems = Counter(member.stem for member in map(_numbered, candidates) if member)
    members = filter(None, map(_numbered, possible))
    return candidates + [m.column for m in members if stems[m.stem] > 1 and m.column not in candidates]


def _numbered(column: ColumnFacts) -> _Numbered | None:
    header = _UNIT_IN_BRACKETS.sub("", column.title)
    matches = list(_NUMBER.finditer(header))
    if not matches or header.startswith("column_"):
        return None
    # In `8 threads, 30 atoms` the count's word is not that of the last number.
    is_a_size = words.has(words.split(header[matches[-1].end() :]), "size")
    counts = [m for m in matches[:-1] if words.label_of(_next_word(header, m.end()))]
    own = counts[0] if counts and is_a_size else matches[-1]
    stem = words.split(header[: own.start()] + " " + header[own.end() :])
    return _Numbered(column, own[0].removesuffix(".0"), stem)


def _next_word(header: str, start: int) -> tuple[str, ...]:
    return words.split(header[start : start + 40])[:1]  # A damaged header may have thousands of numbers.


def _parted_size(stem: tuple[str, ...]) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return a stem without an ending such as `30 atoms`, and the label that this gives."""
    if len(stem) > 2 and stem[-2].isdigit() and words.has(stem[-1:], "size"):
        return stem[:-2], {f"problem.{stem[-1]}": stem[-2]}
    return stem, {}


def by_numbers(plan: TablePlan, candidates: list[ColumnFacts]) -> Wide:
    if any(timers.is_high_percentile(column) for column in candidates):
        return {}
    by_stem: dict[tuple[str, ...], list[_Numbered]] = defaultdict(list)
    headers = {column.header for column in candidates}
    # Of columns with one name, the reader numbers all but the first.
    firsts = [
        _Numbered(c, "1", words.split(_UNIT_IN_BRACKETS.sub("", c.title)))
        for c in candidates
        if f"{c.header} #2" in headers and not _numbered(c)
    ]
    for member in _with_first_stem([*firsts, *filter(None, map(_numbered, candidates))]):
        # `1 thread` and `2 threads` are one series.
        by_stem[tuple(words.COUNT_WORDS.get(word, word) for word in member.stem)].append(member)
    series = [members for members in by_stem.values() if len({member.number for member in members}) > 1]
    series = [members for members in series if not _is_a_phase(members, series)]
    if any(map(plan.varies_within_a_file, candidates)):  # Beside times, a fixed T1 and T2 are settings.
        series = [
            own
            for own in series
            if len("".join(own[0].stem)) > 1 or any(plan.varies_within_a_file(m.column) for m in own)
        ]
    if not series:
        return {}
    in_series = [member.column for members in series for member in members]
    phases = [member.column for members in by_stem.values() if len(members) > 1 for member in members]
    rest = [column for column in candidates if column not in in_series and column not in phases]
    wide: Wide = {}
    for members in series:
        label = _meaning(plan, members, rest, len(series) > 1)
        if label is None:
            return {}
        if label.partition(".")[2] in {column.name.casefold() for column in plan.columns}:
            label += "_of_column"  # The rows have a label of that name.
        stem, size = _parted_size(members[0].stem)
        variant = _series_name(stem, keep_hints=len(series) > 1)
        for member in members:
            wide[member.column] = {label: member.number} | size | ({"variant": variant} if variant else {})
    taken = {labels.get("variant") for labels in wide.values()}
    for variant, columns in variant_groups(rest).items():
        if variant and variant not in taken and (choice := timers.whole_run(columns, [])):
            wide[choice[0]] = {"variant": variant}
    return wide


def _with_first_stem(members: list[_Numbered]) -> list[_Numbered]:
    """In `threads 1, 2, 4`, the first header names them all."""
    if len(members) > 2 and words.label_of(members[0].stem) and not any(m.stem for m in members[1:]):
        return [member._replace(stem=members[0].stem) for member in members]
    return members


def _is_a_phase(members: list[_Numbered], series: list[list[_Numbered]]) -> bool:
    """Return whether a series is of a phase. An `mpi_time` that is 0 on one rank is time spent in MPI."""
    column = members[0].column
    is_in_mpi = "mpi" in column.words and column.levels[0] == 0 and len(series) > 1
    return column.has("phase") or is_in_mpi


def _meaning(
    plan: TablePlan, members: list[_Numbered], rest: list[ColumnFacts], has_peers: bool
) -> str | None:
    """Return the label that the numbers of a series of headers are values of."""
    stem, columns = members[0].stem, [member.column for member in members]
    are_whole = all(member.number.isdecimal() and len(member.number) < 10 for member in members)
    levels = sorted(float(member.number) for member in members) if are_whole else []
    named = next(filter(None, (words.COUNT_WORDS.get(word) for word in stem)), None)
    if not stem and not named:
        named = _named_in_corner(plan)
    counts_up = bool(levels) and are_consecutive(levels)
    if counts_up and (named == "repetition" or set(stem) & set(HEADER_WORDS["counter"])):
        return "repetition"
    if levels and named and named != "repetition":
        are_ids = levels[0] > 256 and levels[1] == levels[0] + 1  # such as those of a process's threads
        return None if plan.column_with(named) or are_ids else named
    # A half, a quarter and an eighth of a serial time add up to it too.
    if any(is_sum(column, columns) and not column.has("serial") for column in rest):
        return None
    if counts_up and are_alike(columns) and (plan.counts or len(levels) > 2 or rest):
        return "repetition"
    if stem[-1:] in (("v",), ("version",)):
        return None
    # In `mpi opt 16` the word names an optimised variant, and the number is no level of optimisation.
    settings = words.without(stem, "implementation") if max(levels, default=0) > 3 else stem
    for kind, prefix in (("option", "options"), ("size", "problem")):
        if name := words.only(settings, kind):
            return f"{prefix}.{name[0]}"
    is_part = bool(_series_name(stem, keep_hints=False)) and not has_peers
    if counts_up and (is_part or plan.counts or len(levels) < 3):
        return None  # such as `level 1` and `level 2`
    if counts_up and min(median(ratios(column, columns[0]) or [1]) for column in columns) > 0.7:
        return None  # They may be noisy repetitions.
    return _unnamed_meaning(plan, stem, columns, levels)


def _unnamed_meaning(
    plan: TablePlan, stem: tuple[str, ...], columns: list[ColumnFacts], levels: list[float]
) -> str | None:
    """Return `workers` for numbers that look like counts where no column has them, and otherwise a size."""
    if not are_counts(levels) or (plan.around.is_on_gpu and not plan.around.counted):
        return "problem.size"
    hints = [words.COUNT_HINTS[word] for word in stem if word in words.COUNT_HINTS and len(word) > 1]
    label = hints[0] if hints else plan.around.counted or "workers"
    if plan.counts:
        return label if hints and not plan.column_with(label) else "problem.size"
    # Rows that look like counts too leave open which is which.
    keys = [column for column in plan.free if column.looks_like_counts and not column.has("size")]
    is_falling = median(ratios(columns[-1], columns[0]) or [1]) < 1
    is_usual = stem == ("t",)  # T(p), as textbooks write it
    return label if is_falling or is_usual or not [key for key in keys if key not in columns] else None


def _named_in_corner(plan: TablePlan) -> str | None:
    """Return the count that a corner such as `size \\ threads` names for the columns."""
    corner = plan.columns[0]
    parts = re.split(r"\s*[\\/|]\s*", corner.header)
    if len(parts) == 2:
        return label_in(words.split(parts[1]))
    return label_in(corner.words) if not corner.is_numeric else None


def _series_name(stem: tuple[str, ...], keep_hints: bool) -> str:
    name = [word for word in timers.subject(ColumnFacts(" ".join(stem), [])) if word not in words.COUNT_WORDS]
    name = [
        word
        for word in name
        if words.has([word], *IMPLEMENTATIONS)
        or not (word in HEADER_WORDS["counter"] or words.has([word], "size", "option"))
    ]
    if not keep_hints:
        name = [word for word in name if word not in words.COUNT_HINTS or words.has([word], *IMPLEMENTATIONS)]
    return "_".join(name)
