"""`publish`: a set as a tagged release on the Hugging Face Hub. By default no report or image leaves the machine."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import CxrAlignError, count, some, warn
from ..core.progress import bar
from ..files.exports import CARD_FILE, require_ours, staging
from ..files.manifest import KEY_FILE, MANIFEST_FILE, Hasher, Manifest, read_key, save_key
from ..files.paths import PathLike, files_in, optional_path
from ..files.scratch import temporary_folder
from ..files.writing import Draft
from ..generation.audit import audit
from ..loading.local_set import LocalSet
from ..loading.options import ImageSize, parse_options
from ..loading.release import manifest_named
from .changes import Changes, changes_since, warn_of_crossings
from .data import Contents
from .owners_card import joined_card
from .repo import Repo, look_at, order
from .request import ReleaseRequest, parse_request, write_release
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
    image_size: ImageSize | None = None,
    missing_images: str | None = None,
    resplit: str | None = None,
    release: PathLike | None = None,
) -> Published:
    """Publish the set as the tag `v<version>` of the dataset repo `repo`, which is private unless `public`.

    A `"manifest"` holds hashes and counts, and needs no images. `"full"` holds what `export` writes, and needs a
    `license` unless the source is known to be open, as NIH's is; for restricted data also `allow_restricted` and a
    private repo. `dry_run` names a folder that gets the files, and the Hub is left alone. `accept_faults` overrules
    the audit, and `new_key` goes on without the key of the last release. `confirm` gets the planned release with its
    changes, and returns whether to send it. The owner's files in the repo stay, as do their keys and text in its card.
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
    file, faulty = request.local.file, _audited(request.local, accept_faults)
    if out:
        with staging(out, "release") as draft:
            manifest, data = write_release(draft.staged, request, faulty)
            plan = _planned(request, data, draft.staged, not public)
            _keep_earlier_pin(draft, manifest)
            return replace(plan, status="dry run", key_file=save_key(file, request.hasher))

    seen = look_at(request.repo, public)
    earlier = seen.release_to_compare(request.version)
    old_hasher = earlier and _hasher_of(earlier, file, new_key)
    with temporary_folder() as scratch:
        with staging(folder := scratch / "release", "release") as draft:
            manifest, data = write_release(draft.staged, request, faulty)
        plan = replace(_planned(request, data, folder, seen.is_private if seen.exists else not public), url=seen.url)
        if earlier and old_hasher:
            plan = replace(plan, changes=changes_since(earlier, old_hasher, data.cases, request.local.catalog))
        if earlier and request.version in seen.versions:
            _require_same(plan, earlier, manifest)
            return replace(plan, status="unchanged", key_file=save_key(file, request.hasher))
        plan = _fitted(plan, folder, seen, request)
        _warn_of_surprises(request, seen, plan.changes, public)
        if confirm and not confirm(plan):
            return plan
        key_file = save_key(file, request.hasher)
        is_private = send(seen, manifest, files_in(folder), public).is_private
    return replace(plan, status="published", is_private=is_private, key_file=key_file)


def _planned(request: ReleaseRequest, data: Contents, folder: Path, is_private: bool) -> Published:
    release, files = f"{request.repo}@v{request.version}", _sizes(folder)
    return Published("planned", release, request.content, is_private, data.rows, files, None, left_out=data.left_out)


def _keep_earlier_pin(draft: Draft, manifest: Manifest) -> None:
    """People load a dry run's folder as a release, so a version never changes there either."""
    if not (draft.folder / MANIFEST_FILE).exists():
        return
    earlier = manifest_named(str(draft.folder))
    if earlier.version != manifest.version:
        draft.keep([MANIFEST_FILE], f"{draft.folder} held the {MANIFEST_FILE} of v{earlier.version}.")
    elif different := earlier.differences(manifest) or (["pairs"] if earlier.has_other_pairs(manifest) else []):
        raise CxrAlignError(
            f"{draft.folder} already pins v{earlier.version}, and a version never changes. This differs in its "
            f"{'; '.join(different)}. Choose a new version or another folder, or delete it if it was only a preview."
        )


def _fitted(plan: Published, folder: Path, repo: Repo, request: ReleaseRequest) -> Published:
    """Join the staged card with the repo's, and add to the plan what becomes of all that the repo holds."""
    card, notes = joined_card((folder / CARD_FILE).read_text(encoding="utf-8"), repo)
    (folder / CARD_FILE).write_bytes(card.encode())
    has_text = request.origin.terms.license_link or any(path.upper().startswith("LICENSE") for path in repo.files)
    if request.license == "other" and not has_text:
        notes.append("For the licence `other`, the Hub asks for its text in a LICENSE file. Add one there; it stays.")
    deleted, kept = tuple(deletions(repo, files_in(folder))), tuple(repo.owners_files)
    return replace(plan, files=_sizes(folder), deleted=deleted, kept=kept, notes=tuple(notes))


def _sizes(folder: Path) -> dict[str, int]:
    return {name: path.stat().st_size for name, path in files_in(folder).items()}


def _audited(local: LocalSet, accept_faults: bool) -> set[str]:
    """The ids of the cases at fault."""
    cases = [case for entries in local.cases.values() for case, _ in entries]
    faults = [problem for case in bar("Auditing", "cases", cases) for problem in audit(case) if problem.is_fault]
    ids = list(dict.fromkeys(fault.id for fault in faults))
    if faults and not accept_faults:
        commonest = Counter(fault.message for fault in faults).most_common(1)[0][0]
        raise CxrAlignError(
            f"The audit faults {count(len(ids), 'case')} ({some(ids)}), most often because {commonest}. Nothing was "
            "published. `cxr-align check` lists them all: mend them, generate the set again, or publish them as they "
            "are with --accept-faults."
        )
    return set(ids)


def _hasher_of(earlier: Manifest, file: Path, new_key: bool) -> Hasher | None:
    if hasher := earlier.hasher(key := read_key(file)):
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
    if different := published.differences(manifest):
        cases = f" ({plan.changes})" if plan.changes and published.cases != manifest.cases else ""
        raise CxrAlignError(
            f"{plan.release} is already published, and a version never changes. "
            f"This differs in its {'; '.join(different)}{cases}. Choose a new version."
        )
    if published.has_other_pairs(manifest):
        warn(f"These cases would now be paired differently. {plan.release} keeps its pairs; a new version would not.")
    if published.data_digest != manifest.data_digest:
        warn(f"{plan.release} is in an earlier format, so its images and configs were not compared with these.")


def _warn_of_surprises(request: ReleaseRequest, seen: Repo, changes: Changes | None, public: bool) -> None:
    if changes:
        warn_of_crossings(changes)
    if seen.versions and order(request.version) < order(seen.versions[-1]):
        warn(f"v{request.version} is below v{seen.versions[-1]}, yet the repo's main branch will now show it.")
    if public and seen.is_private:
        warn(f"{request.repo} is private and stays so. Making it public on the Hub opens every version in it.")
