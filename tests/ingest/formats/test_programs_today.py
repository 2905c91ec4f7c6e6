"""The layouts and traps of single programs, beyond what their fixtures show."""

import json
import shutil
import subprocess

import pytest

from tests.ingest.formats.test_programs import FORMATS, OUTPUTS, column, read
from tests.support import parsed


def values_of(name, text, metric):
    return [row.get("value") for row in read(name, text)[1] if row["metric"] == metric]


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        ("bash", "time sleep 0.2"),
        ("bash", "printf done >&2; time -p sleep 0.2"),
        ("zsh", "time sleep 0.2"),
        ("tcsh", "time sleep 0.2"),
        ("mksh", "time sleep 0.2"),
        ("sh", "busybox time sleep 0.2"),
    ],
)
def test_real_shells(shell, script):
    if not shutil.which("busybox" if "busybox" in script else shell):
        pytest.skip("the shell is not installed")
    report = subprocess.run([shell, "-c", script], capture_output=True, text=True, check=True)
    values = read("shell_time.txt", report.stdout + report.stderr)[1]
    assert column(values, "metric") == ["elapsed", "user", "sys"]
    assert values[0]["value"] >= 0.2 > values[1]["value"]


@pytest.mark.parametrize("text", ["real 1.5\nimag 2.5\n", "user 1.5\nsys 0.1\n", "Executed in 3.5 secs\n"])
def test_a_programs_own_words_are_no_report_of_the_shell(text):
    assert read("shell_time.txt", text) == ([], [], [])


def test_a_timer_has_the_resolution_of_its_last_digit():
    elapsed = [row for row in read("shell_time.txt")[1] if row["metric"] == "elapsed"]
    assert column(elapsed, "resolution") == pytest.approx([1e-3, 0.01, 1, 0.01, 0.01, 0.01, 1e-5])
    assert read("osu.txt")[1][0]["resolution"] == pytest.approx(1e-8)


def test_busybox_spells_the_elapsed_time_of_its_long_report():
    text = '\tCommand being timed: "./a"\n\tElapsed (wall clock) time (h:mm:ss or m:ss): 1m 1.53s\n'
    assert values_of("gnu_time.txt", text, "elapsed") == [61.53]


@pytest.mark.parametrize(
    "name",
    ["hpl.txt", "stream.txt", "npb.txt", "lulesh.txt", "likwid.txt", "lammps.txt", "nccl.txt", "osu.txt"],
)
def test_output_that_another_tool_indented_reads_the_same(name):
    assert read(name, "".join(f"    {line}" for line in OUTPUTS[name].splitlines(True))) == read(name)


def test_code_that_quotes_a_result_is_no_run(ingested):
    lake = ingested(
        {"check.py": "# HPCG result is VALID with a GFLOP/s rating of 17.5\n", "a.out": OUTPUTS["hpl.txt"]}
    )
    assert lake.sql("select distinct benchmark from runs").fetchall() == [("hpl",)]


def test_osus_buffers_are_options():
    buffers = "# Send Buffer on DEVICE (D) and Receive Buffer on HOST (H)\n# Size"
    run = read("osu.txt", OUTPUTS["osu.txt"].replace("# Size", buffers, 1))[0][0]
    assert (run["options.send_buffer"], run["options.receive_buffer"]) == ("DEVICE", "HOST")


@pytest.mark.parametrize(
    ("operations", "kinds"), [("sum sum", 1), ("sum none sum none", 2), ("sum none none", 3)]
)
def test_unnamed_collectives_are_repetitions_only_if_they_look_alike_and_recur_evenly(operations, kinds):
    table = OUTPUTS["nccl.txt"].replace("Collective test starting", "")
    runs = read("nccl.txt", "".join(table.replace(" sum", f" {name}") for name in operations.split()))[0]
    assert len(set(column(runs, "conditions.collective"))) == kinds


def test_grace_names_the_precision_of_its_rate_in_the_group():
    text = "Group 1: MEM_SP\n| Metric | HWThread 0 |\n"
    text += "| FP rate [MFLOP/s] | 60 |\n| SVE FP rate [MFLOP/s] | 50 |\n"
    assert values_of("likwid.txt", text, "fp32_ops_per_s") == [60e6]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_sacct_with_another_delimiter(delimiter):
    text = "JobID|AllocTRES|Elapsed|State\n7|cpu=8,gres/gpu=2|00:01:00|COMPLETED\n"
    assert read("sacct.txt", text.replace("|", delimiter)) == read("sacct.txt", text)


def test_a_users_table_with_a_job_id_is_not_saccts(ingested):
    lake = ingested({"r.csv": "JobID,threads,Elapsed\n7,4,1.5\n"})
    assert lake.sql("select formats from sources").fetchall() == [(["table"],)]


