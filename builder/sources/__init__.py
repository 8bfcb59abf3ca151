"""Readers of reports and labels. A module here that has a `KIND` adds a source; kind.py describes that record."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.cases import SPLITS, split_named
from ..core.errors import CxrAlignError, not_one_of, some
from ..core.findings import FINDINGS
from ..core.plugins import kinds_in
from ..core.reports import Report
from ..files.paths import PathLike, as_path
from ..files.reading import file_digests, within_memory
from ..files.tables import Rows, Table, read_table, table_of
from ..files.tables.header import Layout
from ..files.terms import Terms, known_terms
from . import labels
from . import table as own
from .collection import Collection
from .kind import Columns, Found, Kind, Request
from .label_names import ImageLabels
from .table import NAMES, REMEDY, names_for

__all__ = ["Columns", "Reports", "Source", "read_source"]

Reports = PathLike | Rows


@dataclass(frozen=True)
class Source:
    name: str
    terms: str
    citation: str  # BibTeX
    path: Path | str  # for messages; a str names a table that is in memory
    inputs: Mapping[str, str]  # a digest of each file read, by its name
    reports: Sequence[Report]
    roles: Mapping[str, str]  # the column of a table that gave the id, the view and so on
    labels: Mapping[str, ImageLabels]  # by id, where there are no texts


def read_source(reports: Reports, columns: Columns, *, split: str | None = None, **asked: Any) -> Source:
    """Every report at a path, or in a list of dicts, a `DataFrame` or a `Dataset`. `asked` are fields of `Request`.

    Those with no image, or outside `split`, say why they are `unusable`.
    """
    if split is not None and not (isinstance(split, str) and split):
        raise not_one_of("split", split, SPLITS)
    request = Request(columns, split=split_named(split or "", "--split"), **asked)
    kinds: list[Kind] = [module.KIND for module in kinds_in(__name__, "KIND")]
    layouts = _layouts(kinds, request)
    if not isinstance(reports, str | os.PathLike):
        return _from_table(table_of(reports, *layouts, remedy=REMEDY), layouts, request)
    with within_memory(path := as_path("reports", reports)):
        if not (collection := Collection(path, kinds)):
            return _from_table(read_table(collection.path, *layouts, remedy=REMEDY), layouts, request)
        kind, form, files, inputs = collection.read()
        _refuse_idle_options(kind, collection.path, request)
        return _source(kind, form.read(collection.path, files, request), collection.path, inputs, request.split)


def _layouts(kinds: list[Kind], request: Request) -> dict[Layout, Kind]:
    """Each kind of table by its columns, in the order in which they are tried. Reports come before labels."""
    named = request.columns
    ids = names_for(named, "id") if named.id else names_for(named, "id", "image", "study")
    texts = names_for(named, "text")
    layouts: dict[Layout, Kind] = {(ids, texts[0]): own.KIND}
    if named == Columns():
        published = (kind for kind in kinds if kind not in (own.KIND, labels.KIND))
        layouts |= {tuple(kind.table.columns): kind for kind in published if kind.table}
    layouts[ids, texts] = own.KIND
    if request.need_images and not named.text:  # a column of names or a finding helps to tell the header from a title
        layouts |= dict.fromkeys([(ids, (*NAMES["names"], *FINDINGS)), (ids,)], labels.KIND)
        layouts |= dict.fromkeys((each.known_by for each in labels.KNOWN_TABLES), labels.KIND)
    return layouts


def _from_table(table: Table, layouts: dict[Layout, Kind], request: Request) -> Source:
    kind, form = next((kind, kind.table) for columns, kind in layouts.items() if kind.table and table.has(*columns))
    _refuse_idle_options(kind, table.path, request)
    return _source(kind, form.read(table, request), table.path, table.digests(), request.split)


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


def _source(kind: Kind, found: Found, where: Path | str, inputs: dict[str, str], split: str | None) -> Source:
    kind, reports = found.kind or kind, found.reports
    if not reports:
        raise CxrAlignError(f"{where} has a header and no reports. Check that the whole file was saved.")
    if repeated := [name for name, times in Counter(report.id for report in reports).items() if times > 1]:
        raise CxrAlignError(f"{where} holds several reports with one id: {some(repeated)}. Keep one for each id.")
    if split and not any(report.split for report in reports):
        raise CxrAlignError(f"{where} has no `split` column, or none of its reports has a split. Leave out --split.")
    if split:
        reasons = {True: f"not in the {split} split", False: "split unknown"}
        reports = [e if e.split == split else replace(e, unusable=reasons[bool(e.split)]) for e in reports]
    terms = [Terms(kind.terms)] if isinstance(kind.terms, str) else [known_terms()[name] for name in kind.terms]
    citation, inputs = "".join(each.citation for each in terms), inputs | file_digests(*found.also_read)
    return Source(kind.name, terms[0].text, citation, where, inputs, reports, found.roles, found.labels)
