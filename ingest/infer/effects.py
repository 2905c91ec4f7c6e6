"""Notices from their times that runs with equal labels differ in something that no label holds."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations, pairwise
from statistics import median

from perflake.ingest.infer import values, words
from perflake.ingest.infer.logs.wording import NO_UNIT
from perflake.ingest.infer.model import Finding
from perflake.ingest.infer.results import Point, Result, point_of, problem_of, runs_by, series_of, workers_of

Wording = frozenset[str]
_RunsByNumber = dict[tuple[str, Point], dict[str, list[tuple[float, Result]]]]  # by line and point, then text
_LEAST_EFFECT = 1.15  # at most points
_LEAST_STEADY_EFFECT = 1.05  # at every point
_MOST_SUPERLINEAR = 20  # Caches explain a factor of a few.
_MOST_BESIDE_A_COMPLAINT = 1.5
_LEAST_NUMBER_EFFECT = 1.3
_MOST_WORDINGS = 12
_LEAST_TURN_EFFECT = 1.5
_LEAST_SWEEP_EFFECT = 1.25
_LEAST_UNIT_EFFECT = 200


def separate_unlike_texts(results: Sequence[Result]) -> None:
    """Give logs an option if their words differ and their times do too, as after another compiler flag."""
    wordings = {
        r: frozenset(words.without(r.reading.wording, "calendar")) for r in results if r.reading.wording
    }
    times: dict[Point, dict[Wording, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result, wording in wordings.items():
        for run in result.runs():
            if run.time_s and not result.stated.repeated:
                times[point_of(run.labels)][wording].append(run.time_s)
    ratios: dict[tuple[Wording, Wording], list[float]] = defaultdict(list)
    for own in times.values():
        for one, other in combinations(sorted(own, key=sorted), 2) if len(own) <= _MOST_WORDINGS else ():
            ratios[one, other].append(median(own[one]) / median(own[other]))
    telling: set[str] = set()
    for (one, other), own_ratios in ratios.items():
        usual = median(own_ratios)
        if _is_steady(own_ratios) or (len(own_ratios) > 1 and max(usual, 1 / usual) > _LEAST_EFFECT):
            telling |= one ^ other
    for result, wording in wordings.items():
        if wording & telling:
            result.labels["options.text"] = "_".join(sorted(wording & telling))
            result.findings.append(
                Finding.of_label("options.text", "the logs' words", "the times differ with them")
            )


def refuse_unexplained_numbers(results: Sequence[Result]) -> None:
    """Ask about runs with equal labels whose times follow a number in their logs that is no label."""
    points: _RunsByNumber = defaultdict(lambda: defaultdict(list))
    tallies: Counter[tuple[str, str]] = Counter()
    for result in results:
        for line, texts in result.reading.unexplained.items() if not result.stated.repeated else ():
            for run, text in zip(result.runs(), texts, strict=False):
                tallies[line, text] += 1
                if run.time_s:
                    points[line, point_of(run.labels)][text].append((run.time_s, result))
    steady = _with_steady_effects(points)
    for (line, _), by_text in points.items():
        # A setting recurs, and a result mostly does not. A few odd runs hardly move a median.
        runs = sum(map(len, by_text.values()))
        usual = [own for text, own in by_text.items() if tallies[line, text] > 1]
        levels = [median(time_s for time_s, _ in own) for own in usual]
        is_split = len(usual) > 1 and 4 * max(map(len, usual)) <= 3 * runs
        effect = _LEAST_EFFECT if all(map(values.is_round, by_text)) else _LEAST_NUMBER_EFFECT
        if is_split and (line in steady or max(levels) > effect * min(levels)):
            for result in {result for own in by_text.values() for _, result in own}:
                result.ask(
                    f"its times follow the number in the line {line}. Make that a label with a "
                    "`metrics.labels` rule in perflake.toml, or set `repeated = true` there"
                )


def _with_steady_effects(points: _RunsByNumber) -> set[str]:
    """Return the lines one of whose two numbers goes with the slower runs at every point."""
    ratios: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for (line, _), by_text in points.items():
        if len(by_text) == 2:
            first, second = (median(time_s for time_s, _ in by_text[text]) for text in sorted(by_text))
            ratios[line, *sorted(by_text)].append(first / second)
    return {line for (line, *_), own in ratios.items() if _is_steady(own)}


def _is_steady(ratios: Sequence[float]) -> bool:
    return len(ratios) > 2 and max(min(ratios), 1 / max(ratios)) > _LEAST_STEADY_EFFECT


def _unnumbered_times(result: Result) -> dict[Point, list[float]]:
    """Return a log's times at each point, if neither it nor the user calls them repetitions."""
    are_commands_apart = result.reading.commands > 1 and "benchmark" not in result.labels
    if result.reading.is_table or result.stated.repeated or are_commands_apart:
        return {}
    times = defaultdict(list)
    for run in result.runs():
        if run.time_s and "repetition" not in run.labels:
            times[point_of(run.labels)].append(run.time_s)
    return times


