"""Every config: what it makes its rows of, and their columns. A new one is one more record in `CONFIGS`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

import datasets
import msgspec

from ..core.cases import LOCATIONS
from ..core.findings import FINDINGS
from ..files.reports_file import REPORTS_FILE
from ..files.terms import BENCHMARK_CITATION, known_terms
from ..text.facts import facts_of
from .local_set import LocalSet
from .matching import Pool
from .options import ImageSize
from .pairs import Pair, denials_of, pairs_of, sides_of, swap_controls_of, swaps_of
from .rows import Item, image_cells

AnItem = TypeVar("AnItem", bound=Item)

VERSION = datasets.Version("1.0.0")  # of the rows' layout, which follows CXR-Align 1.0.0
NO_LABEL = -100  # stands for a null label in a batch, as in PyTorch's `ignore_index`
_STRING = partial(datasets.Value, "string")
_ABOUT = (
    "CXR-Align asks whether a chest X-ray model understands negation. Each X-ray has three texts: the original "
    "report, the report with one positive finding omitted, and that text with a negation of the finding inserted."
)
_SWAP = "each with a report that affirms a finding which the other's denies outright"
_SWAPPED = ("swaps", "swaps_control", "denials")
_LICENSE = "The data keeps its source's terms: CXR-Align and MIMIC-CXR need PhysioNet's credentialed licence."


class _Column(NamedTuple):
    feature: Callable[[], Any]  # makes one, since `datasets` changes features in place
    value: Callable[[Any], object]  # of an item
    without_null: Callable[[Any], object] = lambda value: value


@dataclass(frozen=True)
class Config(Generic[AnItem]):
    description: str
    items: Callable[[LocalSet], Mapping[str, Sequence[AnItem]]]  # by split, and empty if the set gives no row
    columns: Mapping[str, _Column]
    needs: str = ""  # for a set that gives no row: what it lacks, and what to do

    @property
    def features(self) -> datasets.Features:
        return datasets.Features({name: column.feature() for name, column in self.columns.items()})

    def info(self, sharing_mark: str = "") -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description=f"{_ABOUT} {self.description} {sharing_mark}".strip(),
            features=self.features,
            homepage="https://physionet.org/content/cxr-align/1.0.0/",
            license=f"{_LICENSE} {sharing_mark}".strip(),
            citation=BENCHMARK_CITATION + known_terms()["mimic"].citation + known_terms()["physionet"].citation,
        )

    def cells(self, item: AnItem, image_size: ImageSize | None = None) -> dict[str, object]:
        """The row with None for each image. Rows of one exact image size are for batches, which can't hold a null."""
        cells = {name: column.value(item) for name, column in self.columns.items()}
        if isinstance(image_size, tuple):
            return {name: self.columns[name].without_null(value) for name, value in cells.items()}
        return cells

    def row(self, item: AnItem, image_size: ImageSize | None, missing_images: str = "error") -> dict[str, object]:
        """Empty if it is skipped for an unreadable image."""
        images = image_cells(item, image_size, missing_images)
        return {} if images is None else self.cells(item, image_size) | images


def _text(path: str) -> _Column:
    return _Column(_STRING, attrgetter(path), lambda text: text or "")


def _facts(path: str) -> _Column:
    return _Column(_STRING, lambda item: str(facts_of(attrgetter(path)(item))))


def _class(path: str, names: Sequence[str]) -> _Column:
    name_in, numbers = attrgetter(path), {name: number for number, name in enumerate(names)}
    return _Column(lambda: datasets.ClassLabel(names=list(names)), lambda item: numbers.get(name_in(item), -1))


_IMAGE = _Column(datasets.Image, lambda item: None)
_LABELS = _Column(
    lambda: {name: datasets.Value("int8") for name in FINDINGS},
    lambda item: dict(item.case.labels),
    lambda labels: {name: NO_LABEL if labels.get(name) is None else labels[name] for name in FINDINGS},
)
_DETAILS = {name: _text(f"case.{name}") for name in ("source", "patient_id", "study_id", "view")} | {
    "facts": _facts("case"),
    "columns": _Column(_STRING, lambda item: msgspec.json.encode(item.case.columns or {}).decode()),
}


def _of_cases(description: str, **texts: str) -> Config[Any]:
    """`texts` gives the field of `Case` that each text column holds."""
    columns = {
        "id": _text("case.id"),
        "image": _IMAGE,
        **{column: _text(f"case.{field}") for column, field in texts.items()},
        "chosen": _text("case.chosen"),
        "finding": _class("case.finding", FINDINGS),
        "location": _class("case.location", LOCATIONS),
        "template": _text("case.template"),
    }
    return Config(description, attrgetter("cases"), columns | _DETAILS | {"subtlety": _text("case.subtlety")})


def _mirrored(
    name: str, pair_up: Callable[[Pool], Sequence[Pair]], about: str, needs: str = _SWAP
) -> dict[str, Config[Pair]]:
    findings = ("finding", "other_finding") if name in _SWAPPED else ("finding",)
    columns = {"id": _text("id"), **{each: _class(each, FINDINGS) for each in findings}, "template": _text("template")}
    for side in ("present", "absent"):
        columns |= {
            f"id_{side}": _text(f"{side}.case.id"),
            f"patient_id_{side}": _text(f"{side}.case.patient_id"),
            f"image_{side}": _IMAGE,
            f"text_{side}": _text(f"text_{side}"),
            f"source_{side}": _text(f"{side}.case.source"),
            f"facts_{side}": _facts(f"{side}.case"),
        }
    needs = f"A pair needs two patients of one split, {needs}. Use a larger set, or the triplet config."
    return {name: Config(about, lambda local: local.paired(name, pair_up), columns, needs)}


MIRRORED: dict[str, Config[Pair]] = {
    **_mirrored(
        "pairs",
        pairs_of,
        "Two patients' X-rays, one with a finding and one without, and a text that is true of each.",
        needs="one whose report affirms a finding and one whose report denies it outright",
    ),
    **_mirrored(
        "swaps",
        swaps_of,
        "Two patients' X-rays, each with a finding that the other lacks, and two texts of the same words that differ "
        'in where the "no" stands.',
    ),
    **_mirrored(
        "swaps_control",
        swap_controls_of,
        "The patients of the swaps, with texts that affirm each one's finding and deny nothing.",
    ),
    **_mirrored(
        "denials",
        denials_of,
        "The patients of the swaps, with texts that deny the finding which each one lacks and affirm nothing.",
    ),
    **_mirrored(
        "sides",
        sides_of,
        "Two patients' X-rays, with a finding on the left alone and on the right alone, and two texts of the same "
        "words that differ in which side is denied.",
        needs="whose reports affirm a finding on opposite sides, and deny it outright on the other side",
    ),
}

CONFIGS: dict[str, Config[Any]] = {
    "original": _of_cases("The standardised report, true of the image.", text="report"),
    "omitted": _of_cases("The report without one positive finding.", text="omitted"),
    "negation": _of_cases(
        "The omitted report with a sentence that denies the finding, false of the image.", text="negation"
    ),
    "triplet": _of_cases("All three texts in one row.", original="report", omitted="omitted", negation="negation"),
    **MIRRORED,
    "reports": Config(
        "Every usable image, normal ones too, with a standardised text and labels. For training.",
        attrgetter("reports"),
        {"id": _text("case.id"), "image": _IMAGE, "text": _text("case.text"), "labels": _LABELS, **_DETAILS},
        needs=f"They are in {REPORTS_FILE} beside it, which `cxr-align generate --keep-all` writes. "
        "The published CXR-Align has none.",
    ),
}
