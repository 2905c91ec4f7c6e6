"""From a spec to its points, and what is refused on the way."""

import json
import re

import pytest

from perflake.errors import PerflakeError
from perflake.launch import load_spec, preview
from perflake.toml import parse
from tests.launch.helpers import launch, spec
from tests.support import write


def points(text, **options):
    return preview(spec(text), **options).points


def commands(text, **options):
    return [point.command for point in points(text, **options)]


def test_outer_lists_multiply_and_an_inner_list_is_one_value():
    found = points('command = "p {{ n }} {{ counts }}"\n[problem]\nn = [1, 2]\ncounts = [[1, 2, 4]]')
    assert [point.command for point in found] == ["p 1 1 2 4", "p 2 1 2 4"]
    assert found[0].problem == {"n": "1", "counts": "1 2 4"}


def test_entries_add_and_equal_products_keep_their_own_folders():
    found = points(
        'command = "p"\n[[variants.h]]\nranks = 2\nthreads = 4\n[[variants.h]]\nranks = 4\nthreads = 2'
    )
    assert [(p.launcher, p.env["OMP_NUM_THREADS"]) for p in found] == [
        ("mpiexec -n 2", "4"),
        ("mpiexec -n 4", "2"),
    ]
    assert found[0].path != found[1].path


def test_every_where_must_hold():
    text = 'command = "p {{ n }} {{ k }}"\nwhere = "k <= n"\nproblem.n = [1, 3]\n'
    text += '[variants.a]\nk = [1, 2, 3]\nwhere = "k != 2"'
    assert commands(text) == ["p 1 1", "p 3 1", "p 3 3"]


def test_the_innermost_setting_wins_and_tables_merge():
    found = points("""
        command = "top {{ n }}"
        env = { A = 1, B = 1 }
        problem.n = 1
        variants.plain = {}
        variants.own = { command = "own {{ n }}", env.B = 2 }
        benchmarks.first = {}
        benchmarks.second = { command = "second {{ n }} {{ m }}", problem = { n = 5, m = 6 } }
    """)
    assert [point.command for point in found] == ["top 1", "own 1", "second 5 6", "own 5"]
    assert found[1].env == {"A": "1", "B": "2"}


def test_weak_scaling_derived_values_and_declared_work():
    found = points("""
        command = "p {{ half }}"
        vars.half = "{{ n // 2 }}"
        work.fp64_ops = "2 * n ** 2"
        problem.n = "{{ 100 * workers }}"
        variants.omp.threads = [1, 4]
    """)
    assert [(p.problem, p.command, p.work) for p in found] == [
        ({"n": "100"}, "p 50", {"fp64_ops": 2e4}),
        ({"n": "400"}, "p 200", {"fp64_ops": 32e4}),
    ]


def test_equal_numbers_of_different_types_are_printed_as_written():
    assert commands('command = "p {{ x }}"\nproblem.x = [1, 1.0, true]') == ["p 1", "p 1.0", "p true"]


@pytest.mark.parametrize(
    ("subsets", "labels"),
    [
        ('["none", "each"]', "none a b c"),
        ('"all"', "none a b c a+b a+c b+c a+b+c"),
        ('["all-but-one", "together"]', "a+b a+c b+c a+b+c"),
    ],
)
def test_subsets_of_flags(subsets, labels):
    flags = '{ a = "-a", b = "-b", c = ["-c", "1"] }'
    found = points(f'command = "p {{{{ f }}}}"\nvariants.v.f = {{ subsets = {subsets}, of = {flags} }}')
    assert [point.options["f"] for point in found] == labels.split()
    assert found[-1].command in ("p -c 1", "p -a -b -c 1")


def test_a_profile_overrides_top_level_vars_only():
    text = 'command = "{{ cc }}"\nvars.cc = "cc"\nvariants.a = {}\nvariants.b.vars.cc = "icx"'
    assert commands(text, on={"vars": {"cc": "gcc"}}) == ["gcc", "icx"]


def test_a_point_is_known_by_its_values_in_any_order():
    first = points('command = "p {{ a }} {{ b }}"\nproblem = { a = 1, b = 2 }')
    second = points('command = "p {{ a }} {{ b }}"\nproblem = { b = [3, 2], a = 1 }')
    assert first[0].id == second[1].id != second[0].id


