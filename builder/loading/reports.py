"""The reports of a set made with `--keep-all`, each in the split of its patient's cases."""

from dataclasses import replace
from pathlib import Path
from warnings import catch_warnings

from ..core.cases import Case, LabelledReport
from ..core.errors import CxrAlignError, some
from ..core.memory import without_collection
from ..core.splits import drawn_splits, patient_of
from ..files.reports_file import REPORTS_FILE, read_reports_file
from .catalog import Catalog, Entry, declared_splits, located
from .options import Options


def reports_beside(file: Path) -> Path:
    return file.with_name(REPORTS_FILE)


def located_reports(cases: Catalog) -> Catalog[LabelledReport]:
    read = cases.release.pinned_reports if cases.release else read_reports_file
    return located(read(reports_beside(cases.file)), cases.file, cases.image_dir)


@without_collection()
def reports_catalog(cases: Catalog, options: Options) -> Catalog[LabelledReport]:
    """The cases lead, so that no report moves one: they are what a release pins and what a user edits."""
    path, reports = reports_beside(cases.file), located_reports(cases)
    sources = {patient_of(case)[0] for case, _ in cases.entries}
    if foreign := sorted({report.source for report, _ in reports.entries if patient_of(report)[0] not in sources}):
        raise CxrAlignError(
            f"{path} holds reports from {some(foreign)}, and {cases.file.name} has no case from there, so their "
            "patients can't be matched. Keep the two files of one set together."
        )
    by_id = {case.id: case for case, _ in cases.entries}
    placed = {}  # a resplit gives a patient one split, whichever file names them
    if options.resplit is None:
        assigned = declared_splits(list(by_id.values()), is_pinned=cases.release is not None)
        placed = dict(zip(map(patient_of, by_id.values()), assigned, strict=True))
    own = [_with_patient_of(by_id.get(report.id), report) for report, _ in reports.entries]
    splits = [report.split for report in own]
    if cases.release and cases.release.shares:
        with catch_warnings(action="ignore"):  # unknown patients were its publisher's to mend
            splits = [*drawn_splits([*by_id.values(), *own], cases.release.shares)[len(by_id) :]]
    entries = []
    for report, fallback, (_, image) in zip(own, splits, reports.entries, strict=True):
        split = placed.get(patient_of(report)) or fallback
        # Where no split is given, test is the default, which must not pass for a split that somebody chose.
        is_placed = split == (report.split or "test") and not cases.release
        entries.append(Entry(report if is_placed else replace(report, split=split), image))
    return replace(reports, entries=entries, release=cases.release, leading=list(by_id.values()))


def _with_patient_of(case: Case | None, report: LabelledReport) -> LabelledReport:
    return replace(report, patient_id=case.patient_id) if case and case.patient_id != report.patient_id else report
