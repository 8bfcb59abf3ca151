"""Two ways in which words that we can't read are known to leave a report's findings alone."""

import re
from collections.abc import Iterator, Sequence

from ..lexicon import Lexicon
from .grammar import Parse, parsed
from .sections import Stretch

_JOINT = re.compile(r"[,;] *(?:and |with )?| with | (?=without )", re.IGNORECASE)
_MOST_JOINTS = 8  # that are tried, so that time stays linear


def divided(text: str, start: int, end: int, lexicon: Lexicon) -> Iterator[Stretch]:
    """The clause, or its two parts if one is understood and the other is about a thing of its own, such as a device."""
    whole = parsed(text[start:end], lexicon)
    joints = list(_JOINT.finditer(text, start, end)) if whole.bears and not whole.refers_back else []
    for joint in joints[::-1] if len(joints) <= _MOST_JOINTS else ():
        first, second = parsed(text[start : joint.start()], lexicon), parsed(text[joint.end() : end], lexicon)
        if _trails(second, first, joint[0], lexicon) or _leads(first, second, joint[0]):
            yield from ((start, joint.start()), (joint.end(), end))
            return
    yield start, end


def _trails(remark: Parse, read: Parse, joint: str, lexicon: Lexicon) -> bool:
    """After a shadow and a comma it may say what the shadow is. After a denial or a hedge, it may be under them."""
    if not (read.is_understood and read.observations and _is_apart(remark) and remark.keeps_to_itself):
        return False
    last = read.observations[-1]
    is_shadow = "shadow" in lexicon.concepts[last.concept].flags and "with" not in joint.lower()
    return not is_shadow and (last.status == "present" or last.is_normality)


def _leads(remark: Parse, read: Parse, joint: str) -> bool:
    """Only a semicolon or a denial of its own puts the rest out of the remark's reach."""
    if not (read.is_understood and read.observations and _is_apart(remark)) or remark.casts_doubt:
        return False
    return ";" in joint or all(each.status == "absent" for each in read.observations)


def _is_apart(remark: Parse) -> bool:
    return bool(remark.observations) and not (remark.bears or remark.is_understood or remark.governs)


def is_restated(index: int, parses: Sequence[Parse]) -> bool:
    """Whether understood clauses say the same of each finding that this one names, as an impression does.

    Unknown words may take back what came before them, so then only later clauses count.
    """
    parse = parses[index]
    if not parse.names or parse.casts_doubt or parse.refers_back:
        return False
    others = parses[index + 1 :] if parse.unknown else parses
    stated = [each for other in others if other.is_understood for each in other.observations]
    guesses = [each for each in parse.observations if each.finding in parse.names]
    return parse.names == {each.finding for each in guesses} and all(
        any(
            (each.finding, each.status) == (guess.finding, guess.status) and guess.side in (None, each.side)
            for each in stated
        )
        for guess in guesses
    )
