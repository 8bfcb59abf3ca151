"""What every source gives the pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import CxrAlignError, count, quoted, some, warn


@dataclass(frozen=True, slots=True)
class Report:
    id: str
    text: str
    image: str | None = None  # relative to the image folder; None when images are named after ids
    patient_id: str | None = None
    study_id: str | None = None
    view: str | None = None
    split: str | None = None
    unusable: str | None = None  # why it can't become a case: it has no image, or is in another split
    columns: Mapping[str, str] | None = None  # of the source, that the set keeps


class Ids:
    """Refuses an empty or a repeated id, since every report must be accounted for by its own."""

    def __init__(self, path: Path | str, column: str) -> None:
        self._path, self._column = path, column
        self._places: dict[str, str] = {}

    def checked(self, value: str, place: str) -> str:
        if not value:
            raise CxrAlignError(f"{self._path}, {place}: {self._column!r} is empty. Give every row an id.")
        if "\0" in value:
            raise CxrAlignError(f"{self._path}, {place}: {self._column!r} holds a NUL character. Remove it.")
        if " " in value and value.endswith("."):
            raise CxrAlignError(
                f"{self._path}, {place}: {self._column!r} holds a sentence. Check --id-column, "
                "and put double quotes around text that holds a line break."
            )
        if value.lower().rstrip(":") in ("total", "totals", "grand total"):
            raise CxrAlignError(f"{self._path}, {place} is a row of totals. Delete it.")
        if value in self._places:
            raise CxrAlignError(
                f"{self._path} has a repeated id: {quoted(value)} in {self._places[value]} and {place}. "
                "Keep one row for each id, or name a column that differs in every row with --id-column."
            )
        self._places[value] = place
        return value


def warn_of_unlisted(table: Path, key: str, ids: Sequence[str]) -> None:
    if ids:
        warn(f"{table} has no row for {count(len(ids), 'report')} ({key} {some(ids)}). Check that the table is whole.")
