"""Places and sizes that one phrase lends to another: "atelectasis and scarring in the left base"."""

from ..lexicon import Entry
from ..lexicon import roles as r
from .claims import Claim
from .phrases import CUE, SAME, Phrase
from .places import NOWHERE, Place, is_near, place_of


def is_context(claims: list[Claim], index: int) -> bool:
    """Whether the phrase only says where the next is: "the left lung shows", "on the right,"."""
    phrase = claims[index].phrase
    after = claims[index + 1].phrase.link if index + 1 < len(claims) else None
    is_opening = after == r.COMMA and (phrase.roles[0] == r.PREPOSITION or index == 0) and not phrase.has(r.COURSE)
    is_subject = after in (CUE, r.SHOWS, r.COLON, r.MEANS, r.WITH) or is_opening
    return is_subject and not claims[index].heads and not phrase.has(r.SIZE + r.LOOK)


def share_places(claims: list[Claim], places: list[Place]) -> None:
    """A place too many could make an affirmation false. It only narrows a denial, so that takes any that may be its."""
    context = NOWHERE
    for index, claim in enumerate(claims):
        phrase, link = claim.phrase, claim.phrase.link
        if index and not claims[index - 1].heads and is_context(claims, index - 1):
            is_sided = claims[index - 1].phrase.has(r.SIDE) or places[index - 1].side != "bilateral"
            context = places[index - 1] if is_sided else places[index - 1]._replace(side=None)  # "Lungs: a nodule"
        elif (claim.status != "absent" and link not in (r.AND, r.OR, SAME)) or phrase.has(r.THERE):
            context = NOWHERE
        if not claim.heads or not index:
            continue
        before, named = claims[index - 1], claim.heads[0].entry
        is_subject = link in (r.COLON, r.SHOWS, CUE) and not before.phrase.has(r.NORMAL)
        if is_subject and places[index].site is None and _takes_meaning_from(context, named):
            places[index] = context._replace(
                side=places[index].side or context.side, zones=places[index].zones or context.zones
            )
        elif places[index] is not NOWHERE:
            is_open = not places[index].side and (site := places[index].site) and "midline" not in site.flags
            if is_open and context.side:
                places[index] = places[index]._replace(side=context.side)
        elif context is not NOWHERE and (context.side != "bilateral" or claim.status != "absent"):
            places[index] = _fitted(context, named)
        elif claim.status == "absent":
            is_listed = before.status == "absent" and not phrase.has(r.NO + r.GONE) and _leads(before)
            places[index] = _fitted(places[index - 1], named) if is_listed and places[index - 1].side else NOWHERE
        elif link in (r.AND, r.COMMA) and phrase.roles.lstrip(r.SIZE) == r.FINDING and _needs(places[index - 1], named):
            places[index] = places[index - 1]  # "the aorta is calcified and tortuous"
        elif link == r.AND and phrase.roles == r.FINDING and _leads(before) and _is_renamed(places[index - 1], named):
            places[index] = places[index - 1]  # "pericardial calcification and effusion"
        elif before.heads and before.phrase.link != SAME and _is_local(named):
            is_one_thing = claim.is_reading or link == r.OR or phrase.has(r.BESIDE)
            is_pair = (
                link == r.AND and phrase.roles == r.FINDING and _leads(before) and _is_local(before.heads[0].entry)
            )
            if is_one_thing or is_pair:
                place = _fitted(places[index - 1], named)
                places[index] = Place(place.side) if phrase.has(r.BESIDE) or is_pair else place
    for index in range(len(claims) - 2, -1, -1):
        claim, after = claims[index], claims[index + 1]
        if claim.heads and after.heads and places[index] is NOWHERE and not claim.phrase.has(r.SEEN):
            named, link = claim.heads[0].entry, after.phrase.link
            trails = after.phrase.roles.find(r.PREPOSITION) > 0 or places[index + 1] != place_of(after.phrase.terms)
            needs_site = "of" in named.values and named.region not in ("lung", "pleura") and link in (r.AND, r.COMMA)
            is_denied = claim.status == after.status == "absent" and link in (r.OR, r.COMMA, r.AND)
            is_pair = link in (r.AND, r.OR) and _is_in_lung(named) and _is_in_lung(after.heads[0].entry)
            if needs_site or (trails and (is_denied or is_pair) and not after.phrase.has(r.NO + r.SIZE + r.THERE)):
                place = _fitted(places[index + 1], named)
                places[index] = place if place.side or not is_denied else NOWHERE


def _takes_meaning_from(place: Place, named: Entry) -> bool:
    """Whether it is a word such as "mass", which is another thing in the neck than in the lung."""
    return place.site is not None and place.site.region != "chest" and f"in {named.region}" in named.values


def _needs(place: Place, named: Entry) -> bool:
    return place.site is not None and named.region is None and place.site.region in named.all("of")


def _is_renamed(place: Place, named: Entry) -> bool:
    usual = named.one(f"in {named.region}")
    return place.site is not None and named.one(f"in {place.site.region}") not in (None, usual)


def _leads(claim: Claim) -> bool:
    """Whether its place, if it has one, stands before its finding, and so may be the next one's too."""
    return r.PREPOSITION not in claim.phrase.roles.partition(r.FINDING)[2]


def _is_local(named: Entry) -> bool:
    return named.region in ("lung", "pleura", "bone") and "unplaced" not in named.flags and "edema" not in named.name


def _is_in_lung(named: Entry) -> bool:
    return named.region == "lung" and _is_local(named)


def _fitted(place: Place, named: Entry) -> Place:
    """As much of another phrase's place as this finding can have."""
    if place.site is None:
        return place
    if "vague" in named.flags or (place.site.region in named.all("of") and named.region != "lung"):
        return place
    if not is_near(named.region, place.site.region) or place.relation != "in":
        return Place(place.side) if place.side and place.site.region != "limb" else NOWHERE
    return place if named.region == place.site.region else Place(place.side) if place.side else NOWHERE


def share_size(before: Phrase, phrase: Phrase) -> None:
    """ "No large effusion or pneumothorax" may leave room for a small pneumothorax."""
    if phrase.roles.lstrip(r.SITE).startswith(r.FINDING) and phrase.terms[0].entry.region != "lung":
        phrase.retell([term for term in before.terms if term.role == r.SIZE] + phrase.terms)
