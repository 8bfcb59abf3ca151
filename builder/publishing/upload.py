"""Sending a release: its data, then the card that points to it, then the deletions, and the tag last.

So the main branch loads at every step, and a run that was cut goes on from what the repo holds.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, get_session
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from ..core.errors import CxrAlignError, some
from ..files.exports import CARD_FILE
from ..files.manifest import MANIFEST_FILE, Manifest
from ..loading.hub import HubError, asking_hub, xet_status
from ..loading.release import fetch_manifest
from .owners_card import interim_card
from .repo import Repo, files_at, hub_api, look_at

_MOST_FILES = 99  # the Hub asks for under 100 in a commit, deletions included
_AGAIN = "Earlier releases are whole, and the same command, run again, finishes the job."

Commit = list[CommitOperationAdd | CommitOperationDelete]


def deletions(repo: Repo, files: Mapping[str, Path]) -> list[str]:
    return [path for path in repo.shards if path not in files]


def send(seen: Repo, manifest: Manifest, files: Mapping[str, Path], public: bool) -> Repo:
    """Commit `files` in place of the last release's, and tag the last commit."""
    name, tag, api = seen.name, f"v{manifest.version}", hub_api()
    _require_valid_card(files[CARD_FILE])
    repo = _ready(seen, manifest, public)
    head, commits = repo.head, _commits(repo, manifest, files)
    for number, commit in enumerate(commits, 1):
        part = f" ({number} of {len(commits)})" if len(commits) > 1 else ""
        with asking_hub(f"upload {tag} to {name}{part}", _AGAIN), _with_reason_behind_xet(name):
            head = api.create_commit(
                name, commit, repo_type="dataset", commit_message=f"Release {tag}{part}", parent_commit=head
            ).oid
    _require_whole(name, str(head), files)
    _tag(name, str(head), manifest)
    return repo


def _require_valid_card(card: Path) -> None:
    """The client asks this only for the commit that holds the card, when the repo is made and the data is in it."""
    with asking_hub("have the card checked", "Nothing was sent."):
        asked = {"content": card.read_text(encoding="utf-8"), "repoType": "dataset"}
        url = f"{hub_api().endpoint}/api/validate-yaml"
        hf_raise_for_status(get_session().post(url, json=asked, headers=build_hf_headers(token=True)))


def _ready(seen: Repo, manifest: Manifest, public: bool) -> Repo:
    """The repo, made if need be, and still as the plan saw it."""
    name, version = seen.name, manifest.version
    if not seen.exists:
        with asking_hub(f"create {name}", "Nothing was sent."):
            hub_api().create_repo(name, repo_type="dataset", private=not public, exist_ok=True)
    # Making the files takes time, and create_repo says nothing when someone else was first.
    repo = look_at(name, public)
    if not repo.exists:
        raise CxrAlignError(
            f"The Hub doesn't show {name} to this token, so nothing was sent. Check the token's rights."
        )
    if repo.head != seen.head if seen.exists else repo.files:
        raise CxrAlignError(f"Can't publish v{version}: someone else changed {name} meanwhile. {_AGAIN}")
    if repo.latest and repo.latest.version == version and repo.latest.differences(manifest):
        raise CxrAlignError(
            f"{name} holds a commit of v{version} with other content, which isn't tagged yet: another "
            "publisher's, or one of a run that failed. Finish that one by running it again, or choose a new version."
        )
    return repo


def _commits(repo: Repo, manifest: Manifest, files: Mapping[str, Path]) -> list[Commit]:
    card = files[CARD_FILE].read_text(encoding="utf-8")
    # A data folder is named after its content, so a file of that name and size is the same file.
    data: Commit = [
        CommitOperationAdd(path, file)
        for path, file in files.items()
        if path not in (CARD_FILE, MANIFEST_FILE) and repo.files.get(path) != file.stat().st_size
    ]
    is_switched = repo.latest == manifest and repo.card == card
    switch: Commit = [CommitOperationAdd(path, files[path]) for path in (CARD_FILE, MANIFEST_FILE) if not is_switched]
    switch += [CommitOperationDelete(path) for path in deletions(repo, files)]
    if len(data) + 2 <= _MOST_FILES:
        return _divided(data + switch)
    if interim := interim_card(card, repo):
        data.insert(0, CommitOperationAdd(CARD_FILE, interim.encode()))
    return _divided(data) + _divided(switch)


def _divided(operations: Commit) -> list[Commit]:
    return [operations[start : start + _MOST_FILES] for start in range(0, len(operations), _MOST_FILES)]


@contextmanager
def _with_reason_behind_xet(name: str) -> Iterator[None]:
    """Xet's client drops the Hub's reason for refusing it a token. Asking for one ourselves brings that back."""
    try:
        yield
    except (ConnectionError, RuntimeError) as error:
        if 400 <= (xet_status(error) or 0) < 500:
            url = f"{hub_api().endpoint}/api/datasets/{name}/xet-write-token/main"
            hf_raise_for_status(get_session().get(url, headers=build_hf_headers(token=True)))
        raise


def _require_whole(name: str, commit: str, files: Mapping[str, Path]) -> None:
    """The client leaves out, with no word, what the repo's .gitignore names."""
    with asking_hub(f"check the upload to {name}", _AGAIN):
        arrived = files_at(name, commit)
    if lacking := [path for path, file in files.items() if arrived.get(path) != file.stat().st_size]:
        raise CxrAlignError(
            f"{name} did not take {some(lacking)}, so nothing was tagged. "
            f"If its .gitignore names such files, remove that line. {_AGAIN}"
        )


def _tag(name: str, commit: str, manifest: Manifest) -> None:
    tag = f"v{manifest.version}"
    try:
        with asking_hub(f"tag {tag} in {name}", _AGAIN):
            hub_api().create_tag(name, repo_type="dataset", tag=tag, revision=commit)
    except HubError as error:
        if error.status != 409:
            raise
        if fetch_manifest(name, tag).differences(manifest):
            raise CxrAlignError(
                f"Someone else published {name}@{tag} meanwhile, with other content. Theirs stands; "
                "publish yours under a new version."
            ) from None
