"""Step 5: each place in which a phrase puts its finding, with the size and looks that it has there."""

from typing import NamedTuple

from ..lexicon import Entry
from .patterns import letters, pattern
from .phrases import Phrase
from .places import NOWHERE, PLACE, Place, is_near, items_of, narrowed, place_of
from .scope import TABLE, Stance
from .terms import Term, only, spelled

_SIZE, _LOOK, _OR, _NOW = letters("size"), letters("look"), letters("or"), letters("now")
_DETAILS = _SIZE | _LOOK
_ONE_OF_TWO = pattern("[size look] [and or]")  # "acute or chronic", "calcified and noncalcified"
_IN_THE_CHEST = ("lung", "pleura", "angle", "diaphragm")


class Mention(NamedTuple):
    place: Place
    size: Entry | None = None
    looks: tuple[Entry, ...] = ()
    is_whole: bool = True  # no size or look was left out
    is_one_place: bool = True  # and not one of a list, of which each may have only one of the thing


def mentions_in(phrases: list[Phrase], stances: list[Stance]) -> list[list[Mention]]:
    """For each phrase. It has none if its places can't all be meant."""
    mentions = [_listed(phrase, stance) for phrase, stance in zip(phrases, stances, strict=True)]
    for index in range(1, len(phrases)):
        before, phrase = phrases[index - 1 : index + 1]
        if _is_unplaced(mentions[index]) and mentions[index - 1]:
            lent = _lent(before, mentions[index - 1], phrase, stances[index])
            mentions[index] = [mentions[index][0]._replace(place=lent)]
        if phrase.link == "or" and stances[index].status == "absent" and not phrase.slots["before"]:
            mentions[index] = [_narrowed_alike(each, before, mentions[index - 1], phrase) for each in mentions[index]]
    for index in range(len(phrases) - 1, 0, -1):  # "atelectasis or scarring in the left base"
        before, phrase = phrases[index - 1 : index + 1]
        if phrase.link == "or" and phrase.slots["at"] and _is_unplaced(mentions[index - 1]) and mentions[index]:
            mentions[index - 1] = [mentions[index - 1][0]._replace(place=_shared(phrase, mentions[index], before))]
    return mentions


def _listed(phrase: Phrase, stance: Stance) -> list[Mention]:
    slots, is_denial = phrase.slots, stance.status == "absent"
    before, at = slots["before"], slots["at"]
    if phrase.about == "device":
        return [Mention(narrowed(place_of(before), place_of(slots["end"])))]
    named = [item for item in items_of(before + slots["part"]) if only(PLACE, item)] or [[]]
    later = items_of(at) if len(named) == 1 else []
    if len(later) > 1 and any(term.entry.name not in ("in", "of") for term in only(letters("at"), later[0])):
        found = [
            (narrowed(place_of(named[0]), place_of(later[0]))._replace(is_whole=False), before)
        ]  # "between A and B"
    elif len(later) > 1:
        found = [(narrowed(place_of(named[0]), place_of(item)), before) for item in later]
    else:
        found = [(narrowed(place_of(item), place_of(at)), item if named[1:] else before) for item in named]
    if slots["heading"]:
        found = [
            (
                narrowed(
                    _common(list(map(place_of, items_of([term._replace(form="") for term in slots["heading"]])))), place
                ),
                words,
            )
            for place, words in found
        ]
    places = [place for place, _ in found]
    if phrase.about == "finding" and len(found) > 1:
        regions = [place.regions[0] for place in places if place.regions]
        is_anywhere = is_denial or all("shadow" not in head.entry.flags for head in slots["head"])
        if not (is_anywhere or all(is_near(regions[0], each) or is_near(each, regions[0]) for each in regions)):
            return []
        if not is_denial and only(_OR, before + at):  # it is surely there, in the one place or the other
            found = [(_common(places), [])]
    mentions = [_described(place, before if is_denial else words, phrase) for place, words in found]
    return [each._replace(is_one_place=False) for each in mentions] if mentions[1:] else mentions


def _common(places: list[Place]) -> Place:
    sides = {place.side for place in places}
    return places[0] if len(places) == 1 else Place(sides.pop() if len(sides) == 1 else None)


