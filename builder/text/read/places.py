"""Where a phrase puts its finding, and which concept a finding is in that place."""

from typing import NamedTuple

from ..lexicon import Entry, Lexicon
from ..lexicon import roles as r
from .terms import Term, roles_of

_LUNG_FIELD = frozenset({"lung", "angle", "pleura", "fissure", "chest", "hilum", "diaphragm", "border", "vessels"})
_SKELETON = frozenset({"bone", "spine", "joint", "chest", "soft"})
_AROUND = {
    **dict.fromkeys(("lung", "pleura", "angle"), _LUNG_FIELD),
    **dict.fromkeys(("bone", "spine", "joint"), _SKELETON),
    **dict.fromkeys(("heart", "mediastinum"), frozenset({"heart", "chamber", "mediastinum", "cardiomediastinum"})),
}
_LEVELS = frozenset({"upper", "mid", "middle", "lower"})
_INSIDE = frozenset({"lung", "angle", "hilum", "mediastinum"})
_PLACE_ROLES = frozenset((r.SIDE, r.ZONE, r.SITE))
_OUTSIDE = frozenset({"soft", "abdomen", "limb"})


class Place(NamedTuple):
    side: str | None = None
    site: Entry | None = None
    zones: tuple[str, ...] = ()
    is_plural: bool = False
    relation: str = "in"
    regions: tuple[str, ...] = ()  # of every part that it is in, the site's first


NOWHERE = Place()


def place_of(terms: list[Term]) -> Place:
    """The first side and the first exact site. What follows only adds to them: "in the base, near the heart"."""
    place = NOWHERE
    if _PLACE_ROLES.isdisjoint(roles_of(terms)):
        return place
    regions = [term.entry.region for term in terms if term.role == r.SITE]
    if "soft" in regions and not _INSIDE.isdisjoint(regions):  # "soft tissue mass in the lingula" says how dense it is
        terms = [term for term in terms if term.entry.region != "soft" or "takes a place" not in term.entry.flags]
    for relation, group in _groups(terms):
        if relation is None:
            if place.side or place.site:
                break
        elif group:
            place = _refined(place, _plain_place(group, relation))
    if len(place.zones) > 1 and sum(zone[0].isdigit() for zone in place.zones) > 1:  # "the 3rd through 6th ribs"
        place = place._replace(zones=tuple(zone for zone in place.zones if not zone[0].isdigit()))
    return place


def _groups(terms: list[Term]) -> list[tuple[str | None, list[Term]]]:
    """The words of place, parted at each preposition. The relation is None where an emphasis starts."""
    groups: list[tuple[str | None, list[Term]]] = [("in", [])]
    for term in terms:
        role = term.role
        if role in (r.SIDE, r.ZONE, r.SITE):
            groups[-1][1].append(term)
        elif role == r.PREPOSITION:
            relation, words = groups[-1]
            is_unfinished = term.entry.name == "of" and relation != "in" and all(each.role != r.SITE for each in words)
            groups += [] if is_unfinished else [(term.entry.name, [])]  # "near the left edge of the heart"
        elif role == r.EMPHASIS:
            groups += [(None, []), ("in", [])]
        elif role == r.FINDING and groups[-1][1]:
            groups.append(("in", []))
    return [(relation, group) for relation, group in groups if relation not in ("to", "for") or _is_lung(group)]


def _is_lung(group: list[Term]) -> bool:
    return any(term.entry.region == "lung" for term in group)


def _plain_place(group: list[Term], relation: str) -> Place:
    if len(group) == 1 and group[0].role == r.SIDE:
        return Place(group[0].entry.name)
    sides = [term.entry.name for term in group if term.role == r.SIDE]
    zones = [term.entry.name for term in group if term.role == r.ZONE]
    zones = (
        []
        if len(_LEVELS.intersection(zones)) > 1
        else sorted(zones, key=lambda zone: (zone[0].isdigit(), zone in _LEVELS and _is_lung(group)))
    )
    parts = [term for term in group if term.role == r.SITE]
    named = set(sides) - {"bilateral"} or set(sides)  # "both the left and ..."
    side = named.pop() if len(named) == 1 else None
    if not parts:
        return Place(side, None, tuple(zones))
    exact = [part for part in parts if "broad" not in part.entry.flags] or parts
    site = exact[-1]
    if "takes a place" in site.entry.flags:
        zones += [adjective for part in exact[:-1] if (adjective := part.entry.one("adjective"))]
    is_plural = site.form == "plural"
    side = side or site.entry.one("side") or ("bilateral" if is_plural and "paired" in site.entry.flags else None)
    regions = tuple(part.entry.region or "" for part in (site, *parts))
    relation = "in" if relation in ("of", "to", "for") else relation
    return Place(side, site.entry, tuple(dict.fromkeys(zones)), is_plural, relation, regions)


def _refined(place: Place, more: Place) -> Place:
    if place is NOWHERE:
        return more
    if place.side and more.side and place.side != more.side:
        return place
    if place.relation != "in" and more.relation == "in" and more.site and more.site.region == "mediastinum":
        return more  # "above the heart, in the mediastinum"
    is_inside = more.relation == place.relation == "in"
    is_more_exact = more.site is not None and is_inside and more.site.region != "chest"
    if place.site is None or ("broad" in place.site.flags and not place.zones and is_more_exact):
        zones = (
            tuple(dict.fromkeys(place.zones + more.zones))
            if is_inside and not (more.zones and "lung" in more.regions)
            else more.zones
        )
        return more._replace(side=place.side or more.side, zones=zones, regions=more.regions + place.regions)
    if not is_inside:
        return place
    return place._replace(side=place.side or more.side, regions=place.regions + more.regions)


def concept_at(named: Entry, place: Place, looks: list[str], lexicon: Lexicon) -> Entry | None:
    """What a finding's word means there: an effusion of the pericardium is no pleural one. None if it can't be."""
    concept = named
    looks = [*looks, "one side"] if place.side in ("left", "right") else looks
    regions = place.regions
    if place.relation != "in" and named.region and not (place.relation == "over" and regions[0] in _OUTSIDE):
        regions = ()  # a shadow over a rib is still in the lung
    region = next((each for each in regions if each in _OUTSIDE), regions[0] if regions else None)
    if there := named.one(f"in {region or named.region}"):
        concept = lexicon.concepts[there]
    elif not _can_be_in(named, region):
        return _with_look(named, looks, lexicon) if region is None or region not in _OUTSIDE else None
    return (_with_look(concept, looks, lexicon) if looks else None) or concept


def _with_look(concept: Entry, looks: list[str], lexicon: Lexicon) -> Entry | None:
    return next((lexicon.concepts[name] for look in looks if (name := concept.one(f"with {look}"))), None)


def _can_be_in(concept: Entry, region: str | None) -> bool:
    if "only by site" in concept.flags:
        return False
    if "of" in concept.values:
        return region in concept.values["of"] or (region is None and "may stand alone" in concept.flags)
    return region is None or concept.label is None or is_near(concept.region, region)


def is_near(region: str | None, other: str | None) -> bool:
    return region is None or region == other or other in _AROUND.get(region, ())
