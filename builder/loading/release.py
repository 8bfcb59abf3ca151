"""`release=`: the cases and splits that a release pins, on the Hub or in a dry run's folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download

from ..core.cases import Case, LabelledReport
from ..core.errors import CxrAlignError, count, some
from ..core.splits import Shares, parse_shares
from ..files.manifest import KEY_FILE, MANIFEST_FILE, Hasher, Manifest, read_key, read_manifest
from ..files.paths import as_path
from ..files.reports_file import read_reports_file
from .hub import asking_hub

Token = str | bool | None  # as the Hub's client takes it

REPO = r"\w[\w.-]*/[\w.-]+"
VERSION = r"(?:0|[1-9][0-9]*)(?:\.(?:0|[1-9][0-9]*)){2}"
ON_HUB = re.compile(rf"({REPO})@v?({VERSION})")
_SAME_COPY = "Use the copy of the set that it was published from; its card says how that was made."


@dataclass(frozen=True)
class Release:
    name: str  # as the user gave it
    manifest: Manifest
    hasher: Hasher

    @property
    def label(self) -> str:
        """For what leaves this machine, where a folder's path must not go."""
        return self.name if ON_HUB.fullmatch(self.name.strip()) else f"a dry run of v{self.manifest.version}"

    @property
    def shares(self) -> Shares | None:
        """Those that its splits were drawn with, if it was published with `resplit`."""
        resplit = self.manifest.about.options.get("resplit")
        return parse_shares(resplit) if resplit else None

    def splits_of(self, cases: Sequence[Case], file: Path) -> dict[str, str]:
        """The split of each of the release's cases, by id. `cases` are those of `file`, and may be more."""
        pinned = self.manifest.by_hash()
        found = [(case, pin) for case in cases if (pin := pinned.get(self.hasher.id(case.id)))]
        missing = len(pinned) - len(found)
        differing = [
            case.id
            for case, (_, texts) in found
            if self.hasher.texts(case) != texts or self.manifest.has_other_facts(case, self.hasher)
        ]
        if missing or differing:
            raise CxrAlignError(
                f"{file} does not match {self.name}: of its {count(len(pinned), 'case')}, {missing:,} missing and "
                f"{len(differing):,} with different texts or facts{f' ({some(differing)})' if differing else ''}. "
                + _SAME_COPY
            )
        return {case.id: split for case, (split, _) in found}

    def pinned_reports(self, path: Path) -> list[LabelledReport]:
        """The rows of reports.jsonl that the release pins, or all if it pins none."""
        if not (pinned := set(self.manifest.reports or ())):
            return read_reports_file(path)
        found = [row for row in (read_reports_file(path) if path.exists() else ()) if self.hasher.report(row) in pinned]
        if lacking := len(pinned) - len(found):
            raise CxrAlignError(
                f"{path} does not match {self.name}: of its {count(len(pinned), 'report')}, {lacking:,} missing or "
                f"with different texts or facts. {_SAME_COPY}"
            )
        return found


def open_release(release: str, file: Path, token: Token) -> Release:
    manifest = manifest_named(release, token)
    key = read_key(file) if manifest.key_check else None
    if not (hasher := manifest.hasher(key)):
        raise CxrAlignError(
            f"{release} hides its ids behind a key, and {file.with_name(KEY_FILE)} "
            f"{'is another one' if key else 'is missing'}. Copy that file from the set that it was published from."
        )
    return Release(release, manifest, hasher)


def manifest_named(release: str, token: Token = None) -> Manifest:
    """A name of the form org/name@v1.0.0 is always the Hub's, so that no folder can stand in for a release unseen."""
    if parts := ON_HUB.fullmatch(release.strip()):
        manifest = fetch_manifest(parts[1], f"v{parts[2]}", token)
        if manifest.version != parts[2]:
            raise CxrAlignError(
                f"The tag of {release} was moved: it holds version {manifest.version}. Tell its publisher."
            )
        return manifest
    place = as_path("release", release) if release.strip() and "://" not in release else None
    if place is None or not (path := place / MANIFEST_FILE if place.is_dir() else place).exists():
        raise CxrAlignError(
            'release must name a repo and a version, such as "org/name@v1.0.0", or the folder with the '
            f"{MANIFEST_FILE} that `publish --dry-run` wrote, not {release!r}."
        )
    return read_manifest(path, release)


def fetch_manifest(repo: str, revision: str, token: Token = None) -> Manifest:
    return read_manifest(fetch_file(repo, revision, MANIFEST_FILE, token), f"{repo}@{revision}")


def fetch_file(repo: str, revision: str, name: str, token: Token = None) -> Path:
    """From the Hub, or from its cache on this machine when the Hub can't be reached."""
    with asking_hub(f"fetch the release {repo}@{revision}"):
        return Path(hf_hub_download(repo, name, repo_type="dataset", revision=revision, token=token))
