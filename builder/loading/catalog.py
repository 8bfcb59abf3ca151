"""A set as it lies on this machine: each case or report with its image, and what MIMIC's files add to it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, NamedTuple
from warnings import catch_warnings

from ..core.cases import SPLITS, AnExam, Case, Exam, LabelledReport, noun_for
from ..core.errors import CxrAlignError, count, some, warn
from ..core.memory import without_collection
from ..core.splits import Patient, Shares, drawn_splits, patient_of
from ..files import mimic_layout as mimic
from ..files.cases_json import cases_file, read_cases
from ..files.folder_scan import Listings, scan_folder
from ..files.image_finder import ImageFinder, has_dicom_name
from ..files.reports_file import read_reports_file, reports_beside
from .images import require_dicom_reader
from .options import Options
from .release import Release, Token, open_release


class Entry(NamedTuple, Generic[AnExam]):
    case: AnExam
    image: str | None


ReportEntry = Entry[LabelledReport]


@dataclass(frozen=True)
class Catalog(Generic[AnExam]):
    file: Path
    image_dir: Path
    tables: Mapping[str, Path]
    entries: list[Entry[AnExam]]
    image_versions: Mapping[str, tuple[int, ...]]  # the size and times of each image, by its path
    release: Release | None = None  # which has fixed the cases and their splits
    leading: Sequence[Exam] = ()  # for reports, the set's cases, whose splits they follow

    @property
    def missing(self) -> list[AnExam]:
        return [case for case, image in self.entries if image is None]

    def require_image_dir(self) -> None:
        if not self.image_dir.is_dir():
            raise CxrAlignError(
                f"The image folder {self.image_dir} does not exist or is not a folder. "
                f"Check image_dir (--images, CXR_ALIGN_IMAGES). {self.how_to_get_images()}"
            )

    def how_to_get_images(self) -> str:
        if any(case.is_mimic for case in self.missing):
            command = shlex.join(["cxr-align", "urls", str(self.file), "--images", str(self.image_dir)])
            return f"To download just the images that are missing, run: {command}"
        return "image_dir (--images) should name the folder that holds the images."

    def by_split(self, shares: Shares | None) -> dict[str, list[Entry[AnExam]]]:
        """All entries, with or without an image, so that a download moves no case. Empty splits are left out."""
        splits: dict[str, list[Entry[AnExam]]] = {name: [] for name in SPLITS}
        own: list[Exam] = [entry.case for entry in self.entries]
        if shares is None:
            assigned = declared_splits(own, is_pinned=self.release is not None)
        else:
            assigned = drawn_splits([*self.leading, *own], shares)[len(self.leading) :]
        for entry, split in zip(self.entries, assigned, strict=True):
            is_placed = entry.case.split == split
            splits[split].append(entry if is_placed else Entry(replace(entry.case, split=split), entry.image))
        return {name: entries for name, entries in splits.items() if entries}


@without_collection()
def read_catalog(data: Path, image_dir: Path | None, release: str | None = None, token: Token = None) -> Catalog:
    """With a `release`, only its cases, each in the split that it gives them."""
    file = cases_file(data)
    cases = read_cases(file)
    opened = None if release is None else open_release(release, file, token)
    if opened:
        pinned = opened.splits_of(cases, file)
        cases = [replace(case, split=pinned[case.id]) for case in cases if case.id in pinned]
    return replace(located(cases, file, image_dir or file.parent), release=opened)


def located(cases: Sequence[AnExam], file: Path, image_dir: Path) -> Catalog[AnExam]:
    """The cases or reports of the set in `file`, each with its image."""
    finder = ImageFinder(image_dir, cases)
    tables: dict[str, Path] = {}
    if any(case.is_mimic for case in cases):
        tables = (scan_folder(file.parent, Listings()).tables if file.parent != image_dir else {}) | finder.tables
        cases = mimic.with_tables(cases, tables)
    images = zip(cases, finder.find_all(cases), strict=True)
    entries = [Entry(mimic.with_tree(case, image), image) for case, image in images]
    return Catalog(file, image_dir, tables, entries, finder.versions)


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


def loaded_splits(catalog: Catalog, options: Options) -> dict[str, list[Entry]]:
    """The entries that a load gives. Every mistake surfaces here, before any row is read."""
    splits = usable_splits(catalog, options)
    if unknown := [case.chosen for case, _ in catalog.entries if case.finding is None]:
        warn(
            f"`finding` is -1 for {count(len(unknown), 'case')} whose `chosen` is none of "
            f"CheXpert's labels: {some(sorted(set(unknown)))}."
        )
    if unplaced := [case.id for case, _ in catalog.entries if case.location is None]:
        warn(f"`location` is -1 for {count(len(unplaced), 'case')} whose negation adds no sentence: {some(unplaced)}.")
    return splits


@without_collection()
def usable_splits(catalog: Catalog[AnExam], options: Options) -> dict[str, list[Entry[AnExam]]]:
    """The entries by split, once `missing_images` has had its way."""
    catalog.require_image_dir()
    _report_missing(catalog, options.missing_images)
    if dicom := next((image for _, image in catalog.entries if image and has_dicom_name(image)), None):
        require_dicom_reader(dicom)
    splits = catalog.by_split(options.resplit)
    if options.missing_images == "skip":
        splits = {name: [entry for entry in entries if entry.image] for name, entries in splits.items()}
    return {name: entries for name, entries in splits.items() if entries}


def declared_splits(cases: Sequence[Exam], is_pinned: bool) -> list[str]:
    """Each case's own split, else that of its patient's other cases, else test."""
    patients = list(map(patient_of, cases))
    declared: dict[Patient, str] = {}
    differing = (
        patient
        for patient, case in zip(patients, cases, strict=True)
        if case.split and declared.setdefault(patient, case.split) != case.split
    )
    if torn := [name for _, _, name in dict.fromkeys(differing)]:
        fault = f"puts {count(len(torn), 'patient')} in more than one split: {some(torn)}."
        if not is_pinned:
            raise CxrAlignError(
                f'The set {fault} Mend the cases\' `split` fields, or split afresh by patient with resplit="80/10/10".'
            )
        warn(f"The release {fault} It loads as it was published; its publisher may not have known the patients.")
    unplaced = [case for patient, case in zip(patients, cases, strict=True) if patient not in declared]
    if unplaced and declared:
        how_many = count(len(unplaced), noun_for(cases))
        warn(f"No split is known for {how_many} ({some([case.id for case in unplaced])}); using test.")
    elif any(case.is_mimic for case in unplaced):
        warn(
            "No MIMIC split table covers these cases, so all are in test, whatever their official split. "
            "Put mimic-cxr-2.0.0-split.csv.gz beside the images or the JSON (`cxr-align urls` lists it)."
        )
    return [case.split or declared.get(patient, "test") for patient, case in zip(patients, cases, strict=True)]


def _report_missing(catalog: Catalog[AnExam], policy: str) -> None:
    if not (missing := catalog.missing):
        return
    total, noun = len(catalog.entries), noun_for(missing)
    what = (
        f"Images are missing from {catalog.image_dir} for {len(missing):,} of {count(total, noun)} "
        f"({some([case.image or case.id for case in missing])})."
    )
    if policy == "keep":
        return
    if policy == "skip" and len(missing) < total:
        warn(f"Skipped {count(len(missing), noun)}. {what}")
        return
    ways = f'"skip" to leave those {noun}s out, or "keep"' if len(missing) < total else '"keep"'
    raise CxrAlignError(
        f"{what} {catalog.how_to_get_images()}\nOr pass missing_images={ways} to load texts without images."
    )
