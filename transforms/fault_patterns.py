"""What schedulers, launchers, shells and runtimes print about a failed run.

Each pattern asks for its message's own shape, with real numbers where it has them, so that prose does not
match. Each needs one of the `MARKERS`, without which a file is not searched.
"""

from enum import Enum, auto


class Sign(Enum):
    """What a message says about where its run is in the log."""

    ENDED = auto()  # a program's last words, or a report of its death
    SCRIPT_ENDED = auto()  # the same, from an interpreter that may also run a job's later steps
    NEVER_STARTED = auto()  # so the program printed nothing
    COMMAND_FAILED = auto()  # a complaint that counts only directly above the report of a very short run
    REPORT_FOLLOWS = auto()  # GNU time prints it above the figures of its run
    RUN_PRECEDES = auto()  # a script prints it once the run and its wrappers are over


TASK = r"srun: error: \S+: tasks? [\d,-]+: "
_CANCELLED = r"\*\*\* (?:JOB|STEP) \d\S* (?:ON \S+ )?CANCELLED AT \d\S*"
_GPU = r"(?:CUDA|Cuda|cuda|HIP|Hip|hip|GPUassert)"
_PBS = r"^=>> PBS: job killed: "
_GRID_ENGINE = r"\bjob \d[\d.]* exceed"
_MPIRUN = r"^(?:mpirun|mpiexec|prterun)\S* "
_CRAY = r"^_pmiu_daemon\(SIGCHLD\): .* PE RANK \d+ exit signal "
_JULIA = r"^(?:\[\d+\] )?signal \(?"
_SEGFAULT_WORDS = (
    *("egmentation fault", "Speicherzugriffsfehler", "rreur de segmentation", "rrore di segmentazione"),
    *("iolación de segmento", "alha de segmentação", "шибка сегментирования", "段错误"),
)
_SIGNAL_WORDS = ("Aborted", "Killed", "Bus error", "Illegal instruction", "Floating point exception")


def _shell_reports(words: tuple[str, ...]) -> list[str]:
    """Return the patterns of a shell's report of a signal: in a script, with its line, and on its own."""
    signal = rf"\w?(?:{'|'.join(words)})"
    return [
        rf": \S+ \d+ ?: +\d+ {signal}",
        rf"^(?:zsh: |\S+sh: +\d+ )?{signal}(?:: \d+\s*$| ?\([^)]*\)(?:\s*$|  )|\s*$|  +[./])",
    ]


# These all give the fault nonzero_exit, unless a more specific pattern matches too.
SIGNS = {
    Sign.SCRIPT_ENDED: [
        r"^(?:\[rank\d+\]: )?Traceback \(most recent call last\):",
        r"^(?:ERROR: LoadError: |Fatal Python error: \S|Execution halted\s*$)",
    ],
    Sign.NEVER_STARTED: [
        r": error while loading shared libraries: \S",
        r"^\S+: symbol lookup error: \S",
        r"^\S+: \S+: version `\S+' not found \(required by",
        r"^dyld(?:\[\d+\])?: Library not loaded: ",
        r"^srun: error: Unable to (?:create (?:job )?step|allocate resources|confirm allocation)",
        r"\berror: (?:\S+: )?execve\(\): \S",
        r"^Open MPI has detected that a parameter given to a command line",
        r"^There are not enough slots available in the system",
        r"^ORTE was unable to reliably start one or more daemons",
        _MPIRUN + r"(?:was unable to (?:launch|find|start)|has detected an attempt to run)",
        r"^\[proxy:\S+\] .*execvp error on file ",
        r"^\[mpiexec@\S+\] .*: error parsing input",
        r"^Error: (?:Could not find or load main class|Unable to access jarfile) \S",
        r"^\S*python[\d.]*: can't open file '",
    ],
    Sign.REPORT_FOLLOWS: [r"^Command (?:exited with non-zero status|terminated by signal) \d+\s*$"],
    Sign.RUN_PRECEDES: [
        r"^\s*(?:[A-Za-z]+ ){0,3}(?:[Ee]xit[ _]?(?:[Cc]ode|[Ss]tatus)|EXIT[ _]CODE|[Rr]eturn ?code)"
        r"\s*[:=]?\s*-?[1-9]\d{0,2}(?:\.?\s*$| \()",
        r"^Job \d[\d.]* exited (?:with exit code [1-9]|because of signal SIG)",
    ],
}
# What a shell or a program says when it cannot begin. Scripts cause these too, and then go on.
COMPLAINT = (
    r"^\S+: .*(?:[Cc]ommand not found|: not found|Permission denied|No such file or directory)"
    r"|^\S+: .*(?:Exec format error|: Invalid argument\s*$)"
    r"|^(?:\S+: )?(?:[Ff]atal )?(?:[Ee]rror|ERROR): [A-Za-z]+ [A-Za-z'\"/]|^[Uu]sage: \S"
    r"|^(?:Error opening|(?:Could not|Cannot|Can't|Unable to|Failed to) open) \S"
)

