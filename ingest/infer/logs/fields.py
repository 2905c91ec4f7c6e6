"""The fields of a line: each number or named value in it, with the words that say what it is.

A line's template is the line with every run of digits replaced by one 0. Lines with equal templates have the
same fields, so each template is looked at once.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple, cast

from perflake.ingest.infer import words
from perflake.transforms.numbers import spelt_duration

# A scaled number is such as 10M, 64 KB or 2^20.
Kind = Literal["number", "duration", "dimensions", "scaled", "text", "heading"]
TITLE = "title"  # the key of a line of a few words, which may or may not name a variant
LEAD = "lead"  # the key of the words with which a line of settings begins
# Dates and version numbers, which hold no value.
DATE = r"0-(?:0|[A-Z][a-z]{2})-0(?:[T _]0:0(?::0(?:[.,]0)?)?)?|0/0/0(?: 0:0:0)?|0\.0\.0(?:\.0)*"
_NUMBER = re.compile(
    rf"(?:(?<![^\W\u4e00-\u9fff])|(?<= -n)|(?<= -np))(?<!\w\.)(?:(?P<date>{DATE})"
    rf"|(?P<duration>{spelt_duration('0')}(?![^\W\d]| ?/| per )"
    r"|0:0:0:0(?![.:])|(?:0-)?0:0:0(?:[.,]0)?|0:0[.,]0(?!:)|(?<=[:=] )0:0$)"
    r"|(?P<dimensions>0(?: ?[x×X*] ?0)+\b)"
    r"|(?P<scaled>0(?:\^|\*\*)0\b(?!\.0)|0(?:\.0)?(?:[kKMG]| ?[kKMG]i?B)\b(?! ?/| per ))"
    r"|(?P<number>(?:(?<![\w-])-)?(?:0(?:[.,_'’\u00a0\u202f]0)*|(?<!\.)\.0)(?:[eEdD][-+]?0)?))"
)
# `key=value` anywhere, or `key: value` up to the end of its clause. The value does not begin as a number.
_ASSIGNMENT = re.compile(
    r"(?P<key>[^\W\d][\w-]*) ?= ?['\"]?"
    r"(?P<value>(?i:static|dynamic|guided),0\b(?![.,])|(?:[^\W\d]|[./])[\w./+-]*)"
)
_ANNOUNCEMENT = re.compile(
    r"(?:^|[|;,\t])[^\w|;,\t]*(?P<key>[^\W\d][^:=|;,\t0]{0,40}?)\s*:\s+['\"]?"
    r"(?P<value>(?:[^\W\d]|\.{0,2}/)[\w./+()-]*(?: [^\W\d][\w./+()-]*){0,3})['\"]?"
    r"(?=\s*(?:$|[|;,\t])|  +\w| [-+/] \w+:)"
)
# As in a line of JSON, or in a dictionary that Python printed.
_MEMBER = re.compile(r"""(['"])(?P<key>[^\W\d][\w -]*)\1: ?\1(?P<value>[^\W\d][\w./+-]*)\1""")
_FILE_NAME = re.compile(r"(?<![\w./-])(?P<value>[\w./-]*\w\.[A-Za-z][a-z0]{1,4})(?![\w/])")
# A heading: text between ruled lines, in brackets, or after a word such as "Running".
_HEADING = re.compile(
    r"^\s*(?P<key>[-=#*>~+]{2,}|[#>]|\[|(?i:running|testing|executing|using|starting|benchmarking)\b:?)\s*"
    r"(?:0[.)]\s+)?(?P<value>[^\W\d_](?:[^:=0\]]|(?<=\w)0){0,60}?)(?:\s+(?:with|on|for|using)\s.*0.*)?[-=#*<~+.:\]\s]*$"
)
# One that goes on with settings, as in "=== row blocks np=4 ===" or "--- static (4 threads) ---".
_HEADING_WITH_SETTINGS = re.compile(
    r"\s*(?P<key>[-=#*>~+]{2,})\s*(?P<value>[^\W\d_][\w+/-]*(?: [^\W\d_][\w+/-]*| 0[dD]){0,3}?)"
    r"(?:[ ,:|]+[\w-]+ ?= ?0(?:x0)*|,? \([^()]*0[^()]*\))+\s*[-=#*<~+]{2,}\s*$"
)
# One whose parts stand between bars, as in "=== CUDA [weak] | size=100 ===".
_HEADING_IN_PARTS = re.compile(
    r"\s*(?P<key>[-=#*]{2,}) ?(?P<value>[^\W\d_][^|:=0]{0,40}?) \| .*[-=#*]{2,}\s*$"
)
_BARE_HEADING = re.compile(r"^\s*(?P<value>[^\W\d_]+(?:[ (+-]+[^\W\d_]+\)?){0,3})[\s:.]*$")
# The first clause of a line that goes on with settings, as in "Serial solver. N = 100".
_LEAD = re.compile(r"\s*(?P<value>[^\W\d_]+(?: [^\W\d_]+){0,4})(?:[.,]| [|-]) (?=.*0)")
_RECORD = re.compile(r"\s*[\w-]+(?: \w+=\S+){2,}(?: \w+)?")  # as in `fft n=512 time=2.5 s`
_PER = re.compile(r"(?i)(?<=[a-z][s.])/(?=(?:rank|task|proc|process|node|core|thread|gpu)\b)")
_NO_WORD = re.compile(r"(?<=0)[eE][-+]0|\bhh?:mm:ss\b")  # an exponent, or the layout of a duration
_SET_UP = re.compile(r"(?i)\bset(?:ting)?[ -]up\b")
_CLAUSE_END = re.compile(r"[|;,\t]|\.\s|\s-+>?\s|=>")
_UNIT_AFTER_COMMA = re.compile(r"(?i)(?<=time), ([mµun]?s(?:ec)?)(?=\s*[:=]\s*$)")
_OPTION = re.compile(r"(?<=\S )\s*--?[A-Za-z][A-Za-z_-]*[ =]?$")  # of a command
_CALENDAR = re.compile(r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.*0:0")


class Field(NamedTuple):
    """A place in a template that holds a value."""

    template: str
    start: int
    end: int
    kind: Kind
    key: tuple[str, ...]  # the words before it in its clause
    suffix: tuple[str, ...] = ()  # the words after it in its clause
    is_assigned: bool = False  # a colon or an equals sign stands before it

    @property
    def is_whole(self) -> bool:
        """Return whether it is printed as a whole number."""
        return self.template[self.start : self.end] == "0"

    @property
    def before(self) -> str:
        return self.template[: self.start]

    @property
    def after(self) -> str:
        return self.template[self.end :]

    def text_in(self, line: str) -> str:
        """Return the field's text in a line that has its template."""
        parts = re.split("([0-9]+)", line)

        def position(offset: int) -> int:
            numbers = self.template.count("0", 0, offset)
            return offset + sum(map(len, parts[1 : 2 * numbers : 2])) - numbers

        return line[position(self.start) : position(self.end)]


@lru_cache(maxsize=1 << 15)
def words_in(text: str) -> tuple[str, ...]:
    """Return the words of a part of a template, without its numbers."""
    text = _SET_UP.sub("setup", _PER.sub(" per ", _NO_WORD.sub("", text)))
    return tuple(word for word in words.split(text) if word != "0")


@lru_cache(maxsize=1 << 15)
def fields_of(template: str) -> tuple[Field, ...]:
    """Return the fields of a template: its texts, and then its numbers from left to right."""
    if _CALENDAR.search(template) and len(template) < 60:
        return ()
    texts = _text_fields(template)
    blanked = template
    for text in texts:
        if text.kind == "text":
            key_start = _key_start(template, text)
            blanked = blanked[:key_start] + "|" * (text.end - key_start) + blanked[text.end :]
    matches = list(_NUMBER.finditer(blanked))[:40]
    numbers = []
    for index, match in enumerate(matches):
        if match["date"]:
            continue
        previous_end = matches[index - 1].end() if index else 0
        next_start = matches[index + 1].start() if index + 1 < len(matches) else len(blanked)
        before, after = blanked[previous_end : match.start()], blanked[match.end() : next_start]
        kind = cast(Kind, match.lastgroup)
        suffix = words_in(re.split(r"[|;,\t]|\.\s|\s\s|\s-+>?\s", after.lstrip(), maxsplit=1)[0])
        is_assigned = before.rstrip().endswith((":", "="))
        if not index and _RECORD.fullmatch(template):
            before = before.rpartition(" ")[2]  # the words before it name the whole record
        numbers.append(Field(template, *match.span(), kind, _key(before, index > 0), suffix, is_assigned))
    return (*texts, *numbers)


def _key(before: str, follows_number: bool) -> tuple[str, ...]:
    """Return the words of the last clause before a number that has any."""
    if option := _OPTION.search(before):
        return words_in(option[0])
    clauses = _CLAUSE_END.split(_UNIT_AFTER_COMMA.sub(r" (\1)", before))
    if follows_number:
        if len(clauses) > 1 and not any(map(words_in, clauses[1:])):
            return ()  # the words belong to the number before
        clauses = [part for clause in clauses for part in re.split(r"\s\s+", clause)]
    return next(filter(None, map(words_in, reversed(clauses))), ())


def _key_start(template: str, text: Field) -> int:
    """Return where a text field's own key begins, so that it is not taken for the key of a later number."""
    if not text.is_assigned:
        return text.start
    key = re.search(r"(?:[\w-]+ ?= ?|[^|;,\t:=0]*:\s+)['\"]?$", template[: text.start])
    return key.start() if key else text.start


def _text_fields(template: str) -> list[Field]:
    fields: list[Field] = []
    for pattern in (_ASSIGNMENT, _MEMBER, _ANNOUNCEMENT, _FILE_NAME):
        for match in pattern.finditer(template):
            start, end = match.span("value")
            if any(start < other.end and other.start < end for other in fields):
                continue
            if pattern is _FILE_NAME:
                key = _key(template[:start].rpartition("0")[2], False)
                fields.append(Field(template, start, end, "text", key))
            elif not re.match(r"[^\W\d]+ ?[:=]|\.0", template[start:]):  # it is the next key, or a number
                fields.append(Field(template, start, end, "text", words_in(match["key"]), is_assigned=True))
    lead = _LEAD.match(template)
    if lead and _names_a_program(words_in(lead["value"])) and all(f.start > lead.end() for f in fields):
        fields.insert(0, Field(template, *lead.span("value"), "heading", (LEAD,)))
    if fields:
        return fields
    heading = (
        _HEADING.match(template)
        or _HEADING_WITH_SETTINGS.match(template)
        or _HEADING_IN_PARTS.match(template)
    )
    if heading:
        return [Field(template, *heading.span("value"), "heading", (heading["key"][:2].lower(),))]
    heading = _BARE_HEADING.match(template)
    if heading:
        kind = "" if is_implementation(words_in(heading["value"])) else TITLE
        return [Field(template, *heading.span("value"), "heading", (kind,))]
    return []


def _names_a_program(phrase: tuple[str, ...]) -> bool:
    """Return whether a phrase says which implementation runs, and neither counts nor times anything."""
    is_plain = not words.label_of(phrase) and not words.has(phrase, "time", "derived", "phase", "outcome")
    return is_plain and words.has(phrase, "serial", "implementation")


def is_implementation(phrase: tuple[str, ...]) -> bool:
    """Return whether a phrase names a way to run a program, such as serial, OpenMP or GPU."""
    return words.has(phrase, "serial", "reference", "accelerator", "implementation")
