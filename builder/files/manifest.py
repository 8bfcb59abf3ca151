"""`release.json`, which pins a release's cases without holding them. Users' releases rest on every digest here."""

import hashlib
import hmac
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from .. import __version__
from ..core.cases import SPLITS, Case, Exam, LabelledReport
from ..core.errors import CxrAlignError
from ..core.splits import patient_of
from .reading import read_text
from .stored import read_json

FORMAT_VERSION = 2
MANIFEST_FILE = "release.json"
KEY_FILE = "release.key"
_KEY_NOTE = "# The secret key of this set's releases. Keep it beside cxr-align.json, and as safe as that file.\n"

Counts = dict[str, dict[str, int]]  # by config or finding, and by split


@dataclass(frozen=True)
class Hasher:
    key: bytes = b""  # with none, anyone who has an id can work out its hash

    def __repr__(self) -> str:
        return "Hasher(...)"

    def of(self, purpose: str, *values: object) -> str:
        return hmac.new(self.key, json.dumps([purpose, *values]).encode(), hashlib.sha256).hexdigest()[:32]

    def id(self, case_id: str) -> str:
        return self.of("id", case_id)

    def patient(self, case: Case) -> str:
        return self.of("patient", patient_of(case)[2])

    def texts(self, case: Case, purpose: str = "texts") -> str:
        """With the id mixed in, so that equal reports don't show and a common one can't be guessed."""
        return self.of(purpose, case.id, case.report, case.omitted, case.negation, case.chosen)

    def facts(self, case: Case) -> str:
        """With the texts mixed in too, since a case has few possible facts."""
        return self.of("facts", self.texts(case, "facts"), _stored_facts(case))

    def report(self, report: LabelledReport) -> str:
        return self.of("report", report.id, report.text, report.digest, _stored_facts(report))

    @property
    def key_check(self) -> str | None:
        return self.of("key") if self.key else None


def _stored_facts(exam: Exam) -> str | None:
    """Never those read from a text, which another version may read otherwise."""
    return str(exam.facts) if exam.facts is not None and exam.facts_for == exam.digest else None


class About(msgspec.Struct, frozen=True, kw_only=True):
    """For people."""

    source: str
    terms: str
    texts_from: str = "reports"
    generated_with: str | None = None
    options: dict[str, Any]
    accepted_faults: int
    rows: Counts
    findings: Counts


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    generator: Literal["cxr_align"] = "cxr_align"
    package_version: str = __version__
    version: str
    content: Literal["manifest", "full"]
    license: str
    about: About
    key_check: str | None  # None when the hashes have no key
    data_digest: str | None  # of a full release's images and other columns
    # By split: the digest of each case's texts, by the hash of its id.
    cases: Annotated[dict[str, dict[str, str]], msgspec.Meta(min_length=1)]
    facts: dict[str, str] | None  # their digest, by the hash of each case's id
    reports: list[str] | None  # the digest of each row of `reports`, if the release has them
    patients: dict[str, list[str]] | None  # by split; None where their hashes could be reversed
    sealed_pairs: dict[str, str]  # by mirrored config

    def by_hash(self) -> dict[str, tuple[str, str]]:
        """Each case's split and the digest of its texts."""
        return {name: (split, texts) for split, cases in self.cases.items() for name, texts in cases.items()}

    def has_other_facts(self, case: Case, hasher: Hasher) -> bool:
        return self.facts is not None and self.facts.get(hasher.id(case.id)) != hasher.facts(case)

    def differences(self, later: "Manifest") -> list[str]:
        """What keeps them from being the same release. Neither pairs count, nor what this one is too old to pin."""
        always = {"content": "kind of content", "license": "licence", "key_check": "key", "cases": "cases"}
        if_pinned = {"facts": "facts", "reports": "reports", "data_digest": "images, configs or other columns"}
        compared = always | {name: text for name, text in if_pinned.items() if getattr(self, name) is not None}
        return [text for name, text in compared.items() if getattr(self, name) != getattr(later, name)]

    def has_other_pairs(self, later: "Manifest") -> bool:
        return not self.sealed_pairs.items() <= later.sealed_pairs.items()

    def hasher(self, key: bytes | None) -> Hasher | None:
        """The one that made this manifest; None if that takes another key."""
        hasher = Hasher(key or b"") if self.key_check else Hasher()
        return hasher if hasher.key_check == self.key_check else None


def read_manifest(path: Path, name: str) -> Manifest:
    """`name` is what the user calls the release."""
    remedy = f"Only `cxr-align publish` writes the {MANIFEST_FILE} of {name}: restore it, or tell its publisher."
    stored = read_json(path, dict[str, Any], (1, FORMAT_VERSION), remedy)
    with suppress(msgspec.ValidationError, TypeError):
        manifest = msgspec.convert(_from_format_1(stored) if stored["format_version"] == 1 else stored, Manifest)
        if set(manifest.cases) <= set(SPLITS):
            return manifest
    raise CxrAlignError(f"{path} is damaged. {remedy}")


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It pins no facts or reports, and its digest of the data covers other things."""
    sealed = {"pairs": stored.get("sealed_pairs"), **stored.get("sealed_mirrored", {})}
    return stored | {"sealed_pairs": sealed, "facts": None, "reports": None, "data_digest": None}


def read_key(file: Path) -> bytes | None:
    """The key that lies beside the set's JSON, if one does."""
    path = file.with_name(KEY_FILE)
    if not path.exists():
        return None
    if not (key := re.search(r"\b[0-9a-f]{64}\b", read_text(path))):
        raise CxrAlignError(f"{path} is damaged: it should hold 64 hexadecimal digits. Copy it again from the set.")
    return bytes.fromhex(key[0])


def save_key(file: Path, hasher: Hasher) -> Path | None:
    """Beside the set's JSON. A key that is there is never replaced, since releases may rest on it."""
    if not hasher.key:
        return None
    path = file.with_name(KEY_FILE)
    try:
        if not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", buffering=0) as new:
                try:
                    new.write(f"{_KEY_NOTE}{hasher.key.hex()}\n".encode())
                    os.fsync(new.fileno())
                except OSError:
                    path.unlink()
                    raise
    except OSError as error:
        raise CxrAlignError(
            f"Can't write {path}: {error.strerror}. Ids that could be guessed are hashed with a key that stays with "
            "the set, so copy the set to a folder that you may write to, and publish from there."
        ) from None
    if read_key(file) != hasher.key:
        raise CxrAlignError(f"Another run has just made {path}. Run this again, to use that key.")
    return path
