"""Splits names, headers and lines into words, and says what the words mean. The lists are in words.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from importlib.resources import files

_LISTS = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
KINDS = {kind: frozenset(text.split()) for kind, text in _LISTS["kinds"].items()}


def _meanings(table: str) -> dict[str, str]:
    return {word: meaning for meaning, text in _LISTS[table].items() for word in text.split()}


def _slips(word: str) -> Iterator[str]:
    """Yield the word with one of its inner letters doubled, left out, or swapped with the next."""
    for at in range(1, len(word) - 1):
        yield word[: at + 1] + word[at:]
        yield word[:at] + word[at + 1 :]
        yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]


_OFTEN_MISSPELT = ("processes", "processors", "threads")
SUMS = frozenset(("sum", "summed", "accumulated", "aggregate", "aggregated", "combined"))
COUNT_WORDS, COUNT_HINTS, UNIT_WORDS = _meanings("counts"), _meanings("hints"), _meanings("units")
COUNT_WORDS = {slip: COUNT_WORDS[word] for word in _OFTEN_MISSPELT for slip in _slips(word)} | COUNT_WORDS
UNIT_WORDS |= {
    prefix + word: unit
    for prefix, unit in _meanings("prefixes").items()
    for word in _LISTS["units"]["s"].split()
    if len(word.encode()) > 2
}
_KNOWN = frozenset().union(*KINDS.values(), COUNT_WORDS, UNIT_WORDS)

_LETTERS_OR_DIGITS = re.compile(r"[^\W\d_]+|\d+")
_ACRONYM = re.compile(r"(?:MPI|OMP|CPU|GPU|CUDA)(?=[a-z]{2})")  # as in MPIdata
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WALL_CLOCK = re.compile(  # as Python, C and C++ name it
    r"(?:time\.)?perf_counter(?!s)|time\.(?:time|monotonic)\b|gettimeofday|CLOCK_(?:MONOTONIC|REALTIME)"
    r"|(?:steady|system|high_resolution)_clock|\b[Pp]erf [Cc]ounter(?= ?(?:[:=]|$))"
)
_JOINED_SHARE = re.compile(r"(?i)n?(cores|cpus|tasks|ranks|procs|threads|gpus)per(node|task|rank)")
_JOINED_UNIT = re.compile(r"(?i)(time)in(seconds|secs?|ms|us|ns)(?![a-z])")
_IO = re.compile(r"\bI/O\b")
_SPELT = {"one": 1, "two": 2, "three": 3, "four": 4, "six": 6, "eight": 8, "twelve": 12, "sixteen": 16}
_SPELT_COUNT = re.compile(
    rf"(?i)(?<![a-z])(?:{'|'.join(_SPELT)})(?=[-_ ]?(?:thread|core|proc|rank|node|gpu|worker))"
)
# Chinese is written without spaces, so its known words are cut out of the text around them.
_UNSPACED = re.compile("(" + "|".join(sorted(w for w in _KNOWN if "\u4e00" <= w[0] <= "\u9fff")[::-1]) + ")")


@lru_cache(maxsize=1 << 16)
def split(text: str) -> tuple[str, ...]:
    """Return the words and numbers of a text in lower case: `numThreads_8` gives num, threads and 8."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", _UNSPACED.sub(r" \1 ", text))
        text = unicodedata.normalize("NFC", "".join(c for c in letters if not unicodedata.combining(c)))
    text = _JOINED_SHARE.sub(r"\1 per \2", _WALL_CLOCK.sub(" wall time ", text))
    text = _IO.sub("IO", _JOINED_UNIT.sub(r"\1 in \2", text))
    parts: list[str] = []
    for part in _LETTERS_OR_DIGITS.findall(text):
        if part.lower() in _KNOWN:  # such as OpenMP
            parts.append(part.lower())
        else:
            parts += _CAMEL_CASE.sub(" ", _ACRONYM.sub(r"\g<0> ", part)).lower().split()
    return tuple(parts)


def has(words: Iterable[str], *kinds: str) -> bool:
    """Return whether any of the words is of one of these kinds."""
    return any(word in KINDS[kind] for word in words for kind in kinds)


def are_foreign(words: Iterable[str]) -> bool:
    """Return whether none of the words is known."""
    return _KNOWN.isdisjoint(words)


def only(words: Iterable[str], *kinds: str) -> tuple[str, ...]:
    """Return the words that are of one of these kinds."""
    return tuple(word for word in words if has([word], *kinds))


def without(words: Iterable[str], *kinds: str) -> tuple[str, ...]:
    """Return the words that are of none of these kinds."""
    return tuple(word for word in words if not has([word], *kinds))


def label_of(words: Sequence[str]) -> str | None:
    """Return the count label that a phrase names, such as `threads` for "OpenMP threads per rank"."""
    before, after = list(words), []
    if "per" in words:
        before, after = before[: words.index("per")], before[words.index("per") + 1 :]
    named = [COUNT_WORDS[word] for word in before if word in COUNT_WORDS]
    hardware = [label for label in named if label != "repetition"]
    if not hardware:
        return "repetition" if named and not without(set(before) - set(COUNT_WORDS), "filler") else None
    label = hardware[-1]
    if before[-2:] in (["cuda", "cores"], ["tensor", "cores"]):
        return None
    if len(set(hardware)) > 1 and before[-1] == "node":
        return None  # "processors in this node" counts no nodes
    whole = next((COUNT_WORDS.get(word) or COUNT_HINTS.get(word) for word in after), None)
    if after[:1] in (["core"], ["socket"], ["block"], ["warp"], ["sm"], ["mp"], ["multiprocessor"]):
        return None  # it describes the hardware, or a GPU's launch
    if label == "ranks" and after[:1] in (["cpu"], ["gpu"]):
        return None  # it says how they are placed
    if whole == "nodes":
        return {"ranks": "ranks_per_node", "workers": "ranks_per_node", "threads": "threads"}.get(label)
    if whole == "ranks" and label == "workers":  # CPUs per task
        return "threads"
    if "mpi" in before and label in ("nodes", "workers"):
        return "ranks"
    return label


def unit_of(words: Iterable[str]) -> str | None:
    """Return the last unit of time among the words, as `perflake.transforms.units` spells it."""
    units, before = [], ""
    for word in words:
        if word in UNIT_WORDS:  # Its prefix may stand apart, as in "micro seconds".
            units.append(UNIT_WORDS.get(before + word, UNIT_WORDS[word]))
        before = word if len(word) > 2 else ""
    return units[-1] if units else None


def is_serial(variant: str) -> bool:
    """Return whether a variant's name says that it runs on one worker."""
    parts = split(variant)
    named = set(only(parts, "serial")) - {"baseline", "original", "orig"}
    return bool(named) and not has(parts, "on_workers", "accelerator")


def counts_in_digits(text: str) -> str:
    """Return a text with `2_nodes` for `two_nodes`."""
    return _SPELT_COUNT.sub(lambda match: str(_SPELT[match[0].lower()]), text)
