import pytest

from perflake.ingest.formats import faults
from perflake.ingest.formats.base import File
from tests.support import parsed

(FORMAT,) = faults.FORMATS
CANCELLED = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-01-02T03:04:05"


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (CANCELLED + " DUE TO TIME LIMIT ***", "timeout"),
        (
            "[2025-01-02T03:04:05.678] error: *** STEP 7.0 ON n1 CANCELLED AT 2025-01-02T03:04:05 ***",
            "cancelled",
        ),
        (CANCELLED + " DUE TO PREEMPTION ***", "cancelled"),
        (CANCELLED + " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***", "node_failure"),
        ("srun: error: Node failure on n2", "node_failure"),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.0.", "out_of_memory"),
        ("slurmstepd-n1: error: Detected 2 oom-kill event(s) in step 7.batch cgroup.", "out_of_memory"),
        ("srun: error: n1: task 3: Out Of Memory", "out_of_memory"),
        ("srun: error: n1: tasks 0-2,5: Segmentation fault (core dumped)", "segfault"),
        ("./job.sh: line 12: 3456 Segmentation fault      (core dumped) ./a.out", "segfault"),
        ("Segmentation fault (core dumped)", "segfault"),
        (
            "Memory access fault by GPU node-4 (Agent handle: 0x12) on address 0x7f. Reason: Unknown.",
            "gpu_fault",
        ),
        ("RuntimeError: CUDA error: an illegal memory access was encountered", "gpu_fault"),
        (" hipMalloc failed for 1024 out of memory ", "gpu_out_of_memory"),
        ("what(): cudaMalloc( bytes = 1024 ) failed with error: out of memory", "gpu_out_of_memory"),
        ("CUDA error: out of memory", "gpu_out_of_memory"),
        ("GPUassert: out of memory main.cu 12", "gpu_out_of_memory"),
        ("srun: error: n1: task 0: Exited with exit code 2", "nonzero_exit"),
        ("[NID 00001] 2025-01-02 03:04:05 Apid 7: OOM killer terminated this process.", "out_of_memory"),
        ("Application 7 exit signals: Segmentation fault", "segfault"),
        ("Application 7 exit codes: 134", "nonzero_exit"),
        ("_pmiu_daemon(SIGCHLD): [NID 00012] PE RANK 3 exit signal Killed", "nonzero_exit"),
        ("_pmiu_daemon(SIGCHLD): [NID 00012] PE RANK 3 exit signal Segmentation fault", "segfault"),
        ("GPUassert: no CUDA-capable device is detected main.cu 12", "gpu_fault"),
        ("CUDA error: CUDA driver version is insufficient for CUDA runtime version", "gpu_fault"),
        ("ORTE was unable to reliably start one or more daemons.", "nonzero_exit"),
        ("[2] --> FOAM FATAL IO ERROR:", "nonzero_exit"),
        ("amrex::Abort::0::no such geometry !!!", "nonzero_exit"),
        ("(WARN ) [0x40] :4711:ibm.runjob.client.Job: terminated by signal 9", "nonzero_exit"),
        ("nid000001: rank 3 died from signal 11 and dumped core", "segfault"),
        ("nid000001: rank 3 exited with code 1", "nonzero_exit"),
        ("mpirun detected that one or more processes exited with non-zero status, thus", "nonzero_exit"),
        ("application called MPI_Abort(MPI_COMM_WORLD, 1) - process 0", "nonzero_exit"),
        ("terminate called after throwing an instance of 'std::runtime_error'", "nonzero_exit"),
        ("terminate called after throwing an instance of 'std::bad_alloc'", "out_of_memory"),
        ("=>> PBS: job killed: cput 75 exceeded limit 60", "timeout"),
        ("=>> PBS: job killed: mem 2048kb exceeded limit 1024kb", "out_of_memory"),
        ("=>> PBS: job killed: ncpus 58.88 exceeded limit 16 (sum)", "cancelled"),
        ("main|n1|W|job 48.1 exceeded hard wallclock time - initiate terminate method", "timeout"),
        ('job 7.1 exceeds job hard limit "h_vmem" of queue "all.q@n1" (9.0 > limit:8.0)', "out_of_memory"),
        ("Job 7 exited because of signal SIGKILL", "nonzero_exit"),
        (CANCELLED.replace("JOB 7", "STEP 7.0") + " DUE TO TASK FAILURE ***", "nonzero_exit"),
        ("Traceback (most recent call last):", "nonzero_exit"),
        ('Exception in thread "main" java.lang.NullPointerException', "nonzero_exit"),
        ("thread 'main' panicked at src/main.rs:2:5:", "nonzero_exit"),
        ("a.out: main.c:12: main: Assertion `n > 0' failed.", "nonzero_exit"),
        ("Fortran runtime error: End of file", "nonzero_exit"),
        (
            "./a: error while loading shared libraries: libm.so.7: cannot open shared object file",
            "nonzero_exit",
        ),
        ("./a: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by ./a)", "nonzero_exit"),
        ("srun: error: Unable to create step for job 7: More processors requested", "nonzero_exit"),
        ("There are not enough slots available in the system to satisfy the 8", "nonzero_exit"),
        ("bash: line 1: 28367 Killed                  ./a.out", "nonzero_exit"),
        ("job.sh: Zeile 3: 4711 Speicherzugriffsfehler  (Speicherabzug geschrieben) ./a", "segfault"),
        ("zsh: segmentation fault  ./a.out", "segfault"),
        ("Command terminated by signal 11", "segfault"),
        ("Program finished with exit code 139", "nonzero_exit"),
        ("FAILED validation of a[0]: 0 (is) != 1 (should)", "check_failed"),
        ("CUDA error: no kernel image is available for execution on the device", "gpu_fault"),
        ("./job.sh: line 12: 3456 Aborted                 (core dumped) ./a.out", "nonzero_exit"),
    ],
)
def test_a_message_gives_its_fault_and_line(line, fault):
    assert any(marker in line for marker in FORMAT.markers)
    tables, _ = parsed(FORMAT, f"starting\n\n{line}\n")
    assert tables["faults"].rows() == [(0, 3, fault, line.strip())]


