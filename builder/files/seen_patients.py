"""`seen-patients.json`, which lies beside a checkpoint and tells whether the model was trained on a patient.

It holds salted digests, so it shows no id and two files can't be joined. Whoever has an id can still test it.
"""

import hmac
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import CxrAlignError
from .reading import read_text
from .writing import write_files

FORMAT_VERSION = 1
SEEN_FILE = "seen-patients.json"

Patient = tuple[str, str, str]  # as `patient_of` gives it


@dataclass(frozen=True)
class SeenPatients:
    salt: bytes
    digests: frozenset[str]

    def __contains__(self, patient: Patient) -> bool:
        return _digest(self.salt, patient) in self.digests


def write_seen_patients(folder: Path, patients: Iterable[Patient], earlier: SeenPatients | None = None) -> None:
    """`earlier` is the record of the checkpoint that training started from, whose patients stay seen."""
    earlier = earlier or SeenPatients(secrets.token_bytes(16), frozenset())
    digests = earlier.digests | {_digest(earlier.salt, patient) for patient in patients}
    stored = {"format_version": FORMAT_VERSION, "salt": earlier.salt.hex(), "patients": sorted(digests)}
    write_files(folder, {SEEN_FILE: (json.dumps(stored, indent=1) + "\n").encode()})


def read_seen_patients(folder: Path) -> SeenPatients | None:
    """None where the folder has no record."""
    path = folder / SEEN_FILE
    if not path.exists():
        return None
    text = read_text(path)
    try:
        stored = json.loads(text)
        if stored["format_version"] == FORMAT_VERSION and isinstance(stored["patients"], list):
            return SeenPatients(bytes.fromhex(stored["salt"]), frozenset(stored["patients"]))
        is_newer = stored["format_version"] > FORMAT_VERSION
    except (ValueError, RecursionError, LookupError, TypeError):
        is_newer = False
    if is_newer:
        raise CxrAlignError(f"{path} has a newer format than this cxr-align reads. Upgrade cxr-align.")
    raise CxrAlignError(f"{path} is damaged. Copy it again from the model, or delete it to do without the check.")


def _digest(salt: bytes, patient: Patient) -> str:
    return hmac.digest(salt, json.dumps(patient).encode(), "sha256")[:16].hex()
