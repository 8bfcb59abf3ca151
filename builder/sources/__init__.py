"""Readers of reports. A module here that has a `KIND` adds a source; kind.py says what that record holds."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..core.cases import SPLITS, split_named
from ..core.errors import CxrAlignError, not_one_of, some
from ..core.plugins import kinds_in
from ..core.reports import Report, Source
from ..files.paths import PathLike, as_path
from ..files.reading import file_digests, within_memory
from ..files.tables import Rows, Table, read_table, table_of
from . import table as own
from .collection import Collection, whole_file_in
from .kind import Columns, Found, Kind, Request

__all__ = ["Columns", "Reports", "Source", "read_source"]

Reports = PathLike | Rows

_Read = tuple[Kind, Found, Path | str, dict[str, str]]  # with where it was found, and the digests


def read_source(
    reports: Reports,
    columns: Columns,
    *,
    metadata: Path | None = None,
    split_table: Path | None = None,
    split: str | None = None,
    need_images: bool = True,
) -> Source:
    """Every report at a path, or in a list of dicts, a `DataFrame` or a `Dataset`.

    Those with no image, or outside `split`, say why they are `unusable`.
    Without `need_images` no report is matched to an image, and a MIMIC report's id is its study's.
    """
    if split is not None and not (isinstance(split, str) and split):
        raise not_one_of("split", split, SPLITS)
    request = Request(columns, need_images, split_named(split or "", "--split"), metadata, split_table)
    kinds: list[Kind] = [module.KIND for module in kinds_in(__name__, "KIND")]
    if isinstance(reports, str | os.PathLike):
        with within_memory(path := as_path("reports", reports)):
            kind, found, where, inputs = _from_path(path, kinds, request)
    else:
        layouts = _layouts(kinds, columns)
        kind, found, where, inputs = _from_table(table_of(reports, *layouts, remedy=own.REMEDY), layouts, request)
    if not found.reports:
        raise CxrAlignError(f"{where} has a header and no reports. Check that the whole file was saved.")
    if repeated := [name for name, times in Counter(report.id for report in found.reports).items() if times > 1]:
        raise CxrAlignError(f"{where} holds several reports with one id: {some(repeated)}. Keep one for each id.")
    kept = _keeping(request.split, found, where) if request.split else found.reports
    return Source(kind.name, kind.terms, where, inputs | file_digests(*found.also_read), kept)


def _from_path(path: Path, kinds: list[Kind], request: Request) -> _Read:
    path = (path.is_dir() and whole_file_in(path, kinds)) or path
    if not (collection := Collection(path, kinds)):
        layouts = _layouts(kinds, request.columns)
        return _from_table(read_table(path, *layouts, remedy=own.REMEDY), layouts, request)
    kind, form, files, inputs = collection.read()
    _refuse_idle_options(kind, path, request)
    return kind, form.read(path, files, request), path, inputs


def _layouts(kinds: list[Kind], columns: Columns) -> dict[tuple[str, ...], Kind]:
    """Each kind of table by its columns. The user's own comes first, and alone once they name a column."""
    published = [kind for kind in kinds if kind is not own.KIND] if columns == Columns() else []
    return {tuple(columns.required): own.KIND} | {tuple(kind.table.columns): kind for kind in published if kind.table}


def _from_table(table: Table, layouts: dict[tuple[str, ...], Kind], request: Request) -> _Read:
    kind, form = next((kind, kind.table) for columns, kind in layouts.items() if kind.table and table.has(*columns))
    _refuse_idle_options(kind, table.path, request)
    return kind, form.read(table, request), table.path, table.digests()


def _refuse_idle_options(kind: Kind, where: Path | str, request: Request) -> None:
    """An option that would do nothing is a mistake."""
    named = " and ".join(f"--{name}-column" for name, column in vars(request.columns).items() if column)
    options = {
        "columns": (named, "has no columns to name"),
        "split": (request.split and "--split", "has no official splits and no `split` column"),
        "metadata": (request.metadata and "--metadata", "has no metadata table"),
        "split_table": (request.split_table and "--split-table", "has no split table"),
    }
    for name, (given, because) in options.items():
        if given and name not in kind.takes:
            raise CxrAlignError(f"{where} is {kind.title}, which {because}. Leave out {given}.")


def _keeping(split: str, found: Found, where: Path | str) -> list[Report]:
    if not any(report.split for report in found.reports):
        raise CxrAlignError(f"{where} has no `split` column, or none of its reports has a split. Leave out --split.")
    outside = f"not in the {split} split"
    return [
        report if report.split == split else replace(report, unusable=outside if report.split else "split unknown")
        for report in found.reports
    ]
