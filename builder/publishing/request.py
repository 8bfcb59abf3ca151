"""What the user asks `publish` for: checked before anything is made or sent, and then written as a release's files."""

import difflib
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from ..core.cases import DICOM_ID, Exam
from ..core.errors import CxrAlignError, not_one_of
from ..files.exports import CARD_FILE
from ..files.manifest import MANIFEST_FILE, About, Hasher, Manifest, read_key
from ..files.packaged import packaged_toml
from ..files.reports_file import read_reports_file, reports_beside
from ..files.stored import json_bytes
from ..files.terms import Terms
from ..loading.local_set import LocalSet
from ..loading.options import Options
from ..loading.pinned_pairs import seal_pairs
from ..loading.release import REPO, VERSION
from .card import card
from .data import Contents, items_of, named_configs, write_counts, write_data
from .origin import Origin, origin_of

CONTENTS = ("manifest", "full")


@dataclass(frozen=True)
class ReleaseRequest:
    local: LocalSet
    origin: Origin
    hasher: Hasher
    repo: str
    version: str
    content: str
    license: str
    configs: list[str]  # those that were named


def parse_request(
    options: Options,
    repo: str,
    version: str,
    content: str,
    license: str | None,
    configs: str | Sequence[str] | None,
    **flags: bool,
) -> ReleaseRequest:
    """Restricted content is refused ahead of any other mistake, so that nobody mends those in vain."""
    for name, value in flags.items():
        if not isinstance(value, bool):  # the text "false" would count as true, and these open the guards
            raise CxrAlignError(f"{name} must be True or False, not {value!r}.")
    if content not in CONTENTS:
        raise not_one_of("content", content, CONTENTS)
    local = LocalSet(options.required_data_dir, options)
    named, reports = named_configs(configs), reports_beside(local.file)
    rows = read_reports_file(reports) if (not named or "reports" in named) and reports.exists() else []
    exams: list[Exam] = [*(case for case, _ in local.catalog.entries), *rows]
    origin = origin_of(local, exams)
    if content == "full":
        _require_right_to_share(origin.terms, license, flags["public"], flags["allow_restricted"])
    elif configs is not None or options.image_size is not None:
        raise CxrAlignError("--configs and --image-size go with --content full. A manifest serves every config.")
    license = origin.terms.license if license is None else _license(license)
    # Hashes need a key unless the ids are no secret, or can't be found by trying them all. A new one isn't saved yet.
    is_unkeyed = content == "full" or origin.terms.is_public or all(DICOM_ID.fullmatch(exam.id) for exam in exams)
    hasher = Hasher() if is_unkeyed else Hasher(read_key(local.file) or secrets.token_bytes(32))
    return ReleaseRequest(local, origin, hasher, _repo(repo), _version(version), content, license, named)


def write_release(staged: Path, request: ReleaseRequest, faulty: set[str]) -> tuple[Manifest, Contents]:
    """The manifest is sorted by hash, since the order of a file can follow dates or diagnoses."""
    local, origin, hasher, is_full = request.local, request.origin, request.hasher, request.content == "full"
    if is_full:
        data = write_data(staged, local, origin, items_of(local, request.configs), request.configs, "parquet")
    else:
        data = write_counts(staged, local)
    splits, cases = data.cases, data.all_cases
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
            options=origin.options,
            accepted_faults=sum(case.id in faulty for case in cases),
            rows=data.rows,
            findings=data.findings,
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
    (staged / CARD_FILE).write_bytes(card(origin, data, manifest, repo=request.repo))
    return manifest, data


def _require_right_to_share(terms: Terms, license: str | None, public: bool, allow_restricted: bool) -> None:
    if terms.is_restricted and (public or not allow_restricted):
        what = "credentialed data, by its source or the shape of its ids" if terms.is_credentialed else "restricted"
        raise CxrAlignError(
            f"A full release would upload the reports and images, and this set is {what}. Its terms: "
            f"{terms.text.rstrip('.')}. Publish a manifest, the default, which holds neither. If you do hold the "
            "right to put this data on the Hub, --allow-restricted sends it to a private repo, never with --public."
        )
    if license is None and not terms.is_open:
        raise CxrAlignError(
            "A full release uploads the reports and images. If you may share them, name their licence with --license, "
            "by the Hub's id for it, such as cc-by-4.0 or other. Otherwise publish a manifest, the default."
        )


def _repo(repo: str) -> str:
    with suppress(ValueError):
        validate_repo_id(repo)
        if re.fullmatch(REPO, repo):
            return repo
    raise CxrAlignError(f"The repo must be named as on the Hub, such as my-org/my-set, not {repo!r}.")


def _version(version: str) -> str:
    if not re.fullmatch(f"v?{VERSION}", str(version)):
        raise CxrAlignError(f"The version must be three numbers, such as 1.0.0, not {version!r}.")
    return str(version).removeprefix("v")


def _license(license: str) -> str:
    ids, given = packaged_toml("publishing/assets/licences.toml")["ids"].split(), str(license).lower()
    if given not in ids:
        close = difflib.get_close_matches(given.replace(" ", "-"), ids, n=1)
        raise CxrAlignError(
            f"The licence must be the Hub's id for it, such as cc-by-4.0, not {license!r}. "
            + (f"Did you mean {close[0]!r}? " if close else "")
            + "For one that the Hub doesn't list, pass other, and put its text in a LICENSE file in the repo."
        )
    return given
