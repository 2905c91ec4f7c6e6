"""A job's output as the log reader sees it: its files, its runs and where each of them begins."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from perflake.ingest.infer.known import Known
from perflake.ingest.infer.logs.choice import Choice
from perflake.ingest.infer.logs.fields import Field
from perflake.ingest.infer.logs.meanings import meanings_of
from perflake.ingest.infer.logs.roles import Timer
from perflake.ingest.infer.logs.text import LogText
from perflake.ingest.infer.logs.timers import Tick, Timers
from perflake.ingest.settings import Given

Run = tuple[int, int]  # the places of a job, and of one of its runs


class Mark(NamedTuple):
    """Where a run begins, with the labels that its timer or its format gives it."""

    line: int
    labels: dict[str, str]
    ticks: list[Tick]


class TextLabel(NamedTuple):
    """A label that a job's text gives its runs."""

    role: str
    fields: list[Field]
    values: list[str]  # one for each run; "" for none
    by_rule: bool  # a `metrics.labels` pattern gives exactly these values
    script: str = ""  # the job script that it comes from, if it is in no field


@dataclass
class LogJob:
    """The files of one job. `main` has its timer."""

    main: LogText
    others: list[LogText]
    stated: Given
    timers: Timers = field(default_factory=dict)
    is_unnamed: bool = False  # no line has a word or a unit for time, so its timers are only guessed
    known: Known | None = None  # set where a format gives the runs, and not a timer of the program's own
    taken_lines: dict[str, set[int]] = field(default_factory=dict)  # a wrapper's lines, by path
    choice: Choice | None = None
    family: Hashable = None
    style: str = "plain"  # or: ranks, each, steps, cumulative, regions
    marks: list[Mark] = field(default_factory=list)
    labels: dict[str, TextLabel] = field(default_factory=dict)
    sole_variant: TextLabel | None = None
    states_size: bool = False
    has_faults: bool = False  # a run of it failed
    times_other_commands: bool = False  # it has reports of perf or `time` that are not those of its runs
    announced: dict[str, str] = field(default_factory=dict)
    hints: tuple[str, ...] = ()
    assumed: list[str] = field(default_factory=list)

    def time_of(self, turn: int) -> float:
        """Return the time of the run in this place, in seconds, or 0 if it has none."""
        if self.known:
            return self.known.runs[turn].run.time_s or 0.0
        return max(tick.time_s for tick in self.marks[turn].ticks)

    @property
    def has_text_beside_runs(self) -> bool:
        """Whether the lines around its runs may label them. Recorded commands that differ do so already."""
        has_unlike_commands = self.known and len({run.command for run in self.known.runs}) > 1
        # A rule's second run from one line has a negative number for a line.
        return self.main.is_whole and not has_unlike_commands and all(mark.line >= 0 for mark in self.marks)


def repeated_runs(jobs: Sequence[LogJob]) -> list[list[Run]]:
    """Return the runs of each log that have equal labels, where there are several."""
    runs: dict[Hashable, list[Run]] = defaultdict(list)
    for at, job in enumerate(jobs):
        for turn, mark in enumerate(job.marks):
            own = (label.values[turn] for label in job.labels.values())
            runs[(at, *mark.labels.values(), *own)].append((at, turn))
    return [own for own in runs.values() if len(own) > 1]


def index_field(tick: Tick, *names: str) -> Field | None:
    """Return the field of a timer's line that numbers its ranks or its steps."""
    for other, meaning in meanings_of(tick.field.template).items():
        if meaning.role == "index" and meaning.name in names and other.start < tick.field.start:
            return other
    return None


def timed_ranks(job: LogJob) -> tuple[int, ...]:
    """Return how many ranks give a time in each run, or 0 if one is missing. It is empty if none does."""
    fields = {index_field(tick, "rank") for mark in job.marks for tick in mark.ticks}
    if not fields or None in fields or not job.main.is_whole:
        return ()
    numbers = {value.line: int(value.text) for value in job.main.printed(list(filter(None, fields)))}
    runs = [{numbers[tick.line] for tick in mark.ticks} for mark in job.marks]
    return tuple(len(ranks) if max(ranks) + 1 == len(ranks) else 0 for ranks in runs)


def timer_labels(choice: Choice, timer: Timer, as_regions: bool) -> dict[str, str]:
    """Return the labels that a timer's own words give its runs."""
    variant, part = choice.variants[timer], choice.parts.get(timer)
    labels = {"variant": variant} if variant else {}
    if part and not as_regions:
        labels["benchmark" if variant else "variant"] = part
    return labels


def marks_of(job: LogJob, indexes: dict[int, str]) -> list[Mark]:
    """Return the runs that the chosen timers give. `indexes` has the rank or step that each line names."""
    assert job.choice
    ticks = sorted((tick, timer) for timer in job.choice.variants for tick in job.timers.get(timer, []))
    if job.style == "cumulative":
        ticks = ticks[-1:]
    marks: list[Mark] = []
    in_run: set[Hashable] = set()
    for tick, timer in ticks:
        labels = timer_labels(job.choice, timer, job.style == "regions")
        # A run ends where a value repeats, as it does for rules.
        place = (timer if job.style == "regions" else None, indexes.get(tick.line))
        if not marks or place in in_run or labels != marks[-1].labels:
            marks.append(Mark(tick.line, labels, []))
            in_run = set()
        in_run.add(place)
        marks[-1].ticks.append(tick)
    return marks
