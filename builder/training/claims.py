"""Which texts are false of which images, as rows of flags that survive any slicing and joining of batches.

A text is false of an image if one of the text's claims is among those that the image's own text refutes.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..text.implications import suggested_by
from ..text.lexicon import Entry, Lexicon
from ..text.observations import Observation
from ..text.read.grammar import CACHED
from .statements import Report, Statement, ruled_out

Flags = NDArray[np.uint8]

_SIDES = {"left": ("left",), "right": ("right",), "bilateral": ("left", "right"), None: ()}
_UNREAD = 256  # flags for statements that we can't read, which share them by a hash


class _Claim(NamedTuple):
    is_there: bool
    concept: str
    side: str | None = None


class _Bits(NamedTuple):
    claims: int
    refutes: int
    allows: int  # of the claims that a report refutes by its silence


def claims_of(texts: Sequence[Report], lexicon: Lexicon) -> Flags:
    return _flags([_of_text(text, lexicon).claims for text in texts], lexicon)


def refuted_by(texts: Sequence[Report], are_reports: Sequence[bool], lexicon: Lexicon) -> Flags:
    """A report also refutes what it would have mentioned. A mirrored text refutes only its opposite."""
    rows = [_of_text(text, lexicon) for text in texts]
    silent = [_findings(lexicon) if is_report else 0 for is_report in are_reports]
    return _flags([row.refutes | own & ~row.allows for row, own in zip(rows, silent, strict=True)], lexicon)


def _of_text(text: Report, lexicon: Lexicon) -> _Bits:
    claims = refutes = allows = 0
    for statement in text:
        own = _of_statement(statement, lexicon)
        claims, refutes, allows = claims | own.claims, refutes | own.refutes, allows | own.allows
    return _Bits(claims, refutes & ~claims, allows)


@lru_cache(CACHED)
def _of_statement(statement: Statement, lexicon: Lexicon) -> _Bits:
    if not statement.observations:
        bit = 1 << zlib.crc32(statement.text.encode(errors="replace")) % _UNREAD
        return _Bits(bit, 0, bit)
    said = statement.observations
    claims = [claim for each in said for claim in _claimed(each)]
    refutes = [_Claim(True, concept) for concept in ruled_out(statement, lexicon)]
    refutes += [claim for each in said for claim in _refuted(each, lexicon)]
    allows = [claim for each in said if each.status != "absent" for claim in _allowed(each, lexicon)]
    return _Bits(_bits(claims, lexicon), _bits(refutes, lexicon), _bits(allows, lexicon))


def _claimed(said: Observation) -> Iterator[_Claim]:
    if said.status != "absent":
        yield from (_Claim(True, said.concept, side) for side in (None, *_SIDES[said.side]))
    elif not (said.site or said.size or said.looks or said.scope or said.side == "bilateral"):
        yield _Claim(False, said.concept, said.side)


def _refuted(said: Observation, lexicon: Lexicon) -> Iterator[_Claim]:
    if said.status == "absent":
        yield from (claim._replace(is_there=True) for claim in _claimed(said))
    elif said.status == "present":
        wider = (name for name, other in lexicon.concepts.items() if said.finding in other.all("denies"))
        names = (said.concept, *lexicon.concepts[said.concept].all("denied as"), *wider)
        yield from (_Claim(False, name, side) for name in names for side in (None, *_SIDES[said.side]))


def _allowed(said: Observation, lexicon: Lexicon) -> Iterator[_Claim]:
    """What another radiologist might have called it."""
    suggested = suggested_by(lexicon.concepts[said.concept])

    def is_akin(other: Entry) -> bool:
        if other.label and other.label != "Support Devices":
            return other.label in suggested or (other.region == "lung" and said.finding == "Lung Opacity")
        return other.name == said.concept or other.region == said.region or bool(suggested & suggested_by(other))

    akin = [name for name, other in lexicon.concepts.items() if is_akin(other)]
    return (_Claim(True, name, side) for name in akin for side in (None, *(_SIDES[said.side] or _SIDES["bilateral"])))


@lru_cache(8)
def _places(lexicon: Lexicon) -> dict[_Claim, int]:
    """Only CheXpert's findings are told apart by side."""
    claims = [
        _Claim(is_there, name, side)
        for name, concept in sorted(lexicon.concepts.items())
        for is_there, side in product((True, False), (None, "left", "right") if concept.label else (None,))
    ]
    return {claim: place for place, claim in enumerate(claims, _UNREAD)}


@lru_cache(8)
def _findings(lexicon: Lexicon) -> int:
    return (1 << _UNREAD) - 1 | _bits((claim for claim in _places(lexicon) if claim.is_there), lexicon)


def _bits(claims: Iterable[_Claim], lexicon: Lexicon) -> int:
    places = _places(lexicon)
    return sum({1 << places[claim] for claim in claims if claim in places})


def _flags(rows: list[int], lexicon: Lexicon) -> Flags:
    width = (_UNREAD + len(_places(lexicon))) // 8 + 1
    packed = np.frombuffer(b"".join(row.to_bytes(width) for row in rows), np.uint8)
    return np.unpackbits(packed).reshape(len(rows), -1)
