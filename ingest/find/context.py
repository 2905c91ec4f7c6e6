"""What a folder gives the files in it: their campaign, their settings and their built-in layout."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial

import msgspec
from msgspec.structs import replace

from perflake.errors import PerflakeError
from perflake.ingest import limits, settings
from perflake.ingest.find import trees
from perflake.ingest.find.campaigns import stated_time
from perflake.ingest.find.streams import job_name, outputs_of_errors
from perflake.ingest.find.trees.base import Folder, Tree
from perflake.ingest.find.volumes import LocalVolume
from perflake.ingest.model import Entry, Home, InputFile, Place, Refusal, Settings, Volume
from perflake.ingest.read.compression import plain_name
from perflake.run_record import CAMPAIGN_FILE, RUN_FILE, CampaignRecord, RunRecord
from perflake.text import printable
from perflake.transforms.text import clean
from perflake.warehouse.store import public

# What editors put around a file's whole name: r.csv~, r.csv.~1~, #r.csv#, r.csv.bak.
BACKUP_NAME = re.compile(r"#(.+)#|(.+?)(?:\.~\d+~|~|\.(?:bak|bck|backup|orig|save)\d*)", re.IGNORECASE)
_LISTED_ANCESTORS = 3  # a built-in layout may begin this far above the folder named
_NOT_A_FILE = Refusal("unknown", "it is a pipe, a socket or a device, and was not opened.")


class FolderContext(msgspec.Struct, frozen=True):
    """A folder, with all that it and the folders above it say about its files."""

    volume: Volume
    address: str
    path: str  # where it appears to lie: an archive appears unpacked
    campaign: str = ""
    top: str = ""  # the path of the campaign's folder
    dated: bool = False  # a sweep or a timestamp names the campaign
    in_sweep: bool = False
    in_run: bool = False  # it is, or lies in, the folder of a sweep's run
    tomls: tuple[tuple[str, settings.Given], ...] = ()  # each perflake.toml above, after its folder's path
    claims: tuple[tuple[Tree, Folder], ...] = ()  # each built-in layout with the folder that it claimed
    depth: int = 0  # below the folder named
    # By the name of a job's stderr, that of its stdout, where these are unlike.
    outputs: Mapping[str, str] = {}

    def below(self, name: str) -> "FolderContext":
        """Return what a subfolder inherits."""
        path = f"{self.path}/{printable(name)}"
        return replace(self, address=f"{self.address}/{name}", path=path, depth=self.depth + 1)

    def job_of(self, name: str) -> str:
        """Return a text that is equal for the streams of one job."""
        return job_name(self.outputs.get(plain_name(name), name))

    def own_claims(self) -> list[tuple[Tree, Folder]]:
        return [(tree, folder) for tree, folder in self.claims if folder.path == self.path]

    def toml_of(self, name: str) -> settings.Given:
        """Return what the perflake.toml files say about one of the folder's files. The nearest wins."""
        given = settings.NOTHING
        for folder, toml in self.tomls:
            given = toml.for_file(plain_name(f"{self.path}/{name}"[len(folder) + 1 :])).over(given)
        backup = BACKUP_NAME.fullmatch(name)
        if backup and given.ignore is None and self._has_file(backup[1] or backup[2]):
            reason = (
                f"its name says that it is a backup of {backup[1] or backup[2]}. Rename it to have it read"
            )
            return replace(given, ignore=reason)
        return given

    def _has_file(self, name: str) -> bool:
        with suppress(OSError):
            return self.volume.entry(f"{self.address}/{name}").kind == "file"
        return False

    def input_file(self, entry: Entry, refusal: Refusal | None = None) -> InputFile:
        """Return one of the folder's files, with its campaign, path, group and settings."""
        name, address = printable(entry.name), f"{self.address}/{entry.name}"
        seen_as, start = f"{self.path}/{name}", len(self.top) + 1
        place, base = self._place(name, seen_as)
        group = f"{base[start:]}/{place.group if place else self.job_of(name)}"
        home, output = Home(self.campaign, group, self.dated), self.outputs.get(plain_name(name), "")
        return InputFile(
            campaign=self.campaign,
            path=seen_as[start:] or name,
            group=group,
            settings=Settings(seen_as, place, self.toml_of(name), home=home, output="" if place else output),
            uri=printable(self.volume.uri(address)),
            size=entry.size,
            modified_us=entry.modified_us,
            stamp=entry.stamp,
            claimed_at=base if place else None,
            volume=self.volume,
            address=address,
            has_toml=bool(self.tomls),
            refusal=_NOT_A_FILE if entry.kind == "other" else refusal,
        )

    def _place(self, name: str, seen_as: str) -> tuple[Place | None, str]:
        """Return what a layout knows about a file, and the folder within which its group lies."""
        if name == settings.FILE_NAME:
            return Place(name, settings=True), self.path
        for tree, folder in self.claims:
            if place := tree.place(folder, seen_as[len(folder.path) + 1 :]):
                return place, folder.path
        return None, self.path


