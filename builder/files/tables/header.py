"""Column names in any case and spacing, telling the header from a title above it, and the limit on rows."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...core.errors import CxrAlignError
from ...core.limits import MOST_ROWS, require_size

HEADER_WITHIN = 30  # rows
_PIECE = 2**20  # characters
_CSV_ROW = re.compile(r"\n[ \t,;|\0]*+[^\n]")
_JSON_ROW = re.compile(r'\n[^\n{"]*+\{')

Column = str | tuple[str, ...]  # its name, or the names of which one will do, the usual one first
Layout = Sequence[Column]
Layouts = Sequence[Layout]  # a table needs one of them
Row = tuple[str, Sequence[object]]  # where the row is ("line 7"), and its cells
Content = tuple[Sequence[str], Iterator[Row]]  # the header, and the rows below it


@lru_cache(4096)
def key(name: str) -> str:
    return re.sub(r"[\s_.-]+", "", name).lower()


def spellings(column: Column) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def holds(header: Sequence[str], columns: Layout) -> bool:
    keys = set(map(key, header))
    return not any(keys.isdisjoint(map(key, spellings(column))) for column in columns)


def fit(cells: Sequence[str], layouts: Layouts) -> tuple[bool, int]:
    """Higher for a row that is more likely the header. The first part says whether it has all that is needed."""
    wanted = {key(name) for layout in layouts for column in layout for name in spellings(column)}
    return any(holds(cells, layout) for layout in layouts), len(wanted.intersection(map(key, cells)))


def require_rows(number: int, where: object) -> None:
    if number > MOST_ROWS:
        raise CxrAlignError(f"{where} has more than {MOST_ROWS:,} rows, our limit. Divide it.")


def require_rows_on_disk(path: Path, is_csv: bool) -> None:
    """Counts a text file's rows piece by piece, since long ones would fill the memory. Reading names other faults."""
    opened, row = gzip.open if path.suffix.lower() == ".gz" else open, _CSV_ROW if is_csv else _JSON_ROW
    rows = size = quotes = 0
    if path.is_file():
        with suppress(OSError, EOFError, zlib.error), opened(path, "rt", encoding="latin-1") as file:
            while piece := file.read(_PIECE) + file.readline(_PIECE):
                require_size(max(size := size + len(piece), path.stat().st_size), path)
                parts = f"\n{piece}".split('"') if is_csv else [f"\n{piece}"]
                rows += len(row.findall('"'.join(parts[quotes % 2 :: 2])))  # every other part is a quoted cell
                quotes += len(parts) - 1
                require_rows(rows - 1 if is_csv else rows, path)  # less the header
