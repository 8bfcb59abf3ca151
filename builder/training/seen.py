"""Whom a model is trained on: noted batch by batch, and saved beside its weights, for `evaluate` to leave out."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import datasets

from ..core.errors import CxrAlignError, quoted, warn
from ..core.splits import Patient
from ..files.paths import PathLike, as_path
from ..files.seen_patients import LIVE_RECORD, SeenPatients, live_record, read_seen_patients, write_seen_patients
from .rows import PATIENT_COLUMNS, Row, patients_of

_BYTES = 512  # of a patient in a batch


def record_patients(folder: PathLike, rows: Iterable[Row]) -> None:
    """Add the rows' patients, as salted digests, to `seen-patients.json`, so that `evaluate` leaves them out.

    A model that is trained through `with_negatives` does this by itself.

    Args:
        folder: Where the model is saved, or `Trainer`'s `output_dir`. A record that is there already is added to.
        rows: What the model is trained on: a dataset, a stream or dicts, with `id`, `source` and `patient_id`.
    """
    place = as_path("folder", folder)
    if isinstance(rows, datasets.Dataset | datasets.IterableDataset) and rows.column_names:  # no image is decoded
        rows = rows.select_columns([name for name in rows.column_names if name in PATIENT_COLUMNS] or rows.column_names)
    patients = [patient for row in rows for patient in ([None] if isinstance(row, str) else patients_of(row))]
    if None in patients:
        raise CxrAlignError("record_patients takes the rows of one split, with id, source and patient_id.")
    write_seen_patients(place, filter(None, patients))


def patient_rows(patients: Sequence[Patient | None]) -> Any:
    """As a tensor, since only those pass through every loader and trainer."""
    import torch

    rows = [json.dumps(patient, ensure_ascii=False).encode().ljust(_BYTES) for patient in patients]
    for patient, row in zip(patients, rows, strict=True):
        if patient and len(row) > _BYTES:
            raise CxrAlignError(f"The id {quoted(patient[2])} is too long to record. Keep ids under 400 bytes.")
    return torch.frombuffer(bytearray().join(rows), dtype=torch.uint8).view(-1, _BYTES)


def patients_in(rows: Any) -> list[Patient | None]:
    return [(patient := json.loads(row.tobytes())) and tuple(patient) for row in rows.cpu().numpy()]


def start_record(model: Any) -> None:
    """It begins with the patients of the checkpoint that the model was loaded from."""
    base = model.get_base_model() if hasattr(model, "get_base_model") else model  # what PEFT merges its adapters into
    if (record := live_record(base)) is None:
        record = SeenPatients()
        if base.name_or_path:
            record.update(read_seen_patients(Path(base.name_or_path)))
        setattr(base, LIVE_RECORD, record)
    for owner in {base, model}:
        _save_with(owner, record)


def add_to_record(model: Any, patients: Sequence[Patient | None]) -> None:
    """None stands for a patient who can't be named."""
    record = getattr(model, LIVE_RECORD)
    record.add(filter(None, patients))
    record.is_partial |= None in patients
    for adapter in getattr(model, "peft_config", {}).values():  # PEFT may have wrapped the model after we did
        _save_with(adapter, record)


def _save_with(owner: Any, record: SeenPatients) -> None:
    if "save_pretrained" not in vars(owner):
        owner.save_pretrained = partial(_save, owner, record)


def _save(owner: Any, record: SeenPatients, save_directory: PathLike, *arguments: Any, **options: Any) -> Any:
    """The record goes first, so that weights never lie there without it."""
    folder = Path(save_directory)
    if options.get("is_main_process", True) and int(os.environ.get("LOCAL_RANK", 0)) <= 0:
        # A resumed run has met the patients of its earlier checkpoints.
        run = folder.parent if folder.name.startswith("checkpoint-") else folder
        for checkpoint in run.glob("checkpoint-*"):
            record.update(read_seen_patients(checkpoint))
        if record.is_partial:
            warn(
                "Not all training patients could be recorded, since rows lacked id, source or patient_id, or ranks "
                "ran under Join. Call record_patients(folder, rows), or evaluate may score the model on them."
            )
        write_seen_patients(folder, (), record)
    return type(owner).save_pretrained(owner, save_directory, *arguments, **options)
