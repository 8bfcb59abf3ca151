"""Writing all that a release holds: its data, its manifest and its card."""

from dataclasses import replace
from pathlib import Path

from ..files.exports import CARD_FILE, COUNTS_FILE, named_by_content
from ..files.manifest import MANIFEST_FILE, About, Manifest
from ..files.stored import json_bytes
from ..files.tables import csv_bytes
from ..loading.local_set import LocalSet
from ..loading.pinned_pairs import seal_pairs
from .card import card, finding_counts, options_used
from .data import Data, data_of, items_of, write_data
from .request import Request

_NOTE = "A manifest release holds no texts or images. Its card (README.md) says how to load your own copy of them."


def write_release(staged: Path, request: Request, local: LocalSet, faulty: set[str]) -> tuple[Manifest, Data]:
    """The manifest is sorted by hash, since the order of a file can follow dates or diagnoses."""
    origin, hasher, is_full = request.origin, request.hasher, request.content == "full"
    wanted = items_of(local, request.configs)
    if is_full:
        data = write_data(staged, local, origin, wanted, request.configs, "parquet")
    else:
        data = _write_counts(staged, data_of(local, wanted))
    splits = data.cases
    cases = [case for entries in splits.values() for case, _ in entries]
    patients = {name: sorted({hasher.patient(c) for c, _ in own if c.patient_id}) for name, own in splits.items()}
    manifest = Manifest(
        version=request.version,
        content="full" if is_full else "manifest",
        license=request.license,
        about=About(
            source=origin.source,
            terms=origin.terms.text,
            texts_from=origin.texts_from,
            generated_with=origin.generated_with,
            options=options_used(origin, local),
            accepted_faults=sum(case.id in faulty for case in cases),
            rows=data.rows,
            findings=finding_counts(splits),
        ),
        key_check=hasher.key_check,
        data_digest=data.digest,
        cases={name: dict(sorted((hasher.id(c.id), hasher.texts(c)) for c, _ in own)) for name, own in splits.items()},
        facts=dict(sorted((hasher.id(case.id), hasher.facts(case)) for case in cases)),
        reports=sorted(hasher.report(report) for entries in data.reports.values() for report, _ in entries),
        patients=patients if (is_full or hasher.key or origin.terms.is_public) and any(patients.values()) else None,
        sealed_pairs=seal_pairs(data.pairs, cases, hasher),
    )
    (staged / MANIFEST_FILE).write_bytes(json_bytes(manifest))
    (staged / CARD_FILE).write_bytes(card(origin, local, data, manifest, repo=request.repo))
    return manifest, data


def _write_counts(staged: Path, data: Data) -> Data:
    """All that plain `load_dataset` gives of a manifest release."""
    rows = [
        (name, split, str(n), _NOTE) for name, own in finding_counts(data.cases).items() for split, n in own.items()
    ]
    (staged / "data").mkdir()
    (staged / "data" / COUNTS_FILE).write_bytes(csv_bytes([("finding", "split", "cases", "note"), *rows]))
    return replace(data, folder=named_by_content(staged / "data"))
