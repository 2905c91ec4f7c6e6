"""The `metrics` table of perflake.toml and of a sweep spec. docs/rules.md explains it.

Only its shape is checked here. `apply` compiles the patterns and runs them.
"""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

import msgspec

from perflake import toml
from perflake.errors import PerflakeError
from perflake.transforms.labels import GIVEN_COUNTS, checked
from perflake.transforms.rules.checks import Check, failed_checks, load_checks  # noqa: F401
from perflake.vocabulary import COUNT_LABELS, MAP_LABELS, TEXT_LABELS

COUNTS = COUNT_LABELS
RESERVED = ("carry", "complete", "each_rank", "faults", "labels", "lists", "separator", "start", "tables")
# The labels that a pattern can give by their bare names.
LABELS = (*(name for name in TEXT_LABELS if name not in ("campaign", "kernel")), *GIVEN_COUNTS)
# What a group can say about a single value.
ROLES = ("unit", "rank", "region")

_PREFIXES = tuple(f"{name}." for name in MAP_LABELS)
# An escape, a character class, a named group or a plain group.
_SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*+\]|\(\?P?<(?![=!])([^>]*)>|(\()(?!\?)", re.S)
_DOLLAR = re.compile(_SYNTAX.pattern + r"|\$", re.S)
_COLUMN = re.compile(r"([^\[\]]*[^\[\]\s])\s*(?:\[([^\[\]]+)\])?")
_CELL, _GAP = r"[^\s|;]+", r"[\s|;]"


class Pattern(NamedTuple):
    """A regular expression, and what its groups stand for."""

    key: str  # where the user wrote it, for messages
    text: str
    fields: tuple[tuple[str, int], ...] = ()  # (a role, a label or `problem.NAME`; its group's number)

    @property
    def regex(self) -> str:
        """Return the pattern as it is run: spaces at the end of a line do not stop `$`."""
        return _DOLLAR.sub(lambda token: r"[ \t]*$" if token[0] == "$" else token[0], self.text)


class Value(NamedTuple):
    """The group of a rule's pattern that holds a metric's number."""

    metric: str
    group: int
    unit: str | None


class Rule(NamedTuple):
    """How to read one kind of line, or the rows of one table."""

    pattern: Pattern
    values: tuple[Value, ...]
    carry: tuple[Pattern, ...] = ()
    region: str | None = None
    optional: bool = False
    header: Pattern | None = None  # of a table
    end: Pattern | None = None
    adjacent: bool = False  # nothing else tells its rows from others, so the first other line ends it
    labels: tuple[tuple[str, str], ...] = ()  # fixed ones, for all of its values
    cumulative: bool = False  # each value includes the earlier ones, so only the last counts


class Rules(NamedTuple):
    """A whole `metrics` table. It is hashable, so that files with equal rules can be parsed together."""

    rules: tuple[Rule, ...] = ()
    labels: tuple[Pattern, ...] = ()
    faults: tuple[tuple[str, Pattern], ...] = ()
    separator: Pattern | None = None
    start: Pattern | None = None
    complete: bool = False  # a last line without a line end is whole
    banner: Pattern | None = None  # of a built-in format: it begins a run, which the next `start` continues
    each_rank: bool = False  # every rank prints the values, so neighbours with equal labels are one run
    lists: bool = False  # a line that lists several values counts as a line for each

    @property
    def names(self) -> tuple[str, ...]:
        """Return the name of every metric."""
        return tuple(dict.fromkeys(value.metric for rule in self.rules for value in rule.values))

    @property
    def required(self) -> tuple[str, ...]:
        """Return the metrics that are not optional."""
        return Rules(tuple(rule for rule in self.rules if not rule.optional)).names

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        """Return every pattern once."""
        patterns: list[Pattern | None] = []
        for rule in self.rules:
            patterns += [rule.pattern, *rule.carry, rule.header, rule.end]
        patterns += [*self.labels, *(pattern for _, pattern in self.faults)]
        patterns += [self.separator, self.start, self.banner]
        return tuple(dict.fromkeys(pattern for pattern in patterns if pattern))


class _Entry(msgspec.Struct, kw_only=True):
    """The keys that a rule and a table share, as the user writes them."""

    region: str | None = None
    carry: list[str] | str = []
    optional: bool = False
    labels: dict[str, Any] = {}


class _RuleEntry(_Entry, kw_only=True):
    """The long form of a rule."""

    pattern: str
    unit: str | None = None
    cumulative: bool = False


class _TableEntry(_Entry, kw_only=True):
    """An entry of `metrics.tables`."""

    columns: list[str]
    header: str | None = None
    end: str | None = None
    row: str | None = None


class _ReservedKeys(msgspec.Struct):
    """The keys of `metrics` that name no metric."""

    carry: list[str] | str = []
    complete: bool = False
    each_rank: bool = False
    faults: dict[str, list[str] | str] = {}
    labels: dict[str, Any] = {}
    lists: bool = False
    separator: str | None = None
    start: str | None = None
    tables: dict[str, Any] = {}


def load_rules(table: Any, where: str) -> Rules:
    """Return the rules of a `metrics` table. `where` names its file in messages."""
    key = f"{where}: metrics"
    entries = toml.typed(table, dict[str, Any], key)
    reserved = toml.typed({name: entries[name] for name in RESERVED if name in entries}, _ReservedKeys, key)
    if reserved.separator is not None and reserved.start is not None:
        raise PerflakeError(f"{key}.start: give `start` (begins a run) or `separator` (ends one), not both.")
    carry = _carry(reserved.carry, f"{key}.carry")
    rules = [
        _rule(name, entry, f"{key}.{name}", carry)
        for name in entries
        if name not in RESERVED
        for entry in _as_list(entries[name])
    ]
    rules += [_table_rule(entry, f"{key}.tables.{name}", carry) for name, entry in reserved.tables.items()]
    faults = [
        (name, _pattern(text, f"{key}.faults.{name}"))
        for name, texts in reserved.faults.items()
        for text in _as_list(texts)
    ]
    if any(not name.strip() for name in (*entries, *reserved.faults, *reserved.labels)):
        raise PerflakeError(f"{key}: a name is empty.")
    return Rules(
        rules=tuple(rules),
        labels=tuple(_label_patterns(reserved.labels, f"{key}.labels")),
        faults=tuple(faults),
        separator=_optional_pattern(reserved.separator, f"{key}.separator"),
        start=_optional_pattern(reserved.start, f"{key}.start"),
        complete=reserved.complete,
        each_rank=reserved.each_rank,
        lists=reserved.lists,
    )


def groups_of(pattern: str) -> list[str | None]:
    """Return the name of each capturing group, in order. Python's `re` cannot read all of Rust's syntax."""
    return [token[1] for token in _SYNTAX.finditer(pattern) if token[1] is not None or token[2]]


def without_groups(pattern: str) -> str:
    """Return the pattern as one group that captures nothing, so that it can be joined with others."""
    return "(?:" + _SYNTAX.sub(lambda token: "(?:" if token[0][0] == "(" else token[0], pattern) + ")"


def _rule(name: str, written: Any, key: str, carry: tuple[Pattern, ...]) -> Rule:
    if isinstance(written, Mapping):
        # A misspelt `faults` or `labels` looks like a rule with unknown keys.
        nearest = get_close_matches(name, RESERVED, n=1, cutoff=0.85)
        entry = toml.typed(written, _RuleEntry, f"{key} (did you mean {nearest[0]!r}?)" if nearest else key)
    elif isinstance(written, str):
        entry = _RuleEntry(pattern=written)
    else:
        raise PerflakeError(f"{key}: expected a pattern, such as 'Time: (\\S+)', not {written!r}.")
    pattern = _with_fields(_pattern(entry.pattern, key))
    value = Value(name, _value_group(name, pattern), entry.unit or None)
    return _with_shared_keys(Rule(pattern, (value,), carry, cumulative=entry.cumulative), entry, key)


def _value_group(name: str, pattern: Pattern) -> int:
    groups = groups_of(pattern.text)
    if "value" in groups:
        return groups.index("value") + 1
    if groups.count(None) == 1:
        return groups.index(None) + 1
    nearest = get_close_matches(name, RESERVED, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise PerflakeError(
        f"{pattern.key}: '{pattern.text}' must capture the number in one unnamed group, as in "
        f"'Time: (\\S+)', or in a group named value, as in '(?P<value>\\S+)'.{hint}"
    )


def _table_rule(written: Any, key: str, carry: tuple[Pattern, ...]) -> Rule:
    entry = toml.typed(written, _TableEntry, key)
    values, fields = _columns(entry.columns, f"{key}.columns")
    cells = f"{_GAP}+".join([f"({_CELL})"] * len(entry.columns))
    row = _pattern(f"^{_GAP}*{cells}{_GAP}*$" if entry.row is None else entry.row, f"{key}.row")
    groups = len(groups_of(row.text))
    if groups != len(entry.columns):
        raise PerflakeError(
            f"{row.key}: it has {groups} groups, and needs one per column: {len(entry.columns)}."
        )
    rule = Rule(Pattern(key, row.text, fields), values, carry)
    if entry.header is not None:
        header = _with_fields(_pattern(entry.header, f"{key}.header"))
        end = _optional_pattern(entry.end, f"{key}.end")
        if header.fields:
            carry = (*carry, header)
        rule = rule._replace(carry=carry, header=header, end=end, adjacent=not end and entry.row is None)
    elif entry.row is None or entry.end is not None:
        raise PerflakeError(f"{key}.header: expected a pattern for the line above the rows.")
    return _with_shared_keys(rule, entry, key)


def _columns(columns: list[str], key: str) -> tuple[tuple[Value, ...], tuple[tuple[str, int], ...]]:
    """Return the columns of a table that hold metrics, and those that hold labels or roles."""
    values, fields = [], []
    for number, column in enumerate(columns, 1):
        parts = _COLUMN.fullmatch(column.strip())
        if not parts:
            raise PerflakeError(
                f'{key}: cannot read {column!r}; expected a list such as ["problem.size", "_", "time [ms]"].'
            )
        name, unit = parts.groups()
        if name in (*ROLES, *LABELS) or name.startswith(_PREFIXES):
            fields.append((name, number))
        elif name != "_":
            values.append(Value(name.removeprefix("metric."), number, unit))
    names = [value.metric for value in values] + [name for name, _ in fields]
    if not values or len(set(names)) < len(names):
        raise PerflakeError(f"{key}: name at least one metric, and no column twice.")
    return tuple(values), tuple(fields)


def _with_shared_keys(rule: Rule, entry: _Entry, key: str) -> Rule:
    carry = rule.carry + _carry(entry.carry, f"{key}.carry")
    labels = checked(entry.labels, f"{key}.labels")
    if {"campaign", "kernel"} & set(labels):
        raise PerflakeError(f"{key}.labels: a rule cannot give a campaign or a kernel.")
    return rule._replace(
        optional=entry.optional, region=entry.region or None, carry=carry, labels=tuple(labels.items())
    )


def _carry(written: list[str] | str, key: str) -> tuple[Pattern, ...]:
    patterns = tuple(_with_fields(_pattern(text, key)) for text in _as_list(written))
    if not all(pattern.fields for pattern in patterns):
        raise PerflakeError(f"{key}: expected a pattern with a named group, such as 'Size: (?P<size>\\d+)'.")
    return patterns


def _label_patterns(table: Mapping[str, Any], key: str, prefix: str = "") -> list[Pattern]:
    patterns = []
    for name, written in table.items():
        if not prefix and name in MAP_LABELS and isinstance(written, Mapping):
            patterns += _label_patterns(written, f"{key}.{name}", f"{name}.")
            continue
        for text in _as_list(toml.typed(written, list[str] | str, f"{key}.{name}")):
            pattern = _pattern(text, f"{key}.{name}")
            if len(groups_of(text)) != 1:
                raise PerflakeError(f"{pattern.key}: '{text}' must capture the label in exactly one group.")
            patterns.append(pattern._replace(fields=((_full_name(prefix + name), 1),)))
    return patterns


def _full_name(name: str) -> str:
    """Return a label's full name. Any name that has no meaning of its own is part of the problem."""
    if name in LABELS or name.startswith(_PREFIXES):
        return name
    return f"problem.{name}"


def _with_fields(pattern: Pattern) -> Pattern:
    """Return the pattern with what each of its named groups stands for."""
    fields = []
    for number, name in enumerate(groups_of(pattern.text), 1):
        if name in ROLES:
            fields.append((name, number))
        elif name and name != "value":
            fields.append((_full_name(name), number))
    return pattern._replace(fields=tuple(fields))


def _pattern(text: str, key: str) -> Pattern:
    if not text:
        raise PerflakeError(f"{key}: expected a pattern, not an empty text.")
    if "\b" in text or "\n" in text:
        raise PerflakeError(
            f"{key}: {text!r} holds a line break or a backspace. A pattern matches within one line; "
            "write it in single quotes, where a backslash stays a backslash."
        )
    return Pattern(key, text)


def _optional_pattern(text: str | None, key: str) -> Pattern | None:
    return None if text is None else _pattern(text, key)


def _as_list(written: Any) -> list[Any]:
    return written if isinstance(written, list) else [written]
