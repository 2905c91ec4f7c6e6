"""The harness, without atheris: it must see a fault, and its seeds must not be refused."""

import pytest

from perflake.ingest.formats import tables
from perflake.warehouse.manifest import current
from perflake.warehouse.store import open_store
from tests.fuzz import harness
from tests.fuzz.targets import TARGETS
from tests.support import write


@pytest.mark.parametrize("name", ["spec", "inputs", "programs", "tables", "inference"])
def test_no_seed_is_refused(tmp_path, name):
    for number, seed in enumerate(TARGETS[name].seeds()):
        if seed.beside and (name != "spec" or seed.path == "on.toml"):
            write(tmp_path / "cases" / str(number), {**dict(seed.beside), seed.path: seed.data})
    assert TARGETS[name].read(tmp_path / "cases") == []


def test_each_part_of_an_old_lake_migrates(tmp_path):
    seeds = TARGETS["migration"].seeds()
    for number, seed in enumerate(seeds):
        write(tmp_path / "cases" / str(number), {seed.path: seed.data.replace(b"example", b"token=x1")})
    assert TARGETS["migration"].read(tmp_path / "cases") == []
    assert {current(open_store(lake)).format_version for lake in tmp_path.glob("cases/*/lake")} == {2}


@pytest.mark.parametrize(
    ("error", "report"), [(KeyError(1), "the table parser failed on it"), (harness.Hang(), "Hang")]
)
def test_a_fault_is_saved_with_its_file(tmp_path, monkeypatch, error, report):
    def broken(*_):
        raise error

    monkeypatch.setattr(tables, "_chosen", broken)
    fuzzer = harness.Harness("tables", tmp_path)
    fuzzer.seeds = fuzzer.seeds[:1]
    fuzzer.execute(b"\0" + fuzzer.seeds[0].data)
    (saved,) = (tmp_path / "findings").glob("*.txt")
    assert report in saved.read_text()
    assert (saved.with_suffix("") / fuzzer.seeds[0].path).read_bytes() == fuzzer.seeds[0].data
