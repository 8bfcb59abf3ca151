"""From claims to observations: each finding gets its concept, place, size and looks."""

from collections.abc import Iterator

from ..lexicon import Entry, Lexicon
from ..lexicon import roles as r
from ..observations import Observation, Scope
from .claims import Claim
from .details import observation_of
from .idioms import COMPARISON
from .phrases import INSIDE, Phrase
from .places import NOWHERE, Place, concept_at, place_of
from .sharing import is_context, share_places, share_size
from .terms import Term

_FIELDS = ("lung", "pleura")  # of two such findings in one phrase, a look describes only the first
_HEART_AT_ITS_LIMIT, _ANYTHING = "heart at its upper limit", "abnormality"


def observed(claims: list[Claim], lexicon: Lexicon) -> list[Observation]:
    places = [place_of(claim.phrase.terms) for claim in claims]
    if len(claims) > 1:
        share_places(claims, places)
    has_hardware = any("hardware" in head.entry.flags for claim in claims for head in claim.heads)
    found: list[Observation] = []
    shadow = None
    is_detail = bool(claims) and claims[0].phrase.roles.lstrip(r.ARTICLE).startswith((r.IT, r.EMPHASIS))
    for index, (claim, place) in enumerate(zip(claims, places, strict=True)):
        phrase = claim.phrase
        if "limb" in place.regions or claim.is_past:
            continue
        if claim.status == "absent" and index and phrase.link == r.OR and claims[index - 1].phrase.has(r.NO):
            share_size(claims[index - 1].phrase, phrase)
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
        elif not claim.heads and place is not NOWHERE and not is_context(claims, index):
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
        seen = observation_of(
            claim,
            head,
            concept,
            place,
            []
            if head.start != heads[0].start and head.role == r.FINDING and heads[0].entry.region in _FIELDS
            else looks,
        )
        if is_apart:
            phrase.is_unclear |= any("often denied" not in each.entry.flags for each in heads)  # a comma is missing
        elif len(heads) > 1:  # the size and the denial are of the two together, as in a hydropneumothorax
            seen = seen._replace(
                size=None if concept.label else seen.size, scope="unstated" if seen.status == "absent" else ""
            )
        yield seen


def _are_apart(heads: list[Term]) -> bool:
    """Whether they are two things with no comma between them, and not one as in "pneumonic infiltrate"."""
    first, last = heads[0], heads[-1]
    is_two = first.entry.region != last.entry.region or first.entry.region == "pleura"
    are_nouns = all(head.role == r.FINDING and "lasting" not in head.entry.flags for head in heads)
    return first.start != last.start and is_two and are_nouns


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
