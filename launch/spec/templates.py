"""Jinja templates and expressions, sandboxed and strict."""

import re
import shlex
from collections.abc import Callable, Mapping
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from perflake.errors import PerflakeError, unknown
from perflake.launch import shell

if TYPE_CHECKING:
    from jinja2 import Environment

Values = Mapping[str, Any]

_WHOLE = re.compile(r"\{\{((?:(?!\{\{|\}\}).)*)\}\}", re.S)
# A value on its way through Jinja: its words in hex, between two characters that no template holds.
_HELD = re.compile("\ufdd0([0-9a-f,]*)\ufdd1")
# A variable by itself, unless Jinja gives the name a meaning.
_PLAIN_GAP = re.compile(
    r"\{\{ *(?!(?:true|false|none|not|self|range|dict|lipsum|cycler|joiner|namespace) *\})([a-z_]\w*) *\}\}",
    re.A | re.I,
)
_MOST_REPEATED = 1_000_000
_HASHABLE = frozenset((str, int, float, bool, type(None)))


class Verbatim(str):
    """Shell code from the `shell` filter, which is not quoted."""


class Subset(list[Any]):
    """Some of a list of flags. Its label names them."""

    label: str

    def __repr__(self) -> str:
        return f"{self.label}: {super().__repr__()}"


class Repetition:
    """Only the job knows the repetition, so a template may print it but not decide by it."""

    def __str__(self) -> str:
        return shell.variable("repetition")

    def _refuse(self, *_: Any) -> Any:
        raise TypeError("`repetition` can only be printed. For arithmetic, write $((repetition + 1))")

    __eq__ = __bool__ = __add__ = __radd__ = __mul__ = __rmul__ = __lt__ = __gt__ = __int__ = _refuse


def is_template(value: Any) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def words(value: Any) -> list[str]:
    """Return a value as words: several for a list, and one for anything else."""
    if isinstance(value, str):
        return [value]
    if type(value) is int:
        return [str(value)]
    if isinstance(value, bool):
        return ["true" if value else "false"]
    if isinstance(value, int | float | Repetition):
        return [str(value)]
    if value is None or isinstance(value, Mapping) or callable(value):
        str(value)  # an undefined name raises its own, better, error
        raise PerflakeError("a value must be text, a number or a list. Pick a table's entry with table[key].")
    if hasattr(value, "__iter__"):
        return [word for item in value for word in words(item)]
    return [str(value)]


def label(value: Any) -> str:
    if type(value) in (str, int):
        return str(value)
    return value.label if isinstance(value, Subset) else " ".join(words(value))


def _hold(value: Any) -> str:
    """Mark a value in Jinja's output, so that it can be quoted for the place where it stands."""
    if isinstance(value, Verbatim) or (isinstance(value, str) and _HELD.search(value)):
        return value
    return "\ufdd0" + "".join(word.encode().hex() + "," for word in words(value)) + "\ufdd1"


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and (abs(base).bit_length() - 1) * exponent > 4096:
        raise OverflowError("a power has over a thousand digits")
    return base**exponent


def _product(left: Any, right: Any) -> Any:
    """Python repeats a text that is multiplied, so that 2 * "50" would be 5050."""
    for repeated, times in ((left, right), (right, left)):
        if isinstance(repeated, str | list | tuple) and isinstance(times, int):
            if isinstance(repeated, str) and re.fullmatch(r"[1-9][\d.eE+-]*", repeated):
                raise TypeError(f"{repeated[:40]!r} is text. Write it without quotes, or add `| int`")
            if len(repeated) * times > _MOST_REPEATED:
                raise OverflowError("a text or list is repeated to over a million items")
    if isinstance(left, int) and isinstance(right, int) and left.bit_length() + right.bit_length() > 8192:
        raise OverflowError("a product has over two thousand digits")
    return left * right


@cache
def _jinja() -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    # ${#array[@]} is shell, not the start of a comment.
    jinja = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, finalize=_hold, keep_trailing_newline=True, comment_start_string="{##"
    )
    jinja.intercepted_binops = frozenset({"**", "*"})
    jinja.binop_table |= {"**": _power, "*": _product}
    jinja.filters |= {
        "words": lambda value: shlex.split(label(value)),
        "shell": lambda value: Verbatim(label(value)),
        "quote": lambda value: shell.join(words(value)),
    }
    return jinja


