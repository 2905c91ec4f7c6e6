"""launch init, sweep, status, resume and cancel."""

import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from perflake.cli.common import say
from perflake.errors import PerflakeError


class ListFormat(StrEnum):
    """How a list is printed."""

    table = "table"
    json = "json"


CampaignDir = Annotated[
    Path, typer.Argument(metavar="CAMPAIGN_DIR", help="A folder that `launch sweep` wrote.")
]
Only = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="KEY=VALUE", help="Select points. Repeat a key to allow several values."),
]
Emit = Annotated[bool, typer.Option("--emit", help="Write the job scripts and start nothing.")]
BuildOnly = Annotated[bool, typer.Option("--build-only", help="Set up and build; `resume` does the runs.")]
Wait = Annotated[bool, typer.Option("--wait", help="Follow queued jobs to their end.")]
Shape = Annotated[ListFormat, typer.Option("--format", help="How to print the list.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a key of the spec, such as problem.n=[1,2]."),
]
Repetitions = Annotated[
    int | None, typer.Option("--repetitions", metavar="N", min=1, help="Run every point this many times.")
]
FailFast = Annotated[bool, typer.Option("--fail-fast", help="Start no run after one has failed.")]
Jobs = Annotated[int | None, typer.Option("--jobs", metavar="N", min=1, help="How many builds run at once.")]
DryRunShape = Annotated[ListFormat, typer.Option("--format", help="How --dry-run lists points.")]


def _pairs(option: str, given: list[str] | None) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for item in given or ():
        key, equals, value = item.partition("=")
        if not equals or not key.strip():
            raise PerflakeError(f"{option} takes KEY=VALUE, not {item!r}.")
        pairs.setdefault(key.strip(), []).append(value)
    return pairs


def _overrides(given: list[str] | None, repetitions: int | None) -> dict[str, Any]:
    from perflake.launch.spec.overrides import parse_value

    overrides = {key: parse_value(values[-1]) for key, values in _pairs("--set", given).items()}
    if repetitions:
        overrides["repetitions"] = repetitions
    return overrides


def init(
    path: Annotated[Path, typer.Argument(metavar="[SPEC]", help="The file to write.")] = Path("sweep.toml"),
) -> None:
    """Write a commented starter spec."""
    from perflake.launch import shell, starter

    written = shell.quote(str(starter.init(path)))
    say(f"Wrote {written}. Next: launch sweep {written} --dry-run")


def sweep(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="The sweep's TOML file.")],
    on: Annotated[
        str,
        typer.Option("--on", metavar="MACHINE", help="local, slurm, sge, pbs, or a profile's name or path."),
    ] = "local",
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where campaigns are made.")] = Path(
        "outputs"
    ),
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="Starts the campaign's name, in place of the spec's."),
    ] = None,
    only: Only = None,
    settings: Set = None,
    repetitions: Repetitions = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the points and their builds, and write nothing.")
    ] = False,
    fail_fast: FailFast = False,
    jobs: Jobs = None,
    emit: Emit = False,
    build_only: BuildOnly = False,
    wait: Wait = False,
    format: DryRunShape = ListFormat.table,
) -> None:
    """Build and run every point of a spec, as a new campaign. Prints the campaign's folder."""
    from perflake.cli.launch import display

    selected, overrides = _pairs("--only", only), _overrides(settings, repetitions)
    if dry_run:
        from perflake.launch.jobs.preview import preview

        gc.disable()  # the points all stay until the exit, so looking for garbage among them is wasted
        planned = preview(spec, on=on, only=selected, overrides=overrides)
        counts = {point: point.recipe.repetitions for point in planned.points}
        print(display.points_text(counts, planned.builds, format is ListFormat.json))
        for warning in planned.warnings:
            say(f"Warning: {warning}")
        say(planned.summary)
        return
    from perflake.launch import campaign

    try:
        with display.progress() as watch:
            now = campaign.sweep(
                spec,
                on=on,
                out=out,
                name=name,
                only=selected,
                overrides=overrides,
                fail_fast=fail_fast,
                jobs=jobs,
                emit=emit,
                build_only=build_only,
                wait=wait,
                say=say,
                watch=watch,
            )
    except campaign.Refused as refusal:
        print(out / refusal.folder.name)
        say(f"launch: {refusal}")
        raise typer.Exit(1) from None
    print(out / now.folder.name)
    raise typer.Exit(display.conclude(now))


def status(campaign: CampaignDir, wait: Wait = False, format: Shape = ListFormat.table) -> None:
    """Show each point's runs, and why any failed. Exits with 1 if one did."""
    from perflake import launch
    from perflake.cli.launch import display

    with display.progress(full=True) as watch:
        now = launch.wait(campaign, watch, say) if wait else launch.status(campaign)
    print(display.status_text(now, format is ListFormat.json))
    raise typer.Exit(display.conclude(now, details=False))


def resume(
    campaign: CampaignDir,
    spec: Annotated[
        Path | None, typer.Option("--spec", metavar="SPEC", help="The spec, if it has moved.")
    ] = None,
    on: Annotated[
        str | None, typer.Option("--on", metavar="MACHINE", help="The profile, if it has moved.")
    ] = None,
    only: Only = None,
    skip_fault: Annotated[
        list[str] | None,
        typer.Option("--skip-fault", metavar="FAULT", help="Do not retry runs with this fault."),
    ] = None,
    redo: Annotated[
        list[str] | None,
        typer.Option(
            "--redo",
            metavar="KEY=VALUE",
            help="Build and run these points again, in place of their good runs.",
        ),
    ] = None,
    settings: Set = None,
    repetitions: Repetitions = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would run, and write nothing.")
    ] = False,
    fail_fast: FailFast = False,
    jobs: Jobs = None,
    emit: Emit = False,
    build_only: BuildOnly = False,
    wait: Wait = False,
    format: DryRunShape = ListFormat.table,
) -> None:
    """Run only what is missing or failed, also after the spec has grown or been mended."""
    from perflake.cli.launch import display
    from perflake.launch.campaign import Refused, preview_resume
    from perflake.launch.campaign import resume as run

    asked: dict[str, Any] = {
        "spec": spec,
        "on": on,
        "only": _pairs("--only", only),
        "overrides": _overrides(settings, repetitions),
        "redo": _pairs("--redo", redo),
        "skip_faults": skip_fault or (),
    }
    if dry_run:
        display.show_resume(preview_resume(campaign, **asked), format is ListFormat.json)
        return
    try:
        with display.progress() as watch:
            now = run(
                campaign,
                **asked,
                fail_fast=fail_fast,
                jobs=jobs,
                emit=emit,
                build_only=build_only,
                wait=wait,
                say=say,
                watch=watch,
            )
    except Refused as refusal:
        say(f"launch: {refusal}")
        raise typer.Exit(1) from None
    raise typer.Exit(display.conclude(now))


def cancel(campaign: CampaignDir) -> None:
    """End a campaign's jobs. Finished runs are kept, and `resume` runs the rest."""
    from perflake import launch
    from perflake.cli.launch import display

    display.conclude(launch.cancel(campaign, say), details=False)


def register(app: typer.Typer) -> None:
    for command in (init, sweep, status, resume, cancel):
        app.command()(command)
