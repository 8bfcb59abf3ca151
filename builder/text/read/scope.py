"""Step 4: whether each phrase affirms, suspects or denies. A cue crosses a link only where scope.toml says so."""

from dataclasses import dataclass

from ...files.packaged import packaged_toml
from ..observations import Scope, Status
from .patterns import letters
from .phrases import Phrase
from .terms import Term, only

TABLE = packaged_toml("text/read/scope.toml")
READINGS = ("means", "to means", "comma means", "reading")  # links before what a shadow is taken to be

_CUES, _DENIALS, _HEDGES = letters("cue"), letters("no gone excluded"), letters("hedge rule_out")
_GONE, _PLURAL_VERB, _NEWS = letters("gone"), letters("are"), letters("new changed beside removed")
_STANDS_OUT = letters("enlarged emphasis")  # "no prominent effusion" leaves room for another
_PARTICULAR = letters("side article same changed better_seen new beside earlier lung_part")
_DETAILS, _SAYS_MORE = letters("size plain_look many calcified"), letters("there it shows course size normal")


@dataclass(slots=True)
class Stance:
    status: Status = "present"
    hedge: str | None = None
    scope: Scope = ""
    is_gone: bool = False
    reaches_on: bool = False  # its cue may cover the next phrase too
    is_unclear: bool = False

    def take(self, other: "Stance") -> None:
        self.status, self.hedge, self.is_gone, self.scope = other.status, other.hedge, other.is_gone, other.scope
        self.reaches_on = other.reaches_on


def stances_of(phrases: list[Phrase]) -> list[Stance]:
    stances = [_own_stance(phrase) for phrase in phrases]
    if len(phrases) > 1:
        _name_lists(phrases)
        for index in range(1, len(phrases)):
            _carry_forward(stances[index - 1], stances[index], phrases[index], phrases[index - 1].link)
        for index, phrase in enumerate(phrases):
            if phrase.link == "inside" and stances[index].status == "present":  # "favor A with B over C"
                stances[index].is_unclear |= any(stance.hedge for stance in stances[:index])
            if phrase.slots["late"] and phrase.about == "finding":
                _carry_back(phrases[: index + 1], stances)
            if phrase.link == "or" and stances[index].status != "absent":
                _hedge_alternatives(phrases[: index + 1], stances)
    is_excepted = any(phrase.link == "except" for phrase in phrases)
    for phrase, stance in zip(phrases, stances, strict=True):
        if is_excepted or phrase.has(letters("otherwise")):
            stance.scope = stance.scope or "otherwise"
    return stances


def _own_stance(phrase: Phrase) -> Stance:
    if not (phrase.has(_CUES) or phrase.joint):
        return Stance()
    early, late = phrase.slots["cue"] + phrase.slots["verb"] + phrase.joint, phrase.slots["late"]
    cues = early + late
    hedges = [hedge for term in cues if (hedge := _hedge_of(term))]
    denials = only(_DENIALS, cues)
    if hedges or len(denials) > 1:
        hedge = "possible" if denials or "possible" in hedges else hedges[0]
        return Stance("uncertain", hedge, reaches_on=any(map(_hedge_of, early)), is_unclear=bool(denials))
    if not denials or (phrase.has(letters("tip")) and not phrase.has(_GONE)):  # only its tip is out of sight
        return Stance()
    is_gone = denials[0].letter in _GONE
    stance = Stance("absent", is_gone=is_gone, reaches_on=not late)
    if not is_gone:
        stance.is_unclear = bool(phrase.slots["aspect"])  # "the margin of the effusion is not seen"
        stance.scope = "unstated" if phrase.has(_NEWS) or only(_STANDS_OUT, phrase.slots["before"]) else ""
    return stance


def _hedge_of(term: Term) -> str | None:
    if term.letter in _HEDGES and not term.entry.one("hedge"):
        return term.entry.name if term.entry.role == "hedge" else "possible"
    return term.entry.one("hedge")


def _name_lists(phrases: list[Phrase]) -> None:
    """A comma takes its meaning from the word that closes its list."""
    for phrase, after in zip(phrases[-2:0:-1], phrases[:1:-1], strict=True):
        if phrase.link == "comma" and not (phrase.slots["verb"] or after.slots["cue"] or after.about == "part"):
            phrase.link = {"or": "comma in or", "comma in or": "comma in or", "and": "and"}.get(after.link, "comma")


