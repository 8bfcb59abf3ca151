"""Cuts a clause into statements of one finding each, repeating the words that they share."""

import re

from .clauses import denies
from .grammar import kinds_of
from .mentions import mentions
from .rulebook import Pattern
from .vocabulary import CONNECTOR, names_finding

_HEAD = Pattern("{standalone}|{observation}")
_STANDALONE = Pattern("{standalone}|catheters?|tubes?|PICC|pace ?makers?|shunt|stents?")
_PLACE = Pattern("{anatomy}|{of_anatomy}|{lung}|[CTL]\\d+")
_SIDE = Pattern("{side}")
_ZONE = Pattern("(?<!the ){zone}")
_NORMAL = Pattern("{normal}")
_VERB = Pattern("{verb}")
_PLURAL_VERB = Pattern("are|were|appear|have|project|overlie|obscure|suggest|represent|reflect|may|could")
_UNFINISHED = Pattern(r"(?<!\bthe )(?<!than )(?:{side}|{zone}|{look}|{of_anatomy}|{degree}|\d+(?:st|nd|rd|th))$")
_ONLY_MODIFIERS = Pattern(r"(?:(?>{side}|{zone}|{look}|{of_anatomy}|{degree}|{anatomy}|{degree_adverb})[ -]?)+")
_CONTINUES = Pattern(
    r"(?:(?:most|more|also|all) )?(?!{hedge_adjective})(?:{hedge}|{explanation}|{alternative}|{preposition}|{verb}|"
    r"measuring|greater|greatest|worse|particularly|especially|predominantly|mostly|the largest|one|some of|as|not|"
    r"tips?|leads?|its|resulting|raising|exaggerating|accentuating|otherwise|\w+ing the|air bronchograms?)"
)
_OPEN_ENDED = Pattern("(?!{hedge_adjective}){hedge}|{explanation}|{alternative}")
_HEDGED = Pattern("{hedge}|{hedge_after}")
_SAID_OF_ALL = Pattern("{hedge_after}|{denial_after}")
_ALTERNATIVE = Pattern("{alternative}|/(?!tortu|ecta)")
_OWN_FINDING = Pattern("(?:an? )?(?:{hedge_adjective}|{degree}|{side}|small|large|tiny|trace|cardiomegaly)")
_INDISTINCT = Pattern("ill-defined|indistinct")
_QUERIED = Pattern("question")
_LACKS_NOUN = re.compile("^[^BbE]*A$|C[DR]*Q$|PDQ$")  # of a phrase's kinds of word
_LACKS_SUBJECT = re.compile("R*Q+(?:P|$)")
# "In the central lungs and bases which..." is one place.
_PLACE_FIRST = Pattern("(?:the )?(?:{side} |{zone} )*(?:lungs?|lobes?|bases?) (?:which|{explanation}|{hedge})")
_PLACE_LAST = Pattern("(?:{anatomy}|{side})$")
_RELATIVE = Pattern(
    r"^(?:(?:an?|some) )?((?:{degree} |{look} )*)"
    r"(?:associated|adjacent|accompanying|resultant|overlying|underlying|superimposed|additional) "
)
_WHERE = Pattern(
    r" (?!on the lateral)(?:(?:in|at|of|within|on|involving) (?:the |both )?(?:{side}|{zone}|{anatomy}|{of_anatomy}).*"
    r"|bilaterally)$"
)
_LEADING_PLACE = Pattern(
    r"^(?:(?>an?|partial|complete|{degree}|{look}) )*((?:(?>{side}|{zone}|lobe|lung|base|midlung)[ -])+)"
)
_SIZE_FIRST = Pattern(r"^(?:(?:an?|{degree}|{hedge_adjective}|small|large|trace|tiny) )*")
_SIDED = Pattern(
    r"atelecta\w+|consolidat\w+|opacit\w+|infiltrat\w+|airspace|scar\w*|effusions?|pneumothora\w+|thickening|"
    r"collapse|volume loss|fibro\w+|inflammatory changes?"
)
_OF_WHAT = re.compile(r"\w+ing of (?:the )?")  # "blunting of the left angle", not "left blunting"
_PLEURAL = Pattern(r"effusions?|pneumothora\w+")

