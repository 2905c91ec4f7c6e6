"""The user's stdout rules, applied to files."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perflake.ingest.formats.base import Batch, File
from perflake.ingest.formats.programs.user_rules import FORMAT
from perflake.transforms.rules.apply import keep_pattern
from perflake.transforms.rules.model import load_rules
from tests.support import parsed

TIME = {"time": r"Time: (\S+)"}
RANKED = {"time": r"^(?:Rank (?P<rank>\d+), )?Time: (?P<value>\S+)"}


def apply(metrics, text, *columns, table="measurements", **options):
    tables, _ = parsed(FORMAT, text, metrics=metrics, **options)
    return tables[table].select(columns).rows() if table in tables else []


def notes(metrics, text):
    return [(note.text, note.status) for note in parsed(FORMAT, text, metrics=metrics)[1]]


@pytest.mark.parametrize(
    ("printed", "seconds"),
    [
        ("1.5", 1.5),
        ("1.234", 1.234),
        ("1.5e-3 s", 0.0015),
        ("1.5D+02", 150),
        ("1.5, done", 1.5),
        ("1.5.", 1.5),
        ("250ms", 0.25),
        ("250 ms", 0.25),
        ("250 (microseconds)", 0.00025),
        ("2 minutes", 120),
        ("2 min: 1", 2),
        ("2 s, of which 5 ms in MPI", 2),
        ("1,5", 1.5),
        ("0,125", 0.125),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
    ],
)
def test_numbers_as_programs_print_them(printed, seconds):
    assert apply(TIME, f"Time: {printed}\n", "value", "unit") == [(pytest.approx(seconds), "s")]


@pytest.mark.parametrize("printed", ["1,234", "nan", "inf", "1:30", "1:30", "1.2.3", "0x10", "***", "5MB"])
def test_an_unclear_number_is_noted_and_never_guessed(printed):
    assert apply(TIME, f"Time: {printed}\n", "value", "quality") == [(None, "damaged")]
    ((text, status),) = notes(TIME, f"Time: {printed}\n")
    assert (text.startswith(f"line 1: time '{printed}' "), status) == (True, "partial")


@pytest.mark.parametrize("printed", ["1.5e-3", "1,5", "1\u202f234"])
def test_a_pattern_that_stops_inside_a_number_is_noted(printed):
    rules, text = {"time": r"Time: ([\d.]+)"}, f"Time: {printed}\nTime: 1.5,2.5\n"
    assert apply(rules, text, "value") == [(None,), (1.5,)]
    assert "only the beginning of a number" in notes(rules, text)[0][0]


def test_spaces_at_the_end_of_a_line_change_nothing():
    rules = {"time": r"\$[$] (\S+)$", "separator": "^==$"}
    assert apply(rules, "$$ 1 \n==\t\n$$ 2\n==\n", "run", "value") == [(1, 1), (3, 2)]


def test_the_decimal_mark_comes_from_the_other_values_or_the_option():
    assert apply(TIME, "Time: 1,234\nTime: 0,987\n", "value") == [(1.234,), (0.987,)]
    assert apply(TIME, "Time: 1,234\nTime: 987.5\n", "value") == [(1234,), (987.5,)]
    assert apply(TIME, "Time: 1,234\n", "value", decimal=".") == [(1234,)]
    assert apply(TIME, "Time: 1.234\n", "value", decimal=",") == [(1234,)]


def test_named_groups_give_the_unit_the_region_and_the_problem():
    rules = {"rate": r"(?P<region>\w+) n=(?P<n>\d+): (\S+) (?P<unit>\S+)"}
    found = apply(
        rules, "copy n=8: 2 GB/s\nadd n=8: 3 MiB/s\n", "run", "region", "problem.n", "value", "unit"
    )
    assert found == [(1, "copy", "8", 2e9, "byte/s"), (1, "add", "8", 3 * 2**20, "byte/s")]


def test_a_carried_value_lasts_until_the_next_and_stays_in_its_file():
    rules = TIME | {"carry": r"Size (?P<size>\d+)"}
    tables, _ = parsed(FORMAT, "Size 1\nTime: 1\nSize 2\nTime: 2\nTime: 3\n", "Time: 4\n", metrics=rules)
    assert tables["measurements"].select("run", "problem.size").rows() == [
        (2, "1"),
        (2, "2"),
        (5, "2"),
        (1, None),
    ]


def test_a_rank_carries_its_own_value():
    text = "0: Phase a\n1: Phase b\n0: Time: 1\n1: Time: 2\n"
    assert apply(TIME | {"carry": r"Phase (?P<region>\w+)"}, text, "rank", "region") == [(0, "a"), (1, "b")]


def test_a_repeated_value_starts_a_run_even_after_one_that_lacks_a_metric():
    rules = TIME | {"steps": r"Steps: (\d+)"}
    text = "Steps: 1\nSteps: 2\nTime: 2\nSteps: 3\nTime: 3\n"
    assert apply(rules, text, "run", "value") == [(1, 1), (2, 2), (2, 2), (4, 3), (4, 3)]


@pytest.mark.parametrize(
    ("ranks", "runs"), [("0101", [1, 1, 3, 3]), ("0011", [1, 2, 1, 2]), ("0010123", [1, 2, 2, 4, 4, 4, 4])]
)
def test_ranks_are_joined_into_runs(ranks, runs):
    text = "".join(f"Rank {rank}, Time: 1\n" for rank in ranks)
    assert apply(RANKED, text, "run") == [(run,) for run in runs]


def test_a_separator_gives_a_run_per_segment_in_every_file():
    rules = RANKED | {"separator": "^===$"}
    files = ["Time: 1\n===\n===\nTime: 3\n", "warning\n===\n===\n\n", "no separator\n", "Time: 5\n"]
    tables, _ = parsed(FORMAT, *files, metrics=rules)
    assert tables["runs"].select("file", "run", "end", "slot", "closed").rows() == [
        (0, 1, 2, "0", True),
        (0, 3, 3, "1", True),
        (0, 4, 4, "2", False),
        (1, 1, 2, "0", True),
        (1, 3, 3, "1", True),
        (3, 1, 1, "0", False),
    ]
    assert tables["measurements"].select("file", "run").rows() == [(0, 1), (0, 4), (3, 1)]


def test_a_start_line_makes_a_run_even_without_a_value():
    assert apply(TIME | {"start": "^go"}, "hi\ngo\ngo\nTime: 1\n", "run", "end", table="runs") == [
        (2, 2),
        (3, 4),
    ]


@pytest.mark.parametrize("marks", [{}, {"separator": "^===$"}])
def test_a_captured_label_never_pools_two_points(marks):
    rules = {"time": r"t=(?P<threads>\d+) n=(?P<n>\d+) (\S+)"} | marks
    assert apply(rules, "t=1 n=1 4\nt=2 n=2 3\n===\n", "threads", table="runs") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("marks", "text", "threads"),
    [
        ({}, "T 1\nTime: 1\nTime: 1\nT 2\nTime: 1\n", [1, 1, 2]),
        ({}, "Time: 1\nT 1\nTime: 1\nTime: 1\nT 2\n", [1, None, 2]),
        ({"separator": "=="}, "T 1\nTime: 1\n==\nTime: 1\n==\nTime: 1\nT 2\n==\n", [1, 1, 2]),
        ({"start": "go"}, "T 1\ngo\nTime: 1\nT 2\ngo\nTime: 1\n", [1, 2]),
        ({"start": "go"}, "go\nT 1\nTime: 1\ngo\nTime: 1\n", [1, None]),
    ],
)
def test_labels_may_stand_before_or_after_their_values(marks, text, threads):
    rules = TIME | marks | {"labels": {"threads": r"^T (\d+)"}}
    assert apply(rules, text, "threads", table="runs") == [(each,) for each in threads]


def test_a_label_that_is_no_count_is_noted():
    rules = TIME | {"labels": {"threads": r"^T (\w+)"}}
    assert notes(rules, "T many\nTime: 1\n") == [("line 2: threads 'many' is no count", "partial")]


TABLE = {"tables": {"t": {"header": r"^size (?P<region>\w+)", "columns": ["problem.size", "_", "time [ms]"]}}}


def test_a_table_skips_launcher_lines_and_ends_at_other_text():
    text = "1 2 3\nsize fft\n-----\n| 8 | x | 250 |\nsrun: hello\n16 y N/A\n32 z 500\nTotals\n1 2 3\n"
    assert apply(TABLE, text, "region", "problem.size", "value") == [("fft", "8", 0.25), ("fft", "32", 0.5)]
    assert notes(TABLE, text)[0][0].startswith("line 9: fits")


def test_a_table_with_an_end_reads_past_other_text():
    rules = {"tables": {"t": TABLE["tables"]["t"] | {"end": "^Totals"}}}
    assert apply(rules, "size a\n8 x 250\nwarning\n16 x 500\nTotals\n1 2 3\n", "value") == [(0.25,), (0.5,)]


def test_a_users_fault():
    rules = {"faults": {"diverged": ["NaN found", "blew up"]}}
    assert apply(rules, "ok\n it blew up\n", "line", "fault", "message", table="faults") == [
        (2, "diverged", "it blew up")
    ]


def test_a_number_that_ends_the_file_needs_a_line_end():
    assert apply(TIME, "Time: 1.25\nTime: 1.2", "value") == [(1.25,)]
    assert "metrics.complete" in notes(TIME, "Time: 1.2")[0][0]
    assert apply(TIME | {"complete": True}, "Time: 1.2", "value") == [(1.2,)]
    assert apply(TIME, "Time: 1.2 s", "value") == [(1.2,)]


def test_a_last_number_with_the_usual_decimals_is_whole():
    earlier = "Time: 1.25\nTime: 1.50\nTime: 1.75\n"
    assert apply(TIME, earlier + "Time: 1.31", "value")[3:] == [(1.31,)]
    assert apply(TIME, earlier + "Time: 1.3", "value")[3:] == []


def test_files_of_one_batch_have_their_own_rules():
    tables = [TIME, {"time": r"Wall (\S+)"}, {"time": "("}]
    files = [File(n, "f", b"Time: 1\nWall 2\n", metrics=each) for n, each in enumerate(tables)]
    first, second, third = FORMAT.parse(Batch(files))
    assert [part.tables["measurements"].select("file", "value").row(0) for part in (first, second)] == [
        (0, 1),
        (1, 2),
    ]
    assert [(note.file, note.status) for note in third.notes] == [(2, "failed")]


def test_the_keep_pattern_matches_only_what_the_rules_need():
    rules = load_rules(RANKED | {"other": r"(?i)^x(?P<value>\d)", "separator": "^=$"}, "f")
    lines = pl.Series(["Time: 1", "X1", "=", "noise", "time: 1"])
    assert lines.str.contains(keep_pattern(rules)).to_list() == [True, True, True, False, False]


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.floats(1e-9, 1e9), st.sampled_from(["", " s", " ms", "us", " minutes"])), max_size=4
    )
)
def test_any_cut_gives_a_subset_of_the_values(times):
    rules = {
        "time": r"Time: (\S+)",
        "rate": r"rate (\S+) (?P<unit>\S+) n=(?P<n>\d+)",
        "carry": r"N (?P<k>\d+)",
    }
    text = "".join(f"N 128\nTime: {value:g}{unit}\nrate 12 GB/s n=64\n" for value, unit in times)
    tables, _ = parsed(FORMAT, *(text[:cut] for cut in range(len(text) + 1)), metrics=rules)
    found = tables.get("measurements", pl.DataFrame({"file": [], "run": []})).drop("run")
    assert set(found.drop("file").rows()) == set(found.filter(file=len(text)).drop("file").rows())


@pytest.mark.parametrize("last", ["Rate: 3\n", "Time: nan\n"])
def test_a_last_run_with_values_but_no_time_is_incomplete(ingested, last):
    rules = "[metrics]\nseparator = '^==$'\ntime = 'Time: (\\S+)'\n"
    rules += "rate = { pattern = 'Rate: (\\S+)', optional = true }\n"
    lake = ingested({"perflake.toml": rules, "j.out": "Time: 1\n==\n" + last})
    assert lake.sql("select status from runs order by repetition").fetchall() == [("ok",), ("incomplete",)]
    assert lake.sql("select count(*) from measurements").fetchall() == [(2,)]
