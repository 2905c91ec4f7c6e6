"""Tells the timers of a run's steps from those of whole runs, and how far a run has come."""

import math
from collections.abc import Sequence
from itertools import pairwise

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import Field
from perflake.ingest.infer.logs.meanings import meanings_of
from perflake.ingest.infer.logs.text import LogText
from perflake.ingest.infer.logs.timers import Tick, Timers, is_simulated, timers_in


def counts_up(ticks: Sequence[Tick]) -> bool:
    """Return whether a timer may be the time since the start."""
    times = [tick.time_s for tick in ticks]
    # A few times may rise by chance, but hardly in even steps from zero.
    is_even = all(
        math.isclose(time_s, turn * times[-1] / len(times), rel_tol=0.15)
        for turn, time_s in enumerate(times, 1)
    )
    return len(times) >= (3 if is_even else 5) and times == sorted(times) and times[-1] > times[0]


def _step_fields(text: LogText) -> list[Field]:
    return [field for field in text.fields() if meanings_of(field.template)[field][:2] == ("index", "step")]


def has_as_many_steps(ticks: Sequence[Tick], text: LogText) -> bool:
    """Return whether a log numbers about one step for each reading of a timer."""
    numbers = [value.text for value in text.printed(_step_fields(text))]
    steps = list(dict.fromkeys(numbers))
    if len(steps) > 2 and numbers == steps * len(ticks):
        return False  # each time follows all of the steps, so it is that of a whole run
    clocks = [len(others) for timer, others in timers_in(text, set()).items() if is_simulated(timer, others)]
    return any(abs(count - len(ticks)) <= 2 for count in (len(steps), *clocks))


def step_beside(ticks: Sequence[Tick], text: LogText) -> Field | None:
    """Return the number of the step, if a timer is printed once for each step and so times no whole run."""
    for field in text.fields():
        phrase = words.without(field.key, "filler")
        if field.is_whole and phrase[-1:] in (("step",), ("timestep",), ("cycle",), ("epoch",)):
            numbers = [int(value.text) for value in text.printed([field])]
            if (
                len(ticks) > 1
                and len(numbers) - len(ticks) in _slack(ticks)
                and numbers == sorted(set(numbers))
            ):
                return field
    return None


def time_each_step(ticks: Sequence[Tick], step: Field, text: LogText) -> bool:
    """Return whether each reading follows its step's number, and is no running total."""
    times = [tick.time_s for tick in ticks]
    starts = [value.line for value in text.printed([step])]
    return len(ticks) == len(starts) > 4 and starts[0] <= ticks[0].line and times != sorted(times)


def _slack(ticks: Sequence[Tick]) -> tuple[int, ...]:
    """Return by how many the steps may outnumber the times. A short series must agree exactly."""
    return (-1, 0, 1) if len(ticks) > 3 else (0,)


def last_step(text: LogText) -> int:
    """Return the highest number in the log's longest series of rising steps, or 0 if it has none."""
    series = [[int(value.text) for value in text.printed([field])] for field in _step_fields(text)]
    rising = [numbers for numbers in series if len(numbers) > 1 and numbers == sorted(set(numbers))]
    return max(rising, key=len, default=[0])[-1]


def stops_early(ticks: Sequence[Tick], text: LogText) -> bool:
    """Return whether a timer goes with lines such as "step 14 of 200", and most steps are missing."""
    for step in _step_fields(text):
        planned = [other for other in meanings_of(step.template) if other.start > step.start][:1]
        if (
            planned
            and planned[0].is_whole
            and step.template[step.end : planned[0].start].strip() in ("of", "/")
        ):
            done, every = (int(text.printed([field])[-1].text) for field in (step, planned[0]))
            return 2 * done < every and len(ticks) >= len(text.lines[step.template]) - 1 > 0
    return False


def adds_up_phases(ticks: list[Tick], timers: Timers) -> bool:
    """Return whether unlike lines each add their own time to a total, which may end before the run does."""
    if len({tick.field.template for tick in ticks}) < 3:
        return False
    fields = {tick.field for tick in ticks}
    beside = {tick.line: tick.time_s for own in timers.values() for tick in own if tick.field not in fields}
    return all(
        math.isclose(later.time_s - earlier.time_s, beside.get(later.line, -1), abs_tol=0.01 * later.time_s)
        for earlier, later in pairwise(ticks)
    )
