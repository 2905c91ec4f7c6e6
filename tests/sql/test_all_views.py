"""What holds for every public view, and the cookbook's queries."""

import json
import re
import shlex

import pytest

import perflake
from perflake.report import queries
from perflake.report.selection import RowChoice
from perflake.sql import catalog
from perflake.warehouse.query import descriptions
from perflake.warehouse.query.connection import empty_connection
from tests.support import ROOT, etl, small_lake

VIEWS = [name for name, about in descriptions.listing().items() if about.kind == "view"]
COOKBOOK = (ROOT / "docs" / "cookbook.md").read_text()
RECIPES = re.findall(r"^### ([^\n]+)\n(?:(?!^#).)*?^```sql\n(.*?)^```", COOKBOOK, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return small_lake.build(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="module")
def connection(lake):
    return perflake.connect(lake)


def test_every_view_macro_and_column_is_described():
    listed = descriptions.listing()
    assert [name for name, about in listed.items() if not about.description] == []
    columns = descriptions.columns_of(listed)
    assert [(name, each.name) for name in listed for each in columns[name] if not each.description] == []
    assert [
        name for name in listed if not columns[name] and " as table" in catalog.entries()[name].text
    ] == []


@pytest.mark.parametrize("view", VIEWS)
def test_a_views_key_is_unique(connection, view):
    key = ", ".join(f'"{name}"' for name in descriptions.describe(view).key)
    assert key
    assert connection.sql(f"select {key} from {view} group by all having count(*) > 1").fetchall() == []


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_can_be_shown(lake, view, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    queries.show(view, lake)
    assert 0 < max(map(len, capsys.readouterr().out.splitlines())) <= 80


def test_an_empty_lake_gives_no_error_and_no_made_up_row():
    empty = empty_connection()
    assert [view for view in VIEWS if empty.sql(f"from {view}").fetchall()] == ["data_sheet_peaks"]


@pytest.mark.parametrize(
    "view", ["run_times", "speedups", "speedups_over('omp')", "scaling", "ablation", "quality", "counters"]
)
def test_a_campaign_filter_reaches_every_scan(connection, view):
    [(_, plan)] = connection.execute(f"explain (format json) from {view} where campaign = 'after'").fetchall()
    filters = list(scan_filters(json.loads(plan)))
    assert filters and all(re.search(r"campaign ?= ?'after'", text) for text in filters)


@pytest.mark.parametrize("campaigns", [["after"], ["before", "after"]])
def test_the_campaign_option_reaches_every_scan(connection, campaigns):
    rows = RowChoice.of(campaigns=campaigns).rows_of(connection, "speedups")
    [(_, plan)] = connection.execute(f"explain (format json) from {rows}").fetchall()
    filters = list(scan_filters(json.loads(plan)))
    assert filters and all("'after'" in text for text in filters)


def scan_filters(steps):
    for step in steps:
        if step["extra_info"].get("Function") == "READ_PARQUET":
            yield str(step["extra_info"].get("Filters"))
        yield from scan_filters(step["children"])


def test_the_cookbook_has_one_query_under_each_heading():
    assert len(RECIPES) == COOKBOOK.count("```sql") > 0


@pytest.mark.parametrize("query", [query for _, query in RECIPES], ids=[title for title, _ in RECIPES])
def test_a_cookbook_query_has_an_answer(connection, query):
    found = connection.sql(query).fetchall()
    assert any(row[-1] is not None for row in found)


@pytest.mark.parametrize("command", re.findall(r"^etl (.*)", COOKBOOK, re.MULTILINE))
def test_a_cookbook_command_runs(lake, command):
    done = etl(*shlex.split(command), "--lake", lake)
    assert done.returncode == ("--fail-over" in command), done.stderr
    assert done.stdout
