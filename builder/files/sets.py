"""The files of a set that we make, and how an earlier set gives way to them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ..core.cases import Case
from ..core.errors import CxrAlignError
from .cases_json import FILE_NAME, cases_json
from .ours import own_folder
from .reading import digest, file_digests
from .reports_file import REPORTS_FILE
from .tables import csv_bytes
from .writing import replacing

FORMAT_VERSION = 2  # version 1 has no facts
EXCLUDED_FILE = "excluded.csv"
PROVENANCE_FILE = "provenance.json"
_DATA_FILES = (FILE_NAME, EXCLUDED_FILE, REPORTS_FILE)
_GENERATOR = "cxr_align"


@dataclass(frozen=True, slots=True)
class Exclusion:
    id: str
    reason: str


def set_files(
    cases: Sequence[Case], exclusions: Sequence[Exclusion], origin: Mapping[str, object], reports: bytes | None = None
) -> dict[str, bytes]:
    """The files by name, not yet written.

    `origin` is the provenance's source, terms, options and inputs. `reports` is the content of reports.jsonl.
    """
    files = {
        FILE_NAME: cases_json(cases),
        EXCLUDED_FILE: csv_bytes([("id", "reason"), *((exclusion.id, exclusion.reason) for exclusion in exclusions)]),
    }
    if reports is not None:
        files[REPORTS_FILE] = reports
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

    Anyone else's folder is refused, and so is one where the user has edited the cases, or one of `also_replacing`.
    """
    provenance = own_folder(folder, "a set that cxr-align made", PROVENANCE_FILE, _recognised)
    digests = _digests(provenance, "inputs") | _digests(provenance, "outputs")
    for name in (FILE_NAME, *also_replacing):
        if name in digests and _digest_of(folder / name) not in (digests[name], None):
            raise CxrAlignError(
                f"{folder / name} was changed after it was generated, and would be replaced. "
                "Name another folder, or delete that file."
            )
    return provenance


def write_set(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write what `set_files` gave, and any other files. An earlier set that holds people's work is kept."""
    with replacing(folder) as draft:
        earlier = own_provenance(folder)
        written = _digests(earlier, "outputs")
        stale = [REPORTS_FILE] if REPORTS_FILE in written else []  # not a user's own file of that name
        if earlier and (because := _work_at_stake(folder, earlier, files, stale)):
            draft.keep((*_DATA_FILES, PROVENANCE_FILE), because)
        draft.write(files)
        draft.remove(stale)


def _work_at_stake(
    folder: Path, earlier: Mapping[str, object], files: Mapping[str, bytes], stale: Sequence[str]
) -> str | None:
    """Why the set in `folder` can't simply be made again."""
    new = json.loads(files[PROVENANCE_FILE])
    now = {name: _digest_of(folder / name) for name in _DATA_FILES if name in files or name in stale}
    lost = {name: value for name, value in now.items() if value not in (None, new["outputs"].get(name))}
    if earlier.get("reviews") and (lost or not new.get("reviews")):
        return f"{folder} held a reviewed set."
    for name, value in lost.items():
        if value != _digests(earlier, "outputs").get(name):
            return f"{folder / name} was changed after the set was made."
        if value in _digests(new, "inputs").values():
            return f"{folder / name} is what the new set was made from."
    return None


def _recognised(data: bytes) -> dict[str, object] | None:
    provenance = json.loads(data)
    return provenance if provenance["generator"] == _GENERATOR else None


def _digests(provenance: Mapping[str, object] | None, role: str) -> dict[str, object]:
    listed = provenance and provenance.get(role)
    return listed if isinstance(listed, dict) else {}


def _digest_of(file: Path) -> str | None:
    return file_digests(file)[file.name] if file.is_file() else None
