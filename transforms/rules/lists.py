"""Lines that list the values of several runs, such as `times: [8.21, 8.37, 8.13]`."""

from typing import NamedTuple

import polars as pl

from perflake.transforms.rules.runs import MOST_RUNS_A_LINE

NUMBER = r"\d+(?:\.\d+(?:[eE][-+]?\d+)?)?"


class Form(NamedTuple):
    """One way to print a list, in patterns."""

    lead: str  # what the text before it ends with
    value: str
    fewest: int

    @property
    def values(self) -> str:
        return rf"{self.value}(?:(?:[,;] *|[ \t]+){self.value}){{{self.fewest - 1},}}"


# A short whole number may be a count or a group of digits, so it needs a unit or a word for time.
FORMS = (
    Form(r"(?:^|[^\d.])", rf"{NUMBER} ?(?:[mun]|µ)?s\b", 3),
    Form(r"(?i:time|timing)[^\d.\n]*", NUMBER, 4),
    Form(r"(?:^|[^\d.])", r"(?:\d+\.\d+(?:[eE][-+]?\d+)?|\d{4,})", 3),
)


def unrolled(lines: pl.DataFrame) -> pl.DataFrame:
    """Return the lines, with a copy for each value in place of a line that has a list."""
    found = pl.coalesce(map(_parts, FORMS))
    return (
        lines.with_columns(parts=found)
        .unnest("parts")
        .with_columns(list=pl.when(pl.col("list").list.len() <= MOST_RUNS_A_LINE).then("list"))
        .explode("list")
        .with_columns(text=pl.coalesce(pl.concat_str("before", "list", "after"), "text"))
        .drop("before", "list", "after")
    )


def _parts(form: Form) -> pl.Expr:
    """Return the values of a line's first list and the text around them, or null."""
    pattern = rf"^(?P<before>.*?{form.lead})(?P<list>{form.values})(?P<after>.*)$"
    parts = pl.col("text").str.extract_groups(pattern)
    return pl.when(pl.col("text").str.contains(pattern)).then(
        parts.struct.with_fields(pl.field("list").str.extract_all(form.value))
    )
