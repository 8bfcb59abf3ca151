"""A finding's size, looks and place, as far as they can be stated truly."""

from ..lexicon import Definition
from ..observations import Observation, Scope
from .mentions import Mention
from .patterns import letters, pattern
from .phrases import Phrase
from .places import NOWHERE, SITE, Place, place_of
from .scope import Stance
from .terms import Term, only, spelled

_MOST_LOOKS = 3
_SMALLEST_PLAIN = 10  # mm
_DESCRIBING, _BORDERLINE = letters("size look better_seen"), letters("borderline")
_NOUN, _SIDE, _NO_END = letters("noun shadow adjectival"), letters("named_side"), letters("was earlier side_port")
_END = pattern("(tip [^site measure]* | (?= measure)) <far: measure>? <how: at> article? <end: [side zone]* site>")


def observation_of(concept: Definition, head: Term, phrase: Phrase, stance: Stance, mention: Mention) -> Observation:
    flags, status, hedge, place = concept.flags, stance.status, stance.hedge, mention.place
    looks = _looks(concept, head, mention) if mention.looks and not stance.is_gone else []
    is_many = head.form == "plural" or (bool(looks) and any("many" in look.flags for look in looks))
    is_plural = is_many and mention.is_one_place and "plural" in concept.values
    size = mention.size if flags.isdisjoint(("hardware", "unsized")) and not stance.is_gone else None
    if size and "measured" in size.flags and (is_many or not mention.is_one_place):
        size = None  # it is the largest one's
    if "hardware" in flags and not (phrase.slots["at"] or phrase.slots["end"]):  # "aortic clips" may lie beside it
        place = Place(place.side)
    side, site, relation = _end_of(phrase) if concept.label == "Support Devices" else _where(concept, place)
    if status == "absent":
        written = [look.name for look in looks if "silent" not in look.flags][:_MOST_LOOKS]
        if side == "bilateral" and not site and (stance.is_gone or not only(_SIDE, phrase.slots["before"])):
            side = None  # but "no bilateral effusions" leaves room for one
        scope = _scope(concept, phrase, stance, mention, side) if len(written) == len(looks) else "unstated"
    else:
        unwritten = ("silent", "narrows only", *(() if is_plural else ("many",)))
        scope = stance.scope if status == "uncertain" else ""
        written = [look.name for look in looks if look.flags.isdisjoint(unwritten)][:_MOST_LOOKS]
        if "hedged" in flags or phrase.has(_BORDERLINE):
            status, hedge = "uncertain", None if "hedged" in flags else "borderline"
        elif any("hedged" in look.flags for look in looks):  # "suspicious consolidation"
            status, hedge = "uncertain", hedge or "possible"
    is_subtle = status != "absent" and ("subtle" in flags or any(map(_is_subtle, only(_DESCRIBING, phrase.terms))))
    region = concept.region if concept.label or not place.site else place.site.region
    what = (concept.name, concept.label, status, side, site, size.name if size else None, (head.start, head.end))
    return Observation(*what, tuple(written), hedge, relation, is_plural, region, scope, is_subtle=is_subtle)


def _looks(concept: Definition, head: Term, mention: Mention) -> list[Definition]:
    """Without those that its name says, or that are findings of their own, as in "calcified tortuous aorta"."""
    implied = (*concept.name.split(), *concept.all("says"), *([] if "vague" in concept.flags else [head.entry.name]))
    is_of_a_part = head.form == "adjective" and "of" in head.entry.values
    return [look for look in mention.looks if look.name not in implied and not (is_of_a_part and look.one("alone"))]


def _scope(concept: Definition, phrase: Phrase, stance: Stance, mention: Mention, side: str | None) -> Scope:
    """A denial that has lost a word which narrowed it can't be stated. Nor can "no hydropneumothorax"."""
    place, heads, is_vague = mention.place, phrase.slots["head"], "vague" in concept.flags
    is_placed = "unplaced" in concept.flags or (place.is_whole and (place.site or not place.zones))
    is_of_another = is_vague and place is NOWHERE and phrase.link != "start"  # "arthritis without acute abnormality"
    is_whole = is_placed and (stance.is_gone or mention.is_whole) and not (heads[1:] and only(_NOUN, heads)[1:])
    if not is_whole or is_of_another or "hardware" in concept.flags:
        return "unstated"
    return stance.scope or ("otherwise" if (is_vague and not mention.looks) or (stance.is_gone and not side) else "")


def _is_subtle(word: Term) -> bool:
    if "measured" in word.entry.flags:
        *numbers, unit = word.entry.name.split()
        return float(numbers[-1]) * (1 if unit == "mm" else 10) < _SMALLEST_PLAIN
    return "subtle" in word.entry.flags


def _where(concept: Definition, place: Place) -> tuple[str | None, str | None, str]:
    """The side, the site and the relation to it."""
    flags, site, zones, relation = concept.flags, place.site, place.zones, place.relation
    if "unplaced" in flags or place is NOWHERE:
        return None, None, "in"
    side = None if "sideless" in flags or (concept.region, place.side) == ("volumes", "bilateral") else place.side
    if site is None:
        is_zone_of_lung = concept.region == "lung" and zones and set(zones) <= {"upper", "mid", "middle", "lower"}
        return side, " ".join((*zones, "lung")) if is_zone_of_lung else None, "in"
    is_implied = "broad" in site.flags and "of" not in concept.values and "vague" not in flags
    if is_implied and (not zones or site.region != "lung" or concept.region != "lung"):
        return side, None, "in"
    if ("midline" in site.flags and side and relation != "in") or relation == "along" or "silent" in site.flags:
        return side, None, "in"
    side = None if "midline" in site.flags else side
    name = site.one("plural") if place.is_plural and "paired" not in site.flags else None
    return side, " ".join((*zones, name or site.name)), relation


def _end_of(phrase: Phrase) -> tuple[str | None, str | None, str]:
    """The side on which a device goes in, and the one place that is given for its tip."""
    side, words = place_of(phrase.slots["before"]).side, phrase.slots["end"]
    found = None if phrase.has(_NO_END) else _END.search(spelled(words))
    if not found or only(SITE, phrase.terms[phrase.terms.index(words[found.start()]) :])[1:]:
        return side, None, "in"
    far, how = ([term.entry.name for term in words[slice(*found.span(group))]] for group in (1, 2))
    end = place_of(words[slice(*found.span(3))])
    if not (end.site and end.site.one("ends")) or (far and how not in (["above"], ["below"])):
        return side, None, "in"
    zones = [zone for zone in end.zones if zone not in ("superior", "inferior", "proximal")]
    site = " ".join(filter(None, (end.side, *zones, end.site.name)))
    return side, site, " ".join(("ending", *far, *(end.site.all("ends") if how == ["in"] else how)))
