"""What an observation implies about the findings, and so which denials can't stand beside it."""

from collections.abc import Sequence
from functools import lru_cache

from ..core.findings import HEART, LUNG
from .lexicon import Entry, Lexicon
from .observations import Observation

ANY_OPACITY = "lung opacity"
_IMPLIED = {
    **dict.fromkeys(LUNG, frozenset({"Lung Opacity"})),
    **dict.fromkeys(("Consolidation", "Pneumonia"), frozenset({"Lung Opacity", "Consolidation", "Pneumonia"})),
    **dict.fromkeys(HEART, HEART),
}
_IN_THE_LUNG = (None, "lung", "airway", "volumes")


@lru_cache(4096)
def implied_by(concept: Entry) -> frozenset[str]:
    """The findings whose denial it would contradict, and with which it is omitted."""
    own = [concept.label, *concept.all("also")] if concept.label else []
    return frozenset((*own, *concept.all("sign of"))).union(*(_IMPLIED.get(finding, ()) for finding in own))


@lru_cache(4096)
def suggested_by(concept: Entry) -> frozenset[str]:
    """Those too that it speaks for, though it is a finding of its own and must stay: a granuloma is a nodule."""
    return implied_by(concept).union(concept.all("blocks"))


def denied_by(denial: Observation, lexicon: Lexicon) -> frozenset[str]:
    return frozenset(filter(None, (denial.finding, *lexicon.concepts[denial.concept].all("denies"))))


def without(observations: Sequence[Observation], finding: str, lexicon: Lexicon) -> list[Observation] | None:
    """What remains when all that is said of `finding` is gone, or None if something that must stay speaks for it."""
    readings = [each for each in observations if each.explains == finding and each.status != "absent"]
    if finding == "Lung Opacity" and readings and not any(_is_in_the_lung(each, lexicon) for each in readings):
        return None  # a shadow that is put down to an effusion, or to a pectus, is not surely in the lung
    remaining = []
    for each in observations:
        concept = lexicon.concepts[each.concept]
        if each.finding == finding or (each.status != "absent" and finding in implied_by(concept)):
            continue
        if each.explains == finding and finding in LUNG and not each.finding and each.region not in _IN_THE_LUNG:
            return None  # a shadow that may be a hernia is not surely in the lung
        if each.status == "absent" or finding not in concept.all("blocks"):
            remaining.append(each)
        elif each.explains != finding:
            return None
    return remaining


def _is_in_the_lung(each: Observation, lexicon: Lexicon) -> bool:
    concept = lexicon.concepts[each.concept]
    return concept.region in ("lung", "airway") or "Lung Opacity" in implied_by(concept)


def overstates(normality: Observation, observations: Sequence[Observation], lexicon: Lexicon) -> bool:
    """Whether a part is called normal beside something that is found in it, or next to it."""
    clashes = lexicon.concepts[normality.concept].all("clashes")
    return any(
        each.status != "absent" and each.region in clashes and "hardware" not in lexicon.concepts[each.concept].flags
        for each in observations
    )


def can_meet(first: Observation, second: Observation) -> bool:
    """Whether they may be about one place."""
    sides = {first.side, second.side}
    return sides != {"left", "right"} and (first.site == second.site or not (first.site and second.site))