def _levels(rows: Sequence[list[float]]) -> list[float]:
    """Return for each place in these equally long rows how its times compare with their rows' medians."""
    medians = list(map(median, rows))
    return [
        median(time_s / usual for time_s, usual in zip(column, medians, strict=True))
        for column in zip(*rows, strict=True)
    ]


def refuse_unlike_turns(results: Sequence[Result]) -> None:
    """Ask about logs whose second time is always unlike their first, as those of two phases are."""
    series: dict[tuple[Hashable, int], list[tuple[Result, list[float]]]] = defaultdict(list)
    for result in [result for result in results if not result.reading.has_faults]:
        for own in _unnumbered_times(result).values():
            series[result.reading.family, len(own)].append((result, own))
    for (_, turns), members in series.items():
        if turns < 2 or len(members) < 3:
            continue
        levels = _levels([own for _, own in members])
        # A slow first run is a cold start, which moves the median only where there are two runs.
        slowest = max(levels[1:] if turns > 2 else levels)
        effect = _LEAST_TURN_EFFECT if turns > 3 else _LEAST_SWEEP_EFFECT
        if slowest > effect * min(levels):
            reason = (
                f"{turns} times have equal labels, but differ in the same way in each log. Name them with "
                "`order` in perflake.toml, or set `repeated = true` there if they are repetitions"
            )
            for result, _ in members:
                result.ask(reason)


def separate_whole_sweeps(results: Sequence[Result]) -> None:
    """Give a label to files that each hold the same sweep, if one is slower than another all along it."""
    files: dict[frozenset[Point], dict[Result, dict[Point, float]]] = defaultdict(dict)
    for result in results:
        if not result.stated.repeated and not result.is_named_by_user:
            runs = runs_by([result], point_of)
            times = {point: median(run.time_s or 0.0 for _, run in own) for point, own in runs.items()}
            if len(times) > 2 and all(times.values()) and "repetition" not in result.labels:
                files[frozenset(times)][result] = times
    for points, alike in files.items():
        levels = _levels([[times[point] for times in alike.values()] for point in points])
        if _is_split(levels) or (len(levels) < 4 and max(levels) > _LEAST_SWEEP_EFFECT * min(levels)):
            # Where a file has its own baseline, no other file's may take its place.
            has_variants = len({dict(point).get("variant") for point in points}) > 1
            label = "problem.sweep" if has_variants else "options.sweep"
            for result, name in zip(alike, _distinct_parts([result.path for result in alike]), strict=True):
                result.labels[label] = name
                result.findings.append(Finding.of_label(label, "the path", "its times differ at all points"))


