"""Staged files look alike, however their rows were held in memory."""

import io

import polars as pl
import pyarrow.parquet as pq
import pytest

from perflake.schema import arrow_schema, polars_schema
from perflake.transforms.conform import conformed
from perflake.warehouse import datafiles
from perflake.warehouse.store import open_store


@pytest.mark.parametrize("stretches", [2, 300])
@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_a_file_holds_plain_text_in_the_order_of_its_campaigns(tmp_path, kind, stretches):
    names = ["z", "z", "a", "m"] * stretches
    given = pl.DataFrame({"campaign": names, "metric": names, "line": range(len(names))})
    rows = conformed("measurements", given.cast({pl.String: kind}))
    store = open_store(tmp_path)
    [file] = datafiles.stage(store, "measurements", rows, dict.fromkeys(names, "2024-01"))
    found = pl.read_parquet(data := store.read(file.path))
    assert (found.schema, file.campaigns) == (polars_schema("measurements"), ("a", "m", "z"))
    assert found.select(given.columns).rows() == sorted(given.rows())
    parquet = pq.ParquetFile(io.BytesIO(data))
    assert (
        parquet.schema_arrow.field("metric").metadata == arrow_schema("measurements").field("metric").metadata
    )
    assert parquet.schema_arrow.field("metric").metadata[b"description"]
    limits = parquet.metadata.row_group(0).column(0).statistics
    assert (str(parquet.schema_arrow.field("metric").type), limits.min, limits.max) == (
        "large_string",
        "a",
        "z",
    )
