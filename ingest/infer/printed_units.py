"""The unit that logs print after the very numbers which a table lists without one."""

import re
from collections.abc import Iterable, Sequence

from perflake.ingest.infer import words
from perflake.ingest.infer.model import OuterUnit, Sample

_WITH_UNIT = re.compile(
    rb"(?<![\w.])(\d{1,15}(?:\.\d+)?) ?((?:milli|micro|nano|[mun]|\xc2\xb5)?s[a-z]*)\b(?!/)"
)
_ALL_BYTES = 4 << 20
_LEAST_DIGITS = 4  # Shorter numbers agree by chance.
_LEAST_NUMBERS = 3


def printed_unit(numbers: Iterable[float], logs: Sequence[Sample]) -> OuterUnit | None:
    """Return the one unit of these numbers in the logs, if a third of them stand there."""
    wanted = {number for number in numbers if len(f"{number:.9e}"[:11].rstrip("0")) > _LEAST_DIGITS}
    if len(wanted) < _LEAST_NUMBERS or not logs:
        return None
    found: dict[tuple[float, str], str] = {}
    for log in logs:
        for number, word in _WITH_UNIT.findall(log.data, 0, _ALL_BYTES // len(logs)):
            if float(number) in wanted and (unit := words.unit_of([word.decode()])):
                found.setdefault((float(number), unit), log.path)
    units = {unit for _, unit in found}
    if len(units) != 1 or len(found) < max(_LEAST_NUMBERS, len(wanted) / 3):
        return None
    (_, unit), path = next(iter(found.items()))
    return OuterUnit(unit, path, f"the same numbers in {path}")
