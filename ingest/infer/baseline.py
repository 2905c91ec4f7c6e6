"""Names the baseline: the one serial variant of a benchmark."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import is_implementation
from perflake.ingest.infer.model import Finding, SampledRun
from perflake.ingest.infer.paths.naming import is_baseline
from perflake.ingest.infer.results import Result, problem_of, workers_of
from perflake.ingest.infer.values import HARDWARE

Members = list[tuple[Result, SampledRun]]


def name_baselines(results: Sequence[Result]) -> None:
    """Give a baseline to each file whose problem a serial variant has solved too."""
    benchmarks: dict[str, dict[str, Members]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        _one_worker_for_serial_timers(result)
        for run in result.runs():
            benchmarks[run.labels.get("benchmark", result.path)][run.labels.get("variant", "")].append(
                (result, run)
            )
    chosen: dict[Result, set[str]] = defaultdict(set)
    for variants in benchmarks.values():
        _share_the_one_problem(variants)
        _check_stated(variants)
        names = _candidates(variants)
        if len(names) > 1:
            for result in {
                result
                for name in names
                for result, _ in variants[name]
                if "baseline" not in result.own_names()
            }:
                listed = ", ".join(map(repr, names))
                result.questions.append(
                    f"{listed} could each be the baseline, so none is. "
                    f"Choose with: --set {shlex.quote(f'baseline={names[0]}')}"
                )
        elif names:
            for result in _comparable(names[0], variants):
                chosen[result].add(names[0])
    for result, baselines in chosen.items():
        if len(baselines) == 1 and "baseline" not in result.own_names():
            result.labels["baseline"] = name = baselines.pop()
            result.findings.append(
                Finding("baseline", name, "its name says that it is the serial or plain variant")
            )
            result.assume(f"the baseline is {name!r}, by its name")


def _share_the_one_problem(variants: dict[str, Members]) -> None:
    """Where the others all solve one problem, a serial run that does not state its size has solved that."""
    serial = [name for name in variants if is_baseline(words.split(name))]
    if len(serial) != 1:
        return
    members = variants[serial[0]]
    own = {problem_of(run.labels) for _, run in members}
    theirs = {problem_of(run.labels) for name in variants.keys() - serial for _, run in variants[name]}
    if len(own) != 1 or len(theirs) != 1 or any(result.is_named_by_user for result, _ in members):
        return
    stated, whole = dict(own.pop()), dict(theirs.pop())
    lacking = {name: text for name, text in whole.items() if name not in stated}
    states_size = any(name.startswith("problem.") for name in stated) or "problem.scaling" in lacking
    if lacking and not states_size and stated.items() <= whole.items():
        for turn, (result, run) in enumerate(members):
            result.labels |= lacking
            result.assume("the serial run states no size, and is taken to have the only one of the others")
            members[turn] = result, run._replace(labels=run.labels | lacking)


def _candidates(variants: dict[str, Members]) -> list[str]:
    """Return the variants that could be the baseline. A plain "serial" comes before "serial blocked"."""
    if len(variants) < 2:
        return []
    phrases = {name: words.split(name) for name in sorted(variants)}
    has_accelerator = any(words.has(phrase, "accelerator") for phrase in phrases.values())
    names = [name for name, phrase in phrases.items() if is_baseline(phrase)] or [
        name
        for name, phrase in phrases.items()
        if words.has(phrase, "reference")
        and not words.has(phrase, "accelerator", "implementation")
        and (has_accelerator or not {"cpu", "host"} & set(phrase))
        and len({workers_of(run.labels) for _, run in variants[name]}) == 1
    ]
    # Of several, one that has solved no other variant's problem is no rival.
    solved = {problem_of(run.labels) for name in variants.keys() - names for _, run in variants[name]}
    names = [
        name for name in names if any(problem_of(run.labels) in solved for _, run in variants[name])
    ] or names
    return [name for name in names if len(words.without(phrases[name], "variant")) == 1] or names


def _comparable(baseline: str, variants: dict[str, Members]) -> set[Result]:
    """Return the files to be measured against a baseline: those that are not another program's."""
    problems = {problem_of(run.labels) for _, run in variants[baseline]}
    serial_files = {result for result, _ in variants[baseline]}
    families = {result.reading.family for result in serial_files}
    units = {result.has_assumed_unit for result in serial_files}
    comparable = set()
    for name, members in variants.items():
        for result, run in members:
            if name == baseline or problem_of(run.labels) not in problems:
                continue
            own, theirs = _subject(name), _subject(baseline)
            if own and theirs and not own & theirs:
                continue  # such as gemm_seq and lu_omp
            is_counted = workers_of(run.labels) > 1 and not theirs
            is_related = is_implementation(words.split(name)) or not own or own & theirs or is_counted
            if result.reading.family in families or (is_related and units == {result.has_assumed_unit}):
                comparable.add(result)
    return comparable | serial_files if comparable else set()


def _subject(variant: str) -> set[str]:
    kinds = ("serial", "reference", "accelerator", "implementation", "variant", "noise")
    return {word for word in words.without(words.split(variant), *kinds) if not word.isdigit()}


def _check_stated(variants: dict[str, Members]) -> None:
    for members in variants.values():
        for result, run in members[:1]:
            stated = run.labels.get("baseline")
            if stated and stated not in variants and any(variants):
                listed = ", ".join(map(repr, sorted(filter(None, variants))[:8]))
                result.questions.append(
                    f"the baseline {stated!r} is no variant's name. The variants are {listed}"
                )


def _one_worker_for_serial_timers(result: Result) -> None:
    """A log that also times the serial variant names the counts of the parallel one."""
    metrics = result.reading.settings.metrics
    counts = {name: "1" for run in result.runs() for name in run.labels if name in HARDWARE}
    if not counts or not isinstance(metrics.get("time"), list):
        return

    def with_counts(labels: dict[str, str]) -> dict[str, str]:
        return labels | counts if words.is_serial(labels.get("variant", "")) else labels

    rules: list[Any] = [
        rule | {"labels": with_counts(rule["labels"])}
        if isinstance(rule, dict) and "labels" in rule
        else rule
        for rule in metrics["time"]
    ]
    if rules != metrics["time"]:
        result.reading.runs = [run._replace(labels=with_counts(run.labels)) for run in result.reading.runs]
        order = {
            name: [run.labels.get(name, "") for run in result.reading.runs] if name in counts else texts
            for name, texts in result.reading.settings.order.items()
        }
        result.change(metrics=metrics | {"time": rules}, order=order)
