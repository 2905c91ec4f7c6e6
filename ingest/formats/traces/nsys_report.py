"""Nsight Systems' reports and their exports. A report is opaque, so nsys itself exports it."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from perflake.errors import BadFile
from perflake.ingest.formats.base import Batch, File, Format, Parsed
from perflake.ingest.formats.gpu_rows import FileRows, frames
from perflake.ingest.formats.traces import sqlite_file
from perflake.ingest.formats.traces.nsys_database import NsysDatabase, session_start

TIME_LIMIT_S = 3600
_REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"
_STREAM_MAGIC = b"U3w[END]NVIDIA "
_HOW = "Export it where nsys is, and ingest that: nsys export -t sqlite REPORT"


def _is_report(file: File) -> bool:
    return file.data.startswith(_REPORT_MAGIC)


def _claims(file: File) -> bool:
    head = file.data[: sqlite_file.HEAD_BYTES]
    is_export = any(table in head for table in (b"StringIds", b"META_DATA_EXPORT", b"CUPTI_"))
    return is_export or head.startswith((_REPORT_MAGIC, _STREAM_MAGIC))


def _export(report: Path) -> Path:
    program = shutil.which("nsys")
    if program is None:
        raise BadFile(f"reading an Nsight Systems report needs nsys on the PATH. {_HOW}")
    database = report.with_suffix(".sqlite")
    command: list[str | Path] = [Path(program).absolute(), "export", "-t", "sqlite", "-o", database, report]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, cwd=report.parent, timeout=TIME_LIMIT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadFile(f"nsys could not export it: {error}. {_HOW}") from None
    if done.returncode or not database.exists():
        words = (done.stderr or done.stdout).decode(errors="replace").replace(str(report), "REPORT")
        said = " ".join(words.split())[-200:]
        raise BadFile(f"the report is cut short, damaged or newer than the nsys on the PATH: {said}")
    return database


def _read(output: FileRows, exports: dict[int | None, str]) -> Iterator[Parsed]:
    """Read a report or a database. `exports` has the group's databases so far, by their start."""
    if output.file.data.startswith(_STREAM_MAGIC):
        raise BadFile(
            "nsys made no report of this stream. Make one with the same version's `QdstrmImporter -i FILE`, "
            "and ingest that."
        )
    is_report = _is_report(output.file)
    with (
        sqlite_file.on_disk(output.file, "copy.nsys-rep" if is_report else "copy.sqlite") as path,
        sqlite_file.connected(_export(path) if is_report else path) as database,
    ):
        start = session_start(database)
        if is_report and start is not None and start in exports:
            output.note(f"it is read through its export, {exports[start]}.", "ok")
            return
        yield from NsysDatabase(database, output).read()
        if not is_report:
            exports[start] = output.file.path


def _parse(batch: Batch) -> Iterator[Parsed]:
    exports_by_group: dict[int, dict[int | None, str]] = {}
    for file in sorted(batch.files, key=_is_report):
        output, exports = FileRows(file), exports_by_group.setdefault(file.group, {})
        own_export = file.path.rpartition(".")[0] + ".sqlite"
        started = False
        try:
            for parsed in _read(output, exports):
                started = True
                yield parsed
        except BadFile as error:
            if started:
                raise  # only the pipeline can take back the rows that were handed over
            if _is_report(file) and own_export in exports.values():
                output.note(f"its export, {own_export}, is read in its place.", "ok")
            else:
                output.note(str(error), "failed")
        yield from frames([output])


FORMAT = Format(
    name="nsys",
    parse=_parse,
    magic=(sqlite_file.MAGIC, _REPORT_MAGIC, _STREAM_MAGIC),
    claims=_claims,
    owns=True,
    wraps=True,
    streams=True,
    next_view="kernel_times",
)
