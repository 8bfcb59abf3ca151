"""Which texts are false of which images, as rows of flags that survive any slicing and joining of batches.

A text is false of an image if one of the text's claims is among those that the image's own text refutes.
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core.cases import Case
from ..core.findings import FINDINGS, family
from ..core.sentences import split_sentences
from ..loading.stances import stance_of

Flags = NDArray[np.uint8]

_AFFIRMS = {finding: 1 << index for index, finding in enumerate(FINDINGS)}
_DENIES = {finding: bit << len(FINDINGS) for finding, bit in _AFFIRMS.items()}
_WIDTH = 512
_NAMED = 2 * len(FINDINGS)
_OTHERS = (1 << _WIDTH) - (1 << _NAMED)


def claims_of(texts: Sequence[str]) -> Flags:
    return _flags([_claims(text) for text in texts])


def refuted_by(texts: Sequence[str], are_reports: Sequence[bool]) -> Flags:
    """A report also refutes what it would have mentioned. A mirrored text refutes only its opposite."""
    return _flags([_refuted(_claims(text), is_report) for text, is_report in zip(texts, are_reports, strict=True)])


def _refuted(claims: int, is_report: bool) -> int:
    refuted = _OTHERS & ~claims if is_report else 0
    for finding in FINDINGS:
        if claims & _AFFIRMS[finding]:
            refuted |= _DENIES[finding]
        elif claims & _DENIES[finding] or (is_report and not any(claims & _AFFIRMS[kin] for kin in family(finding))):
            refuted |= _AFFIRMS[finding]
    return refuted


def _claims(text: str) -> int:
    claims = 0
    for statement in split_sentences(text):
        claims |= _claimed(statement)
    return claims


@lru_cache(1 << 16)
def _claimed(statement: str) -> int:
    stance = stance_of(Case("", "", statement, "", None, "", ""))
    bits = {_AFFIRMS[finding] for finding in stance.positive} | {_DENIES[finding] for finding, _ in stance.denied}
    return sum(bits) or 1 << _NAMED + zlib.crc32(statement.encode()) % (_WIDTH - _NAMED)


def _flags(rows: list[int]) -> Flags:
    packed = np.frombuffer(b"".join(row.to_bytes(_WIDTH // 8) for row in rows), np.uint8)
    return np.unpackbits(packed).reshape(len(rows), _WIDTH)
