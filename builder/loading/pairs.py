"""Mirrored pairs: two X-rays and two texts, each true of one image and false of the other.

The pairs of a split depend on its cases' ids, patients, views and facts alone, and are the same in every version.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from operator import attrgetter
from typing import NamedTuple

from ..core.facts import OTHER_SIDE, Claim
from ..core.findings import family
from ..core.seeded import Draws
from ..files.packaged import packaged_toml
from ..files.reading import digest
from ..text.write.phrasings import SIDED, Frame
from .catalog import Entry
from .matching import SUBJECTS, Pool

BETWEEN_TEMPLATES = " | "

_FILE = packaged_toml("loading/pairs.toml")
_FRAMES = {use: [Frame(*texts) for texts in frames] for use, frames in _FILE["frames"].items()}
_FINDINGS = {subject: finding for finding, own in SUBJECTS.items() for subject in own}


class Pair(NamedTuple):
    id: str
    finding: str
    template: str  # the affirming one, BETWEEN_TEMPLATES, the denying one
    present: Entry
    absent: Entry
    text_present: str
    text_absent: str
    other_finding: str | None = None  # in a swap, what `absent` has and `present` lacks


def pairs_of(pool: Pool) -> list[Pair]:
    """One patient has the finding and the other doesn't. A patient is used once for a finding."""
    pairs, entries, draws = [], pool.entries, pool.draws
    for turn, (finding, subjects) in enumerate(SUBJECTS.items()):
        used, prefix = pool.nobody(), _id_prefix(finding)
        for subject in subjects:
            wordings = [
                (_template(frame), frame.sentence(Claim(subject)), frame.sentence(Claim(subject, False)))
                for frame in _FRAMES["swapped"] + _FRAMES["any"] + _FRAMES.get(finding, [])
            ]
            for one, other in pool.matched(pool.having(subject), pool.denying(subject), used):
                present, (template, yes, no) = entries[one], wordings[(draws[one] + turn) % len(wordings)]
                pairs.append(Pair(prefix + present.case.id, finding, template, present, entries[other], yes, no))
    return _by_id(pairs)


def swaps_of(pool: Pool) -> list[Pair]:
    """Each patient has a finding that the other lacks, and both texts name both findings."""
    return _by_id(swap for swap, _, _ in _swaps(pool))


def swap_controls_of(pool: Pool) -> list[Pair]:
    """The swaps without their denials."""
    return _by_id(control for _, control, _ in _swaps(pool))


def denials_of(pool: Pool) -> list[Pair]:
    """The swaps without their affirmations."""
    return _by_id(denial for _, _, denial in _swaps(pool))


def sides_of(pool: Pool) -> list[Pair]:
    """`present` has the finding on the left alone, and `absent` on the right. A patient is used once for a finding."""
    pairs = []
    for finding, subjects in SUBJECTS.items():
        used = pool.nobody()
        for subject in filter(SIDED.__contains__, subjects):
            left, right = (pool.having_only(subject, side) for side in OTHER_SIDE)
            for couple in pool.matched(left, right, used):
                present, absent = (pool.entries[at] for at in couple)
                draws = Draws("sides", finding, present.case.id)
                frame = draws.pick(_FRAMES["swapped"])
                texts = _crossed([Claim(subject, side=side) for side in OTHER_SIDE], frame, draws)
                pairs.append(
                    Pair(_id_prefix(finding) + present.case.id, finding, _template(frame), present, absent, *texts)
                )
    return _by_id(pairs)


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
        for couple in pool.matched(with_one, with_other, used):
            draws = Draws("swaps", *subjects, pool.entries[couple[0]].case.id)
            (own, present), (others, absent) = draws.in_turn(zip(subjects, couple, strict=True))
            template, frame = draws.pick(frames)
            texts = _crossed([Claim(own), Claim(others)], frame, draws)
            both = pool.entries[present], pool.entries[absent]
            pair_id = _id_prefix(_FINDINGS[own], _FINDINGS[others]) + both[0].case.id
            whole = Pair(pair_id, _FINDINGS[own], template, *both, *texts, _FINDINGS[others])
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


def _id_prefix(*findings: str) -> str:
    return f"{'+'.join(findings).lower().replace(' ', '-')}:"


def _by_id(pairs: Iterable[Pair]) -> list[Pair]:
    return sorted(pairs, key=attrgetter("id"))
