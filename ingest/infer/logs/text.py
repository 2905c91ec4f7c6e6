"""The lines of the logs that inference reads, gathered by their templates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import NamedTuple

import polars as pl

from perflake.ingest.infer.logs.fields import Field, fields_of, words_in
from perflake.ingest.infer.logs.spelt_counts import with_digits
from perflake.ingest.infer.model import OuterUnit, Sample
from perflake.ingest.infer.source_units import Sources
from perflake.transforms.lines import split_lines
from perflake.transforms.rules.lists import FORMS, NUMBER, unrolled

_LONGEST_LINE, _LONGEST_COMMAND = 400, 1000
_OPTIONS_OF_A_COMMAND = 4
_MOST_TEMPLATES = 3000  # of one file; half are taken from each end
_FEWEST_BYTES = 128 << 10
_ALL_BYTES = 24 << 20
_LIST = re.compile("|".join(f"{form.lead}({form.values})" for form in FORMS).encode())
_NUMBER = re.compile(NUMBER.encode())
_STATISTIC = re.compile(rb"(?i)(?<![a-z])(?:min|max)(?:imum)?(?![a-z])")
_HEAD_BYTES = 4096
_ALIKE = 1.5
_LINES_FOR_A_LIST = 6
_PLAIN_WORD = re.compile(r" [a-z]{2,}\b")
_WORDS_OF_A_SENTENCE, _FEWEST_SENTENCES = 7, 15


class Printed(NamedTuple):
    """One value in a log."""

    line: int
    text: str
    field: Field


@dataclass
class LogText:
    """One file's lines."""

    path: str
    sources: Sources  # of its campaign
    is_whole: bool = True  # False if the middle of a long file was left out
    ends_line: bool = True
    has_lists: bool = False  # each value of a list has become a line, as `metrics.lists` makes it
    lines: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # number and text, by template
    respelt: set[int] = field(default_factory=set)  # the lines that spell a count out, which no rule reads

    def fields(self) -> Iterator[Field]:
        for template in self.lines:
            yield from fields_of(template)

    @cached_property
    def is_prose(self) -> bool:
        """Whether many of its lines are sentences, as in a manual."""
        sentences = sum(len(_PLAIN_WORD.findall(template)) >= _WORDS_OF_A_SENTENCE for template in self.lines)
        return sentences >= max(_FEWEST_SENTENCES, sum(map(len, self.lines.values())) / 4)

    def is_fixed(self, place: Field) -> bool:
        """Return whether a number that may count steps is a setting, as the one in "Iter 256" is."""
        numbers = {place.text_in(line) for _, line in self.lines[place.template]}
        return "iter" in "".join(place.key[-1:]) and len(numbers) == 1 and int(numbers.pop()) > 2

    def unit_in_source(self, place: Field) -> OuterUnit | None:
        """Return the unit of the clocks in the source that prints a number."""
        # The words between two numbers of a line stand together in the source.
        printed = max(place.before.split("0"), key=len).strip()
        return self.sources.unit(printed, place.is_whole and not words_in(place.template))

    def printed(self, fields: Sequence[Field]) -> list[Printed]:
        """Return the values of these fields, in the order of the lines."""
        return sorted(
            Printed(number, place.text_in(line), place)
            for place in fields
            for number, line in self.lines[place.template]
        )


def read_texts(samples: Sequence[Sample], sources: Sources) -> list[LogText]:
    """Return the samples' lines. Where they are too many, those at the two ends of each long file."""
    limit = max(_FEWEST_BYTES, _ALL_BYTES // max(1, len(samples)))
    texts = [
        LogText(sample.path, sources, len(sample.data) <= limit, sample.data.endswith(b"\n"))
        for sample in samples
    ]
    for text, sample in zip(texts, samples, strict=True):
        text.has_lists = lists_repetitions(sample.data)
    is_worded = pl.col("template").str.contains(r"\p{L}{2}|0 ?s")
    is_a_command = pl.col("text").str.count_matches(r" --?[A-Za-z]") >= _OPTIONS_OF_A_COMMAND
    longest = pl.when(is_a_command).then(_LONGEST_COMMAND).otherwise(_LONGEST_LINE)
    alike = pl.len().over("file", "template")
    lines = split_lines(range(len(samples)), [_as_text(_ends(sample.data, limit)) for sample in samples])
    if listing := [file for file, text in enumerate(texts) if text.has_lists]:
        has_lists = pl.col("file").is_in(listing)
        lines = pl.concat([lines.filter(~has_lists), unrolled(lines.filter(has_lists))])
    lines = (
        lines.filter(pl.col("text").str.len_bytes() <= longest)
        .with_columns(template=pl.col("text").str.replace_all("[0-9]+", "0").str.strip_chars_end())
        # Long lists of bare numbers are a program's data, unless a heading stands above every few of them.
        .filter(is_worded | (alike <= 500) | (alike <= 30 * is_worded.sum().over("file")))
    )
    by_file: dict[int, dict[str, list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))
    for file, number, line, template in lines.select("file", "line", "text", "template").iter_rows():
        by_file[file][template].append((number, line))
    for file, by_template in by_file.items():
        templates = list(by_template)
        del templates[_MOST_TEMPLATES // 2 : -_MOST_TEMPLATES // 2]
        texts[file].lines, texts[file].respelt = with_digits({own: by_template[own] for own in templates})
    return texts


def lists_repetitions(data: bytes) -> bool:
    """Return whether a short file is mostly lists whose numbers are alike, and are no least and most."""
    if len(data) > _FEWEST_BYTES or not _LIST.search(data, 0, _HEAD_BYTES) or _STATISTIC.search(data):
        return False
    rows = [list(map(float, _NUMBER.findall(b"".join(groups)))) for groups in _LIST.findall(data)]
    spreads = [max(row) / min(row) for row in rows if 0 < min(row) < max(row)]
    are_many = _LINES_FOR_A_LIST * len(spreads) >= max(data.count(b"\n"), 1)
    return are_many and median(spreads) < _ALIKE


def _as_text(data: bytes) -> bytes:
    """Return valid UTF-8, since a damaged binary file may look like text."""
    return data if data.isascii() else data.decode(errors="replace").encode()


def _ends(data: bytes, limit: int) -> bytes:
    """Return whole lines from both ends. Empty lines stand in for the others, so that numbers stay."""
    if len(data) <= limit:
        return data
    head_end = data.rfind(b"\n", 0, limit // 2) + 1
    tail_start = data.find(b"\n", len(data) - limit // 2) + 1 or len(data)
    return data[:head_end] + b"\n" * data.count(b"\n", head_end, tail_start) + data[tail_start:]
