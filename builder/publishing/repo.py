"""A dataset repo on the Hub, where a release is one commit and one tag."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from ..core.errors import CxrAlignError, some
from ..files.manifest import MANIFEST_FILE, Manifest
from ..loading.hub import LOG_IN, HubError, asking_hub
from ..loading.release import VERSION, fetch_manifest
from .folder import CARD_FILE
from .pins import differences

_KEPT = ".gitattributes"  # the Hub's own
_AGAIN = "Earlier releases are whole, and the same command, run again, finishes the job."


@dataclass(frozen=True)
class Repo:
    """As it was when we looked. The commit goes through only if `head` is still its head."""

    name: str
    exists: bool = False
    is_private: bool = False
    head: str | None = None
    files: frozenset[str] = frozenset()
    versions: tuple[str, ...] = ()  # tagged ones, lowest first

    @property
    def url(self) -> str:
        return f"{HfApi().endpoint}/datasets/{self.name}"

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
    api = _api()
    try:
        with asking_hub(f"look at {name}", "Nothing was sent."):
            info = api.dataset_info(name)
            is_private, head = info.private is True, info.sha
            refs = api.list_repo_refs(name, repo_type="dataset")
            files = frozenset(api.list_repo_files(name, repo_type="dataset", revision=head) if head else ()) - {_KEPT}
    except HubError as error:
        if error.status == 404 or type(error.__cause__) is RepositoryNotFoundError:
            return Repo(name)
        raise
    if not (is_private or public):
        raise CxrAlignError(
            f"{name} exists and the Hub doesn't report it as private, so nothing was sent. "
            "Make it private, name another repo, or pass --public if everyone may read this release."
        )
    if MANIFEST_FILE not in files and (others := sorted(files - {CARD_FILE})):
        raise CxrAlignError(
            f"{name} holds files that `cxr-align publish` didn't put there ({some(others)}), "
            "and a release would remove them. Name a new or empty repo."
        )
    versions = [tag.name[1:] for tag in refs.tags if re.fullmatch(f"v{VERSION}", tag.name)]
    return Repo(name, True, is_private, head, files, tuple(sorted(versions, key=order)))


def send(seen: Repo, manifest: Manifest, files: Mapping[str, Path], public: bool) -> Repo:
    """Commit `files` in place of all that the repo holds, and tag the commit."""
    name, tag, api = seen.name, f"v{manifest.version}", _api()
    if not seen.exists:
        with asking_hub(f"create {name}", "Nothing was sent."):
            api.create_repo(name, repo_type="dataset", private=not public, exist_ok=True)
    # Making the files takes time, and create_repo says nothing when someone else was first.
    repo = look_at(name, public)
    if not repo.exists:
        raise CxrAlignError(
            f"The Hub doesn't show {name} to this token, so nothing was sent. Check the token's rights."
        )
    was_changed = repo.head != seen.head if seen.exists else MANIFEST_FILE in repo.files
    if was_changed:
        raise CxrAlignError(f"Can't publish {tag}: someone else changed {name} meanwhile. {_AGAIN}")
    commit = repo.head
    if not (_is_committed(repo, manifest) and repo.files == files.keys()):
        added = [CommitOperationAdd(path, file) for path, file in files.items()]
        removed = [CommitOperationDelete(path) for path in sorted(repo.files - files.keys())]
        with asking_hub(f"upload {tag} to {name}", _AGAIN):
            commit = api.create_commit(
                name, [*added, *removed], repo_type="dataset", commit_message=f"Release {tag}", parent_commit=repo.head
            ).oid
    try:
        with asking_hub(f"tag {tag} in {name}", _AGAIN):
            api.create_tag(name, repo_type="dataset", tag=tag, revision=commit)
    except HubError as error:
        if error.status != 409:
            raise
        if differences(fetch_manifest(name, tag), manifest):
            raise CxrAlignError(
                f"Someone else published {name}@{tag} meanwhile, with other content. Theirs stands; "
                "publish yours under a new version."
            ) from None
    return repo


def _is_committed(repo: Repo, manifest: Manifest) -> bool:
    """Whether an earlier run got as far as the commit. Another publisher may be at that very point."""
    if MANIFEST_FILE not in repo.files or not repo.head:
        return False
    latest = fetch_manifest(repo.name, repo.head)
    if latest.version == manifest.version and differences(latest, manifest):
        raise CxrAlignError(
            f"{repo.name} holds a commit of v{manifest.version} with other content, which isn't tagged yet: another "
            "publisher's, or one of a run that failed. Finish that one by running it again, or choose a new version."
        )
    return latest.version == manifest.version


def _api() -> HfApi:
    return HfApi(token=True, library_name="cxr-align")
