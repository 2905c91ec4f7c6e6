"""kernel_times, range_times and bottlenecks, over rows whose answers are worked out by hand."""

import pytest

from tests.sql.gpu_launches import busy, connected, launch, over, pick, traced
from tests.sql.plans import rows_handled
from tests.support import rows


def test_kernel_times_keep_every_launch_and_each_gpu_and_kind_apart():
    found = over(
        "kernel_times",
        *(traced("void f<int>(int)", seconds, grid=str(seconds), device_index=0) for seconds in (9, 1, 2)),
        traced("memcpy HtoD", 4, "copy", bytes=10, device_index=0),
        traced("graph 2", 16, "graph", device_index=0),
        traced("summary", 2, invocations=4, device_index=0),
        traced("void f<int>(int)", 5, device_index=1),
        launch(3, kernel="counted", device_index=1),
        order="device_index, total_s",
    )
    assert [
        pick(row, "kind short_name launches total_s median_s bytes share share_of_kind") for row in found
    ] == [
        ("copy", "memcpy HtoD", 1, 4, 4, 10, 0.1, 1),
        ("kernel", "summary", 4, 8, None, None, 0.2, 0.4),
        ("kernel", "f", 3, 12, 2, None, 0.3, 0.6),
        ("graph", "graph 2", 1, 16, 16, None, 0.4, 1),
        ("kernel", "counted", 1, 3, 3, None, 0.375, 0.375),
        ("kernel", "f", 1, 5, 5, None, 0.625, 0.625),
    ]


def test_an_incomplete_trace_has_no_shares():
    [row] = over("kernel_times", traced("f", 1), runs=[{"run_id": 1, "status": "incomplete"}])
    assert pick(row, "total_s share share_of_kind") == (1, None, None)


def test_the_limiter_and_the_summarys_bound_agree():
    waves = "launch__waves_per_multiprocessor"
    launches = {
        "dram": busy(compute=12, memory=88, dram=88, l2=44, l1=20),
        "l2": busy(compute=12, memory=70, dram=30, l2=70, l1=75),
        "l1": busy(compute=91, memory=91, dram=14, l2=7, l1=93),
        "compute": busy(compute=61, memory=59, tensor=30),
        "tensor": busy(compute=85, memory=45, tensor=85),
        "memory": busy(compute=10, memory=70),
        "latency": busy(compute=59, memory=59) | {waves: 1},
        "grid": busy(compute=2, memory=3) | {waves: 0.25},
        "unknown": busy(dram=70),
    }
    given = [launch(counters=counters, kernel=name) for name, counters in launches.items()]
    limiters = {name: name for name in launches} | {"unknown": None}
    found = {row["kernel"]: row for row in over("bottlenecks", *given, traced("no counters", 1))}
    assert {name: row["limiter"] for name, row in found.items()} == limiters
    assert found["grid"]["reason"] == "the grid fills 25% of the GPU"
    assert "--section SpeedOfLight" in found["unknown"]["reason"]
    summary = {row["kernel"]: row for row in over("kernel_summary", *given)}
    assert {name: row["limiter"] for name, row in summary.items()} == limiters
    bounds = ["memory"] * 3 + ["compute"] * 2 + ["memory", "latency", "latency", None]
    assert [summary[name]["bound"] for name in launches] == bounds
    assert summary["dram"]["saving_s"] == pytest.approx(2 * 0.12)


def test_occupancy_spills_and_the_top_stall():
    def limits(**blocks):
        return {f"launch__occupancy_limit_{name}": count for name, count in blocks.items()}

    stalls = {"selected": 9, "barrier": 2, "long_scoreboard": 3}
    first = {
        f"smsp__average_warps_issue_stalled_{name}_per_issue_active.ratio": n for name, n in stalls.items()
    }
    first |= {
        "smsp__warp_issue_stalled_barrier_per_warp_active.pct": 14,
        "derived__local_spilling_requests": 0,
    }
    first |= {"smsp__sass_inst_executed_op_local_ld.sum": 5}
    first |= {"sm__warps_active.avg.pct_of_peak_sustained_active": 25}
    found = over(
        "bottlenecks",
        launch(counters=first | limits(warps=8, registers=4, shared_mem=2, blocks=16)),
        launch(counters=limits(warps=8, registers=8, shared_mem=9, blocks=16)),
        launch(counters=limits(registers=8) | {"smsp__sass_inst_executed_op_local_st.sum": 5}),
        order="launch_id",
    )
    assert [pick(row, "occupancy occupancy_limit spills top_stall") for row in found] == [
        (0.25, "shared memory", False, "long_scoreboard"),
        (None, "warps", None, None),
        (None, None, True, None),
    ]


@pytest.mark.parametrize(
    ("view", "column"),
    [
        *((view, "kernel") for view in ("kernels", "roofline", "bottlenecks")),
        *((view, "device") for view in ("kernels", "roofline", "bottlenecks", "kernel_times")),
    ],
)
def test_a_filter_spares_the_counters_of_other_launches(view, column):
    counters = busy(compute=70, memory=20, dram=20, l2=10, l1=10)
    others = [launch(fp32=1, dram=1, counters=counters, **{column: "z"}) for _ in range(1000)]
    connection = connected(view, launch(fp32=1, dram=1, counters=counters, **{column: "a"}), *others)
    query = f"from {view} where {column} = 'a'"
    assert len(rows(connection, query)) == 1
    assert rows_handled(connection, query) < rows_handled(connection, f"from {view}") / 5


def test_a_launch_without_names_keeps_its_counters():
    [row] = over("bottlenecks", launch(3, counters=busy(compute=70, memory=20), kernel=None))
    assert pick(row, "kernel device duration_s limiter") == (None, None, 3, "compute")


def test_a_launch_with_only_stalls_has_its_top_stall():
    stalls = {f"smsp__warp_issue_stalled_{why}_per_warp_active.pct": len(why) for why in ("wait", "barrier")}
    [row] = over("bottlenecks", launch(counters=stalls))
    assert row["top_stall"] == "barrier"
