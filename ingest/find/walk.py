"""Walks the folders and archives that the user named, and lists their files. No result is read."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from perflake.errors import BadFile, PerflakeError
from perflake.ingest import limits
from perflake.ingest.find.ahead import IGNORED, Listed, Lister, in_shares
from perflake.ingest.find.archives import ArchiveVolume, archive_stem
from perflake.ingest.find.context import ContextReader, FolderContext
from perflake.ingest.find.volumes import LocalVolume, locate, reason
from perflake.ingest.model import Entry, InputFile, Refusal, Volume
from perflake.text import printable
from perflake.warehouse.store import public


class FolderListing(NamedTuple):
    """The files of one folder. `files` gives each its group and labels, which an unchanged one is spared."""

    context: FolderContext
    entries: list[Entry]
    files: Callable[[], list[InputFile]]


class Campaigns:
    """Gives a folder that no sweep or timestamp names its campaign. By default, the folder named does."""

    def of_named(self, context: FolderContext) -> FolderContext:
        return context

    def of_subfolder(self, context: FolderContext) -> FolderContext:
        return context


class Walker:
    """Lists the files of some paths, each once, and a folder before its subfolders."""

    def __init__(
        self, paths: Sequence[str], lake_uri: str, warn: Callable[[str], None], lister: Lister | None = None
    ) -> None:
        self._lake_uri, self._warn, self._lister = lake_uri, warn, lister
        self._listed: Listed = {}  # by the lister, and not yet walked
        self._campaigns = Campaigns()
        self._contexts = ContextReader()
        self._folders: list[tuple[Volume, str]] = []
        self._files: dict[str, tuple[Volume, dict[str, Entry]]] = {}  # those that were named, by folder
        for path in paths:
            volume, address = locate(path)
            entry = _named_entry(volume, address, path)
            if entry.kind == "folder":
                self._folders.append((volume, address))
            else:
                self._files.setdefault(address.rpartition("/")[0], (volume, {}))[1][entry.name] = entry
        self._archives: dict[str, ArchiveVolume] = {}  # kept open, as a compressed one is slow to open
        self._roots: list[str] = []  # the folders named, and the targets of the links that were followed
        self._walked: dict[str, bool] = {}  # by uri, for each folder that was named or holds a file named

    def listings(self, campaigns: Campaigns | None = None) -> Iterator[FolderListing]:
        self._campaigns = campaigns or Campaigns()
        self._roots = [address for _, address in self._folders]
        self._walked = {volume.uri(address): False for volume, address in self._folders}
        self._walked |= {volume.uri(address): False for address, (volume, _) in self._files.items()}
        for volume, address in self._folders:
            yield from self._walk(self._contexts.inherited(volume, address), named=True)
        for address, (volume, named) in self._files.items():
            if not self._walked[volume.uri(address)]:
                yield from self._beside(self._contexts.inherited(volume, address), named)

    def _walk(
        self, context: FolderContext, parent: FolderContext | None = None, named: bool = False
    ) -> Iterator[FolderListing]:
        uri = context.volume.uri(context.address)
        if uri in self._walked:
            if self._walked[uri]:
                return
            self._walked[uri] = True
        try:
            entries = self._entries(context)
        except OSError as error:
            if parent is None:
                raise PerflakeError(f"{uri}: {reason(error)}. Nothing was ingested.") from error
            refusal = Refusal("failed", f"the folder cannot be listed: {reason(error)}.")
            yield _refused(parent, Entry(context.address.rpartition("/")[2], "file"), refusal)
            return
        if uri == self._lake_uri or sum(entry.name in ("_log", "views.sql") for entry in entries) == 2:
            self._warn(f"{uri} is a lake, and was left out. `etl merge` takes in a lake.")
            return
        context = self._entered(context, entries, named)
        if all(_is_plain_file(context, entry) and entry.target is None for entry in entries):
            # Nothing lies below, so the layouts are asked only if the files turn out to need work.
            claimed = cache(partial(self._contexts.with_claims, context, entries))
            for part in _in_parts(context, entries):
                yield FolderListing(context, part, partial(self._files_of_leaf, claimed, part))
        else:
            yield from self._descend(self._contexts.with_claims(context, entries), entries)

    def _entries(self, context: FolderContext) -> list[Entry]:
        if context.depth > limits.FOLDER_DEPTH:
            raise OSError(f"it lies more than {limits.FOLDER_DEPTH} folders deep")
        if isinstance(context.volume, LocalVolume) and context.address in self._listed:
            return self._listed.pop(context.address)
        return context.volume.entries(context.address)

    def _entered(self, context: FolderContext, entries: list[Entry], named: bool) -> FolderContext:
        context = self._contexts.entered(context, entries)
        if context.dated:
            return context
        return self._campaigns.of_named(context) if named else self._campaigns.of_subfolder(context)

    def _files_of_leaf(self, claimed: Callable[[], FolderContext], entries: list[Entry]) -> list[InputFile]:
        context = claimed()
        return [context.input_file(entry) for entry in self._wanted(context, entries)]

    def _descend(self, context: FolderContext, entries: list[Entry]) -> Iterator[FolderListing]:
        entries = self._wanted(context, entries)
        for part in _in_parts(context, [entry for entry in entries if _is_plain_file(context, entry)]):
            yield _listing(context, part)
        for entry in entries:
            if entry.kind == "file" and not _is_plain_file(context, entry):
                yield from self._archive(context, entry, named=False)
        for name in self._listed_ahead(context, [entry.name for entry in entries if entry.kind == "folder"]):
            yield from self._walk(context.below(name), context)

    def _listed_ahead(self, context: FolderContext, names: list[str]) -> Iterator[str]:
        """Yield the names of subfolders, each once the lister, if there is one, has been through it."""
        if not self._lister or not isinstance(context.volume, LocalVolume):
            yield from names
            return
        start, folders = len(context.address) + 1, [f"{context.address}/{name}" for name in names]
        shares = in_shares([folder for folder in folders if folder not in self._listed])
        yield from [folder[start:] for folder in folders if folder in self._listed]
        for share, listed in zip(shares, self._lister(shares) if shares else (), strict=True):
            self._listed |= listed
            yield from (folder[start:] for folder in share)
            for folder in listed:  # the walk passes over some, such as a sweep's builds
                self._listed.pop(folder, None)

    def _wanted(self, context: FolderContext, entries: list[Entry]) -> list[Entry]:
        """Return the entries but for those that a layout passes over, and links that are not followed."""
        ignored = IGNORED.union(
            *(tree.ignores(folder) for tree, folder in context.own_claims() if tree.ignores)
        )
        return [
            entry
            for entry in entries
            if entry.name not in ignored
            and (entry.target is None or (not context.in_run and self._follow(entry.target)))
        ]

    def _follow(self, target: str) -> bool:
        """Decide whether to follow a link. One to what is read anyway would double results or never end."""
        folder = target.rstrip("/") + "/"
        if any(folder.startswith(root + "/") or (root + "/").startswith(folder) for root in self._roots):
            return False
        self._roots.append(folder[:-1])
        return True

    def _beside(self, context: FolderContext, named: dict[str, Entry]) -> Iterator[FolderListing]:
        """List files that were named, with the rest of their groups: a job's stderr may void its stdout."""
        try:
            listed = {entry.name: entry for entry in context.volume.entries(context.address)}
        except OSError:
            listed = {}
        entries = sorted((listed | named).values())
        context = self._contexts.with_claims(self._entered(context, entries, named=True), entries)
        groups = {
            entry: context.input_file(entry).group for entry in entries if _is_plain_file(context, entry)
        }
        wanted = {groups[entry] for entry in named.values() if entry in groups}
        yield _listing(context, [entry for entry, group in groups.items() if group in wanted])
        for entry in named.values():
            if entry not in groups:
                yield from self._archive(context, entry, named=True)

    def _archive(self, context: FolderContext, entry: Entry, named: bool) -> Iterator[FolderListing]:
        """List members under the paths that unpacking would give, so that the unpacked copy adds nothing."""
        file = context.input_file(entry)
        try:
            archive = self._archives.get(file.uri) or ArchiveVolume(file)
        except (BadFile, OSError) as error:
            yield _refused(context, entry, Refusal("failed", str(error)))
            return
        self._archives[file.uri] = archive
        if archive.problems:
            yield _refused(context, entry, Refusal("partial", " ".join(archive.problems)))
        top, name, address = archive.entries(""), archive_stem(entry.name) or "", ""
        if len(top) == 1 and top[0].kind == "folder":
            name, address = top[0].name, f"/{top[0].name}"
        inside = replace(context.below(name), volume=archive, address=address)
        if named and not context.dated:
            inside = replace(inside, campaign=printable(name), top=inside.path)
        yield from self._walk(inside, context, named)


