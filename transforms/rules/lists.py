"""Lines that list the values of several runs, such as `times: [8.21, 8.37, 8.13]`."""

import polars as pl

from perflake.transforms.rules.runs import MOST_RUNS_A_LINE

# A short whole number may be a count or a group of digits.
_VALUE = r"(?:\d+\.\d+(?:[eE][-+]?\d+)?|\d{4,})"
LIST = rf"{_VALUE}(?:(?:[,;] *|[ \t]+){_VALUE}){{2,}}"


def unrolled(lines: pl.DataFrame) -> pl.DataFrame:
    """Return the lines, with a copy for each value in place of a line that lists three or more."""
    parts = pl.col("text").str.extract_groups(rf"^(?P<before>(?:.*?[^\d.])??)(?P<list>{LIST})(?P<after>.*)$")
    values = pl.col("list").str.extract_all(_VALUE)
    return (
        lines.with_columns(parts=parts)
        .unnest("parts")
        .with_columns(list=pl.when(values.list.len() <= MOST_RUNS_A_LINE).then(values))
        .explode("list")
        .with_columns(text=pl.coalesce(pl.concat_str("before", "list", "after"), "text"))
        .drop("before", "list", "after")
    )
