"""Which columns of a table hold labels, and what the rows of one image come to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from ..core.errors import CxrAlignError, some, warn
from ..core.findings import Label
from ..files.tables import Table
from ..files.tables.cells import is_label, label_in, names_nothing
from .columns import NAMES, REMEDY, column_for
from .kind import Request
from .label_names import NO_FINDING, ImageLabels, LabelMeaning, label_meaning

Row = Mapping[str, str]  # by column
_Votes = list[tuple[LabelMeaning, Label | None]]
_Entry = tuple[str, ...]  # of one row: its names, their value, and its cell for each finding that has a column

_NAME = re.compile(r"[^|;,\[\]{}'\"\n]+")


class LabelLayout:
    """`judged` and `overrules` are those of a known table. Only the whole of a column shows what it holds."""

    def __init__(
        self, table: Table, request: Request, rows: Sequence[Row], judged: str, overrules: Mapping[str, list[str]]
    ) -> None:
        cells = {name: {row[name] for row in rows} for name in rows[0]}
        coded = [name for name, own in cells.items() if all(map(is_label, own)) and any(map(label_in, own))]
        listing = [name for name in table.named(*NAMES["names"]) if name not in coded and _are_names(cells[name])]
        if len(listing) > 1 and not judged:
            raise CxrAlignError(f"{table.path}: each of {some(listing)} could hold the findings' names. Keep one.")
        values = [name for name in table.named(*NAMES["value"]) if listing and not judged and name not in listing]
        reader = column_for(table, "reader", request.columns)
        self._names, self._value, self._reader = "".join(listing[:1]), "".join(values[:1]), reader or ""
        others = [name for name in cells if name not in table.named(*listing, *values, self._reader, *NAMES["other"])]
        lists = [_names_in(cell) for cell in cells.get(self._names, ())]
        listed = sorted({*_names_in(judged)}.union(*lists)) if listing else []
        meanings = {name: label_meaning(name, request.lexicon) for name in (*listed, *others, *overrules)}
        self._meaning = {name: meaning for name, meaning in meanings.items() if meaning}
        own = {name: meaning for name in others if (meaning := meanings[name])}
        self._columns = [name for name in own if own[name].finding or any(map(is_label, cells[name] - {""}))]
        if not (listed or self._columns):
            raise table.lacking(["report"], f"Nor has it labels: 1, 0 or -1 under a finding's name. {REMEDY}")
        for name in (*self._columns, *values):
            if wrong := sorted(cell for cell in cells[name] if not is_label(cell)):
                raise CxrAlignError(f"{table.path}: {name!r} holds {some(wrong)}. A label is 1, 0, -1 or empty.")
        strange = [name for name in others if name in coded and not judged and name not in table.named(*request.keep)]
        if unknown := [name for name in (*listed, *strange) if name not in self._meaning]:
            raise CxrAlignError(
                f"{table.path} has labels that the lexicon lacks: {', '.join(map(repr, unknown[:30]))}. Give --lexicon "
                "a file with a line for each: `NAME = known words`, or `NAME; denied as: NAME` below `[finding]`. "
                "Name a column that is no finding with --keep-columns."
            )
        if not listing and Label.NEGATIVE not in {label_in(cell) for name in self._columns for cell in cells[name]}:
            warn(f"{table.path} has no label 0. An empty cell is unknown, so write 0 where a finding is absent.")
        self._listed = {self._meaning[name] for name in listed}
        self._is_joined = any(len(names) > 1 for names in lists) and not values
        self._overrules = [(own, name) for own, names in overrules.items() for name in names if name in listed]
        self._labels = cache(self._combined)
        roles = {"names": self._names, "value": self._value, "reader": reader, "labels": ", ".join(self._columns)}
        self.roles = {role: column for role, column in roles.items() if column}

    def labels_of(self, rows: Sequence[Row]) -> ImageLabels:
        """The rows of one reader add up. A row of joined names is a whole reading."""
        readings: dict[object, set[_Entry]] = {}
        for number, row in enumerate(rows):
            entry = row.get(self._names, ""), row.get(self._value, "1"), *(row[name] for name in self._columns)
            readings.setdefault(row.get(self._reader) or (self._is_joined and number), set()).add(entry)
        return self._labels(frozenset(map(frozenset, readings.values())))

    def _combined(self, readings: Iterable[Iterable[_Entry]]) -> ImageLabels:
        by_name: _Votes = []
        by_column: _Votes = []
        findings = [self._meaning[name] for name in self._columns]
        for rows in readings:
            named = [(self._meaning[name], label_in(value)) for names, value, *_ in rows for name in _names_in(names)]
            unnamed = self._listed - dict(named).keys() if named and not self._value else ()
            by_name += _with_no_finding(named, self._listed) + [(each, Label.NEGATIVE) for each in unnamed]
            for row in rows:
                by_column += _with_no_finding(list(zip(findings, map(label_in, row[2:]), strict=True)), findings)
        experts = _agreed(by_column)
        ruled = {self._meaning[name]: experts.get(self._meaning[own]) for own, name in self._overrules}
        mined = [(meaning, label) for meaning, label in by_name if ruled.get(meaning) in (None, label)]
        return frozenset(_agreed(by_column + mined).items())


def _with_no_finding(votes: _Votes, judged: Iterable[LabelMeaning]) -> _Votes:
    """No Finding denies every finding but a device."""
    is_normal = (NO_FINDING, Label.POSITIVE) in votes
    denied = (each for each in judged if is_normal and each.finding not in ("No Finding", "Support Devices"))
    return votes + [(each, Label.NEGATIVE) for each in denied]


def _agreed(votes: _Votes) -> dict[LabelMeaning, Label]:
    agreed: dict[LabelMeaning, Label] = {}
    for meaning, label in votes:
        if label and agreed.setdefault(meaning, label) is not label:
            agreed[meaning] = Label.UNCERTAIN
    return agreed


def _names_in(cell: str) -> list[str]:
    return [name for part in _NAME.findall(cell) if not names_nothing(name := part.strip())]


def _are_names(cells: Iterable[str]) -> bool:
    """And not the sentences of reports."""
    return not any(name.endswith(".") or name.count(" ") > 5 for cell in cells for name in _names_in(cell))
