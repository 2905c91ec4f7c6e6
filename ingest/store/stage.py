"""Writes a batch's rows and originals to staged files, which become part of the lake only by a commit."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from perflake.errors import LakeError
from perflake.ingest.formats.base import Note
from perflake.ingest.model import Group, ReadFile, ReadGroup
from perflake.ingest.parse import rows
from perflake.ingest.parse.batch import parse_batch
from perflake.ingest.parse.collected import Findings
from perflake.ingest.parse.guard import explain
from perflake.ingest.parse.inputs import BatchInputs, prepare
from perflake.ingest.read.content import Content
from perflake.ingest.store import reports, sources
from perflake.ingest.store.observations import Observations
from perflake.ingest.summary import FileReport
from perflake.schema import Source
from perflake.transforms.ids import make_id
from perflake.warehouse import datafiles, originals
from perflake.warehouse.manifest import DataFile
from perflake.warehouse.rewrite import target_rows
from perflake.warehouse.sources import as_frame
from perflake.warehouse.store import Store

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Staged:
    """What a worker hands back: its staged files, and all that a commit has to know about them."""

    files: list[DataFile] = field(default_factory=list)
    originals: dict[DataFile, set[str]] = field(default_factory=dict)  # with the checksums in each
    needs: set[str] = field(default_factory=set)  # the checksums of the originals that it adds
    campaigns: set[str] = field(default_factory=set)  # those that it changes
    group_ids: set[int] = field(default_factory=set)  # of the groups that it changes
    source_ids: set[int] = field(default_factory=set)  # of their files, as they were and as they will be
    planned_on: list[Source] = field(default_factory=list)  # the rows that the lake had of those files
    reparsed: set[int] = field(default_factory=set)  # known sources whose rows it replaces
    noted: set[int] = field(default_factory=set)  # known sources of which only the `sources` row changes
    reports: list[FileReport] = field(default_factory=list)
    observations: Observations = field(default_factory=Observations)

    def paths(self) -> list[str]:
        return [file.path for file in (*self.files, *self.originals)]


class Stager:
    """Fills one `Staged`. In a dry run it parses and reports, but writes nothing."""

    def __init__(self, store: Store, months: Mapping[str, str], dry_run: bool) -> None:
        self._store, self._months, self._dry_run = store, months, dry_run
        self._sources: list[Source] = []
        self.staged = Staged()

    def add_unparsed(self, group: Group, members: Sequence[ReadFile]) -> None:
        """Report a group that is unchanged or refused, and note where its files have moved."""
        listed = [member for member in members if member.file.volume or member.note]
        self.staged.reports += map(reports.of_unparsed, listed)
        moved = [sources.relocated(member.file) for member in members if member.moved]
        if moved:
            self._sources += moved
            self.staged.noted.update(source.source_id for source in moved)
            self._note_change(group)

    def add_earlier(self, groups: Sequence[ReadGroup]) -> None:
        """Stage the runs that were overwritten. They are no inputs, so the user hears of them only once."""
        staged = self.staged
        reports, observations = staged.reports, staged.observations
        staged.reports, staged.observations = [], Observations()
        self.add_parsed(groups)
        staged.reports, staged.observations = reports, observations
        for group, _ in groups:
            observations.overwritten.setdefault(group.campaign, group.files[0].path)

    def remove(self, rows: Sequence[Source]) -> None:
        """Have the commit take whole groups out of the lake."""
        self.staged.planned_on += rows
        for source in rows:
            self.staged.campaigns.add(source.campaign)
            self.staged.source_ids.add(source.source_id)
            self.staged.reparsed.add(source.source_id)

    def add_parsed(self, groups: Sequence[ReadGroup]) -> None:
        """Parse groups and stage their rows. If that raises, halve them until the bad group is alone."""
        if not groups:
            return
        inputs = prepare(members for _, members in groups)
        try:
            findings, labels = self._stage_tables(inputs)
        except (LakeError, OSError):
            raise
        except (Exception, pl.exceptions.PanicException) as error:
            if len(groups) > 1:
                self.add_parsed(groups[: len(groups) // 2])
                self.add_parsed(groups[len(groups) // 2 :])
                return
            _log.debug("the group of %s cannot be parsed", inputs.members[0].file.path, exc_info=error)
            notes = [Note(number, explain(error, None), "failed") for number in range(len(inputs.members))]
            findings, labels = Findings((), notes=notes), {}
        new = sources.source_rows([group for group, _ in groups], inputs, findings, time.time_ns() // 1000)
        self._sources += new
        if not self._dry_run:
            self._keep_originals(inputs.members, new)
        for group, _ in groups:
            self._note_change(group)
            self.staged.reparsed.update(source.source_id for source in group.known())
        for number, (member, source) in enumerate(zip(inputs.members, new, strict=True)):
            self.staged.reports.append(reports.of_parsed(member, source, labels.get(number, {})))

    def finish(self) -> Staged:
        if self._sources and not self._dry_run:
            frame = as_frame(self._sources, sources.given_labels(self._sources))
            self.staged.files += datafiles.stage(self._store, "sources", frame, self._months)
        return self.staged

    def _note_change(self, group: Group) -> None:
        known = group.known()
        self.staged.campaigns |= group.campaigns()
        self.staged.group_ids.add(group.group_id)
        self.staged.planned_on += known
        self.staged.source_ids.update(source.source_id for source in known)
        self.staged.source_ids.update(make_id(file.campaign, file.path) for file in group.files)

    def _stage_tables(self, inputs: BatchInputs) -> tuple[Findings, dict[int, dict[str, str]]]:
        """Return the findings, and in a dry run each file's labels. Nothing stays staged if it raises."""
        files: list[DataFile] = []
        try:
            _, findings, assembly = parse_batch(inputs)
            for table, frame in _in_file_sizes(rows.tables(inputs, findings, assembly)):
                if not self._dry_run:
                    files += datafiles.stage(self._store, table, frame, self._months)
            labels = reports.first_labels(inputs, assembly.runs) if self._dry_run else {}
            self.staged.observations.add(inputs, assembly)
        except BaseException:
            self._store.delete(file.path for file in files)
            raise
        self.staged.files += files
        return findings, labels

    def _keep_originals(self, members: Sequence[ReadFile], new: Sequence[Source]) -> None:
        # The commit drops an original that the lake or another worker has too, by rewriting its staged file.
        # Bytes that recur here, such as those of empty files, are likely to, and so get a small file.
        counts = Counter(source.sha256 for source in new)
        by_file: dict[tuple[str, bool], list[Content]] = defaultdict(list)
        for member, source in zip(members, new, strict=True):
            known, content = member.file.known, member.content
            is_stored = known is not None and known.kept and known.sha256 == source.sha256
            if content and source.kept and not is_stored and content.sha256 not in self.staged.needs:
                self.staged.needs.add(content.sha256)
                by_file[self._months[source.campaign], counts[source.sha256] > 1].append(content)
        for (month, _), contents in by_file.items():
            writer = originals.Writer(self._store, month)
            for content in contents:
                if content.raw is None:
                    self._keep_large(content, month)
                else:
                    writer.add(content.sha256, content.raw)
            self.staged.originals |= writer.close()

    def _keep_large(self, content: Content, month: str) -> None:
        writer = originals.Writer(self._store, month)
        try:
            for number, part in enumerate(content.raw_parts()):
                writer.add_part(content.sha256, number, part)
            self.staged.originals |= writer.close()
        except OSError:  # it was overwritten meanwhile: the commit finds it missing, and plans again
            self._store.delete(file.path for file in writer.staged)


def _in_file_sizes(parts: Iterator[tuple[str, pl.DataFrame]]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Join a table's small parts and cut its large ones. The parts of one table come together."""
    held: list[pl.DataFrame] = []
    current = ""
    for table, frame in parts:
        if held and (table != current or sum(map(len, held)) + len(frame) > target_rows(table)):
            yield current, _joined(held)
            held = []
        *full, rest = list(frame.iter_slices(target_rows(table))) or [frame]
        yield from ((table, part) for part in full)
        held, current = [*held, rest], table
    if held:
        yield current, _joined(held)


def _joined(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Return the parts as one. Text stays Categorical where the largest has it so, which spares a copy."""
    schema = max(parts, key=len).schema
    return pl.concat([part.cast(schema) for part in parts])
