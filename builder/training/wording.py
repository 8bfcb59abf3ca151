"""Claims as sentences, in the many wordings of wording.toml."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.facts import Claim
from ..core.seeded import Draws
from ..files.packaged import packaged_toml
from ..text.facts import finding_of
from ..text.write.phrasings import Frame
from ..text.write.templates import Templates

_FILE = packaged_toml("training/wording.toml")
FAMILIES: dict[str, list[str]] = _FILE["families"]

_WORD, _CHOICE, _POLAR = re.compile(r"\$(\w+)"), re.compile(r"\(([^()]*)\)"), re.compile(r"\[(.*?)/(.*?)\]")


@dataclass(frozen=True)
class Wording:
    """The same `key` gives the same words, so that two texts can differ in nothing but a denial."""

    templates: Templates | None = None  # a user's further denials

    def sentence(self, claim: Claim, key: int) -> str:
        draws = Draws(key)
        patterns = draws.pick(list(FAMILIES.values()))
        if not claim.side and one_in(5, draws):
            patterns = _FILE["sentences"].get(claim.subject, patterns)
        frame = _frame(draws.pick(patterns), draws)
        if self.templates and not claim.side and one_in(2, draws):
            denials = self.templates.families.get(finding_of(claim.subject), ())
            usable = [text for family in denials for text in family if "{finding}" in text]
            frame = frame._replace(denying=draws.pick(usable or [frame.denying]))
        return frame.sentence(claim if claim.side else claim._replace(subject=_name(claim.subject, draws)))

    def listing(self, claims: Sequence[Claim], key: int) -> str:
        """Several affirmations, or several denials, as one sentence. A denial stands before all that it denies."""
        if len(claims) == 1:
            return self.sentence(claims[0], key)
        draws, is_affirmed = Draws(key), claims[0].is_affirmed
        patterns = [each for family in FAMILIES.values() for each in family if each.index("[") < each.index("{")]
        frame = _frame(draws.pick(patterns), draws)
        *first, last = (_name(claim.subject, draws) for claim in claims)
        link = draws.pick((" ", ", ")) if len(first) > 1 else " "
        return frame.sentence(Claim(f"{', '.join(first)}{link}{'and' if is_affirmed else 'or'} {last}", is_affirmed))


def one_in(count: int, draws: Draws) -> bool:
    return draws.pick(range(count)) == 0


def _name(subject: str, draws: Draws) -> str:
    return draws.pick(_FILE["names"].get(subject, [subject])) if one_in(3, draws) else subject


def _frame(pattern: str, draws: Draws) -> Frame:
    if one_in(4, draws):
        pattern = f"{draws.pick(_FILE['openings'])} {pattern.lower()}"
    elif one_in(8, draws):
        pattern = f"{pattern} {draws.pick(_FILE['closings'])}"
    while "$" in pattern or "(" in pattern:
        pattern = _WORD.sub(lambda word: draws.pick(_FILE["words"][word[1]]), pattern)
        pattern = _CHOICE.sub(lambda choice: draws.pick(choice[1].split("|")), pattern)
    affirming, denying = (" ".join(_POLAR.sub(part, pattern).split()) + "." for part in (r"\1", r"\2"))
    return Frame(affirming, denying.replace("no {a finding}", "no {finding}"))