def _named_entry(volume: Volume, address: str, path: str) -> Entry:
    try:
        return volume.entry(address)
    except FileNotFoundError as error:
        raise PerflakeError(f"{public(path)}: no such file or folder. Nothing was ingested.") from error
    except OSError as error:
        raise PerflakeError(f"{public(path)}: {reason(error)}. Nothing was ingested.") from error


def _in_parts(context: FolderContext, entries: list[Entry]) -> Iterator[list[Entry]]:
    """Divide a very large folder's files, and keep each job's together."""
    if len(entries) <= limits.WINDOW_FILES:
        yield entries
        return
    parts: list[list[Entry]] = [[] for _ in range(1 + 2 * len(entries) // limits.WINDOW_FILES)]
    for entry in entries:
        parts[zlib.crc32(context.job_of(printable(entry.name)).encode()) % len(parts)].append(entry)
    yield from parts


def _is_plain_file(context: FolderContext, entry: Entry) -> bool:
    """Whether the entry is neither a folder nor an archive to open. One inside an archive is not opened."""
    if entry.kind != "file":
        return entry.kind == "other"
    return isinstance(context.volume, ArchiveVolume) or archive_stem(entry.name) is None


def _listing(context: FolderContext, entries: list[Entry]) -> FolderListing:
    return FolderListing(context, entries, lambda: [context.input_file(entry) for entry in entries])


def _refused(context: FolderContext, entry: Entry, refusal: Refusal) -> FolderListing:
    """Return the listing of a folder or an archive that cannot be read, as if it were one file."""
    context = replace(context, claims=())
    return FolderListing(context, [entry], lambda: [context.input_file(entry, refusal)])
