"""Readers of reports. Each turns its kind of file into a `Source`."""

from pathlib import Path

from ..errors import CxrAlignError
from ..tables import read_table
from . import openi
from .report import Source
from .table import REMEDY, Columns, from_table

__all__ = ["Columns", "Source", "read_source"]


def read_source(path: Path, columns: Columns) -> Source:
    if path.is_dir():
        raise CxrAlignError(
            f"{path} is a folder. Name a table of reports: {openi.REPORTS_FILE}, or your own CSV, TSV, JSON Lines or "
            "Parquet file. MIMIC-CXR-JPG holds no reports; they are in MIMIC-CXR's mimic-cxr-reports.zip, "
            "which must be made into such a table first."
        )
    may_be_openi = columns == Columns()
    table = read_table(path, columns.required, *[openi.COLUMNS] * may_be_openi, remedy=REMEDY)
    source = from_table(table, columns) if table.has(*columns.required) else openi.from_kaggle(table)
    if not source.reports:
        raise CxrAlignError(f"{path} has a header and no reports. Check that the whole file was saved.")
    return source
