"""Decides for which of a log's runs a printed count or option holds."""

import re
from bisect import bisect_left, bisect_right
from itertools import permutations, takewhile
from operator import not_

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.count_words import DIRECTIVES
from perflake.ingest.infer.logs.fields import Field
from perflake.ingest.infer.logs.jobs import LogJob, TextLabel
from perflake.transforms.labels import count

_RULED = re.compile(r"\s*([-=#*]{2,}) ?\w.*?([-=#*]{2,})$")


def settle_counts(job: LogJob) -> None:
    """Keep counts from being multiplied with each other where they do not describe the same run."""
    for name, label in job.labels.items():
        if label.role == "count":
            job.labels[name] = _until_the_next_heading(job, label)
    _set_zeros_apart(job)
    _find_total_of_threads(job)
    ranks, of_a_node, nodes = map(job.labels.get, ("ranks", "ranks_per_node", "nodes"))
    if ranks and of_a_node and nodes and ranks.values == of_a_node.values and set(nodes.values) - {"", "1"}:
        del job.labels["ranks"]  # they are those of one node
    factors = {name: job.labels[name] for name in ("ranks", "threads") if name in job.labels}
    if factors and "workers" in job.labels:
        if _varies(job.labels["workers"]) and all(map(_is_asked_of_the_scheduler, factors.values())):
            for name in factors:
                del job.labels[name]
            return
        del job.labels["workers"]  # it is their product, or the machine's cores
    for (name, earlier), (_, later) in permutations(factors.items(), 2):
        if _varies(earlier):
            job.labels[name] = _until_the_next_sweep(job, earlier, later)


def _until_the_next_heading(job: LogJob, label: TextLabel) -> TextLabel:
    """Return the count of "== 4 threads ==" without the runs below a like heading that has none."""
    styles = {_style_of(field.template) for field in label.fields}
    if len(styles) > 1 or None in styles or _own(job, label) != label.fields or not _varies(label):
        return label
    own = {value.line for value in job.main.printed(label.fields)}
    alike = [lines for template, lines in job.main.lines.items() if _style_of(template) in styles]
    # A heading that follows most counts heads a part of their sections, as "== Warm cache ==" may.
    headings = sorted(own.union(n for lines in alike if 2 * len(lines) <= len(own) for n, _ in lines))
    ends = [bisect_right(headings, mark.line) for mark in job.marks]
    above = [headings[max(end - 1, 0) : end] for end in ends]
    if not own.issubset(number for last in above for number in last):
        return label  # Some count has headings within its section.
    texts = [text if own.issuperset(last) else "" for text, last in zip(label.values, above, strict=True)]
    return label._replace(values=texts, by_rule=label.by_rule and texts == label.values)


def _style_of(template: str) -> tuple[str, ...] | None:
    heading = _RULED.match(template)
    return heading.groups() if heading else None


def _set_zeros_apart(job: LogJob) -> None:
    """A count of 0 may mean none or all, so its runs are a series of their own, as in a table."""
    for name, label in list(job.labels.items()):
        if label.role == "count" and name != "gpus" and "0" in label.values:
            counts = ["" if text == "0" else text for text in label.values]
            zeros = [text if text == "0" else "" for text in label.values]
            job.labels[name] = label._replace(values=counts, by_rule=False)
            job.labels[f"options.{name}"] = label._replace(values=zeros, by_rule=False)


