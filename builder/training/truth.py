"""Claims and facts as rows of numbers, which can be sliced, joined and sent to other ranks with their batch.

A claim is a number, and its opposite is the negative of it. Zero fills a row.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from ..core.facts import OTHER_SIDE, Claim, Facts
from ..core.seeded import fraction
from .rows import Text, TextPair

# What finds no room counts as unknown. Only a text that says more than its claims can have so many.
_CLAIMS, _TRUTHS = 32, 128


def claim_rows(texts: Sequence[Text]) -> Any:
    return _tensor(([_whole(text)] * text.says_more + list(map(_number, text.claims)) for text in texts), _CLAIMS)


def truth_rows(facts: Sequence[Facts], pairs: Sequence[TextPair]) -> Any:
    """For each image, the claims that are true of it."""
    rows = []
    for known, (true, false) in zip(facts, pairs, strict=True):
        own = [_whole(true)] if true.words else []
        own += [-_whole(false)] if false != true else []
        rows.append([*own, *_true_of(known)])
    return _tensor(rows, _TRUTHS)


def truth_table(truths: Any, claims: Any) -> tuple[Any, Any]:
    """Images x texts: whether the text is known to be true of the image, and whether it is known to be false."""
    import torch

    distinct, places = claims.unique(return_inverse=True)
    is_made = torch.zeros(len(claims), len(distinct), device=claims.device).scatter_(1, places, 1) * (distinct != 0)
    ordered = truths.sort().values

    def holds(numbers: Any) -> Any:
        numbers = numbers.expand(len(truths), -1).contiguous()
        return ordered.gather(1, torch.searchsorted(ordered, numbers).clamp(max=ordered.shape[1] - 1)) == numbers

    return (~holds(distinct)).float() @ is_made.T == 0, holds(-distinct).float() @ is_made.T > 0


@lru_cache(1 << 14)
def _true_of(facts: Facts) -> tuple[int, ...]:
    subjects = [*facts.present, *sorted(facts.absent)]
    claims = [Claim(subject, True, side) for side in (None, *OTHER_SIDE) for subject in subjects]
    return tuple(
        _number(claim._replace(is_affirmed=truth)) for claim in claims if (truth := facts.truth(claim)) is not None
    )


@lru_cache(1 << 12)
def _number(claim: Claim) -> int:
    return _digest(claim.subject, claim.side or "") * (1 if claim.is_affirmed else -1)


def _whole(text: Text) -> int:
    """The claim that all of this text is true."""
    return _digest(text.words)


def _digest(*keys: str) -> int:
    return 1 + int(fraction(*keys) * 2**48)


def _tensor(rows: Iterable[list[int]], width: int) -> Any:
    import numpy as np
    import torch

    return torch.from_numpy(np.array([(row + [0] * width)[:width] for row in rows], np.int64))