def test_only_selects_before_the_product_is_counted():
    wide = "".join(f"{name} = {list(range(1000))}\n" for name in "abcd")
    text = 'command = "p {{ a }} {{ b }} {{ c }} {{ d }}"\n[problem]\n' + wide
    with pytest.raises(PerflakeError, match="1,000,000,000,000 points"):
        points(text)
    assert commands(text, only={"a": 1, "b": [2, 3], "c": 4, "d": 5}) == ["p 1 2 4 5", "p 1 3 4 5"]


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ({"thread": 2}, "Did you mean 'threads'"),
        ({"variant": "opm"}, "Did you mean 'omp'"),
        ({"threads": [2, 3]}, "'3'"),
    ],
)
def test_only_refuses_what_is_not_there(only, message):
    with pytest.raises(PerflakeError, match=message):
        points('command = "p"\nvariants.omp.threads = [2, 4]', only=only)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repetition = 3", "Did you mean 'repetitions'"),
        ('build = "cc {{ biuld_dir }}"', "Did you mean 'build_dir'"),
        ('build = "{% if false %}{{ sise }}{% endif %}"\nproblem.size = 1', "Did you mean 'size'"),
        ('build = "cc {{ run_dir }}"', "run_dir does not exist yet"),
        ('env.A = "{{ build_dir }}"', "no build_dir without a build"),
        ("variants.omp.thread = [2, 4]", "Did you mean 'threads'"),
        ('variants.a.baseline = "a"', "move it to the top"),
        ("problem.repetitions = 3", "a setting, not a size"),
        ("problem.threads = 3", "already used"),
        ('baseline = "serail"\nvariants.serial = {}', "Did you mean 'serial'"),
        ('profiler = "pref"', "Did you mean 'perf'"),
        ("ncu.launch_cout = 1", "Did you mean 'launch_count'"),
        ('repetitions = "six"', "repetitions: expected int, got text"),
        ("threads = 0", "positive whole number"),
        ("threads = 1.5", "positive whole number"),
        ("threads = []", "empty list"),
        ("nodes = 4\nranks = 2", "cannot fill"),
        ("nodes = 2\nranks = 2", "this machine is one node"),
        ('timeout = "4:00"', "expected seconds"),
        ("memory = 64", "with its unit"),
        ('where = "threads >"', "cannot read the template"),
        ('where = "threads > 5"', "no point is left"),
        ("where = \"'yes'\"", "not true or false"),
        ('vars = { a = "{{ b }}", b = "{{ a }}" }', "a circle"),
        ('vars.a = "{{ 1 / 0 }}"', "division by zero"),
        ("vars.a = \"{{ ''.__class__ }}\"", "unsafe"),
        ('env.A = "{{ repetition + 1 }}"', "can only be printed"),
        ('env."A B" = 1', "environment variable"),
        ('files."../x" = ""', "in the run's folder"),
        ("metrics.time = '(?=x)(\\S+)'", "cannot use the pattern"),
        ("metrics.time = 'T (\\S+)'\nchecks.tmie.max = 1", "Did you mean 'time'"),
        ('work.flops = "1"', "unknown key 'flops'"),
        ('setup = [{ download = "file:///x" }]', "https://"),
        ('setup = [{ run = "a", unpack = "b" }]', "exactly one"),
        ('variants.a = [{ command = "x" }, { command = "y" }]', "run it differently"),
        (
            'variants.a.f = { subsets = "all", of = ' + json.dumps(list("abcdefghijklmnopqrstuvwxyz")) + " }",
            "67,108,864",
        ),
        ('work.fp64_ops = "3 ** 2147483648"', "a power has over a thousand digits"),
        ('problem.N = "50"\nenv.SIZE = "{{ 2 * N }}"', "'50' is text"),
        ('problem.N = "big"\nwork.fp64_ops = "N * 10 ** 9"', "repeated to over a million"),
        pytest.param(f'work.fp64_ops = "{"9" * 5000}"', "cannot read the template", id="a huge number"),
        ('work.fp64_ops = "2 ** 4000 * 2 ** 4000 * 2 ** 4000"', "a product has over two thousand digits"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(PerflakeError, match=re.escape(message)):
        points('command = "p"\n' + text)


def test_a_number_too_long_to_print_is_refused():
    with pytest.raises(PerflakeError, match="is not valid TOML"):
        parse(f"problem.N = 0x{'9' * 5000}", "sweep.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('command = "mpirun -np {{ ranks }} ./a"\nranks = 2', "every rank would start mpirun again"),
        ('command = "cd x && A=1 /bin/srun ./a"\nranks = 2', "every rank would start srun again"),
        ('command = "./a"\nbuild = "cc -DN={{ n }} a.c -o a"\nproblem.n = [1, 2]', "run the same program"),
        ('command = "./a"\npartition = "gpu"', "partition: this key belongs in a machine profile"),
        ('command = "./a"\nvariants.a.account = "x"', "account: this key belongs in a machine profile"),
        ('command = "./a"\nvariants.a = [{folder = "x"}, {folder = "y"}]', "run it differently"),
        (
            'command = "./a"\nranks = 1\nvariants.a = [{launcher = "x"}, {launcher = "y"}]',
            "run it differently",
        ),
        ('command = "./a"\nfiles."perf.0" = "x"', "that perflake does not write"),
        ('command = "./a"\nfiles = {a = "x", "a/b" = "y"}', "'a' is a file too"),
    ],
)
def test_a_spec_that_would_measure_something_else_is_refused(text, message):
    with pytest.raises(PerflakeError, match=message):
        preview(spec(text))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('command = "./a {{ n }}"\nbuild = "make N={{ n }}"\nproblem.n = [1, 2]', "may run the same program"),
        ('command = "./a &"', "what `&` started is killed"),
        ('command = "./a"\nperf.events = ["cycles"]', 'add profiler = "perf"'),
        ('command = "./a"\nvariants.a.OMP_PROC_BIND = "true"', "write env.OMP_PROC_BIND"),
        ('command = "./a{{ n }}"\nbuild = "make a{{ n }}"\nproblem.n = [1, 2]', None),
        ('command = "./a"\nfolder = "{{ build_dir }}"\nbuild = "make N={{ n }}"\nproblem.n = [1, 2]', None),
        ('command = "mpirun -np {{ ranks }} ./a"\nranks = 1\nlauncher = ""', None),
        ('command = "./a --like mpirun x 2>&1"\nranks = 1', None),
    ],
)
def test_only_a_doubtful_spec_gets_a_warning(text, warning):
    assert [warning in each for each in preview(spec(text)).warnings] == [True] * bool(warning)


