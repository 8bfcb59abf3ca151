"""The places that a phrase's words name, and which concept a finding is in such a place."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from ..lexicon import Entry, Lexicon
from .patterns import letters
from .terms import Term, only

_LUNG_FIELD = frozenset({"lung", "angle", "pleura", "fissure", "chest", "hilum", "diaphragm", "border", "vessels"})
_AROUND = {
    **dict.fromkeys(("lung", "pleura", "angle"), _LUNG_FIELD),
    **dict.fromkeys(("bone", "spine", "joint"), frozenset({"bone", "spine", "joint", "chest", "soft"})),
    **dict.fromkeys(("heart", "mediastinum"), frozenset({"heart", "chamber", "mediastinum", "cardiomediastinum"})),
    "hilum": frozenset({"mediastinum", "nodes"}),
}
_LEVELS = frozenset({"upper", "mid", "middle", "lower"})
_OUTSIDE = frozenset({"soft", "abdomen", "limb"})
PLACE, SIDE, ZONE, SITE = letters("place"), letters("side"), letters("zone"), letters("site")
_LINK, _PREPOSITION, _LUNG_PART = letters("link"), letters("preposition"), letters("lung_part")


class Place(NamedTuple):
    side: str | None = None
    site: Entry | None = None
    zones: tuple[str, ...] = ()
    is_plural: bool = False
    relation: str = "in"
    regions: tuple[str, ...] = ()  # of every part that it is in, the site's first
    is_whole: bool = True  # no word of the place was left out


NOWHERE = Place()


def items_of(terms: list[Term]) -> list[list[Term]]:
    """Those of a list, each with the words that it shares: "right middle and lower lobes" has two right lobes."""
    items = [list(item) for is_link, item in groupby(terms, lambda term: term.letter in _LINK) if not is_link]
    if len(items) < 2:
        return items
    for item, after in zip(items[-2::-1], items[:0:-1], strict=True):
        at = next((index for index, term in enumerate(after) if term.letter in SITE), None)
        if at is not None and item[-1].letter in ZONE and only(ZONE, after[:at]):
            after[at] = after[at]._replace(form="")
            item += after[at : at + 1 if only(SIDE, item) else None]
        elif at is not None and item[-1].form == "adjective":  # "hilar and mediastinal nodes"
            item += [term for term in after if "takes a place" in term.entry.flags]
    for item, after in pairwise(items):
        if after[0].letter in ZONE and not only(SIDE, after) and only(SITE, item) == only(SITE, after):
            after[:0] = only(SIDE, item)
    return items


def place_of(terms: list[Term]) -> Place:
    """The first side and the first exact site. What follows only adds to them: "in the base, near the heart"."""
    place = NOWHERE
    for relation, words in _steps(terms):
        if relation == "to" and not only(_LUNG_PART, words):  # "2 cm from the carina", "shifted to the left"
            place = place._replace(is_whole=False)
        else:
            place = narrowed(place, _plain_place(words, "in" if relation in ("of", "to") else relation))
    return place


def _steps(terms: list[Term]) -> Iterator[tuple[str, list[Term]]]:
    relation, words = "in", []
    for term in terms:
        if term.letter in PLACE:
            words.append(term)
        elif term.letter in _PREPOSITION and (term.entry.name != "of" or relation == "in" or only(SITE, words)):
            if words:
                yield relation, words
            relation, words = term.entry.name, []
    if words:
        yield relation, words


def _plain_place(words: list[Term], relation: str) -> Place:
    """Two sides or two levels are two places with a comma missing. Then it is safer to give neither."""
    sides = {term.entry.one("side") or term.entry.name for term in only(SIDE, words)}
    zones = [*dict.fromkeys(term.entry.name for term in only(ZONE, words))]
    parts = only(SITE, words)
    if len(parts) > 1 and any(part.entry.region in ("lung", "hilum", "mediastinum") for part in parts):
        parts = [part for part in parts if part.entry.name != "soft tissues"]  # it says how dense the thing is
    exact = [part for part in parts if "broad" not in part.entry.flags] or parts
    regions = tuple(part.entry.region or "" for part in (*exact[-1:], *parts))
    if len(sides) > 1:
        return Place(relation=relation if parts else "in", regions=regions, is_whole=False)
    side, site = next(iter(sides), None), exact[-1] if exact else None
    levels = [zone for zone in zones if not _LEVELS.isdisjoint(zone.split())]
    has_own_level = site is not None and site.letter in _LUNG_PART and "broad" not in site.entry.flags
    is_whole = len(levels) + has_own_level < 2 and sum(zone[0].isdigit() for zone in zones) < 2
    is_lung = "lung" in regions
    zones = sorted(zones, key=lambda zone: (zone[0].isdigit(), is_lung and zone in levels)) if is_whole else []
    if site is None:
        return Place(side, None, tuple(zones), is_whole=is_whole)
    if "takes a place" in site.entry.flags:
        zones += [adjective for part in exact[:-1] if (adjective := part.entry.one("adjective"))]
    is_plural = site.form == "plural"
    is_both = is_plural and "paired" in site.entry.flags and (zones or "broad" not in site.entry.flags)
    side = side or site.entry.one("side") or ("bilateral" if is_both else None)
    zones = [zone for zone in zones if not (is_plural and zone[0].isdigit())]  # "the 3rd through 6th ribs"
    return Place(side, site.entry, tuple(zones), is_plural, relation, regions, is_whole)


def narrowed(place: Place, more: Place) -> Place:
    if place is NOWHERE or more is NOWHERE:
        return more if place is NOWHERE else place
    is_mediastinal = place.relation != "in" and (more.relation, more.regions[:1]) == ("in", ("mediastinum",))
    if is_mediastinal or (
        place.site and place.site.name == "soft tissues" and not _OUTSIDE & {*more.regions} and more.site
    ):
        return more._replace(side=more.side or place.side)  # "above the heart, in the mediastinum"
    is_broad = place.site is None or ("broad" in place.site.flags and not place.zones)
    if place.side and more.side and place.side != more.side:
        return place._replace(is_whole=False)
    side, is_whole = place.side or more.side, place.is_whole and more.is_whole
    is_inside = more.relation == place.relation == "in"
    if place.site is None or (is_broad and is_inside and more.site and more.site.region != "chest"):
        zones = more.zones or (place.zones if is_inside and not {"lung", "angle"} & {*more.regions} else ())
        regions, is_whole = more.regions + place.regions, is_whole and {*place.zones} <= {*zones}
        return more._replace(side=side, zones=zones, regions=regions, is_whole=is_whole)
    if not is_inside:
        return place._replace(is_whole=False)
    return place._replace(side=side, regions=place.regions + more.regions, is_whole=is_whole and not more.zones)


def concept_at(named: Entry, place: Place, looks: list[str], lexicon: Lexicon) -> Entry | None:
    """What a finding's word means there: an effusion of the pericardium is no pleural one. None if it can't be."""
    looks = [*looks, "one side"] if place.side in ("left", "right") else looks
    regions = place.regions
    if place.relation != "in" and named.region:  # a shadow over a rib is still in the lung
        is_on_it = place.relation == "over" and (regions[0] in _OUTSIDE or regions[0] in named.all("of"))
        regions = regions if is_on_it else ()
    region = next((each for each in regions if each in _OUTSIDE), regions[0] if regions else None)
    if there := named.one(f"in {region or named.region}"):
        named = lexicon.concepts[there]
    elif not _can_be_in(named, region):
        return _with_look(named, looks, lexicon) if region not in _OUTSIDE else None
    return _with_look(named, looks, lexicon) or named


def _with_look(concept: Entry, looks: list[str], lexicon: Lexicon) -> Entry | None:
    return next((lexicon.concepts[name] for look in looks if (name := concept.one(f"with {look}"))), None)


def _can_be_in(concept: Entry, region: str | None) -> bool:
    if "only by site" in concept.flags:
        return False
    if "of" in concept.values:
        return region in concept.values["of"] or (region is None and "may stand alone" in concept.flags)
    return region is None or concept.label in (None, "Support Devices") or is_near(concept.region, region)


def is_near(region: str | None, other: str | None) -> bool:
    return region is None or other in (region, "chest") or other in _AROUND.get(region, ())
