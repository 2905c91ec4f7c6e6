"""What both commands share: finding their subcommands, options, and errors without tracebacks."""

import gc
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from perflake import __version__
from perflake.errors import PerflakeError

Lake = Annotated[
    str,
    typer.Option("--lake", envvar="PERFLAKE_LAKE", metavar="URL", help="The lake: a folder or fsspec URL."),
]
DEFAULT_LAKE = "lake"


def say(message: str) -> None:
    """Messages go to stderr; stdout is for data."""
    print(message, file=sys.stderr)


def pairs(option: str, values: list[str] | None) -> dict[str, str]:
    """Repeated KEY=VALUE options as a dict."""
    found: dict[str, str] = {}
    for item in values or ():
        key, equals, value = item.partition("=")
        if not equals or not key.strip():
            raise PerflakeError(f"{option} takes KEY=VALUE, not {item!r}.")
        if found.setdefault(key.strip(), value) != value:
            raise PerflakeError(f"{option} gives {key.strip()!r} two values. Keep one.")
    return found


def _version(wanted: bool) -> None:
    if wanted:
        print(f"perflake {__version__}")
        raise typer.Exit


def build_app(package: str, summary: str, first: tuple[str, ...] = ()) -> typer.Typer:
    """Every module of the package with a `register(app)` adds its subcommands. `first` lead the help."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback(help=summary)
    def options(
        version: Annotated[
            bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        pass

    for name in dict.fromkeys(
        [*first, *(found.name for found in pkgutil.iter_modules(import_module(package).__path__))]
    ):
        module = import_module(f"{package}.{name}")
        if hasattr(module, "register"):
            module.register(app)
    return app


def run(app: typer.Typer, name: str) -> None:
    gc.set_threshold(200_000, 50, 100)  # many small objects, and hardly a cycle
    command = typer.main.get_command(app)
    gc.freeze()  # what is loaded by now stays, so the collections at exit need not visit it
    try:
        command(prog_name=name)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except PerflakeError as error:
        say(f"{name}: {error}")
        sys.exit(2)
    except OSError as error:
        say(f"{name}: {error.filename}: {error.strerror}" if error.filename else f"{name}: {error}")
        sys.exit(2)
