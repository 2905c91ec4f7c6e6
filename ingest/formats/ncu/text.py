"""ncu's console text: a line for the process, one for each launch, then ruled tables."""

import re
from collections.abc import Iterator

import polars as pl

from perflake.ingest.formats.base import File
from perflake.ingest.formats.ncu import advice, nvtx
from perflake.ingest.formats.ncu.collector import LaunchBlock, long_block
from perflake.ingest.formats.ncu.csv import SLICE_BYTES, Lose
from perflake.transforms.lines import split_lines

MARKERS = (", Context ", ", Invocations ")
_SIZE = r"\(\d+, \d+, \d+\)"
# Names hold commas and brackets, so the end of the line decides.
_END = r", (?:Context \d+, Stream \d+|Device \d+, CC \d+\.\d+, Invocations \d)"
_LAUNCH = (
    rf"^ *(?P<kernel>\S.*?)(?: (?P<grid>{_SIZE})x(?P<block>{_SIZE})|, \d{{4}}-\w+-\d+ [\d:]+"
    rf"|, Block Size \d+, Grid Size \d+)?(?:, Context \d+, Stream \d+)?(?:, Device \d+)?(?:, CC [\d.]+)?"
    r"(?:, Invocations (?P<invocations>\d\S*))? *$"
)
_IS_LAUNCH = rf"{_END}|, Grid Size \d+, (?:Device \d+, )?Invocations \d"
_PROCESS = r"^\[(?P<pid>\d+)\] (?P<process>.*)@\S+ *$"
_RULER = r"^( *)(-{3,}) (-{3,}) (-{3,})(?: (-{3,}) (-{3,}))? *$"
# With --print-details all, a table follows its name, or that of its line in a roofline chart.
_ITEM = r"^ {4}(?:Table Name : )?(Pipe Utilization \(.*\)|[\w /]+ (?:Roofline|Achieved Value)(?: \(.*\))?) *$"
_FIND_LAUNCH = re.compile(_IS_LAUNCH.encode())
_REPEATED = (
    "a kernel that several NVTX domains list counts in the first only. Ingest the report to get all ranges."
)


def is_console(data: bytes) -> bool:
    return any(marker.encode() in data for marker in MARKERS) and bool(_FIND_LAUNCH.search(data))


def slices(file: File) -> Iterator[tuple[int, bytes]]:
    """Yield slices of whole launches, each below its process's line, without a last line that is cut."""
    data, start, process = file.data, 0, b""
    end = data.rfind(b"\n") + 1
    while launch := _FIND_LAUNCH.search(data, start + SLICE_BYTES, end):
        cut = data.rfind(b"\n", 0, launch.start()) + 1
        if cut <= start:
            break
        text = process + data[start:cut]
        yield file.number, text
        process = b"".join(re.findall(rb"(?m)^\[\d+\] .*@\S+ *\n", text)[-1:])
        start = cut
    # Values are set flush right, so a whole row is as long as its ruler.
    in_ruler = max(data.rfind(b"--- ---"), 0)
    ruler = data[data.rfind(b"\n", 0, in_ruler) + 1 : data.find(b"\n", in_ruler)]
    closed = not data[end:].strip(b" -") or len(data) - end == len(ruler.rstrip())
    yield file.number, process + data[start : len(data) if closed else end]


def read(group: list[tuple[int, bytes]], lose: Lose) -> LaunchBlock | None:
    text = pl.col("text")
    lines = (
        split_lines([number for number, _ in group], [data for _, data in group])
        .with_columns(
            is_launch=text.str.contains(_IS_LAUNCH),
            is_ruler=text.str.contains(r"^ *-{3,}(?: -+)+ *$"),
            is_header=text.str.contains(r"^ *Metric Name +Metric Unit "),
            who=text.str.extract_groups(_PROCESS),
        )
        .unnest("who")
        # Ranks' lines interleave under a launcher that tags them.
        .sort("file", "rank", maintain_order=True)
        .with_columns(
            pl.col("pid", "process").forward_fill().over("file", "rank"),
            launch=pl.when("is_launch").then(pl.col("is_launch").cum_sum() - 1),
        )
        .with_columns(pl.col("launch").forward_fill().over("file", "rank"))
    )
    summarised = nvtx.from_summary(lines)
    repeated = summarised.filter("may_repeat")
    for number in repeated["file"].unique():
        lose(number, _REPEATED)
    lines = lines.drop_nulls("launch").join(repeated, on="launch", how="anti", maintain_order="left")
    ranges = pl.concat([nvtx.from_console(lines), summarised.select("launch", "ranges")])
    if lines.is_empty():
        return None
    launches = (
        lines.filter("is_launch")
        .select(
            "file", "launch", "pid", pl.col("process").str.strip_chars(), text.str.extract_groups(_LAUNCH)
        )
        .unnest("text")
        .with_columns(
            pl.col("invocations").str.replace_all(r"\D", "").cast(pl.Int32, strict=False).fill_null(1)
        )
    )
    launches = launches.join(ranges, on="launch", how="left", maintain_order="left")
    # ncu indents its advice further than its tables.
    said = (
        lines.filter(text.str.contains(r"^ {4}(?:OPT|INF|WRN| {3})"))
        .group_by("launch")
        .agg(text.str.join(" "))
    )
    rows = pl.concat([_rows(_tables(lines, lose), lose), advice.rows(said)], how="diagonal")
    rows = rows.with_columns(launch=launches["launch"].search_sorted(rows["launch"]))
    return long_block(launches.drop("launch"), rows)


