"""The migration as a fuzz target. A case replaces a part of a lake of format version 1.

The parts are its manifest, and the rows of its tables as JSON. Changed bytes of a Parquet file would get no
further than its checksum, so the rows are written anew, and listed with theirs.
"""

import hashlib
import io
import json
import shutil
import zipfile

import polars as pl

import perflake
from tests.support import FIXTURES
from tests.support.logs import contents

LAKE = FIXTURES / "format-1/lake.zip"
MANIFEST = "_log/0000000003.json"
TABLES = ("sources", "runs", "measurements", "kernel_launches", "tuning_configs", "ceilings")


def parts():
    with zipfile.ZipFile(LAKE) as lake:
        manifest = json.loads(lake.read(MANIFEST))
        found = {"manifest.json": json.dumps(manifest, indent=1).encode()}
        for table in TABLES:
            rows = pl.read_parquet(io.BytesIO(lake.read(_first_file(manifest, table)["path"])))
            texts = rows.select(name for name, kind in rows.schema.items() if _is_text(kind))
            found[f"{table}.json"] = json.dumps(texts.to_dicts(), indent=1).encode()
    return found


def _is_text(kind):
    return kind in (pl.String, pl.Map(pl.String, pl.String))


def _first_file(manifest, table):
    return next(file for file in manifest["files"] if file["table"] == table)


def migrate(folder):
    """Return the cases whose rows the migration has changed. A refusal is raised."""
    changed = []
    for case in folder.iterdir():
        (part,), lake = list(case.iterdir()), case / "lake"
        shutil.unpack_archive(LAKE, lake)
        if part.stem == "manifest":
            shutil.copy(part, lake / MANIFEST)
        elif not _replace_texts(lake, part):
            continue
        before = contents(lake, without=())
        perflake.compact(lake)
        if contents(lake, without=()) != before:
            changed.append((part, "the rows differ after the migration"))
    return changed


def _replace_texts(lake, part):
    """Return False if no release could have written these rows."""
    manifest = json.loads((lake / MANIFEST).read_text())
    file = _first_file(manifest, part.stem)
    rows = pl.read_parquet(lake / file["path"])
    schema = {name: kind for name, kind in rows.schema.items() if _is_text(kind)}
    try:
        texts = pl.read_json(part.read_bytes(), schema=schema).drop("campaign")
        rows = rows.with_columns(texts)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    rows.write_parquet(lake / file["path"])
    data = (lake / file["path"]).read_bytes()
    file.update(sha256=hashlib.sha256(data).hexdigest(), size_bytes=len(data))
    (lake / MANIFEST).write_text(json.dumps(manifest))
    return True
