"""The pairs of a release or an export, which must outlive our pairing rules.

A manifest may show nobody a case's finding, so it stores them encrypted, under a key made from the id and texts of
every case in the release. Whoever can open them already holds the reports that they were read from.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, warn
from ..files.exports import PairRows
from ..files.manifest import Hasher
from .catalog import Catalog, Entry
from .pairs import Pair


def pair_rows(pairs: Mapping[str, Sequence[Pair]]) -> PairRows:
    return [
        [split, p.id, p.finding, p.template, p.present.case.id, p.absent.case.id, p.text_present, p.text_absent]
        + ([p.other_finding] if p.other_finding else [])
        for split, own in pairs.items()
        for p in own
    ]


def pairs_among(
    splits: Mapping[str, list[Entry]], config: str, rows_of: Callable[[str], PairRows | None], name: str
) -> dict[str, list[Pair]] | None:
    """The pairs that `name` stores for `config`, less those whose cases `splits` lacks. None if it stores none."""
    if (rows := rows_of(config)) is None and config == "denials":
        rows = _denials(rows_of("swaps"), rows_of("swaps_control"))
    if rows is None:
        warn(f"{name} pins no {config}, so its cases were paired afresh. Another version may pair them differently.")
        return None
    rows = [row for row in rows if row[0] in splits]
    entries = {entry.case.id: entry for own in splits.values() for entry in own}
    pairs: dict[str, list[Pair]] = {}
    for split, pair_id, finding, template, present, absent, *rest in rows:
        if present in entries and absent in entries:
            pair = Pair(pair_id, finding, template, entries[present], entries[absent], *rest)
            pairs.setdefault(split, []).append(pair)
    if lost := len(rows) - sum(map(len, pairs.values())):
        warn(f"Skipped {lost:,} of the {count(len(rows), 'pair')} of {name}, for lack of an image.")
    return pairs


def _denials(swaps: PairRows | None, controls: PairRows | None) -> PairRows | None:
    """Format 1 pins none. They are the texts of its swaps, less the sentences of their controls."""
    if swaps is None or controls is None:
        return None
    return [
        [*swap[:6], *(swap[text].replace(control[text], "", 1).strip() for text in (6, 7)), *swap[8:]]
        for swap, control in zip(swaps, controls, strict=True)
    ]


def seal_pairs(pairs: Mapping[str, PairRows], cases: Iterable[Case], hasher: Hasher) -> dict[str, str]:
    """By config. AES-SIV needs no nonce, so the same pairs give the same bytes."""
    cipher, plain = _cipher(cases, hasher), {name: json.dumps(rows).encode() for name, rows in pairs.items()}
    return {name: base64.b64encode(cipher.encrypt(zlib.compress(own), None)).decode() for name, own in plain.items()}


def pinned_pairs(config: str, catalog: Catalog, splits: Mapping[str, list[Entry]]) -> dict[str, list[Pair]] | None:
    """Those of the catalog's release. None where no release pins any."""
    if (release := catalog.release) is None:
        return None
    cipher, sealed = _cipher((case for case, _ in catalog.entries), release.hasher), release.manifest.sealed_pairs

    def unsealed(name: str) -> PairRows | None:
        packed = cipher.decrypt(base64.b64decode(sealed[name]), None) if name in sealed else None
        return None if packed is None else json.loads(zlib.decompress(packed))

    try:
        return pairs_among(splits, config, unsealed, release.name)
    except (InvalidTag, ValueError):
        raise CxrAlignError(
            f"The {config} of {release.name} are damaged. Tell its publisher; the other configs still load."
        ) from None


def _cipher(cases: Iterable[Case], hasher: Hasher) -> AESSIV:
    return AESSIV(hashlib.sha256("".join(sorted(hasher.texts(case, "seal") for case in cases)).encode()).digest())
