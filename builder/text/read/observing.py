"""Step 6: an observation for each finding in each of its places."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..lexicon import Lexicon
from ..observations import Observation
from .details import observation_of
from .mentions import Mention
from .patterns import letters
from .phrases import Phrase
from .places import NOWHERE, SITE, concept_at
from .scope import READINGS, Stance
from .terms import Term, only

_FINDING, _STATE, _NORMAL, _EMPHASIS = map(letters, ("finding", "state", "normal", "emphasis"))
_HEAD, _MAY_BE_PAST = _FINDING | _STATE, letters("earlier was plain_look")
_EARLIER, _PAST_TENSE, _STILL_THERE = letters("earlier"), letters("was"), letters("same changed better_seen now")


@dataclass(slots=True)
class Said:
    """What a clause's phrases come to."""

    observations: list[Observation] = field(default_factory=list)
    unsettled: list[Term] = field(default_factory=list)  # findings and parts that it speaks of without settling them
    is_clear: bool = True
    is_past: bool = False  # a finding may be of another day


def said_in(phrases: list[Phrase], stances: list[Stance], mentions: list[list[Mention]], lexicon: Lexicon) -> Said:
    said, shadow, is_reading = Said(), range(0), False
    for phrase, stance, listed in zip(phrases, stances, mentions, strict=True):
        first = len(said.observations)
        heads = _heads(phrase)
        said.is_clear &= bool(listed) and not stance.is_unclear
        if heads and (phrase.has(_MAY_BE_PAST) or phrase.link == "after") and _is_past(phrase, stance, heads):
            said.is_past, stance.status = True, "absent" if stance.status == "absent" else "uncertain"
        for mention in listed:
            if "limb" not in mention.place.regions:
                for head in heads:
                    _add_finding(said, head, phrase, stance, mention, lexicon)
                if phrase.about == "part":
                    said.observations += _normalities(phrase, stance, mention, lexicon)
        own = range(first, len(said.observations))
        is_open = phrase.slots["open"] or phrase.has(_EMPHASIS)  # what is "mostly on the left" is on the right too
        if is_open or (stance.status == "absent" and stance.scope == "unstated") or not (heads or own):
            parts = [] if phrase.has(_NORMAL) else only(SITE, phrase.terms)
            said.unsettled += only(SITE, phrase.slots["open"]) + (only(_FINDING, phrase.terms) or parts)
        goes_on = is_reading and phrase.link in ("or", "and", "comma in or")
        is_reading = goes_on or phrase.link in READINGS or (stance.status == "uncertain" and "comma" in phrase.link)
        if shadow and is_reading:
            _explain(said, shadow, own, phrase, lexicon)
        else:
            shadow = own
    return said


def _heads(phrase: Phrase) -> list[Term]:
    """A word such as "disease" yields to a more exact one. A look may be a finding too: "calcified tortuous aorta"."""
    words = phrase.slots["head"]
    heads = [term for term in words if term.letter in _HEAD and term.form != "adverb"]
    if len(heads) > 1:
        heads = [head for head in heads if head.entry.flags.isdisjoint(("vague", "neutral"))] or heads[:1]
        heads = heads[:1] if "hardware" in heads[0].entry.flags else heads
    if heads and heads[0].form == "adjective" and "of" in heads[0].entry.values:
        heads += only(letters("calcified"), phrase.slots["before"] + phrase.slots["after"])
    return heads


