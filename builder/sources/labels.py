"""A table of image labels: a column for each finding, a column of joined names, or a row for each image and finding."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from ..core.cases import split_named, without_extension
from ..core.errors import CxrAlignError, quoted, some
from ..core.findings import Label
from ..core.reports import Ids, ImageLabels, Report
from ..files.packaged import packaged_toml
from ..files.reading import read_text
from ..files.tables import Table
from ..files.tables.cells import is_label, label_in, names_nothing
from ..files.terms import known_terms
from ..text.lexicon import Lexicon
from .columns import REMEDY, column_for, exam_roles, exams_in, names_for, roles_in, with_plain_ids
from .kind import AsTable, Found, Kind, Request
from .label_names import NO_FINDING, label_meaning

_NAME = re.compile(r"[^|;,\[\]{}'\"\n]+")
_Row = tuple[str, ...]  # its cells that may hold labels
_Votes = dict[str, Label]  # by name


class KnownTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """label_tables.toml says what each field means."""

    name: str = "custom"
    terms: tuple[str, ...] = ()
    known_by: tuple[str, ...] = ()
    paths: str = ""
    columns: dict[str, str] = {}
    findings: str = ""
    overrules: dict[str, list[str]] = {}
    in_folder: str = ""
    split_lists: dict[str, str] = {}

    def fits(self, table: Table) -> bool:
        return table.has(*self.known_by) and bool(re.search(self.paths, table.first_row().replace("\\", "/")))


KNOWN_TABLES = msgspec.convert(packaged_toml("sources/label_tables.toml")["table"], list[KnownTable])


def _read(table: Table, request: Request) -> Found:
    known = next((each for each in KNOWN_TABLES if each.fits(table)), KnownTable())
    roles = roles_in(table, request.columns, *exam_roles(request), declared=known.columns)
    header = [name for name in table.header if name and name not in table.named(*roles.values())]
    exams: dict[str, tuple[Report, list[_Row]]] = {}
    ids = Ids(table.path, roles["id"])
    for place, report, cells in exams_in(table, roles, request.keep, header):
        first, rows = exams.setdefault(report.image or report.id, (report, []))
        if not rows:
            ids.checked(report.id, place)
        elif (first.patient_id, first.view, first.split) != (report.patient_id, report.view, report.split):
            raise CxrAlignError(f"{table.path}, {place} gives {quoted(first.id)} another patient, view or split.")
        rows.append(tuple(cells))
    layout = _Layout(table, request, known, header, [row for _, rows in exams.values() for row in rows])
    lists = _split_lists(table, known)
    splits = {without_extension(name): split for split, file in lists.items() for name in read_text(file).split()}
    reports = [_placed(report, layout.labels_of(rows), known, splits) for report, rows in exams.values()]
    terms = [known_terms()[name] for name in known.terms]
    kind = (
        replace(KIND, name=known.name, terms=terms[0].text, citation="".join(each.citation for each in terms))
        if terms
        else KIND
    )
    return Found(with_plain_ids(table, reports), list(lists.values()), roles | layout.roles, kind)


def _split_lists(table: Table, known: KnownTable) -> dict[str, Path]:
    if isinstance(table.path, str):
        return {}
    return {split: file for split, name in known.split_lists.items() if (file := table.path.with_name(name)).exists()}


def _placed(report: Report, labels: ImageLabels, known: KnownTable, splits: Mapping[str, str]) -> Report:
    """With what its path and the lists of splits say of it."""
    image = f"{report.image}/{known.in_folder}" if report.image and known.in_folder else report.image
    path = found.groupdict() if (found := re.search(known.paths, image or "")) else {}
    is_lateral = bool(path) and "lateral" in (image or "").rpartition("/")[2]
    return replace(
        report,
        image=image,
        labels=labels,
        patient_id=report.patient_id or path.get("patient_id"),
        study_id=path.get("study_id") or report.study_id,
        split=report.split or splits.get(report.id) or split_named(path.get("split") or "", report.id),
        unusable=report.unusable or ("no frontal image" if is_lateral else None),
    )


class _Layout:
    """Which cells hold labels, as the whole of each column shows, and what the rows of one image come to."""

    def __init__(self, table: Table, request: Request, known: KnownTable, header: list[str], rows: list[_Row]) -> None:
        self._lexicon: Lexicon = request.lexicon
        cells = {name: {row[at] for row in rows} for at, name in enumerate(header)}
        coded = [name for name in header if all(map(is_label, cells[name])) and any(map(label_in, cells[name]))]
        listing = [name for name in table.named(*names_for(request.columns, "names")) if name not in coded]
        if len(listing) > 1 and not known.terms:
            raise CxrAlignError(f"{table.path}: each of {some(listing)} could hold the findings' names. Keep one.")
        valued = table.named(*names_for(request.columns, "value")) if listing and not known.terms else []
        roles = {
            "names": next(iter(listing), None),
            "value": next((name for name in valued if name in coded), None),
            "reader": column_for(table, "reader", request.columns),
        }
        self.roles = {role: column for role, column in roles.items() if column}
        self._at = {role: header.index(column) for role, column in self.roles.items()}
        others = [name for name in header if name not in (*self.roles.values(), *listing)]
        findings = [name for name in others if label_meaning(name, self._lexicon)]
        if not (listing or findings):
            raise table.lacking(["report"], f"Nor has it labels that we know. {REMEDY}")
        for name in findings:
            if wrong := sorted(cell for cell in cells[name] if not is_label(cell)):
                raise CxrAlignError(f"{table.path}: {name!r} holds {some(wrong)}. A label is 1, 0, -1 or empty.")
        joined = [_names_in(cell) for cell in cells[listing[0]]] if listing else []
        listed = sorted({name for names in joined for name in names})
        no_findings = (*findings, *request.keep, *names_for(request.columns, "other"))
        strange = [name for name in coded if name in others and name not in table.named(*no_findings)]
        self._require_known(table, listed, [] if known.terms else strange)
        self._columns = {name: header.index(name) for name in findings}
        self._is_joined = any(len(names) > 1 for names in joined) and "value" not in self.roles
        self._judged = [] if "value" in self.roles else [*_names_in(known.findings), *listed]
        names = [*self._judged, *listed, *findings, *known.overrules]
        spelling = {label_meaning(name, self._lexicon): name for name in names}
        self._same = {name: spelling[label_meaning(name, self._lexicon)] for name in names}  # synonyms are one label
        self._overrules = {
            self._same[name]: [self._same[each] for each in mined] for name, mined in known.overrules.items()
        }
        self._combined = cache(self._combine)
        self.roles |= {"labels": ", ".join(findings)} if findings else {}

    def _require_known(self, table: Table, listed: Sequence[str], columns: Sequence[str]) -> None:
        unknown = [name for name in listed if not label_meaning(name, self._lexicon)]
        if any(name.endswith(".") or name.count(" ") > 5 for name in listed):
            raise table.lacking(["report"], f"{self.roles['names']!r} holds sentences, not labels. {REMEDY}")
        if unknown or columns:
            raise CxrAlignError(
                f"{table.path} has labels that the lexicon lacks: {', '.join(map(repr, [*unknown, *columns][:30]))}. "
                "Give --lexicon a file with a line for each: `NAME = known words`, or `NAME; denied as: NAME` under "
                f"[finding].{' Name a column that is no finding with --keep-columns.' if columns else ''}"
            )

    def labels_of(self, rows: Sequence[_Row]) -> ImageLabels:
        """Rows of one reader add up, unless each is a whole list of names."""
        readers: dict[object, list[tuple[str, str, _Row]]] = {}
        for number, row in enumerate(rows):
            names, value, reader = (
                row[self._at[role]] if role in self._at else None for role in ("names", "value", "reader")
            )
            said = (names or "", "1" if value is None else value, tuple(row[at] for at in self._columns.values()))
            readers.setdefault(reader or (self._is_joined and number), []).append(said)
        return self._combined(frozenset(map(frozenset, readers.values())))

    def _combine(self, readers: Iterable[Iterable[tuple[str, str, _Row]]]) -> ImageLabels:
        mined: list[tuple[str, Label | None]] = []
        direct: list[tuple[str, Label | None]] = []
        for rows in readers:
            named = [(self._same[name], label_in(value)) for names, value, _ in rows for name in _names_in(names)]
            unnamed = {self._same[name] for name in self._judged} - {name for name, _ in named} if named else set()
            mined += named + [(name, Label.NEGATIVE) for name in unnamed]
            mined += self._of_a_normal_chest(named, [name for name, _ in named])
            for *_, cells in rows:
                own = [(self._same[name], label_in(cell)) for name, cell in zip(self._columns, cells, strict=True)]
                direct += own + self._of_a_normal_chest(own, [name for name, _ in own])
        experts = _agreed(direct)
        ruled = {name: experts[own] for own, names in self._overrules.items() if own in experts for name in names}
        return tuple(
            sorted(_agreed(direct + [each for each in mined if ruled.get(each[0], each[1]) is each[1]]).items())
        )

    def _of_a_normal_chest(
        self, votes: Sequence[tuple[str, Label | None]], names: Sequence[str]
    ) -> list[tuple[str, Label | None]]:
        """No Finding denies every finding but a device."""
        finding = {name: meaning.finding for name in names if (meaning := label_meaning(name, self._lexicon))}
        is_normal = any(finding[name] == NO_FINDING and label is Label.POSITIVE for name, label in votes)
        return [
            (name, Label.NEGATIVE)
            for name in names
            if is_normal and finding[name] not in (NO_FINDING, "Support Devices")
        ]


def _agreed(votes: Iterable[tuple[str, Label | None]]) -> _Votes:
    agreed: _Votes = {}
    for name, label in votes:
        if label and agreed.setdefault(name, label) is not label:
            agreed[name] = Label.UNCERTAIN
    return agreed


def _names_in(cell: str) -> list[str]:
    return [name for part in _NAME.findall(cell) if not names_nothing(name := part.strip())]


KIND = Kind("custom", "a table of labels", "unknown", AsTable(("id", "labels"), _read), takes=("columns", "split"))
