"""Second thoughts about the workers, once all labels of the logs are known."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from perflake.ingest.infer import values, words
from perflake.ingest.infer.model import BLOCK_THREADS, Finding, SampledRun
from perflake.ingest.infer.results import Point, Result, point_of, workers_of
from perflake.ingest.infer.series import gains
from perflake.ingest.infer.tables.facts import is_on_gpu
from perflake.ingest.infer.tables.in_cells import counts_in
from perflake.ingest.infer.values import HARDWARE
from perflake.ingest.settings import NOTHING
from perflake.transforms.labels import count

_LEAST_GAIN = 1.5  # No size makes a run so much shorter as it grows.
_LEAST_GAIN_OF_NODES = 2.5  # The same ranks gain less from having more nodes to themselves.
_THREADED = {"omp", "openmp", "pthread", "pthreads", "pth", "hybrid"}
_ARGUMENT = "problem.argument"
# These names say nothing about a number. An MPI program calls its count of ranks `size`.
_VAGUE = re.compile(r"problem\.(?:argument\d*|number\d*|size|n|(?:\w+_)?(?:t|nt|p|j))")


def find_unnamed_workers(results: Sequence[Result]) -> None:
    """Where no log names a count, take for it the one vague number that runs as counts do and is no size.

    Where the logs name only ranks, such a number counts threads if it is a `t`, or the paths say OpenMP.
    """
    logs = [result for result in results if not result.reading.is_table]
    named = {label for result in logs for run in result.runs() for label in run.labels if label in HARDWARE}
    if not named <= {"ranks", "nodes"}:
        return
    if named:
        logs = [r for r in logs if _THREADED & set(words.split(r.path)) or "problem.t" in r.reading.roles]
    label = "threads" if named else "workers"
    _align_serial_arguments(logs)
    counts = unnamed_counts(logs)
    for result in logs if len(counts) == 1 else ():
        if counts[0] not in result.reading.roles:
            continue
        if is_on_gpu(words.split(result.path)):  # There it shapes a launch.
            result.rename_label(counts[0], counts[0].replace("problem.", "options."), "named")
        else:
            result.rename_label(counts[0], label, "count")
            result.assume(f"a number in the text that runs as counts do is taken for the {label}")


def _align_serial_arguments(logs: Sequence[Result]) -> None:
    """A serial program may lack the argument for the workers, and have the next one in its place."""
    serial = {result for result in logs if words.is_serial(result.path)}
    others = [result for result in logs if result not in serial]
    places = _places(unnamed_counts(others)) if serial else []
    if len(places) != 1:
        return
    last = max(place for result in others for place in _places(result.reading.roles))
    following = {text for result in others for text in result.own_values(f"{_ARGUMENT}{places[0] + 1}")}
    for result in serial:
        own = result.own_values(f"{_ARGUMENT}{places[0]}")
        if own and own <= following and not result.own_values(f"{_ARGUMENT}{last}"):
            for place in [place for place in _places(result.reading.roles)[::-1] if place >= places[0]]:
                result.rename_label(f"{_ARGUMENT}{place}", f"{_ARGUMENT}{place + 1}", "argument")


def _places(labels: Iterable[str]) -> list[int]:
    """Return the positions of the arguments among these labels, rising."""
    return sorted(int(match[1]) for name in labels if (match := re.fullmatch(rf"{_ARGUMENT}(\d+)", name)))


def unnamed_counts(logs: Sequence[Result]) -> list[str]:
    """Return the vague labels whose numbers run as counts do, and along which the times fall."""
    names = sorted({name for result in logs for name in result.reading.roles if _VAGUE.fullmatch(name)})
    return [name for name in names if _shortens_the_times(name, logs)]


def _shortens_the_times(name: str, logs: Sequence[Result]) -> bool:
    texts = {text for result in logs for text in result.own_values(name)}
    counts_up = values.are_consecutive(texts) and "1" in texts and 3 < len(texts) <= 128
    if len(texts) < 3 or "0" in texts or not (counts_up or values.look_like_counts(texts)):
        return False
    times: dict[Point, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in logs:
        for run in result.runs():
            if name in run.labels and run.time_s:
                times[point_of(run.labels, name)][int(float(run.labels[name]))].append(run.time_s)
    if counts_up:  # These may number the runs, of which only the first is slower.
        ratios = [median(own[2]) / median(own[max(own)]) for own in times.values() if 2 in own]
        return median(ratios or [0]) > 1.8
    ratios = [median(own[min(own)]) / median(own[max(own)]) for own in times.values() if len(own) > 2]
    return max(ratios, default=0) > 1.3


def find_counts_in_benchmarks(results: Sequence[Result]) -> None:
    """Part a harness's names such as `Life/4_workers` into a benchmark and its count."""
    for result in results:
        runs, settings = result.reading.runs, result.reading.settings
        if result.reading.is_table or result.stated != NOTHING or settings.order:
            continue
        parted = [_parted(run.labels.get("benchmark", "")) for run in runs]
        if not any(parted) and (parted := _parted_by_times(runs)):
            result.assume("the last number in a benchmark's name is taken for the workers")
        if len({workers_of(labels) for labels in parted if labels}) < 2:
            continue
        names = dict.fromkeys(name for labels in parted for name in labels)
        result.change(order={name: [labels.get(name, "") for labels in parted] for name in names})
        result.reading.runs = [
            run._replace(labels=run.labels | labels) for run, labels in zip(runs, parted, strict=True)
        ]
        result.findings.append(Finding("workers", "the numbers in the benchmarks' names"))


