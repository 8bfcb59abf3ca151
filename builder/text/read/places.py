"""The places that a phrase's words name, and which concept a finding is in such a place."""

from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from ..lexicon import Definition, Lexicon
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
LINK, _OF_A_PLACE, _LUNG_PART = letters("link"), letters("place preposition"), letters("lung_part")


class Place(NamedTuple):
    side: str | None = None
    site: Definition | None = None
    zones: tuple[str, ...] = ()
    is_plural: bool = False
    relation: str = "in"
    regions: tuple[str, ...] = ()  # of every part that it is in, the site's first
    is_whole: bool = True  # no word of the place was left out


NOWHERE = Place()


def items_of(terms: list[Term]) -> list[list[Term]]:
    """Those of a list, each with the words that it shares: "right middle and lower lobes" has two right lobes."""
    items = [list(item) for is_link, item in groupby(terms, lambda term: term.letter in LINK) if not is_link]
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
            after[:0] = only(letters("side look"), item)
    return items


def place_of(terms: list[Term]) -> Place:
    """The first side and the first exact site. What follows only adds to them: "in the base, near the heart"."""
    return _place_of(tuple([term[:3] for term in terms if term.letter in _OF_A_PLACE])) if terms else NOWHERE


@lru_cache(1 << 13)
def _place_of(words: tuple[tuple[str, Definition, str], ...]) -> Place:
    place, relation = NOWHERE, "in"
    for is_place, run in groupby((Term(*word, 0, 0) for word in words), lambda term: term.letter in PLACE):
        terms = list(run)
        if not is_place:  # "near the left edge of the heart" is one place
            relation = relation if terms[-1].entry.name == "of" and not place.site else terms[-1].entry.name
        elif relation == "to" and not only(_LUNG_PART, terms):  # "2 cm from the carina", "shifted to the left"
            place = place._replace(is_whole=False)
        else:
            place = narrowed(place, _plain_place(terms, "in" if relation in ("of", "to") else relation))
    return place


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
    is_whole &= not (site and "silent" in site.entry.flags)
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
    is_only_dense = place.site and place.site.name == "soft tissues" and more.site and not _OUTSIDE & {*more.regions}
    if is_mediastinal or is_only_dense:
        return more._replace(side=more.side or place.side)  # "above the heart, in the mediastinum"
    is_broad = place.site is None or ("broad" in place.site.flags and not place.zones)
    if place.side and more.side and place.side != more.side:
        return place._replace(side=None if "bilateral" in (place.side, more.side) else place.side, is_whole=False)
    side, is_whole = place.side or more.side, place.is_whole and more.is_whole
    is_inside = more.relation == place.relation == "in"
    if place.site is None or (is_broad and is_inside and more.site and more.site.region != "chest"):
        is_zoned = is_inside and not more.is_plural and not {"lung", "angle"} & {*more.regions}
        zones = more.zones or (place.zones if is_zoned else ())  # "the 4th through 8th ribs" are not the 4th
        regions, is_whole = more.regions + place.regions, is_whole and {*place.zones} <= {*zones}
        return more._replace(side=side, zones=zones, regions=regions, is_whole=is_whole)
    if not is_inside:
        return place._replace(is_whole=False)
    return place._replace(side=side, regions=place.regions + more.regions, is_whole=is_whole and not more.zones)


@lru_cache(1 << 13)
def concept_at(named: Definition, place: Place, looks: tuple[Definition, ...], lexicon: Lexicon) -> Definition | None:
    """What a finding's word means there: an effusion of the pericardium is no pleural one. None if it can't be."""
    keys = [*(f"with {look.name}" for look in looks), *["with one side"] * (place.side in ("left", "right"))]
    regions = place.regions
    if place.relation != "in" and named.region:  # a shadow over a rib is still in the lung
        is_on_it = place.relation == "over" and (regions[0] in _OUTSIDE or regions[0] in named.all("of"))
        regions = regions if is_on_it else ()
    region = next((each for each in regions if each in _OUTSIDE), regions[0] if regions else None)
    default: Definition | None = named
    if there := named.one(f"in {region or named.region}"):
        default = named = lexicon.concepts[there]
    elif not _can_be_in(named, region):
        keys, default = keys * (region not in _OUTSIDE), None
    return next((lexicon.concepts[name] for key in keys for name in named.all(key)), default)


def _can_be_in(concept: Definition, region: str | None) -> bool:
    if "only by site" in concept.flags:
        return False
    if "of" in concept.values:
        return region in concept.values["of"] or (region is None and "may stand alone" in concept.flags)
    return region is None or concept.label in (None, "Support Devices") or is_near(concept.region, region)


def is_near(region: str | None, other: str | None) -> bool:
    return region is None or other in (region, "chest") or other in _AROUND.get(region, ())
