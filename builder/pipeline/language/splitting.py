"""Cuts a clause into statements of one finding each, repeating the words that they share."""

import re

from .clauses import denies
from .mentions import mentions
from .rulebook import pattern
from .vocabulary import CONNECTOR, names_finding

_HEAD = pattern("{standalone}|{observation}")
_STANDALONE = pattern("{standalone}")
_PLACE = pattern("{anatomy}|{of_anatomy}|{lung}|[CTL]\\d+")
_SIDE = pattern("{side}")
_NORMAL = pattern("{normal}")
_VERB = pattern("{verb}")
_PLURAL_VERB = pattern("are|were|appear|have|project|overlie|obscure|suggest|represent|reflect|may|could")
_UNFINISHED = pattern(r"(?<!\bthe )(?<!than )(?:{side}|{zone}|{look}|{of_anatomy}|{degree}|\d+(?:st|nd|rd|th))$")
_ONLY_MODIFIERS = pattern(r"(?:(?>{side}|{zone}|{look}|{of_anatomy}|{degree}|{anatomy}|{degree_adverb})[ -]?)+")
_CONTINUES = pattern(
    r"(?:(?:most|more|also|all) )?(?!{hedge_adjective})(?:{hedge}|{explanation}|{alternative}|{preposition}|{verb}|"
    r"measuring|greater|greatest|worse|particularly|especially|predominantly|mostly|the largest|one|some of|as|not|"
    r"tips?|leads?|its|resulting|otherwise)"
)
_OPEN_ENDED = pattern("(?!{hedge_adjective}){hedge}|{explanation}|{alternative}")
_HEDGED = pattern("{hedge}|{hedge_after}")
_SAID_OF_ALL = pattern("{hedge_after}|{denial_after}")
_ALTERNATIVE = pattern("{alternative}|/")
_RELATIVE = pattern(
    r"^(?:(?:an?|some) )?((?:{degree} |{look} )*)"
    r"(?:associated|adjacent|accompanying|resultant|overlying|underlying|superimposed|additional) "
)
_WHERE = pattern(
    r" (?:(?:in|at|of|within|on|involving) (?:the |both )?(?:{side}|{zone}|{anatomy}|{of_anatomy}).*|bilaterally)$"
)
_LEADING_PLACE = pattern(r"^(?:(?>an?|{degree}|{look}) )*((?:(?>{side}|{zone}|lobe|lung|base|midlung)[ -])+)")
_SIZE_FIRST = pattern(r"^(?:(?:an?|{degree}|{hedge_adjective}|small|large|trace|tiny) )*")
_SIDED = pattern(
    r"atelecta\w+|consolidat\w+|opacit\w+|infiltrat\w+|airspace|scar\w*|effusions?|pneumothora\w+|thickening"
)
_PLEURAL = pattern(r"effusions?|pneumothora\w+")

_DENIED_ITEM = re.compile(r"(,? (?:and/or|or|nor|and) |, |(?<=[a-z]{4})/(?=[a-z]{4}))", re.IGNORECASE)
_TO_SUGGEST = pattern(r",? (?:to suggest|to indicate|suggestive of|suggesting|(?:that|which) would suggest) (?:an? )?")
_LIST_FILLER = pattern(r"^(?:(?:no|any|an?|(?:definite )?evidence (?:of|for)|signs? of) )+")

_SUBJECTS = pattern(
    r"^(?P<subjects>(?:(?>the|{aspect}|{anatomy}|{of_anatomy}|and|visuali[sz]ed|central|XXXX),? )+?)"
    r"(?:(?P<verb>are|appear|is|appears) )?(?P<state>(?:{degree_adverb} )?(?:within|{normal}|{enlarged}|not).*)$"
)
_ADJECTIVE_LAST = pattern("{of_anatomy}$")
_ASPECTS_ONLY = pattern("(?:the )?{aspect}")


def split_clause(clause: str) -> list[str]:
    if clause.lower().startswith("no ") and denies(clause):
        return _denied(clause[3:])
    return _shared_state(clause) or _affirmed(clause)


def _has_head(text: str) -> bool:
    return names_finding(text) or _HEAD.search(text) is not None or bool(mentions(text))


def _findings(text: str) -> set[str]:
    return {mention.finding for mention in mentions(text)}


def _stands_alone(text: str) -> bool:
    if mentions(text) or _STANDALONE.search(text):
        return True
    return bool(_PLACE.search(text) and (_HEAD.search(text) or _NORMAL.search(text)))


def _denied(text: str) -> list[str]:
    """ "No left effusion or pneumothorax" denies both on the left."""
    items: list[str] = []
    for part in _TO_SUGGEST.split(text):
        first, *rest = _DENIED_ITEM.split(part)
        listed = [first]
        for joint, item in zip(rest[::2], rest[1::2], strict=True):
            if _has_head(listed[-1]) and _has_head(item) and not _UNFINISHED.search(listed[-1]):
                shared = _shared_adjective(listed[-1], item)
                listed.append(shared + _LIST_FILLER.sub("", item))
            elif _UNFINISHED.search(listed[-1]) or not _ONLY_MODIFIERS.fullmatch(item) or _WHERE.search(listed[-1]):
                listed[-1] += joint + item
            else:
                listed.append(item)
        where = _WHERE.search(listed[-1])
        if where and _SIDE.search(where[0]):
            listed = [item if _SIDE.search(item) or not _SIDED.search(item) else item + where[0] for item in listed]
        items += listed
    return [f"no {item}" for item in items]


