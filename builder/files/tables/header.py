"""Column names in any case and spacing, telling the header from a title above it, and the limit on rows."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ...core.errors import CxrAlignError
from ...core.limits import MOST_ROWS

HEADER_WITHIN = 30  # rows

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


def is_too_many(rows: int) -> bool:
    return rows > MOST_ROWS


def require_rows(number: int, where: object) -> None:
    if is_too_many(number):
        raise CxrAlignError(f"{where} has more than {MOST_ROWS:,} rows, our limit. Divide it.")
