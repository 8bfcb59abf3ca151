"""A release's card joined with what the repo's owner has put in the card on the Hub, such as the terms of gating."""

import re

import yaml

from ..core.errors import CxrAlignError
from ..files.exports import CARD_FILE, read_stamp, stamped
from .repo import Repo

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_BLOCK = re.compile(r"^```.*?^```[^\n]*|^[^\n]*\S.*?(?=\n[ \t]*\n|\n?\Z)", re.DOTALL | re.MULTILINE)
_OF_LICENCE = {"license", "license_name", "license_link"}

# Values stay nodes, and so as they were written: PyYAML would read a form's choices Yes and No as true and false.
Keys = dict[str, yaml.Node]


def joined_card(ours: str, repo: Repo) -> tuple[str, list[str]]:
    """With notes for the plan. The release decides what loads, its licence if it knows one, and the viewer."""
    new, body = _parts(read_stamp(ours).text, repo)
    old, _ = _parts(repo.card, repo)
    decided = {"configs", "dataset_info"}
    if "viewer" in new or (repo.latest and repo.latest.content == "manifest"):
        decided.add("viewer")
    if new["license"].value != "unknown" and _written(new, "license") != _written(old, "license"):
        decided |= _OF_LICENCE
    keys = new | {name: value for name, value in old.items() if name not in decided}
    replaced = [name for name in old if _written(old, name) != _written(keys, name)]
    notes = [f"These keys of the repo's card are replaced or deleted: {', '.join(replaced)}."] if replaced else []
    if owners := _owners_text(repo):
        notes.append("What was written in the card on the Hub stays, below this release's text.")
    return stamped(_whole(keys, body), "release") + (owners and f"\n{owners}\n"), notes


def interim_card(ours: str, repo: Repo) -> str | None:
    """The repo's card with the viewer off, if `ours` turns it off: that must precede the first restricted file."""
    (new, _), (old, body) = _parts(ours, repo), _parts(repo.card, repo)
    if "viewer" not in new or _written(new, "viewer") == _written(old, "viewer"):
        return None
    return _whole(old | {"viewer": new["viewer"]}, body)


def _owners_text(repo: Repo) -> str:
    """All below our stamp, and each paragraph above it that isn't as we wrote it."""
    stamp = read_stamp(repo.card)
    if stamp.is_whole or not stamp.text:
        return stamp.below.strip()
    version = repo.latest and repo.latest.version
    written = _blocks(read_stamp(repo.card_at(f"v{version}")).text) if version in repo.versions else []
    added = [block for block in _blocks(stamp.text) if block not in written]
    return "\n\n".join([*added, stamp.below.strip()]).strip()


def _blocks(card: str) -> list[str]:
    front = _FRONT_MATTER.match(card)
    return _BLOCK.findall(card[front.end() if front else 0 :])


def _parts(card: str, repo: Repo) -> tuple[Keys, str]:
    if not (front := _FRONT_MATTER.match(card)):
        return {}, card
    try:
        root = yaml.compose(front[1], yaml.SafeLoader)
        return {key.value: value for key, value in (root.value if root else ())}, card[front.end() :]
    except (yaml.YAMLError, RecursionError, TypeError, ValueError):
        raise CxrAlignError(
            f"The keys at the top of {CARD_FILE} in {repo.name} are not valid YAML, so they can't be kept. "
            "Mend them on the Hub. Nothing was sent."
        ) from None


def _written(keys: Keys, name: str) -> object:
    """The key's value, whatever its quotes and layout."""
    return yaml.load(yaml.serialize(keys[name]), yaml.BaseLoader) if name in keys else None


def _whole(keys: Keys, body: str) -> str:
    pairs = [(yaml.ScalarNode("tag:yaml.org,2002:str", name), value) for name, value in keys.items()]
    return f"---\n{yaml.serialize(yaml.MappingNode('tag:yaml.org,2002:map', pairs), allow_unicode=True)}---\n{body}"
