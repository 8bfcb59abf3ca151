"""The records that a set holds, `Case` and `LabelledReport`, and the values that their fields may have."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from typing_extensions import TypeVar

from .errors import CxrAlignError, quoted
from .facts import Facts
from .findings import finding_named

LOCATIONS = ("beginning", "middle", "end")
SPLITS = ("train", "validation", "test")
DICOM_ID = re.compile(r"[0-9a-f]{8}([-_][0-9a-f]{8}){4}", re.IGNORECASE)  # the shape of MIMIC's
DICOM_EXTENSIONS = (".dcm", ".dicom")
_PICTURE_EXTENSIONS = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".jp2", ".pgm")
IMAGE_EXTENSIONS = _PICTURE_EXTENSIONS + DICOM_EXTENSIONS  # in order of preference

_PLAIN_PATH = re.compile(r"(\w[\w.-]*+/)*+\w[\w.-]*+")
_SPLIT_NAMES = {name: name for name in SPLITS} | {"training": "train", "testing": "test"}
_SPLIT_NAMES |= dict.fromkeys(("validate", "valid", "val", "dev"), "validation")


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    source: str
    report: str
    chosen: str
    location: str | None  # None when the file gives none of LOCATIONS and the texts don't show it
    omitted: str
    negation: str
    image: str | None = None
    patient_id: str | None = None
    study_id: str | None = None
    view: str | None = None
    split: str | None = None
    template: str | None = None
    reader: str | None = None  # "llm" where a language model had a part in reading the report
    subtlety: str | None = None  # of the chosen finding: "plain" or "subtle"
    columns: Mapping[str, str] | None = None  # of the source, that the set keeps
    facts: Facts | None = None  # they may be stale, so read them with text.facts.facts_of
    facts_for: str | None = None  # the `digest` of the texts for which they were stored

    @property
    def digest(self) -> str:
        return _digest(self.report, self.chosen, self.omitted, self.negation)

    @property
    def finding(self) -> str | None:
        return finding_named(self.chosen)

    @property
    def is_mimic(self) -> bool:
        return _is_mimic(self)


@dataclass(frozen=True, slots=True)
class LabelledReport:
    """A standardised report, normal or not, with its labels."""

    id: str
    source: str
    text: str
    labels: Mapping[str, int | None]  # by finding: 1 present, 0 absent, -1 uncertain; None or left out: not mentioned
    image: str | None = None
    patient_id: str | None = None
    study_id: str | None = None
    view: str | None = None
    split: str | None = None
    reader: str | None = None
    columns: Mapping[str, str] | None = None
    facts: Facts | None = None
    facts_for: str | None = None

    @property
    def digest(self) -> str:
        return _digest(
            self.text, *sorted(f"{name}={value}" for name, value in self.labels.items() if value is not None)
        )

    @property
    def is_mimic(self) -> bool:
        return _is_mimic(self)


Exam = Case | LabelledReport  # either is one image of one patient
AnExam = TypeVar("AnExam", Case, LabelledReport, default=Case)


def with_facts(exam: AnExam, facts: Facts) -> AnExam:
    """They hold for as long as its texts stay as they are."""
    return replace(exam, facts=facts, facts_for=exam.digest)


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:12]


def noun_for(exams: Sequence[Exam]) -> str:
    """What a message calls one of them."""
    return "report" if exams and isinstance(exams[0], LabelledReport) else "case"


def _is_mimic(exam: Exam) -> bool:
    return exam.source.lower() == "mimic" or DICOM_ID.fullmatch(exam.id) is not None


def location_at(index: int, statements: int) -> str:
    """Where a sentence stands that is inserted at `index` among so many statements."""
    return "end" if index >= statements else "beginning" if index == 0 else "middle"


def split_named(value: str, where: str) -> str | None:
    if value and value.lower() not in _SPLIT_NAMES:
        raise CxrAlignError(f"{where}: the split is {quoted(value)}. Use train, validation or test.")
    return _SPLIT_NAMES.get(value.lower())


def relative_image(value: str, where: str) -> str | None:
    """An `image` value with forward slashes. It may not lead out of the image folder."""
    if not value or _PLAIN_PATH.fullmatch(value):
        return value or None
    path = PurePosixPath(value.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]+:/|[A-Za-z]:|~/", str(path)) or "\0" in value:
        raise CxrAlignError(
            f"{where}: the image path leads outside the image folder. "
            "Make it relative to that folder, and name the folder when loading (image_dir, or --images)."
        )
    return str(path) if path.parts else None


def without_extension(image: str) -> str:
    """What stays of an image's name when it is converted. Kaggle's Open-I files have two extensions: x.dcm.png."""
    stem, dot, extension = image.rpartition(".")
    if dot + extension.lower() not in IMAGE_EXTENSIONS:
        return image
    return stem[:-4] if stem[-4:].lower() == ".dcm" else stem