# By fault. Where a line matches several, the first counts.
PATTERNS = {
    "gpu_out_of_memory": [
        r"(?:cuda|hip)Malloc\w*(?: failed for \d+|\(.*\) failed with error:) out of memory",
        rf"{_GPU}(?: runtime)? ?(?i:error|failure)?(?: \(?\d+\)? ?)?(?: at \S+| \S+:\d+)?"
        r"[: ]+'?out of memory'?(?:\.?\s*$| at \S+:\d| \S+ \d+$)",
        r"(?:CUDA|HIP) out of memory\. Tried to allocate \d",
    ],
    "gpu_fault": [
        r"Memory access fault by GPU node-\d+ \(Agent handle: 0x",
        rf"{_GPU}.*[:'(] ?(?:an illegal memory access was encountered|unspecified launch failure)",
        rf"{_GPU}.*[:'(] ?(?:no kernel image is available|invalid configuration argument)",
        rf"{_GPU}.*[:'(] ?(?:too many resources requested|misaligned address|device-side assert triggered)",
        rf"{_GPU}.*[:'(] ?(?:invalid device (?:ordinal|function)|the launch timed out and was)",
        # Frameworks log these words too, and then go on without a GPU.
        r"^(?:GPUassert|(?:CUDA|Cuda) [Ee]rror)\b.*(?:no CUDA-capable device|driver version is insufficient)",
    ],
    "out_of_memory": [
        r"Detected \d+ oom[-_]kill event",
        TASK + "Out Of Memory",
        r"^slurmstepd\S*: error: Exceeded (?:job|step) memory limit\s*$",
        r"terminate called after throwing an instance of 'std::bad_alloc'\s*$",
        _PBS + r"p?v?mem\b.*exceed",
        r"^Cgroup mem(?:sw)? limit exceeded",
        _GRID_ENGINE + r's job hard limit "h_(?:vmem|data|rss)"',
        r"Apid \d+: OOM killer terminated this process",
        r"^TERM_MEMLIMIT: job killed",
    ],
    "node_failure": [
        _CANCELLED + " DUE TO NODE FAILURE",
        r"srun: error: Node failure on [\w.\[\],-]+\s*$",
        _PBS + r"node \d+ .*(?:network failure|EOF)",
    ],
    "segfault": [
        TASK + "Segmentation fault",
        *_shell_reports(_SEGFAULT_WORDS),
        r"^Command terminated by signal 11\s*$",
        r"^Job \d[\d.]* exited because of signal SIGSEGV",
        r"^Program received signal SIGSEGV: Segmentation fault",
        r"^Application \d+ exit signals: Segmentation fault",
        r"^\S+: rank \d+ died from signal 11\b",
        _CRAY + "Segmentation fault",
        r"^forrtl: severe \(174\): SIGSEGV",
        _JULIA + r"11[.\d-]*\)?: Segmentation fault",
        r"rank \d+ with PID \d+ on node \S+ exited on signal 11 \(Segmentation fault\)",
        r"^\[\S+:\d+\] Signal: Segmentation fault \(11\)",
        r"^YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Segmentation fault",
        r"^=\s+KILLED BY SIGNAL: 11 \(Segmentation fault\)",
    ],
    "check_failed": [r"^(?:Validation failed on|FAILED validation of) \w"],  # BabelStream's, on stderr
    "timeout": [
        _CANCELLED + " DUE TO TIME LIMIT",
        _PBS + r"(?:walltime|p?cput) \d+ exceeded limit",
        _GRID_ENGINE + r'(?:ed (?:hard|soft) wallclock time|s job (?:hard|soft) limit "[hs]_(?:rt|cpu)")',
        r"^failed +37 +: qmaster enforced h_rt",
        r"^TERM_RUNLIMIT: job killed",
    ],
    "cancelled": [
        _CANCELLED + r" (?:\*\*\*|DUE TO (?:PREEMPTION|JOB REQUEUE)|DUE (?i:TO SIGNAL))",
        _PBS + r"\w",
        r"^TERM_(?:OWNER|ADMIN|PREEMPT): job killed",
    ],
    "nonzero_exit": [
        TASK + rf"(?:Exited with exit code \d+|{'|'.join(_SIGNAL_WORDS)})",
        _CANCELLED + " DUE TO TASK FAILURE",
        r"^=\s+BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
        r"^MPI_ABORT was invoked on rank \d+",
        r"rank \d+ with PID \d+ on node \S+ exited on signal \d+",
        r"runjob\.client\.Job: terminated by signal \d+",
        r"^Application \d+ exit (?:codes: \d|signals: [A-Z])",
        r"^\S+: rank \d+ (?:died from signal|exited with code) [1-9]",
        _MPIRUN + "detected that one or more processes exited with non-zero status",
        r"^(?:Abort\([1-9]\d*\) on node \d+ .*)?application called MPI_Abort\(\S+, -?[1-9]",
        r"^(?:Abort\(\d+\) on node \d+.*: )?Fatal error in (?:P?MPI|internal)_\w+: ",
        r"^(?:\[\S+:\d+\] )?\*\*\* An error occurred in MPI_",
        _MPIRUN + r"has exited due to process rank \d+",
        r"^terminate called (?:after throwing an instance of '\S|without an active exception\s*$)",
        r"^libc\+\+abi(?:\.dylib)?: terminating \w",
        r"^(?:libgomp: (?:Thread creation failed|Out of memory)|OMP: Error #\d+: )",
        r"^\*\*\* (?:stack smashing|buffer overflow) detected \*\*\*",
        r"^(?:double free or corruption \(|(?:free|munmap_chunk)\(\): invalid |malloc\(\): corrupted )",
        r"^(?:Error termination\. Backtrace:|goroutine \d+ \[running\]:)\s*$",
        *_shell_reports(_SIGNAL_WORDS),
        r'^Exception in thread "main" \S',
        r"^thread 'main' (?:\(\d+\) )?panicked at ",
        r"^\S+: \S+:\d+: .*Assertion .* failed\.\s*$",
        r"^(?:Fortran runtime error: \S|ERROR STOP\b|forrtl: severe \(\d+\))",
        r"^Program received signal SIG[A-Z]+: ",
        _JULIA + r"\d[.\d-]*\)?: (?:Interrupt|Terminated|Abort|Illegal instruction|Bus error|Quit)",
        r"^\[\d+\]PETSC ERROR: -+ Error Message",
        r"^==\d+==ERROR: AddressSanitizer",
        r"^ ?GRID_ASSERT failure: \S",
        r"^(?:\[\d+\] )?--> FOAM FATAL (?:IO )?ERROR",
        r"^amrex::(?:Abort|Error)::\d+::",
        _CRAY + "[A-Z]",
        *(pattern for patterns in SIGNS.values() for pattern in patterns),
    ],
}

