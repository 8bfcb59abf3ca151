"""A dataset repo on the Hub: what it holds, and which of that is ours."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError
from huggingface_hub.hf_api import RepoFile

from ..core.errors import CxrAlignError, some
from ..files.exports import CARD_FILE, COUNTS_FILE, DATA_FOLDER
from ..files.manifest import MANIFEST_FILE, Manifest
from ..loading.hub import LOG_IN, HubError, asking_hub
from ..loading.release import VERSION, fetch_file, fetch_manifest

_SHARD = re.compile(rf"{DATA_FOLDER.pattern}/(\w+/\w+-\d+-of-\d+\.parquet|index/\w+\.json\.gz|{COUNTS_FILE})")
# What an owner puts in a repo that holds no data yet.
_PAPERS = re.compile(r"(?i)\.git\w+|(licen[cs]e|copying|notice|citation)\b[^/]*|.+\.(md|pdf|bib)")


@dataclass(frozen=True)
class Repo:
    """As it was when we looked. A commit goes through only if `head` is still its head."""

    name: str
    exists: bool = False
    is_private: bool = False
    head: str | None = None
    files: Mapping[str, int] = field(default_factory=dict)  # their sizes
    versions: tuple[str, ...] = ()  # tagged ones, lowest first

    @property
    def url(self) -> str:
        return f"{hub_api().endpoint}/datasets/{self.name}"

    @property
    def shards(self) -> list[str]:
        """The only files that we ever delete."""
        return sorted(filter(_SHARD.fullmatch, self.files))

    @property
    def owners_files(self) -> list[str]:
        return sorted(self.files.keys() - {CARD_FILE, MANIFEST_FILE, *self.shards})

    @cached_property
    def latest(self) -> Manifest | None:
        """The release that the main branch shows, tagged or not."""
        return fetch_manifest(self.name, self.head) if self.head and MANIFEST_FILE in self.files else None

    @cached_property
    def card(self) -> str:
        return self.card_at(self.head) if self.head and CARD_FILE in self.files else ""

    def card_at(self, revision: str) -> str:
        return fetch_file(self.name, revision, CARD_FILE).read_text(encoding="utf-8-sig", errors="replace")

    def release_to_compare(self, version: str) -> Manifest | None:
        """This version if it is published, else the highest below it, else the lowest."""
        below = [other for other in self.versions if order(other) <= order(version)]
        nearest = below[-1:] or self.versions[:1]
        return fetch_manifest(self.name, f"v{nearest[0]}") if nearest else None


def order(version: str) -> list[int]:
    return list(map(int, version.split(".")))


def look_at(name: str, public: bool) -> Repo:
    """Refuses a repo that is someone's other work, or that more people can read than the user expects."""
    if not get_token():
        raise CxrAlignError(f"Publishing needs a Hugging Face token with write access, and none was found. {LOG_IN}")
    try:
        with asking_hub(f"look at {name}", "Nothing was sent."):
            info = hub_api().dataset_info(name)
            tags = hub_api().list_repo_refs(name, repo_type="dataset").tags
            files = files_at(name, info.sha) if info.sha else {}
    except HubError as error:
        if error.status == 404 or type(error.__cause__) is RepositoryNotFoundError:  # a gated repo's is a subclass
            return Repo(name)
        raise
    versions = sorted((tag.name[1:] for tag in tags if re.fullmatch(f"v{VERSION}", tag.name)), key=order)
    repo = Repo(name, True, info.private is True, info.sha, files, tuple(versions))
    if not (repo.is_private or public):
        raise CxrAlignError(
            f"{name} exists and the Hub doesn't report it as private, so nothing was sent. "
            "Make it private, name another repo, or pass --public if everyone may read this release."
        )
    if MANIFEST_FILE not in files and (others := [path for path in repo.owners_files if not _PAPERS.fullmatch(path)]):
        raise CxrAlignError(
            f"{name} holds files that `cxr-align publish` didn't put there ({some(others)}), and no release. "
            "It may be another dataset, so name a new repo, or one that has only a card and a licence."
        )
    return repo


def files_at(name: str, revision: str) -> dict[str, int]:
    """Their sizes, less the file that the Hub puts in every repo."""
    entries = hub_api().list_repo_tree(name, repo_type="dataset", revision=revision, recursive=True)
    return {file.path: file.size for file in entries if isinstance(file, RepoFile) and file.path != ".gitattributes"}


def hub_api() -> HfApi:
    return HfApi(token=True, library_name="cxr-align")
