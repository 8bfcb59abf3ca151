"""CSV and its kin."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...core.errors import CxrAlignError
from ..reading import read_text
from .header import HEADER_WITHIN, Content, Layouts, Row, fit, require_rows_on_disk

_SEPARATORS = ",\t;|"


def read_separated(path: Path, layouts: Layouts) -> Content:
    """The separator and the header row are those under which the wanted columns appear."""
    require_rows_on_disk(path, is_csv=True)
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    opening = list(islice(io.StringIO(text[:1_000_000], newline=None), HEADER_WITHIN))
    candidates = [
        (next(csv.reader([line], delimiter=separator, skipinitialspace=True)), separator, number)
        for number, line in enumerate(opening)
        for separator in _SEPARATORS
    ]
    header, separator, number = max(candidates, key=lambda row: (fit(row[0], layouts), -row[2], len(row[0])))
    return header, _rows(path, text.encode(), separator, skip=number + 1, width=len(header))


def _rows(path: Path, data: bytes, separator: str, skip: int, width: int) -> Iterator[Row]:
    # StringIO would take four bytes a character.
    lines = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), skip, None)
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
