"""`publish`: a set as a tagged release on the Hugging Face Hub. By default no report or image leaves the machine."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.cases import Case
from ..core.errors import CxrAlignError, count, some, warn
from ..core.progress import bar
from ..files.manifest import KEY_FILE, MANIFEST_FILE, Hasher, Manifest, read_key
from ..files.paths import PathLike, optional_path
from ..files.scratch import temporary_folder
from ..files.swap import files_in
from ..generation.audit import audit
from ..loading.catalog import Entry
from ..loading.configs import MIRRORED
from ..loading.local_set import LocalSet
from ..loading.options import parse_options
from .card import finding_counts, options_used, release_card
from .changes import Changes, changes_since, warn_of_crossings
from .data import all_configs, counted, items_of, without, write_data
from .folder import CARD_FILE, require_ours, staging
from .origin import Origin
from .owners_card import joined_card
from .pins import build_manifest, differences, hasher_for, save_key
from .repo import Repo, look_at, order
from .request import Request, parse_request
from .upload import deletions, send


@dataclass(frozen=True)
class Published:
    """A release. `confirm` is shown one before anything is sent."""

    status: str  # planned (also when `confirm` said no), dry run, unchanged or published
    release: str  # org/name@v1.0.0, as `load_dataset` takes it
    content: str
    is_private: bool
    rows: dict[str, dict[str, int]]  # by config and split
    files: dict[str, int]  # their sizes in bytes
    changes: Changes | None  # None for a first release or a dry run
    key_file: Path | None = None  # which loading this release takes
    url: str | None = None
    left_out: tuple[str, ...] = ()  # the configs that have no rows
    deleted: tuple[str, ...] = ()  # the last release's data files that leave the main branch; its tag keeps them
    kept: tuple[str, ...] = ()  # the owner's files, which stay in the repo
    notes: tuple[str, ...] = ()  # on the repo's card and licence


def publish(
    data_dir: PathLike,
    repo: str,
    *,
    version: str,
    content: str = "manifest",
    license: str | None = None,
    public: bool = False,
    dry_run: PathLike | None = None,
    accept_faults: bool = False,
    allow_restricted: bool = False,
    new_key: bool = False,
    confirm: Callable[[Published], bool] | None = None,
    image_dir: PathLike | None = None,
    configs: str | Sequence[str] | None = None,
    image_size: int | None = None,
    missing_images: str | None = None,
    resplit: str | None = None,
    release: PathLike | None = None,
) -> Published:
    """Publish the set as the tag `v<version>` of the dataset repo `repo`, which is private unless `public`.

    A `"manifest"` holds hashes and counts, and needs no images. `"full"` holds what `export` writes, and needs a
    `license`; for restricted data also `allow_restricted` and a private repo. `dry_run` names a folder that gets
    the files, and the Hub is left alone. `accept_faults` overrules the audit, and `new_key` goes on without the key
    of the last release. `confirm` gets the planned release with its changes, and returns whether to send it.
    The owner's own files in the repo stay, and so do their keys and text in its card.
    """
    options = parse_options(
        data_dir=data_dir,
        image_dir=image_dir,
        image_size=image_size,
        missing_images=missing_images or ("error" if content == "full" else "keep"),
        resplit=resplit,
        release=release,
    )
    flags = {"public": public, "accept_faults": accept_faults, "allow_restricted": allow_restricted, "new_key": new_key}
    request = parse_request(options, repo, version, content, license, configs, **flags)
    if out := optional_path("dry_run", dry_run):
        require_ours(out, "release")
    local = LocalSet(request.file, options)
    cases = [case for entries in local.cases.values() for case, _ in entries]
    faulty = _audited(cases, request.origin, accept_faults)
    key = read_key(request.file)
    hasher = hasher_for(content, request.origin, cases, key)
    if out:
        with staging(out, "release") as staged:
            plan, _, _ = _stage(staged, request, local, hasher, faulty)
        return replace(plan, status="dry run", is_private=not public, key_file=save_key(request.file, hasher))

    seen = look_at(request.repo, public)
    earlier = seen.release_to_compare(request.version)
    earlier_hasher = earlier and _hasher_of(earlier, request.file, key, new_key)
    with temporary_folder() as scratch:
        with staging(folder := scratch / "release", "release") as staged:
            plan, manifest, splits = _stage(staged, request, local, hasher, faulty)
        changes = changes_since(earlier, earlier_hasher, splits, local.catalog) if earlier and earlier_hasher else None
        plan = replace(plan, is_private=seen.is_private if seen.exists else not public, changes=changes, url=seen.url)
        if earlier and request.version in seen.versions:
            _require_same(plan, earlier, manifest)
            return replace(plan, status="unchanged", key_file=save_key(request.file, hasher))
        plan = _fitted(plan, folder, seen, request.license)
        _warn_of_surprises(request, seen, changes, public)
        if confirm and not confirm(plan):
            return plan
        key_file = save_key(request.file, hasher)
        is_private = send(seen, manifest, files_in(folder), public).is_private
    return replace(plan, status="published", is_private=is_private, key_file=key_file)


def _stage(
    staged: Path, request: Request, local: LocalSet, hasher: Hasher, faulty: set[str]
) -> tuple[Published, Manifest, dict[str, list[Entry]]]:
    """Write all that is to be sent. A full release may skip cases whose image proves unreadable; the rest come back."""
    origin, is_full = request.origin, request.content == "full"
    wanted = items_of(local, request.configs or all_configs(with_reports=is_full and local.has_reports))
    data = write_data(staged, local, wanted, request.configs, "parquet") if is_full else None
    skipped, counts = (data.skipped, data.rows) if data else (frozenset[str](), counted(wanted))
    splits = without(skipped, local.cases)
    mirrored: dict[str, Any] = items_of(local, MIRRORED.keys() - wanted.keys()) | wanted
    about = {
        "source": origin.source,
        "terms": origin.terms,
        "generated_with": origin.generated_with,
        "options": options_used(origin, local),
        "accepted_faults": sum(case.id in faulty for entries in splits.values() for case, _ in entries),
        "rows": counts,
        "findings": finding_counts(splits),
    }
    manifest = build_manifest(
        splits,
        {name: without(skipped, mirrored[name]) for name in MIRRORED},
        hasher,
        with_patients=bool(data or hasher.key or origin.is_public),
        version=request.version,
        content=request.content,
        license=request.license,
        about=about,
        data_digest=data.digest if data else None,
    )
    (staged / MANIFEST_FILE).write_bytes(manifest.to_json())
    (staged / CARD_FILE).write_bytes(release_card(request.repo, manifest, origin, local, data).encode())
    plan = Published(
        "planned", f"{request.repo}@v{request.version}", request.content, True, counts, _sizes(staged), None
    )
    return replace(plan, left_out=tuple(name for name in wanted if name not in counts)), manifest, splits


def _fitted(plan: Published, folder: Path, repo: Repo, license: str) -> Published:
    """Join the staged card with the repo's, and add to the plan what becomes of all that the repo holds."""
    card = joined_card((folder / CARD_FILE).read_text(encoding="utf-8"), repo)
    (folder / CARD_FILE).write_bytes(card.text.encode())
    notes = []
    if card.replaced_keys:
        notes.append(f"These keys of the repo's card are replaced or deleted: {', '.join(card.replaced_keys)}.")
    if card.has_owners_text:
        notes.append("What was written in the card on the Hub stays, below this release's text.")
    if license == "other" and not any(path.upper().startswith("LICENSE") for path in repo.files):
        notes.append("For the licence `other`, the Hub asks for its text in a LICENSE file. Add one there; it stays.")
    deleted, kept = tuple(deletions(repo, files_in(folder))), tuple(repo.owners_files)
    return replace(plan, files=_sizes(folder), deleted=deleted, kept=kept, notes=tuple(notes))


