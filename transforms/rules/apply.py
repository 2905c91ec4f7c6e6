"""Stdout rules applied to a frame of lines. Patterns run in Rust's regex engine, which cannot hang."""

import math
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

import polars as pl

from perflake.errors import PerflakeError
from perflake.transforms.labels import GIVEN_COUNTS
from perflake.transforms.rules.lists import unrolled
from perflake.transforms.rules.model import Pattern, Rule, Rules, groups_of, without_groups
from perflake.transforms.rules.runs import assign_runs, join_ranks, segments, with_labels
from perflake.transforms.rules.values import may_be_cut, with_partial_matches, with_values
from perflake.transforms.units import to_si
from perflake.vocabulary import TIMERS

Remark = tuple[int, str, Literal["ok", "partial", "failed"]]  # file, text, status

# A launcher's message or a ruled line, which ends no table.
_NO_TEXT = r"^[-=+|_\s]+$|^(?:srun|slurmstepd|sbatch|mpirun|mpiexec)\b|^\[[\w.-]+:\d+\]| NCCL (?:INFO|WARN) "
_LINES_OF_A_HABIT = 3  # So many earlier lines show how many decimals a program prints.
_NO_VALUE = ["-", "--", "N/A", "n/a", "NA"]
_VALUES = pl.Schema(
    {"file": pl.Int32(), "line": pl.Int32(), "rank": pl.Int32()}
    | dict.fromkeys(("text", "metric", "raw", "unit", "region", "trouble"), pl.String())
)


class RuleResults(NamedTuple):
    """What rules found, in frames as a format returns them.

    A run between marks also has `slot` and `closed`.
    """

    runs: pl.DataFrame
    measurements: pl.DataFrame
    faults: pl.DataFrame
    remarks: list[Remark]


def check_patterns(rules: Rules) -> None:
    """Raise a PerflakeError for a pattern that does not compile, or a timer whose unit is no time."""
    probe = pl.Series([""])
    for pattern in rules.patterns:
        try:
            groups = probe.str.extract_groups(pattern.regex).struct.fields
            probe.str.contains(without_groups(pattern.regex))
        except pl.exceptions.PolarsError as error:
            text = str(error)
            cause = (text.partition("\nerror: ")[2] or text).strip().splitlines()[0].rstrip(".")
            raise PerflakeError(
                f"{pattern.key}: cannot use the pattern '{pattern.text}': {cause}. Patterns have the syntax "
                "of Rust's regex, without look-around or back-references; a literal { or ( needs a backslash."
            ) from None
        if len(groups) != len(groups_of(pattern.text)):
            raise PerflakeError(
                f"{pattern.key}: cannot count the groups of '{pattern.text}'; escape each [ and (."
            )
    for rule in rules.rules:
        for metric, _, unit in rule.values:
            if metric in TIMERS and unit and (to_si(unit) or (0, ""))[1] != "s":
                raise PerflakeError(
                    f"{rule.pattern.key}: {unit!r} is no unit of time. Use s, ms, us, ns, min or h."
                )


def keep_pattern(rules: Rules) -> str:
    """Return a regular expression for the lines that the rules need."""
    if rules.lists or any(rule.adjacent for rule in rules.rules):
        return "."
    return "|".join(dict.fromkeys(without_groups(pattern.regex) for pattern in rules.patterns)) or r"[^\s\S]"


def apply_rules(
    lines: pl.DataFrame, rules: Rules, unfinished: Mapping[int, int] | None = None, decimal: str | None = None
) -> RuleResults:
    """Apply the rules. `unfinished` gives, by file, the number of a last line that has no line end."""
    remarks: list[Remark] = []
    last = lines.filter(pl.col("file").ne_missing(pl.col("file").shift(-1))).select("file", last="line")
    kept = lines.filter(pl.col("text").str.contains(keep_pattern(rules))).rechunk()
    if rules.lists:
        kept = unrolled(kept)
    parts = [part for rule in rules.rules for part in _captures(kept, rule, rules, remarks)]
    values = pl.concat([_VALUES.to_frame(), *parts], how="diagonal").sort("file", "line", maintain_order=True)
    unfinished = {} if rules.complete else dict(unfinished or {})
    if unfinished:
        values = _without_cut(values, unfinished, remarks)
    values = _without_running_totals(with_values(values, decimal), rules)
    troubled = values.filter(pl.col("value").is_null())
    said = pl.format(
        "{} '{}' {}", "metric", pl.col("raw").str.head(40), pl.col("trouble").fill_null("is too large")
    )
    remarks += _remarks(troubled, said, "partial")

    marks = kept.filter(_matches(rules.separator, rules.start, rules.banner))
    if rules.banner:
        marks = marks.filter(
            _matches(rules.banner) | ~_matches(rules.banner).shift(1, fill_value=False).over("file")
        )
    spans = segments(marks, last, starts=rules.separator is None)
    values, runs = assign_runs(values, spans, last, rules)
    runs = _with_counts(with_labels(runs, kept, rules, unfinished), remarks)
    if rules.each_rank:
        values, runs = join_ranks(values, runs)
    measurements = values.with_columns(
        quality=pl.when(pl.col("value").is_null()).then(pl.lit("damaged")).otherwise(pl.lit("ok"))
    ).drop("text", "raw", "trouble")
    return RuleResults(runs.drop("line"), measurements, _faults(kept, rules), remarks)


