"""Staging and reading the Parquet files of every table but `originals`."""

import hashlib
import io
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from os.path import commonprefix
from typing import Any

import polars as pl
from msgspec.structs import replace

from perflake.errors import LakeError
from perflake.schema import arrow_schema, polars_schema
from perflake.warehouse.manifest import DataFile
from perflake.warehouse.store import Store, token

ROW_GROUP_ROWS = 122_880  # DuckDB's own, and what a campaign filter skips by


def stage_bytes(
    store: Store, table: str, month: str, data: bytes, rows: int, campaigns: Iterable[str]
) -> DataFile:
    path = f"_tmp/{token()}.parquet"
    store.write(path, data)
    return DataFile(path, table, month, rows, len(data), hashlib.sha256(data).hexdigest(), tuple(campaigns))


def stage(store: Store, table: str, frame: pl.DataFrame, months: Mapping[str, str]) -> list[DataFile]:
    """Stage rows that conform to the table's schema, as one file for each month of their campaigns.

    A text column may be Categorical, which is quicker to write. In the file it is text like any other.
    """
    if frame.clear().cast({pl.Categorical: pl.String}).schema != polars_schema(table):
        raise TypeError(f"rows for {table} have the schema {frame.schema}")
    if frame.is_empty():
        return []
    frame, names = _by_campaign(frame)
    by_month: dict[str, list[str]] = {}
    for campaign in names:
        by_month.setdefault(months[campaign], []).append(campaign)
    staged = []
    for month, campaigns in by_month.items():
        part = frame if len(by_month) == 1 else frame.filter(pl.col("campaign").is_in(campaigns))
        # Statistics let a query skip campaigns. Tuning is compared across them, and its lists make them dear.
        options: dict[str, Any] = {"statistics": table != "tuning_configs", "row_group_size": ROW_GROUP_ROWS}
        part.write_parquet(buffer := io.BytesIO(), compression_level=1, metadata=_metadata(table), **options)
        file = stage_bytes(store, table, month, buffer.getvalue(), len(part), campaigns)
        if table == "sources":
            file = replace(file, uri_prefix=commonprefix([str(part["uri"].min()), str(part["uri"].max())]))
        staged.append(file)
    return staged


def _by_campaign(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The rows in the order of their campaigns, and those. Moving whole stretches copies nothing."""
    stretches = frame["campaign"].rle().struct.unnest()
    names, sizes = stretches["value"].cast(pl.String), stretches["len"]
    if len(names) > 200 and not names.is_sorted():
        frame = frame.sort(pl.col("campaign").cast(pl.String), maintain_order=True)
    elif not names.is_sorted():
        places = sorted(zip(names, sizes.cum_sum() - sizes, sizes, strict=True))
        frame = pl.concat([frame.slice(start, size) for _, start, size in places], rechunk=False)
    return frame, names.unique().sort().to_list()


@cache
def _metadata(table: str) -> dict[str, str]:
    """The Arrow schema that a file carries, and from which Polars and pyarrow take types and descriptions."""
    return {"ARROW:schema": b64encode(arrow_schema(table).serialize()).decode()}


def verified(store: Store, file: DataFile) -> bytes:
    """A file's bytes. Checking them first keeps a writer from copying damage into a file that looks sound."""
    data = store.read(file.path)
    if hashlib.sha256(data).hexdigest() != file.sha256:
        raise LakeError(f"{store.url}/{file.path} is damaged: its checksum differs. Run `etl check`.")
    return data


def scan(store: Store, file: DataFile) -> pl.LazyFrame:
    return pl.scan_parquet(io.BytesIO(verified(store, file)))


def read(
    store: Store,
    table: str,
    files: Sequence[DataFile],
    where: pl.Expr | bool = True,
    columns: Sequence[str] | None = None,
) -> pl.DataFrame:
    """The matching rows of some files, one file at a time."""
    empty = [pl.LazyFrame(schema=polars_schema(table))]
    parts = (scan(store, file).filter(where) for file in files)
    return pl.concat([part.select(columns or pl.all()).collect() for part in chain(empty, parts)])
