"""The closing summary of the commands that parse files."""

import os
import re
import shlex
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import typer

from perflake.cli.common import DEFAULT_LAKE, say
from perflake.cli.etl import understood
from perflake.errors import PerflakeError
from perflake.text import counted, one_line

if TYPE_CHECKING:
    from perflake.ingest.summary import FileReport, Summary

_SHOWN = {"failed": 10, "partial": 10, "unknown": 3, "note": 10, "replaced": 3}
_MOST_CAMPAIGNS = 3
_MOST_RUNS_SHOWN = 100_000  # beyond this, the first rows would cost more than a moment


class _Listing:
    """The few files of each kind that are worth a line, and how many more there are."""

    def __init__(self) -> None:
        self.lines: dict[str, list[str]] = defaultdict(list)
        self.counts: Counter[str] = Counter()

    def add(self, kind: str, file: "FileReport", message: str | None, most: int) -> None:
        self.counts[kind] += 1
        if len(self.lines[kind]) < most:
            self.lines[kind].append(f"{_short(file.uri)}: {message}" if message else _short(file.uri))

    def fold_in(self, unread: "_Listing") -> None:
        """Add a line for each of the commonest endings among the unread files."""
        shown = _SHOWN["unknown"]
        for ending, count in unread.counts.most_common(shown):
            others = f"{counted(count, f'{ending} file'.strip())}, such as " if count > 1 else ""
            self.lines["unknown"].append(others + unread.lines[ending][0])
            self.counts["unknown"] += 1
        self.counts["unknown"] += sum(count for _, count in unread.counts.most_common()[shown:])


def conclude(summary: "Summary", lake: str, dry_run: bool = False, rebuilt: bool = False) -> None:
    """Print the summary, and exit with 1 if a file failed or with 2 if --strict refused."""
    refused = not summary.committed and not dry_run
    if dry_run:
        for file in summary.files:
            print(one_line(_preview(file)))
    else:
        _list_files(summary, with_unchanged=refused or rebuilt, refused=refused)
    for warning in summary.warnings:
        say(one_line(f"warning: {warning}"))
    for inference in list(summary.inferences.values())[:_MOST_CAMPAIGNS]:
        for line in (*understood.understood(inference), *understood.questions(inference)):
            say(one_line(line))
    say(f"{len(summary.files):,} files parsed again{_runs(summary)}." if rebuilt else _totals(summary))
    if refused:
        raise PerflakeError("--strict: not every file is ok, so nothing was ingested.")
    if dry_run:
        say("Dry run: nothing was written.")
    else:
        timed = [name for name, inference in summary.inferences.items() if inference.has_times]
        if timed and 0 < sum(summary.runs.values()) <= _MOST_RUNS_SHOWN:
            understood.show_first_rows(lake, timed[:_MOST_CAMPAIGNS])
        say(_next_steps(summary, lake))
    if summary.failed or (rebuilt and any(file.status == "failed" for file in summary.files)):
        raise typer.Exit(1)


def _list_files(summary: "Summary", with_unchanged: bool, refused: bool) -> None:
    """Name the files that need a look. Unread ones are folded by their endings."""
    from perflake.ingest.read.kinds import kind_of

    # Inference has a line of its own for these.
    explained = {
        (campaign, path)
        for campaign, inference in summary.inferences.items()
        for paths in (inference.left_out, inference.describing, *inference.questions.values())
        for path in paths
    }
    listing, unread = _Listing(), _Listing()
    for file in summary.files:
        if file.change == "unchanged" and not with_unchanged:
            continue
        if file.change == "replaced":
            listing.add("replaced", file, None, _SHOWN["replaced"])
        is_explained = (file.campaign, file.path) in explained and not refused
        if file.status in ("failed", "partial") or (file.status == "unknown" and refused):
            listing.add(file.status, file, file.message, _SHOWN["failed"])
        elif is_explained or not file.message or kind_of(file.path) != "output":
            continue
        elif file.status == "unknown":
            unread.add(re.sub(r"\d+", "*", os.path.splitext(file.path)[1]), file, file.message, 1)
        else:
            listing.add("note", file, file.message, _SHOWN["note"])
    listing.fold_in(unread)
    if (
        not listing.counts.total()
        and not explained
        and all(file.status == "unknown" for file in summary.files)
    ):
        say("No file holds results: documents, plots, sources and scripts are not read.")
    for kind in _SHOWN:
        for line in listing.lines[kind]:
            say(one_line(f"{kind}: {line}"))
        if listing.counts[kind] > len(listing.lines[kind]):
            say(f"{kind}: and {listing.counts[kind] - len(listing.lines[kind]):,} more")


def _totals(summary: "Summary") -> str:
    counts = summary.counts
    kinds = ["new", "unchanged", "replaced", "relabelled", "unknown", "failed"]
    if not counts["relabelled"]:
        kinds.remove("relabelled")
    text = f"{counted(len(summary.files), 'file')}: " + ", ".join(
        f"{counts[kind]:,} {kind}" for kind in kinds
    )
    earlier = sum(file.change == "unchanged" and file.status == "failed" for file in summary.files)
    if earlier:
        text += f" ({earlier:,} of the unchanged had failed)"
    return f"{text}{_runs(summary)}."


def _runs(summary: "Summary") -> str:
    listed = ", ".join(f"{count:,} {status}" for status, count in Counter(summary.runs).most_common())
    return f". Runs: {listed}" if listed else ""


def _next_steps(summary: "Summary", lake: str) -> str:
    from perflake.ingest import formats

    next_views = {format.name: format.next_view for format in formats.load()[0]}
    kinds, all_ok = set(), True
    for file in summary.files:
        kinds.add(frozenset(next_views.get(name, "speedups") for name in file.formats) - {None})
        all_ok &= file.status == "ok"
    # The time of a run under a profiler is not the program's time.
    views = sorted({view for kind in kinds for view in kind if view and view != "speedups"})
    if {"speedups"} in kinds and not (views and _has_only_records(summary)):
        views.insert(0, "speedups")
    if {"failed", "incomplete"} & set(summary.runs):
        views.append("failures")
    option = f" --lake {shlex.quote(summary.lake)}"
    if lake == os.environ.get("PERFLAKE_LAKE", DEFAULT_LAKE):
        option = ""
    commands = [f"etl show {view}{option}" for view in views]
    if not views or not all_ok:
        commands.append(f"etl sources{option}")
    return "Next: " + "\n      ".join(commands)


def _has_only_records(summary: "Summary") -> bool:
    """Return whether the only times are those in the records of launched runs."""
    from perflake.ingest import formats

    timing = {format.name for format in formats.load()[0] if format.next_view == "speedups"}
    return not any(file.formats and set(file.formats) <= timing for file in summary.files)


def _preview(file: "FileReport") -> str:
    labels = {"campaign": file.campaign} | file.labels
    shown = " ".join(
        f"{name.removeprefix('problem.')}={shlex.quote(value)}" for name, value in labels.items()
    )
    line = (
        f"{_short(file.uri)}: {file.change}, {file.status}, {'+'.join(file.formats) or 'no format'}: {shown}"
    )
    return f"{line}  ({file.message})" if file.message else line


def _short(uri: str) -> str:
    return uri.removeprefix(os.getcwd() + "/")
