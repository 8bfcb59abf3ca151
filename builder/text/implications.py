"""What each concept of the lexicon implies about the findings, and about the subjects of facts."""

from functools import lru_cache
from typing import NamedTuple

from ..core.findings import HEART, LUNG
from .lexicon import Definition, Lexicon
from .observations import Observation

_IMPLIED = {
    **dict.fromkeys(LUNG, frozenset({"Lung Opacity"})),
    **dict.fromkeys(("Consolidation", "Pneumonia"), frozenset({"Lung Opacity", "Consolidation", "Pneumonia"})),
    **dict.fromkeys(HEART, HEART),
}


@lru_cache(4096)
def implied_by(concept: Definition) -> frozenset[str]:
    """The findings that it is, or is a sign of. It is omitted with them."""
    own = [concept.label, *concept.all("also")] if concept.label else []
    return frozenset((*own, *concept.all("sign of"))).union(*(_IMPLIED.get(finding, ()) for finding in own))


@lru_cache(4096)
def suggested_by(concept: Definition) -> frozenset[str]:
    """Those too that it speaks for, though it is a finding of its own and must stay: a granuloma is a nodule."""
    return implied_by(concept).union(concept.all("blocks"))


def denied_by(denial: Observation, lexicon: Lexicon) -> frozenset[str]:
    """The findings that it is a denial of, in whole or in part."""
    return frozenset(filter(None, (denial.finding, *lexicon.concepts[denial.concept].all("denies"))))


def can_meet(first: Observation, second: Observation) -> bool:
    """Whether they may be about one place."""
    sides = {first.side, second.side}
    return sides != {"left", "right"} and (first.site == second.site or not (first.site and second.site))


class Meaning(NamedTuple):
    """What a concept of the lexicon says of the subjects of facts."""

    affirms: frozenset[str]  # where it is found
    names: frozenset[str]  # those, and the others of its finding
    suggests: frozenset[str]  # those, and all that it implies or is a sign of
    may_be: frozenset[str]  # what a shadow could be, unless the report denies it
    bears_on: frozenset[str]  # what it suggests or may be
    denies: frozenset[str]  # where it is denied


class Meanings(dict[str, Meaning]):
    """By concept."""

    def __init__(self, lexicon: Lexicon) -> None:
        concepts = lexicon.concepts.values()
        self.findings = {subject: each.label for each in concepts for subject in each.subjects if each.label}
        self._concepts: dict[str, list[str]] = {}
        for each in concepts:
            for subject in each.subjects:
                self._concepts.setdefault(subject, []).append(each.name)
        self.subjects = frozenset(self._concepts)
        super().__init__({each.name: self._meaning(each) for each in concepts})

    def _of(self, *names: str | None) -> frozenset[str]:
        """The subjects that have these names, or are of these findings."""
        return frozenset(each for each in self.subjects if each in names or self.findings.get(each, each) in names)

    def _meaning(self, concept: Definition) -> Meaning:
        names = self._of(*concept.subjects, concept.label, *concept.all("also"))
        is_any_shadow = concept.label == "Lung Opacity" and "shadow" in concept.flags
        # "No infiltrate" denies one kind of opacity, but a heart has only one way of being enlarged.
        own = [each for each in concept.subjects if each == concept.name or len(self._concepts[each]) == 1]
        whole = concept.label if concept.label in HEART and not concept.one("normal") else None
        whole = concept.label if concept.region == "mediastinum" else whole
        suggests, may_be = names | self._of(*suggested_by(concept)), self._of(*LUNG) if is_any_shadow else frozenset()
        denies = self._of(*own, whole, *concept.all("denies"))
        return Meaning(frozenset(concept.subjects), names, suggests, may_be, suggests | may_be, denies)


@lru_cache(8)
def meanings(lexicon: Lexicon) -> Meanings:
    return Meanings(lexicon)
