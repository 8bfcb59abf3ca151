"""Readers of reports. Each turns its kind of file into a `Source`.

A module here with `COLUMNS` and `from_own_table(table, need_images)` reads a collection that is published as a table.
It gets any table that has those columns and not a user's.
"""

from collections.abc import Mapping
from pathlib import Path

from ..core.cases import SPLITS, split_named
from ..core.errors import CxrAlignError, not_one_of
from ..core.plugins import kinds_in
from ..core.reports import Source
from ..files.tables import read_table
from . import mimic, openi
from .collection import is_collection, read_collection, whole_file_in
from .table import REMEDY, Columns, from_table, keeping_split

__all__ = ["Columns", "Source", "read_source"]


def read_source(
    path: Path,
    columns: Columns,
    *,
    metadata: Path | None = None,
    split_table: Path | None = None,
    split: str | None = None,
    need_images: bool = True,
) -> Source:
    """Every report at `path`. Those with no image, or outside `split`, say why they are `unusable`.

    Without `need_images` no report is matched to an image, and a MIMIC report's id is its study's.
    """
    if split is not None and not (isinstance(split, str) and split):
        raise not_one_of("split", split, SPLITS)
    split = split_named(split or "", "--split")
    path = (path.is_dir() and whole_file_in(path)) or path
    mimic_options = {"--metadata": metadata, "--split-table": split_table}
    if is_collection(path):
        found = read_collection(path)
        if not (found.studies or found.xml):
            raise _no_reports(path)
        _refuse(path, "is not a table", {f"--{name}-column": column for name, column in vars(columns).items()})
        if not found.studies:
            _refuse(path, "is Open-I, which has no official splits or tables", mimic_options | {"--split": split})
            return openi.from_xml(found, need_images)
        if any(openi.ROOT_TAG.encode() in data for _, data in found.xml):
            raise CxrAlignError(f"{path} holds both MIMIC's and Open-I's reports. Name the folder of one.")
        return mimic.from_studies(found, metadata, split_table, split, need_images)
    published = kinds_in(__name__, "from_own_table") if columns == Columns() else []
    table = read_table(path, columns.required, *(kind.COLUMNS for kind in published), remedy=REMEDY)
    _refuse(path, "is a table, not MIMIC-CXR's archive or folder", mimic_options)
    if table.has(*columns.required):
        source = from_table(table, columns, need_images)
    else:
        source = next(kind for kind in published if table.has(*kind.COLUMNS)).from_own_table(table, need_images)
    if not source.reports:
        raise CxrAlignError(f"{path} has a header and no reports. Check that the whole file was saved.")
    return keeping_split(source, split) if split else source


def _refuse(path: Path, because: str, options: Mapping[str, object]) -> None:
    """An option that would do nothing is a mistake."""
    if given := [name for name, value in options.items() if value]:
        raise CxrAlignError(f"{path} {because}. Leave out {' and '.join(given)}.")


def _no_reports(path: Path) -> CxrAlignError:
    return CxrAlignError(
        f"{path} holds no reports: neither MIMIC-CXR's s<study>.txt nor Open-I's XML. MIMIC-CXR-JPG has none; "
        "they are in mimic-cxr-reports.zip, at https://physionet.org/content/mimic-cxr/. "
        "For a table of your own, name the CSV, TSV, JSON Lines, Parquet or Excel file itself."
    )
