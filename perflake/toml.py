"""Reads the TOML that users type, with hints for the usual slips, and checks its values against types."""

import re
import tomllib
import unicodedata
from collections.abc import Collection
from typing import Any

import msgspec

from perflake.errors import PerflakeError, unknown
from perflake.text import one_line

# The start of tomllib's message, and what the user should do about it.
_HINTS = {
    "Unescaped": "Write a pattern in single quotes, where a backslash stays a backslash.",
    "Invalid value": "Text needs straight quotes, a decimal mark is a point, and true is in lower case.",
    "Cannot overwrite": "A key is given twice.",
}
# msgspec's names for types, and TOML's.
_TYPE_NAMES = {"str": "text", "object": "table", "array": "list"}


def parse(text: str, where: str) -> dict[str, Any]:
    """Return the tables of a TOML text. `where` names the file in a refusal."""
    try:
        tables = tomllib.loads(text)
        repr(tables)  # refuses a hexadecimal number with more digits than Python prints
        return tables
    except (ValueError, RecursionError) as error:
        raise PerflakeError(f"{where} is not valid TOML: {error}.{_advice(text, str(error))}") from None


def _advice(text: str, message: str) -> str:
    """Return a hint for tomllib's message, followed by the line that the message is about."""
    hint = "".join(f" {hint}" for start, hint in _HINTS.items() if message.startswith(start))
    position = re.search(r"at line (\d+), column (\d+)", message)
    if not position:
        return hint
    line = text.split("\n")[int(position[1]) - 1]
    column = int(position[2])
    character = line[column - 1 : column]
    if line.lstrip().startswith("```"):
        hint = " Remove the Markdown fence."
    elif character and character in "“”‘’":
        hint = f" Retype the {unicodedata.name(character).lower()} there. Use straight quotes."
    elif not character.isascii():
        hint = f" Retype the {unicodedata.name(character, 'character').lower()} there."
    return f"{hint}\n    {one_line(line)[:200]}"


def check_keys(table: Any, valid: Collection[str], where: str) -> dict[str, Any]:
    """Return a copy of a table, after refusing any key that is not among the valid ones."""
    for key in typed(table, dict[str, Any], where):
        if key not in valid:
            raise PerflakeError(f"{where}: {unknown('key', key, valid)}")
    return dict(table)


def typed(value: Any, kind: Any, where: str) -> Any:
    """Return the value converted to a type, or refuse it in TOML's words."""
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        check_keys(value, kind.__struct_encode_fields__, where)
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        text, _, path = str(error).partition(" - at `$")
        text = re.sub(r"\b(str|object|array)\b", lambda match: _TYPE_NAMES[match[0]], text)
        text = text.replace(" | null", "").replace("`", "")
        key = path.rstrip("`").replace("[...]", "")
        raise PerflakeError(f"{where}{key}: {text[0].lower()}{text[1:]}.") from None
