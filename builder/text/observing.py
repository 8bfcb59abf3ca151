"""From claims to observations: each finding gets its concept, place, size and looks."""

from collections.abc import Iterator

from . import roles as r
from .idioms import COMPARISON
from .lexicon import Entry, Lexicon
from .observations import Observation, Scope
from .phrases import CUE, INSIDE, SAME, Phrase
from .places import NOWHERE, Place, concept_at, is_near, place_of
from .scope import Claim
from .terms import Term

_MOST_LOOKS = 3
_HEART_AT_ITS_LIMIT, _ANYTHING = "heart at its upper limit", "abnormality"


def observed(claims: list[Claim], lexicon: Lexicon) -> list[Observation]:
    places = [place_of(claim.phrase.terms) for claim in claims]
    if len(claims) > 1:
        _share_places(claims, places)
    has_hardware = any("hardware" in head.entry.flags for claim in claims for head in claim.heads)
    found: list[Observation] = []
    shadow = None
    is_detail = bool(claims) and claims[0].phrase.roles.lstrip(r.ARTICLE).startswith((r.IT, r.EMPHASIS))
    for index, (claim, place) in enumerate(zip(claims, places, strict=True)):
        phrase = claim.phrase
        if "limb" in place.regions or claim.is_past:
            continue
        if claim.status == "absent" and index and phrase.link == r.OR and claims[index - 1].phrase.has(r.NO):
            _share_size(claims[index - 1].phrase, phrase)
        near = claims[index : index + 1 + (index + 1 < len(claims) and claims[index + 1].phrase.link == INSIDE)]
        is_beside_hardware = has_hardware and any(
            "hardware" in head.entry.flags for each in near for head in each.heads
        )
        own = list(_findings(claim, place, has_hardware, is_beside_hardware, lexicon))
        if claim.is_reading and shadow:
            own = [each._replace(explains=shadow) for each in own]
            phrase.is_unclear |= is_beside_hardware  # then the shadow was no finding
        elif own:
            shadow = own[0].finding
        found += own
        if r.NORMAL in phrase.roles:
            found += _normalities(claim, place, own, lexicon)
        elif not claim.heads and place is not NOWHERE and not _is_context(claims, index):
            # Something is said of a part, or of one side, and we have no finding for it.
            phrase.is_unclear |= _says_more(phrase, is_detail)
    return found


def _says_more(phrase: Phrase, is_detail: bool) -> bool:
    """Than that a part is as it was, or where in it the last finding lies: "the largest is on the left"."""
    if phrase.has(r.NO + r.GONE + r.HEDGE):
        return True
    if is_detail or phrase.roles.startswith((r.IT, r.EMPHASIS)):
        return False
    is_something_there = phrase.has(r.THERE + r.SEEN + r.NEW) and phrase.has(r.PREPOSITION) and not phrase.has(r.COURSE)
    return is_something_there or phrase.has(r.SIZE + r.LOOK) or not phrase.has(r.SITE)


def _is_context(claims: list[Claim], index: int) -> bool:
    """Whether the phrase only says where the next is: "the left lung shows", "on the right,"."""
    phrase = claims[index].phrase
    after = claims[index + 1].phrase.link if index + 1 < len(claims) else None
    is_opening = after == r.COMMA and (phrase.roles[0] == r.PREPOSITION or index == 0) and not phrase.has(r.COURSE)
    is_subject = after in (CUE, r.SHOWS, r.COLON, r.MEANS, r.WITH) or is_opening
    return is_subject and not claims[index].heads and not phrase.has(r.SIZE + r.LOOK)


def _share_places(claims: list[Claim], places: list[Place]) -> None:
    """A place too many could make an affirmation false. It only narrows a denial, so that takes any that may be its."""
    context = NOWHERE
    for index, claim in enumerate(claims):
        phrase, link = claim.phrase, claim.phrase.link
        if index and not claims[index - 1].heads and _is_context(claims, index - 1):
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


def _share_size(before: Phrase, phrase: Phrase) -> None:
    """ "No large effusion or pneumothorax" may leave room for a small pneumothorax."""
    if phrase.roles.lstrip(r.SITE).startswith(r.FINDING) and phrase.terms[0].entry.region != "lung":
        phrase.retell([term for term in before.terms if term.role == r.SIZE] + phrase.terms)


