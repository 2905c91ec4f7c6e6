"""Many files' text as one frame of lines, without the rank tags of srun and mpirun."""

import re
from collections.abc import Sequence

import polars as pl

SCHEMA = pl.Schema({"file": pl.Int32(), "line": pl.Int32(), "rank": pl.Int32(), "text": pl.String()})

_OPEN_MPI = re.compile(r"\[[0-9]+,([0-9]{1,7})\]<std(?:out|err)>:")
_MPICH = re.compile(r"\[([0-9]{1,7})\] ")
_LABEL = r"^(?: *([0-9]{1,7}):|\[([0-9]{1,7})\])(?: |$)"  # srun --label, mpiexec -prepend-rank
_LAUNCHER = r"^(?:srun|slurmstepd|sbatch)\b"


def as_texts(data: Sequence[bytes]) -> pl.Series:
    return pl.Series("text", data, pl.Binary).cast(pl.String)


def coded(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the distinct texts and each text's position among them, so that a repeated one is read once."""
    categories = pl.Categories.random()
    codes = texts.cast(pl.Categorical(categories))
    return categories.to_series(), codes.to_physical()


def split_lines(numbers: Sequence[int], texts: Sequence[bytes], first_line: int = 1) -> pl.DataFrame:
    """Return one row per line that is not blank, in the order of the files and of their lines."""
    files = pl.DataFrame([pl.Series("file", numbers, pl.Int32), as_texts(texts)])
    return lines_of(files, first_line)


def lines_of(files: pl.DataFrame, first_line: int = 1) -> pl.DataFrame:
    """Return what `split_lines` does, from a frame of `file` and `text`."""
    lines = (
        files.with_columns(pl.col("text").str.split("\n"))
        .with_columns(line=pl.int_ranges(first_line, pl.col("text").list.len() + first_line, dtype=pl.Int32))
        .explode("text", "line")
        .filter(pl.col("text").str.strip_chars_end().str.len_bytes() > 0)
        .select("file", "line", pl.lit(None, pl.Int32).alias("rank"), "text")
    )
    tagged = files.filter(pl.col("text").str.contains(r"\]<std(?:out|err)>:"))["file"]
    lines = _joined(lines, tagged, _OPEN_MPI)
    # A labelled file has rank 0, and searching for the literal first is ten times quicker.
    likely = files.filter(pl.col("text").str.contains(r"0: |\[0\] "))
    labelled = likely.filter(pl.col("text").str.contains(r"(?m)^ *0: |^\[0\] "))["file"]
    if labelled.is_empty():
        return lines
    stripped = _strip_labels(lines, labelled)
    # MPICH, too, tags every write. Only a file known to be tagged can show that a `[3] ` is one.
    torn = stripped.filter(pl.col("rank").is_not_null(), pl.col("text").str.contains(_MPICH.pattern))["file"]
    torn = lines.filter(pl.col("file").is_in(torn.implode()), pl.col("text").str.starts_with("[0] "))["file"]
    if torn.is_empty():
        return stripped
    in_files = pl.col("file").is_in(torn.implode())
    return _joined(pl.concat([stripped.filter(~in_files), lines.filter(in_files)]), torn, _MPICH)


def _joined(lines: pl.DataFrame, files: pl.Series, tag: re.Pattern[str]) -> pl.DataFrame:
    """Return the lines with those of the tagged `files` put together again."""
    if files.is_empty():
        return lines
    in_files = pl.col("file").is_in(files.implode())
    parts = [_join_pieces(part, tag) for part in lines.filter(in_files).partition_by("file")]
    return pl.concat([lines.filter(~in_files), *parts]).sort("file", "line", maintain_order=True)


def _strip_labels(lines: pl.DataFrame, candidates: pl.Series) -> pl.DataFrame:
    """Move the tags of `srun --label` and `mpiexec -prepend-rank` from `text` to `rank`.

    A numbered list looks the same. So every line must have a tag, or half of them with some rank repeated.
    """
    text = pl.col("text")
    rank = pl.coalesce(text.str.extract(_LABEL, 1), text.str.extract(_LABEL, 2)).cast(pl.Int32)
    verdicts = (
        lines.filter(pl.col("file").is_in(candidates.implode()), ~text.str.contains(_LAUNCHER))
        .with_columns(rank=rank)
        .group_by("file")
        .agg(
            share=pl.col("rank").is_not_null().mean(),
            repeats=pl.col("rank").count() > pl.col("rank").drop_nulls().n_unique(),
        )
        .filter((pl.col("share") == 1) | ((pl.col("share") >= 0.5) & pl.col("repeats")))
    )
    in_files = pl.col("file").is_in(verdicts["file"].implode())
    return lines.with_columns(
        rank=pl.when(in_files).then(rank).otherwise("rank"),
        text=pl.when(in_files).then(text.str.replace(_LABEL, "")).otherwise(text),
    ).filter(text.str.contains(r"[^ \t]"))


def _join_pieces(lines: pl.DataFrame, tag: re.Pattern[str]) -> pl.DataFrame:
    """Put each rank's lines together again. mpirun tags every write, also in the middle of a line."""
    rows: list[tuple[int, int, int | None, str]] = []
    unfinished: dict[int, str] = {}
    for file, line, text in lines.select("file", "line", "text").iter_rows():
        untagged, *pieces = tag.split(text)
        if untagged.strip():
            rows.append((file, line, None, untagged))
        for rank, piece in zip(map(int, pieces[::2]), pieces[1::2], strict=True):
            unfinished[rank] = unfinished.get(rank, "") + piece
        if pieces and (whole := unfinished.pop(int(pieces[-2]))).strip():
            rows.append((file, line, int(pieces[-2]), whole))
    rows += [(file, line, rank, rest) for rank, rest in unfinished.items() if rest.strip()]
    return pl.DataFrame(rows, SCHEMA, orient="row")
