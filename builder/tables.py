"""The one reader for every table (CSV, TSV, JSON Lines, Parquet), and the one CSV writer.

Every cell is text, so `007` keeps its zeros and a report that reads "None" stays a report.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow
import pyarrow.parquet

from .errors import CxrAlignError
from .files import read_bytes, read_text

_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 30  # rows; a title or notes may stand above the header
_COLUMN_NAME = re.compile(r"(?!.*\d{3})([^\W\d][\w-]{0,39})?")

Row = tuple[str, Sequence[object]]  # where the row is ("line 7"), and its cells


@dataclass(frozen=True)
class Table:
    path: Path
    header: Sequence[str]
    _rows: Iterator[Row]

    def has(self, *columns: str) -> bool:
        return _holds(self.header, columns)

    def rows(self, *columns: str) -> Iterator[tuple[str, list[str]]]:
        """Each row's place and its cells in `columns`; an absent column reads as empty. A table is read once."""
        keys = [_key(name) for name in self.header]
        for column in columns:
            if keys.count(_key(column)) > 1:
                raise CxrAlignError(f"{self.path} has two columns named {column!r}. Rename one.")
        indexes = [keys.index(_key(column)) if self.has(column) else None for column in columns]
        for place, cells in self._rows:
            values = [cells[index] if index is not None and index < len(cells) else "" for index in indexes]
            try:
                yield place, [cell_text(value) for value in values]
            except (TypeError, UnicodeError):
                raise CxrAlignError(
                    f"{self.path}, {place}: a cell is not plain text or a number. Store each value as text."
                ) from None


def read_table(path: Path, *layouts: Sequence[str], remedy: str) -> Table:
    """Open a table that has all the columns of one of `layouts`. The first layout is the one that errors name."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if unread := suffixes & {".xlsx", ".xls", ".zip", ".tgz", ".tar", ".xml"}:
        raise CxrAlignError(f"{path}: {min(unread)} files can't be read. Use CSV, TSV, JSON Lines or Parquet.")
    if suffixes & {".parquet", ".pq"}:
        table = _parquet(path)
    else:
        text = read_text(path)
        is_json = suffixes & {".jsonl", ".ndjson", ".json"}
        table = _json_lines(path, text) if is_json else _separated(path, text, layouts)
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


def csv_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    """A CSV whose first column, the id, stays text in a spreadsheet: what would start a formula gets a `'`."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerows([f"'{first}" if first.startswith(tuple("=+-@")) else first, *rest] for first, *rest in rows)
    return out.getvalue().encode()


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).lower()


def _holds(header: Sequence[str], columns: Sequence[str]) -> bool:
    return set(map(_key, columns)) <= set(map(_key, header))


def _parquet(path: Path) -> Table:
    try:
        table = pyarrow.parquet.read_table(pyarrow.BufferReader(read_bytes(path)))
    except (pyarrow.ArrowException, OSError):
        raise CxrAlignError(f"{path} is cut off or is not a Parquet file. Write or download it again.") from None
    records = (list(record.values()) for batch in table.to_batches(1024) for record in batch.to_pylist())
    return Table(path, table.column_names, ((f"row {number}", cells) for number, cells in enumerate(records, 1)))


def _json_lines(path: Path, text: str) -> Table:
    records: list[tuple[str, dict[str, object]]] = []
    header: dict[str, str] = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise CxrAlignError(
                f"{path}, line {number} is not a whole JSON object. JSON Lines holds one object a line; "
                "mend the line, or copy the file again if it was cut off."
            )
        header.update({_key(name): name for name in record})
        records.append((f"line {number}", {_key(name): value for name, value in record.items()}))
    return Table(path, list(header.values()), ((place, [row.get(key) for key in header]) for place, row in records))


def _separated(path: Path, text: str, layouts: Sequence[Sequence[str]]) -> Table:
    """The separator and the header row are those under which the wanted columns appear."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    opening = list(islice(io.StringIO(text[:1_000_000], newline=None), _HEADER_WITHIN))
    candidates = [
        (next(csv.reader([line], delimiter=separator, skipinitialspace=True)), separator, number)
        for number, line in enumerate(opening)
        for separator in _SEPARATORS
    ]

    def fit(candidate: tuple[list[str], str, int]) -> tuple[bool, int, int, int]:
        cells, _, number = candidate
        whole = any(_holds(cells, layout) for layout in layouts)
        return whole, sum(_holds(cells, [column]) for column in layouts[0]), -number, len(cells)

    header, separator, number = max(candidates, key=fit)
    return Table(path, header, _separated_rows(path, text.encode(), separator, skip=number + 1, width=len(header)))


def _separated_rows(path: Path, data: bytes, separator: str, skip: int, width: int) -> Iterator[Row]:
    lines = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), skip, None)  # StringIO takes four bytes a character
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start, short_row = skip + 1, None
    try:
        for cells in reader:
            place, start = f"line {start}", skip + reader.line_num + 1
            if len(cells) > width and "".join(cells[width:]).strip():
                raise CxrAlignError(
                    f"{path}, {place} has {len(cells)} cells under a header of {width}. "
                    f"Put double quotes around text that holds {separator!r}."
                )
            if any(map(str.strip, cells)):
                if len(cells) == 1 < width:
                    raise CxrAlignError(
                        f"{path}, {place} has one cell under a header of {width}. Put double quotes around text "
                        "that holds a line break, and delete notes below the table. Or the file was cut off."
                    )
                short_row = place if len(cells) < width else None
                yield place, cells
    except csv.Error:
        raise CxrAlignError(
            f"{path}, line {start}: a quoted cell does not end properly. Double each quote inside it, "
            "or copy the file again if it was cut off."
        ) from None
    if short_row and not data.endswith((b"\n", b"\r")):
        raise CxrAlignError(f"{path} is cut off in {short_row}. Copy or download it again.")
