"""The record that a module of this folder gives, as `KIND`, to add a source of reports.

Its reader gives each report as a `core.reports.Report`. `openi.py` is an example with both a table and files.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import CxrAlignError
from ..core.reports import Report
from ..files.tables import Table
from ..text.lexicon import Lexicon, lexicon_named
from .label_names import ImageLabels

File = tuple[str, bytes]  # its path, with forward slashes and at least its own folder, and its content


@dataclass(frozen=True)
class Columns:
    """The names that the user gave."""

    id: str | None = None
    text: str | None = None
    image: str | None = None
    patient: str | None = None
    view: str | None = None

    def __post_init__(self) -> None:
        for name, column in vars(self).items():
            if not isinstance(column, str | None):
                raise CxrAlignError(f"{name}_column must be a column's name, not {column!r}.")


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    columns: Columns = field(default_factory=Columns)
    need_images: bool = True  # without it, no report is matched to an image, or left out for want of one
    split: str | None = None  # a reader only gives each report its split; `read_source` leaves the others out
    metadata: Path | None = None
    split_table: Path | None = None
    keep: Sequence[str] = ()  # columns for `Report.columns`
    lexicon: Lexicon = field(default_factory=lexicon_named)


@dataclass(frozen=True)
class Found:
    """What a reader returns."""

    reports: Sequence[Report]
    also_read: Sequence[Path] = ()  # other files, whose digests belong in the provenance
    roles: Mapping[str, str] = field(default_factory=dict)  # the column that served each
    labels: Mapping[str, ImageLabels] = field(default_factory=dict)  # by id, where there are no texts
    kind: "Kind | None" = None  # where only the content shows whose it is


@dataclass(frozen=True)
class AsTable:
    """A source that comes as a table is known by its columns."""

    columns: Sequence[str]
    read: Callable[[Table, Request], Found]


@dataclass(frozen=True)
class AsFiles:
    """A source with a file for each report, loose or in an archive.

    The patterns are regular expressions, and match whole names in any case.
    """

    names: str
    read: Callable[[Path, Iterator[File], Request], Found]  # the path that the user named, and the files there
    marker: bytes = b""  # in its files, where their names alone could be anyone's
    folders: str = ""  # those that unpacking puts above the reports, besides `files` and `reports`
    subfolders: str = ""  # those, up to two deep, among which the reports are divided
    hint: str = ""  # for a user who names a folder with no reports


@dataclass(frozen=True)
class Kind:
    name: str  # the top key of cxr-align.json
    title: str  # for messages
    terms: str | Sequence[str]  # of use; or entries of files/terms.toml, where the first gives them and each is cited
    table: AsTable | None = None
    files: AsFiles | None = None
    published_as: Sequence[str] = ()  # patterns, best first: such a file is read in place of the folder that holds it
    takes: Sequence[str] = ()  # which of `columns`, `split`, `metadata` and `split_table` it heeds
