"""The three files of a set that we make, and which folders they may be written to."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ..core.cases import Case
from ..core.errors import CxrAlignError
from .cases_json import FILE_NAME, cases_json
from .reading import digest, read_bytes
from .tables import csv_bytes

FORMAT_VERSION = 1
EXCLUDED_FILE = "excluded.csv"
PROVENANCE_FILE = "provenance.json"
_GENERATOR = "cxr_align"


@dataclass(frozen=True, slots=True)
class Exclusion:
    id: str
    reason: str


def set_files(cases: Sequence[Case], exclusions: Sequence[Exclusion], origin: Mapping[str, object]) -> dict[str, bytes]:
    """The files by name, not yet written. `origin` is the provenance's source, terms, options and inputs."""
    files = {
        FILE_NAME: cases_json(cases),
        EXCLUDED_FILE: csv_bytes([("id", "reason"), *((exclusion.id, exclusion.reason) for exclusion in exclusions)]),
    }
    provenance = {
        "format_version": FORMAT_VERSION,
        "generator": _GENERATOR,
        "package_version": __version__,
        **origin,
        "outputs": {name: digest(data) for name, data in files.items()},
        "counts": {"read": len(cases) + len(exclusions), "kept": len(cases), "excluded": len(exclusions)},
    }
    return files | {PROVENANCE_FILE: (json.dumps(provenance, indent=1) + "\n").encode()}


def own_provenance(folder: Path, *also_replacing: str) -> dict[str, object] | None:
    """The provenance of the set in `folder`, or None if it is new or empty.

    Anyone else's folder is refused, and so is one where the user has edited what we are about to replace.
    """
    if not folder.exists() or (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())):
        return None
    try:
        provenance = json.loads((folder / PROVENANCE_FILE).read_bytes())
    except (OSError, ValueError):
        provenance = None
    if not isinstance(provenance, dict) or provenance.get("generator") != _GENERATOR:
        raise CxrAlignError(f"{folder} exists and is not a set that cxr-align made. Name a new or empty folder.")
    digests = {name: value for key in ("inputs", "outputs") for name, value in dict(provenance.get(key, {})).items()}
    for name in (FILE_NAME, *also_replacing):
        if name in digests and (folder / name).exists() and digests[name] != digest(read_bytes(folder / name)):
            raise CxrAlignError(
                f"{folder / name} was changed after it was generated, and would be replaced. "
                "Name another folder, or delete that file."
            )
    return provenance
