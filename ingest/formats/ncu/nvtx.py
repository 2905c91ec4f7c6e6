"""The NVTX ranges in which ncu saw a launch, the innermost last.

They are named as in a trace: `DOMAIN:RANGE`, or `RANGE` alone.
"""

import re
from functools import lru_cache

import polars as pl

PUSHED = "thread Domain:Push/Pop_Range:PL_Type:PL_Value:CLR_Type:Color:Msg_Type:Msg"
STARTED = "Id:Domain:Start/Stop_Range:PL_Type:PL_Value:CLR_Type:Color:Msg_Type:Msg"
_DEFAULT_DOMAIN = "<default domain>"
_STATE = "== NVTX State =="
# A name may hold colons, so its six attributes are counted from the right.
_RANGE = re.compile(r"(.*?)(?::[^:]*){4}:(?:REGISTERED:.*|[^:]*:[^:]*)")


@lru_cache(maxsize=1024)
def _listed(cell: str) -> list[str]:
    """Return the ranges in a cell of either column."""
    matches = map(_RANGE.fullmatch, re.findall(r'"+([^"]+)"+', cell) or [cell.strip()])
    return [re.sub(r"^\d+:", "", each[1]).removeprefix(_DEFAULT_DOMAIN + ":") for each in matches if each]


def from_cells(pushed: pl.Series, started: pl.Series) -> pl.Series:
    """Return each launch's ranges, given its cells in the two columns of a CSV table."""
    ranges = [
        _listed(outer or "") + _listed(inner or "") for outer, inner in zip(started, pushed, strict=True)
    ]
    return pl.Series("ranges", ranges, pl.List(pl.String))


def _named(domain: pl.Expr, name: pl.Expr) -> pl.Expr:
    return pl.concat_str(domain, name, separator=":").str.strip_prefix(_DEFAULT_DOMAIN + ":")


def from_console(lines: pl.DataFrame) -> pl.DataFrame:
    """Return `launch` and `ranges`. Below a launch's line stand its domains, each above its ranges."""
    text = pl.col("text")
    listed = lines.filter(text.str.contains(r"^ {4}NVTX ").cum_sum().over("launch") > 0)
    domain = text.str.extract(r"^ {5,7}(\S.*?) *$").forward_fill().over("launch")
    name = text.str.extract(r"^ {8}<\d+,(.*?)(?:,(?:RGB|REGISTERED)\b.*)?> *$")
    is_pushed = text.str.extract(r"^ {4}NVTX (\w+)").forward_fill().over("launch") == "Push"
    ranges = listed.select("launch", ranges=_named(domain, name), is_pushed=is_pushed).drop_nulls()
    return ranges.sort("is_pushed", maintain_order=True).group_by("launch").agg("ranges")


def from_summary(lines: pl.DataFrame) -> pl.DataFrame:
    """Return `file`, `launch`, `ranges` and `may_repeat` for `--print-summary per-nvtx`.

    There a domain and its ranges stand above their launches, and each domain may list the same launch.
    """
    text = pl.col("text").str.strip_chars_end()
    lines = lines.filter((text == _STATE).any().over("file"))  # Few files are such summaries.
    states = lines.with_columns(
        domain=pl.when(text.shift(1) == _STATE).then(text).forward_fill().over("file"),
        name=pl.when(~pl.col("is_launch")).then(text.str.extract(r"^  <(?:\d+, )?(.*)>$")),
    ).filter(pl.col("domain").is_not_null(), pl.col("is_launch") | pl.col("name").is_not_null())
    begins = ~pl.col("is_launch") & pl.col("is_launch").shift(1, fill_value=True)
    states = states.with_columns(state=begins.cum_sum())
    ranges = _named(pl.col("domain"), pl.col("name")).drop_nulls()
    launches = states.filter("is_launch").join(
        states.group_by("file", "state").agg(ranges=ranges), on=["file", "state"], maintain_order="left"
    )
    # A kernel that an earlier domain lists too may be the same launches, or others.
    kernel = text.str.replace(r", Invocations .*", "")
    may_repeat = pl.col("domain") != pl.col("domain").first().over("file", kernel)
    return launches.select("file", "launch", "ranges", may_repeat=may_repeat)
