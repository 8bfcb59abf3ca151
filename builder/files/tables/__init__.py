"""The one reader for every table, and the one CSV writer.

Every cell is text, so `007` keeps its zeros and a report that reads "None" stays a report.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import CxrAlignError
from ...core.limits import MOST_ROWS
from .header import Row, holds, key
from .records import read_json, read_parquet
from .separated import read_separated
from .workbook import read_workbook

READERS = {
    **dict.fromkeys((".csv", ".tsv"), read_separated),  # and any other ending
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".tgz", ".tar", ".xml")
_COLUMN_NAME = re.compile(r"(?!.*\d{3})([^\W\d][\w-]{0,39})?")


@dataclass(frozen=True)
class Table:
    path: Path
    header: Sequence[str]
    _rows: Iterator[Row]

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
            try:
                yield place, [cell_text(value) for value in values]
            except (TypeError, UnicodeError):
                raise CxrAlignError(
                    f"{self.path}, {place}: a cell is not plain text or a number. Store each value as text."
                ) from None


def read_table(path: Path, *layouts: Sequence[str], remedy: str) -> Table:
    """Open a table that has all the columns of one of `layouts`. The first layout is the one that errors name."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in _UNREAD:
        raise CxrAlignError(f"{path}: {ending} files can't be read. Use CSV, TSV, JSON Lines, Parquet or .xlsx.")
    table = Table(path, *READERS.get(ending, read_separated)(path, layouts))
    if not any(table.has(*layout) for layout in layouts):
        lacking = " or ".join(repr(column) for column in layouts[0] if not table.has(column))
        # Without a header the first row is report text, which no message may hold.
        looks_named = any(map(table.has, layouts[0])) or all(map(_COLUMN_NAME.fullmatch, table.header))
        found = f"Its columns are: {', '.join(filter(None, table.header))}." if looks_named else "Has it a header row?"
        raise CxrAlignError(f"{path} has no column {lacking}. {found} {remedy}")
    return table


def cell_text(value: object) -> str:
    """A JSON or Parquet value as text. pandas writes gaps as NaN, and ids beside them as 123.0."""
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a surrogate pair, which nothing downstream can store
        return value.strip()
    if isinstance(value, list | tuple | dict | bytes | bool):
        raise TypeError
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def inert(cell: str) -> str:
    """The cell as a spreadsheet will keep it text: what would start a formula gets a `'`."""
    return f"'{cell}" if cell.startswith(tuple("=+-@")) else cell


def csv_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    """A CSV whose first column, the id, is `inert`."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerows([inert(first), *rest] for first, *rest in rows)
    return out.getvalue().encode()
