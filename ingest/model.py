"""The records that the steps of an ingest hand to each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Any, Literal, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from perflake.errors import PerflakeError
from perflake.ingest.read.compression import plain_name
from perflake.ingest.read.content import Content
from perflake.ingest.settings import NOTHING, Given
from perflake.schema import Source
from perflake.transforms.labels import first_match


class Entry(NamedTuple):
    """A line of a folder's listing."""

    name: str
    kind: Literal["file", "folder", "other"]
    size: int = 0
    modified_us: int = 0
    target: str | None = None  # where a link leads
    stamp: int = 0  # differs once the file may have been written, whatever time the writer gave it


class Volume(Protocol):
    """A disk, a bucket or an archive. Addresses are separated by `/`, and every failure is an OSError."""

    def entry(self, address: str) -> Entry: ...
    def entries(self, folder: str) -> list[Entry]: ...
    def open(self, address: str) -> IO[bytes]: ...
    def uri(self, address: str) -> str: ...


@dataclass(slots=True)
class Place:
    """What a built-in layout knows about a file from its path. It is stored with the file, for rebuilds."""

    group: str  # files with equal values, in one claimed folder, are a group
    labels: dict[str, str] = field(default_factory=dict)  # weaker than the file's content
    job: str | None = None  # where a group holds several jobs: only the runs of one job are joined
    slot: str | None = None  # files of a group with equal slots describe the same run
    rank: int | None = None  # the file is this rank's own log
    faults_only: bool = False  # it repeats another rank's figures, so only its faults are read
    label: str | None = None  # its first line is the value of this label, for the whole group
    record: bool = False  # it is the run.json of its group
    settings: bool = False  # it holds no results, and is only kept
    metrics: Mapping[str, Any] = field(default_factory=dict)  # stdout rules, as in perflake.toml


NO_PLACE = Place("")


