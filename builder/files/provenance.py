"""`provenance.json`: where a set came from, and how it was made."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from .cases_json import FILE_NAME
from .reading import file_digests
from .stored import read_json

PROVENANCE_FILE = "provenance.json"
FORMAT_VERSION = 2  # of the set. Version 1 has no facts
GENERATOR = "cxr_align"


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    generator: str = GENERATOR
    package_version: str | None = None  # that last wrote the set
    generated_with: str | None = None  # the version that made its texts, where a review wrote it since
    source: str = ""
    terms: str = "unknown"
    citation: str = ""  # BibTeX, where the source gives one
    texts_from: Literal["reports", "labels"] = "reports"
    options: dict[str, Any] = {}  # empty for a set that we reviewed but didn't generate
    inputs: dict[str, str] = {}  # digests, by file name
    reviews: list[dict[str, Any]] = []  # see review_record.py
    outputs: dict[str, str] = {}
    counts: dict[str, int] = {}

    def is_unedited(self, file: Path) -> bool:
        """Whether `file` is, byte for byte, one that the set was written with."""
        return file_digests(file)[file.name] in self.outputs.values()

    def describes(self, file: Path) -> bool:
        """False for another set's cases that only lie beside it."""
        return file.name == FILE_NAME or self.is_unedited(file)


def read_provenance(folder: Path) -> Provenance | None:
    """None if the set has none, as with the published file."""
    path = folder / PROVENANCE_FILE
    remedy = "Restore it, since it holds the data's terms of use."
    return read_json(path, Provenance, range(1, FORMAT_VERSION + 1), remedy) if path.exists() else None