def _shared_adjective(previous: str, item: str) -> str:
    """What "no rib fracture or deformity" and "no left effusion or pneumothorax" leave unsaid of the second."""
    if not _stands_alone(item):
        return previous.rpartition(" ")[0] + " " if " " in previous and " " not in item else ""
    side = _SIDE.match(previous)
    return f"{side[0]} " if side and _SIDED.search(item) and not _SIDE.search(item) else ""


def _shared_state(clause: str) -> list[str]:
    """ "Cardiac and mediastinal contours are normal" says it of each."""
    match = _SUBJECTS.match(clause)
    if (
        not match
        or not mentions(clause)
        or (match["verb"] is None and not match["state"].startswith(("within", "normal", "unrem")))
    ):
        return []
    subjects: list[str] = []
    for subject in re.split(r",? and |, ", match["subjects"].strip(" ,")):
        if subjects and _ASPECTS_ONLY.fullmatch(subject):
            subjects[-1] += f" and {subject}"
        else:
            subjects.append(subject)
    if len(subjects) < 2:
        return []
    for index in reversed(range(len(subjects) - 1)):
        if _ADJECTIVE_LAST.search(subjects[index]):
            noun = subjects[index + 1].split()[-1]
            subjects[index] += f" {noun if _ASPECTS_ONLY.fullmatch(noun) else 'contour'}"
    state, *others = _affirmed(f"{subjects[-1]} is {match['state']}")
    state = state[len(subjects[-1]) + 4 :]
    is_plural = re.compile(r"(?<![siu])s$|hila$| and ", re.IGNORECASE).search
    return [f"{subject} {'are' if is_plural(subject) else 'is'} {state}" for subject in subjects] + others


def _affirmed(clause: str) -> list[str]:
    phrases, joints = _phrases(clause)
    statements = [phrases[0]]
    for joint, phrase in zip(joints, phrases[1:], strict=True):
        previous = statements[-1]
        where = _WHERE.search(phrase)
        if joint == " and " and where and _shares_place(previous, phrase[: where.start()]):
            previous += where[0]
        if _separable(previous, joint, phrase):
            statements[-1] = previous
            statements.append(_placed(phrase, previous, joint))
        else:
            statements[-1] += joint + phrase
    return statements


def _phrases(clause: str) -> tuple[list[str], list[str]]:
    """The clause cut at its connectors, with modifiers joined to their noun: "patchy and streaky opacities"."""
    first, *rest = CONNECTOR.split(clause)
    phrases: list[str] = [first]
    joints: list[str] = []
    waiting = _UNFINISHED.search(first) is not None and not _VERB.search(first)
    for joint, phrase in zip(rest[::2], rest[1::2], strict=True):
        joins = waiting and joint in (", ", " and ")
        if joins:
            phrases[-1] += joint + phrase
        else:
            joints.append(joint)
            phrases.append(phrase)
        is_bare = joint.endswith(" with ") and _ONLY_MODIFIERS.fullmatch(phrase)
        waiting = bool(is_bare or (_UNFINISHED.search(phrase) and not _VERB.search(phrase)))
    return phrases, joints


def _shares_place(previous: str, phrase: str) -> bool:
    """ "Atelectasis and scarring in the left base" places both."""
    if _PLACE.search(previous.replace("pleural", "")) or _SIDE.search(previous) or _VERB.search(previous):
        return False
    return bool(_SIDED.search(previous) and _SIDED.search(phrase) and not _PLEURAL.search(previous))


def _separable(previous: str, joint: str, phrase: str) -> bool:
    if not (_stands_alone(previous) and _stands_alone(phrase)) or _CONTINUES.match(phrase):
        return False
    if denies(previous) or _OPEN_ENDED.search(previous) or previous.count("(") > previous.count(")"):
        return False
    if "with" not in joint and (_HEDGED.search(previous) and not _HEDGED.match(phrase)):
        return False
    if _SAID_OF_ALL.search(phrase) or (" " not in phrase and _findings(phrase) & _findings(previous)):
        return False
    if joint == ", " and _ALTERNATIVE.search(phrase) and not _SIDE.search(phrase):
        return False
    return not (
        joint.endswith("and ") and _PLURAL_VERB.search(phrase.partition(" which ")[0]) and not _VERB.search(previous)
    )


def _placed(phrase: str, previous: str, joint: str) -> str:
    """The phrase with the side that it took from its neighbour: "left effusion with adjacent atelectasis"."""
    own = _RELATIVE.sub(r"\1", phrase)
    sides = {side.lower() for side in _SIDE.findall(previous)}
    if _SIDE.search(own) or len(sides) != 1 or not (_SIDED.search(own) and _SIDED.search(previous)):
        return own
    size = _SIZE_FIRST.match(own)
    cut = size.end() if size else 0
    if own == phrase and (joint == ", " or _WHERE.search(own)):
        return own
    place = _LEADING_PLACE.match(previous)
    if place and joint == " and " and not (_PLEURAL.search(own + " " + previous) or _PLACE.search(own)):
        return own[:cut] + place[1].lower() + own[cut:]
    side = sides.pop()
    return f"{own[:cut]}{side if side in ('left', 'right') else 'bilateral'} {own[cut:]}"