class ContextReader:
    """Works out the contexts of folders. It reads small settings files, and no results."""

    def __init__(self) -> None:
        self._read: Callable[..., bytes | None] = lru_cache(maxsize=64)(_read_small)

    def inherited(self, volume: Volume, address: str) -> FolderContext:
        """Return what a folder that the user named inherits. Its own name is the default campaign."""
        separators = re.finditer(r"(?<![:/])/(?!/)", address)
        ancestors = [address[: match.start()] for match in separators if match.start()]
        context = FolderContext(volume, "", "")
        for number, ancestor in enumerate(ancestors):
            entries = self._ancestor_entries(volume, ancestor, height=len(ancestors) - number)
            context = replace(context, address=ancestor, path=printable(public(ancestor)))
            context = self.with_claims(self.entered(context, entries), entries)
        path = printable(public(address))
        context = replace(context, address=address, path=path)
        if context.dated:
            return context
        return replace(context, campaign=path.rpartition("/")[2] or "root", top=path.rstrip("/"))

    def entered(self, context: FolderContext, entries: Sequence[Entry]) -> FolderContext:
        """Return the context with the campaign and the settings that the folder itself gives."""
        files = {plain_name(entry.name) for entry in entries if entry.kind == "file"}
        context = self._with_campaign(context, files)
        if (outputs := outputs_of_errors(files)) or context.outputs:
            context = replace(context, outputs=outputs)
        if settings.FILE_NAME not in files:
            return context
        address = f"{context.address}/{settings.FILE_NAME}"
        where = printable(context.volume.uri(address))
        data = self._read(context.volume, address)
        if data is None:
            raise PerflakeError(f"{where} cannot be read, or is over {limits.size(limits.SETTINGS_BYTES)}.")
        return replace(context, tomls=(*context.tomls, (context.path, settings.read_toml(data, where))))

    def with_claims(self, context: FolderContext, entries: Sequence[Entry]) -> FolderContext:
        """Return the context with the built-in layouts that claim the folder."""
        files = [plain_name(printable(entry.name)) for entry in entries if entry.kind == "file"]
        folders = [printable(entry.name) for entry in entries if entry.kind == "folder"]
        folder = Folder(context.path, files, folders, partial(self._read_below, context), context.in_sweep)
        # Below a run's folder, a run.json is the program's own.
        asked = [tree for tree in trees.load() if not (context.in_run and tree.name == "launched")]
        # A run's links lead to its inputs, unless the whole copy is made of links.
        if context.in_sweep and any(entry.name == RUN_FILE and entry.target is None for entry in entries):
            context = replace(context, in_run=True)
        claims = [(tree, folder) for tree in asked if tree.claims(folder)]
        if not claims:
            return context
        claims = sorted([*claims, *context.claims], key=lambda claim: trees.load().index(claim[0]))
        return replace(context, claims=tuple(claims))

    def _ancestor_entries(self, volume: Volume, address: str, height: int) -> list[Entry]:
        if height <= _LISTED_ANCESTORS and isinstance(volume, LocalVolume):
            try:
                return volume.names(address)
            except OSError:
                return []
        wanted = (CAMPAIGN_FILE, settings.FILE_NAME)
        return [Entry(name, "file") for name in wanted if self._read(volume, f"{address}/{name}") is not None]

    def _with_campaign(self, context: FolderContext, files: set[str]) -> FolderContext:
        name = context.path.rpartition("/")[2]
        if CAMPAIGN_FILE in files:
            with suppress(msgspec.MsgspecError):  # a damaged marker leaves the folder's own name
                marker = clean(self._read_below(context, CAMPAIGN_FILE) or b"")
                name = msgspec.json.decode(marker, type=CampaignRecord).campaign or name
            return replace(context, campaign=name, top=context.path, dated=True, in_sweep=True)
        if context.in_sweep:
            return context
        if RUN_FILE in files and (run := self._stray_run(context)):
            top = f"/{printable(run.campaign)}"
            path = f"{top}/{printable(run.folder or '')}"
            return replace(context, path=path, campaign=run.campaign, top=top, dated=True, in_sweep=True)
        if stated_time(name, whole=True):
            return replace(context, campaign=name, top=context.path, dated=True)
        return context

    def _stray_run(self, context: FolderContext) -> RunRecord | None:
        """Return the record of a run that was copied without its campaign's marker."""
        try:
            run = msgspec.json.decode(self._read_below(context, RUN_FILE) or b"", type=RunRecord)
        except (msgspec.MsgspecError, RecursionError):
            return None
        return run if run.campaign and run.folder else None

    def _read_below(self, context: FolderContext, path: str) -> bytes | None:
        address = f"{context.address}/{path}"
        if ".." in path:
            address = posixpath.normpath(address)
        return self._read(context.volume, address)


def _read_small(volume: Volume, address: str) -> bytes | None:
    """Return the bytes of a settings file, or None if it is missing, unreadable or too large."""
    with suppress(OSError):
        entry = volume.entry(address)
        if entry.kind == "file" and entry.size <= limits.SETTINGS_BYTES:
            with volume.open(address) as file:
                return file.read()
    return None
