"""The patients that the models of a run recorded in training."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import CxrAlignError, count, warn
from ..core.splits import Patient, patient_of
from ..files.seen_patients import SEEN_FILE, SeenPatients, live_record, read_seen_patients
from ..loading.catalog import Entry
from .models import is_live

Entries = Sequence[Entry[Any]]  # of cases or reports


class Seen:
    def __init__(self, models: Mapping[str, Any], *, are_kept: bool = False) -> None:
        """`models` are as the user gave them, by name."""
        self._records = {name: own for name, given in models.items() if (own := list(filter(None, _records(given))))}
        self._are_kept = are_kept

    def among(self, entries: Entries) -> dict[str, int]:
        """How many of their patients each model that has a record was trained on."""
        return {name: len(self._patients(name, entries)) for name in self._records}

    def leaving_out(self, *parts: Entries) -> list[list[Entry[Any]]]:
        """For all models alike, so that they are scored on the same images."""
        everyone = [entry for part in parts for entry in part]
        seen = {name: own for name in self._records if (own := self._patients(name, everyone))}
        gone = set[Patient]().union(*(() if self._are_kept else seen.values()))
        left = [[entry for entry in part if not gone or patient_of(entry.case) not in gone] for part in parts]
        if gone and not any(left):
            raise CxrAlignError(
                f"Training met every patient of this split ({', '.join(seen)}). Score the split that it held out, with "
                "the same resplit, or pass keep_seen (--keep-seen)."
            )
        for name, own in seen.items():
            result = "Its figures may be too high." if self._are_kept else "They are left out."
            warn(f"{name} was trained on {count(len(own), 'patient')} of this split. {result}")
        return left

    def _patients(self, name: str, entries: Entries) -> set[Patient]:
        patients = {patient_of(exam) for exam, _ in entries}
        return {patient for patient in patients if any(patient in record for record in self._records[name])}


def _records(given: Any) -> Iterator[SeenPatients | None]:
    place = given[0] if is_live(given) else given
    yield live_record(place)
    if not isinstance(place, str | os.PathLike):
        place = getattr(place, "name_or_path", None)  # where `transformers` loaded it from
    if isinstance(place, str | os.PathLike):
        yield from map(read_seen_patients, _folders(os.fspath(place)))


def _folders(name: str) -> Iterator[Path]:
    parts = name.split(":")
    for start in range(len(parts)):  # as in open_clip:ARCHITECTURE:WEIGHTS
        tail = ":".join(parts[start:])
        with suppress(OSError, RuntimeError, ValueError):  # a name need not be a path
            if tail and (path := Path(tail).expanduser().resolve()).exists():
                yield path.parent if path.is_file() else path
                if path.name.startswith("checkpoint-"):  # one of Trainer's, in its output folder
                    yield path.parent
                return
    if repo := re.fullmatch(r"(?:hf-hub:)?([\w.-]+/[\w.-]+)", name):
        yield from _on_the_hub(repo[1])


def _on_the_hub(repo: str) -> Iterator[Path]:
    """Only the Hub's word that there is no such file, now or when it was last asked, means that there is no record."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        yield Path(hf_hub_download(repo, SEEN_FILE)).parent
    except Exception as error:
        is_offline = isinstance(error, errors.LocalEntryNotFoundError)
        if not (
            try_to_load_from_cache(repo, SEEN_FILE) if is_offline else isinstance(error, errors.EntryNotFoundError)
        ):
            warn(
                f"Can't fetch {SEEN_FILE} of {repo} ({type(error).__name__}). If it has one, patients that it was "
                "trained on may be scored. Run again with the Hub in reach, or name the model's folder."
            )
