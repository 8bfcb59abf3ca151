"""`release="org/name@v1.0.0"`: the cases and splits that a Hub release pins, verified against the user's copy."""

import re
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, some
from ..files.manifest import KEY_FILE, MANIFEST_FILE, Hasher, Manifest, parse_manifest, read_key
from .hub import asking_hub

Token = str | bool | None  # as the Hub's client takes it

REPO = r"[\w.-]+/[\w.-]+"
VERSION = r"(?:0|[1-9][0-9]*)(?:\.(?:0|[1-9][0-9]*)){2}"


def pinned_splits(release: str, file: Path, cases: Sequence[Case], token: Token) -> dict[str, str]:
    """The split of each of the release's cases, by id. `cases` are those of `file`, and may be more."""
    manifest, hasher = open_release(release, file, token)
    pinned = manifest.by_hash()
    found = [(case, pin) for case in cases if (pin := pinned.get(hasher.id(case.id)))]
    missing = len(pinned) - len(found)
    differing = [case.id for case, (_, texts) in found if hasher.texts(case) != texts]
    if missing or differing:
        raise CxrAlignError(
            f"{file} does not match {release}: of its {count(len(pinned), 'case')}, {missing:,} missing and "
            f"{len(differing):,} with different texts{f' ({some(differing)})' if differing else ''}. "
            "Use the copy of the set that it was published from; its card says how that was made."
        )
    return {case.id: split for case, (split, _) in found}


def open_release(release: str, file: Path, token: Token) -> tuple[Manifest, Hasher]:
    if not (parts := re.fullmatch(rf"({REPO})@v?({VERSION})", str(release).strip())):
        raise CxrAlignError(f'release must name a repo and a version, such as "org/name@v1.0.0", not {release!r}.')
    manifest = fetch_manifest(parts[1], f"v{parts[2]}", token)
    if manifest.version != parts[2]:
        raise CxrAlignError(f"The tag of {release} was moved: it holds version {manifest.version}. Tell its publisher.")
    key = read_key(file) if manifest.key_check else None
    if not (hasher := manifest.hasher(key)):
        raise CxrAlignError(
            f"{release} hides its ids behind a key, and {file.with_name(KEY_FILE)} "
            f"{'is another one' if key else 'is missing'}. Copy that file from the set that it was published from."
        )
    return manifest, hasher


def fetch_manifest(repo: str, revision: str, token: Token = None) -> Manifest:
    """From the Hub, or from its cache on this machine when the Hub can't be reached."""
    with asking_hub(f"fetch the release {repo}@{revision}"):
        data = Path(
            hf_hub_download(repo, MANIFEST_FILE, repo_type="dataset", revision=revision, token=token)
        ).read_bytes()
    return parse_manifest(data, f"{repo}@{revision}")
