"""The unit of the clocks in a program's source, for the times that it prints without one."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from perflake.ingest.infer import words
from perflake.ingest.infer.model import Candidate, OuterUnit
from perflake.ingest.infer.stated_units import unit_in_name

_SOURCES = re.compile(r"(?i)\.(?:[ch](?:pp|xx)?|cc|hh|cuh?|java|scala|kt|cs|go|rs|py|jl|f\d*|sh|bash)$")
_MOST_SOURCES = 200
_STRING = re.compile(r'"([^"\n]{1,200})"')
_NUMBER = r"(?:%[\d.]*l?[fg]|\{[^{}]*\})"
_UNIT_AFTER_A_NUMBER = re.compile(rf"(?i)(?:time|took|elapsed).*{_NUMBER} ?([a-zµ]+)\b(?!/)")
_ROW = re.compile(rf"[,;\t] ?{_NUMBER}|\\t{_NUMBER}")
# A factor after an operator, however it is cast, or a constant that may hold one.
_SCALING = re.compile(
    r"[*/][^;\n]{0,40}?(?<![\w.])(?:1(?:['_]?000)+(?:\.0*)?|1\.?0*[eE][-+]?0?[369]|0?\.0+1)[fFdDLu]*(?![\w.])"
    r"|(?<![\w.])(?:1\.?0*[eE]-0?[369]|0\.0+1)f? *\*|pow ?\(10\b|10 ?\*\*|period::"
    r"|(?i:[*/] ?\w*(?:sec|milli|micro|nano|thousand|billion))"
)


def _clocks(prefix: str, others: str) -> re.Pattern[str]:
    """Return how C++, Rust, Go and C# ask for a duration in a part of a second."""
    return re.compile(
        rf"duration_cast ?<[\w: ]*{prefix}seconds ?>|duration ?<[\w ]+, ?[\w:]*{prefix} ?>|\.as_{prefix}s\(\)"
        rf"|\.(?:Elapsed|Total)?{prefix.title()}seconds\b|{others}"
    )


_CLOCKS = {
    "ms": _clocks(
        "milli", r"currentTimeMillis|measureTimeMillis|(?:cuda|hip)EventElapsedTime|date \+.?%s%3N"
    ),
    "us": _clocks("micro", r"TimeUnit\.MICROSECONDS\.convert|date \+.?%s%6N"),
    "ns": _clocks("nano", r"nanoTime|(?:perf_counter|time|monotonic)_ns\(|date \+.?%s%9?N"),
    # These give seconds, or leave the unit to the code around them.
    None: re.compile(
        r"(?i:wtime|system_clock\(|cpu_time\()|gettimeofday|clock_gettime|\bclock\(\)|\btime\.time\(|timeit"
        r"|perf_counter\(|duration_cast ?<[\w: ]*\b(?:seconds|minutes) ?>|duration ?<[\w ]+>|as_secs"
        r"|\.(?:Total)?Seconds\b|TimeUnit\.\w+\.to|Duration\.of|@elapsed|/bin/time|\$SECONDS"
        r"|date \+(?!.?%s%[369]?N)"
    ),
}


class Sources:
    """The programs and scripts of a campaign, which are read only if a unit is wanted."""

    def __init__(self, files: Sequence[Candidate]) -> None:
        self._files = [file for file in files if _SOURCES.search(file.path)]
        self.unit = cache(self._unit)

    @cached_property
    def _texts(self) -> dict[str, str]:
        files = self._files if len(self._files) <= _MOST_SOURCES else []
        return {file.path: file.read().decode(errors="replace") for file in files}

    def _unit(self, printed: str, are_whole: bool) -> OuterUnit | None:
        """Return the one unit of all clocks in the files that print this text, if they scale no number.

        Where none prints it, all files count for whole numbers. Fractions may have been converted by hand.
        """
        paths = [path for path, text in self._texts.items() if len(printed) > 2 and printed in text]
        found: dict[str | None, str] = {}
        for path in paths or (self._texts if are_whole else ()):
            units, is_scaled = _clocks_in(self._texts[path])
            if is_scaled:
                return None
            found = dict.fromkeys(units, path) | found
        stated = [OuterUnit(unit, path, f"the clock in {path}") for unit, path in found.items() if unit]
        return stated[0] if len(stated) == len(found) == 1 else None

    @cached_property
    def unit_of_messages(self) -> OuterUnit | None:
        """The unit of messages such as "Time: %f ms", if all that have one agree and none writes a row."""
        found: dict[str | None, str] = {}
        for path, text in self._texts.items():
            for message in _STRING.findall(text):
                if unit := _UNIT_AFTER_A_NUMBER.search(message):
                    found.setdefault(words.unit_of([unit[1]]), path)
                elif _ROW.search(message):
                    return None
        stated = [OuterUnit(unit, path, f"the messages in {path}") for unit, path in found.items() if unit]
        return stated[0] if len(stated) == 1 else None


@lru_cache(maxsize=_MOST_SOURCES)
def _clocks_in(text: str) -> tuple[list[str | None], bool]:
    """Return the units of a file's clocks and of its messages, and whether it scales any number."""
    units = [unit for unit, clock in _CLOCKS.items() if clock.search(text)]
    # Another file may convert what this one measures and prints.
    said = {unit_in_name(message) for message in _STRING.findall(text)} - {None} if units else set()
    return [*units, *said], bool(_SCALING.search(text))
