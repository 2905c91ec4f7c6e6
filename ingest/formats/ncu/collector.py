"""Turns the cells of ncu's tables, in any layout, into runs, launches and metrics."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from perflake.ingest.formats.base import File, Note, Parsed
from perflake.ingest.formats.ncu import marks, metrics
from perflake.ingest.formats.ncu.log import ProfiledProcess
from perflake.transforms.lines import coded

_DEVICE = "device__attribute_display_name"
_DURATIONS = ("gpu__time_duration.sum", "gpu__time_duration.avg")
_RUNS = pl.Schema(
    {
        "file": pl.Int32,
        "run": pl.Int32,
        "profiler": pl.String,
        "device": pl.String,
        "context.process": pl.String,
        "status": pl.String,
        "fault": pl.String,
        "fault_line": pl.Int32,
        "message": pl.String,
        "exit_code": pl.Int32,
    }
)
_MEASUREMENTS = pl.Schema(
    {"file": pl.Int32, "run": pl.Int32, "region": pl.String, "metric": pl.String}
    | {"value": pl.Float64, "unit": pl.String}
)


class LaunchBlock(NamedTuple):
    """The cells of some whole launches. The launches of a file keep their order."""

    launches: pl.DataFrame  # file, pid, process, kernel, grid, block, invocations, ranges
    kinds: pl.DataFrame  # see metrics.MetricKind
    cells: pl.DataFrame  # launch and kind (rows of those two), and the cell's text
    repeats: bool = False  # sections may state a metric twice


def long_block(launches: pl.DataFrame, rows: pl.DataFrame) -> LaunchBlock:
    """Return the block for a layout that has a metric in each row.

    `rows` has `launch`, `section`, `item`, `name`, `unit` and `cell`; a summary adds `minimum`, `maximum`.
    """
    keys = ["name", "unit", "section", "item"]
    distinct = rows.select(keys).unique(maintain_order=True).with_row_index("kind")
    rows = rows.join(distinct, on=keys, maintain_order="left")
    kinds = [metrics.kind(*key) for key in distinct.select(keys).iter_rows()]
    parts, count = [rows.select("launch", "kind", "cell")], len(kinds)
    for extreme in ("minimum", "maximum"):
        if extreme in rows.columns:
            given = rows.filter(pl.col(extreme) != "")
            parts.append(given.select("launch", pl.col("kind") + len(kinds), cell=extreme))
            kinds += [kind._replace(metric=f"{kind.metric} ({extreme})") for kind in kinds[:count]]
    return LaunchBlock(launches, metrics.frame(kinds), pl.concat(parts), repeats=True)


@dataclass
class _FileState:
    """What is known about a file from the blocks that were read so far."""

    file: File
    processes: dict[str | None, ProfiledProcess] = field(default_factory=dict)
    runs: dict[str | None, int] = field(default_factory=dict)  # by process id
    launches: int = 0
    votes: Counter[int] = field(default_factory=Counter)
    sure: set[int] = field(default_factory=set)  # the votes of cells with a unit, which are no text
    losses: list[str] = field(default_factory=list)


class Collector:
    """Turns blocks into frames, and remembers each file's runs and decimal mark between its blocks."""

    def __init__(self, files: Iterable[File]) -> None:
        self.states = {file.number: _FileState(file) for file in files}
        self.range_seconds: dict[tuple[int, int, str], float] = defaultdict(float)  # by file, run and name

    def lose(self, file: int, reason: str) -> None:
        """Note that a part of a file was left out."""
        self.states[file].losses.append(reason)

    def add(self, block: LaunchBlock) -> Parsed:
        distinct, codes = coded(block.cells["cell"])
        readings = marks.votes(distinct)
        launch, kind = block.cells["launch"], block.cells["kind"]
        file = block.launches["file"].gather(launch)
        commas, either, refused = self._settle(block, file, readings, codes)

        value = readings["point"].gather(codes)
        if commas:
            value = readings["comma"].gather(codes).zip_with(file.is_in(commas), value)
        if either:
            value = value.fill_null(readings["comma"].gather(codes).set(~file.is_in(either), None))
        names = block.kinds.select(pl.col("metric", "unit").cast(pl.Categorical))
        values = pl.DataFrame(
            {
                "file": file,
                "launch": launch,
                "metric": names["metric"].gather(kind),
                "value": value * block.kinds["times"].gather(kind) / block.kinds["over"].gather(kind),
                "unit": names["unit"].gather(kind),
                "text": readings["text"].gather(codes.set(value.is_not_null(), None)),
            }
        )
        if block.repeats:
            values = values.unique(["launch", "metric", "value", "text"], maintain_order=True)
        devices = dict(values.filter(pl.col("metric") == _DEVICE).select("launch", "text").iter_rows())
        launches, runs = self._number(block.launches, devices, refused)
        values = values.with_columns(ordinal=launches["ordinal"].gather(values["launch"])).drop("launch")
        if refused:
            launches, values = (frame.filter(~pl.col("file").is_in(refused)) for frame in (launches, values))
        self._time_ranges(launches, values)
        launches = launches.with_columns(region=pl.col("ranges").list.last()).drop("ranges")
        return Parsed({"runs": runs, "kernel_launches": launches, "kernel_metrics": values})

    def _time_ranges(self, launches: pl.DataFrame, values: pl.DataFrame) -> None:
        """Add each launch's time to every range that it was made in."""
        launches = launches.filter(pl.col("ranges").list.len() > 0)
        if launches.is_empty():
            return
        durations = values.filter(pl.col("metric").is_in(_DURATIONS)).drop_nulls("value")
        timed = launches.join(durations.unique(["file", "ordinal"]), on=["file", "ordinal"])
        seconds = pl.col("value") * pl.col("invocations")
        for file, run, ranges, time in timed.sort("ordinal").select("file", "run", "ranges", seconds).rows():
            for name in dict.fromkeys(ranges):
                self.range_seconds[file, run, name] += time

    def _settle(
        self, block: LaunchBlock, file: pl.Series, readings: pl.DataFrame, codes: pl.Series
    ) -> tuple[list[int], list[int], list[int]]:
        """Return the files with a decimal comma, those with both marks, and those that are ambiguous."""
        vote = pl.col("vote")
        voters = pl.DataFrame(
            {"file": file, "vote": readings["vote"].gather(codes), "code": codes, "kind": block.cells["kind"]}
        ).drop_nulls("vote")
        voters = voters.with_columns(sure=block.kinds["unit"].is_not_null().gather(voters["kind"]))
        for number, side, sure, count in voters.group_by("file", "vote", "sure").len().iter_rows():
            self.states[number].votes[side] += count
            if sure:
                self.states[number].sure.add(side)
        commas, either, refused = [], [], []
        for number in block.launches["file"].unique():
            state = self.states[number]
            # Outputs of two locales in one file are a conflict, however lopsided.
            mark = None
            if not {marks.FOR_POINT, marks.FOR_COMMA} <= state.sure:
                mark = marks.majority(state.votes[marks.FOR_POINT], state.votes[marks.FOR_COMMA])
            mark = mark or state.file.decimal
            if mark is None and state.votes[marks.UNDECIDED]:
                doubtful = voters.filter(pl.col("file") == number, vote == marks.UNDECIDED)
                mark = self._mark_by_counts(block, state, doubtful, readings["text"])
                if mark is None:
                    refused.append(number)
            if mark == ",":
                commas.append(number)
            elif mark is None and state.votes[marks.FOR_COMMA]:
                either.append(number)
        return commas, either, refused

    def _mark_by_counts(
        self, block: LaunchBlock, state: _FileState, doubtful: pl.DataFrame, texts: pl.Series
    ) -> str | None:
        """Return the mark that whole numbers show: one in bytes or nanoseconds can only group digits."""
        text = texts.gather(doubtful["code"])
        counts = text.filter(block.kinds["whole"].gather(doubtful["kind"]))
        shown = {"." if "," in count else "," for count in counts}
        if not state.votes[marks.FOR_POINT] and not state.votes[marks.FOR_COMMA] and len(shown) == 1:
            return shown.pop()
        if text.is_empty():
            return "."
        state.losses.append(f"{text[0]!r} ({block.kinds['metric'][doubtful['kind'][0]]}) {marks.AMBIGUOUS}")
        return None

    def _number(
        self, launches: pl.DataFrame, devices: dict[int, str], refused: list[int]
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Give each launch its ordinal and its process's run."""
        rows: list[tuple[int, int, str | None]] = []
        new: dict[tuple[int, int], dict[str, Any]] = {}
        for row, (number, pid, process) in enumerate(launches.select("file", "pid", "process").iter_rows()):
            state, device = self.states[number], devices.get(row)
            if number in refused:
                rows.append((0, 0, None))
                continue
            if pid not in state.runs:
                run = self._run(state, pid) | {"context.process": process or None, "device": device}
                new[number, state.runs[pid]] = run
            elif (known := new.get((number, state.runs[pid]))) and known["device"] != device:
                known["device"] = None
            rows.append((state.runs[pid], state.launches, device))
            state.launches += 1
        given = pl.DataFrame(rows, {"run": pl.Int32, "ordinal": pl.Int32, "device": pl.String}, orient="row")
        return launches.drop("pid", "process").hstack(given), pl.DataFrame(list(new.values()), _RUNS)

    def _run(self, state: _FileState, pid: str | None) -> dict[str, Any]:
        state.runs[pid] = len(state.runs) + 1
        process = state.processes.get(pid) or state.processes.get(None) or ProfiledProcess()
        run = {"file": state.file.number, "run": state.runs[pid], "profiler": "ncu", "status": "ok"}
        return run | process.outcome()

    def finish(self) -> Parsed:
        """Return the runs that have no launch, the ranges' times, and the notes on all files."""
        runs, notes = [], []
        for number, state in self.states.items():
            failed = [pid for pid, process in state.processes.items() if process.outcome()]
            for pid in failed:
                if pid not in state.runs and (pid is not None or not state.runs):
                    runs.append(self._run(state, pid))
            if state.processes and not state.runs and not state.losses:
                runs.append(self._run(state, None))
                if all(process.connected for process in state.processes.values()):
                    runs[-1] |= {
                        "status": "incomplete",
                        "message": "The log ends while ncu is connected.",
                    }
            if state.losses:
                more = f" (and {len(state.losses) - 1} more)" if len(state.losses) > 1 else ""
                notes.append(Note(number, state.losses[0] + more, "partial" if state.runs else "failed"))
        tables = {"runs": pl.DataFrame(runs, _RUNS)} if runs else {}
        if self.range_seconds:
            rows = [(*key, "range_gpu_time", time, "s") for key, time in self.range_seconds.items()]
            tables["measurements"] = pl.DataFrame(rows, _MEASUREMENTS, orient="row")
        return Parsed(tables, notes)
