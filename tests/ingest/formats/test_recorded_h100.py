"""Real profiles of kernels whose work is known: see tests/fixtures/h100."""

import shutil

import pytest

import perflake
from tests.support import FIXTURES

RECORDED = FIXTURES / "h100"
ELEMENTS, THREADS, TURNS = 2**26, 2112 * 256, 4096


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """A campaign for each file, named after its stem."""
    root = tmp_path_factory.mktemp("h100")
    for file in RECORDED.iterdir():
        folder = root / "in" / file.name.partition(".")[0]
        folder.mkdir(parents=True)
        shutil.copy(file, folder)
    perflake.ingest_files(sorted((root / "in").iterdir()), lake=root / "lake")
    return perflake.connect(root / "lake")


def answer(lake, query, *values):
    return lake.execute(query, values).fetchall()


@pytest.mark.parametrize(
    ("kernel", "precision", "operations"),
    [
        ("void triad<float>", "fp32", 2 * ELEMENTS),
        ("void triad<double>", "fp64", 2 * ELEMENTS),
        ("void chains<float>", "fp32", THREADS * (8 * TURNS + 3)),
        ("void chains<double>", "fp64", THREADS * (8 * TURNS + 3)),
        ("half_pairs", "fp16", THREADS * 8 * TURNS),
        ("tensor", "tensor", THREADS // 32 * 2 * 16**3 * TURNS),
    ],
)
def test_the_counted_work_is_that_of_the_source(lake, kernel, precision, operations):
    query = """select ops_per_s * duration_s, fraction_of_roof from roofline
               where campaign = 'raw' and level = 'dram' and starts_with(kernel, ?) and precision = ?"""
    counted, fraction = answer(lake, query, kernel, precision)[0]
    assert counted == pytest.approx(operations, rel=0.001)
    assert 0.8 < fraction < 1


def test_a_matrix_product_has_the_same_work_in_every_data_type(lake):
    query = """select coalesce(tensor_type, precision), ops_per_s * duration_s from roofline
               where campaign = 'gemm' and level = 'dram' and fraction_of_roof > 0.5"""
    types = ("bf16", "f16", "fp32", "f64", "tf32", "i8", "f8")
    assert dict(answer(lake, query)) == dict.fromkeys(types, pytest.approx(2 * 4096**3, rel=0.001))


def test_plain_fp16_on_the_tensor_pipe_is_no_tensor_work(lake):
    query = (
        "select distinct short_name, limiter from bottlenecks where campaign = 'raw' and duration_s > 1e-4"
    )
    assert dict(answer(lake, query)) == {
        "triad": "dram",
        "chains": "compute",
        "half_pairs": "compute",
        "tensor": "tensor",
    }


@pytest.mark.parametrize("campaign", ["raw", "console", "nsys-stats", "summary-nvtx"])
def test_a_range_includes_the_launches_of_those_inside_it(lake, campaign):
    query = "select short_name, sum(total_s) from kernel_times where campaign = ? group by 1"
    kernels = dict(answer(lake, query, campaign))
    ranges = dict(answer(lake, "select region, gpu_s from range_times where campaign = ?", campaign))
    assert ranges["solve"] == pytest.approx(kernels["triad"] + kernels["chains"] + kernels["half_pairs"])
    assert ranges["stream: a, b <c>"] == pytest.approx(kernels["triad"])
    assert ranges["matrices"] == pytest.approx(kernels["tensor"])


@pytest.mark.parametrize("campaign", ["raw", "console"])
def test_a_launchs_region_is_its_innermost_range(lake, campaign):
    query = "select distinct short_name, region from kernels where campaign = ? and region is not null"
    assert dict(answer(lake, query, campaign)) == {
        "triad": "stream: a, b <c>",
        "chains": "solve",
        "half_pairs": "lib:halves",
        "tensor": "matrices",
    }


def test_a_launch_that_two_domains_summarise_counts_once(lake):
    query = "select launches from kernel_times where campaign = 'summary-nvtx' and short_name = 'half_pairs'"
    assert answer(lake, query) == [(1,)]
    assert answer(lake, "select status from sources where campaign = 'summary-nvtx'") == [("partial",)]


@pytest.mark.parametrize("campaign", ["smi", "dmon"])
def test_sampled_power_gives_the_cards_own_energy(lake, campaign):
    query = "select gpu_energy_j from counters where campaign = ?"
    assert answer(lake, query, campaign) == [(pytest.approx(5517, rel=0.04),)]


def test_no_profile_gives_a_speedup(lake):
    assert answer(lake, "select campaign from speedups") == []


def test_a_stream_of_nsys_says_how_to_make_a_report_of_it(ingested):
    lake = ingested({"app.qdstrm": b"U3w[END]NVIDIA Nsight Systems Stream 2025.3.1.0!\n\xb8H\0"})
    [(status, message)] = answer(lake, "select status, message from sources")
    assert status == "failed"
    assert "QdstrmImporter -i" in message
