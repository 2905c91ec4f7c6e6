"""perf and ncu for real. Where a GPU would be needed, a stand-in plays the collection."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from perflake.launch import Spec, resume, sweep
from perflake.launch.spec.profilers import Ncu, Rocprof
from tests.launch.helpers import outcomes, output, spec
from tests.support import write

NCU = shutil.which("ncu")
REPORT = NCU and next(Path(NCU).resolve().parent.parent.glob("**/instructionMix/sobelFloat.ncu-rep"), None)
needs_ncu = pytest.mark.skipif(not REPORT, reason="ncu, with its sample reports, is not on the PATH")
PERF = shutil.which("perf") and subprocess.run(["perf", "stat", "true"], capture_output=True).returncode == 0
needs_perf = pytest.mark.skipif(not PERF, reason="perf is missing or may not count")


@needs_perf
def test_perf_counts_into_its_own_file_and_hides_no_crash(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    text = """
        profiler = "perf"
        perf.events = ["task-clock"]
        variants.good.command = "echo $LC_ALL"
        variants.crashes.command = "sh -c 'kill -SEGV $$'"
        variants.misspelt = { command = "true", perf.events = ["task-clok"] }
    """
    now = sweep(spec(text), out=tmp_path)
    assert outcomes(now) == {
        "good": ("ok", None),
        "crashes": ("failed", "segfault"),
        "misspelt": ("failed", "profiler_failed"),
    }
    good = now.runs[1]
    assert (output(now, good), output(now, good, "stderr")) == ("C.UTF-8\n", "")
    assert "task-clock" in output(now, good, "perf.0")


@pytest.mark.parametrize(("program", "reason"), [("no-such-perf", "not installed"), ("false", "not allowed")])
def test_runs_go_ahead_without_perf_unless_it_is_required(tmp_path, program, reason):
    text = f'command = "true"\nprofiler = "perf"\nperf.program = "{program}"\n'
    text += "variants = { a = {}, b.perf.required = true }"
    optional, required = (run.record for run in sweep(spec(text), out=tmp_path).runs)
    assert (optional.status, optional.profiler, required.fault) == ("ok", None, "profiler_failed")
    assert reason in optional.context["profiler_skipped"]


@needs_ncu
@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has a GPU")
def test_the_real_ncu_takes_our_options_and_says_that_it_has_no_driver(tmp_path):
    now = sweep(spec('command = "true"\nprofiler = "ncu"\nkernels = ["ns::k<int>"]'), out=tmp_path)
    record = now.runs[0].record
    assert (record.fault, record.kernel, record.context["clock_control"]) == (
        "profiler_failed",
        "ns::k<int>",
        "base",
    )
    assert "CUDA driver" in record.message


@needs_ncu
@pytest.mark.parametrize(
    ("kernel", "matches"),
    [
        ("Sobel", True),
        ("Sobel<float>", True),
        ("void Sobel<float>(uchar4 *, uchar4 *, int, int)", True),
        ("_Z5SobelIfEvP6uchar4S1_ii", True),
        ("Sob", False),
        ("obel", False),
        ("S.bel", False),
        ("Sobel<double>", False),
    ],
)
def test_the_kernel_filter_is_exact_for_the_real_ncu(kernel, matches):
    words = Ncu().command(kernel)
    start = words.index("--kernel-name-base")
    done = subprocess.run(
        [NCU, "--import", REPORT, *words[start : start + 4]], capture_output=True, text=True
    )
    assert ("Sobel" in done.stdout) == matches


def test_the_filter_for_rocprof_is_exact():
    words = Rocprof().command("read")
    pattern = words[words.index("--kernel-include-regex") + 1]
    same = ["read", "read.kd", "void ns::read<float>(float*)", "read(int) [clone .kd]"]
    others = ["read_write(int)", "reread(int)", "write(ns::read)", "void write<ns::read>(int)"]
    assert [name for name in same + others if re.search(pattern, name)] == same


# A stand-in for ncu's collection, which needs a GPU. The export is the real ncu's.
STAND_IN = """#!/usr/bin/env bash
[[ $1 != --import ]] || exec "$REAL_NCU" "$@"
while [[ $1 != bash ]]; do
  case $1 in --kernel-name) kernel=$2 ;; --log-file) log=$2 ;; --export) report=$2 ;; esac
  shift
done
echo "$kernel" >>calls
# Like ncu, it gives a child's signal as a plain exit status.
python3 -c 'import subprocess, sys; sys.exit(abs(subprocess.call(sys.argv[1:])))' "$@" ||
  { code=$?; echo "==ERROR== The application returned an error code ($code)." >"$log"; exit $code; }
case $kernel in
  'regex:^Sobel$') cp "$REPORT" "$report" ;;
  'regex:^locked$') echo '==ERROR== ERR_NVGPUCTRPERM - The user does not have permission' >"$log"; exit 1 ;;
  'regex:^faulty$') echo '==ERROR== LaunchFailed' >"$log"; exit 9 ;;
  *) echo '==WARNING== No kernels were profiled.' >"$log" ;;
