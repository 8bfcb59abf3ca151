"""`record_patients`: notes beside a checkpoint whom it was trained on, so that `evaluate` can warn of them."""

from collections.abc import Iterable

import datasets

from ..core.cases import LabelledReport
from ..core.errors import CxrAlignError
from ..core.splits import Patient, patient_of
from ..files.paths import PathLike, as_path
from ..files.seen_patients import read_seen_patients, write_seen_patients
from .rows import Row

_COLUMNS = ("id", "source", "patient_id")


def record_patients(folder: PathLike, rows: Iterable[Row]) -> None:
    """Add the rows' patients, as salted digests, to `seen-patients.json`. `evaluate` warns when it meets them.

    Args:
        folder: Where the model is saved, or `Trainer`'s `output_dir`. A record that is there already is added to.
        rows: What the model is trained on: a dataset, a stream or dicts, with `id`, `source` and `patient_id`.
            For a mirrored config, give the `triplet` rows of the same split.
    """
    place = as_path("folder", folder)
    if isinstance(rows, datasets.Dataset | datasets.IterableDataset) and set(_COLUMNS) <= set(rows.column_names or ()):
        rows = rows.select_columns(list(_COLUMNS))  # no image is decoded
    write_seen_patients(place, [_patient(row) for row in rows], read_seen_patients(place))


def _patient(row: Row) -> Patient:
    if isinstance(row, str) or any(column not in row for column in _COLUMNS):
        raise CxrAlignError(
            f"record_patients takes the rows of one split, with {', '.join(_COLUMNS)}. "
            "For a mirrored config, give the triplet rows of the same split."
        )
    return patient_of(LabelledReport(row["id"], row["source"], "", {}, patient_id=row["patient_id"]))
