"""What inference is given, and what its steps hand to each other."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from perflake.ingest.settings import NOTHING, Given

BLOCK_THREADS = "options.threads_per_block"
TIMED_THREADS = "timed threads"  # the role of a count of workers that is the number of their timers


class Candidate(NamedTuple):
    """A file of the campaign, which inference may read."""

    path: str  # below the campaign's folder, without a compression suffix
    size: int
    job: Hashable  # equal for a job's stdout and stderr
    stated: Given  # by the user
    seen_as: str  # the absolute path that layouts are matched against
    read: Callable[[], bytes]  # clean text, or a binary file's bytes; of a large file, its two ends


class Sample(NamedTuple):
    """A file that inference has read."""

    path: str
    data: bytes
    stated: Given = NOTHING


class SampledRun(NamedTuple):
    """A run as a file's content gives it."""

    labels: dict[str, str]  # by their full names
    time_s: float | None
    resolution_s: float = 0.0  # the step of the time's last printed digit


class OuterUnit(NamedTuple):
    """A unit of time that another file states for times that have none."""

    unit: str
    path: str
    place: str  # as the user is told

    @property
    def assumption(self) -> str:
        return f"the times name no unit, and were taken as {self.unit}, by {self.place}"


class Finding(NamedTuple):
    """One thing that inference decided, for the user to check."""

    subject: str  # timer, unit, workers, size, variant, baseline or other
    text: str
    evidence: str = ""
    label: str = ""  # the label that it is about, if any

    @classmethod
    def of_label(cls, name: str, source: str, evidence: str = "") -> "Finding":
        """Return the finding that a label comes from some source."""
        subject = {"problem": "size", "options": "other", "benchmark": "other"}.get(name.partition(".")[0])
        subject = subject or ("variant" if name == "variant" else "workers")
        return cls(subject, f"{name.removeprefix('problem.')} from {source}", evidence, name)


@dataclass
class FileReading:
    """What inference understood of one file's content."""

    path: str
    family: Hashable  # equal for files with the same header or timer line
    settings: Given = NOTHING
    runs: list[SampledRun] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    is_summary: bool = False  # it says that it holds means or speedups
    question: str | None = None  # it has no settled timer: the candidates, and the line that settles it
    is_table: bool = True
    is_timed: bool = True  # False for a profile or a tuning cache
    commands: int = 0  # how many different ones its runs record. They name the benchmark, unless a label does
    # Its settings come from its own lines, so they do not hold for a sibling that was not read.
    is_particular: bool = False
    is_doubtful: bool = False  # little says that its numbers are times
    is_in_a_comment: bool = False  # its timer is, as a remark in an input file would be
    is_of_a_job: bool = False  # its timer is in a scheduler's report
    lacks_total: bool = False  # it times only the parts of its runs
    is_unnamed: bool = False  # nothing in it says that its numbers are times
    is_bare: bool = False  # they stand alone on their lines
    may_be_data: bool = False  # they are whole, as a program's input often is
    has_foreign_header: bool = False  # most of its columns are named as no benchmark's are
    has_speedups: bool = False  # it compares them with a serial run's
    if_unnamed: str = ""  # the question to ask if nothing else shows that they are times
    unexplained: dict[str, list[str]] = field(default_factory=dict)  # by its line, a number for each run
    has_faults: bool = False  # some of its times may be those of failed runs
    failed_in: str = ""  # the log beside it which shows that its one run failed
    # For each run, how many ranks give a time under their own numbers. It is 0 where a number is missing.
    timed_ranks: tuple[int, ...] = ()
    last_step: int = 0  # at which its running total was read
    says_weak: bool = False  # its text speaks of weak scaling
    states_size: bool = False
    has_requested_ranks: bool = False  # they are those that its job asked for
    maxima: tuple[str, ...] = ()  # the counts that it calls a maximum, which may be the machine's
    scripts: tuple[str, ...] = ()  # the other files that give some of its labels, or its unit
    hints: tuple[str, ...] = ()  # the words in it that name its variant or its program
    # The settings that a log states once: those that are its labels, and those that all logs agree on.
    announced: dict[str, str] = field(default_factory=dict)
    wording: frozenset[str] = frozenset()  # the words of a log, which show what program wrote it
    roles: dict[str, str] = field(default_factory=dict)  # of the labels inferred from a log: count, size, ...

    @property
    def is_of_a_known_format(self) -> bool:
        """Whether a built-in format reads the file, which then holds more than its times."""
        return isinstance(self.family, str) and not self.is_table
