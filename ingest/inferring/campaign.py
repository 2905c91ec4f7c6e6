"""The files of one campaign, in the plan and in the lake, as inference is to see them."""

from collections.abc import Callable, Iterator
from functools import partial
from posixpath import basename, join

import polars as pl

from perflake.ingest import limits
from perflake.ingest.find.streams import job_name
from perflake.ingest.infer.model import Candidate
from perflake.ingest.model import InputFile, decode_settings
from perflake.ingest.plan.index import SourceIndex
from perflake.ingest.plan.work import Plan
from perflake.ingest.read.compression import plain_name
from perflake.warehouse.sources import as_sources


class CampaignFiles:
    """Goes through the files as often as needed, and holds few of them."""

    def __init__(self, index: SourceIndex, plan: Plan, campaign: str, planned_ids: pl.Series) -> None:
        """`planned_ids` are those of the lake's rows that the plan has taken up."""
        self._index, self._plan, self._campaign, self._planned_ids = index, plan, campaign, planned_ids
        self.count = 0
        self._folders: set[str] = set()  # the names of the folders that the campaign was ingested from
        self._former_paths: set[str] = set()  # of the files that were moved into subfolders
        self._held: list[InputFile] | None = None  # all of them, if they are few
        first = []
        for file in self:
            self.count += 1
            if self.count <= limits.INFERRED_FILES:
                first.append(file)
            self._folders.add(_folder(file))
            if former := file.settings.labelled_as:
                self._former_paths.add(former)
        if len(first) == self.count:
            self._held = first
        if self._former_paths:
            self._former_paths = self._unambiguous(self._former_paths)

    @property
    def name(self) -> str:
        """The name of the campaign's folder, which may name its benchmark."""
        return (len(self._folders) == 1 and min(self._folders)) or self._campaign

    def __iter__(self) -> Iterator[InputFile]:
        if self._held is not None:
            yield from self._held
            return
        for group in self._plan.groups_of(self._campaign):
            yield from (file for file in group.files if file.settings.is_inferable)
        yield from self.only_in_lake()

    def only_in_lake(self) -> Iterator[InputFile]:
        for rows in self._index.of_campaigns({self._campaign}):
            others = rows.filter(~pl.col("source_id").is_in(self._planned_ids.implode())).collect()
            for part in others.iter_slices(limits.WINDOW_FILES):
                files = (InputFile.from_lake(row, decode_settings(row.settings)) for row in as_sources(part))
                yield from (file for file in files if file.settings.is_inferable)

    def path_of(self, file: InputFile) -> str:
        """Return the path that labels a file. It begins with its folder where a campaign has several."""
        former = file.settings.labelled_as
        path = plain_name(former if former in self._former_paths else file.path)
        return join(_folder(file), path) if len(self._folders) > 1 else path

    def job_of(self, file: InputFile) -> str:
        return _job(self.path_of(file), file.settings.output)

    def candidate(self, file: InputFile, read: Callable[[InputFile], bytes]) -> Candidate:
        settings = file.settings
        path = self.path_of(file)
        job = _job(path, settings.output)
        return Candidate(path, file.size, job, settings.stated, settings.seen_as, partial(read, file))

    def _unambiguous(self, paths: set[str]) -> set[str]:
        """Return those of the former paths that no other file has, or had."""
        seen, twice = set(), set()
        for file in self:
            path = file.settings.labelled_as or file.path
            if path in seen:
                twice.add(path)
            elif path in paths:
                seen.add(path)
        return paths - twice


def _job(path: str, output: str) -> str:
    folder, _, name = path.rpartition("/")
    return f"{folder}/{job_name(output or name)}"


def _folder(file: InputFile) -> str:
    """Return the name of the folder below which the file has its path."""
    settings = file.settings
    top = settings.seen_as.removesuffix("/" + (settings.labelled_as or file.path))
    if top == settings.seen_as or (settings.home and settings.home.dated):
        return ""
    return basename(top)
