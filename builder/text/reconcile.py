"""A report's observations as one account of its image: each thing said once, and nothing against its facts."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..core.facts import OTHER_SIDE, Claim, Facts
from ..core.findings import CHOOSABLE
from ..files.packaged import packaged_toml
from .facts import facts_in, is_doubted
from .implications import meanings
from .lexicon import Definition, Lexicon
from .observations import Observation, Observed

_WORDING = packaged_toml("text/write/wording.toml")
_KINDS = {name: (kind[0], rank) for kind in _WORDING["kinds"] for rank, name in enumerate(kind)}
_WHOLE_CHEST = (None, "chest")
_AIRSPACE = "airspace"  # said of an opacity, it is said of the consolidation that is written for it
_SKELETON = ("bone", "spine", "joint")


class Account(NamedTuple):
    observations: list[Observation]  # those to write, in the report's order
    facts: Facts


def reconciled(report: Observed, lexicon: Lexicon) -> Account:
    """Raises `Withheld` if the report contradicts itself."""
    facts, known = facts_in(report, lexicon), meanings(lexicon)
    found = [each for each in report.observations if each.status != "absent"]
    suspected = [lexicon.concepts[name] for name in report.in_doubt]
    unsure = set[str]().union(*(known[name].names for name in report.in_doubt))
    sayable = [
        each
        for at, each in enumerate(found)
        if each.concept not in report.in_doubt
        and each.concept not in _WORDING["inferences"]
        and unsure.isdisjoint(known[each.concept].names)
        and (
            known[each.concept].suggests  # a guess that bears on no fact adds nothing
            if each.status == "uncertain"
            else known[each.concept].affirms <= facts.present.keys() and not is_doubted(each, found[at:])
        )
    ]
    said = _said_once(sayable, lexicon)
    denied: dict[str, set[str | None]] = {}  # the sides, by what is denied
    denials = [each for each in report.observations if each.status == "absent" and each.scope != "unstated"]
    for each in sorted(denials, key=lambda each: each.is_narrowed):  # "no effusion" says more than "no left effusion"
        sides = denied.setdefault("" if "vague" in lexicon.concepts[each.concept].flags else each.concept, set())
        if sides.isdisjoint((None, each.side)) and can_be_said(each, facts, found, lexicon, suspected):
            said[each] = each
            sides.add(each.side)
    return Account([said[each] for each in dict.fromkeys(report.observations) if each in said], facts)


def can_be_said(
    denial: Observation,
    facts: Facts,
    found: Sequence[Observation],
    lexicon: Lexicon,
    suspected: Sequence[Definition] = (),
) -> bool:
    """False of a denial that can only mean "apart from that", as "the lungs are clear" beside a scar.

    The facts decide for all that has them. Other things, and whole parts, are held against what is `found`.
    """
    concept, meaning = lexicon.concepts[denial.concept], meanings(lexicon)[denial.concept]
    side = denial.side if denial.side in OTHER_SIDE else None
    if not all(facts.truth(Claim(subject, False, side)) for subject in meaning.denies or meaning.affirms):
        return False
    if not (found or suspected):
        return True
    beside = [lexicon.concepts[each.concept] for each in found if not side or each.side != OTHER_SIDE[side]]
    beside = [each for each in (*beside, *suspected) if each is concept or "hardware" not in each.flags]
    if concept in beside or (concept.label and not meaning.denies and concept.label in [each.label for each in beside]):
        return False
    is_whole_part = not denial.finding and (denial.is_normality or "vague" in concept.flags)
    if not is_whole_part or (denial.looks in (("acute",), ("active",)) and not denial.scope and not suspected):
        return True
    regions = ({each.region for each in beside} | {each.region for each in found}) - {None}
    if denial.region in _WHOLE_CHEST:
        return not any(each.label in CHOOSABLE for each in beside) and denial.region not in regions
    return denial.region not in regions


def _says_more(first: Observation, second: Observation) -> bool:
    return (
        second.concept in _WORDING["says_more_than"].get(first.concept, ())
        and first.status == "present"
        and (first.side == second.side or not (first.side and second.side))
        and not _are_apart(first, second)
    )


def _said_once(found: Sequence[Observation], lexicon: Lexicon) -> dict[Observation, Observation]:
    """What to write in place of each that is kept. An impression repeats the findings, often in other words.

    Of those that may be one thing, the most exact is kept. Places are never joined, so no wrong one can come of it.
    """
    kinds: dict[str, list[Observation]] = {}
    for each in found:
        better = next((other for other in found if _says_more(other, each)), each)
        kinds.setdefault(_kind(lexicon.concepts[better.concept], better.looks)[0], []).append(each)
    said: dict[Observation, Observation] = {}
    for group in kinds.values():
        has_each_side = {"left", "right"} <= {each.side for each in group if each.status == "present"}
        kept: list[Observation] = []
        for each in sorted(group, key=lambda each: _rank(each, has_each_side, lexicon)) if group[1:] else group:
            if all(_are_apart(each, other) for other in kept) and not any(_says_more(other, each) for other in group):
                kept.append(each)
        said |= {each: _merged(each, group) if len(kept) < len(group) else each for each in kept}
    return said


@lru_cache(4096)
def _kind(concept: Definition, looks: tuple[str, ...]) -> tuple[str, int]:
    """Its name, and the concept's place in it."""
    subject = (concept.name, *concept.subjects)[-1]
    by_look = map(_WORDING["kind_by_look"].get, looks if concept.label == "Lung Opacity" else ())
    return next(filter(None, map(_KINDS.get, (*by_look, concept.name, subject))), (subject, 0))


