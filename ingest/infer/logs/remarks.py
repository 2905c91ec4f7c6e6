"""Keeps the runs of one log apart where words that no label holds differ between them in a regular way."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from statistics import median

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import words_in
from perflake.ingest.infer.logs.jobs import LogJob, Run, TextLabel, repeated_runs

OPTIMISATION = re.compile(r"(?<= -)O\d\b")  # a compiler's flag, whose digit a template lacks
_PROGRAM = re.compile(r"^(?:[$+>] )?\./([\w.-]+)$")
_WORD = re.compile(r"(?![eE][-+]\d)[^\W\d_]+")  # and no exponent
_NAME = re.compile(r"(?<!\d)[^\W\d_]+\d*|\d+[^\W\d_]+(?=\.[a-z])")  # such as v2, or 500seqs in a file's name
_WHOLE_SETTING = re.compile(r"\b[^\W\d]\w* ?[:=] ?-?\d+(?=(?:\.0*)?(?![\w.,:]))")
_SETTING = re.compile(r"^\W*[^\W\d][\w ]*[:=] *[\d.eE+-]+$")
_RULE = re.compile(r"\s*[-=*#~_+]{5,}\s*")
_RUN_NUMBERS = {
    "seed",
    "test",
    "i",
    *(word for word, label in words.COUNT_WORDS.items() if label == "repetition"),
}
_PLACES = {"host", "hostname", "node", "nodes", "nodelist", "machine", "processor", "on", "at", "from"}
_SUMMARIES = {"average", "avg", "mean", "median", "summary"}
_OVER = {"done", "finished", "complete", "completed", "after", "end"}
_DISTANCES = (0, *range(-1, -25, -1), 1, 2, 3)  # of a line from its run's timer
_LEAST_EFFECT = 1.1  # of a remark that may only say where or when a run was repeated
_MOST_WORDS = 4  # in a label

Remarks = dict[Run, tuple[str, ...]]


def label_remarks(jobs: Sequence[LogJob]) -> None:
    """Add a label if these logs have several runs for a point, which always differ in the same words."""
    points = repeated_runs(jobs)
    if len(points) < 2:
        return
    remarks = _in_one_place(jobs, points)
    if remarks:
        _add_label(jobs, remarks)
        return
    by_job: dict[int, list[list[Run]]] = defaultdict(list)
    for point in points:
        by_job[point[0][0]].append(point)
    for at, own_points in by_job.items():
        for read in (_commands, _banners, _ruled_headings) if len(own_points) > 1 else ():
            remarks = read(jobs[at], at)
            if _cross(remarks, own_points) and (
                read is _commands or _has_an_effect(jobs, remarks, own_points)
            ):
                _add_label(jobs, remarks)
                break


def label_extra_times(job: LogJob) -> None:
    """Set apart a time below a line such as "Warming up" or "Average:", where other times have none."""
    lines = sorted((n, template) for template, own in job.main.lines.items() for n, _ in own)
    kinds = []
    for earlier, mark in zip([None, *job.marks], job.marks, strict=False):
        number, template = lines[max(bisect_left(lines, (mark.line,)) - 1, 0)]
        phrase = () if "0.0" in template else words_in(template)  # Such a line has its own time.
        is_heading = (earlier.line if earlier else 0) < number < mark.line and len(phrase) <= _MOST_WORDS
        is_extra = is_heading and not _OVER & set(phrase)
        named = words.only(phrase, "warmup") or [word for word in phrase if word in _SUMMARIES]
        kinds.append(named[0] if is_extra and named else "")
    if any(kinds) and 2 * kinds.count("") > len(kinds):
        job.labels["options.heading"] = TextLabel("no repetition", [], kinds, False)


def _in_one_place(jobs: Sequence[LogJob], points: Sequence[Sequence[Run]]) -> Remarks:
    """Return the words that take turns in a line at one distance from each timer, as rows and cols may."""

    @cache
    def lines_of(at: int) -> dict[int, str]:
        taken = jobs[at].taken_lines.get(jobs[at].main.path, set())
        return {n: line for own in jobs[at].main.lines.values() for n, line in own if n not in taken}

    def reader(pattern: re.Pattern[str], distance: int) -> Callable[[Run], list[str]]:
        def read(run: Run) -> list[str]:
            marks = jobs[run[0]].marks
            line = marks[run[1]].line + distance
            is_earlier_run = run[1] > 0 and line <= marks[run[1] - 1].line
            is_later_run = distance > 0 and run[1] + 1 < len(marks) and line >= marks[run[1] + 1].line
            return [] if is_earlier_run or is_later_run else pattern.findall(lines_of(run[0]).get(line, ""))

        return read

    def matter(names: Remarks, distance: int) -> bool:
        """Return whether names tell runs apart. Those of hosts or runs must show it in the times."""
        line = {word.lower() for word in reader(_WORD, distance)(points[0][0])}
        stems = {word for name in names.values() for word in words.split(" ".join(name))}
        may_repeat = line & _PLACES or stems & _RUN_NUMBERS or words.has(stems, "noise")
        return not may_repeat or _has_an_effect(jobs, names, points)

    for pattern in (_WORD, _NAME):
        for distance in _DISTANCES:
            remarks = _differences(points, reader(pattern, distance))
            if remarks and (pattern is _WORD or matter(remarks, distance)):
                finer = _differences(points, reader(_NAME, distance))
                is_finer = len(set(finer.values())) > len(set(remarks.values()))
                return finer if is_finer and matter(finer, distance) else remarks
    # A program may repeat its settings among its results, below the time.
    places = [
        *((_SETTING, distance) for distance in range(-1, -25, -1)),
        (_WHOLE_SETTING, 1),
        (_WHOLE_SETTING, 2),
    ]
    for pattern, distance in places if len(points) > 2 else ():
        remarks = _settings(points, reader(pattern, distance))
        if remarks:
            return remarks
    return {}


def _settings(points: Sequence[Sequence[Run]], read: Callable[[Run], list[str]]) -> Remarks:
    """Return a line such as `tolerance: 1e-6`, if every point has the same few and they number no runs."""
    remarks = {run: tuple(read(run)) for point in points for run in point}
    phrase = {word for remark in remarks.values() for word in words.split(" ".join(remark))}
    numbers_runs = words.has(phrase - {"id"}, "step", "rank", "time") or phrase & _RUN_NUMBERS
    is_named = any(word != "id" and not word.isdigit() for word in phrase)
    is_setting = all(remarks.values()) and is_named and not numbers_runs
    return remarks if is_setting and _cross(remarks, points) else {}


def _differences(points: Sequence[Sequence[Run]], read: Callable[[Run], list[str]]) -> Remarks:
    """Return each run's own words in a line that is otherwise alike, if they are the same at every point."""
    remarks: Remarks = {}
    for point in points:
        lines = {run: read(run) for run in point}
        if all(len({tuple(line[end]) for line in lines.values()}) > 1 for end in (slice(1), slice(-1, None))):
            return {}
        shared = set.intersection(*map(set, lines.values()))
        for run, line in lines.items():
            own = [word for word in line if word not in shared]
            remarks[run] = tuple(
                word for word in own if not words.has([word.lower()], "calendar", "passed", "failed")
            )
        if not _cross(remarks, [points[0], point]):
            return {}
    return remarks


