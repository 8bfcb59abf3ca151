"""The one reader for every table, and the one CSV writer.

Every cell is text, so `007` keeps its zeros and a report that reads "None" stays a report.
"""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ...core.errors import CxrAlignError
from ..reading import file_digests
from .cells import cell_text, inert, list_text, table_text
from .header import Column, Layout, Row, holds, key, require_rows, spellings
from .records import Rows, read_json, read_parquet, read_rows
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


@dataclass
class Table:
    path: Path | str  # a str names a table that is in memory
    header: Sequence[str]
    _rows: Iterator[Row]
    _seen: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    _is_recognised: bool = False

    def has(self, *columns: Column) -> bool:
        return holds(self.header, columns)

    def named(self, *names: str) -> list[str]:
        """Those that it has, as its header spells them."""
        return [own for name in dict.fromkeys(map(key, names)) for own in self.header if key(own) == name]

    def require(self, *layouts: Layout, remedy: str) -> "Table":
        """Refuses it unless it has all the columns of one of `layouts`. The error names the first."""
        if not any(self.has(*layout) for layout in layouts):
            raise self.lacking(layouts[0], remedy)
        self._is_recognised = True
        return self

    def lacking(self, columns: Layout, remedy: str) -> CxrAlignError:
        names = " or ".join(repr(spellings(column)[0]) for column in columns if not self.has(column))
        # Without a header the first row is report text, which no message may hold.
        looks_named = (
            self._is_recognised or any(map(self.has, columns)) or all(map(_COLUMN_NAME.fullmatch, self.header))
        )
        found = f"Its columns are: {', '.join(filter(None, self.header))}." if looks_named else "Has it a header row?"
        return CxrAlignError(f"{self.path} has no column {names}. {found} {remedy}")

    def first_row(self) -> str:
        """Its cells as one text. `rows` still gives it."""
        opening = list(islice(self._rows, 1))
        self._rows = chain(opening, self._rows)
        return " ".join(list_text(cell) for _, cells in opening for cell in cells)

    def rows(self, *columns: str | None, lists: Sequence[str] = ()) -> Iterator[tuple[str, list[str]]]:
        """Each row's place, and its cells in `columns` and then `lists`, where a cell may hold several values.

        An absent column reads as empty. A table is read once.
        """
        wanted = [(column or "", table_text) for column in columns] + [(column, list_text) for column in lists]
        if doubled := [column for column, _ in wanted if column and len(self.named(column)) > 1]:
            raise CxrAlignError(f"{self.path} has two columns named {doubled[0]!r}. Rename one.")
        indexes = {key(name): index for index, name in enumerate(self.header) if key(name)}
        readers = [(column, indexes.get(key(column), math.inf), read) for column, read in wanted]
        for number, (place, cells) in enumerate(self._rows, 1):
            require_rows(number, self.path)
            texts = []
            for column, index, read in readers:
                try:
                    texts.append(read(cells[int(index)]) if index < len(cells) else "")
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


def read_table(path: Path, *layouts: Layout, remedy: str) -> Table:
    """Open a table that has all the columns of one of `layouts`. The first layout is the one that errors name."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in _UNREAD:
        raise CxrAlignError(f"{path}: {ending} files can't be read. Use CSV, TSV, JSON Lines, Parquet or .xlsx.")
    return Table(path, *READERS.get(ending, read_separated)(path, layouts)).require(*layouts, remedy=remedy)


def has_header(path: Path, columns: Sequence[str]) -> bool:
    """Whether the file is a table of just these columns, however a spreadsheet has saved it."""
    try:
        return list(filter(None, read_table(path, columns, remedy="").header)) == list(columns)
    except CxrAlignError:
        return False


def table_of(rows: Rows, *layouts: Layout, remedy: str) -> Table:
    """As `read_table`, for a list of dicts, a `DataFrame` or a `Dataset`."""
    name, content = read_rows(rows)
    return Table(name, *content).require(*layouts, remedy=remedy)


def csv_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    """A CSV whose first column, the id, is `inert`."""
    return "".join(",".join(map(_quoted, [inert(first), *rest])) + "\n" for first, *rest in rows).encode()


def _quoted(cell: object) -> str:
    """`csv.writer` leaves a carriage return, a tab and a semicolon bare, and a spreadsheet may start a cell there."""
    text = "" if cell is None else str(cell)
    return '"' + text.replace('"', '""') + '"' if _BREAKS.search(text) else text
