"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from defusedxml.ElementTree import iterparse

from ...core.errors import CxrAlignError, some
from ...core.limits import require_size
from ..reading import read_bytes
from .cells import EXACT_BELOW
from .header import HEADER_WITHIN, Content, Layouts, Row, fit

_LAST_ROW = 1_048_576  # Excel's
_Merged = dict[int, list[tuple[int, int]]]  # by first row: the column and last row of each merged cell


def read_workbook(path: Path, layouts: Layouts) -> Content:
    """The one visible sheet that has the wanted columns. A formula gives the value that was saved with it."""
    from openpyxl.reader.excel import ExcelReader  # slow to import, and seldom needed

    if not (content := read_bytes(path)):
        raise CxrAlignError(f"{path} is empty. Download or save it again.")
    data = io.BytesIO(content)
    with _as_workbook(path), warnings.catch_warnings(action="ignore"):  # of styles and the like, which we don't read
        require_size(sum(member.file_size for member in zipfile.ZipFile(data).infolist()), path)
        book = ExcelReader(data, read_only=True, data_only=True, keep_links=False)
        book.read()
        sheets = [sheet for sheet in book.wb.worksheets if sheet.sheet_state == "visible"]
        headers = {sheet: _header(sheet, layouts) for sheet in sheets}
        fits = {sheet: fit(header, layouts) for sheet, (_, header) in headers.items()}
        sheet = max(fits, key=fits.__getitem__)
        parts = {listed.name: link.target for listed, link in book.parser.find_sheets()}
        merged, hidden = _layout(book.archive.open(parts[sheet.title]))
    if fits[sheet][0] and len(best := [each.title for each in sheets if fits[each] == fits[sheet]]) > 1:
        raise CxrAlignError(f"{path} has such a table on several sheets: {some(best)}. Join them, or keep one.")
    number, header = headers[sheet]
    return header, _rows(path, sheet, merged, hidden, skip=number)


def _header(sheet: Any, layouts: Layouts) -> tuple[int, list[str]]:
    """With its row's number. Where no row fits, it is the first with several cells, since a title fills one."""
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    opening = enumerate(([str(_shown(cell) or "") for cell in row] for row in islice(sheet.rows, HEADER_WITHIN)), 1)
    return max(opening, key=lambda row: (fit(row[1], layouts), min(2, sum(map(bool, row[1])))), default=(0, []))


def _rows(path: Path, sheet: Any, merged: _Merged, hidden: set[int], skip: int) -> Iterator[Row]:
    """A cell that is merged over several rows belongs to each of them."""
    with _as_workbook(path):
        reaching: dict[int, tuple[int, object]] = {}  # by column: a merged cell's last row, and its value
        for number, row in enumerate(sheet.iter_rows(min_row=skip + 1), skip + 1):
            if number > _LAST_ROW:
                raise ValueError
            cells = list(map(_shown, row))
            reaching = {column: merge for column, merge in reaching.items() if merge[0] >= number}
            reaching |= {at: (last, cells[at]) for at, last in merged.get(number, ()) if at < len(cells)}
            if not any(cell is not None and str(cell).strip() for cell in cells):
                continue
            if number in hidden:
                raise CxrAlignError(
                    f"{path} has rows hidden by a filter or by hand, such as row {number}, so it is not clear which "
                    "you mean. Show them all, or copy the visible rows to a new file."
                )
            cells += [None] * (max(reaching, default=0) + 1 - len(cells))
            yield f"row {number}", [reaching[at][1] if at in reaching else cell for at, cell in enumerate(cells)]


def _layout(sheet: IO[bytes]) -> tuple[_Merged, set[int]]:
    """The merged cells and hidden rows, which openpyxl gives only for a workbook that it holds in memory whole."""
    from openpyxl.worksheet.cell_range import CellRange

    merged, hidden, number = defaultdict(list), set(), 0
    for _, element in iterparse(sheet):
        if element.tag.endswith("}row"):
            number = int(float(element.get("r", number + 1)))
            if element.get("hidden") in ("1", "true"):
                hidden.add(number)
            element.clear()
        elif element.tag.endswith("}mergeCell"):
            cells = CellRange(element.get("ref"))
            merged[cells.min_row].append((cells.min_col - 1, cells.max_row))
    return merged, hidden


def _shown(cell: Any) -> object:
    """The number 7 in the format 000 is the id 007, and _x000D_ is how Excel stores a carriage return."""
    from openpyxl.utils.escape import unescape

    if type(cell.value) is int and abs(cell.value) >= EXACT_BELOW:
        return float(cell.value)  # which is all that Excel kept of it
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return unescape(cell.value) if isinstance(cell.value, str) else cell.value


@contextmanager
def _as_workbook(path: Path) -> Iterator[None]:
    try:
        yield
    except (CxrAlignError, MemoryError):
        raise
    except Exception:  # openpyxl passes on whatever zipfile and its XML parser raise
        raise CxrAlignError(
            f"{path} is cut off, has a password, or is not an Excel workbook. Save it again as .xlsx or CSV."
        ) from None