def _column(phrase: Phrase) -> str:
    """What the phrase is, as scope.toml has it."""
    slots = phrase.slots
    if phrase.about != "finding" and not slots["before"] + slots["head"] and phrase.link in ("colon", "none"):
        return "name"
    is_described = phrase.has(_PARTICULAR) or any(
        term.entry.flags.isdisjoint(("often denied", "silent"))
        for term in only(_DETAILS, slots["before"] + slots["after"])
    )
    says_more = is_described or slots["late"] or only(_SAYS_MORE, slots["verb"] + slots["after"])
    if phrase.about in ("part", "exam") or slots["heading"] or (slots["verb"] and says_more):
        return "sentence"
    if is_described:
        return "described"
    is_common = all("often denied" in term.entry.flags for term in slots["head"])
    return "common" if is_common and not phrase.has(letters("size seen")) else "name"


def _crosses(cue: str, link: str, phrase: Phrase, stance: Stance) -> bool:
    answer: str = TABLE[cue].get(link, {}).get(_column(phrase), "no")
    stance.is_unclear |= answer.endswith("?")
    return answer.startswith("yes")


def _carry_forward(before: Stance, stance: Stance, phrase: Phrase, link_before: str) -> None:
    is_denial, link = before.status == "absent", phrase.link
    is_listed = not is_denial and link in ("comma", "with") and link_before in ("comma", *READINGS)  # "A, B, C"
    stance.is_unclear |= link == "to means" and not is_denial  # "no change to suggest pneumonia"
    if not before.reaches_on and not (before.status == "uncertain" and link in READINGS):
        return
    if stance.status != "present" and not (is_denial and link in ("means", "to means")):
        stance.is_unclear |= is_denial and link in ("or", *READINGS) and not (stance.reaches_on and not stance.hedge)
    elif _crosses("denial" if is_denial else "hedge", "and" if is_listed else link, phrase, stance):
        stance.take(before)
        if stance.hedge and link == "inside":  # "favor scar over pneumonia"
            stance.hedge = "possible"
        if is_denial and link in READINGS:  # "no opacity to suggest pneumonia"
            stance.is_unclear |= before.is_gone
            before.scope = before.scope or "otherwise"
        if phrase.has(_NEWS):
            stance.scope = "unstated"


def _carry_back(phrases: list[Phrase], stances: list[Stance]) -> None:
    last = stances[len(phrases) - 1]
    cue = "late denial" if last.status == "absent" else "late hedge"
    is_plural = bool(only(_PLURAL_VERB, phrases[-1].slots["verb"]))
    for index in range(len(phrases) - 1, 0, -1):
        link, before = phrases[index].link, phrases[index - 1]
        if stances[index - 1].status != "present" or before.slots["verb"]:
            return
        if not _crosses(cue, "and, plural verb" if link == "and" and is_plural else link, before, last):
            return
        stances[index - 1].take(last)


def _hedge_alternatives(phrases: list[Phrase], stances: list[Stance]) -> None:
    """Of "atelectasis or pneumonia", neither is certain. A shadow before the list is what they are readings of."""
    last, first = len(phrases) - 1, len(phrases) - 2
    while first > 0 and phrases[first].link == "comma in or" and _column(phrases[first]) != "described":
        heads = phrases[first - 1].slots["head"]
        if not any(head.entry.region == "lung" and "shadow" not in head.entry.flags for head in heads):
            break
        first -= 1
    # "Consolidation or effusion", with no more said, has lost its "no".
    is_common = all("often denied" in head.entry.flags for phrase in phrases for head in phrase.slots["head"])
    stances[last].is_unclear |= is_common and stances[0].status == "present" and _column(phrases[0]) != "described"
    # In "no change in the edema or the effusion", both are there.
    stances[last].is_unclear |= bool(phrases[0].slots["aspect"]) and phrases[0].has(letters("same"))
    for index in range(max(first, 0), last + 1):
        stances[index].is_unclear |= stances[index].status == "absent" or phrases[index].about != "finding"
        if stances[index].status != "absent":
            stances[index].status, stances[index].hedge = "uncertain", "possible"