class Home(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Where a file belongs unless the user names its campaign."""

    campaign: str
    group: str
    dated: bool  # the campaign is a sweep's or a timestamp's folder, not merely the one named

    def prefix(self, campaign: str) -> str:
        """Return what goes before a path in a campaign. Sweeps put under one name have equal paths."""
        if self.dated and campaign != self.campaign:
            return f"{self.campaign}/"
        return ""


class Settings(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What is stored with each file. With the bytes of a group's files, it is enough to parse them again."""

    seen_as: str = ""  # the absolute path that layouts are matched against
    place: Place | None = None
    toml: Given = NOTHING
    flags: Given = NOTHING
    plugins: tuple[str, ...] = ()
    home: Home | None = None
    inferred: Given = NOTHING
    no_infer: bool = False
    labelled_as: str = ""  # the path that inference sees, if the file was moved into a subfolder
    copy_of: tuple[str, str] | None = None  # the campaign and path of the file that has its runs
    output: str = ""  # the name of its job's stdout, if it is a stderr whose own name does not show that
    earlier: bool = False  # it was overwritten, and keeps the labels that it had then

    @property
    def stated(self) -> Given:
        """What the user says about the file."""
        return self.flags.over(self.toml)

    @property
    def given(self) -> Given:
        return self.stated.over(self.inferred)

    @property
    def is_inferable(self) -> bool:
        """Whether inference may label the file. A run record or a built-in layout leaves it nothing to do."""
        return self.place is None and not (self.no_infer or self.copy_of or self.earlier)

    def named_campaign(self) -> str | None:
        """Return the campaign that the user has named for the file, by a label or a layout."""
        for given in (self.flags, self.toml):
            if "campaign" in given.labels:
                return given.labels["campaign"] or None
            if any("campaign" in layout for layout in given.layouts):
                match = first_match(given.layouts, plain_name(self.seen_as), self.seen_as)
                if match and "campaign" in match.labels:
                    return match.labels["campaign"]
        return None


_SETTINGS_DECODER = msgspec.json.Decoder(Settings)


def encode_settings(settings: Settings) -> str:
    """Return the JSON of `sources.settings`."""
    # msgspec leaves out only the default object itself, and a copy from another process is merely equal.
    for name in ("toml", "flags", "inferred"):
        given = getattr(settings, name)
        if given is not NOTHING and given == NOTHING:
            settings = replace(settings, **{name: NOTHING})
    return msgspec.json.encode(settings).decode()


def decode_settings(text: str | None) -> Settings:
    try:
        return _SETTINGS_DECODER.decode(text or "{}")
    except msgspec.MsgspecError as error:
        raise PerflakeError(f"the settings stored with a source cannot be read ({error}).") from error


class Options(NamedTuple):
    """What one ingest is told, for all of its files."""

    flags: Given = NOTHING
    plugins: tuple[str, ...] = ()
    infer: bool | None = None  # None infers, except for the files that were ingested without it
    reparse: bool = False  # also parse the files that have not changed


class Refusal(NamedTuple):
    """Why a file that was listed is not to be opened."""

    status: str
    reason: str


class InputFile(msgspec.Struct, frozen=True, gc=False):
    """A file that was found, or one that is only in the lake and belongs with those found."""

    campaign: str
    path: str  # below the campaign's folder
    settings: Settings
    group: str = ""  # equal for the files of a campaign that are parsed together
    uri: str = ""
    size: int = 0
    modified_us: int = 0
    stamp: int = 0
    claimed_at: str | None = None  # the folder whose built-in layout gives it its group
    volume: Volume | None = None  # None where the file is only in the lake
    address: str = ""
    has_toml: bool = False  # a perflake.toml lies above it, so the stored one no longer holds
    refusal: Refusal | None = None
    known: Source | None = None  # its row in the lake
    unchanged: bool = False  # the listing shows it as that row does, so it need not be opened

    @classmethod
    def from_lake(cls, source: Source, settings: Settings) -> "InputFile":
        return cls(
            campaign=source.campaign,
            path=source.path,
            settings=settings,
            uri=source.uri,
            size=source.size_bytes,
            modified_us=source.modified_at,
            stamp=source.stamp or 0,
            known=source,
            unchanged=True,
        )

    @property
    def place(self) -> Place:
        return self.settings.place or NO_PLACE

    def with_settings(self, **changes: Any) -> "InputFile":
        return replace(self, settings=replace(self.settings, **changes))

    def is_listed_as(self, source: Source) -> bool:
        """Whether the listing shows the file just as it was when that row was written."""
        listed = self.uri, self.size, self.modified_us, self.stamp
        return listed == (source.uri, source.size_bytes, source.modified_at, source.stamp)

    def open(self) -> IO[bytes]:
        assert self.volume is not None
        return self.volume.open(self.address)


class Group(NamedTuple):
    """Files that are parsed, skipped and replaced together, such as a job's stdout and stderr."""

    campaign: str
    group_id: int
    files: list[InputFile]
    reparse: bool = False  # its settings changed, or a rebuild was asked for
    versions: tuple[Source, ...] = ()  # the rows of what its files held before they were overwritten
    next_version: str = ""  # the campaign for its runs, if they turn out to be overwritten now

    def known(self) -> list[Source]:
        """Return the rows that the lake has of its files."""
        return [file.known for file in self.files if file.known]

    def campaigns(self) -> set[str]:
        """Return its campaign and, where it is being renamed, the former one."""
        return {self.campaign, *(source.campaign for source in self.known())}


FileChange = Literal["new", "unchanged", "replaced", "refused"]
ParseMode = Literal["all", "no_tables", "faults_only", "nothing"]


class ReadFile(msgspec.Struct):
    """A file with its content, and how that compares with what the lake has."""

    file: InputFile
    change: FileChange = "unchanged"
    content: Content | None = None
    from_lake: bool = False  # the lake's version of it stands
    moved: bool = False  # that version stands, but the file's place or time is to be noted
    twin: bool = False  # another file of its group holds the same text
    status: str | None = None  # set where the verdict needs no parser
    note: str = ""

    @property
    def mode(self) -> ParseMode:
        """Which formats are tried on it."""
        place = self.file.place
        if self.content is None or self.twin or place.settings or place.label or place.record:
            return "nothing"
        if self.file.settings.copy_of or self.file.settings.given.ignore:
            return "nothing"
        if place.faults_only:
            return "faults_only"
        if (place.slot or place.job) and not self.file.settings.given.columns:
            return "no_tables"  # a run's own data is no table of results
        return "all"


ReadGroup = tuple[Group, list[ReadFile]]