def _find_total_of_threads(job: LogJob) -> None:
    """Beside the ranks, "total threads" are those of all ranks."""
    ranks, threads = job.labels.get("ranks"), job.labels.get("threads")
    if not ranks or not threads or not all(map(_is_a_total, threads.fields)):
        return
    pairs = [(count(total), count(own)) for total, own in zip(threads.values, ranks.values, strict=True)]
    shares = [str(total // own) for total, own in pairs if total and own and total % own == 0]
    if len(shares) == len(pairs):
        job.labels["threads"] = threads._replace(values=shares, by_rule=False)


def _is_a_total(field: Field) -> bool:
    return "total" in (*field.key, *field.suffix[:3]) and "per" not in (*field.key, *field.suffix[:3])


def _varies(label: TextLabel) -> bool:
    return len(set(label.values) - {""}) > 1


def _is_asked_of_the_scheduler(label: TextLabel) -> bool:
    return all(field.template.startswith(DIRECTIVES) for field in label.fields)


def _until_the_next_sweep(job: LogJob, earlier: TextLabel, later: TextLabel) -> TextLabel:
    """Return a count without its last value for the runs of a sweep over the other count that follows."""
    own, theirs = (job.main.printed(_own(job, label)) for label in (earlier, later))
    if not own or not theirs or own[-1].line >= theirs[0].line or not _varies(later):
        return earlier
    if not any(own[-1].line <= mark.line < theirs[0].line for mark in job.marks):
        return earlier  # its last value was set for the sweep that follows
    texts = [
        text if mark.line < theirs[0].line else ""
        for text, mark in zip(earlier.values, job.marks, strict=True)
    ]
    return earlier._replace(values=texts, by_rule=earlier.by_rule and texts == earlier.values)


def end_serial_section(job: LogJob) -> None:
    """A log's only heading, if serial, holds until a count or an option begins to be swept."""
    variant = job.labels.get("variant")
    counts = {name: label for name, label in job.labels.items() if label.role == "count"}
    if not variant or len(set(variant.values)) > 1 or not words.is_serial(variant.values[0]):
        return
    swept = [own for name, own in job.labels.items() if name in counts or name.startswith("options.")]
    # The serial runs are those above the first value of such a label.
    turns = max((len(list(takewhile(not_, own.values))) for own in swept if _varies(own)), default=0)
    if turns and any(set(label.values) - {"", "1"} for label in counts.values()):
        names = ["serial"] * turns + ["parallel"] * (len(job.marks) - turns)
        job.labels["variant"] = variant._replace(values=names, by_rule=False)
        for name, label in counts.items():
            job.labels[name] = label._replace(values=["1"] * turns + label.values[turns:], by_rule=False)


def scope_by_variant(job: LogJob) -> None:
    """Keep a count or an option that one variant printed from passing on to the next variant."""
    variant = job.labels["variant"]
    if not variant.by_rule and not job.known:
        return
    headings = [value.line for value in job.main.printed(_own(job, variant))]
    for name, label in list(job.labels.items()):
        if not (label.role == "count" or name.startswith("options.")) or not _own(job, label) or not headings:
            continue
        at = [value.line for value in job.main.printed(label.fields)]
        texts = list(label.values)
        for turn, mark in enumerate(job.marks):
            heading = headings[max(0, bisect_right(headings, mark.line) - 1)]
            is_stale = bisect_left(at, heading) == bisect_right(at, mark.line) and at[-1] != mark.line
            is_own = _is_inner(at, headings, job) or "serial" in words.split(variant.values[turn])
            if (is_own and is_stale and at[0] <= mark.line) or (
                label.role == "count" and not _may_use(variant.values[turn], name)
            ):
                texts[turn] = ""
        job.labels[name] = label._replace(values=texts, by_rule=label.by_rule and texts == label.values)


def _own(job: LogJob, label: TextLabel) -> list[Field]:
    return [field for field in label.fields if field.template in job.main.lines]


def _is_inner(at: list[int], headings: list[int], job: LogJob) -> bool:
    """Return whether a label is printed below the heading of its variant, and not above several."""
    next_run = next((mark.line for mark in job.marks if mark.line >= at[0]), at[0])
    return at[0] >= headings[0] and bisect_right(headings, at[0]) == bisect_right(headings, next_run)


def _may_use(variant: str, label: str) -> bool:
    """Return whether a count can apply to a variant: a serial one has none, and OpenMP alone has no ranks."""
    parts = set(words.split(variant))
    is_threaded, is_distributed = bool({"omp", "openmp", "pthreads"} & parts), bool({"mpi", "hybrid"} & parts)
    return not words.is_serial(variant) and not (label == "ranks" and is_threaded and not is_distributed)
