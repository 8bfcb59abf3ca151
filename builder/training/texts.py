"""A true and a false text for each image of a batch, written from its facts."""

from collections.abc import Callable, Sequence
from itertools import islice
from math import isqrt
from typing import NamedTuple

from ..core.facts import OTHER_SIDE, Claim, Facts
from ..core.seeded import Draws
from ..text.write.phrasings import SIDED
from .rows import Example, Text, TextPair
from .wording import Wording, one_in

_GROUP = 256  # images that draw their texts together
_SHARING = 48  # in a group of so many, a text serves one more image for each statement, and is encoded once
_LENGTHS = (*[1] * 5, *[2] * 8, 3, 3, 4)  # statements in a text


class TextWriter(NamedTuple):
    """Counting denials never tells a true text from a false one.

    Where one of the two has more, another image of the batch takes them the other way round.
    """

    wording: Wording
    max_statements: int | None
    fits: Callable[[str], bool]  # whether the model gets to see all of a text
    draws: Draws

    def pairs(self, examples: Sequence[Example]) -> list[TextPair]:
        groups = (examples[start : start + _GROUP] for start in range(0, len(examples), _GROUP))
        return [pair for group in groups for pair in self._for_group(group)]

    def _for_group(self, examples: Sequence[Example]) -> list[TextPair]:
        order = list(self.draws.in_turn(range(len(examples))))
        pairs = {at: texts for at in order if (texts := examples[at].texts)}
        waiting = {at: examples[at].facts for at in order if at not in pairs}
        if self.max_statements is None:
            pairs |= self._own_reports({at: examples[at] for at in waiting})
        found = [subject for facts in waiting.values() for subject in facts.present]
        for at in sorted(waiting, key=lambda at: not waiting[at].present):
            if at not in pairs:
                others = {other: facts for other, facts in waiting.items() if other not in pairs and other != at}
                pairs |= self._shared({at: waiting[at]} | others, found, len(examples))
        return [pairs[at] for at in range(len(examples))]

    def _own_reports(self, examples: dict[int, Example]) -> dict[int, TextPair]:
        """The false text is another image's report, so that it is in the same voice."""
        reports = {at: each.report for at, each in examples.items() if each.report}
        pairs: dict[int, TextPair] = {}
        for at in [at for at in reports if one_in(2 * isqrt(len(reports)) + 2, self.draws)]:
            for other in reports:
                both = ((at, other), (other, at))
                if all(a not in pairs and examples[a].facts.truth_of_all(reports[b].claims) is False for a, b in both):
                    if self.fits(reports[at].words) and self.fits(reports[other].words):
                        pairs |= {a: TextPair(reports[a], reports[b]) for a, b in both}
                    break
        return pairs

    def _shared(self, images: dict[int, Facts], found: list[str], group: int) -> dict[int, TextPair]:
        """Texts for the first image, and for some more that they tell apart."""
        facts = next(iter(images.values()))
        spare = max(1, len(facts.present) + len(facts.absent) - 1)  # the false text may need one more subject
        for length in range(min(self.draws.pick(_LENGTHS), self.max_statements or spare, spare), 0, -1):
            true = self._true_claims(facts, found, length)
            false = _with_one_turned(true, 0)
            if not _told_apart(images, false, true, 1) or (length > 1 and one_in(2, self.draws)):
                false = self._as_many_denials(true, facts, found)
            pair = self._written(true, false)
            if self.fits(pair.true.words) and self.fits(pair.false.words):
                break
        share = 1 + len(false) * group // _SHARING
        takers, mirrored = _told_apart(images, true, false, share), _told_apart(images, false, true, share)
        if _denials(true) != _denials(false) and mirrored:
            takers, mirrored = takers[: len(mirrored)], mirrored[: len(takers)]
        return dict.fromkeys(takers, pair) | dict.fromkeys(mirrored, TextPair(pair.false, pair.true))

    def _true_claims(self, facts: Facts, found: list[str], length: int) -> list[Claim]:
        """The first affirms a finding, if there is one."""
        claims: list[Claim] = []
        while len(claims) < length:
            present = sorted(facts.present.keys() - {claim.subject for claim in claims})
            denial = self._denial(facts, found, claims)
            if present and (not claims or not denial or one_in(2, self.draws)):
                subject = self.draws.pick(present)
                side = facts.present[subject].side
                is_sided = subject in SIDED and side in OTHER_SIDE and one_in(4, self.draws)
                claims.append(Claim(subject, True, side if is_sided else None))
            elif denial:
                claims.append(denial)
            else:
                break
        return claims

    def _denial(self, facts: Facts, found: list[str], said: list[Claim]) -> Claim | None:
        """Mostly of what another image of the batch has, so that a finding is denied about as often as affirmed."""
        absent = facts.absent - {claim.subject for claim in said}
        subjects = [] if one_in(4, self.draws) else [subject for subject in found if subject in absent]
        return Claim(self.draws.pick(subjects or sorted(absent)), False) if absent else None

    def _as_many_denials(self, true: list[Claim], facts: Facts, found: list[str]) -> list[Claim]:
        """False claims, in which the "no" has moved or a finding is wrong. Else one is just turned."""
        denials = [at for at, claim in enumerate(true) if not claim.is_affirmed]
        if true[0].is_affirmed and denials:
            return _with_one_turned(_with_one_turned(true, 0), self.draws.pick(denials))
        if (denial := self._denial(facts, found, true)) is None:
            return _with_one_turned(true, 0)
        wrong = denial._replace(is_affirmed=True)
        return [wrong, *true[1:]] if true[0].is_affirmed else [*true, wrong]

    def _written(self, true: list[Claim], false: list[Claim]) -> TextPair:
        """Both in one order and one wording. Sometimes all affirmations are one list, and all denials another."""
        keys = {at: self.draws.pick(range(2**32)) for at in self.draws.in_turn(range(len(false)))}
        is_listed = len(true) > 1 and not any(claim.side for claim in true) and one_in(3, self.draws)

        def text(claims: list[Claim]) -> Text:
            sentences: dict[int, list[Claim]] = {}
            for at in (at for at in keys if at < len(claims)):
                sentences.setdefault(keys[claims[at].is_affirmed if is_listed else at], []).append(claims[at])
            return Text(" ".join(self.wording.listing(said, key) for key, said in sentences.items()), tuple(claims))

        return TextPair(text(true), text(false))


def _with_one_turned(claims: list[Claim], at: int) -> list[Claim]:
    return [*claims[:at], claims[at]._replace(is_affirmed=not claims[at].is_affirmed), *claims[at + 1 :]]


def _told_apart(images: dict[int, Facts], true: list[Claim], false: list[Claim], most: int) -> list[int]:
    fitting = (at for at, facts in images.items() if facts.truth_of_all(true) and facts.truth_of_all(false) is False)
    return list(islice(fitting, most))


def _denials(claims: list[Claim]) -> int:
    return sum(not claim.is_affirmed for claim in claims)
