"""Each scorer's numbers for each comparison of a task: all that results are made from, and the CSV files of them."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..files.tables import csv_bytes
from .comparisons import About

Numbers = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.intp]
Results = dict[str, Any]  # figures, as results.json holds them

_ROWS_AT_ONCE = 10_000


class Layout(NamedTuple):
    """Of a CSV file, which holds the sheets of one task or of several."""

    file: str
    fields: tuple[str, ...]  # of About
    numbers: tuple[str, ...]  # what a scorer's columns are called

    @property
    def digest_key(self) -> str:
        return f"{self.file.removesuffix('.csv')}_digest"


SCORES = Layout("scores.csv", ("task", "id", "patient", "pair", "finding", "location", "family"), ("right", "wrong"))


class Column(NamedTuple):
    """A row of numbers for each comparison: as a rule the score of the right text, then that of the wrong one."""

    scores: NDArray[Any]
    cut: Flags | None = None  # None where the scorer doesn't say

    @property
    def wins(self) -> Flags:
        return self.scores[:, 0] > self.scores[:, 1]

    @property
    def ties(self) -> Flags:
        return np.asarray(self.scores[:, 0] == self.scores[:, 1])

    @property
    def leads(self) -> Numbers:
        return np.asarray(self.scores[:, 0] - self.scores[:, 1])


class Sheet(NamedTuple):
    rows: list[About]
    columns: dict[str, Column]  # by the name of a model or a baseline

    @property
    def patients(self) -> list[str]:
        return [row.patient for row in self.rows]


def numbered(values: Sequence[Any]) -> Indexes:
    """Each one's place among the distinct values, sorted."""
    numbers = {value: number for number, value in enumerate(sorted(set(values)))}
    return np.array([numbers[value] for value in values], np.intp)


def sheets_csv(layout: Layout, sheets: Sequence[Sheet], scorers: Sequence[str]) -> bytes:
    """A scorer's cells are empty in a task that it was not run on."""
    parts = [dict(_cells(layout, sheet)) for sheet in sheets]
    names = (name for scorer in scorers for pair in _headers(layout, scorer) for name in pair)
    header = [*layout.fields, *(name for name in names if any(name in part for part in parts))]
    file = io.BytesIO()
    file.write(csv_bytes([header]))
    for sheet, part in zip(sheets, parts, strict=True):
        for start in range(0, len(sheet.rows), _ROWS_AT_ONCE):
            rows = sheet.rows[(span := slice(start, start + _ROWS_AT_ONCE))]
            cells = [[getattr(row, field) for row in rows] for field in layout.fields]
            cells += [part[name][span].tolist() if name in part else [""] * len(rows) for name in header[len(cells) :]]
            file.write(csv_bytes(zip(*cells, strict=True)))
    return file.getvalue()


def parse_sheets(layout: Layout, text: str) -> dict[str, Sheet]:
    """By task, from what `sheets_csv` wrote."""
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    tasks = defaultdict(list)
    for row in rows:
        tasks[row[0]].append(row)
    return {task: _sheet(layout, dict(zip(header, zip(*own, strict=True), strict=True))) for task, own in tasks.items()}


def _headers(layout: Layout, scorer: str) -> tuple[list[str], list[str]]:
    return [f"{name}:{scorer}" for name in layout.numbers], [f"{name}_cut:{scorer}" for name in layout.numbers]


def _cells(layout: Layout, sheet: Sheet) -> Iterator[tuple[str, NDArray[Any]]]:
    for scorer, (scores, cut) in sheet.columns.items():
        of_scores, of_cut = _headers(layout, scorer)
        yield from zip(of_scores, scores.T, strict=True)
        if cut is not None:
            yield from zip(of_cut, cut.T + 0, strict=True)


def _sheet(layout: Layout, cells: Mapping[str, Sequence[str]]) -> Sheet:
    def numbers(names: list[str]) -> Any:
        if names[0] not in cells or not (first := cells[names[0]][0]):
            return None
        unasked = ["0"] * len(cells["id"])  # the ranks of a phrasing that was added since
        return np.array([cells.get(name, unasked) for name in names], int if first.lstrip("-").isdigit() else float).T

    rows = zip(*(cells[field] for field in layout.fields), strict=True)
    sheet = Sheet([About(**dict(zip(layout.fields, row, strict=True))) for row in rows], {})
    for kind, _, scorer in (name.partition(":") for name in cells):
        if kind == layout.numbers[0]:
            scores, cut = map(numbers, _headers(layout, scorer))
            if scores is not None:
                sheet.columns[scorer] = Column(scores, None if cut is None else cut > 0)
    return sheet
