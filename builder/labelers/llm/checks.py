"""A model's replies, checked. Each observation that comes out is made of the lexicon's words, never of the reply's."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, TypeVar

import msgspec

from ...text.implications import can_meet, denied_by, implied_by
from ...text.lexicon import Lexicon
from ...text.observations import Observation, Status
from ...text.write.noun_phrases import named
from .passages import Candidate, Passage, Unread
from .questions import ANSWER_OF, Question, confirming, control, observing
from .server import Reply

NO_REPLY = "the server failed on a question"
CUT_OFF = "a reply was cut off"
MALFORMED = "a reply was malformed"
NO_CONCEPT = "a concept is not in the lexicon"
NO_QUOTE = "a quote is not in the clause"
UNSUPPORTED = "a quote doesn't support its concept"
LEFT_OUT = "a finding was left out"
NO_STATUS = "the clause doesn't support a status"
NO_DETAIL = "a side or size is not the clause's"
UNWRITABLE = "a finding can't be restated faithfully"
DISAGREES = "the second question disagrees"
FAILS_CONTROL = "the model got a made-up text wrong"
OVERRULES = "it goes against another clause"

_Shape = TypeVar("_Shape")


class _Answer(msgspec.Struct, forbid_unknown_fields=True):
    concept: str
    quote: str
    status: Literal["present", "absent", "uncertain", "unrelated"]
    side: str | None
    size: str | None


def first_question(passage: Passage) -> Question:
    concepts = [each.guess.concept for each in passage.candidates]
    return observing(passage.spaced, concepts, passage.sides, passage.sizes)


def observations_in(reply: Reply | None, passage: Passage, lexicon: Lexicon) -> tuple[Observation, ...]:
    """One for each candidate, in the text's order. Raises `Unread`."""
    waiting = list(passage.candidates)
    found = []
    for answer in _field(reply, "observations", list[_Answer]):
        candidate = _candidate_for(answer, waiting, passage.text, lexicon)
        waiting.remove(candidate)
        found.append(_observation(answer, candidate, passage, lexicon))
    if waiting:
        raise Unread(LEFT_OUT)
    return tuple(sorted(found, key=lambda each: (each.span, each.side or "")))


def second_questions(
    observations: Iterable[Observation], passage: Passage, lexicon: Lexicon
) -> Iterator[tuple[Question, Status]]:
    """Each finding as it would be written, and the status that the reply must give it."""
    for each in observations:
        phrase = named(each._replace(status="present", hedge=None), lexicon) or each.concept
        yield confirming(passage.spaced, phrase), each.status


def controls(observations: Iterable[Observation]) -> Iterator[tuple[Question, Status]]:
    """The same question where the answer must be another, since agreeing with oneself is easy."""
    for each in observations:
        other: Status = "present" if each.status == "absent" else "absent"
        yield control(each.concept, other), other


def says(reply: Reply | None, status: Status) -> bool:
    if (answer := _field(reply, "answer", str)) not in ANSWER_OF.values():
        raise Unread(MALFORMED)
    return answer == ANSWER_OF[status]


def clashes(first: Observation, second: Observation, lexicon: Lexicon) -> bool:
    """Whether, in one account of the image, one would change the other or push it out."""
    if not can_meet(first, second):
        return False
    if (first.status == "absent") == (second.status == "absent"):
        is_resized = first.region == "heart" and first.size and second.size and first.size != second.size
        return first.concept == second.concept and bool(first.status != second.status or is_resized)
    denial, found = (first, second) if first.status == "absent" else (second, first)
    if (denial.size and denial.size != found.size) or not set(denial.looks) <= set(found.looks):
        return False
    if denial.concept == found.concept:
        return True
    is_broad = denial.is_normality or denial.concept == "lung opacity" or denial.finding == found.finding
    implied = implied_by(lexicon.concepts[found.concept])
    return is_broad and denial.scope != "otherwise" and bool(denied_by(denial, lexicon) & implied)


def _field(reply: Reply | None, name: str, shape: type[_Shape]) -> _Shape:
    if reply is None or reply.is_cut_off:
        raise Unread(CUT_OFF if reply else NO_REPLY)
    try:
        return msgspec.convert(msgspec.json.decode(reply.text, type=dict)[name], shape)
    except (msgspec.MsgspecError, KeyError, RecursionError):
        raise Unread(MALFORMED) from None


def _candidate_for(answer: _Answer, waiting: list[Candidate], text: str, lexicon: Lexicon) -> Candidate:
    """Its word, read in the whole clause, must be in the quote. So "effusion" can't be cut from a pericardial one."""
    if answer.concept not in lexicon.concepts:
        raise Unread(NO_CONCEPT)
    words = answer.quote.split()
    pattern = r"\s+".join(map(re.escape, words))
    spans = [found.span() for found in re.finditer(pattern, text, re.IGNORECASE)] if words else []
    if not spans:
        raise Unread(NO_QUOTE)
    quoted = [each for each in waiting if any(start < each.guess.span[1] <= end for start, end in spans)]
    supported = [each for each in quoted if each.guess.concept == answer.concept]
    if not supported:
        raise Unread(UNSUPPORTED)
    return max(supported, key=lambda candidate: candidate.guess.side == answer.side)


def _observation(answer: _Answer, candidate: Candidate, passage: Passage, lexicon: Lexicon) -> Observation:
    """A side or a size is written only where the model and the grammar both tie it to the finding."""
    guess, status = candidate.guess, answer.status
    if status == "unrelated" or status not in candidate.statuses:
        raise Unread(NO_STATUS)
    sides = (guess.side,) if guess.side else (None, *passage.sides)
    if answer.side not in sides or answer.size not in (None, *passage.sizes):
        raise Unread(NO_DETAIL)
    if status == "absent":  # never written, since an unknown word may narrow it: "no drainable effusion"
        size, looks = (guess.size, guess.looks) if guess.status == "absent" else (None, ())
        return guess._replace(status=status, size=size, looks=looks, hedge=None, scope="unstated", explains=None)
    hedge = guess.hedge if status == guess.status else "possible"
    size = guess.size if answer.size == guess.size else None
    found = guess._replace(status=status, size=size, hedge=hedge, scope="", is_normality=False)
    if named(found, lexicon) is None:
        raise Unread(UNWRITABLE)
    return found
