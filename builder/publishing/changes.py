"""What differs between the set at hand and an earlier release, of which only the hashes are known."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ..core.errors import count, some, warn
from ..core.splits import patient_of
from ..files import mimic_layout as mimic
from ..files.manifest import Hasher, Manifest
from ..files.tables import read_table
from ..loading.catalog import Catalog, Entry


@dataclass(frozen=True)
class Changes:
    """Lists hold ids. A case whose patient is unknown counts as its own."""

    since: str  # the earlier version
    added: list[str]
    removed: int  # a hash doesn't give the id back
    edited: list[str]
    moved: list[str]
    patients_into_test: list[str]
    patients_out_of_test: list[str]

    def __str__(self) -> str:
        counts = (len(self.added), self.removed, len(self.edited), len(self.moved))
        return "{:,} added, {:,} removed, {:,} edited, {:,} moved".format(*counts)


def changes_since(earlier: Manifest, hasher: Hasher, splits: Mapping[str, list[Entry]], catalog: Catalog) -> Changes:
    gone = earlier.by_hash()
    patients = {name: set(hashes) for name, hashes in (earlier.patients or {}).items()}
    were_in: dict[str, set[str]] = defaultdict(set)  # each patient's earlier splits
    added, edited, moved = [], [], []
    for name, entries in splits.items():
        for case, _ in entries:
            patient = patient_of(case)[2]
            if patients and case.patient_id:
                hashed = hasher.patient(case)
                were_in[patient].update(split for split, own in patients.items() if hashed in own)
            if (pin := gone.pop(hasher.id(case.id), None)) is None:
                added.append(case.id)
                continue
            were_in[patient].add(pin[0])
            edited += [case.id] if pin[1] != hasher.texts(case) or earlier.has_other_facts(case, hasher) else []
            moved += [case.id] if pin[0] != name else []
    if gone and added and not patients:
        for patient, split in _mimic_patients(gone, hasher, catalog):
            were_in[patient].add(split)
    now = {patient_of(case)[2]: name for name, entries in splits.items() for case, _ in entries}
    into = [patient for patient, split in now.items() if split == "test" and were_in[patient] - {"test"}]
    out = [patient for patient, split in now.items() if split != "test" and "test" in were_in[patient]]
    return Changes(earlier.version, added, len(gone), edited, moved, into, out)


def warn_of_crossings(changes: Changes) -> None:
    ways = (
        (changes.patients_into_test, "INTO TEST", f"A model trained on v{changes.since} may have seen them"),
        (changes.patients_out_of_test, "OUT OF TEST", f"Don't test on v{changes.since} after training on this"),
    )
    for patients, way, harm in ways:
        if patients:
            warn(
                f"PATIENTS MOVE {way} since v{changes.since}: {count(len(patients), 'patient')} ({some(patients)}). "
                f"{harm}."
            )


def _mimic_patients(gone: Mapping[str, tuple[str, str]], hasher: Hasher, catalog: Catalog) -> list[tuple[str, str]]:
    """The patient and split of each removed case. MIMIC's patient ids are too short to publish a hash of."""
    found = []
    if table := next(iter(catalog.tables.values()), None):
        columns = ("dicom_id", "subject_id")
        for place, (dicom_id, patient) in read_table(table, columns, remedy=mimic.TABLE_REMEDY).rows(*columns):
            if pin := gone.get(hasher.id(dicom_id)):
                found.append((mimic.id_number(patient, table, place), pin[0]))
    if len(found) < len(gone) and any(case.is_mimic and case.patient_id for case, _ in catalog.entries):
        warn(
            f"The patient is unknown for {count(len(gone) - len(found), 'removed case')}, so a new case of theirs "
            "could cross into or out of test unseen. Put MIMIC's split table beside the JSON to check that."
        )
    return found
