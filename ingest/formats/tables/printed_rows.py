"""The cells of rows that were printed for people or for a report, and not written as CSV."""

import io
import re
from collections.abc import Iterator

from perflake.ingest.formats.tables.block import Row
from perflake.ingest.formats.tables.header_rows import may_be_numbered
from perflake.transforms.numbers import read_duration

BARS = "bars"  # Markdown, and tables drawn with lines
LATEX = "&"  # the rows of a tabular, as programs print them for a report
BRACKETS = "brackets"  # rows such as `(4, 2.46)`, or lists such as `threads = [1, 2, 4]`
GAPS = "gaps"  # two or more spaces, so that a cell may hold one
SPACES = "spaces"

_LINES_SEEN = 120
_ROW_ENDS = {LATEX: ("\\", "line", "rule"), BRACKETS: (")", "]", ",", ";")}
_ROW_WITH_REMARK = re.compile(r"\s*\d[^#]*\s(?=#(?!\d|[A-Z/0]+[!?]|N/A))")
_ROW_WITH_COLONS = re.compile(rb" *\d+ ?: *[\w.+-]+ *")
_CELLS_WITH_COLONS = re.compile(rb"[\w.+-]+(?::[\w.+()-]+){2,} *")
_ROW_OF_LATEX = re.compile(rb"(?m)^[^&\n]*&[^\n]*\d[^\n]*\\\\(?: *\\\w+)? *$")
_END_OF_LATEX_ROW = re.compile(r"\\\\.*|^\\(?:hline|\w+rule|begin|end|c\w*line)\b\S*")
_LATEX_MARKUP = re.compile(r"\\(?:text\w+|emph|math\w+|num)\{([^{}]*)\}|\$|\\(?=[_%#&])")
_BETWEEN_NUMBERS = re.compile(r"\s*[,;]\s*|\s+")  # NumPy and MATLAB print no commas
_NUMBERS = rf"[-+\d.eE]+(?:(?:{_BETWEEN_NUMBERS.pattern})[-+\d.eE]+)+"
_ROW_IN_BRACKETS = re.compile(rf"(?:([^\W\d][\w ]*?) *[=:] *)?[(\[] *({_NUMBERS}) *[)\]][,;]?")
_GAP = re.compile(r"\s{2,}|\t|(?<=\d{4}) (?=-?\d+\.\d)")  # A long number may leave only one space.
_EMPHASIS = re.compile(r"^(\*\*?|__|`)(.+)\1$")
_UNIT_AFTER_SPACE = re.compile(
    r"(?<=\S) (?=[(\[][^\s()\[\]]+[)\]](?:\s|$))|(?<=\d) (?=(?:[mµun]?s|sec)(?:\s|$))"
)


def sure_separator(head: bytes) -> str | None:
    """Return the separator that the form of a file's first lines shows, so that no other need be tried."""
    if _has_colons(head):
        return ":"
    if b"\\\\" in head and len(_ROW_OF_LATEX.findall(head)) > 2:
        return LATEX
    if head.partition(b"\n")[0].rstrip(b" ,;").endswith((b")", b"]")) and _has_brackets(head):
        return BRACKETS
    return None


def _has_colons(head: bytes) -> bool:
    """Return whether all lines are such as `4: 2.46` or `omp:4:2.46`, and no durations such as `4:02.46`."""
    pattern = next((own for own in (_CELLS_WITH_COLONS, _ROW_WITH_COLONS) if own.match(head)), None)
    if not pattern:
        return False
    lines = [line for line in head.split(b"\n", _LINES_SEEN)[:-1] if line.strip()]
    are_rows = all(map(pattern.fullmatch, lines)) and len({line.count(b":") for line in lines}) == 1
    return (
        are_rows
        and len(lines) > 2
        and not all(read_duration(line.decode().strip()) is not None for line in lines)
    )


def _has_brackets(head: bytes) -> bool:
    """Return whether all lines are rows that begin with a setting, or lists of which the first holds one."""
    lines = head.decode(errors="replace").strip().split("\n", _LINES_SEEN)[:_LINES_SEEN]
    if not all(_ROW_IN_BRACKETS.fullmatch(line.strip()) for line in lines if line.strip()):
        return False
    rows = [split_printed(line.strip(), BRACKETS) for line in lines if line.strip()]
    has_settings = all(row[0].isdigit() for row in rows) or may_be_numbered(rows[0])
    return has_settings and len(rows) > 1 and len(set(map(len, rows))) == 1


def is_aligned(separator: str) -> bool:
    return separator in (GAPS, SPACES)


def printed_rows(data: bytes, separator: str) -> Iterator[Row]:
    for number, line in enumerate(io.BytesIO(data), 1):
        is_last = not line.endswith(b"\n")
        text = line.decode(errors="replace").removesuffix("\n")
        if "#" in text and is_aligned(separator) and (remarked := _ROW_WITH_REMARK.match(text)):
            text = remarked[0]
        cells = split_printed(text.strip(), separator)
        is_open = is_last and not text.endswith(("|", "│", " ", *_ROW_ENDS.get(separator, ())))
        yield Row(number, cells, " " if is_aligned(separator) else "|", is_last, is_open)


def split_printed(text: str, separator: str) -> list[str]:
    """Return the cells of a line of a table that was printed for people."""
    if separator == GAPS:
        return _GAP.split(text)
    if separator == SPACES:
        return [cell.replace("\0", " ") for cell in _UNIT_AFTER_SPACE.sub("\0", text).split()]
    if separator == LATEX:
        cells = re.split(r"(?<!\\)&", _END_OF_LATEX_ROW.sub("", text))
        return [_LATEX_MARKUP.sub(r"\1", cell).strip() for cell in cells]
    if separator == BRACKETS:
        row = _ROW_IN_BRACKETS.fullmatch(text)
        return [*filter(None, [row[1]]), *_BETWEEN_NUMBERS.split(row[2])] if row else [text]
    cells = re.split(
        r"(?<!\\)\|", text.replace("│", "|").replace("┃", "|").removeprefix("|").removesuffix("|")
    )
    return [_EMPHASIS.sub(r"\2", cell.strip()).replace("\\|", "|") for cell in cells]
