"""Mirrored pairs: two X-rays and two texts, each true of one image and false of the other.

The pairs of a split depend on its cases alone, not on their order or where the images lie.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from ..core.findings import family
from ..core.seeded import Draws
from ..core.splits import Patient
from ..files.packaged import packaged_toml
from ..files.reading import digest
from ..text.write.templates import filled
from .catalog import Entry
from .matching import Pool, matched
from .stances import Subject

BETWEEN_TEMPLATES = " | "

_SIDES = ("left", "right")


class Pair(NamedTuple):
    id: str
    finding: str
    template: str  # the affirming one, BETWEEN_TEMPLATES, the denying one
    present: Entry
    absent: Entry
    text_present: str
    text_absent: str
    other_finding: str | None = None  # in a swap, what `absent` has and `present` lacks


class _Phrase(NamedTuple):
    finding: str
    words: str  # as an affirming text has them: "a pneumothorax"

    @property
    def bare(self) -> str:
        return re.sub(r"^an? ", "", self.words)

    @property
    def subject(self) -> Subject:
        return self.finding, self.bare

    def said(self, template: str) -> str:
        return filled(template.replace("{a finding}", self.words), self.bare)


def pairs_of(pool: Pool) -> list[Pair]:
    """One patient has the finding and the other doesn't. A patient is used once for a finding."""
    pairs, texts = [], _wording("texts")
    for finding, phrases in _phrases().items():
        used: set[Patient] = set()
        for phrase in phrases:
            for both in matched(pool.affirming[phrase.subject], pool.denying[phrase.subject], [finding], used):
                templates = Draws("pairs", finding, both[0].case.id).pick(texts["any"] + texts.get(finding, []))
                pairs.append(_pair([finding], templates, both, map(phrase.said, templates)))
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
    for finding, phrases in _phrases().items():
        used: set[Patient] = set()
        for phrase in phrases:
            if sided := _wording("sides").get(phrase.words):
                left, right = (pool.one_sided[phrase.subject, side] for side in _SIDES)
                one, other = (_Phrase(finding, sided.format(side=side)) for side in _SIDES)
                for both in matched(left, right, [finding], used):
                    draws = Draws("sides", finding, both[0].case.id)
                    templates = draws.pick(_wording("texts")["swapped"])
                    pairs.append(_pair([finding], templates, both, _crossed(one, other, templates, draws)))
    return _by_id(pairs)


def pairing_digest(pairs: Sequence[Pair]) -> str:
    """Of who is paired with whom, and on which texts."""
    rows = ((p.finding, p.present.case.id, p.absent.case.id, p.text_present, p.text_absent) for p in pairs)
    return digest(json.dumps(sorted(rows)).encode())


def _swaps(pool: Pool) -> Iterator[tuple[Pair, Pair, Pair]]:
    """Each swap with its control. The scarcest kinds choose their patients first, since a patient is used once."""
    phrases = [phrase for own in _phrases().values() for phrase in own]
    kinds = [
        (one, other, pool.affirming_only(one.subject, other.subject), pool.affirming_only(other.subject, one.subject))
        for one, other in combinations(phrases, 2)
        if other.finding not in family(one.finding)  # radiologists use the names in a family for one another
    ]
    used: set[Patient] = set()
    for one, other, with_one, with_other in sorted(kinds, key=lambda kind: max(len(kind[2]), len(kind[3]))):
        worded, choices = _swap_wording(one, other)
        for couple in matched(with_one, with_other, [one.finding, other.finding], used):
            draws = Draws("swaps", one.finding, other.finding, couple[0].case.id)
            (own, present), (others, absent) = draws.in_turn(zip(worded, couple, strict=True))
            templates = draws.pick(choices)
            swap = _pair(
                [own.finding, others.finding], templates, (present, absent), _crossed(own, others, templates, draws)
            )
            control = swap._replace(text_present=own.said(templates[0]), text_absent=others.said(templates[0]))
            denial = swap._replace(text_present=others.said(templates[1]), text_absent=own.said(templates[1]))
            yield swap, control, denial


def _swap_wording(*phrases: _Phrase) -> tuple[list[_Phrase], list[list[str]]]:
    """The phrases and the templates to draw from, such that both texts have the same words.

    Only an affirmation has an article, so both phrases keep theirs or neither does.
    """
    templates = _wording("texts")["swapped"]
    if len({phrase.words.removesuffix(phrase.bare) for phrase in phrases}) == 1:
        return list(phrases), templates
    if any(phrase.words in _wording("need_article") for phrase in phrases):
        templates = [both for both in templates if "{a finding}" not in both[0]]
    return [phrase._replace(words=phrase.bare) for phrase in phrases], templates


def _crossed(one: _Phrase, other: _Phrase, templates: Sequence[str], draws: Draws) -> list[str]:
    """The text that affirms only `one`, and the one that affirms only `other`. Both name the two in one drawn order."""
    affirming, denying = templates
    order = list(draws.in_turn([one, other]))
    return [" ".join(each.said(affirming if each == true else denying) for each in order) for true in (one, other)]


def _pair(findings: list[str], templates: Sequence[str], both: tuple[Entry, Entry], texts: Iterable[str]) -> Pair:
    pair_id = f"{'+'.join(findings).lower().replace(' ', '-')}:{both[0].case.id}"
    text_present, text_absent = texts
    return Pair(
        pair_id, findings[0], BETWEEN_TEMPLATES.join(templates), *both, text_present, text_absent, *findings[1:]
    )


def _by_id(pairs: Iterable[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: pair.id)


def _phrases() -> dict[str, list[_Phrase]]:
    return {finding: [_Phrase(finding, words) for words in own] for finding, own in _wording("phrases").items()}


def _wording(table: str) -> Any:
    return packaged_toml("loading/pairs.toml")[table]