def test_a_ranks_tag_does_not_hide_a_fault():
    tables, _ = parsed(FORMAT, "0: starting\n1: starting\n1: Segmentation fault\n")
    assert tables["faults"]["fault"].to_list() == ["segfault"]


@pytest.mark.parametrize(
    "line",
    [
        "If you get a Segmentation fault, raise the stack limit.",
        "The old version ran out of memory on CUDA devices.",
        'f=$(grep -l "Memory access fault\\|hipMalloc failed\\|out of memory" *)',
        '+ grep "CUDA error: an illegal memory access was encountered" log',
        'fprintf(stderr, "cudaMalloc( bytes = %zu ) failed with error: out of memory\\n", n);',
        f"# {CANCELLED} DUE TO TIME LIMIT ***",
        f"We saw `{CANCELLED} DUE TO TIME LIMIT ***` once.",
        "*** JOB <id> ON <node> CANCELLED AT <time> DUE TO TIME LIMIT ***",
        "srun: error: Unable to resolve n1, retrying",
        "nid000001: rank 3 exited with code 0",
        "Exit status: 0",
        "Killed 3 enemies",
        "E a.cc:27] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected",
        "Aborted transactions: 12",
        "./job.sh: line 5: module: command not found",
        "Exception ignored in: <function close>\nTraceback (most recent call last):",
    ],
)
def test_a_mention_is_no_fault(line):
    assert parsed(FORMAT, line + "\n") == ({}, [])


@pytest.mark.parametrize(
    ("path", "data", "is_log"),
    [
        ("docs/faq.md", b"", False),
        ("README", b"", False),
        ("src/main.cu", b"", False),
        ("run.job", b"#!/bin/bash\n", False),
        ("slurm-7.out", b"#!/bin/bash\n", True),
        ("job.sh.o7", b"", True),
        ("OUTCAR", b"", True),
    ],
)
def test_documents_and_sources_are_not_searched(path, data, is_log):
    assert FORMAT.claims(File(0, path, data)) is is_log


@pytest.mark.parametrize(
    ("before", "faults"),
    [("", ["nonzero_exit"]), (CANCELLED + " ***\n", ["cancelled"] * 2 + ["nonzero_exit"])],
)
def test_a_step_that_slurm_ends_after_an_abort_was_not_cancelled(before, faults):
    step = CANCELLED.replace("JOB 7", "STEP 7.0") + " ***\n"
    tables, _ = parsed(
        FORMAT, before + step + "application called MPI_Abort(MPI_COMM_WORLD, 3) - process 1\n"
    )
    assert tables["faults"]["fault"].to_list() == faults