def _is_past(phrase: Phrase, stance: Stance, heads: list[Term]) -> bool:
    """As in "prior pneumothorax", "there was edema", "after pneumonia" and "old pneumonia"."""
    is_former = bool(only(_EARLIER, phrase.slots["before"]))
    is_earlier = is_former or bool(only(_EARLIER, phrase.slots["after"] + phrase.slots["at"]))
    if all("lasting" in head.entry.flags and (is_former or not (is_earlier and head.entry.label)) for head in heads):
        return False
    if stance.status == "absent":
        stance.is_gone |= is_earlier and bool(phrase.slots["late"])
        return is_earlier and not stance.is_gone
    is_old = "acute" in heads[0].entry.flags and any("over" in term.entry.flags for term in phrase.terms)
    if is_old or phrase.link == "after" or phrase.has(_PAST_TENSE):
        return True
    is_seen_again = is_former and phrase.slots["verb"] and phrase.has(letters("seen"))
    return is_earlier and not (phrase.has(_STILL_THERE) or is_seen_again)


def _add_finding(said: Said, head: Term, phrase: Phrase, stance: Stance, mention: Mention, lexicon: Lexicon) -> None:
    is_finding, place = head.letter in _FINDING, mention.place
    named = head.entry if is_finding else lexicon.concepts[head.entry.values["alone"][0]]
    flags, concept = named.flags, concept_at(named, place, mention.looks, lexicon)
    if "needs a detail" in flags and mention == Mention(NOWHERE) and not head.form and stance.status != "absent":
        concept = named  # a bare "opacity" may lie anywhere
    if "silent" in flags or ("neutral" in flags and "hardware" not in flags and not _stands_out(phrase)):
        said.unsettled.append(head)
    elif concept is None or ("of devices too" in flags and not place.site and phrase.has(letters("device tip"))):
        may_explain = phrase.link in (*READINGS, "with") and "shadow" in flags  # "a nodule with calcification"
        said.is_clear &= is_finding and not (phrase.has(SITE) or may_explain)
        said.unsettled.append(head)
    elif "vague" in concept.flags and not (place.site or "lasting" in flags or stance.status == "absent"):
        said.is_clear &= is_finding
        said.unsettled.append(head)
    else:
        if "comparative" in head.entry.flags and len(only(_STATE, phrase.slots["head"])) < 2:
            said.is_clear &= not (concept.label or phrase.has(letters("comparison")))  # "increased" may only compare
        said.observations.append(observation_of(concept, head, phrase, stance, mention))


def _stands_out(phrase: Phrase) -> bool:
    """Markings are a finding only if something is said of them, such as that they are coarse."""
    words = only(letters("size look increase enlarged"), phrase.terms)
    return bool(words) and not any("sparse" in word.entry.flags for word in words)


def _explain(said: Said, shadow: range, readings: range, phrase: Phrase, lexicon: Lexicon) -> None:
    """In "a nodule, likely a granuloma", the second is a reading of the first."""
    found = said.observations
    for index in readings:
        is_subtle = found[index].is_subtle or (found[shadow[0]].is_subtle and phrase.link in READINGS)
        found[index] = found[index]._replace(explains=found[shadow[0]].finding, is_subtle=is_subtle)
        is_shadow = "shadow" in lexicon.concepts[found[shadow[0]].concept].flags
        said.is_clear &= not (is_shadow and phrase.link in READINGS and phrase.has(letters("device")))


def _normalities(phrase: Phrase, stance: Stance, mention: Mention, lexicon: Lexicon) -> Iterator[Observation]:
    """What calling a part normal denies."""
    words = [term for term in only(_NORMAL, phrase.slots["head"]) if "silent" not in term.entry.flags]
    place = mention.place
    if not words or stance.status != "present" or place.site is None or not place.is_whole:
        return
    if (place.zones and place.site.region != "mediastinum") or phrase.has(letters("earlier")):
        return
    is_limit = any("limit" in word.entry.flags for word in words)
    side = place.side if place.side != "bilateral" else None
    for name in place.site.all("if normal"):
        concept = lexicon.concepts.get(lexicon.concepts[name].one("with limit") or "" if is_limit else name)
        if concept and (not side or "one side" in concept.values):
            denial = Observation(concept.name, concept.label, "absent", side, span=(words[0].start, words[0].end))
            yield denial._replace(region=concept.region, scope=stance.scope, is_normality=True)