@pytest.mark.parametrize(
    ("columns", "rows", "fault"),
    [
        ("State", ["7|COMPLETED", "7.batch|COMPLETED", "7.0|FAILED"], "nonzero_exit"),
        ("State", ["7|COMPLETED", "7.0|COMPLETED", "7.1|TIMEOUT"], "timeout"),
        ("ExitCode", ["7|0:0", "7.0|0:11"], "segfault"),
        ("State|DerivedExitCode", ["7|COMPLETED|2:0"], "nonzero_exit"),
        ("State", ["7|COMPLETED", "7.extern|CANCELLED"], None),
    ],
)
def test_a_failed_step_fails_a_completed_job(columns, rows, fault):
    text = f"JobID|{columns}|Elapsed\n" + "".join(f"{row}|00:01:00\n" for row in rows)
    assert column(read("sacct.txt", text)[0], "fault") == [fault]


def hyperfine(*entries):
    return json.dumps({"results": [{"stddev": 0, "times": [1.0], **entry} for entry in entries]})


def test_hyperfines_memory_belongs_to_the_command_that_raised_it():
    text = hyperfine(
        *({"command": f"./{n}", "memory_usage_byte": [peak]} for n, peak in enumerate([40, 40, 70]))
    )
    assert values_of("hyperfine.json", text, "max_rss") == [40, 70]


def test_a_scan_over_threads_is_one_benchmark():
    text = hyperfine(
        *({"command": f"./a -s 4 -j{n}", "parameters": {"num_threads": str(n)}} for n in (1, 4, 8))
    )
    runs = read("hyperfine.json", text)[0]
    assert column(runs, "threads") == [1, 4, 8]
    assert set(column(runs, "benchmark")) == {"./a -s 4 -j{threads}"}


def google_benchmark(context, real_time=800):
    entry = {"name": "Hash/threads:4", "real_time": real_time, "cpu_time": 800, "time_unit": "ns"}
    return json.dumps({"context": {"num_cpus": 8, **context}, "benchmarks": [entry]}) + "\n"


@pytest.mark.parametrize(
    ("context", "real_time", "per_worker", "assumed"),
    [
        ({}, 800, False, False),
        ({"library_version": "v1.8.5"}, 800, False, False),
        ({"library_version": "v1.9.4"}, 800, True, False),
        ({"library_version": "v0.0.0"}, 200, False, False),
        ({"library_version": "v0.0.0"}, 800, True, True),
    ],
)
def test_google_benchmarks_time_covers_all_threads_since_1_9(context, real_time, per_worker, assumed):
    (run,), _, _ = read("google_benchmark.json", google_benchmark(context, real_time))
    assert ("per_worker" in run, "assumed" in run) == (per_worker, assumed)


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("name,iterations,real_time,cpu_time,time_unit,error_message,threads\n", '"Sort",9,{1},7,ns,,{0}\n'),
        ("Benchmark   Time   CPU   Iterations\n", "Sort   {1} ns   7 ns   9 threads={0}\n"),
        ("", '{{"context": {{}}, "benchmarks": [{{"name": "Sort", "real_time": {1}, "threads": {0}.0}}]}}\n'),
    ],
)
def test_a_counter_named_threads_is_a_benchmarks_workers(ingested, head, row):
    lake = ingested({"job.out": "starting\n" + head + row.format(1, 800) + row.format(4, 400)})
    assert lake.sql("select threads, speedup from speedups order by 1").fetchall() == [(1, 1), (4, 2)]


def test_each_json_document_of_a_log_has_its_own_context(ingested):
    log = "".join(f"starting {name}\n" + google_benchmark({"executable": name}) for name in ("./a", "./b"))
    rows = ingested({"job.out": log}).sql("select context['executable'] from runs order by 1").fetchall()
    assert rows == [("./a",), ("./b",)]


@pytest.mark.parametrize("name", ["nvbench.json", "nvbench_csv.csv", "nvbench_markdown.txt"])
def test_nvbenchs_layouts_agree(name):
    runs, values, _ = read(name)
    states = {run["problem.Num Items"]: run for run in runs}
    assert states["2048"]["status"] == "skipped"
    labels = {key: value for key, value in states["1024"].items() if key not in ("file", "run", "end")}
    assert labels == {
        "benchmark": "copy",
        "device": "Example 200",
        "problem.T": "F32",
        "problem.Num Items": "1024",
    }
    figures = {row["metric"]: row["value"] for row in values if row["run"] == states["1024"]["run"]}
    expected = {"time": 250e-6, "cpu_time": 260e-6, "batch_time": 240e-6, "time_noise": 0.015}
    assert figures == pytest.approx(expected | {"samples": 500, "bandwidth": 500e9})


def test_nvbenchs_log_stands_in_where_it_died_before_its_tables():
    text = OUTPUTS["nvbench_markdown.txt"].partition("Skip:")[0] + "Fail: Unexpected error: out of range\n"
    assert column(read("nvbench_markdown.txt", text)[0], "status") == [None, "failed"]
    assert values_of("nvbench_markdown.txt", text, "time") == [250e-6]