_DENIED_ITEM = re.compile(r"(,? (?:and/or|or|nor|and) |, |(?<=[a-z]{4})/(?=[a-z]{4}))")
_TO_SUGGEST = Pattern(r",? (?:to suggest|to indicate|suggestive of|suggesting|(?:that|which) would suggest) (?:an? )?")
_LIST_FILLER = Pattern(r"^(?:(?:no|any|an?|(?:definite )?evidence (?:of|for)|signs? of) )+")

_SUBJECTS = Pattern(
    r"^(?P<subjects>(?:(?>the|{aspect}|{anatomy}|{of_anatomy}|and|visuali[sz]ed|central|XXXX),? )+?)"
    r"(?:(?P<verb>are|appear|is|appears) )?(?P<state>(?:{degree_adverb} )?(?:within|{normal}|{enlarged}|not).*)$"
)
_ADJECTIVE_LAST = Pattern("{of_anatomy}$")
_ASPECTS_ONLY = Pattern("(?:the )?{aspect}")


def split_clause(clause: str) -> list[str]:
    if clause.startswith("no ") and denies(clause):
        return _denied(clause[3:])
    return _shared_state(clause) or _affirmed(clause)


def _has_head(text: str) -> bool:
    return names_finding(text) or _HEAD.search(text) is not None or bool(mentions(text))


def _is_unfinished(item: str) -> bool:
    return kinds_of(item).endswith("A") or _UNFINISHED.search(item) is not None


def _findings(text: str) -> set[str]:
    return {mention.finding for mention in mentions(text)}


def _stands_alone(text: str) -> bool:
    if mentions(text) or _STANDALONE.search(text):
        return True
    return bool(_PLACE.search(text) and (_HEAD.search(text) or _NORMAL.search(text) or _INDISTINCT.search(text)))


def _denied(text: str) -> list[str]:
    """ "No left effusion or pneumothorax" denies both on the left."""
    items: list[str] = []
    for part in _TO_SUGGEST.split(text):
        first, *rest = _DENIED_ITEM.split(part)
        listed = [first]
        for joint, item in zip(rest[::2], rest[1::2], strict=True):
            if _has_head(listed[-1]) and _has_head(item) and not _is_unfinished(listed[-1]):
                shared = _shared_adjective(listed[-1], item)
                listed.append(shared + _LIST_FILLER.sub("", item))
            elif _is_unfinished(listed[-1]) or not _ONLY_MODIFIERS.fullmatch(item) or _WHERE.search(listed[-1]):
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
    is_plural = re.compile(r"(?<![siu])s$|hila$| and ").search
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
    if _LACKS_NOUN.search(kinds_of(previous)) or _LACKS_SUBJECT.match(kinds_of(phrase)):
        return False
    if _PLACE_FIRST.match(phrase) and _PLACE_LAST.search(previous):
        return False
    if denies(previous) or previous.count("(") > previous.count(")"):
        return False
    # "Opacity, likely atelectasis, and a small effusion": the comma closes the reading.
    is_afresh = joint in (", and ", ", with ", ", ") and _OWN_FINDING.match(phrase) and not _ALTERNATIVE.search(phrase)
    if _OPEN_ENDED.search(previous) and not (is_afresh and (joint != ", " or _QUERIED.match(phrase))):
        return False
    if "with" not in joint and _HEDGED.search(previous) and not (_HEDGED.match(phrase) or _OPEN_ENDED.search(previous)):
        return False
    if "with" in joint and _VERB.search(phrase.partition(" which ")[0]) and not _has_head(_VERB.split(phrase)[0]):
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
    sides = set(_SIDE.findall(previous))
    if _SIDE.search(own) or len(sides) > 1 or not (_SIDED.search(own) and _SIDED.search(previous)):
        return own
    size = _SIZE_FIRST.match(own)
    cut = size.end() if size else 0
    if own == phrase and (joint == ", " or _WHERE.search(own) or ("with" not in joint and _ZONE.search(own))):
        return own
    place = _LEADING_PLACE.match(previous)
    if place and joint == " and " and not (_PLEURAL.search(own + " " + previous) or _PLACE.search(own)):
        return own[:cut] + place[1] + own[cut:]
    if not sides:
        return own
    side = sides.pop()
    if of_what := _OF_WHAT.match(own, cut):
        cut = of_what.end()
    return f"{own[:cut]}{side if side in ('left', 'right') else 'bilateral'} {own[cut:]}"
