"""`seen-patients.json`, which lies beside a checkpoint and tells whether the model was trained on a patient.

It holds salted digests, so it shows no id and two files can't be joined. Whoever has an id can still test it.
"""

import hmac
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ..core.splits import Patient
from .stored import json_bytes, read_json
from .writing import write_files

FORMAT_VERSION = 2
SEEN_FILE = "seen-patients.json"
LIVE_RECORD = "cxr_align_seen_patients"  # the attribute in which a model in training has its record


class _Digests(msgspec.Struct):
    salt: Annotated[str, msgspec.Meta(pattern="^([0-9a-f]{2})+$")]
    patients: list[str]


class _Stored(_Digests, omit_defaults=True):
    format_version: int
    inherited: list[_Digests] = []  # since format 2: the records of other runs, each under its own salt


@dataclass
class SeenPatients:
    digests: dict[bytes, set[str]] = field(default_factory=dict)  # by salt
    is_partial: bool = False  # whether training met patients whom it could not name

    def __contains__(self, patient: Patient) -> bool:
        return any(_digest(salt, patient) in digests for salt, digests in self.digests.items())

    def add(self, patients: Iterable[Patient]) -> None:
        salt = next(iter(self.digests), None) or secrets.token_bytes(16)
        new = {_digest(salt, patient) for patient in patients if patient not in self}
        self.digests.setdefault(salt, set()).update(new)

    def update(self, other: "SeenPatients | None") -> None:
        for salt, digests in other.digests.items() if other else ():
            self.digests.setdefault(salt, set()).update(digests)


def live_record(model: Any) -> SeenPatients | None:
    """Of a model that `with_negatives` trains, also inside the wrappers of PEFT, `torch.compile` and the like."""
    parts = model.modules() if hasattr(model, "named_modules") else ()
    return next((vars(part)[LIVE_RECORD] for part in parts if LIVE_RECORD in vars(part)), None)


def write_seen_patients(folder: Path, patients: Iterable[Patient], record: SeenPatients | None = None) -> None:
    """Add the patients, and those of `record`, to the folder's record."""
    seen = read_seen_patients(folder) or SeenPatients()
    seen.update(record)
    seen.add(patients)
    first, *rest = (_Digests(salt.hex(), sorted(digests)) for salt, digests in seen.digests.items())
    stored = _Stored(first.salt, first.patients, FORMAT_VERSION, rest)
    write_files(folder, {SEEN_FILE: json_bytes(stored)})


def read_seen_patients(folder: Path) -> SeenPatients | None:
    """None where the folder has no record."""
    path = folder / SEEN_FILE
    if not path.exists():
        return None
    stored = read_json(path, _Stored, (1, FORMAT_VERSION), "Copy it again from the model.")
    return SeenPatients({bytes.fromhex(each.salt): set(each.patients) for each in (stored, *stored.inherited)})


def _digest(salt: bytes, patient: Patient) -> str:
    return hmac.digest(salt, json.dumps(patient).encode(), "sha256")[:16].hex()
