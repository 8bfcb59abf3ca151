"""A finding's size, looks and place, as far as they can be stated truly."""

from ..lexicon import Entry
from ..lexicon import roles as r
from ..observations import Observation, Scope
from .claims import Claim
from .phrases import Phrase
from .places import NOWHERE, Place, place_of
from .terms import Term

_MOST_LOOKS = 3
_A_CHANGE = (r.COURSE, r.COURSE + r.PREPOSITION, r.COURSE + r.COURSE)  # what follows the size of a change


def observation_of(claim: Claim, head: Term, concept: Entry, place: Place, looks: list[Term]) -> Observation:
    phrase, flags, status = claim.phrase, concept.flags, claim.status
    scope: Scope = claim.scope
    is_denial = status == "absent"
    size = _size(phrase, head) if r.SIZE in phrase.roles and flags.isdisjoint(("hardware", "unsized")) else None
    kept = [
        look.entry
        for look in looks
        if look.entry.name not in (*concept.name.split(), *concept.all("says"))
        and (is_denial or "narrows only" not in look.entry.flags)
    ]
    if any("silent" in look.flags for look in kept):
        kept, scope = [look for look in kept if "silent" not in look.flags], scope if claim.is_gone else "unstated"
    if claim.is_gone or (phrase.is_loosely_described and not is_denial):
        size, kept = None, []
    elif is_denial and ((size is None and phrase.has(r.SIZE) and head.role != r.SIZE) or len(kept) > _MOST_LOOKS):
        scope = "unstated"
    is_plural = not is_denial and "plural" in concept.values and (head.form == "plural" or _are_many(kept))
    if size and is_plural and "measured" in size.flags:
        size = None  # it is the largest one's
    names = [look.name for look in kept if is_plural or is_denial or "many" not in look.flags]
    side, site, relation = _where(concept, place, phrase)
    if is_denial and side == "bilateral" and not site and (claim.is_gone or r.SIDE + r.FINDING not in phrase.roles):
        side = None  # "no effusion on either side"
    if is_denial and not scope and (("vague" in flags and not names) or (claim.is_gone and not side)):
        scope = "otherwise"
    if is_denial and ("hardware" in flags or (place.zones and not site and "unplaced" not in flags)):
        scope = "unstated"
    hedge = claim.hedge
    if "hedged" in flags and not is_denial:
        status, hedge = "uncertain", None
    return Observation(
        concept.name,
        concept.label,
        status,
        side,
        site,
        size.name if size else None,
        (head.start, head.end),
        tuple(dict.fromkeys(names))[:_MOST_LOOKS],
        hedge if status == "uncertain" else None,
        relation,
        is_plural,
        concept.region if concept.label or not place.site else place.site.region,
        scope if is_denial else "",
    )


def _are_many(looks: list[Entry]) -> bool:
    return any("many" in look.flags for look in looks)


def _size(phrase: Phrase, head: Term) -> Entry | None:
    """Not that of a change or of a look: "slightly larger", "mildly displaced". Of two, only one said to hold now."""
    terms, roles = phrase.terms, phrase.roles
    sizes = []
    for index, term in enumerate(terms):
        if term.role != r.SIZE or term is head:
            continue
        after = terms[index + 1] if index + 1 < len(terms) else None
        is_of_head = after is not None and (after is head or after.role == r.FINDING or "alone" in after.entry.values)
        if term.form == "adverb" and not (is_of_head and (after is head or after.role != r.LOOK)):  # type: ignore[union-attr]
            continue
        is_of_change = roles[index + 1 : index + 3] in _A_CHANGE and after is not head
        if index and terms[index - 1].entry.name == "to" and r.COURSE in roles[:index] and r.NOW not in roles:
            return None  # "from" or "to" that size
        is_former = index and terms[index - 1].entry.name == "to" and r.COURSE in roles[:index]
        if not (is_of_change or is_former or (term.form == "adverb" and after is not head and _is_change(after))):
            sizes.append((index, term.entry))
    now = roles.find(r.NOW)
    if now >= 0 and (current := [size for index, size in sizes if index > now]):
        return current[0]
    measured = [size for _, size in sizes if "measured" in size.flags]
    if r.PAST in roles or (len({size.name for _, size in sizes}) > 1 and (len(measured) != 1 or r.COURSE in roles)):
        return None
    return measured[0] if measured else sizes[0][1] if sizes else None


def _is_change(term: Term | None) -> bool:
    return term is not None and term.role == r.COURSE


def _where(concept: Entry, place: Place, phrase: Phrase) -> tuple[str | None, str | None, str]:
    """The side, the site and the relation to it."""
    flags, site, zones, relation = concept.flags, place.site, place.zones, place.relation
    if "unplaced" in flags or place is NOWHERE:
        return None, None, "in"
    side = None if "sideless" in flags or (concept.region, place.side) == ("volumes", "bilateral") else place.side
    if concept.label == "Support Devices":
        return _where_it_ends(phrase)
    if site is None:
        is_zone_of_lung = concept.region == "lung" and zones and set(zones) <= {"upper", "mid", "middle", "lower"}
        return side, " ".join((*zones, "lung")) if is_zone_of_lung else None, "in"
    is_implied = "broad" in site.flags and "of" not in concept.values and "vague" not in flags
    if is_implied and (not zones or site.region != "lung" or concept.region != "lung"):
        return side, None, "in"
    if "midline" in site.flags and side and relation != "in":
        return side, None, "in"
    side = None if "midline" in site.flags else side
    name = site.one("plural") if place.is_plural and "paired" not in site.flags else None
    return side, " ".join((*zones, name or site.name)), relation


def _where_it_ends(phrase: Phrase) -> tuple[str | None, str | None, str]:
    """A device's side is where it goes in. Its site is given only where one is named for its tip."""
    at = phrase.roles.index(r.FINDING)
    side = place_of(phrase.terms[:at]).side
    tip = phrase.roles.find(r.TIP, at)
    is_one_place = tip > 0 and phrase.roles.count(r.SITE, tip) == 1 and not phrase.has(r.HEDGE + r.PAST)
    end = place_of(phrase.terms[tip:]) if is_one_place else NOWHERE
    if end.site is None or end.side or "broad" in end.site.flags:
        return side, None, "in"
    zones = [zone for zone in end.zones if zone not in ("superior", "inferior")]  # of the superior vena cava
    return side, " ".join((*zones, end.site.name)), f"ending {end.relation}"
