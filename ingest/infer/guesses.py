"""Second thoughts about the files whose numbers nothing calls a time, once their labels are known."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from posixpath import dirname
from statistics import median

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import is_implementation
from perflake.ingest.infer.model import FileReading
from perflake.ingest.infer.results import Result, workers_of
from perflake.ingest.infer.series import gains
from perflake.ingest.infer.values import HARDWARE

_BARE = "it holds bare numbers. If they are times, say so in perflake.toml: metrics.time = '^(\\S+)$'"
_LEAST_GAIN = 1.5
_MOST_SCATTER = 100  # of repetitions; errors and residuals have more


def doubt_unnamed_times(results: Sequence[Result]) -> None:
    """Keep such numbers only where the path, a speedup or the counts beside them show that they are times."""
    families: dict[Hashable, list[Result]] = defaultdict(list)
    for result in results:
        if result.reading.is_unnamed:
            families[result.reading.family].append(result)
    unproven = []
    for family in families.values():
        fall = _fall_as_times(family)
        for result in family:
            phrase = words.split(result.path)
            is_called = words.has(phrase, "time")
            is_shown = is_called or fall or result.reading.has_speedups or _is_a_run_by_its_name(result)
            if words.has(phrase, "derived") or not is_shown:
                unproven.append(result)
            elif not is_called and not result.reading.is_table:
                kind = "bare" if result.reading.is_bare else "unnamed"
                result.assume(f"the {kind} numbers in the file are taken for times")
    for result in unproven:
        # Beside files with times, the numbers among another file's words are seldom worth a question.
        is_asked = len(unproven) == len(results) or not result.reading.wording or _is_a_sweep(result)
        is_asked &= not (result.reading.is_bare and result.reading.may_be_data)
        _leave_unread(result, (result.reading.if_unnamed or _BARE) if is_asked else None)


def _is_a_run_by_its_name(result: Result) -> bool:
    """Return whether a file holds nothing but numbers, and its path names a count or a variant for them."""
    if not result.reading.is_bare or result.reading.wording or result.reading.may_be_data:
        return False
    times = [run.time_s or 0.0 for run in result.reading.runs]
    is_variant = is_implementation(words.split(result.path)) and max(times) < 4 * min(times)
    is_counted = any(label in HARDWARE for label in result.labels)
    return is_variant or (is_counted and max(times) <= _MOST_SCATTER * min(times))


def _fall_as_times(family: Sequence[Result]) -> bool:
    """Return whether one kind of number falls as workers are added, which no rate and no result does."""
    runs = [run for result in family for run in result.runs() if run.time_s]
    if len({workers_of(run.labels) for run in runs}) < 3 or any(r.reading.lacks_total for r in family):
        return False
    is_an_efficiency = max(run.time_s or 0.0 for run in runs) in (1, 100)
    return not is_an_efficiency and median(gains(runs) or [1]) > _LEAST_GAIN


def drop_strays(results: Sequence[Result]) -> None:
    """Beside real timers, a file like no other is no run if little in it or its name says that it is one."""
    siblings = Counter(result.reading.family for result in results)
    has_timers = not all(result.reading.is_doubtful for result in results)
    for result in results:
        is_sweep = _is_a_sweep(result)
        is_named = is_implementation(words.split(result.path)) or set(HARDWARE) & set(result.labels)
        is_stray = (has_timers and siblings[result.reading.family] == 1) or result.reading.is_in_a_comment
        if result.reading.is_doubtful and is_stray and not (is_sweep or is_named):
            _leave_unread(result, result.reading.if_unnamed)


def drop_times_of_jobs(results: Sequence[Result]) -> None:
    """A scheduler's time covers all that a job ran, so it stands for a run only where no other file does."""
    others = Counter(dirname(result.path) for result in results if not result.reading.is_of_a_job)
    for result in results:
        # Without a count, it belongs to no series of its own either.
        is_stray = others and result.worker_counts() == {1} and not set(HARDWARE) & set(result.labels)
        if result.reading.is_of_a_job and (others[dirname(result.path)] or is_stray):
            _leave_unread(result, None)


def _is_a_sweep(result: Result) -> bool:
    return len(result.worker_counts()) > 1


def _leave_unread(result: Result, question: str | None) -> None:
    result.reading = FileReading(result.path, None, question=question, is_table=False)