def _without_running_totals(values: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Keep the last value of a cumulative metric. A smaller one after it begins another run."""
    metrics = [value.metric for rule in rules.rules if rule.cumulative for value in rule.values]
    if not metrics:
        return values
    goes_on = pl.col("value").shift(-1).over("file", "metric", "region", "rank") >= pl.col("value")
    return values.filter(~(pl.col("metric").is_in(metrics) & goes_on.fill_null(False)))


def _matches(*patterns: Pattern | None) -> pl.Expr:
    tests = [pl.col("text").str.contains(pattern.regex) for pattern in patterns if pattern]
    return pl.any_horizontal(tests) if tests else pl.col("text").is_null()


def _group(groups: pl.Expr, number: int) -> pl.Expr:
    text = groups.struct[number - 1].str.strip_chars()
    return pl.when(text != "").then(text)


def _captures(lines: pl.DataFrame, rule: Rule, rules: Rules, remarks: list[Remark]) -> list[pl.DataFrame]:
    """Return a frame for each metric of a rule: its lines, with the texts captured or carried."""
    hit = lines["text"].str.contains(rule.pattern.regex)
    if not hit.any():
        return []
    lines = _with_carried(lines, rule).with_columns(hit=hit)
    groups = pl.col("groups")
    if rule.header:
        lines = _table_rows(lines, rule, rules, remarks)
    rows = lines.filter("hit").with_columns(groups=pl.col("text").str.extract_groups(rule.pattern.regex))
    fields: dict[str, list[pl.Expr]] = {"rank": [], "unit": [], "region": []}
    for name, text in rule.labels:
        fields.setdefault(name, []).append(pl.lit(text or None, pl.String))
    for name, number in rule.pattern.fields:
        fields.setdefault(name, []).append(_group(groups, number))
    for column in rows.columns:
        if column.startswith("carried "):
            fields.setdefault(column.removeprefix("carried "), []).append(pl.col(column))
    fields["rank"] = [rank.cast(pl.Int32, strict=False) for rank in fields["rank"]] + [pl.col("rank")]
    fields["region"].append(pl.lit(rule.region, pl.String))
    units = fields.pop("unit")
    parts = [
        rows.select(
            "file",
            "line",
            "text",
            *(pl.coalesce(sources).alias(name) for name, sources in fields.items()),
            metric=pl.lit(metric),
            raw=_group(groups, number),
            # A table's captured unit is for the columns that name none.
            unit=pl.lit(unit) if unit and rule.header else pl.coalesce(*units, pl.lit(unit, pl.String)),
        )
        for metric, number, unit in rule.values
    ]
    if len(rule.values) == 1 and not rule.header:
        parts = [with_partial_matches(parts[0], rule.pattern.regex)]
    present = ~pl.col("raw").is_in(_NO_VALUE) if rule.header else pl.col("raw").is_not_null()
    return [part.filter(present) for part in parts]


def _with_carried(lines: pl.DataFrame, rule: Rule) -> pl.DataFrame:
    """Add a column `carried NAME` for each field, from the rank's own last such line, else any rank's."""
    sources: dict[str, list[pl.Expr]] = {}
    for number, pattern in enumerate(rule.carry):
        groups = pl.col(f"carry{number}")
        lines = lines.with_columns(pl.col("text").str.extract_groups(pattern.regex).alias(f"carry{number}"))
        for name, group in pattern.fields:
            # A line that matches without the group clears the field.
            sources.setdefault(name, []).append(
                pl.when(_matches(pattern)).then(_group(groups, group).fill_null(""))
            )
    if not sources:
        return lines
    lines = lines.with_columns(pl.coalesce(texts).alias(f"carried {name}") for name, texts in sources.items())
    columns = [pl.col(f"carried {name}") for name in sources]
    filled = [column.forward_fill().over("file") for column in columns]
    if lines["rank"].count():
        own = [column.forward_fill().over("file", "rank") for column in columns]
        filled = [pl.coalesce(pair) for pair in zip(own, filled, strict=True)]
    return lines.with_columns(filled).with_columns(pl.when(column != "").then(column) for column in columns)


def _table_rows(lines: pl.DataFrame, rule: Rule, rules: Rules, remarks: list[Remark]) -> pl.DataFrame:
    """Leave `hit` true only between a header and the table's end."""
    hit, top = pl.col("hit"), pl.col("top")
    groups = pl.col("text").str.extract_groups(rule.pattern.regex)
    numeric = [groups.struct[value.group - 1].str.contains(r"^\s*[-+]?\.?\d") for value in rule.values]
    numeric += [groups.struct[value.group - 1].is_in(_NO_VALUE) for value in rule.values]
    lines = lines.with_columns(
        top=_matches(rule.header), stop=_matches(rule.end, rules.separator, rules.start)
    )
    inside = pl.when(top).then(True).when("stop").then(False).forward_fill().over("file")
    lines = lines.with_columns(hit=(hit & ~top & inside & pl.any_horizontal(numeric)).fill_null(False))
    if not rule.adjacent:
        return lines
    lines = lines.with_columns(table=top.cum_sum())
    other = ~hit & hit.cum_sum().over("file", "table").gt(0) & ~pl.col("text").str.contains(_NO_TEXT)
    lines = lines.with_columns(ended=other.cum_sum().over("file", "table") > 0)
    said = pl.lit(
        f"fits {rule.pattern.key}, but other text has ended that table; give it an `end` to read on"
    )
    remarks += _remarks(lines.filter(hit, "ended"), said, "ok")
    return lines.with_columns(hit=hit & ~pl.col("ended"))


def _without_cut(values: pl.DataFrame, unfinished: Mapping[int, int], remarks: list[Remark]) -> pl.DataFrame:
    ends = pl.DataFrame({"file": list(unfinished), "line": list(unfinished.values())}).cast(pl.Int32)
    cut, whole = set(), _with_fixed_endings(values.join(ends, on="file", how="semi"))
    for row in values.join(ends, on=["file", "line"]).iter_rows(named=True):
        others = [
            str(row[name])
            for name in row
            if row[name] is not None and name not in ("file", "line", "text", "metric", "unit", "trouble")
        ]
        if row["unit"] and row["unit"] not in ("s", "ms", "us", "ns"):
            others.append(row["unit"])
        if may_be_cut(row["text"], row["raw"], others) and (row["file"], row["metric"]) not in whole:
            cut.add(row["file"])
    remarks += [
        (
            file,
            f"line {unfinished[file]} has no line end, so its number may be cut short and was left out; "
            "if it is whole, end the line or set `metrics.complete = true`",
            "partial",
        )
        for file in sorted(cut)
    ]
    return values.join(
        ends.filter(pl.col("file").is_in(cut)), on=["file", "line"], how="anti", maintain_order="left"
    )


def _with_fixed_endings(values: pl.DataFrame) -> set[tuple[int, str]]:
    """Return each file and metric whose lines all end in a fraction, the last with the most decimals."""
    decimals = pl.col("raw").str.extract(r"^\d+\.(\d+)$").str.len_bytes()
    ends_line = pl.col("text").str.strip_chars_end().str.ends_with(pl.col("raw"))
    habits = (
        values.select("file", "metric", decimals=pl.when(ends_line).then(decimals).otherwise(0).fill_null(0))
        .group_by("file", "metric")
        .agg(
            pl.len(),
            fewest=pl.col("decimals").min(),
            lacking=pl.col("decimals").max() - pl.col("decimals").last(),
        )
        .filter(pl.col("len") > _LINES_OF_A_HABIT, pl.col("fewest") > 0, pl.col("lacking") == 0)
    )
    return set(habits.select("file", "metric").iter_rows())


def _with_counts(runs: pl.DataFrame, remarks: list[Remark]) -> pl.DataFrame:
    """Turn the counts into integers. One may be a grid: `2 2 4`, `2, 2, 4` and `2x2x4` are 16."""
    for name in (name for name in GIVEN_COUNTS if name in runs.columns):
        counts: dict[str, int | None] = {}
        for text in runs[name].drop_nulls().unique():
            counts[text] = _count(text)
        wrong = runs.filter(pl.col(name).is_in([text for text, count in counts.items() if count is None]))
        remarks += _remarks(wrong, pl.format(name + " '{}' is no count", name), "partial")
        runs = runs.with_columns(pl.col(name).replace_strict(counts, default=None, return_dtype=pl.Int32))
    return runs


def _count(text: str) -> int | None:
    factors = text.replace("x", " ").replace(", ", " ").split()
    if not factors or not all(re.fullmatch("[0-9]{1,9}", factor) for factor in factors):
        return None
    if any(factor.startswith("0") for factor in factors[1:]):  # `1 024` is grouped, `0x10` is hexadecimal
        return None
    count = math.prod(map(int, factors))
    return count if count < 2**31 else None


def _faults(lines: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    causes: list[pl.Expr] = [pl.when(_matches(pattern)).then(pl.lit(name)) for name, pattern in rules.faults]
    if not causes:
        lines, causes = lines.clear(), [pl.lit(None, pl.String)]
    faults = lines.with_columns(fault=pl.coalesce(causes)).drop_nulls("fault")
    return faults.select("file", "line", "fault", message=pl.col("text").str.strip_chars().str.head(300))


def _remarks(rows: pl.DataFrame, said: pl.Expr, status: Literal["ok", "partial"]) -> list[Remark]:
    """Return one remark for each file, about its first such row."""
    if rows.is_empty():
        return []
    first = rows.with_columns(said=said).group_by("file", maintain_order=True)
    return [
        (file, f"line {line}: {text}" + (f" (and {count - 1} more)" if count > 1 else ""), status)
        for file, line, text, count in first.agg(pl.col("line", "said").first(), pl.len()).iter_rows()
    ]
