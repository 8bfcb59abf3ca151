"""What is true of an image, and the one test of whether a statement fits it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

OTHER_SIDE = {"left": "right", "right": "left"}
SUBJECT = re.compile(r"[^\W_][\w' -]*")

_ITEM = re.compile(rf"({SUBJECT.pattern})(?: \((left|right|bilateral)?(-only|-alone)? ?(subtle)?\))?")
_MARKS: dict[str | None, Literal["unmentioned", "denied"] | None] = {
    "-only": "unmentioned",
    "-alone": "denied",
    None: None,
}


class Presence(NamedTuple):
    side: str | None = None  # left, right or bilateral
    is_subtle: bool = False
    other_side: Literal["unmentioned", "denied"] | None = None  # how the other side is known to be free of it


class Claim(NamedTuple):
    """What a plain statement says: "there is a left pleural effusion", "there is no pneumothorax"."""

    subject: str
    is_affirmed: bool = True
    side: str | None = None


@dataclass(frozen=True)
class Facts:
    """By subject: a finding under the phrase that denies it, since "no pulmonary nodule" doesn't deny a mass.

    A subject that is not listed is unknown. `str` gives the stored form, and `parse_facts` reads it.
    """

    present: Mapping[str, Presence] = field(default_factory=dict)
    denied: frozenset[str] = frozenset()  # outright
    unmentioned: frozenset[str] = frozenset()  # in an account of the whole image, with no sign of it

    @cached_property
    def absent(self) -> frozenset[str]:
        return self.denied | self.unmentioned

    def truth(self, claim: Claim) -> bool | None:
        """Whether the claim is true of the image. None if that is not known."""
        is_there = self._has(claim.subject, claim.side)
        return None if is_there is None else is_there == claim.is_affirmed

    def truth_of_all(self, claims: Iterable[Claim]) -> bool | None:
        """Of a text that makes all these claims."""
        truths = set(map(self.truth, claims))
        return False if False in truths else None if None in truths else True

    def _has(self, subject: str, side: str | None) -> bool | None:
        if subject in self.absent:
            return False
        if (presence := self.present.get(subject)) is None:
            return None
        if side in (None, presence.side) or presence.side == "bilateral":
            return True
        return False if presence.other_side else None

    @cached_property
    def _stored(self) -> str:
        present = [subject + _marks(self.present[subject]) for subject in sorted(self.present)]
        lists = {"present": present, "denied": sorted(self.denied), "unmentioned": sorted(self.unmentioned)}
        return "; ".join(f"{name}: {', '.join(items)}" for name, items in lists.items() if items) or "unknown"

    def __str__(self) -> str:
        return self._stored

    def __hash__(self) -> int:
        return hash(self._stored)

    def __reduce__(self) -> tuple[object, ...]:
        """So that equal facts from workers are one object."""
        return parse_facts, (self._stored,)


def _marks(presence: Presence) -> str:
    only = next(mark for mark, meaning in _MARKS.items() if meaning == presence.other_side)
    marks = f"{presence.side or ''}{only or ''} {'subtle' if presence.is_subtle else ''}".strip()
    return f" ({marks})" if marks else ""


@lru_cache(1 << 16)
def parse_facts(stored: str) -> Facts:
    """Of `present: cardiomegaly, pleural effusion (left-only subtle); denied: pneumothorax`. Raises `ValueError`.

    After `left-only` the right side is unmentioned, and after `left-alone` it is denied.
    """
    lists: dict[str, dict[str, Presence]] = {"present": {}, "denied": {}, "unmentioned": {}}
    for part in () if stored == "unknown" else stored.split("; "):
        name, _, items = part.partition(": ")
        for item in map(_ITEM.fullmatch, items.split(", ")):
            if name not in lists or not item or any(item[1] in listed for listed in lists.values()):
                raise ValueError("not stored facts")
            other_side = _MARKS[item[3]] if item[2] in OTHER_SIDE else None
            lists[name][item[1]] = Presence(item[2], bool(item[4]), other_side)
    return Facts(lists["present"], frozenset(lists["denied"]), frozenset(lists["unmentioned"]))
