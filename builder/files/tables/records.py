"""Tables whose rows name their own cells: JSON Lines, a JSON list, and Parquet."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from ...core.errors import CxrAlignError
from ...core.limits import require_size
from ..reading import read_bytes, read_text
from .header import Content, Layouts, Row, key, require_rows

_JSON_REMEDY = "It should hold one object a line, or one list of objects; mend it, or copy it again if it was cut off."


def read_json(path: Path, _layouts: Layouts) -> Content:
    text = read_text(path)
    values: Iterable[tuple[str, object]]
    if text.lstrip().startswith("["):
        values = ((f"entry {number}", value) for number, value in enumerate(_listed(path, text), 1))
    else:
        require_rows(sum(1 for _ in re.finditer(r"(?m)^\s*+\S", text)), path)
        lines = enumerate(io.StringIO(text, newline=None), 1)
        values = ((f"line {number}", _parsed(line)) for number, line in lines if line.strip())
    return from_records(_objects(path, values))


def from_records(records: Iterable[tuple[str, Mapping[Any, object]]]) -> Content:
    """Of rows with their places. A name that a row lacks is an empty cell."""
    header: dict[str, str] = {}
    rows = []
    for place, record in records:
        require_rows(len(rows) + 1, "The table")
        header.update({key(str(name)): str(name) for name in record})
        rows.append((place, {key(str(name)): value for name, value in record.items()}))
    return list(header.values()), ((place, [row.get(name) for name in header]) for place, row in rows)


def _objects(path: Path, values: Iterable[tuple[str, object]]) -> Iterator[tuple[str, Mapping[Any, object]]]:
    for place, value in values:
        if not isinstance(value, dict):
            raise CxrAlignError(f"{path}, {place} is not a whole JSON object. {_JSON_REMEDY}")
        yield place, value


def _listed(path: Path, text: str) -> list[object]:
    try:
        return list(json.loads(text))
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
    except (ValueError, RecursionError):
        cause = "is nested too deeply or holds a huge number"
    raise CxrAlignError(f"{path} {cause}. {_JSON_REMEDY}")


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def read_parquet(path: Path, _layouts: Layouts) -> Content:
    data = read_bytes(path)
    with _as_parquet(path):
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        require_rows(file.metadata.num_rows, path)
        require_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)), path)
    return file.schema_arrow.names, _parquet_rows(path, file)


def _parquet_rows(path: Path, file: pyarrow.parquet.ParquetFile) -> Iterator[Row]:
    numbers = count(1)
    with _as_parquet(path):
        size = 0
        for batch in file.iter_batches(256):  # a value that repeats is stored once, so only reading shows the size
            require_size(size := size + batch.nbytes, path)
        for batch in file.iter_batches(256):
            yield from ((f"row {next(numbers)}", list(record.values())) for record in batch.to_pylist())


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError):
        raise CxrAlignError(f"{path} is cut off or is not a Parquet file. Write or download it again.") from None