class Template:
    """A compiled template. `where` names the key that it came from, in messages."""

    def __init__(self, text: str, where: str) -> None:
        self.text, self.where = text, where
        self.names: tuple[str, ...] = ()  # of the variables that it reads
        self._is_literal = not is_template(text)
        self._expression: Callable[..., Any] | None = None
        self._results: dict[tuple[Any, ...], Any] = {}
        needs_jinja = "{{{" in text or re.search(r"\{[{%]|\{##|\r", _PLAIN_GAP.sub("", text))
        if needs_jinja and not self._is_literal:
            self._compile()
        else:
            self._substitute()

    def _substitute(self) -> None:
        """Prepare a template that only inserts variables. Most do, and Jinja is slow to load."""
        self.names = tuple(sorted(set(_PLAIN_GAP.findall(self.text))))
        self._fill: Callable[[Values], str] = lambda values: _PLAIN_GAP.sub(
            lambda gap: _hold(values[gap[1]]), self.text
        )
        if _PLAIN_GAP.fullmatch(self.text):
            self._expression = itemgetter(self.names[0])

    def _compile(self) -> None:
        from jinja2 import TemplateSyntaxError, meta

        try:
            self.names = tuple(sorted(meta.find_undeclared_variables(_jinja().parse(self.text))))
            self._fill = _jinja().from_string(self.text).render
            if whole := _WHOLE.fullmatch(self.text):
                self._expression = _jinja().compile_expression(whole[1].strip(), undefined_to_none=False)
        except TemplateSyntaxError as error:
            raise PerflakeError(
                f"{self.where}: cannot read the template {_short(self.text, error.lineno)}: {error.message}"
            ) from None
        except (ValueError, RecursionError, SyntaxError) as error:  # a huge number, or very deep brackets
            raise PerflakeError(f"{self.where}: cannot read the template: {error}") from None

    def _parts(self, values: Values) -> tuple[tuple[str, ...], list[list[str]]]:
        """Return the template's own text in pieces, and the words of the value in each gap between them."""
        parts = _HELD.split(self._fill(values))
        gaps = [[bytes.fromhex(word).decode() for word in held.split(",")[:-1]] for held in parts[1::2]]
        return tuple(parts[::2]), gaps

    def _command(self, values: Values) -> str:
        pieces, gaps = self._parts(values)
        return _weave(pieces, list(map(shell.insert, gaps, shell.contexts(pieces))))

    def _text(self, values: Values) -> str:
        pieces, gaps = self._parts(values)
        return _weave(pieces, [" ".join(gap) for gap in gaps])

    def _value(self, values: Values) -> Any:
        if self._expression is None:
            return self._text(values)
        value = self._expression(values)
        if isinstance(value, str | int | float | Subset | Mapping | Repetition):
            return value
        items = list(value) if hasattr(value, "__iter__") else value
        words(items)  # refuses what no command could take
        return items

    def _render(self, how: Callable[[Values], Any], values: Values) -> Any:
        if self._is_literal:
            return self.text
        try:
            # Most points share the few values that one template reads. The types keep 1 from 1.0 and true.
            read = tuple(map(values.get, self.names))
            kinds = tuple(map(type, read))
            key = how.__name__, kinds, read if _HASHABLE.issuperset(kinds) else repr(read)
            if key not in self._results:
                self._results[key] = how({name: values[name] for name in self.names if name in values})
            return self._results[key]
        except Exception as error:  # a user's expression can raise anything
            variant = f" (variant {values['variant']})" if "variant" in values else ""
            raise PerflakeError(f"{self.where}{variant}: {self._cause(error, values)}") from None

    def _cause(self, error: Exception, values: Values) -> str:
        from jinja2 import UndefinedError

        missing = [name for name in self.names if name not in values]
        if not missing or not isinstance(error, UndefinedError | KeyError):
            return str(error)
        if missing[0] == "build_dir":
            return 'there is no build_dir without a build. Add build = "...".'
        return unknown("variable", missing[0], values)

    def command(self, values: Values) -> str:
        """Return shell code, with every value quoted."""
        return str(self._render(self._command, values))

    def render(self, values: Values) -> str:
        """Return plain text."""
        return str(self._render(self._text, values))

    def value(self, values: Values) -> Any:
        """Return the value of a lone `{{ ... }}` with its type, and anything else as text."""
        return self._render(self._value, values)


def _weave(pieces: tuple[str, ...], gaps: list[str]) -> str:
    woven = [*pieces, *gaps]
    woven[::2], woven[1::2] = pieces, gaps
    return "".join(woven)


def _short(text: str, line: int) -> str:
    return repr(text.split("\n")[line - 1][:200])