MARKERS = (
    *("rror: ", "ERROR", *_SEGFAULT_WORDS, *_SIGNAL_WORDS),
    # GPUs and memory
    *("out of memory", "Memory access fault by", "an illegal memory access", "unspecified launch failure"),
    *(
        "too many resources",
        "misaligned address",
        "device-side assert",
        "invalid device ",
        "launch timed out",
    ),
    *("no kernel image", "invalid configuration arg", "kill event", "OOM killer", "Cgroup mem"),
    *("no CUDA-capable", "version is insufficient"),
    # Schedulers
    *(": job killed", " CANCELLED AT ", " wallclock time - ", " exceeds job ", "qmaster enforced"),
    # Launchers
    *(
        "BAD TERMINATION",
        "MPI_ABORT was",
        "called MPI_Abort",
        " exited ",
        " exit signals: ",
        " died from sig",
    ),
    *("Fatal error in ", "occurred in MPI_", "not enough slots", " was unable to ", "an attempt to run"),
    *("execvp error", ": error parsing ", "parameter given to", "_pmiu_daemon("),
    # Runtimes and programs
    *("forrtl: severe", "terminate called", "Traceback (most", "Exception i", "--- Logging error"),
    *(
        "panicked at ",
        "Assertion ",
        "received signal SIG",
        "GRID_ASSERT",
        "alidation failed on",
        "FAILED valid",
    ),
    *("Execution halted", "libc++abi", "libgomp: ", "OMP: Error", " detected ***", "double free or"),
    *("(): invalid ", "(): corrupted ", "Error termination", "goroutine ", "amrex::"),
    *(": Interrupt", ": Terminated", ": Abort", ": Quit"),
    # Loaders, shells and scripts
    *("while loading shared", "not found", "Library not loaded", "No such file or", "Permission denied"),
    *("Exec format error", ": Invalid argument", "sage: ", "terminated by signal"),
    *("Error opening", "not open ", "n't open ", " to open "),
    *("xit code", "xit Code", "xit_code", "xitcode", "xitCode", "EXIT CODE", "EXIT_CODE"),
    *("xit status", "xit Status", "xit_status", "xitstatus", "eturn code", "eturncode"),
)
