"""The `[table]` section of perflake.toml: what a table's shape does not say itself."""

from collections.abc import Mapping
from typing import Any

import msgspec

from perflake import toml
from perflake.errors import PerflakeError
from perflake.transforms import labels as label_names
from perflake.transforms.units import to_si

Labels = dict[str, str | int | float]


class TableSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to read the tables of a file. docs/tables.md describes each key."""

    header: list[str] = []
    transposed: bool = False
    columns: dict[str, str] = {}
    wide: dict[str, Labels] | str = {}  # the labels of each column of times, or a layout that gives them
    cells: dict[str, dict[str, Labels]] = {}  # by header, the labels that each of its cells stands for
    unit: str | None = None
    only: dict[str, list[str]] = {}
    steps: str | None = None  # the header that numbers the rows of a run, of which only the last counts
    one_run: bool = False  # all rows repeat the time of one run
    each_rank: str | None = None  # the header of a count; so many rows of a point make one run
    copied: list[float] = []  # the times, in seconds, of the runs that another file holds too
    labels: Labels = {}
    parts: dict[str, dict[str, Any]] = {}  # by the table's number in its file, from 1


DEFAULTS = TableSettings()


def check(table: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Return a `[table]` section as it is, after refusing anything that cannot be meant."""
    settings: TableSettings = toml.typed(dict(table), TableSettings, where)
    if settings.unit is not None and (to_si(settings.unit) or (0, ""))[1] != "s":
        raise PerflakeError(f"{where}: {settings.unit!r} is no unit of time. Write s, ms, us, ns, min or h.")
    label_names.checked(settings.labels, f"{where}.labels")
    if isinstance(settings.wide, str):
        label_names.layout(settings.wide)
    else:
        for header, labels in settings.wide.items():
            label_names.checked(labels, f"{where}.wide.{header}")
    for header, cells in settings.cells.items():
        for cell, labels in cells.items():
            label_names.checked(labels, f"{where}.cells.{header}.{cell}")
    for number, part in settings.parts.items():
        if not number.isascii() or not number.isdigit() or int(number) < 1 or "parts" in part:
            raise PerflakeError(f"{where}.parts.{number}: name a part by its table's number, as in parts.2.")
        check(part, f"{where}.parts.{number}")
    return dict(table)


def for_table(table: Mapping[str, Any], number: int) -> TableSettings | None:
    """Return the settings of a file's table with this number, or None if `parts` leaves it out."""
    if not table:
        return DEFAULTS
    parts = table.get("parts")
    if not parts:
        return msgspec.convert(table, TableSettings)
    if str(number) not in parts:
        return None
    return msgspec.convert({**parts[str(number)], **table, "parts": {}}, TableSettings)