def _parted(benchmark: str) -> dict[str, str]:
    name, counts, is_named = counts_in(benchmark)
    return {"benchmark": name.strip("/ ") or "benchmark", **counts} if is_named else {}


def _parted_by_times(runs: Sequence[SampledRun]) -> list[dict[str, str]]:
    """Part names such as `Life/512-4`, if no other count varies and the times fall along that number."""
    names = [re.fullmatch(r"(.+)[-/_](\d{1,4})", run.labels.get("benchmark", "")) for run in runs]
    parted = [{"benchmark": name[1], "workers": name[2]} for name in names if name]
    texts = {labels["workers"] for labels in parted}
    if len(parted) < len(runs) or len({workers_of(run.labels) for run in runs}) > 1:
        return []
    counted = [run._replace(labels=run.labels | labels) for run, labels in zip(runs, parted, strict=True)]
    are_counts = "1" in texts and (values.look_like_counts(texts) or values.may_be_counts(texts))
    return parted if are_counts and median(gains(counted) or [1]) > _LEAST_GAIN else []


def count_timed_ranks(results: Sequence[Result]) -> None:
    """Where nothing states the workers, they are the ranks that each give a time, if those differ."""
    numbered = [result for result in results if result.reading.timed_ranks]
    if any(label in HARDWARE for result in numbered for run in result.runs() for label in run.labels):
        return
    counts = {ranks for result in numbered for ranks in result.reading.timed_ranks}
    # Fewer may as well be those of one point, some of whose ranks died.
    for result in numbered if len(counts) > 2 and 0 < 2 * min(counts) < max(counts) else ():
        reading, texts = result.reading, list(map(str, result.reading.timed_ranks))
        if len(set(texts)) == 1:
            result.change(labels=reading.settings.labels | {"ranks": texts[0]})
        else:
            result.change(order=reading.settings.order | {"ranks": texts})
        pairs = zip(reading.runs, texts, strict=True)
        reading.runs = [run._replace(labels=run.labels | {"ranks": text}) for run, text in pairs]
        result.findings.append(Finding.of_label("ranks", "the number of ranks that give a time"))


def find_ranks_of_one_node(results: Sequence[Result]) -> None:
    """Ranks that stay while the nodes rise and the times fall far are those of each node."""
    logs = [r for r in results if r.reading.roles.get("ranks") == "count" and "ranks" not in r.stated_labels]
    runs = [run for result in logs for run in result.runs()]
    if len({run.labels.get("ranks") for run in runs}) != 1 or not all("nodes" in run.labels for run in runs):
        return
    by_nodes = [run._replace(labels=run.labels | {"ranks": run.labels["nodes"]}) for run in runs]
    for result in logs if median(gains(by_nodes) or [1]) > _LEAST_GAIN_OF_NODES else ():
        result.rename_label("ranks", "ranks_per_node", "count")
        result.assume(
            "the ranks stay as nodes are added and the times fall, so they are taken to be per node"
        )


def find_gpus_of_one_node(results: Sequence[Result]) -> None:
    """The GPUs in a path are those of each node if they and the nodes multiply to the ranks."""
    for result in results:
        gpus, nodes = (count(result.labels.get(label)) or 0 for label in ("gpus", "nodes"))
        ranks = {count(run.labels.get("ranks")) for run in result.runs()}
        if gpus and nodes > 1 and (ranks == {gpus * nodes} or gpus < nodes):
            result.labels["gpus"] = str(gpus * nodes)
            result.assume("the GPUs in the path are taken to be those of each node")


def set_gpu_threads_apart(results: Sequence[Result]) -> None:
    """The threads of a CUDA variant are the size of its blocks, and no workers."""
    variants = defaultdict(list)
    for result in results:
        named = {word for run in result.runs() for word in words.split(run.labels.get("variant", ""))}
        is_on_gpu = words.has(named, "accelerator") and not {"omp", "openmp", "cpu", "serial", "seq"} & named
        if is_on_gpu and not result.reading.is_table and "threads" not in result.stated_labels:
            variants[frozenset(named)].append(result)
    for members in variants.values():
        threads = {
            run.labels["threads"] for result in members for run in result.runs() if "threads" in run.labels
        }
        for result in members if values.are_warps(threads) else ():
            result.rename_label("threads", BLOCK_THREADS, "named")
