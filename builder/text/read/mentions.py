"""Step 5: each place in which a phrase puts its finding, with the size and looks that it has there."""

from typing import NamedTuple

from ..lexicon import Definition
from .patterns import letters, pattern
from .phrases import Phrase
from .places import LINK, NOWHERE, PLACE, SIDE, Place, is_near, items_of, narrowed, place_of
from .scope import TABLE, Stance
from .terms import Term, only, spelled

_SIZE, _LOOK, _OR, _NOW = letters("size"), letters("look"), letters("or"), letters("now")
_DETAILS = _SIZE | _LOOK
_RESIZED, _CHANGED, _HEAD = letters("resized"), letters("changed enlarged"), letters("noun shadow adjectival enlarged")
_ONE_OF_TWO = pattern("[size look] [and or]")  # "acute or chronic", "calcified and noncalcified"
_IN_THE_CHEST = ("lung", "pleura", "angle", "diaphragm")


class Mention(NamedTuple):
    place: Place
    size: Definition | None = None
    looks: tuple[Definition, ...] = ()
    is_whole: bool = True  # no size or look was left out
    is_one_place: bool = True  # and not one of a list, of which each may have only one of the thing


def mentions_in(phrases: list[Phrase], stances: list[Stance]) -> list[list[Mention]]:
    """For each phrase. It has none if its places can't all be meant."""
    mentions = [_listed(phrase, stance.status == "absent") for phrase, stance in zip(phrases, stances, strict=True)]
    for index in range(1, len(phrases)):
        before, phrase = phrases[index - 1 : index + 1]
        if _is_unplaced(mentions[index]) and mentions[index - 1] and not _is_unplaced(mentions[index - 1]):
            lent = _lent(before, mentions[index - 1], phrase, stances[index])
            mentions[index] = [mentions[index][0]._replace(place=lent)]
        if phrase.link == "or" and stances[index].status == "absent" and not phrase.slots["before"]:
            mentions[index] = [_narrowed_alike(each, before, mentions[index - 1], phrase) for each in mentions[index]]
    for index in range(len(phrases) - 1, 0, -1):  # "atelectasis or scarring in the left base"
        before, phrase = phrases[index - 1 : index + 1]
        is_shared = phrase.link == "or" or (phrase.link == "and" and only(letters("are"), phrase.slots["verb"]))
        is_wanted = not before.slots["verb"] and _is_unplaced(mentions[index - 1])
        if is_shared and is_wanted and phrase.slots["at"] and mentions[index]:
            mentions[index - 1] = [mentions[index - 1][0]._replace(place=_shared(phrase, mentions[index], before))]
    return mentions


def _listed(phrase: Phrase, is_denial: bool) -> list[Mention]:
    slots = phrase.slots
    before, at = slots["before"], slots["at"] or slots["end"]
    if at and only(PLACE, before) and any(each.start < at[0].start for each in only(_CHANGED, slots["after"])):
        at = []  # in "bilateral opacities are less dense at the bases", that is only where they changed
    if not phrase.has(PLACE):
        return [_described(NOWHERE, before, phrase)]
    heading = _common([*map(place_of, items_of(slots["heading"]))]) if slots["heading"] else NOWHERE
    if heading.side == "bilateral" and not only(SIDE, slots["heading"]):  # "Lung bases: atelectasis"
        heading = heading._replace(side=None)
    if not phrase.has(LINK) or phrase.about == "device":
        place = narrowed(place_of(before or slots["part"]), place_of(at))
        return [_described(narrowed(heading, place), before, phrase)]
    named = [item for item in items_of(before or slots["part"]) if only(PLACE, item)] or [[]]
    later = (items_of(at) if len(named) == 1 else []) or [at]
    is_between = any(term.entry.name not in ("in", "of") for term in only(letters("at"), later[0]))
    pairs = [(item, where) for item in named for where in (later[:1] if is_between else later)]
    places = [narrowed(heading, narrowed(place_of(item), place_of(where))) for item, where in pairs]
    if len(places) == 1:
        return [_described(places[0]._replace(is_whole=False) if later[1:] else places[0], before, phrase)]
    if phrase.about == "finding" and not is_denial:
        regions = [place.regions[0] for place in places if place.regions]
        are_near = all(is_near(regions[0], each) or is_near(each, regions[0]) for each in regions)
        if not are_near and any("shadow" in head.entry.flags and head.entry.region for head in slots["head"]):
            return []
        if only(_OR, before + at):  # it is surely there, in the one place or the other
            return [Mention(_common(places))]
    words = [before if is_denial else item if named[1:] else only(_LOOK, before) for item, _ in pairs]
    return [_described(*each, phrase)._replace(is_one_place=False) for each in zip(places, words, strict=True)]


def _common(places: list[Place]) -> Place:
    sides = {place.side for place in places}
    return places[0] if len(places) == 1 else Place(sides.pop() if len(sides) == 1 else None)


def _described(place: Place, words: list[Term], phrase: Phrase) -> Mention:
    """A degree belongs to the next word: what is "minimally displaced" is neither minimal nor plainly displaced."""
    if not phrase.has(_DETAILS):
        return Mention(place)
    heads = phrase.slots["head"]
    details = only(_DETAILS, words + heads[:-1] + only(letters("acute"), heads[-1:]) + phrase.slots["after"])
    kept = [term for term in details if not _is_qualified(term, phrase.terms, heads)]
    if phrase.has(LINK) and _ONE_OF_TWO.search(spelled(words)):
        kept = []
    sizes = [] if only(_HEAD, heads)[1:] else only(_SIZE, kept)  # of which of the two findings?
    if now := only(_NOW, phrase.terms):
        sizes = [size for size in sizes if size.start > now[0].start] or sizes
    elif phrase.has(_RESIZED) or (phrase.slots["verb"] and only(_CHANGED, phrase.slots["after"])):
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
    if detail.form != "adverb" or detail.letter in _LOOK:
        return at > 0 and terms[at - 1].letter in _SIZE and terms[at - 1].form == "adverb"
    return not (at + 1 < len(terms) and terms[at + 1] in heads)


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
    region = next(iter(mentions[0].place.regions), None)
    if phrase.link == "and" and region not in _IN_THE_CHEST and heads[0].entry.one(f"in {region}"):
        return mentions[0].place  # "pericardial calcification and effusion"
    is_met = {
        "any": True,
        "alike": lenders and lenders[0].entry.region == heads[0].entry.region and stance.status == "uncertain",
        "shadow": lenders and "shadow" in lenders[-1].entry.flags,
        "adjacent": phrase.has(letters("adjacent")),
    }
    if not is_met.get(TABLE["place"].get(phrase.link)):
        return NOWHERE
    place = _shared(before, mentions, phrase)
    return _side_of(place) if phrase.link == "with" else place


def _shared(lender: Phrase, mentions: list[Mention], phrase: Phrase) -> Place:
    """All of the place for a finding of the same region, and its side for another in the chest."""
    place = _common([each.place for each in mentions])
    regions = [term.entry.region for each in (lender, phrase) for term in each.slots["head"][:1]]
    regions[:1] = [region or next(iter(place.regions), None) for region in regions[:1]]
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
