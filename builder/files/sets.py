"""The files of a set that we make, and how an earlier set gives way to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from .. import __version__
from ..core.cases import Case
from ..core.errors import CxrAlignError
from .cases_json import FILE_NAME, cases_json
from .earlier_output import own_folder
from .manifest import KEY_FILE
from .provenance import FORMAT_VERSION, GENERATOR, PROVENANCE_FILE, Provenance, read_provenance
from .reading import digest, file_digests
from .reports_file import REPORTS_FILE
from .stored import json_bytes
from .tables import csv_bytes
from .writing import replacing

EXCLUDED_FILE = "excluded.csv"
_DATA_FILES = (FILE_NAME, EXCLUDED_FILE, REPORTS_FILE)


@dataclass(frozen=True, slots=True)
class Exclusion:
    id: str
    reason: str


def set_files(
    cases: Sequence[Case],
    exclusions: Sequence[Exclusion],
    origin: Provenance,
    reports: bytes | None = None,
) -> dict[str, bytes]:
    """The files by name, not yet written. `origin` gets their digests. `reports` is the content of reports.jsonl."""
    files = {
        FILE_NAME: cases_json(cases),
        EXCLUDED_FILE: csv_bytes([("id", "reason"), *((exclusion.id, exclusion.reason) for exclusion in exclusions)]),
    }
    if reports is not None:
        files[REPORTS_FILE] = reports
    provenance = msgspec.structs.replace(
        origin,
        format_version=FORMAT_VERSION,
        package_version=__version__,
        outputs={name: digest(data) for name, data in files.items()},
        counts={"read": len(cases) + len(exclusions), "kept": len(cases), "excluded": len(exclusions)},
    )
    return files | {PROVENANCE_FILE: json_bytes(provenance)}


def earlier_set(folder: Path, *also_replacing: str) -> Provenance | None:
    """The provenance of the set in `folder`, or None if it is new or empty.

    Anyone else's folder is refused, and so is one where the user has edited the cases, or one of `also_replacing`.
    """
    own_folder(folder, "a set that cxr-align made", PROVENANCE_FILE, _is_ours)
    provenance = read_provenance(folder)
    digests = provenance.inputs | provenance.outputs if provenance else {}
    for name in (FILE_NAME, *also_replacing):
        if name in digests and _digest_of(folder / name) not in (digests[name], None):
            raise CxrAlignError(
                f"{folder / name} was changed after it was generated, and would be replaced. "
                "Name another folder, or delete that file."
            )
    return provenance


def write_set(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write what `set_files` gave, and any other files.

    An earlier set that differs is kept whole: a release, a review or a paper may rest on it, and it can't be made
    again once its source or this package has changed.
    """
    with replacing(folder) as draft:
        earlier = earlier_set(folder)
        stale = [REPORTS_FILE] if earlier and REPORTS_FILE in earlier.outputs else []  # not a user's own of that name
        new = msgspec.json.decode(files[PROVENANCE_FILE], type=Provenance)
        replaced = [name for name in _DATA_FILES if name in files or name in stale]
        if earlier and (
            earlier.reviews != new.reviews
            or any(_digest_of(folder / name) not in (None, new.outputs.get(name)) for name in replaced)
        ):
            because = f"{folder} held another set, and its releases and verdicts fit only that one."
            draft.keep((*_DATA_FILES, PROVENANCE_FILE, KEY_FILE), because)
        draft.write(files)
        draft.remove(stale)


def _is_ours(data: bytes) -> bool:
    return bool(msgspec.json.decode(data)["generator"] == GENERATOR)


def _digest_of(file: Path) -> str | None:
    return file_digests(file)[file.name] if file.is_file() else None
