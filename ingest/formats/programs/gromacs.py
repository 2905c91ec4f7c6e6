"""The log and the screen output of GROMACS's mdrun. Each execution, also a continuation, is a run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from perflake.ingest.formats.per_file import Line, Results, Run, line_format
from perflake.transforms.fault_messages import is_log
from perflake.transforms.numbers import read_number, read_resolution

_BANNER = r"^Log file opened on |:-\) +GROMACS - |:-\) +G +R +O +M +A +C +S"
_STARTED = r"^(?:Started mdrun on |starting mdrun ')"
_MDRUN = r"GROMACS - (?:gmx )?mdrun|gmx mdrun, "
_MINIMISING = r"^\s*(?:Steepest Descents|Polak-Ribiere Conjugate Gradients|Low-Memory BFGS Minimizer)"
_FATAL = r"^Fatal error:"
_TIME_HEADER = r"(?:Core t|NODE) \(s\) +(?:Wall t|Real) \(s\)"
_TIME = r"^\s+Time: +(\S+) +(\S+) +\S"
_RATE_HEADER = r"\(ns/day\) +\(hour/ns\)"
_RATES = r"^Performance: +(\d.*)"
_FACTS = {
    "version": r"^GROMACS version: +(?:VERSION )?(\S+)",
    "precision": r"^Precision: +(\w+)",
    "cpu": r"^\s+Brand: +(.*\S)",
    "simd": r"^SIMD instructions: +(\S+)",
    "integrator": r"^\s+integrator += (\S+)",
    "dt": r"^\s+(?:dt|delta[-_]t) += (\S+)",
    "host": r"^(?:Host: |Hardware detected on host )([\w.-]+)",
    "nodes": r"^Running on (\d{1,6}) nodes? with",
    "ranks": r"(?:^Using|nnodes:) +(\d{1,9})(?: MPI |\s*$)",
    "threads": r"^Using (\d{1,9}) OpenMP threads?(?: per \w+ \w+)?\s*$",  # not those "for PME"
    "gpus_per_node": r"(?:^|^On host \S+ )(\d{1,3}) GPUs? (?:auto-|user-)?selected for this run",
    "device": r"^\s+#0: (?:name: )?([^,]+), (?:compute cap|vendor|architecture)",
    "command": r"^\s+((?:\S*/)?(?:gmx\w* mdrun|mdrun\w*)(?: .*\S)?)\s*$",
    "atoms": r"^There are: (\d+) Atoms",
    "planned_steps": r"^(\d+) steps, +[\d.]+ ps",
    "steps_and_one": r"^\s+Statistics over (\d{1,18}) steps",
    "reset_at": r"^step (\d+): resetting all time and cycle counters",
    "first_step": r"(?:^  step: +|\(continuing from step )([1-9]\d*)",  # of a checkpoint
    "stopped": r"(Run time exceeded|Received the \w+ signal)",
}
_OUTPUT_NAME = re.compile(r"( -(?:deffnm|g|e|o|x|c|cpo)) [^\s-]\S*")
_CONDITIONS = ("version", "precision", "cpu", "simd", "integrator", "dt")


@dataclass
class _Execution:
    """One execution, as far as it has been read."""

    first_line: int
    facts: dict[str, str] = field(default_factory=dict)
    is_dynamics: bool = False  # other tools, and a minimisation, print the banner but no performance
    is_minimising: bool = False
    fatal: Line | None = None
    expects_time: bool = False
    time: tuple[Line, str, str] | None = None  # core and wall seconds
    rate_columns: list[str] = field(default_factory=list)
    rate: tuple[Line, str] | None = None  # ns/day


def _read(lines: Iterator[Line], results: Results) -> None:
    executions: list[_Execution] = []
    for line in lines:
        begins = re.search(_BANNER, line.text)
        last = executions[-1] if executions else None
        # A log's opening has both a line of its own and the banner, and a job's output may have neither.
        if (
            last is None
            or (begins and last.facts.keys() - {"host", "ranks"})
            or (last.rate and re.search(f"{_BANNER}|{_STARTED}|{_TIME_HEADER}", line.text))
        ):
            executions.append(_Execution(line.number))
        _read_line(line, executions[-1])
    for execution in _without_echoes(executions):
        if execution.time or (execution.is_dynamics and not execution.is_minimising):
            _store(execution, results)
        elif execution.is_minimising:
            results.run(
                execution.first_line, _labels(execution.facts) | {"benchmark": "gromacs-minimisation"}
            )


def _without_echoes(executions: list[_Execution]) -> list[_Execution]:
    """Keep the log where a job prints it beside the screen output. Only the log states the atoms."""
    logged = {each.time[1:] for each in executions if each.time and "atoms" in each.facts}
    return [
        each for each in executions if "atoms" in each.facts or not each.time or each.time[1:] not in logged
    ]


def _read_line(line: Line, execution: _Execution) -> None:
    text = line.text[:2000]
    if re.search(f"{_STARTED}|{_MDRUN}", text):
        execution.is_dynamics = True
    elif re.search(_MINIMISING, text):
        execution.is_minimising = True
    elif re.search(_FATAL, text):
        execution.fatal = line
    elif re.search(_TIME_HEADER, text):
        execution.expects_time = True
    elif re.search(_RATE_HEADER, text):
        execution.rate_columns = text.split()
    elif execution.expects_time and (match := re.search(_TIME, text)):
        execution.time = line, match[1], match[2]
    elif match := re.search(_RATES, text):
        row = dict(zip(execution.rate_columns, match[1].split(), strict=False))
        if {"(ns/day)", "(hour/ns)"} <= row.keys():
            execution.rate = line, row["(ns/day)"]
    for name, pattern in _FACTS.items():
        match = re.search(pattern, text)
        # Older versions report a checkpoint before their banner, and so below the execution before.
        if match and line.whole and not (name == "first_step" and execution.time):
            execution.facts[name] = match[1]


def _store(execution: _Execution, results: Results) -> None:
    run = results.run(execution.first_line, _labels(execution.facts))
    if execution.fatal:
        run.fail("nonzero_exit", execution.fatal)
    if not execution.time or not execution.rate:
        run.stop_short("the log stops before its performance")
        return
    facts = execution.facts
    line, core_s, wall_s = execution.time
    line = line._replace(whole=True)
    # The steps of a continued simulation are counted from its beginning, and its time is not.
    problem = {
        "steps": _steps(facts),
        "first_step": facts.get("first_step"),
        "reset_at": facts.get("reset_at"),
    }
    if problem["steps"]:
        results.add(run, line, "time", wall_s, "s", problem)
    results.add(run, line, "total_time", wall_s, "s")
    results.add(run, line, "cpu_time", core_s, "s")
    _store_rate(execution.rate, not problem["steps"] or _has_no_fixed_length(facts), run, results)


def _labels(facts: dict[str, str]) -> dict[str, Any]:
    labels: dict[str, Any] = {name: facts.get(name) for name in ("host", "nodes", "ranks", "threads")}
    command = facts.get("command", "")
    # The names of its outputs tell no runs apart. Without -s, -deffnm names the input too.
    labels["command"] = (_OUTPUT_NAME.sub(r"\1 *", command) if " -s " in command else command) or None
    labels |= {f"conditions.{name}": facts.get(name) for name in _CONDITIONS}
    if "gpus_per_node" in facts:
        labels["gpus"] = int(facts["gpus_per_node"]) * int(facts.get("nodes", 1)) or None
        labels["device"] = facts.get("device")
    return labels | {"benchmark": "gromacs", "problem.atoms": facts.get("atoms")}


def _steps(facts: dict[str, str]) -> str | None:
    """Return how many steps were really taken, where the output shows it."""
    if "steps_and_one" in facts:
        return str(int(facts["steps_and_one"]) - 1)
    if "stopped" in facts:
        return None
    return facts.get("planned_steps")


def _has_no_fixed_length(facts: dict[str, str]) -> bool:
    """Return whether a clock or a checkpoint, and not the input, may have settled the timed steps."""
    return bool(facts.keys() & {"stopped", "reset_at", "first_step"}) or "-maxh" in facts.get("command", "")


def _store_rate(rate: tuple[Line, str], as_timer: bool, run: Run, results: Results) -> None:
    """Store ns/day, and if `as_timer` the seconds that a simulated nanosecond takes."""
    line, printed = rate[0]._replace(whole=True), rate[1]
    results.add(run, line, "ns_per_day", printed)
    ns_per_day = read_number(printed)
    if as_timer and ns_per_day:
        seconds = 86400 / ns_per_day
        resolution = seconds * read_resolution(printed) / ns_per_day
        results.add(run, line, "time", seconds, "s", region="per ns", resolution=resolution)


_KEEP = [_BANNER, _STARTED, _MINIMISING, _FATAL, _TIME_HEADER, _TIME, _RATE_HEADER, _RATES, _MDRUN]

FORMAT = line_format(
    "gromacs",
    _read,
    "|".join([*_KEEP, *_FACTS.values()]),
    markers=("(hour/ns)", "gmx mdrun, ", "GROMACS - mdrun", "Started mdrun on "),
    claims=lambda file: is_log(file.path, file.data),
)
