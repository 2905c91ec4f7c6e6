"""How long `launch sweep --dry-run` takes to list 10,000 points, and in how much memory."""

import subprocess
import sys

from benchmarks.measure import ETL, Bench

PLAIN = f"""
name = "wide"
build = "cc -O3 -fopenmp -DTILE={{{{ tile }}}} kernel.c -o {{{{ build_dir }}}}/kernel"
command = "{{{{ build_dir }}}}/kernel {{{{ n }}}} --schedule {{{{ schedule }}}}"
repetitions = 3
timeout = "1m"
metrics.time = 'Time: (\\S+)'

[problem]
n = {list(range(1000, 101_000, 1000))}

[variants.omp]
threads = [1, 2, 4, 8, 16]
tile = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
schedule = ["static", "dynamic"]
"""
EXPRESSIONS = PLAIN + 'where = "tile <= n"\nvars.block = "{{ n // threads }}"\nenv.BLOCK = "{{ block }}"\n'
CASES = {"plain": (PLAIN, "local"), "expressions": (EXPRESSIONS, "local"), "slurm": (PLAIN, "slurm")}


def dry_runs(bench: Bench) -> None:
    for name, (text, machine) in CASES.items():
        (spec := bench.folder / f"{name}.toml").write_text(text)
        command = [str(ETL.with_name("launch")), "sweep", str(spec), "--dry-run", "--on", machine]
        if subprocess.run(command, capture_output=True).stdout.count(b"\n") != 10_001:
            sys.exit(f"the dry run of {spec} did not list 10,000 points")
        cost = bench.repeated(*command)
        holds = cost.wall_s < 1 and cost.megabytes < 200
        bench.report(f"launch sweep --dry-run, {name}", cost, "under 1 s and 200 MB", holds)
