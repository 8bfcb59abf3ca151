"""`release.json`, which pins a release's cases without holding them. Users' releases rest on every digest here."""

import hashlib
import hmac
import json
import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.cases import SPLITS, Case
from ..core.errors import CxrAlignError
from .reading import read_text

FORMAT_VERSION = 1
MANIFEST_FILE = "release.json"
KEY_FILE = "release.key"


@dataclass(frozen=True)
class Hasher:
    key: bytes = b""  # with none, anyone who has an id can work out its hash

    def __repr__(self) -> str:
        return "Hasher(...)"

    def of(self, purpose: str, *values: object) -> str:
        return hmac.new(self.key, json.dumps([purpose, *values]).encode(), hashlib.sha256).hexdigest()[:32]

    def id(self, case_id: str) -> str:
        return self.of("id", case_id)

    def texts(self, case: Case, purpose: str = "texts") -> str:
        """With the id mixed in, so that equal reports don't show and a common one can't be guessed."""
        return self.of(purpose, case.id, case.report, case.omitted, case.negation, case.chosen)

    @property
    def key_check(self) -> str | None:
        return self.of("key") if self.key else None


@dataclass(frozen=True)
class Manifest:
    version: str
    content: str  # manifest or full
    license: str
    about: dict[str, Any]  # for people: source, terms, options and counts
    key_check: str | None  # None when the hashes have no key
    data_digest: str | None  # of a full release's images and other columns
    pairs_digest: str
    cases: dict[str, dict[str, str]]  # by split: the digest of each case's texts, by the hash of its id
    patients: dict[str, list[str]] | None  # by split; None where their hashes could be reversed
    sealed_pairs: str
    sealed_mirrored: dict[str, str] = field(default_factory=dict)  # the other mirrored configs; 0.1.0 wrote none

    def to_json(self) -> bytes:
        stamp = {"format_version": FORMAT_VERSION, "generator": "cxr_align", "package_version": __version__}
        return (json.dumps(stamp | asdict(self), indent=1) + "\n").encode()

    def by_hash(self) -> dict[str, tuple[str, str]]:
        """Each case's split and the digest of its texts."""
        return {name: (split, texts) for split, cases in self.cases.items() for name, texts in cases.items()}

    def hasher(self, key: bytes | None) -> Hasher | None:
        """The one that made this manifest; None if that takes another key."""
        hasher = Hasher(key or b"") if self.key_check else Hasher()
        return hasher if hasher.key_check == self.key_check else None


def parse_manifest(data: bytes, name: str) -> Manifest:
    try:
        stored = json.loads(data)
        if (is_ours := stored["generator"] == "cxr_align") and stored["format_version"] == FORMAT_VERSION:
            manifest = Manifest(**{own.name: stored[own.name] for own in fields(Manifest) if own.name in stored})
            has_tables = isinstance(manifest.about, dict) and isinstance(manifest.sealed_mirrored, dict)
            if has_tables and manifest.by_hash() and set(manifest.cases) <= set(SPLITS):
                return manifest
        is_newer = is_ours and stored["format_version"] > FORMAT_VERSION
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        is_newer = False
    if is_newer:
        raise CxrAlignError(f"{name} was published in a newer format than this cxr-align reads. Upgrade cxr-align.")
    raise CxrAlignError(f"The {MANIFEST_FILE} of {name} is damaged, or was not written by `cxr-align publish`.")


def read_key(file: Path) -> bytes | None:
    """The key that lies beside the set's JSON, if one does."""
    path = file.with_name(KEY_FILE)
    if not path.exists():
        return None
    if not (key := re.search(r"\b[0-9a-f]{64}\b", read_text(path))):
        raise CxrAlignError(f"{path} is damaged: it should hold 64 hexadecimal digits. Copy it again from the set.")
    return bytes.fromhex(key[0])
