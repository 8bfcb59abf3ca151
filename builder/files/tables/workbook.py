"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ...core.errors import CxrAlignError, some
from ...core.limits import require_size
from ..reading import read_bytes
from .header import HEADER_WITHIN, Content, Layouts, Row, fit

_LAST_ROW = 1_048_576  # Excel's


def read_workbook(path: Path, layouts: Layouts) -> Content:
    """The one visible sheet that has the wanted columns. A formula gives the value that was saved with it."""
    import openpyxl  # slow to import, and seldom needed

    data = io.BytesIO(read_bytes(path))
    with _as_workbook(path), warnings.catch_warnings(action="ignore"):  # of styles and the like, which we don't read
        require_size(sum(member.file_size for member in zipfile.ZipFile(data).infolist()), path)
        book = openpyxl.load_workbook(data, read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        headers = [(sheet, *_header(sheet, layouts)) for sheet in sheets]
        sheet, number, header = max(headers, key=lambda found: fit(found[2], layouts))
    if len(fitting := [sheet.title for sheet, _, cells in headers if fit(cells, layouts)[0]]) > 1:
        raise CxrAlignError(f"{path} has such a table on several sheets: {some(fitting)}. Join them, or keep one.")
    return header, _rows(path, sheet, skip=number)


def _header(sheet: Any, layouts: Layouts) -> tuple[int, list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    opening = [[str(_shown(cell) or "") for cell in row] for row in islice(sheet.iter_rows(), HEADER_WITHIN)]

    def likeness(row: tuple[int, list[str]]) -> tuple[tuple[bool, int], int]:
        return fit(row[1], layouts), min(2, sum(map(bool, row[1])))  # a title fills one cell

    return max(enumerate(opening, 1), key=likeness, default=(0, []))


def _rows(path: Path, sheet: Any, skip: int) -> Iterator[Row]:
    with _as_workbook(path):
        for number, row in enumerate(sheet.iter_rows(min_row=skip + 1), skip + 1):
            if number > _LAST_ROW:
                raise ValueError
            cells = list(map(_shown, row))
            if any(cell is not None and str(cell).strip() for cell in cells):
                yield f"row {number}", cells


def _shown(cell: Any) -> object:
    """The number 7 in the format 000 is the id 007, and _x000D_ is how Excel stores a carriage return."""
    from openpyxl.utils.escape import unescape

    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return unescape(cell.value) if isinstance(cell.value, str) else cell.value


@contextmanager
def _as_workbook(path: Path) -> Iterator[None]:
    try:
        yield
    except CxrAlignError:
        raise
    except Exception:  # openpyxl passes on whatever zipfile and its XML parser raise
        raise CxrAlignError(
            f"{path} is cut off, has a password, or is not an Excel workbook. Save it again as .xlsx or CSV."
        ) from None