esac
"""


@needs_ncu
def test_each_outcome_under_ncu_is_recorded_apart(tmp_path, ingested):
    (write(tmp_path, {"ncu": STAND_IN}) / "ncu").chmod(0o755)
    data = {
        "name": "t",
        "profiler": "ncu",
        "ncu": {"program": "./ncu"},
        "env": {"REAL_NCU": NCU, "REPORT": str(REPORT)},
        "benchmarks": {
            "a": {
                "command": "true",
                "kernels": ["Sobel", "never", "locked", "faulty", "library"],
                "skip_kernels": ["library"],
            },
            "b": {"command": "sh -c 'kill -SEGV $$'", "kernels": ["crashes"]},
            "c": {"command": "sleep 600", "kernels": ["hangs"], "timeout": 1},
        },
    }
    now = sweep(Spec(data, tmp_path), out=tmp_path / "out")
    assert {run.record.kernel: run.record.fault or run.record.status for run in now.runs} == {
        "Sobel": "ok",
        "never": "kernel_not_launched",
        "locked": "no_counter_permission",
        "faulty": "gpu_fault",
        "library": "skipped",
        "crashes": "segfault",
        "hangs": "timeout",
    }
    assert sorted(path.name for path in now.folder.rglob("ncu.0.[cn]*")) == ["ncu.0.csv", "ncu.0.ncu-rep"]
    (tmp_path / "calls").unlink()
    resume(now.folder, skip_faults=["kernel_not_launched", "timeout", "segfault", "gpu_fault"])
    assert (tmp_path / "calls").read_text() == "regex:^locked$\n"
    lake = ingested(now.folder)
    assert lake.sql("select count(*), min(kernel) like '%Sobel%' from kernels").fetchall() == [(1, True)]
    assert lake.sql("select count(*) from run_times").fetchall() == [(0,)]
    assert {"segfault", "gpu_fault"} <= {
        cause for (cause,) in lake.sql("select cause from failures").fetchall()
    }


def test_rocprof_with_a_stand_in(tmp_path):
    stand_in = """#!/usr/bin/env bash
        [[ $* == *found* ]] && found=1
        while [[ $1 != -- ]]; do [[ $1 != --output-directory ]] || into=$2; shift; done
        mkdir -p "$into/host"
        if [[ $found ]]; then printf 'a\\nb\\n' >"$into/host/1_counter_collection.csv"; fi
        exec "${@:2}"
    """
    (write(tmp_path, {"rocprofv3": stand_in}) / "rocprofv3").chmod(0o755)
    text = """
        command = "true"
        profiler = "rocprof"
        rocprof.program = "./rocprofv3"
        variants = { a.kernels = ["found"], b.kernels = ["other"], c.rocprof.program = "no-such-rocprof" }
    """
    assert outcomes(sweep(spec(text, tmp_path), out=tmp_path / "out")) == {
        "a": ("ok", None),
        "b": ("failed", "kernel_not_launched"),
        "c": ("failed", "profiler_failed"),
    }


@pytest.mark.parametrize(
    ("architecture", "present", "absent"),
    [
        ("gfx90a", "TCC_EA_RDREQ_sum", "TCC_EA0_"),
        ("gfx942", "TCC_BUBBLE_sum", "TCC_EA_"),
        ("gfx950", "TCC_EA0_RDREQ_128B_sum", "TCC_BUBBLE"),
        ("gfx1100", "FETCH_SIZE", "SQ_INSTS_VALU"),
    ],
)
def test_rocprofs_default_counters_are_those_of_the_gpu(tmp_path, architecture, present, absent):
    stand_ins = {
        "rocminfo": f"#!/bin/sh\necho '  Name:  AMD EPYC'; echo '  Name:  {architecture}'\n",
        "rocprofv3": '#!/bin/sh\n[ "$1" = --input ] && cat "$2"\n',
    }
    for name in stand_ins:
        (write(tmp_path, stand_ins) / name).chmod(0o755)
    text = 'command = "true"\nprofiler = "rocprof"\nrocprof.program = "./rocprofv3"'
    now = sweep(spec(text, tmp_path), out=tmp_path / "out")
    passes = output(now, now.runs[0])
    assert present in passes and absent not in passes
    assert all(line.count(" SQ_") <= 8 and line.count(" TCC_") <= 4 for line in passes.splitlines())


def test_a_rank_is_bound_to_its_gpu_and_numa_node(tmp_path, monkeypatch):
    stand_in = '#!/bin/sh\necho "$1 $2 $3 $4"; shift 4; exec "$@"'  # for numactl, which needs several nodes
    (write(tmp_path, {"numactl": stand_in}) / "numactl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    machine = {
        "launcher": "env MPI_LOCALRANKID={{ local }}",
        "env": {"OLD": 1},
        "binding": {"gpus": [0, 7], "numa": [3, 2], "gpu_variable": "GPU", "unset": ["OLD"]},
    }
    text = 'command = "echo $GPU ${OLD-unset}"\nranks = 1\ngpus = 1\nproblem.local = [1, 2]'
    now = sweep(spec(text), on=machine, out=tmp_path / "out")
    assert output(now, now.runs[0]) == "-m 2 -N 2\n7 unset\n"
    assert "no entry for local rank 2" in output(now, now.runs[1], "stderr")
