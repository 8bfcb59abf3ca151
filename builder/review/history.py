"""How a set came to be, which a reviewed set inherits: its source, terms, options, reviews and exclusions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.cases import Case
from ..core.errors import warn
from ..files.provenance import provenance_of
from ..files.reading import file_digests
from ..files.sets import EXCLUDED_FILE, Exclusion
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
    if (provenance := provenance_of(file)) is None:
        return History(origin, [], [])
    origin |= {key: value for key, value in provenance.items() if key not in _WRITTEN_AFRESH}
    if provenance.get("options"):  # what comes of the published file has none, and we didn't generate it
        origin.setdefault("generated_with", provenance.get("package_version"))
    reviews = provenance.get("reviews")
    return History(origin, reviews if isinstance(reviews, list) else [], _exclusions(file.parent))


def _exclusions(folder: Path) -> list[Exclusion]:
    path = folder / EXCLUDED_FILE
    if not path.exists():
        warn(f"{path} is missing, so the new set lists only the review's exclusions.")
        return []
    table = read_table(path, ("id", "reason"), remedy="Restore the file that came with the set.")
    return [Exclusion(*cells) for _, cells in table.rows("id", "reason")]
