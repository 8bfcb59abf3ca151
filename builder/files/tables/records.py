"""Tables whose rows name their own cells: JSON, Parquet, a list of dicts, a `DataFrame` and a `Dataset`."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import datasets
import pandas
import pyarrow
import pyarrow.parquet

from ...core.errors import CxrAlignError
from ...core.limits import require_size
from ..reading import read_bytes, read_text
from .header import Content, Layouts, key, require_rows, require_rows_on_disk

Rows: TypeAlias = Iterable[Mapping[str, Any]] | pandas.DataFrame | datasets.Dataset

_JSON_REMEDY = "It should hold one object a line, or one list of objects; mend it, or copy it again if it was cut off."


def read_json(path: Path, _layouts: Layouts) -> Content:
    require_rows_on_disk(path, is_csv=False)
    text = read_text(path)
    if text.lstrip().startswith("["):
        return _from_records(path, _numbered(_parsed(text, path, "list"), "entry", 1))
    lines = ((f"line {n}", line) for n, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip())
    return _from_records(path, ((place, _parsed(line, f"{path}, {place}", "object")) for place, line in lines))


def _from_records(where: object, records: Iterable[tuple[str, object]]) -> Content:
    """Of rows with their places. A name that a row lacks is an empty cell."""
    header: dict[str, str] = {}
    rows: list[tuple[str, dict[str, object]]] = []
    for place, record in records:
        require_rows(len(rows) + 1, where)
        if not isinstance(record, Mapping):
            kind, example = type(record).__name__, '{"id": "1", "report": "..."}'
            raise CxrAlignError(f"{where}, {place} is {kind}. Give each row as names with values, such as {example}.")
        header.update({key(str(name)): str(name) for name in record})
        rows.append((place, {key(str(name)): value for name, value in record.items()}))
    if not rows:
        raise CxrAlignError(f"{where} is empty. Give at least one row.")
    return list(header.values()), ((place, [row.get(name) for name in header]) for place, row in rows)


def _parsed(text: str, where: object, kind: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}" if kind == "list" else f"column {error.colno}"
    except (ValueError, RecursionError):
        cause = "its depth or a huge number"
    raise CxrAlignError(f"{where} is not a whole JSON {kind}: see {cause}. {_JSON_REMEDY}")


def read_parquet(path: Path, _layouts: Layouts) -> Content:
    data = read_bytes(path)
    with _as_parquet(path):
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        require_rows(file.metadata.num_rows, path)
        require_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)), path)
        size = 0
        for batch in file.iter_batches(256):  # a value that repeats is stored once, so only reading shows the size
            require_size(size := size + batch.nbytes, path)
    return file.schema_arrow.names, _numbered(_parquet_rows(path, file), "row", 1)


def _parquet_rows(path: Path, file: pyarrow.parquet.ParquetFile) -> Iterator[list[object]]:
    with _as_parquet(path):
        yield from (list(record.values()) for batch in file.iter_batches(256) for record in batch.to_pylist())


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError):
        raise CxrAlignError(f"{path} is cut off or is not a Parquet file. Write or download it again.") from None


def read_rows(rows: Rows) -> tuple[str, Content]:
    """What messages call the table, and its content. Rows are counted from 0, as Python counts them."""
    require_rows(len(rows) if isinstance(rows, Sized) else 0, "reports")
    if isinstance(rows, pandas.DataFrame):
        levels = [name for name in rows.index.names if name is not None and name not in rows.columns]
        frame = rows.reset_index(levels) if levels else rows  # a named index counts as columns
        return "The DataFrame", (list(map(str, frame.columns)), _numbered(frame.itertuples(index=False, name=None)))
    if isinstance(rows, datasets.Dataset | datasets.IterableDataset):
        return "The Dataset", _from_records("The Dataset", _numbered(_stored_rows(rows)))
    if isinstance(rows, datasets.DatasetDict | datasets.IterableDatasetDict):
        raise CxrAlignError(f"reports holds the splits {', '.join(map(str, rows))}. Give one of them.")
    if isinstance(rows, Mapping | bytes) or not isinstance(rows, Iterable):
        raise CxrAlignError(
            f"reports must be a path, a list of dicts, a DataFrame or a Dataset, not {type(rows).__name__}."
        )
    return "The list", _from_records("The list", _numbered(rows))


def _numbered(rows: Iterable[Any], noun: str = "row", first: int = 0) -> Iterator[tuple[str, Any]]:
    return ((f"{noun} {number}", row) for number, row in enumerate(rows, first))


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