def _described(place: Place, words: list[Term], phrase: Phrase) -> Mention:
    """A degree belongs to the next word: what is "minimally displaced" is neither minimal nor plainly displaced."""
    heads = phrase.slots["head"]
    details = only(_DETAILS, words + heads[:-1] + only(letters("acute"), heads[-1:]) + phrase.slots["after"])
    if not details:
        return Mention(place)
    kept = [term for term in details if not _is_qualified(term, phrase.terms, heads)]
    if _ONE_OF_TWO.search(spelled(words)):
        kept = []
    sizes = only(_SIZE, kept)
    if now := only(_NOW, phrase.terms):
        sizes = [size for size in sizes if size.start > now[0].start] or sizes
    elif phrase.has(letters("resized")) or (
        phrase.slots["verb"] and only(letters("changed enlarged"), phrase.slots["after"])
    ):
        sizes = []
    elif phrase.has(letters("earlier")):
        sizes = [size for size in sizes if "measured" in size.entry.flags and size.start < heads[0].start]
    measured = [size for size in sizes if "measured" in size.entry.flags]
    size = measured[0] if len(measured) == 1 else sizes[0] if len({each.entry.name for each in sizes}) == 1 else None
    looks = tuple(dict.fromkeys(look.entry for look in only(_LOOK, kept)))
    return Mention(place, size.entry if size else None, looks, len(details) == len(looks) + bool(size))


def _is_qualified(detail: Term, terms: list[Term], heads: list[Term]) -> bool:
    """Whether it is one of a degree and the word that the degree qualifies."""
    at = terms.index(detail) if detail in terms else 0
    if detail.letter in _LOOK:
        return at > 0 and terms[at - 1].letter in _SIZE and terms[at - 1].form == "adverb"
    return detail.form == "adverb" and not (at + 1 < len(terms) and terms[at + 1] in heads)


def _is_unplaced(mentions: list[Mention]) -> bool:
    return len(mentions) == 1 and mentions[0].place is NOWHERE


def _lent(before: Phrase, mentions: list[Mention], phrase: Phrase, stance: Stance) -> Place:
    """The place that a phrase takes from the one before it."""
    heads, lenders = phrase.slots["head"], before.slots["head"]
    if not heads or phrase.about != "finding":
        return NOWHERE
    if before.about == "part" or before.slots["heading"]:  # "the left lung is clear, without effusion"
        place = _common([each.place for each in mentions])
        is_of_it = place.site is not None and {*place.regions} & {*heads[0].entry.all("of"), heads[0].entry.region}
        is_under_it = stance.status == "absent" or before.slots["heading"]
        return NOWHERE if not is_under_it else place if is_of_it or "vague" in heads[0].entry.flags else _side_of(place)
    is_alike = bool(lenders) and lenders[0].entry.region == heads[0].entry.region
    conditions = {
        "any": True,
        "alike": is_alike and stance.status != "absent",
        "alike, and hedged": is_alike and stance.status == "uncertain",
        "shadow": any("shadow" in term.entry.flags for term in lenders),
        "adjacent": any("close" in term.entry.flags for term in only(letters("beside"), phrase.terms)),
    }
    region = next(iter(mentions[0].place.regions), None)
    if phrase.link == "and" and region not in _IN_THE_CHEST and heads[0].entry.one(f"in {region}"):
        return mentions[0].place  # "pericardial calcification and effusion"
    if not conditions.get(TABLE["place"].get(phrase.link)):
        return NOWHERE
    place = _shared(before, mentions, phrase)
    return _side_of(place) if phrase.link == "with" else place


def _shared(lender: Phrase, mentions: list[Mention], phrase: Phrase) -> Place:
    """All of the place for a finding of the same region, and its side for another in the chest."""
    place = _common([each.place for each in mentions])
    regions = [term.entry.region for each in (lender, phrase) for term in each.slots["head"][:1]]
    regions[:1] = [regions[0] or next(iter(place.regions), None)] if regions else []
    if len(regions) == 2 and (regions[0] == regions[1] or regions[1] is None) and place.relation == "in":
        return place
    return _side_of(place) if all(region in _IN_THE_CHEST for region in regions) else NOWHERE


def _side_of(place: Place) -> Place:
    return Place(place.side) if place.side else NOWHERE


def _narrowed_alike(mention: Mention, before: Phrase, earlier: list[Mention], phrase: Phrase) -> Mention:
    """ "No large effusion or pneumothorax" may leave room for a small one of either."""
    if not (earlier and before.slots["head"] and phrase.slots["head"]):
        return mention
    first, second = before.slots["head"][0].entry, phrase.slots["head"][0].entry
    is_alike = first.region == second.region or not (first.region and second.region) or second.region == "joint"
    looks = tuple(look for look in earlier[0].looks if is_alike and look.name not in first.all("says"))
    return mention._replace(size=mention.size or earlier[0].size, looks=mention.looks or looks)