def _commands(job: LogJob, at: int) -> Remarks:
    """Give each run the last program or compiler's flag above it. These count whatever the times show."""
    lines = sorted(line for own in job.main.lines.values() for line in own)
    found = [
        (n, tuple(own)) for n, text in lines if (own := OPTIMISATION.findall(text) or _PROGRAM.findall(text))
    ]
    above = [found[: bisect_left(found, (mark.line + 1,))][-1:] for mark in job.marks]
    return {(at, turn): own[0][1] if own else () for turn, own in enumerate(above)}


def _banners(job: LogJob, at: int) -> Remarks:
    """Give each run the last words up to it that the log prints only once."""
    starts = [mark.line for mark in job.marks]
    above: list[dict[str, None]] = [{} for _ in range(len(starts) + 1)]
    for template, lines in job.main.lines.items():
        is_a_name = " " not in template.strip()  # In sum_1a.x, the a is no article.
        phrase = words_in(template) if is_a_name else words.without(words_in(template), "calendar", "filler")
        for number, line in lines if phrase else ():
            above[bisect_left(starts, number)] |= dict.fromkeys([*OPTIMISATION.findall(line), *phrase])
    runs = Counter(word for own in above for word in own)
    banners: Remarks = {}
    for turn, own in enumerate(above[:-1]):
        banners[at, turn] = tuple(word for word in own if runs[word] == 1) or banners.get((at, turn - 1), ())
    return banners


def _ruled_headings(job: LogJob, at: int) -> Remarks:
    """Give each run the last short line above it that stands between two ruled lines."""
    lines = {number: text for own in job.main.lines.values() for number, text in own}
    rules = {number for number, text in lines.items() if _RULE.fullmatch(text)}
    headings = sorted(n for n, text in lines.items() if {n - 1, n + 1} <= rules and _WORD.search(text))
    above = [headings[: bisect_left(headings, mark.line)][-1:] for mark in job.marks]
    return {(at, turn): tuple(lines[own[0]].split()) if own else () for turn, own in enumerate(above)}


def _cross(remarks: Remarks, points: Sequence[Sequence[Run]]) -> bool:
    """Return whether all points have the same remarks, and more than one."""
    first, *others = [{remarks[run] for run in point} for point in points]
    return len(first) > 1 and all(other == first for other in others)


def _has_an_effect(jobs: Sequence[LogJob], remarks: Remarks, points: Sequence[Sequence[Run]]) -> bool:
    """Return whether the runs with one remark are usually slower than those with another."""
    ratios: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for point in points:
        times = [jobs[at].time_of(turn) for at, turn in point]
        for run, time_s in zip(point, times, strict=True) if all(times) else ():
            ratios[remarks[run]].append(time_s / median(times))
    levels = [median(own) for own in ratios.values()]
    # The first of several may be a cold start, and one of many stands out by chance.
    return 1 < len(levels) <= len(points) and max(levels[len(levels) > 2 :]) > _LEAST_EFFECT * min(levels)


def _add_label(jobs: Sequence[LogJob], remarks: Remarks) -> None:
    distinct = set(remarks.values())
    is_enough = len({remark[:_MOST_WORDS] for remark in distinct}) == len(distinct)
    for at in {at for at, _ in remarks}:
        own = [remarks.get((at, turn), ()) for turn in range(len(jobs[at].marks))]
        names = ["_".join(remark[:_MOST_WORDS] if is_enough else remark) for remark in own]
        # A run without the word needs a label too, or the others' would seem to tell nothing apart.
        names = [name or ("plain" if (at, turn) in remarks else "") for turn, name in enumerate(names)]
        # As a part of the problem, it lets nothing be compared across what may be two inputs.
        jobs[at].labels["problem.text"] = TextLabel("named", [], names, False)
