"""How a set came to be, which a reviewed set inherits: its source, terms, options, reviews and exclusions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.cases import Case
from ..core.errors import CxrAlignError, warn
from ..files.cases_json import FILE_NAME
from ..files.reading import file_digests, read_text
from ..files.sets import EXCLUDED_FILE, FORMAT_VERSION, PROVENANCE_FILE, Exclusion
from ..files.tables import read_table

_WRITTEN_AFRESH = ("format_version", "generator", "package_version", "outputs", "counts", "reviews")
_MIMIC_TERMS = "PhysioNet's credentialed licence, which forbids giving anyone else access"


@dataclass(frozen=True)
class History:
    origin: dict[str, object]
    reviews: list[object]
    exclusions: list[Exclusion]


def read_history(file: Path, cases: Sequence[Case]) -> History:
    origin: dict[str, object] = {
        "source": ", ".join(dict.fromkeys(case.source for case in cases)),
        "terms": _MIMIC_TERMS if any(case.is_mimic for case in cases) else "unknown",
        "options": {},
        "inputs": file_digests(file),
    }
    if (provenance := _provenance_of(file)) is None:
        return History(origin, [], [])
    origin |= {key: value for key, value in provenance.items() if key not in _WRITTEN_AFRESH}
    if provenance.get("options"):  # what comes of the published file has none, and we didn't generate it
        origin.setdefault("generated_with", provenance.get("package_version"))
    reviews = provenance.get("reviews")
    return History(origin, reviews if isinstance(reviews, list) else [], _exclusions(file.parent))


def generated_from(file: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that generated the set in `file`, and the digests of the inputs. Both empty if we didn't."""
    match _provenance_of(file):
        case {"options": dict(options), "inputs": dict(inputs)} if options:
            return options, inputs
    return {}, {}


def _provenance_of(file: Path) -> dict[str, object] | None:
    path = file.with_name(PROVENANCE_FILE)
    if not path.exists():  # as with the published file
        return None
    provenance = _provenance(path)
    match provenance:
        case {"outputs": dict(outputs)} if file.name == FILE_NAME or file_digests(file)[file.name] in outputs.values():
            return provenance
    warn(f"{path} is not about {file.name}, so its terms, options and exclusions are not used.")
    return None


def _provenance(path: Path) -> dict[str, object]:
    text = read_text(path)
    try:
        provenance = json.loads(text)
    except (ValueError, RecursionError):
        provenance = None
    if not isinstance(provenance, dict) or provenance.get("format_version") != FORMAT_VERSION:
        raise CxrAlignError(
            f"{path} is damaged or not in version {FORMAT_VERSION} of our format. Restore it or upgrade cxr-align; "
            "or move it away, and the new set records nothing of its source."
        )
    return provenance


def _exclusions(folder: Path) -> list[Exclusion]:
    path = folder / EXCLUDED_FILE
    if not path.exists():
        warn(f"{path} is missing, so the new set lists only the review's exclusions.")
        return []
    table = read_table(path, ("id", "reason"), remedy="Restore the file that came with the set.")
    return [Exclusion(*cells) for _, cells in table.rows("id", "reason")]
