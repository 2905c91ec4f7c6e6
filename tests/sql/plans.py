"""How much work a query took, without a clock."""

import json


def rows_handled(connection, query):
    """The rows that the steps of a plan gave, other than those that only read or rename."""
    [(_, plan)] = connection.execute(f"explain (analyze, format json) {query}").fetchall()
    return _rows_below(json.loads(plan)["operator"][0])


def _rows_below(step):
    own = 0 if step["type"] in ("TABLE_SCAN", "PROJECTION", "FILTER") else step["intermediate_rows"]
    return own + sum(map(_rows_below, step.get("children", [])))
