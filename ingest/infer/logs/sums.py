"""Finds a total that no word calls a time, but that the times just above it add up to."""

import math
from itertools import accumulate

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import Field
from perflake.ingest.infer.logs.meanings import meanings_of
from perflake.ingest.infer.logs.text import LogText
from perflake.transforms.numbers import read_number

_MOST_TERMS = 12


def totals_of_times(text: LogText) -> dict[Field, str | None]:
    """Return each such field, as the last in `Solve: 2.5 s, Other: 0.5, Total: 3.0`, with its unit."""
    fractions = [field for field in text.fields() if field.kind == "number" and not field.is_whole]
    totals = [field for field in fractions if _is_a_bare_total(field)]
    if not totals:
        return {}
    printed = sorted(text.printed(fractions), key=lambda value: (value.line, value.field.start))
    found = {}
    for total in totals:
        end = next(at for at, value in enumerate(printed) if value.field == total)
        terms = printed[max(0, end - _MOST_TERMS) : end][::-1]
        whole = read_number(printed[end].text) or 0.0
        sums = accumulate(read_number(term.text) or 0.0 for term in terms)
        count = next((n for n, part in enumerate(sums, 1) if math.isclose(part, whole, rel_tol=0.005)), 0)
        meanings = [meanings_of(term.field.template)[term.field] for term in terms[:count]]
        units = {meaning.unit for meaning in meanings if meaning.timer}
        if count > 1 and len(units) == 1:
            found[total] = units.pop()
    return found


def _is_a_bare_total(field: Field) -> bool:
    is_bare = bool(field.key) and not words.without(field.key, "total") and not field.suffix
    return is_bare and not meanings_of(field.template)[field].timer