def _sizes(folder: Path) -> dict[str, int]:
    return {name: path.stat().st_size for name, path in files_in(folder).items()}


def _audited(cases: Sequence[Case], origin: Origin, accept_faults: bool) -> set[str]:
    """The ids of the cases at fault. A set that passed another version's audit can still be published, as it could."""
    faults = [problem for case in bar("Auditing", "cases", cases) for problem in audit(case) if problem.is_fault]
    ids = list(dict.fromkeys(fault.id for fault in faults))
    if faults and not accept_faults:
        commonest = Counter(fault.message for fault in faults).most_common(1)[0][0]
        found = f"The audit faults {count(len(ids), 'case')} ({some(ids)}), most often because {commonest}."
        if origin.is_edited or origin.has_failed_mends or origin.generated_with in (None, __version__):
            raise CxrAlignError(
                f"{found} Nothing was published. `cxr-align check` lists them all: mend them, or publish them as they "
                "are with --accept-faults."
            )
        warn(
            f"{found} They passed the audit of cxr-align {origin.generated_with}, which made the set, so they stay and "
            "the card counts them. `cxr-align check` lists them all: mend them, or generate the set again."
        )
    return set(ids)


def _hasher_of(earlier: Manifest, file: Path, key: bytes | None, new_key: bool) -> Hasher | None:
    if hasher := earlier.hasher(key):
        return hasher
    if not new_key:
        raise CxrAlignError(
            f"v{earlier.version} was hashed with a key, and {file.with_name(KEY_FILE)} "
            f"{'is another one' if key else 'is missing'}, so what changed since can't be told. Copy that file "
            f"from the set that v{earlier.version} was published from. If it is lost, pass --new-key."
        )
    warn(f"Without the key of v{earlier.version}, nothing shows whether PATIENTS MOVE INTO OR OUT OF TEST.")
    return None


def _require_same(plan: Published, published: Manifest, manifest: Manifest) -> None:
    if different := differences(published, manifest):
        cases = f" ({plan.changes})" if plan.changes and published.cases != manifest.cases else ""
        raise CxrAlignError(
            f"{plan.release} is already published, and a version never changes. "
            f"This differs in its {'; '.join(different)}{cases}. Choose a new version."
        )
    if published.pairs_digest != manifest.pairs_digest:
        warn(f"These cases would now be paired differently. {plan.release} keeps its pairs; a new version would not.")


def _warn_of_surprises(request: Request, seen: Repo, changes: Changes | None, public: bool) -> None:
    if changes:
        warn_of_crossings(changes)
    if seen.versions and order(request.version) < order(seen.versions[-1]):
        warn(f"v{request.version} is below v{seen.versions[-1]}, yet the repo's main branch will now show it.")
    if public and seen.is_private:
        warn(f"{request.repo} is private and stays so. Making it public on the Hub opens every version in it.")
