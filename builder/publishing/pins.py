"""Making a release's manifest, and the key that hides short ids in it."""

import os
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.cases import DICOM_ID, Case, Exam, LabelledReport
from ..core.errors import CxrAlignError
from ..core.splits import patient_of
from ..files.exports import PairRows
from ..files.manifest import KEY_FILE, Hasher, Manifest, read_key
from ..files.terms import Terms
from ..loading.catalog import Entry
from ..loading.pinned_pairs import seal_pairs

_KEY_NOTE = "# The secret key of this set's releases. Keep it beside cxr-align.json, and as safe as that file.\n"


def hasher_for(content: str, terms: Terms, exams: Sequence[Exam], key: bytes | None) -> Hasher:
    """Keyed, unless the ids are no secret or can't be found by trying them all. A new key isn't saved yet."""
    if content == "full" or terms.is_public or all(DICOM_ID.fullmatch(exam.id) for exam in exams):
        return Hasher()
    return Hasher(key or secrets.token_bytes(32))


def save_key(file: Path, hasher: Hasher) -> Path | None:
    """Beside the set's JSON. A key that is there is never replaced, since releases may rest on it."""
    if not hasher.key:
        return None
    path = file.with_name(KEY_FILE)
    try:
        if not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", buffering=0) as new:
                try:
                    new.write(f"{_KEY_NOTE}{hasher.key.hex()}\n".encode())
                    os.fsync(new.fileno())
                except OSError:
                    path.unlink()
                    raise
    except OSError as error:
        raise CxrAlignError(
            f"Can't write {path}: {error.strerror}. Ids that could be guessed are hashed with a key that stays with "
            "the set, so copy the set to a folder that you may write to, and publish from there."
        ) from None
    if read_key(file) != hasher.key:
        raise CxrAlignError(f"Another run has just made {path}. Run this again, to use that key.")
    return path


def patient_hash(case: Case, hasher: Hasher) -> str:
    return hasher.of("patient", patient_of(case)[2])


def build_manifest(
    splits: Mapping[str, list[Entry]],
    pairs: Mapping[str, PairRows],
    reports: Sequence[LabelledReport],
    hasher: Hasher,
    *,
    with_patients: bool,
    **fields: Any,
) -> Manifest:
    """Everything is sorted by hash, since the order of a file can follow dates or diagnoses."""
    cases = {name: [case for case, _ in entries] for name, entries in splits.items()}
    every_case = [case for own in cases.values() for case in own]
    patients = {name: sorted({patient_hash(c, hasher) for c in own if c.patient_id}) for name, own in cases.items()}
    return Manifest(
        key_check=hasher.key_check,
        cases={name: dict(sorted((hasher.id(c.id), hasher.texts(c)) for c in own)) for name, own in cases.items()},
        facts=dict(sorted((hasher.id(case.id), hasher.facts(case)) for case in every_case)),
        reports=sorted(map(hasher.report, reports)),
        patients=patients if with_patients and any(patients.values()) else None,
        sealed_pairs=seal_pairs(pairs, every_case, hasher),
        **fields,
    )


def differences(earlier: Manifest, manifest: Manifest) -> list[str]:
    """What keeps them from being the same release. Neither pairs count, nor what `earlier` is too old to pin."""
    always = {"content": "kind of content", "license": "licence", "key_check": "key", "cases": "cases"}
    if_pinned = {"facts": "facts", "reports": "reports", "data_digest": "images, configs or other columns"}
    compared = always | {name: text for name, text in if_pinned.items() if getattr(earlier, name) is not None}
    return [text for name, text in compared.items() if getattr(earlier, name) != getattr(manifest, name)]


def has_other_pairs(earlier: Manifest, manifest: Manifest) -> bool:
    return not earlier.sealed_pairs.items() <= manifest.sealed_pairs.items()