def _is_split(levels: list[float]) -> bool:
    """Return whether sweeps lie far apart. One odd sweep among several hardly moves a median."""
    levels = sorted(levels)
    if len(levels) < 3:
        return levels[-1] > _LEAST_SWEEP_EFFECT * levels[0]
    return min(levels[-2] / levels[0], levels[-1] / levels[1]) > _LEAST_SWEEP_EFFECT


def _distinct_parts(paths: list[str]) -> list[str]:
    """Return of each path the names of the folders and the file that are not in all of them."""
    shared = set.intersection(*(set(path.split("/")) for path in paths))
    return ["/".join(part for part in path.split("/") if part not in shared) or path for path in paths]


def refuse_unlike_sweeps(results: Sequence[Result]) -> None:
    """Ask about a sweep whose later jobs are all faster or all slower, as after an edit of the program."""
    points: dict[Point, dict[Result, list[float]]] = defaultdict(dict)
    for result in [result for result in results if not result.reading.has_faults]:
        for point, own in _unnumbered_times(result).items():
            points[point][result] = own
    series: dict[tuple[Point, int], list[dict[Result, list[float]]]] = defaultdict(list)
    for point, files in points.items():
        series[series_of(dict(point)), len(files)].append(files)
    for (_, sweeps), members in series.items():
        if sweeps < 2 or len(members) < 3:
            continue
        # The files are in the order of their paths, which is that of their job ids or dates.
        if not _is_split(_levels([list(map(median, files.values())) for files in members])):
            continue
        for result in {result for files in members for result in files}:
            result.ask(
                f"{sweeps} jobs have each point, but differ in the same way at all points. Label them under "
                "[[files]] in perflake.toml, or set `repeated = true` there if they are repetitions"
            )


def refuse_leaps(results: Sequence[Result]) -> None:
    """Ask about a log whose time no number of workers explains, as that of a run which gave up early."""
    series: dict[Point, dict[int, list[tuple[float, Result]]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        runs = [run for run in result.runs() if run.time_s]
        if not result.reading.is_table and len({point_of(run.labels) for run in runs}) == 1:
            workers = workers_of(runs[0].labels)
            cost_s = workers * median(max(run.time_s or 0.0, run.resolution_s) for run in runs)
            series[series_of(runs[0].labels)][workers].append((cost_s, result))
    for by_workers in series.values():
        costs = {workers: median(cost_s for cost_s, _ in own) for workers, own in sorted(by_workers.items())}
        for fewer, more in pairwise(costs):
            said = [{word for _, r in by_workers[own] for word in r.reading.wording} for own in (fewer, more)]
            complains = words.has(said[1] - said[0], "complaint")
            if costs[fewer] > (_MOST_BESIDE_A_COMPLAINT if complains else _MOST_SUPERLINEAR) * costs[more]:
                usual = median(costs.values())
                odd = fewer if costs[fewer] / usual > usual / costs[more] and not complains else more
                for _, result in by_workers[odd]:
                    result.ask(
                        f"the time falls far more from {fewer} to {more} workers than these explain. "
                        "If its run is sound, set `unsettled = false` in perflake.toml"
                    )


def refuse_unlike_units(results: Sequence[Result]) -> None:
    """Ask about variants whose times are as far apart as two units are, if a timer of theirs names none."""
    timed = [result for result in results if not words.has(words.split(result.path), "accelerator")]
    for members in runs_by(timed, problem_of).values():
        times: dict[Hashable, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        for result, run in members:
            if run.time_s and not result.reading.is_table:
                times[result.reading.family][workers_of(run.labels)].append(run.time_s)
        levels = [median(by_workers[min(by_workers)]) for by_workers in times.values()]
        if len(levels) > 1 and max(levels) > _LEAST_UNIT_EFFECT * min(levels):
            for result in {result for result, _ in members if NO_UNIT in result.reading.settings.assumed}:
                result.ask(
                    "its timer names no unit, and another program's times are hundreds of times apart. Give "
                    "`metrics.time` a unit in perflake.toml, or set `unsettled = false` there for seconds"
                )
