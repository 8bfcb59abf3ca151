"""Tables that a program hands over: a list of dicts, a pandas `DataFrame` or a `datasets.Dataset`."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any, TypeAlias, TypeVar

import datasets
import pandas

from ...core.errors import CxrAlignError
from .header import Content, require_rows
from .records import from_records

Rows: TypeAlias = Iterable[Mapping[str, Any]] | pandas.DataFrame | datasets.Dataset
Item = TypeVar("Item")


def read_rows(rows: Rows) -> tuple[str, Content]:
    """What messages call the table, and its content. Rows are counted from 0, as Python counts them."""
    require_rows(len(rows) if isinstance(rows, Sized) else 0, "reports")
    if isinstance(rows, pandas.DataFrame):
        return "The DataFrame", _frame(rows)
    if isinstance(rows, datasets.Dataset | datasets.IterableDataset):
        return "The Dataset", from_records("The Dataset", _numbered(_stored_rows(rows)))
    if isinstance(rows, datasets.DatasetDict | datasets.IterableDatasetDict):
        raise CxrAlignError(f"reports holds the splits {', '.join(map(str, rows))}. Give one of them.")
    if isinstance(rows, Mapping | bytes) or not isinstance(rows, Iterable):
        raise CxrAlignError(
            f"reports must be a path, a list of dicts, a DataFrame or a Dataset, not {type(rows).__name__}."
        )
    return "The list", from_records("The list", _numbered(rows))


def _numbered(rows: Iterable[Item]) -> Iterator[tuple[str, Item]]:
    return ((f"row {number}", row) for number, row in enumerate(rows))


def _frame(frame: pandas.DataFrame) -> Content:
    """A named index counts as columns."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    return list(map(str, frame.columns)), _numbered(frame.itertuples(index=False, name=None))


def _stored_rows(rows: datasets.Dataset | datasets.IterableDataset) -> Iterator[dict[str, object]]:
    """Whatever its format, and with no image decoded. A class label is its name, in a list too."""
    kinds = {column: getattr(kind, "feature", kind) for column, kind in (rows.features or {}).items()}
    names = {
        column: dict(enumerate(own.names)) for column, own in kinds.items() if isinstance(own, datasets.ClassLabel)
    }
    for batch in rows.with_format("arrow").iter(256):
        for row in batch.to_pylist():
            for column, own in names.items():
                row[column] = list(map(own.get, cell)) if isinstance(cell := row[column], list) else own.get(cell)
            # An embedded image is not kept in memory.
            yield {column: {} if isinstance(cell, dict) else cell for column, cell in row.items()}
