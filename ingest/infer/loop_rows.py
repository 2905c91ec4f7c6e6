"""Rows that look alike are no repetitions if the job's script starts each one's run in another way."""

from collections.abc import Sequence

from msgspec.structs import replace

from perflake.ingest.infer.model import FileReading, Sample
from perflake.ingest.infer.results import point_of
from perflake.ingest.infer.scripts import script_of, turns_of
from perflake.ingest.settings import Given


def doubt_rows_of_a_loop(reading: FileReading, stated: Given, job_scripts: Sequence[Sample]) -> None:
    if not reading.is_table or stated.order or stated.repeated:
        return
    points = len({point_of(run.labels) for run in reading.runs})
    script = script_of([reading.path], job_scripts) if points < len(reading.runs) else None
    if script is None:
        return
    turns = turns_of(script)
    if len(turns) == len(reading.runs) and len({frozenset(turn.items()) for turn in turns}) > points:
        reason = (
            f"{script.path} starts its runs in different ways, which its rows do not show. Name them with "
            "`order` in perflake.toml, or set `repeated = true` there if they are repetitions"
        )
        reading.settings = replace(reading.settings, unsettled=reason)
        reading.is_particular, reading.scripts = True, (*reading.scripts, script.path)
