"""Finds the files that are no runs of their own: a second account of a run, its parts, or a model of it."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from posixpath import basename, dirname, splitext
from statistics import median

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import is_implementation
from perflake.ingest.infer.results import Result

_CLOSE = 1.25  # a script's clock also takes in the program's start


def drop_second_accounts(results: Sequence[Result]) -> None:
    """Set `ignore` on each log with one run, whose folder holds the same run as another kind of file."""
    folders: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        folders[dirname(result.path)].append(result)
    for members in folders.values():
        first, *others = sorted(members, key=_standing)
        if len(others) > 4 or len(first.reading.runs) != 1:
            continue
        for other in others:
            is_free = other.stated.ignore is None and not other.stated.metrics
            if (
                is_free
                and _is_a_note(other)
                and other.reading.family != first.reading.family
                and _agree(first, other)
            ):
                other.change(ignore=f"it times the same run as {first.path}")


def drop_second_clocks(results: Sequence[Result]) -> None:
    """Set `ignore` on one of two kinds of file that go in pairs, if one always times a little more.

    They are then two clocks around the same run, as a program's own and that of its script are.
    """
    runs = [result for result in results if len(result.reading.runs) == 1 and result.reading.runs[0].time_s]
    for place_of in (dirname, _without_suffix):
        places: dict[str, list[Result]] = defaultdict(list)
        for result in [result for result in runs if not result.reading.settings.ignore]:
            places[place_of(result.path)].append(result)
        pairs: dict[Hashable, list[list[Result]]] = defaultdict(list)
        for members in places.values():
            pair = sorted(members, key=lambda result: repr(result.reading.family))
            if len(pair) == 2 and _may_be_one_run(*pair):
                pairs[pair[0].reading.family, pair[1].reading.family].append(pair)
        for alike in filter(_are_two_clocks, pairs.values()):
            kept = max((0, 1), key=lambda side: _standing_of_a_clock([pair[side] for pair in alike]))
            for pair in alike:
                second = pair[1 - kept]
                if second.may_be_left_out:
                    second.change(ignore=f"it times the same run as {pair[kept].path}")


def _without_suffix(path: str) -> str:
    return splitext(path)[0]


def _may_be_one_run(one: Result, other: Result) -> bool:
    """Return whether two files are of different kinds, and differ in no word for an implementation."""
    own_words = set(words.split(basename(one.path))) ^ set(words.split(basename(other.path)))
    return one.reading.family != other.reading.family and not is_implementation(tuple(own_words))


def _are_two_clocks(pairs: Sequence[list[Result]]) -> bool:
    """Return whether the times of each pair lie closer to each other than those of different pairs do."""
    times = [(_time_of(one), _time_of(other)) for one, other in pairs]
    gaps = sorted(one - other for one, other in times)
    is_one_way = min(sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)) <= len(gaps) // 10
    is_close = median(max(pair) / min(pair) for pair in times) < _CLOSE
    span_s = max(map(min, times)) - min(map(min, times))
    # Equal times make one file a copy, which is judged by its labels.
    step_s = max(result.reading.runs[0].resolution_s for result in pairs[0])
    return len(pairs) > 2 and is_one_way and is_close and step_s < abs(median(gaps)) < span_s / 4


def _time_of(result: Result) -> float:
    return result.reading.runs[0].time_s or 0.0


def _standing_of_a_clock(files: Sequence[Result]) -> tuple[bool, bool, float]:
    """A built-in format's file holds more than its time. Otherwise the longer time is the whole."""
    return files[0].reading.is_of_a_known_format, not _is_a_note(files[0]), sum(map(_time_of, files))


def drop_joined_accounts(results: Sequence[Result]) -> None:
    """Set `ignore` on a table that only joins the second accounts of runs, each of which is left out."""
    seconds = {
        (result.reading.family, run.time_s, *run.labels.items()): result
        for result in results
        if result.reading.settings.ignore and result.reading.is_table
        for run in result.reading.runs[:1]
    }
    for result in results if seconds else ():
        timed = [run for run in result.reading.runs if run.time_s]
        twins = [seconds.get((result.reading.family, run.time_s, *run.labels.items())) for run in timed]
        found = [twin for twin in twins if twin]
        is_free = result.stated.ignore is None and not result.stated.columns
        if is_free and not result.reading.settings.ignore and len(found) == len(timed) > 2:
            result.change(ignore=f"it repeats the times in {found[0].path} and other files")


def drop_logs_of_parts(results: Sequence[Result]) -> None:
    """Set `ignore` on each log without a total, if a file of the same name has the run, as run.json may."""
    wholes = {splitext(result.path)[0]: result for result in results if not result.reading.lacks_total}
    for result in results:
        whole = wholes.get(splitext(result.path)[0])
        if whole and result.reading.lacks_total and result.stated.ignore is None:
            result.change(ignore=f"it times parts of the run in {whole.path}")


def drop_models(results: Sequence[Result]) -> None:
    """Set `ignore` on each file whose name says that its times were worked out, and not measured."""
    for result in results:
        phrase = words.split(basename(result.path))
        if result.may_be_left_out and words.has(phrase, "model") and not words.has(phrase, "measured"):
            result.change(ignore="its name says that its times were not measured")


def drop_derived_twins(results: Sequence[Result]) -> None:
    """Set `ignore` on speedups_omp.csv beside timings_omp.csv, if both have the same header."""
    timed = {_without_kind(r.path): r for r in results if _is_called(r.path, "time", but="derived")}
    for result in results:
        is_derived = result.reading.is_table and _is_called(result.path, "derived", but="time")
        twin = timed.get(_without_kind(result.path)) if is_derived else None
        if twin and result.may_be_left_out and twin.reading.family == result.reading.family:
            result.change(ignore=f"its name says that it is derived from {twin.path}")


def _is_called(path: str, kind: str, but: str) -> bool:
    phrase = words.split(basename(path))
    return words.has(phrase, kind) and not words.has(phrase, but)


def _without_kind(path: str) -> tuple[str, ...]:
    return dirname(path), *words.without(words.split(basename(path)), "time", "derived")


def _is_a_note(result: Result) -> bool:
    """Return whether a file's name says that it is about a run, and names no variant or count."""
    phrase = words.split(basename(result.path))
    return words.has(phrase, "note") and not words.without(phrase, "note", "noise", "derived")


def _standing(result: Result) -> tuple[bool, str]:
    return _is_a_note(result), result.path


def _agree(first: Result, other: Result) -> bool:
    own = _time_of(first)
    return any(run.time_s and own / _CLOSE <= run.time_s <= own * _CLOSE for run in other.reading.runs[:4])
