"""What a folder of logs leaves open is asked. All input here is synthetic, and shares one lake."""

import re

import pytest

from perflake.ingest.pipeline import infer_folder
from tests.support.folders import TIMES, ingest_folders, logs, steps

# For each folder that does not settle its table: what the question must say.
OPEN = {
    "steps only": (
        logs(
            "np{w}.log",
            lambda w, t: "\n".join(f"STEP NUMBER = {i}\nCPU TIME [s] = {t + i % 3}" for i in range(9)),
        ),
        r"a part, a step or one worker.*metrics\.time = '",
    ),
    "two programs in unnamed units": (
        logs("omp_t{w}.log", "Threads: {w}\nElapsed: {t}") | {"serial.log": "Total time = 7900.5\n"},
        "its timer names no unit",
    ),
    "a phase only": (
        logs("t{w}.log", "Read time (ms): {t}"),
        r"metrics\.time = \{ pattern = '.*unit = \"ms\"",
    ),
    "two phases with one wording": (
        logs("np{w}.log", "Reading...\nTime: 0.{w}12 s\nSolving...\nTime: {t} s"),
        "differ in the same way in each log",
    ),
    "times that grow with a number": (
        logs("out_{w}.txt", lambda w, t: f"Time: {1.1 * w * w} s"),
        "nothing says what the numbers 1, 2, 4, 8",
    ),
    "a plain timer beside a longer one": (
        logs("np{w}.log", "Time: {part} s\nLloyd: {t} s"),
        r"'Time: # s'.*'Lloyd: # s'",
    ),
    "a number in passing": (
        {
            f"slurm-7341{k}{w}.out": f"Using {w} threads\nTime: {k * t} s\nWe went through {k}817 of them\n"
            for w, t in TIMES.items()
            for k in (2, 3)
        },
        "its times follow the number in the line 'We went through # of'",
    ),
    "a running total that was cut short": (
        logs("np{w}.log", lambda w, t: steps("step {i} of 200\nelapsed: {t:.3f} s", 5 * w + 1)(w, t)),
        "a part, a step or one worker",
    ),
    "a running total that came less far": (
        {f"np{w}.log": steps("step {i} elapsed: {t:.3f} s", 20 * w)(w, 9.1) + "\n" for w in (1, 2)},
        "ends before step 40",
    ),
    "a sweep that is faster the second time": (
        {"all.log": "".join(f"threads: {w} Time: {t / k:.3f} s\n" for k in (1, 3) for w, t in TIMES.items())},
        "2 times have equal labels",
    ),
    "falling times in a file called weak": (logs("weak_np{w}.log", "Time: {t} s"), "its times fall"),
    "two unnamed counts": (
        {f"{n}_{w}.txt": f"Time: {t / n:.3f} s\n" for n in (1, 2, 3) for w, t in TIMES.items()},
        "nothing says what the numbers",
    ),
    "an input for each count": (
        logs("np{w}.log", lambda w, t: f"Input file: {'abcdefghi'[w]}.msh\nTime: {t} s"),
        "file differs at each count of workers.*--set file=",
    ),
    "a sweep before and after an edit": (
        {
            f"slurm-7{k}123{w}.out": f"Using {w} threads\nTime: {k * t:.3f} s\n"
            for w, t in TIMES.items()
            for k in (2, 3)
        },
        "2 jobs have each point, but differ in the same way",
    ),
    "no word for time": (logs("t{w}.log", "Avg: {t}"), r"no line names a time.*'Avg: #'"),
    "sizes or counts": (
        {f"{8 * w}.txt": f"Time: {10 - t} s\n" for w, t in TIMES.items()},
        "nothing says what the numbers 8, 16, 32, 64",
    ),
    "job ids only": ({f"slurm-73410{w}.out": f"Time: {t} s\n" for w, t in TIMES.items()}, "repeated = true"),
    "a failed check above a time": (
        {
            "all.log": "".join(
                f"Threads: {w}\nCheck {'ok' if w < 8 else 'failed'}\nTime: {t} s\n" for w, t in TIMES.items()
            )
        },
        "a check failed in one of its runs",
    ),
}


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    root = tmp_path_factory.mktemp("open")
    return root, ingest_folders(root, {name: files for name, (files, _) in OPEN.items()})


@pytest.mark.parametrize("name", OPEN)
def test_what_a_folder_leaves_open_is_asked_and_not_compared(ingested, name):
    root, rows = ingested
    assert re.search(OPEN[name][1], " ".join(infer_folder(root / name)[name].questions))
    assert [row for row in rows if row[0] == name and (row[4] or (row[2] or 0) > 1)] == []
