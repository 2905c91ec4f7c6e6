"""Which statistic a number is, as in "Time [min, avg, max]: 1.5 2.0 2.5", and what it is taken over."""

import re

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import Field, fields_of, words_in
from perflake.ingest.infer.logs.meanings import meanings_of
from perflake.ingest.infer.logs.text import LogText

# What may stand between two of the numbers: punctuation, a unit, or a count or a rank in brackets.
_BETWEEN = re.compile(r"(?: ?[mµun]?s(?:ec)?\b)?(?: ?[(\[]0[)\]])?[\s,;/|.…-]+")
LARGEST = frozenset(("max", "maximum", "slowest", "worst", "massimo", "maximo"))
EXTREMES = LARGEST | {"min", "minimum"}
_LINES_OF_A_TABLE = 60


def listed_statistics(timer: Field, text: LogText) -> dict[Field, str] | None:
    """Return the statistic of each number in a timer's row, or None if that is no row of statistics.

    The result is empty if the names do not fit the numbers.
    """
    row = _row_of(timer)
    if len(row) < 2:
        return None
    beside = (words_in(row[0].before), words_in(row[-1].after))
    heading = next(filter(_names_extremes, beside), None) or _header_above(timer, text)
    if not _names_extremes(heading):
        return None
    names = words.only(heading, "statistic")
    if len(names) != len(row):
        return {}
    listed = {
        field: name for at, (field, name) in enumerate(zip(row, names, strict=True)) if name not in names[:at]
    }
    if words.label_of([word for word in heading if word != "per"]) in ("ranks", "threads", "workers"):
        # A run waits for the slowest.
        return {field: name for field, name in listed.items() if name in LARGEST}
    return listed


def unit_after_row(timer: Field) -> str | None:
    return words.unit_of(_row_of(timer)[-1].suffix[:1])


def are_over_ranks(text: LogText) -> bool:
    """Return whether a log's statistics can only be over its ranks: it has several, and repeats nothing."""
    ranks = [field for field in text.fields() if meanings_of(field.template)[field][:2] == ("count", "ranks")]
    phrase = {word for template in text.lines for word in words_in(template)}
    repeats = words.has(phrase, "step", "repeated") or any(
        words.label_of([w]) == "repetition" for w in phrase
    )
    return not repeats and any(value.text != "1" for value in text.printed(ranks))


def _row_of(timer: Field) -> list[Field]:
    """Return the fractions that follow each other with no word between them, if the timer is one."""
    rows: list[list[Field]] = []
    for field in fields_of(timer.template):
        if field.kind == "number" and not field.is_whole:
            if rows and _BETWEEN.fullmatch(timer.template[rows[-1][-1].end : field.start]):
                rows[-1].append(field)
            else:
                rows.append([field])
    return next((row for row in rows if timer in row), [])


def _names_extremes(phrase: tuple[str, ...]) -> bool:
    return not EXTREMES.isdisjoint(phrase) and len(words.only(phrase, "statistic")) > 1


def _header_above(timer: Field, text: LogText) -> tuple[str, ...]:
    """Return the words of the nearest line above a row that names statistics and has no number."""
    line = text.lines[timer.template][0][0]
    headers = [
        (number, words_in(template))
        for template, lines in text.lines.items()
        if "0" not in template and _names_extremes(words_in(template))
        for number, _ in lines
        if 0 < line - number <= _LINES_OF_A_TABLE
    ]
    return max(headers)[1] if headers else ()
