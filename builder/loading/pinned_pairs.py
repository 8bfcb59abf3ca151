"""A release's pairs, which must outlive our pairing rules and yet show nobody a case's finding.

They are stored encrypted, under a key made from the id and texts of every case in the release. Whoever can open
them therefore already holds the reports that they were read from.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, warn
from ..files.cases_json import read_cases
from ..files.manifest import Hasher
from .catalog import Entry
from .pairs import Pair
from .release import Token, open_release


def seal_pairs(pairs: Mapping[str, Sequence[Pair]], cases: Iterable[Case], hasher: Hasher) -> tuple[str, str]:
    """Their digest, and their encrypted form. AES-SIV needs no nonce, so the same pairs give the same bytes."""
    rows = [
        (split, p.id, p.finding, p.template, p.present.case.id, p.absent.case.id, p.text_present, p.text_absent)
        for split, own in pairs.items()
        for p in own
    ]
    key, plain = _key(cases, hasher), zlib.compress(json.dumps(rows).encode())
    return Hasher(key).of("pairs", rows), base64.b64encode(AESSIV(key).encrypt(plain, None)).decode()


def pinned_pairs(release: str, file: Path, splits: Mapping[str, list[Entry]], token: Token) -> dict[str, list[Pair]]:
    """The release's pairs among `splits`, which holds its verified cases, less any that were skipped."""
    manifest, hasher = open_release(release, file, token)
    entries = {entry.case.id: entry for own in splits.values() for entry in own}
    pinned, cases = manifest.by_hash(), [entry.case for entry in entries.values()]
    if len(cases) < len(pinned):
        cases = [case for case in read_cases(file) if hasher.id(case.id) in pinned]
    if (plain := _unsealed(manifest.sealed_pairs, _key(cases, hasher))) is None:
        raise CxrAlignError(f"The pairs of {release} are damaged. Tell its publisher; the other configs still load.")
    rows = json.loads(zlib.decompress(plain))
    pairs: dict[str, list[Pair]] = {}
    for split, pair_id, finding, template, present, absent, *texts in rows:
        if present in entries and absent in entries:
            pair = Pair(pair_id, finding, template, entries[present], entries[absent], *texts)
            pairs.setdefault(split, []).append(pair)
    if lost := len(rows) - sum(map(len, pairs.values())):
        warn(f"Skipped {lost:,} of the {count(len(rows), 'pair')} of {release}, for lack of an image.")
    return pairs


def _key(cases: Iterable[Case], hasher: Hasher) -> bytes:
    return hashlib.sha256("".join(sorted(hasher.texts(case, "seal") for case in cases)).encode()).digest()


def _unsealed(sealed: str, key: bytes) -> bytes | None:
    try:
        return AESSIV(key).decrypt(base64.b64decode(sealed), None)
    except (InvalidTag, ValueError, TypeError):
        return None
