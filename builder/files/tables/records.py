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
    if text.lstrip().startswith("["):
        return from_records(path, ((f"entry {n}", entry) for n, entry in enumerate(_parsed(text, path, "list"), 1)))
    require_rows(sum(1 for _ in re.finditer(r"(?m)^\s*+\S", text)), path)
    lines = ((f"line {n}", line) for n, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip())
    return from_records(path, ((place, _parsed(line, f"{path}, {place}", "object")) for place, line in lines))


def from_records(where: object, records: Iterable[tuple[str, object]]) -> Content:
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
