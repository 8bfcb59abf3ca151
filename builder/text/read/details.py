"""A finding's size, looks and place, as far as they can be stated truly."""

from ..lexicon import Entry
from ..observations import Observation, Scope
from .mentions import Mention
from .patterns import letters, pattern
from .phrases import Phrase
from .places import NOWHERE, Place, place_of
from .scope import Stance
from .terms import Term, only, spelled

_MOST_LOOKS = 3
_SMALLEST_PLAIN = 10  # mm
_DESCRIBING, _BORDERLINE = letters("size look better_seen"), letters("borderline")
_END = pattern(
    "(tip [^site measure]* | (?= measure)) <distance: measure>? <relation: at> article? <place: [side zone]* site>"
)


def observation_of(concept: Entry, head: Term, phrase: Phrase, stance: Stance, mention: Mention) -> Observation:
    flags, status, hedge, is_denial = concept.flags, stance.status, stance.hedge, stance.status == "absent"
    size = mention.size if flags.isdisjoint(("hardware", "unsized")) and not stance.is_gone else None
    implied = (head.entry.name * ("vague" not in flags), *concept.name.split(), *concept.all("says"))
    looks = [look for look in mention.looks if look.name not in implied and not stance.is_gone]
    if head.form == "adjective" and "of" in head.entry.values:  # a "calcified tortuous aorta" has two findings
        looks = [look for look in looks if "alone" not in look.values]
    is_plural = "plural" in concept.values and (head.form == "plural" or any("many" in look.flags for look in looks))
    is_plural &= mention.is_one_place
    side, site, relation = (
        _end_of(phrase, mention) if concept.label == "Support Devices" else _where(concept, mention.place)
    )
    if is_denial:
        side = (
            None
            if side == "bilateral" and not site and not only(letters("named_side"), phrase.slots["before"])
            else side
        )
    elif "hedged" in flags:
        status, hedge = "uncertain", None
    elif phrase.has(_BORDERLINE) or any("hedged" in look.flags for look in looks):
        status, hedge = "uncertain", "borderline" if phrase.has(_BORDERLINE) else hedge or "possible"
    unwritten = ("silent",) if is_denial else ("silent", "narrows only", *(() if is_plural else ("many",)))
    written = tuple(look.name for look in looks if look.flags.isdisjoint(unwritten))[:_MOST_LOOKS]
    is_of_largest = size and "measured" in size.flags and (head.form == "plural" or not mention.is_one_place)
    return Observation(
        concept.name,
        concept.label,
        status,
        side,
        site,
        size.name if size and not is_of_largest else None,
        (head.start, head.end),
        written,
        hedge if status == "uncertain" else None,
        relation,
        is_plural,
        concept.region if concept.label or not mention.place.site else mention.place.site.region,
        _scope(concept, phrase, stance, mention, side, len(written) == len(looks)) if is_denial else "",
        is_subtle=not is_denial and ("subtle" in flags or any(map(_is_subtle, only(_DESCRIBING, phrase.terms)))),
    )


def _scope(
    concept: Entry, phrase: Phrase, stance: Stance, mention: Mention, side: str | None, has_looks: bool
) -> Scope:
    """A denial that has lost a word which narrowed it can't be stated."""
    place = mention.place
    is_placed = "unplaced" in concept.flags or (place.is_whole and (place.site or not place.zones))
    is_compound = len(only(letters("noun shadow adjectival"), phrase.slots["head"])) > 1  # "no hydropneumothorax"
    is_of_another = "vague" in concept.flags and place is NOWHERE and phrase.link != "start"
    if not (is_placed and (stance.is_gone or (has_looks and mention.is_whole))) or is_compound or is_of_another:
        return "unstated"
    if "hardware" in concept.flags:
        return "unstated"
    is_partial = ("vague" in concept.flags and not mention.looks) or (stance.is_gone and not side)
    return stance.scope or ("otherwise" if is_partial else "")


def _is_subtle(word: Term) -> bool:
    if "measured" in word.entry.flags:
        *numbers, unit = word.entry.name.split()
        return float(numbers[-1]) * (1 if unit == "mm" else 10) < _SMALLEST_PLAIN
    return "subtle" in word.entry.flags


def _where(concept: Entry, place: Place) -> tuple[str | None, str | None, str]:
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
    if "midline" in site.flags and side and relation != "in":
        return side, None, "in"
    side = None if "midline" in site.flags else side
    name = site.one("plural") if place.is_plural and "paired" not in site.flags else None
    return side, " ".join((*zones, name or site.name)), relation


def _end_of(phrase: Phrase, mention: Mention) -> tuple[str | None, str | None, str]:
    """The side on which a device goes in, and the one place that is given for its tip."""
    words = phrase.slots["end"]
    side = place_of(phrase.slots["before"]).side
    found = _END.search(spelled(words))
    later = [term for term in phrase.terms if found and term.start >= words[found.start()].start]
    if not found or len(only(letters("site"), later)) > 1 or phrase.has(letters("was earlier")):
        return side, None, "in"
    distance, (relation,), named = (words[slice(*found.span(group))] for group in (1, 2, 3))
    end = place_of(named)
    is_of_tip = not any("silent" in term.entry.flags for term in only(letters("tip"), phrase.terms))  # not a side port
    if not (is_of_tip and end.site and end.site.one("ends")) or (
        distance and relation.entry.name not in ("above", "below")
    ):
        return side, None, "in"
    how = end.site.one("ends") if relation.entry.name == "in" else relation.entry.name
    zones = [zone for zone in end.zones if zone not in ("superior", "inferior", "proximal")]
    site = " ".join(filter(None, (end.side, *zones, end.site.name)))
    return side, site, " ".join(("ending", *(term.entry.name for term in distance), how or "in"))
