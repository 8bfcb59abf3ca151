"""A report's observations as one account of its image: each said once, and none against another."""

from ..core.findings import CHOOSABLE
from .implications import ANY_OPACITY, can_meet, denied_by, implied_by, meanings, suggested_by
from .lexicon import Entry, Lexicon
from .observations import Observation, Observed
from .read.report import Withheld

CONTRADICTION = "the report contradicts itself"
_WHOLE_CHEST = (None, "chest")


def reconciled(report: Observed, lexicon: Lexicon) -> list[Observation]:
    """Raises `Withheld`."""
    known = meanings(lexicon)
    unsure = set[str]().union(*(known[concept].names for concept in report.in_doubt))
    unknown = set[str]().union(*(known[concept].suggests | known[concept].may_be for concept in report.in_doubt))
    stated = [
        each
        for each in report.observations
        if each.concept not in report.in_doubt
        and (
            unknown.isdisjoint(known[each.concept].denies)
            if each.status == "absent"
            else unsure.isdisjoint(known[each.concept].names)
        )
    ]
    found = _merged([each for each in stated if each.status != "absent"])
    account: list[Observation] = []
    denied: dict[str, list[Observation]] = {}
    affirmed = list(found.values())
    number = -1
    for each in stated:
        if each.status != "absent":
            number += 1
            if number in found:
                account.append(found[number])
        elif each.scope != "unstated" and (not affirmed or _holds(each, affirmed, lexicon)):
            _add_denial(each, denied.setdefault(each.concept, []), account)
    return account


def _merged(found: list[Observation]) -> dict[int, Observation]:
    """By the place in the list where each is first said. An impression repeats the findings, often more briefly."""
    merged: dict[int, Observation] = {}
    for number, each in enumerate(found):
        for key, earlier in list(merged.items()):
            if earlier.concept != each.concept or not _is_same_place(earlier, each):
                continue
            if earlier.status == each.status:
                merged[key] = _joined(earlier, each)
                break
            if each.status == "uncertain" and each.explains == each.finding:  # "enlarged heart, possibly cardiomegaly"
                break
            if earlier.status == "uncertain" and (each.side or not earlier.side):  # the author has made up their mind
                del merged[key]
        else:
            merged[number] = each
    return merged


def _is_same_place(first: Observation, second: Observation) -> bool:
    """Whether one only says less of where it is. "Left" and "apical" may be two things, and so may two sizes."""
    places = [(each.side, each.site) for each in (first, second)]
    is_within = any(
        all(part in (None, other) for part, other in zip(*order, strict=True)) for order in (places, places[::-1])
    )
    is_one = not (first.size and second.size and first.size != second.size) or first.region == "heart"
    exact, other = (second, first) if second.side or second.site else (first, second)
    is_one = is_one and not (other.is_plural and other.looks and exact.size and not exact.is_plural)  # one of many
    return is_within and is_one and (places[0] != places[1] or first.relation == second.relation)


def _joined(first: Observation, second: Observation) -> Observation:
    """A size or a look is carried to a more exact place only if there is one of the thing."""
    exact, other = (
        (second, first)
        if (bool(second.side), bool(second.site)) > (bool(first.side), bool(first.site))
        else (first, second)
    )
    is_many = (other.is_plural and not exact.is_plural) or (exact.region == "lung" and other.side != exact.side)
    if is_many and (other.side, other.site) != (exact.side, exact.site):
        return exact._replace(explains=exact.explains or other.explains)
    hedge = "possible" if "possible" in (first.hedge, second.hedge) else exact.hedge
    size = second.size or first.size
    return exact._replace(
        size=size, looks=exact.looks or other.looks, hedge=hedge, explains=exact.explains or other.explains
    )


def _holds(denial: Observation, affirmed: list[Observation], lexicon: Lexicon) -> bool:
    """False of a denial that can only mean "apart from that", as "the lungs are clear" beside a scar."""
    concept = lexicon.concepts[denial.concept]
    findings = denied_by(denial, lexicon)
    is_whole_part = not denial.finding and (denial.is_normality or "vague" in concept.flags)
    for each in affirmed:
        if not can_meet(denial._replace(site=None) if is_whole_part else denial, each):
            continue
        other = lexicon.concepts[each.concept]
        if each.concept == denial.concept or (denial.region == "heart" and each.finding == denial.finding):
            if denial.scope or not denial.finding or (each.status == "uncertain" and denial.region == "heart"):
                return False
            if not (denial.size or denial.looks or (denial.site and not each.site) or (denial.side and not each.side)):
                raise Withheld(CONTRADICTION)
            if denial.size in (None, each.size) and set(denial.looks) <= set(each.looks):
                return False
        elif is_whole_part:
            if (
                denial.region in _WHOLE_CHEST
                and "acute" in other.flags
                and each.status == "present"
                and not denial.scope
            ):
                raise Withheld(CONTRADICTION)  # a dictated "no" was probably lost
            is_there = each.region == denial.region and "hardware" not in other.flags
            is_in_chest = denial.region in _WHOLE_CHEST and each.finding in CHOOSABLE
            if findings & suggested_by(other) or (
                (is_there or is_in_chest) and (denial.scope or denial.looks not in (("acute",), ("active",)))
            ):
                return False
        elif _is_covered(denial, each, findings, other):
            return False
    return True


def _is_covered(denial: Observation, found: Observation, findings: frozenset[str], concept: Entry) -> bool:
    """Whether the denial's name covers another thing that is found, as "no fracture" does a compression fracture."""
    is_same_finding = found.finding == denial.finding
    if denial.scope:
        return is_same_finding or bool(findings & implied_by(concept))
    if denial.concept == ANY_OPACITY:
        return not denial.looks and "Lung Opacity" in implied_by(concept)
    return bool(found.finding) and is_same_finding and denial.region != "lung" and not denial.is_narrowed


def _add_denial(denial: Observation, earlier: list[Observation], account: list[Observation]) -> None:
    """Of "no large effusion" and "no effusion", the second says it all."""
    if any(not each.is_narrowed or each[2:6] + each[7:8] == denial[2:6] + denial[7:8] for each in earlier):
        return
    if not denial.is_narrowed and earlier:
        account[:] = [each for each in account if each not in earlier]
    earlier.append(denial)
    account.append(denial)
