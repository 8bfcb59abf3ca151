"""Writing all that a release holds: its data, its manifest and its card."""

from pathlib import Path
from typing import NamedTuple

from ..files.exports import CARD_FILE, COUNTS_FILE, named_by_content
from ..files.manifest import MANIFEST_FILE, About, Counts, Manifest
from ..files.stored import json_bytes
from ..files.tables import csv_bytes
from ..loading.catalog import Entry
from ..loading.local_set import LocalSet
from ..loading.pinned_pairs import seal_pairs
from .card import card, finding_counts, options_used
from .data import all_configs, counted, items_of, mirrored_rows, without, write_data
from .request import Request

_NOTE = "A manifest release holds no texts or images. Its card (README.md) says how to load your own copy of them."


class Written(NamedTuple):
    manifest: Manifest
    cases: dict[str, list[Entry]]  # a full release may skip those whose image proves unreadable
    left_out: tuple[str, ...]  # the configs that have no rows


def write_release(staged: Path, request: Request, local: LocalSet, faulty: set[str]) -> Written:
    """The manifest is sorted by hash, since the order of a file can follow dates or diagnoses."""
    origin, hasher, is_full = request.origin, request.hasher, request.content == "full"
    configs = request.configs or all_configs(local.has_reports)
    wanted = items_of(local, [name for name in configs if is_full or name != "reports"])
    data = write_data(staged, local, origin, wanted, request.configs, "parquet") if is_full else None
    skipped, rows = (data.skipped, data.rows) if data else (frozenset[str](), counted(wanted))
    splits, reports = without(skipped, local.cases), without(skipped, local.reports if "reports" in configs else {})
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
            rows=rows,
            findings=finding_counts(splits),
        ),
        key_check=hasher.key_check,
        data_digest=data.digest if data else None,
        cases={name: dict(sorted((hasher.id(c.id), hasher.texts(c)) for c, _ in own)) for name, own in splits.items()},
        facts=dict(sorted((hasher.id(case.id), hasher.facts(case)) for case in cases)),
        reports=sorted(hasher.report(report) for entries in reports.values() for report, _ in entries),
        patients=patients if (data or hasher.key or origin.terms.is_public) and any(patients.values()) else None,
        sealed_pairs=seal_pairs(data.pairs if data else mirrored_rows(local, wanted, skipped), cases, hasher),
    )
    files = data.patterns if data else _write_counts(staged, manifest.about.findings)
    (staged / MANIFEST_FILE).write_bytes(json_bytes(manifest))
    (staged / CARD_FILE).write_bytes(card(origin, local, rows, files, data, manifest, repo=request.repo))
    return Written(manifest, splits, tuple(name for name in wanted if name not in rows))


def _write_counts(staged: Path, findings: Counts) -> dict[str, dict[str, str]]:
    """What plain `load_dataset` gives of a manifest release, where it would else take release.json for a row."""
    rows = [(name, split, str(cases), _NOTE) for name, own in findings.items() for split, cases in own.items()]
    (staged / "data").mkdir()
    (staged / "data" / COUNTS_FILE).write_bytes(csv_bytes([("finding", "split", "cases", "note"), *rows]))
    return {"counts_only_see_the_card": {"counts": f"{named_by_content(staged / 'data')}/{COUNTS_FILE}"}}
