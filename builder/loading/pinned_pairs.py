"""A release's pairs, which must outlive our pairing rules and yet show nobody a case's finding.

They are stored encrypted, under a key made from the id and texts of every case in the release. Whoever can open
them therefore already holds the reports that they were read from.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, warn
from ..files.manifest import Hasher
from .catalog import Catalog, Entry
from .pairs import Pair


def seal_pairs(pairs: Mapping[str, Sequence[Pair]], cases: Iterable[Case], hasher: Hasher) -> tuple[str, str]:
    """Their digest, and their encrypted form. AES-SIV needs no nonce, so the same pairs give the same bytes."""
    rows = [
        (split, p.id, p.finding, p.template, p.present.case.id, p.absent.case.id, p.text_present, p.text_absent)
        + ((p.other_finding,) if p.other_finding else ())
        for split, own in pairs.items()
        for p in own
    ]
    key, plain = _key(cases, hasher), zlib.compress(json.dumps(rows).encode())
    return Hasher(key).of("pairs", rows), base64.b64encode(AESSIV(key).encrypt(plain, None)).decode()


def pinned_pairs(config: str, catalog: Catalog, splits: Mapping[str, list[Entry]]) -> dict[str, list[Pair]] | None:
    """The release's pairs among `splits`, which may lack some of its cases. None where no release pins any."""
    if (release := catalog.release) is None:
        return None
    sealed = {"pairs": release.manifest.sealed_pairs, **release.manifest.sealed_mirrored}
    if config not in sealed:
        warn(
            f"{release.name} was published before there was a {config} config. Its cases were paired afresh, "
            "which another version of cxr-align may do differently; a new release would pin them."
        )
        return None
    if (plain := _unsealed(sealed[config], _key((case for case, _ in catalog.entries), release.hasher))) is None:
        raise CxrAlignError(
            f"The {config} of {release.name} are damaged. Tell its publisher; the other configs still load."
        )
    rows = [row for row in json.loads(zlib.decompress(plain)) if row[0] in splits]
    entries = {entry.case.id: entry for own in splits.values() for entry in own}
    pairs: dict[str, list[Pair]] = {}
    for split, pair_id, finding, template, present, absent, *rest in rows:
        if present in entries and absent in entries:
            pair = Pair(pair_id, finding, template, entries[present], entries[absent], *rest)
            pairs.setdefault(split, []).append(pair)
    if lost := len(rows) - sum(map(len, pairs.values())):
        warn(f"Skipped {lost:,} of the {count(len(rows), 'pair')} of {release.name}, for lack of an image.")
    return pairs


def _key(cases: Iterable[Case], hasher: Hasher) -> bytes:
    return hashlib.sha256("".join(sorted(hasher.texts(case, "seal") for case in cases)).encode()).digest()


def _unsealed(sealed: str, key: bytes) -> bytes | None:
    try:
        return AESSIV(key).decrypt(base64.b64decode(sealed), None)
    except (InvalidTag, ValueError, TypeError):
        return None
