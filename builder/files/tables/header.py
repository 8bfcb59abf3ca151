"""Column names in any case and spacing, and telling the header from a title above it."""

import re
from collections.abc import Iterator, Sequence

HEADER_WITHIN = 30  # rows

Layouts = Sequence[Sequence[str]]  # sets of columns, of which a table needs one
Row = tuple[str, Sequence[object]]  # where the row is ("line 7"), and its cells
Content = tuple[Sequence[str], Iterator[Row]]  # the header, and the rows below it


def key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).lower()


def holds(header: Sequence[str], columns: Sequence[str]) -> bool:
    return set(map(key, columns)) <= set(map(key, header))


def fit(cells: Sequence[str], layouts: Layouts) -> tuple[bool, int]:
    """Higher for a row that is more likely the header. The first part says whether it has all that is needed."""
    return any(holds(cells, layout) for layout in layouts), sum(holds(cells, [column]) for column in layouts[0])
