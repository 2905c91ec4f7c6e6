"""Launches with given counters, and the kernel views over them."""

from tests.support import rows, views_over

CLOCK = {"sm__cycles_elapsed.avg.per_second": 1e9}


def op(name, suffix=""):
    return f"smsp__sass_thread_inst_executed_op_{name}_pred_on.sum{suffix}"


def busy(**percents):
    """ncu's counters for how busy each unit was."""
    names = {
        "compute": "sm__throughput",
        "memory": "gpu__compute_memory_throughput",
        "dram": "gpu__dram_throughput",
        "l2": "lts__throughput",
        "l1": "l1tex__throughput",
        "tensor": "sm__pipe_tensor_cycles_active",
    }
    return {f"{names[unit]}.avg.pct_of_peak_sustained_elapsed": value for unit, value in percents.items()}


def launch(seconds=2.0, fp32=None, dram=None, counters=(), **columns):
    """Its rates of work and traffic, or its counters by name."""
    metrics = {"gpu__time_duration.sum": seconds, "spPerf": fp32, "traffic": dram, **dict(counters)}
    return {"kernel": "k", "run_id": 1, "invocations": 1, **columns}, metrics


def traced(kernel, seconds, kind="kernel", **columns):
    return {
        "kernel": kernel,
        "run_id": 1,
        "invocations": 1,
        "kind": kind,
        "duration_s": seconds,
        **columns,
    }, {}


def over(view, *launches, order="all", **tables):
    return rows(connected(view, *launches, **tables), f"from {view} order by {order}")


def connected(view, *launches, runs=({"run_id": 1, "status": "ok"},), **tables):
    return views_over(
        view,
        runs=runs,
        kernel_launches=[
            {"launch_id": n, "ordinal": n, **columns} for n, (columns, _) in enumerate(launches)
        ],
        kernel_metrics=[
            {"campaign": columns.get("campaign", "c"), "launch_id": n, "metric": name, "value": value}
            | {"unit": "s" if "duration" in name else None}
            for n, (columns, metrics) in enumerate(launches)
            for name, value in metrics.items()
        ],
        **tables,
    )


def pick(row, names):
    return tuple(row[name] for name in names.split())