def test_an_option_that_changes_nothing_gets_a_warning():
    seen = preview(spec('command = "p"\nvariants.a.schedule = ["static", "dynamic"]'))
    assert "no template uses 'schedule'" in seen.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = 'name = "é"\ncommand = """\na\nb"""\n'.replace("\n", "\r\n")
    found = preview(load_spec(write(tmp_path, {"s.toml": text.encode(encoding)}) / "s.toml")).points
    assert (found[0].benchmark, found[0].command) == ("é", "a\nb")


def test_profiles_are_found_by_name_and_checked(tmp_path, monkeypatch):
    write(
        tmp_path,
        {"machines/near.toml": "vars.x = 1", "far/far.toml": "vars.x = 2", "far/bad.toml": "partiton = 'a'"},
    )
    monkeypatch.setenv("PERFLAKE_MACHINES", str(tmp_path / "far"))
    given = spec('command = "p {{ x }}"', tmp_path)
    assert [preview(given, on=on).points[0].command for on in ("near", "far", tmp_path / "far/far.toml")] == [
        "p 1",
        "p 2",
        "p 2",
    ]
    for on, message in {"naer": "Did you mean 'near'", "bad": "Did you mean 'partition'"}.items():
        with pytest.raises(PerflakeError, match=message):
            preview(given, on=on)
    with pytest.raises(PerflakeError, match="needs a scheduler"):
        preview(given, on={"partition": "gpu"})


def test_a_dry_run_and_a_refusal_write_nothing(tmp_path):
    write(
        tmp_path,
        {
            "a.toml": 'name = "a"\ncommand = "p {{ n }}"\nproblem.n = [1, 2]',
            "b.toml": 'name = "b"\ncomand = "p"',
        },
    )
    listed = launch("sweep", "a.toml", "--dry-run", "--format", "json", cwd=tmp_path)
    assert [row["command"] for row in json.loads(listed.stdout)] == ["p 1", "p 2"]
    refused = launch("sweep", "b.toml", cwd=tmp_path)
    assert refused.returncode == 2
    assert "b.toml: unknown key 'comand'. Did you mean 'command'?" in refused.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.toml", "b.toml"]