def _rank(each: Observation, has_each_side: bool, lexicon: Lexicon) -> tuple[object, ...]:
    """The best first. One that a case can be about goes before any other."""
    concept = lexicon.concepts[each.concept]
    sides = ("left", "right") if has_each_side else ("bilateral",)
    is_exact = (each.side in sides, bool(each.side), bool(each.site), bool(each.size))
    is_wanted = (each.status == "present", bool(concept.subjects), not each.is_subtle, *is_exact)
    return *(not each for each in is_wanted), _kind(concept, each.looks)[1], -len(each.looks)


def _are_apart(first: Observation, second: Observation) -> bool:
    if {first.side, second.side} == {"left", "right"}:
        return True
    if not (first.site and second.site):
        return False
    (*zones, noun), (*other_zones, other_noun) = first.site.split(), second.site.split()
    levels = [set(each).intersection(_WORDING["levels"]) for each in (zones, other_zones)]
    if noun == other_noun and all(levels) and levels[0].isdisjoint(levels[1]):
        return True
    if first.region in _SKELETON:  # a rib and the spine, but not a rib and "the bones"
        return first.region != second.region and "bones" not in (first.site, second.site)
    return {_height(first.site), _height(second.site)} == {"top", "bottom"}


def _height(site: str) -> str | None:
    heights = [height for height in ("top", "bottom") if not set(site.split()).isdisjoint(_WORDING[height])]
    return heights[0] if len(heights) == 1 else None


def _merged(kept: Observation, group: Sequence[Observation]) -> Observation:
    """In words that cover its repeats, and with their size where a side has only one of the thing."""
    repeats = [each for each in group if each.status == kept.status and not _are_apart(each, kept)]
    sizes = {
        each.size for each in repeats if each.size and each.concept == kept.concept and each.side in (None, kept.side)
    }
    if not kept.size and len(sizes) == 1 and kept.region in ("heart", "pleura"):
        kept = kept._replace(size=sizes.pop())
    if any(each.concept != kept.concept for each in repeats):
        kept = kept._replace(concept=_WORDING["general_word"].get(kept.concept, kept.concept))
    shadows = [each for each in repeats if _says_more(kept, each)]
    if any(_AIRSPACE in (*each.concept.split(), *each.looks) for each in shadows) and _AIRSPACE not in kept.looks:
        kept = kept._replace(looks=(*kept.looks, _AIRSPACE))
    return kept


def overstates(normality: Observation, observations: Sequence[Observation], lexicon: Lexicon) -> bool:
    """Whether a part is called normal beside something that is found in it, or next to it."""
    clashes = lexicon.concepts[normality.concept].all("clashes")
    return any(
        each.status != "absent" and each.region in clashes and "hardware" not in lexicon.concepts[each.concept].flags
        for each in observations
    )
