"""Mirrored pairs: two X-rays and two texts, each true of one image and false of the other.

The pairs of a split depend on its cases' ids, patients, views and facts alone, and are the same in every version.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..core.facts import OTHER_SIDE, Claim
from ..core.findings import family
from ..core.seeded import Draws
from ..files.packaged import packaged_toml
from ..files.reading import digest
from ..text.write.phrasings import SIDED, Frame
from .catalog import Entry
from .matching import SUBJECTS, Numbers, Pool

BETWEEN_TEMPLATES = " | "

_FILE = packaged_toml("loading/pairs.toml")
_FRAMES = {use: [Frame(*texts) for texts in frames] for use, frames in _FILE["frames"].items()}
_FINDINGS = {subject: finding for finding, own in SUBJECTS.items() for subject in own}


class Pair(NamedTuple):
    id: str  # first, so that pairs sort by it
    finding: str
    template: str  # the affirming one, BETWEEN_TEMPLATES, the denying one
    present: Entry
    absent: Entry
    text_present: str
    text_absent: str
    other_finding: str | None = None  # in a swap, what `absent` has and `present` lacks


@dataclass(frozen=True)
class _PairTable(Sequence[Pair]):
    """Makes each pair when it is asked for, since a large set has more of them than a stream should wait for."""

    entries: Sequence[Entry]
    wordings: list[tuple[str, str, str, str]]  # the finding, the template and the two texts
    rows: Numbers  # of each pair: its place in `wordings`, and its two in `entries`

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return replace(self, rows=self.rows[at])
        wording, one, other = self.rows[at].tolist()
        (finding, template, yes, no), present = self.wordings[wording], self.entries[one]
        return Pair(_id(present, finding), finding, template, present, self.entries[other], yes, no)


def pairs_of(pool: Pool) -> Sequence[Pair]:
    """One patient has the finding and the other doesn't. A patient is used once for a finding."""
    ids = [entry.case.id for entry in pool.entries]
    ranks = np.argsort(sorted(range(len(ids)), key=ids.__getitem__))
    wordings: list[tuple[str, str, str, str]] = []
    tables = []
    for turn, (finding, subjects) in enumerate(SUBJECTS.items()):
        used, frames, parts = pool.nobody(), _FRAMES["swapped"] + _FRAMES["any"] + _FRAMES.get(finding, []), []
        for subject in subjects:
            couples = pool.matched(pool.having(subject), pool.denying(subject), used)
            parts.append(np.column_stack([len(wordings) + (pool.draws[couples[:, 0]] + turn) % len(frames), couples]))
            yes, no = Claim(subject), Claim(subject, False)
            wordings += [(finding, _template(frame), frame.sentence(yes), frame.sentence(no)) for frame in frames]
        rows = np.vstack(parts)
        tables.append(rows[np.argsort(ranks[rows[:, 1]])])  # by id, as every config is
    return _PairTable(pool.entries, wordings, np.vstack(tables))


def swaps_of(pool: Pool) -> list[Pair]:
    """Each patient has a finding that the other lacks, and both texts name both findings."""
    return sorted(swap for swap, _, _ in _swaps(pool))


def swap_controls_of(pool: Pool) -> list[Pair]:
    """The swaps without their denials."""
    return sorted(control for _, control, _ in _swaps(pool))


def denials_of(pool: Pool) -> list[Pair]:
    """The swaps without their affirmations."""
    return sorted(denial for _, _, denial in _swaps(pool))


def sides_of(pool: Pool) -> list[Pair]:
    """`present` has the finding on the left alone, and `absent` on the right. A patient is used once for a finding."""
    pairs = []
    for finding, subjects in SUBJECTS.items():
        used = pool.nobody()
        for subject in filter(SIDED.__contains__, subjects):
            left, right = (pool.having_only(subject, side) for side in OTHER_SIDE)
            for couple in pool.matched(left, right, used).tolist():
                present, absent = (pool.entries[at] for at in couple)
                draws = Draws("sides", finding, present.case.id)
                frame = draws.pick(_FRAMES["swapped"])
                texts = _crossed([Claim(subject, side=side) for side in OTHER_SIDE], frame, draws)
                pairs.append(Pair(_id(present, finding), finding, _template(frame), present, absent, *texts))
    return sorted(pairs)


def pairing_digest(pairs: Sequence[Pair]) -> str:
    """Of who is paired with whom, and on which texts."""
    rows = ((p.finding, p.present.case.id, p.absent.case.id, p.text_present, p.text_absent) for p in pairs)
    return digest(json.dumps(sorted(rows)).encode())


def _swaps(pool: Pool) -> Iterator[tuple[Pair, Pair, Pair]]:
    """Each with its control and its denial. The scarcest kinds choose first, since a patient is used once."""
    kinds = [
        ((one, other), pool.having(one) & pool.denying(other), pool.having(other) & pool.denying(one))
        for one, other in combinations(_FINDINGS, 2)
        if _FINDINGS[other] not in family(_FINDINGS[one])  # radiologists use the names in a family for one another
    ]
    used = pool.nobody()
    for subjects, with_one, with_other in sorted(kinds, key=lambda kind: max(kind[1].sum(), kind[2].sum())):
        frames = _swap_frames(subjects)
        for couple in pool.matched(with_one, with_other, used).tolist():
            draws = Draws("swaps", *subjects, pool.entries[couple[0]].case.id)
            (own, present), (others, absent) = draws.in_turn(zip(subjects, couple, strict=True))
            template, frame = draws.pick(frames)
            texts = _crossed([Claim(own), Claim(others)], frame, draws)
            both = pool.entries[present], pool.entries[absent]
            finding, other_finding = _FINDINGS[own], _FINDINGS[others]
            whole = Pair(_id(both[0], finding, other_finding), finding, template, *both, *texts, other_finding)
            control = _saying(whole, frame, Claim(own), Claim(others))
            yield whole, control, _saying(whole, frame, Claim(others, False), Claim(own, False))


def _swap_frames(subjects: Sequence[str]) -> list[tuple[str, Frame]]:
    """The templates to draw from, each with a frame in which both texts have the same words.

    Only an affirmation has an article, so both subjects keep theirs or neither does.
    """
    frames, alone = _FRAMES["swapped"], Frame("{a finding}", "")
    if len({alone.sentence(Claim(subject)).lower().removesuffix(subject) for subject in subjects}) == 1:
        return [(_template(frame), frame) for frame in frames]
    if any(subject in _FILE["countable"] for subject in subjects):
        frames = [frame for frame in frames if "{a finding}" not in frame.affirming]
    return [(_template(each), Frame(each.affirming.replace("{a ", "{"), each.denying)) for each in frames]


def _crossed(claims: Sequence[Claim], frame: Frame, draws: Draws) -> tuple[str, str]:
    """The text that affirms only the first claim, and that which affirms only the second, in one drawn order."""
    order = list(draws.in_turn(claims))
    one, other = (
        " ".join(frame.sentence(each._replace(is_affirmed=each == true)) for each in order) for true in claims
    )
    return one, other


def _saying(pair: Pair, frame: Frame, of_present: Claim, of_absent: Claim) -> Pair:
    return pair._replace(text_present=frame.sentence(of_present), text_absent=frame.sentence(of_absent))


def _template(frame: Frame) -> str:
    return frame.affirming + BETWEEN_TEMPLATES + frame.denying


def _id(present: Entry, *findings: str) -> str:
    return f"{'+'.join(findings).lower().replace(' ', '-')}:{present.case.id}"