def _tables(lines: pl.DataFrame, lose: Lose) -> pl.DataFrame:
    """Return the lines inside tables, with their section and their ruler."""
    text, ruler, header = pl.col("text"), pl.col("is_ruler"), pl.col("is_header")
    heading = text.str.extract(r"^ *Section: (.*?) *$")
    part = (pl.col("is_launch") | heading.is_not_null()).cum_sum()
    # A table of metrics starts at the ruler below its header. Old versions print no header, and no other
    # tables, so their rulers open and close in turn.
    opens = (
        pl.when(header.any().over("launch"))
        .then(header.shift(1, fill_value=False))
        .otherwise(ruler.cum_sum().over("part") % 2 == 1)
    )
    lines = lines.with_columns(part=part).with_columns(
        inside=pl.when(ruler).then(opens).when(pl.col("is_launch") | heading.is_not_null()).then(False),
        section=heading.forward_fill().over("launch").fill_null(""),
        item=text.str.extract(_ITEM).forward_fill().over("part").fill_null(""),
        ruler=pl.when(ruler).then(text).forward_fill(),
    )
    lines = lines.with_columns(pl.col("inside").forward_fill())
    # The raw page has no closing ruler, and no section.
    cut = lines.group_by("launch").last().filter(pl.col("inside") & (pl.col("section") != ""))
    for number in cut["file"].unique():
        lose(number, "a table ends early: the file is cut short.")
    return lines.filter(
        pl.col("inside")
        & pl.col("ruler").str.contains(_RULER)
        & ~header
        & ~text.str.contains(rf"^[ -]*$|{_PROCESS}")
    )


def _rows(lines: pl.DataFrame, lose: Lose) -> pl.DataFrame:
    """Cut the lines into cells at the ruler's gaps, since a unit may be blank."""
    text = pl.col("text")
    rulers = lines.select(pl.col("ruler").unique())
    widths = [pl.col("ruler").str.extract(_RULER, n).str.len_chars().fill_null(0) for n in range(1, 7)]
    starts = [widths[0]]
    for width in widths[1:]:
        starts.append(starts[-1] + width + (width > 0))
    rulers = rulers.with_columns(start.alias(f"at{n}") for n, start in enumerate(starts))
    at = [pl.col(f"at{n}") for n in range(6)]

    def cell(n: int) -> pl.Expr:
        return text.str.slice(at[n], at[n + 1] - at[n]).str.strip_chars()

    summary = at[5] > at[3]
    length = text.str.strip_chars_end().str.len_chars()
    # Values are set flush right, perhaps by bytes, except in a summary of the raw page.
    flush = (length == at[5] - 1) | (text.str.strip_chars_end().str.len_bytes() == at[5] - 1)
    gaps = [(at[n] >= at[5]) | text.str.slice(at[n] - 1, 1).is_in([" ", ""]) for n in range(1, 5)]
    indented = text.str.len_chars() - text.str.strip_chars_start(" ").str.len_chars() == at[0]
    lines = lines.join(rulers, on="ruler", maintain_order="left").with_columns(
        fits=pl.all_horizontal(*gaps, indented, flush | (summary & (length < at[5]))),
        suspect=text.str.contains(r"^ *\S*__\S+ ") | (pl.col("section") != ""),
        blank=length <= at[2],
    )
    damaged = lines.filter(~pl.col("fits") & ~pl.col("blank") & pl.col("suspect") & indented)
    for number, line in damaged.unique("file", keep="first").select("file", "line").iter_rows():
        lose(number, f"line {line} does not fit its table's columns, and is left out.")
    return lines.filter("fits", "suspect").select(
        "launch",
        "section",
        "item",
        name=cell(0),
        unit=cell(1),
        cell=pl.when(summary).then(cell(4)).otherwise(cell(2)),
        minimum=pl.when(summary).then(cell(2)),
        maximum=pl.when(summary).then(cell(3)),
    )
