"""What a lake knows about the files that it has seen."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import polars as pl

from perflake.errors import PerflakeError, unknown
from perflake.schema import polars_schema, text_maps
from perflake.warehouse import datafiles
from perflake.warehouse.manifest import Snapshot
from perflake.warehouse.store import Store


class Source(NamedTuple):
    """A row of `sources`, with times in microseconds since 1970."""

    campaign: str
    source_id: int
    group_id: int
    uri: str
    path: str
    sha256: str | None
    size_bytes: int
    modified_at: int
    ingested_at: int
    formats: list[str]
    parser_version: int
    status: str
    message: str | None
    kept: bool
    earlier_sha256: list[str]
    settings: str


def read_sources(
    store: Store, snapshot: Snapshot, campaigns: Collection[str] | None = None, where: pl.Expr | bool = True
) -> list[Source]:
    mine = pl.lit(True) if campaigns is None else pl.col("campaign").is_in(list(campaigns))
    return as_sources(datafiles.read(store, "sources", snapshot.of("sources", campaigns), mine & where))


def sources_below(
    store: Store, snapshot: Snapshot, prefix: str, except_campaigns: Collection[str]
) -> pl.DataFrame:
    """The sources of other campaigns whose uri begins with the prefix."""
    files = [
        file
        for file in snapshot.of("sources")
        if (file.uri_prefix.startswith(prefix) or prefix.startswith(file.uri_prefix))
        and any(campaign not in except_campaigns for campaign in file.campaigns)
    ]
    theirs = pl.col("uri").str.starts_with(prefix) & ~pl.col("campaign").is_in(list(except_campaigns))
    return datafiles.read(store, "sources", files, theirs)


def as_sources(frame: pl.DataFrame) -> list[Source]:
    columns = frame.with_columns(pl.col("modified_at", "ingested_at").cast(pl.Int64)).select(Source._fields)
    return list(map(Source._make, zip(*map(values_of, columns), strict=True)))


def values_of(column: pl.Series) -> list[Any]:
    if column.dtype != pl.List:
        return column.to_list()
    # Many times quicker than converting lists. Names and checksums hold no line break.
    return [text.split("\n") if text else [] for text in column.list.join("\n").to_list()]


def as_frame(sources: Sequence[Source], labels: Sequence[dict[str, str]]) -> pl.DataFrame:
    schema = polars_schema("sources")
    columns = dict(zip(Source._fields, zip(*sources, strict=True), strict=False))

    def column(name: str) -> pl.Series:
        if name == "labels":
            return text_maps(name, labels)
        values = list(columns.get(name, ()))
        if schema[name] == pl.List:
            joined = pl.Series(name, ["\n".join(each) for each in values], pl.String)
            return joined.str.split("\n").list.filter(pl.element() != "")
        if schema[name] == pl.Datetime:
            return pl.Series(name, values, pl.Int64).cast(schema[name])
        return pl.Series(name, values, schema[name])

    return pl.DataFrame([column(name) for name in schema])


def selected(
    store: Store,
    snapshot: Snapshot,
    patterns: Sequence[str],
    campaigns: Sequence[str],
    whole_groups: bool = True,
) -> list[Source]:
    """The sources that a user names: by id, by the end of a file's or a folder's path, or by a glob."""
    for campaign in set(campaigns) - snapshot.months().keys():
        raise PerflakeError(unknown("campaign", campaign, snapshot.months()))
    sources = read_sources(store, snapshot, set(campaigns) or None)
    chosen = set() if patterns else {source.source_id for source in sources}
    for pattern in patterns:
        if not (found := _matching(sources, pattern)):
            raise PerflakeError(f"no source matches {pattern!r}. `etl sources` lists them.")
        chosen |= found
    groups = {source.group_id for source in sources if whole_groups and source.source_id in chosen}
    return [source for source in sources if source.source_id in chosen or source.group_id in groups]


def _matching(sources: Sequence[Source], pattern: str) -> set[int]:
    """The strictest reading that matches anything, so that `a[1].log` is first of all that file."""
    end, absolute = "/" + pattern.removeprefix("./").strip("/"), os.path.realpath(pattern)
    if end == "/":
        return set()

    def names(source: Source) -> tuple[str, str]:
        return f"/{source.campaign}/{source.path}", "/" + source.uri.lstrip("/")

    readings: list[Callable[[Source], bool]] = [
        lambda source: pattern in (str(source.source_id), source.uri) or absolute == source.uri,
        lambda source: source.uri.startswith(absolute + "/"),
        lambda source: any(name.endswith(end) for name in names(source)),
        lambda source: end + "/" in names(source)[0] or source.uri.startswith(pattern.rstrip("/") + "/"),
        lambda source: any(fnmatchcase(name, "*" + end) for name in names(source)),
    ]
    found = ({source.source_id for source in sources if reading(source)} for reading in readings)
    return next(filter(None, found), set())


def originals_of(sources: Iterable[Source]) -> set[str]:
    """Every version of the sources that `originals` should hold."""
    versions = ((source.sha256 if source.kept else None, *source.earlier_sha256) for source in sources)
    return {sha256 for each in versions for sha256 in each if sha256}


def without_lost(frame: pl.DataFrame, lost: Collection[str]) -> pl.DataFrame:
    """Rows of `sources` that no longer claim the originals that are lost."""
    return frame.with_columns(
        kept=pl.col("kept") & ~pl.col("sha256").is_in(list(lost)).fill_null(False),
        earlier_sha256=pl.col("earlier_sha256").list.filter(~pl.element().is_in(list(lost))),
    )
