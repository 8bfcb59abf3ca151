"""Whether a model was trained on the patients that it is scored on, by the record beside its checkpoint."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import count, warn
from ..core.splits import Patient
from ..files.seen_patients import read_seen_patients
from .models import is_live


def seen_count(name: str, given: Any, patients: Collection[Patient]) -> int | None:
    """None where the model has no record. `given` is what the user gave as the model."""
    if not (record := next(filter(None, map(read_seen_patients, _folders(given))), None)):
        return None
    if seen := sum(patient in record for patient in patients):
        warn(seen_sentence(name, seen, len(patients)) + " Score it on the split that its training held out.")
    return seen


def seen_sentence(name: str, seen: int, of: int | None = None) -> str:
    whom = f"{seen:,} of the {count(of, 'patient')}" if of else f"{seen:,} of the patients"
    return f"{name} was trained on {whom} that it is scored on, so its figures may be too high."


def _folders(given: Any) -> Iterator[Path]:
    place = given[0] if is_live(given) else given
    if not isinstance(place, str | os.PathLike):
        place = getattr(place, "name_or_path", None)  # where `transformers` loaded it from
    if not isinstance(place, str | os.PathLike):
        return
    parts = os.fspath(place).split(":")
    for start in range(len(parts)):  # as in open_clip:ARCHITECTURE:WEIGHTS
        tail = ":".join(parts[start:])
        with suppress(OSError, RuntimeError, ValueError):  # a name need not be a path
            if tail and (path := Path(tail).expanduser().resolve()).exists():
                yield path.parent if path.is_file() else path
                if path.name.startswith("checkpoint-"):  # one of Trainer's, in its output folder
                    yield path.parent
