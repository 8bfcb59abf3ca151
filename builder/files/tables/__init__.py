"""The one reader for every table, and the one CSV writer.

Every cell is text, so `007` keeps its zeros and a report that reads "None" stays a report.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import CxrAlignError
from ...core.limits import MOST_ROWS
from ..reading import file_digests
from .cells import cell_text, inert, table_text
from .header import Layouts, Row, holds, key
from .in_memory import Rows, read_rows
from .records import read_json, read_parquet
from .separated import read_separated
from .workbook import read_workbook

__all__ = ["READERS", "Rows", "Table", "cell_text", "csv_bytes", "has_header", "inert", "read_table", "table_of"]

READERS = {
    **dict.fromkeys((".csv", ".tsv"), read_separated),  # and any other ending
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".tgz", ".tar", ".xml")
_BREAKS = re.compile(r'[,;"\t\r\n]')
_COLUMN_NAME = re.compile(r"(?!.*\d{3})([^\W\d][\w-]{0,39})?")


@dataclass(frozen=True)
class Table:
    path: Path | str  # a str names a table that is in memory
    header: Sequence[str]
    _rows: Iterator[Row]
    _seen: "hashlib._Hash" = field(default_factory=hashlib.sha256)

    def has(self, *columns: str) -> bool:
        return holds(self.header, columns)

    def rows(self, *columns: str) -> Iterator[tuple[str, list[str]]]:
        """Each row's place and its cells in `columns`; an absent column reads as empty. A table is read once."""
        keys = [key(name) for name in self.header]
        for column in columns:
            if keys.count(key(column)) > 1:
                raise CxrAlignError(f"{self.path} has two columns named {column!r}. Rename one.")
        indexes = [keys.index(key(column)) if self.has(column) else None for column in columns]
        for number, (place, cells) in enumerate(self._rows):
            if number == MOST_ROWS:
                raise CxrAlignError(f"{self.path} has more than {MOST_ROWS:,} rows, our limit. Divide it.")
            values = [cells[index] if index is not None and index < len(cells) else "" for index in indexes]
            texts = []
            for column, value in zip(columns, values, strict=True):
                try:
                    texts.append(table_text(value))
                except (TypeError, UnicodeError):
                    raise CxrAlignError(
                        f"{self.path}, {place}: a cell is not plain text or a number, in the column {column!r}. "
                        "Store each value as text, and an image as its file's name."
                    ) from None
            if isinstance(self.path, str):
                self._seen.update(json.dumps(texts).encode())
            yield place, texts

    def digests(self) -> dict[str, str]:
        """For the provenance. That of a table in memory is of the cells that `rows` has given."""
        return file_digests(self.path) if isinstance(self.path, Path) else {"rows": f"sha256:{self._seen.hexdigest()}"}


def read_table(path: Path, *layouts: Sequence[str], remedy: str) -> Table:
    """Open a table that has all the columns of one of `layouts`. The first layout is the one that errors name."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in _UNREAD:
        raise CxrAlignError(f"{path}: {ending} files can't be read. Use CSV, TSV, JSON Lines, Parquet or .xlsx.")
    return _checked(Table(path, *READERS.get(ending, read_separated)(path, layouts)), layouts, remedy)


def has_header(path: Path, columns: Sequence[str]) -> bool:
    """Whether the file is a table of just these columns, however a spreadsheet has saved it."""
    try:
        return list(filter(None, read_table(path, columns, remedy="").header)) == list(columns)
    except CxrAlignError:
        return False


def table_of(rows: Rows, *layouts: Sequence[str], remedy: str) -> Table:
    """As `read_table`, for a list of dicts, a `DataFrame` or a `Dataset`."""
    name, content = read_rows(rows)
    return _checked(Table(name, *content), layouts, remedy)


def _checked(table: Table, layouts: Layouts, remedy: str) -> Table:
    if not any(table.has(*layout) for layout in layouts):
        lacking = " or ".join(repr(column) for column in layouts[0] if not table.has(column))
        # Without a header the first row is report text, which no message may hold.
        looks_named = any(map(table.has, layouts[0])) or all(map(_COLUMN_NAME.fullmatch, table.header))
        found = f"Its columns are: {', '.join(filter(None, table.header))}." if looks_named else "Has it a header row?"
        raise CxrAlignError(f"{table.path} has no column {lacking}. {found} {remedy}")
    return table


def csv_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    """A CSV whose first column, the id, is `inert`."""
    return "".join(",".join(map(_quoted, [inert(first), *rest])) + "\n" for first, *rest in rows).encode()


def _quoted(cell: object) -> str:
    """`csv.writer` leaves a carriage return, a tab and a semicolon bare, and a spreadsheet may start a cell there."""
    text = "" if cell is None else str(cell)
    return '"' + text.replace('"', '""') + '"' if _BREAKS.search(text) else text