def test_gromacs_is_timed_by_the_nanosecond_too_where_a_clock_stopped_it():
    values = read("gromacs.txt", OUTPUTS["gromacs.txt"].replace("-s bench.tpr", "-maxh 0.1"))[1]
    times = {row.get("region"): row["value"] for row in values if row["metric"] == "time"}
    assert times == pytest.approx({None: 20, "per ns": 86400 / 43.209})


@pytest.mark.parametrize(("form", "commands"), [("-s bench.tpr -deffnm {}", 1), ("-deffnm {}", 2)])
def test_the_names_of_gromacs_outputs_part_runs_only_if_they_name_the_input(form, commands):
    logs = [OUTPUTS["gromacs.txt"].replace("-s bench.tpr", form.format(name)) for name in ("one", "two")]
    assert len(set(column(read("gromacs.txt", "".join(logs))[0], "command"))) == commands


def test_a_continued_gromacs_log_has_two_runs_and_a_minimisation_no_time():
    text = OUTPUTS["gromacs.txt"]
    died = text.partition("\tStatistics")[0]
    assert column(read("gromacs.txt", died + text + text)[0], "status") == ["incomplete", None, None]
    runs = read("gromacs.txt", died + "Steepest Descents:\n")[0]
    assert [(run["benchmark"], run.get("status")) for run in runs] == [("gromacs-minimisation", None)]


def test_ert_gives_the_highest_rate_of_each_precision():
    flops = [["FP64 Scalar GFLOPs", 10], ["FP64 Vector GFLOPs FMA", 80], ["GFLOPs", 160]]
    measured = {
        "gflops": {"data": flops},
        "gbytes": {"data": [["L3", 300], ["DRAM", 50], ["L4", 90]]},
        "metadata": {"CONFIG": {"ERT_PRECISION": ["FP32"]}},
    }
    text = json.dumps({"empirical": measured})
    tables, notes = parsed(FORMATS["ert"], text, text[:-9])
    assert dict(tables["ceilings"]["name", "value"].rows()) == {
        "fp64": 80e9,
        "fp32": 160e9,
        "l3": 300e9,
        "dram": 50e9,
    }
    assert [(note.file, note.status) for note in notes] == [(0, "partial"), (1, "failed")]


def test_perfs_counts_of_srun_are_not_the_programs(ingested):
    block = " Performance counter stats for '{}':\n2 cycles\n3 instructions\n4.0 seconds time elapsed\n"
    lake = ingested({"a.perf": block.format("srun -n 4 ./a"), "b.perf": block.format("mpirun -n 4 ./b")})
    assert lake.execute("select ipc from counters").fetchall() == [(1.5,)]
    assert lake.execute("select count(*) from run_times where time_s = 4").fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("times", "runs"),
    [(("900,100.00", "900,100.00"), 1), (("600,60.00", "400,40.00"), 1), (("900,100.00", "901,100.00"), 2)],
)
def test_perfs_groups_with_one_leader_are_one_run_if_they_ran_together(ingested, times, runs):
    groups = zip(("instructions", "branches"), times, strict=True)
    text = "".join(f"50,,cycles,{time},,\n70,,{event},{time},,\n" for event, time in groups)
    assert ingested({"counts.csv": text}).execute("select count(*) from runs").fetchall() == [(runs,)]


@pytest.mark.parametrize(("name", "only_in_log"), [("gromacs.txt", "There are"), ("lammps.txt", "units lj")])
def test_a_log_that_a_job_prints_below_the_screen_output_counts_once(name, only_in_log):
    log = OUTPUTS[name]
    screen = "".join(line for line in log.splitlines(True) if only_in_log not in line)
    [run] = read(name, screen + log)[0]
    assert run["run"] > screen.count("\n")


def test_a_continued_simulation_is_not_compared_with_one_that_took_all_its_steps():
    text = OUTPUTS["gromacs.txt"].replace(
        "Started", "5000 steps, 10.0 ps (continuing from step 4000, 8.0 ps).\nStarted"
    )
    times = [row for row in read("gromacs.txt", text)[1] if row["metric"] == "time"]
    assert [(row.get("problem.first_step"), row.get("region")) for row in times] == [
        ("4000", None),
        (None, "per ns"),
    ]


def test_a_benchmarks_own_figure_in_nvbenchs_csv_is_no_axis():
    text = (
        "Benchmark,Device,Device Name,N,Skipped,Samples,GPU Time (sec),rows_per_second,M\n"
        "a,0,X,8,No,5,0.5,16,\nb,0,X,,No,5,0.25,32,8\n"
    )
    runs = read("nvbench_csv.csv", text)[0]
    assert [[key for key in run if key.startswith("problem")] for run in runs] == [
        ["problem.N"],
        ["problem.M"],
    ]


def test_the_ports_of_npb_name_their_class_and_threads():
    text = (
        " CG Benchmark Completed\n class_npb       =   B\n Threads         =   4\n Time in seconds =   2.50\n"
        " Mop/s total     =  10.00\n Verification    =   SUCCESSFUL\n"
    )
    [run] = read("npb.txt", text)[0]
    assert (run["problem.class"], int(run["threads"])) == ("B", 4)
