"""Counts in the names of files that a log quotes, as `grep`, `tail` and a script's loop do."""

import re
from bisect import bisect_right

from perflake.ingest.infer import values
from perflake.ingest.infer.logs.jobs import LogJob, TextLabel
from perflake.ingest.infer.tables.in_cells import counts_in

_QUOTED = re.compile(r"==> (\S+) <==$|([\w./=-]*\d[\w./=-]*):(?=\s*[^\W\d])|([\w./-]+\.[a-z]\w{1,4})$")


def label_quoted_files(job: LogJob) -> None:
    """Label each run by the last name above it or on its line, if the log has no label for what differs."""
    lines = sorted(line for own in job.main.lines.values() for line in own)
    quoted = [(number, name[name.lastindex or 0]) for number, text in lines if (name := _QUOTED.match(text))]
    quoted = [(number, name) for number, name in quoted if "." in name or "/" in name]
    if len({name for _, name in quoted}) < 2 or quoted[0][0] > job.marks[0].line:
        return
    numbers = [number for number, _ in quoted]
    names = [quoted[bisect_right(numbers, mark.line) - 1][1] for mark in job.marks]
    parted = [_labels_in(name) for name in names]
    for label in dict.fromkeys(label for labels in parted for label in labels):
        texts = [labels.get(label, "") for labels in parted]
        is_new = label not in job.labels and all(texts != other.values for other in job.labels.values())
        if len(set(texts)) > 1 and is_new and not values.are_job_ids(texts):
            role = "count" if "." not in label else "unknown" if "number" in label else "named"
            job.labels[label] = TextLabel(role, [], texts, False)


def _labels_in(name: str) -> dict[str, str]:
    """Return the counts in a name, its other numbers, and what is left of it."""
    rest, labels, _ = counts_in(name)
    for place, number in enumerate(re.findall("[0-9]+", rest), 1):
        labels[f"problem.number{place}"] = number
    return labels | {"problem.name": re.sub("[0-9]+", "", rest)}
