"""An observation in words, all of them the lexicon's."""

from collections.abc import Iterator
from functools import lru_cache

from ...files.packaged import packaged_toml
from ..lexicon import Definition, Lexicon
from ..lexicon.entries import words_of
from ..observations import Observation
from ..read.grammar import CACHED, parsed

_WORDING = packaged_toml("text/write/wording.toml")
_PATTERNS = {"interstitial", "alveolar", "airspace", "ground-glass"}  # side by side, and not one within another


@lru_cache(CACHED)
def named(observation: Observation, lexicon: Lexicon) -> str | None:
    """As a noun phrase, such as "small left pleural effusion".

    None if it would be awkward, as a bare fragment is, or if we would not read it as the same thing.
    """
    if observation.concept in _WORDING["generators"]:
        observation = observation._replace(site=None)
    if _is_awkward(observation, lexicon.concepts[observation.concept]):
        return None
    if observation.site == _WORDING["own_site"].get(observation.concept):
        observation = observation._replace(site=None)
    for phrase in _phrases(observation, lexicon):
        if observation.status == "present" and observation.concept in _WORDING["past_events"]:
            phrase = _WORDING["past_event"].format(event=phrase)
        parse = parsed(sentence(f"no {phrase}" if observation.status == "absent" else phrase), lexicon)
        if parse.is_understood and [_gist(each) for each in parse.observations] == [_gist(observation)]:
            return phrase
    return None


def sentence(phrase: str) -> str:
    return f"{phrase[0].upper()}{phrase[1:]}."


def _is_awkward(observation: Observation, concept: Definition) -> bool:
    if observation.status != "absent":
        return not observation.site and concept.name in _WORDING["need_a_site"]
    is_of_a_part = bool(observation.site) and not (concept.label or "vague" in concept.flags)  # "no edema of the neck"
    is_plural = concept.name.endswith("s") and not concept.name.endswith(("is", "ss", "us"))  # "no osteophytes is seen"
    return is_of_a_part or is_plural or not set(observation.looks).isdisjoint(_WORDING["awkward_looks"])


def _gist(observation: Observation) -> tuple[object, ...]:
    return observation.concept, observation.status, observation.side


def _phrases(observation: Observation, lexicon: Lexicon) -> Iterator[str]:
    """With the concept's short name, where the place makes the rest plain, and then with its whole one."""
    concept = lexicon.concepts[observation.concept]
    whole = (observation.is_plural and concept.one("plural")) or concept.name
    site, zones = _site_of(observation, lexicon)
    is_placed = site is not None and (observation.relation == "in" or "of" in concept.values)
    if (short := concept.one("short")) and (is_placed or _PATTERNS.intersection(observation.looks)):
        yield _phrase(observation, concept, whole.split()[-1] if observation.is_plural else short, site, zones, lexicon)
    yield _phrase(observation, concept, whole, site, zones, lexicon)
    if observation.status != "absent" and (observation.looks or observation.site):  # to say less is still true
        less = observation._replace(looks=()) if observation.looks else observation._replace(site=None)
        yield from _phrases(less, lexicon)


def _site_of(observation: Observation, lexicon: Lexicon) -> tuple[Definition | None, list[str]]:
    words = (observation.site or "").split()
    for start in range(len(words)):
        if site := lexicon.sites.get(" ".join(words[start:])):
            return site, words[:start]
    return None, []


def _phrase(
    observation: Observation,
    concept: Definition,
    name: str,
    site: Definition | None,
    zones: list[str],
    lexicon: Lexicon,
) -> str:
    side = observation.side
    counts = [look for look in observation.looks if "many" in _flags(look, lexicon)]
    close = [look for look in observation.looks if "close" in _flags(look, lexicon)]
    looks = [look for look in observation.looks if look not in counts + close]
    if observation.status != "absent":  # a string of them loses the "and" or the hedge that stood between
        looks, close = looks[:1], [] if _PATTERNS.intersection(name.split()) else close
    joint = " and " if {"interstitial"} < set(close) <= _PATTERNS else " "
    name = f"{joint.join(close)} {name}".strip()
    if site is None:
        needs_noun = side != "bilateral" and concept.region == "lung" and not {"lung", "pulmonary"} & set(name.split())
        where = [f"{side}-sided" if side and needs_noun else side, name]
    else:
        side = None if side == site.one("side") else side
        parts = (side, site, zones, name, concept, observation)
        where = _before(*parts) or _after(*parts)
    size = observation.size
    if size and "countable" in _flags(size, lexicon) and "plural" not in concept.values and _is_a_substance(concept):
        size += " area of" if concept.region == "lung" and "edema" not in name else " amount of"
    return " ".join(filter(None, (observation.hedge, *counts, size, *looks, *where)))


def _before(
    side: str | None, site: Definition, zones: list[str], name: str, concept: Definition, observation: Observation
) -> list[str | None] | None:
    """As in "left basilar atelectasis", where the site has an adjective."""
    adjective = site.one("adjective")
    if not adjective or observation.relation != "in" or _is_of_a_part(concept) or "hardware" in concept.flags:
        return None
    if zones and adjective in name.split()[1:]:
        return None
    if side == "bilateral" and (both := site.one("both")):
        return [*zones, both, name]
    return [side, *zones, None if adjective in name.split() else adjective, name]


def _after(
    side: str | None, site: Definition, zones: list[str], name: str, concept: Definition, observation: Observation
) -> list[str | None]:
    relation = observation.relation
    if relation.startswith("ending"):
        return [side, name, relation, "the", observation.site]
    if relation == "in" and (_is_of_a_part(concept) or concept.region in ("bone", "spine")):
        relation = "of"
    if side == "bilateral" and (plural := site.one("plural")):
        return [name, relation, "both" if "paired" in site.flags else "the bilateral", *zones, plural]
    return [name, relation, None if site.name[-1].isdigit() else "the", side, observation.site]


def _is_of_a_part(concept: Definition) -> bool:
    return "of" in concept.values and "plural" not in concept.values


def _is_a_substance(concept: Definition) -> bool:
    """One has "a small area of atelectasis", but "a small hiatal hernia"."""
    return concept.region == "lung" or concept.name.endswith(("air", "fluid", "emphysema", "thickening", "scarring"))


def _flags(word: str, lexicon: Lexicon) -> frozenset[str]:
    senses = lexicon.longest(words_of(word.rpartition(" to ")[2]), 0)[1]
    return senses[0].entry.flags if senses else frozenset()
