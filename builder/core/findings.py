"""CheXpert's 14 labels, and the two families in which one finding can imply another."""

import re
from enum import IntEnum
from functools import lru_cache

FINDINGS = (
    "Atelectasis",
    "Cardiomegaly",
    "Consolidation",
    "Edema",
    "Enlarged Cardiomediastinum",
    "Fracture",
    "Lung Lesion",
    "Lung Opacity",
    "No Finding",
    "Pleural Effusion",
    "Pleural Other",
    "Pneumonia",
    "Pneumothorax",
    "Support Devices",
)
CHOOSABLE = tuple(name for name in FINDINGS if name not in ("No Finding", "Support Devices"))

HEART = frozenset({"Cardiomegaly", "Enlarged Cardiomediastinum"})
LUNG = frozenset({"Lung Opacity", "Atelectasis", "Consolidation", "Edema", "Lung Lesion", "Pneumonia"})


class Label(IntEnum):
    """Where mentions of one finding disagree, the highest wins."""

    NEGATIVE = 1
    UNCERTAIN = 2
    POSITIVE = 3


Labels = dict[str, Label]  # by finding; one that is not mentioned is absent

_SYNONYMS = {
    "Atelectasis": "atelectases, lung collapse",
    "Cardiomegaly": "cardiac enlargement, enlarged heart, enlarged cardiac silhouette",
    "Consolidation": "lung consolidation",
    "Edema": "pulmonary edema, oedema, pulmonary oedema",
    "Enlarged Cardiomediastinum": "enlarged cardiom, widened mediastinum, mediastinal widening, "
    "enlarged mediastinum, enlarged cardiomediastinal silhouette",
    "Fracture": "rib fracture",
    "Lung Lesion": "lesion, nodule, mass, nodule or mass, lung nodule, lung mass, pulmonary nodule",
    "Lung Opacity": "opacity, opacities, lung opacities, airspace opacity, pulmonary opacity",
    "Pleural Effusion": "effusion",
    "Pleural Other": "pleural thickening",
    "Pneumothorax": "pneumothoraces",
}


def _spelling(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower()).removesuffix("s")


_BY_SPELLING = {_spelling(name): name for name in FINDINGS} | {
    _spelling(synonym): name for name, synonyms in _SYNONYMS.items() for synonym in synonyms.split(",")
}


@lru_cache(1024)
def finding_named(name: str) -> str | None:
    """The CheXpert label that `name` means, whatever its case, spacing or synonym."""
    return _BY_SPELLING.get(_spelling(name))


def family(finding: str) -> frozenset[str]:
    return next((group for group in (HEART, LUNG) if finding in group), frozenset({finding}))