def _findings(
    claim: Claim, place: Place, has_hardware: bool, is_beside_hardware: bool, lexicon: Lexicon
) -> Iterator[Observation]:
    phrase = claim.phrase
    heads = [head for head in claim.heads if "vague" not in head.entry.flags] or claim.heads[:1]
    if not heads:
        return
    if all("hardware" in head.entry.flags for head in heads):
        heads = sorted(heads, key=lambda head: head.entry.name in ("catheter", "tube"))[:1]
    looks = [
        term
        for term in phrase.terms
        if term.role == r.LOOK and (term not in heads or term.entry.one("alone") == _ANYTHING)
    ]
    if "of" in heads[0].entry.values and heads[0].entry.region != "lung":  # "tortuous calcified aorta"
        heads = heads + [
            look
            for look in looks
            if look.entry.one("alone") not in (None, _ANYTHING) and not phrase.is_loosely_described
        ]
        looks = [look for look in looks if look not in heads]
    for head in heads:
        named = head.entry if head.role == r.FINDING else lexicon.concepts[head.entry.values["alone"][0]]
        if "silent" in named.flags or ("neutral" in named.flags and not _is_abnormal(claim, head)):
            continue
        if named.region == "vessels" and r.NORMAL in phrase.roles[phrase.terms.index(head) :]:
            continue  # "the engorgement is within normal limits"
        concept = concept_at(
            named, place, [] if phrase.is_loosely_described else [look.entry.name for look in looks], lexicon
        )
        is_comparative = (
            "comparative" in head.entry.flags
            and any(term.entry is COMPARISON for term in phrase.terms)
            and r.SIZE not in phrase.roles
        )
        if "of devices too" in named.flags and (has_hardware or r.TIP in phrase.roles) and not place.site:
            phrase.is_unclear |= not is_beside_hardware  # a broken wire, or a broken rib?
            continue
        if concept is None or is_comparative:
            phrase.is_unclear |= not (claim.status == "absent" and place is NOWHERE) and _may_matter(named, place)
            continue
        if concept.name == _ANYTHING and claim.status != "absent" and not place.site:
            continue
        is_apart = len(heads) > 1 and claim.status == "absent" and _are_apart(heads)
        seen = _observation(claim, head, concept, place, [] if is_apart and head is not heads[0] else looks)
        if is_apart:
            phrase.is_unclear |= any("often denied" not in each.entry.flags for each in heads)  # a comma is missing
        elif len(heads) > 1:  # the size and the denial are of the two together, as in a hydropneumothorax
            seen = seen._replace(
                size=None if concept.label else seen.size, scope="unstated" if seen.status == "absent" else ""
            )
        yield seen


def _are_apart(heads: list[Term]) -> bool:
    return (
        heads[0].start != heads[-1].start
        and heads[0].entry.region != heads[-1].entry.region
        and all(head.role == r.FINDING and "lasting" not in head.entry.flags for head in heads)
    )


def _may_matter(named: Entry, place: Place) -> bool:
    """A word that needs a site and has none can be passed over, unless some site would make it a CheXpert finding."""
    return place is not NOWHERE or any(key.startswith("in ") for key in named.values) or named.label is not None


def _is_abnormal(claim: Claim, head: Term) -> bool:
    """Lung markings are a finding only when something is said of them, such as that they are coarse."""
    phrase = claim.phrase
    is_marked = phrase.has(r.LOOK + r.SIZE) or any("alone" in term.entry.values for term in phrase.terms)
    is_sparse = any(term.entry.one("alone") == "reduction of a part" for term in phrase.terms)
    phrase.is_unclear |= not phrase.has(r.NORMAL + r.NO) and (is_sparse or not (is_marked or phrase.has(r.COURSE)))
    return is_marked and not is_sparse and not phrase.has(r.NORMAL)


def _observation(claim: Claim, head: Term, concept: Entry, place: Place, looks: list[Term]) -> Observation:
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
    if is_denial and side == "bilateral" and not site and r.SIDE + r.FINDING not in phrase.roles:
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
        is_of_change = roles[index + 1 : index + 3] in (r.COURSE, r.COURSE + r.PREPOSITION) and after is not head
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


def _normalities(claim: Claim, place: Place, own: list[Observation], lexicon: Lexicon) -> Iterator[Observation]:
    """What calling a part normal denies."""
    phrase = claim.phrase
    words = [term for term in phrase.terms if term.role == r.NORMAL and "silent" not in term.entry.flags]
    if any(each.finding not in (None, "Support Devices") or each.region == "lung" for each in own):
        phrase.is_unclear |= bool(words)
    if not words or phrase.is_unclear or claim.status != "present" or place.relation != "in" or place.site is None:
        return
    if claim.heads and (r.PREPOSITION in phrase.roles or any("hardware" in head.entry.flags for head in claim.heads)):
        return
    parts = [term.entry for term in phrase.terms if term.role == r.SITE]
    if "takes a place" in place.site.flags or (place.site.region == "lung" and len(set(parts)) > 1):
        return
    if (place.zones and place.site.region != "mediastinum") or phrase.has(r.PAST + r.REMOVED):
        return
    is_limit = any("limit" in word.entry.flags for word in words)
    side = place.side if place.side != "bilateral" else None
    for part in parts if r.PREPOSITION not in phrase.roles[: phrase.roles.rindex(r.SITE)] else [place.site]:
        for name in part.all("if normal"):
            concept = lexicon.concepts[_HEART_AT_ITS_LIMIT if is_limit and name == "cardiomegaly" else name]
            if (is_limit and concept.name != _HEART_AT_ITS_LIMIT) or (side and "one side" not in concept.values):
                continue
            scope: Scope = "otherwise" if phrase.has(r.OTHERWISE) or claim.scope else ""
            span = (words[0].start, words[0].end)
            yield Observation(
                concept.name,
                concept.label,
                "absent",
                side,
                span=span,
                region=concept.region,
                scope=scope,
                is_normality=True,
            )
