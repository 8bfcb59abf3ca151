"""Which columns of a table hold labels, and what the rows of one image come to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from ..core.errors import CxrAlignError, some, warn
from ..core.findings import Label
from ..files.tables import Table
from ..files.tables.cells import is_label, label_in, names_nothing
from .kind import Request
from .label_names import NO_FINDING, ImageLabels, LabelMeaning, label_meaning
from .table import NAMES, REMEDY, column_for

Row = Mapping[str, str]  # by column
_Votes = list[tuple[LabelMeaning, Label | None]]
_Entry = tuple[str, ...]  # of one row: its names, their value, and its cell for each finding that has a column

_NAME = re.compile(r"[^|;,+\[\]{}'\"\n]+")
_GRADE = re.compile(r"-?\d([.,]\d+(e-\d+)?)?", re.IGNORECASE)  # or a probability


class LabelLayout:
    """`judged` and `overrules` are those of a known table. Only the whole of a column shows what it holds."""

    def __init__(
        self, table: Table, request: Request, rows: Sequence[Row], judged: str, overrules: Mapping[str, list[str]]
    ) -> None:
        cells = {name: {row[name] for row in rows} for name in rows[0]}
        self._names = _column_of_names(table, cells, is_known=bool(judged))
        values = [name for name in table.named(*NAMES["value"]) if self._names not in ("", name) and not judged]
        self._value, self._reader = "".join(values[:1]), column_for(table, "reader", request.columns) or ""
        taken = table.named(self._names, *values, self._reader, *NAMES["other"])
        others = [name for name in cells if name not in taken]
        lists = [_names_in(cell) for cell in cells.get(self._names, ())]
        listed = sorted({*_names_in(judged)}.union(*lists)) if self._names else []
        self._is_joined = any(len(names) > 1 for names in lists) and not values
        meanings = {name: label_meaning(name, request.lexicon) for name in (*listed, *others, *overrules)}
        self._meaning = {name: meaning for name, meaning in meanings.items() if meaning}
        own = {name: meaning for name in others if (meaning := meanings[name])}
        self._columns = [name for name in own if own[name].finding or any(map(is_label, cells[name] - {""}))]
        if not (listed or self._columns):
            raise table.lacking(["report"], f"Nor has it labels: 1, 0 or -1 under a finding's name. {REMEDY}")
        for name in (*self._columns, *values):
            if wrong := sorted(cell for cell in cells[name] if not is_label(cell)):
                raise CxrAlignError(f"{table.path}: {name!r} holds {some(wrong)}. A label is 1, 0, -1 or empty.")
        unused = [name for name in others if name not in table.named(*self._columns, *request.keep) and not judged]
        self._refuse_unread(table, listed, {name: cells[name] for name in unused})
        if not listed and Label.NEGATIVE not in {label_in(cell) for name in self._columns for cell in cells[name]}:
            warn(f"{table.path} has no label 0. An empty cell is unknown, so write 0 where a finding is absent.")
        self._listed = {self._meaning[name] for name in listed}
        self._overrules = [(own, name) for own, names in overrules.items() for name in names if name in listed]
        self._labels = cache(self._combined)
        roles = {"names": self._names, "value": self._value, "reader": self._reader, "labels": ", ".join(self._columns)}
        self.roles = {role: column for role, column in roles.items() if column}

    def _refuse_unread(self, table: Table, listed: Sequence[str], unused: Mapping[str, set[str]]) -> None:
        """A name counts as present and the others as absent, which is false if an unused column says otherwise."""
        is_valueless = listed and not (self._value or self._is_joined)
        for name, cells in unused.items():
            if (is_valueless and _may_deny(cells)) or cells.intersection(listed):
                raise CxrAlignError(
                    f"{table.path}: {name!r} may hold labels too. If it says whether a row's finding is present, "
                    f"call it `value` and write 1, 0 or -1. If it lists findings, join them to {self._names!r}. "
                    "If the lexicon lacks it, give --lexicon. Otherwise delete it, or name it with --keep-columns."
                )
        coded = [name for name, cells in unused.items() if _are_labels(cells)]
        if unknown := [name for name in (*listed, *coded) if name not in self._meaning]:
            raise CxrAlignError(
                f"{table.path} has labels that the lexicon lacks: {', '.join(map(repr, unknown[:30]))}. Give --lexicon "
                "a file with a line for each: `NAME = known words`, or `NAME; denied as: NAME` below `[finding]`. "
                "Name a column that is no finding with --keep-columns."
            )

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


def _column_of_names(table: Table, cells: Mapping[str, set[str]], is_known: bool) -> str:
    """Empty if there is none. A column of that title may hold the sentences of reports instead."""
    candidates = [
        column
        for column in table.named(*NAMES["names"])
        if not (_are_labels(cells[column]) or any(map(_has_sentence, cells[column])))
    ]
    if len(candidates) > 1 and not is_known:
        raise CxrAlignError(f"{table.path}: each of {some(candidates)} could hold the findings' names. Keep one.")
    return "".join(candidates[:1])


def _has_sentence(cell: str) -> bool:
    return any(name.endswith(".") or name.count(" ") > 5 for name in _names_in(cell))


def _are_labels(cells: set[str]) -> bool:
    return all(map(is_label, cells)) and any(map(label_in, cells))


def _may_deny(cells: set[str]) -> bool:
    """Whether these are grades or probabilities that go below 1, or words such as "absent"."""
    if all(_GRADE.fullmatch(cell) or names_nothing(cell) for cell in cells):
        return any(cell.startswith(("0", "-1")) for cell in cells)
    return any(cell.isalpha() and label_in(cell) is Label.NEGATIVE for cell in cells)
