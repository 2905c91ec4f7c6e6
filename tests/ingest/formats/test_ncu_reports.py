"""Against the real ncu and the reports that come with it."""

import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

import perflake
from perflake.ingest.formats.ncu import REPORT
from perflake.ingest.formats.ncu import report as native
from tests.support import parsed, rows

NCU = shutil.which("ncu")
EXPORTS = {"raw.csv": "--csv --page raw --print-units base", "details.txt": "--print-details all"}
DEFAULT_EXPORTS = {"default.txt": "", "default.csv": "--csv"}
MORE_EXPORTS = {
    "scaled.csv": "--csv --page raw",
    "details.csv": "--csv --print-details all",
    "raw.txt": "--page raw",
    "summary.txt": "--page raw --print-summary per-kernel",
}
RATES = ("duration_s", "fp32_ops_per_s", "fp64_ops_per_s", "dram_bytes_per_s")
PEAKS = ("peak_fp32_ops_per_s", "peak_fp64_ops_per_s", "peak_dram_bytes_per_s")


@pytest.fixture(scope="module")
def reports():
    if not NCU:
        pytest.skip("ncu is not on the PATH")
    home = Path(NCU).resolve().parent
    places = sorted({home, *home.parent.glob("nsight-compute*")})
    found = [path for place in places for path in sorted(place.glob("extras/samples/*/*.ncu-rep"))]
    return found or pytest.skip("this ncu has no sample reports")


@pytest.fixture(scope="module")
def exported(reports, tmp_path_factory):
    root = tmp_path_factory.mktemp("ncu")
    for report in reports:
        folder = root / "in" / report.stem
        folder.mkdir(parents=True)
        shutil.copy(report, folder / "report.ncu-rep")
        for name, options in (
            EXPORTS | (MORE_EXPORTS | DEFAULT_EXPORTS if report == reports[0] else {})
        ).items():
            with (folder / name).open("wb") as out:
                command = [NCU, "--import", report, *options.split()]
                subprocess.run(command, stdout=out, check=True, env=os.environ | {"LC_ALL": "C"})
    perflake.ingest_files([root / "in"], lake=root / "lake")
    return root / "in", perflake.connect(root / "lake")


@pytest.mark.slow
def test_a_report_and_all_its_exports_agree_within_their_rounding(reports, exported):
    _, lake = exported
    assert lake.execute("select path, message from sources where status != 'ok'").fetchall() == []
    found = {
        row["path"]: row
        for row in rows(lake, "select path, k.* from kernels k join sources using (source_id)")
        if Path(row["path"]).name not in DEFAULT_EXPORTS
    }
    assert len(found) == len(reports) * (len(EXPORTS) + 1) + len(MORE_EXPORTS)
    for path, row in found.items():
        exact = found[str(Path(path).with_name("report.ncu-rep"))]
        assert (row["short_name"], row["grid"], row["block"]) == (
            exact["short_name"],
            exact["grid"],
            exact["block"],
        )
        assert all(exact[name] is not None for name in RATES + PEAKS)
        for name in RATES + PEAKS:
            # Two decimals: of a scaled value, and of each count per cycle.
            slack = 4 * 0.005 * exact["clock_hz"] if name.endswith("ops_per_s") else 0
            assert row[name] == pytest.approx(exact[name], rel=1e-5 if "raw.csv" in path else 6e-3, abs=slack)


@pytest.mark.slow
def test_the_fraction_of_peak_is_the_one_that_ncu_prints(reports, exported):
    root, lake = exported
    query = """select precision, fraction_of_peak from roofline join sources using (source_id)
               where level = 'dram' and path = ?"""
    largest = 0
    for report in reports:
        text = " ".join((root / report.stem / "details.txt").read_text().split())
        stated = re.findall(r"(\d+)% of (?:this device's|its) (fp\d\d) peak performance", text, re.I)
        ours = dict(lake.execute(query, [f"{report.stem}/report.ncu-rep"]).fetchall())
        assert len(stated) == 2
        for percent, precision in stated:
            assert 100 * ours[precision.lower()] == pytest.approx(int(percent), abs=0.5)
            largest = max(largest, int(percent))
    assert largest > 10


@pytest.mark.slow
def test_every_layout_has_the_limiter_of_ncus_own_rule(exported):
    root, lake = exported
    verdicts = {
        "latency issues": {"latency"},
        "grid is too small": {"grid"},
        "analyzing DRAM|the DRAM bottleneck": {"dram"},
        "analyzing L2|the L2 bottleneck": {"l2"},
        "analyzing L1|the L1 bottleneck": {"l1"},
        "analyzing workloads|Compute is more heavily": {"compute", "tensor"},
        "well-balanced": {"compute", "tensor", "dram", "l2", "l1"},
    }
    query = "select path, limiter, occupancy_limit, top_stall from bottlenecks join sources using (source_id)"
    found = {path: rest for path, *rest in lake.execute(query).fetchall()}
    for path, (limiter, *rest) in found.items():
        text = " ".join((root / path).with_name("details.txt").read_text().split())
        [expected] = [names for words, names in verdicts.items() if re.search(words, text)]
        assert limiter in expected, path
        assert [limiter, *rest] == found[str(Path(path).with_name("report.ncu-rep"))], path
        assert None not in rest
    assert len({limiter for limiter, *_ in found.values()}) >= 3


@pytest.mark.slow
def test_a_label_has_the_name_and_value_of_its_counter_in_the_report(exported):
    _, lake = exported
    query = """
        with named as (
            select parse_dirpath(path) as folder, parse_filename(path) as file, metric, value
            from kernel_metrics join sources using (source_id) where value is not null
        )
        select label.metric, label.value, counter.value
        from named as label
        left join named as counter
            on label.folder = counter.folder and label.metric = counter.metric
            and counter.file = 'report.ncu-rep'
        where label.file in ('details.txt', 'details.csv') and contains(label.metric, '__')"""
    found = lake.execute(query).fetchall()
    assert len({metric for metric, _, _ in found}) > 120
    assert {row for row in found if row[2] != pytest.approx(row[1], rel=6e-3, abs=0.0051)} == set()


@pytest.mark.skipif(not find_spec("ncu_report"), reason="the ncu extra is not installed")
def test_ncu_reads_a_report_where_the_extra_is_missing(reports, monkeypatch):
    def duration():
        tables, notes = parsed(REPORT, reports[0].read_bytes())
        assert not notes
        return tables["kernel_metrics"].filter(metric="gpu__time_duration.sum")["value"].item()

    with_extra = duration()
    monkeypatch.setattr(native, "find_spec", lambda name: None)
    assert duration() == with_extra


def test_a_cut_report_gives_no_empty_launch(reports):
    report = reports[0].read_bytes()
    tables, [note] = parsed(REPORT, report[: len(report) // 2])
    assert "cut short" in note.text
    assert ("kernel_launches" in tables) == (len(tables.get("kernel_metrics", ())) > 0)


def test_without_a_reader_the_message_says_how(monkeypatch):
    monkeypatch.setattr(native, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", "")
    _, [note] = parsed(REPORT, b"NVR\0\0\0\0\0")
    assert note.status == "failed"
    assert "pip install '.[ncu]'" in note.text
    assert "ncu --import" in note.text


def test_an_export_beside_its_report_counts_once(reports, ingested):
    def exported(options):
        command = [NCU, "--import", reports[0], *options.split()]
        return subprocess.run(
            command, capture_output=True, check=True, env=os.environ | {"LC_ALL": "C"}
        ).stdout

    report, raw = reports[0].read_bytes(), exported(EXPORTS["raw.csv"])
    other_run = raw.replace(b'"ns"', b'"us"')
    files = {"app.ncu-rep": report, "app.csv": raw, "app.txt": exported(""), "app.log": other_run}
    lake = ingested(files)
    assert lake.sql("select count(distinct source_id) from kernel_launches").fetchall() == [(4,)]
    shown = lake.sql("select distinct path from kernels join sources using (source_id) order by 1").fetchall()
    assert shown == [("app.log",), ("app.ncu-rep",)]
    assert lake.sql("select distinct variant, options from kernels").fetchall() == [(None, {})]
