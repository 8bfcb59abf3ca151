"""Who is paired with whom: two patients whose facts disagree outright on some findings, and are otherwise alike.

Sets and papers rest on the outcome, so it must never change. Each rank of a training run works it out before its
first row, which is why this is done with arrays.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from ..core.progress import bar
from ..core.splits import patient_of
from ..files.packaged import packaged_toml
from ..text.facts import facts_of
from .catalog import Entry

Mask = NDArray[np.bool_]  # over the cases of a pool
Numbers = NDArray[np.intp]

SUBJECTS: dict[str, list[str]] = packaged_toml("loading/pairs.toml")["subjects"]  # by finding

_BITS = {subject: 1 << at for at, subject in enumerate(subject for own in SUBJECTS.values() for subject in own)}
_VIEW = 1 << len(_BITS)  # a group's key is its view's number times this, plus the bits of its findings
_DIFFERING = np.array([bits.bit_count() for bits in range(_VIEW)], np.uint8)


class Pool:
    """The cases of one split. Its masks have them in an order that rests on their ids alone."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        cases = [entry.case for entry in entries]
        digests = np.frombuffer(b"".join([sha256(case.id.encode()).digest() for case in cases]), ">u4").reshape(-1, 8)
        self._order = order = np.lexsort((digests[:, 1], digests[:, 0]))
        self.entries = entries
        self.draws = digests[:, 2].astype(np.int64)  # a random number for each entry

        facts = [facts_of(case) for case in bar("Pairing", "cases", cases)]
        self._facts, self._kinds = list({id(each): each for each in facts}.values()), _numbered(map(id, facts))[order]
        self._present = np.array([_bits(frozenset(each.present)) for each in self._facts], np.intp)[self._kinds]
        self._denied = np.array([_bits(each.denied) for each in self._facts], np.intp)[self._kinds]

        self._patients = _numbered(map(patient_of, cases))[order]
        views = np.unique([(case.view or "").upper() for case in cases], return_inverse=True)[1]
        self._groups = views[order] * _VIEW + self._present

    def having(self, subject: str) -> Mask:
        return np.asarray(self._present & _BITS[subject], bool)

    def denying(self, subject: str) -> Mask:
        """Outright. That a report doesn't mention a finding is too little to say "there is no" of one image."""
        return np.asarray(self._denied & _BITS[subject], bool)

    def having_only(self, subject: str, side: str) -> Mask:
        """With the other side denied outright."""
        found = (each.present.get(subject) for each in self._facts)
        fits = [one is not None and one.side == side and one.other_side == "denied" for one in found]
        return np.array(fits, bool)[self._kinds]

    def nobody(self) -> Mask:
        """Over the patients, for `matched` to mark those that it uses."""
        return np.zeros(len(self._patients), bool)

    def matched(self, present: Mask, absent: Mask, used: Mask) -> Numbers:
        """As many couples, each a row of two places in `entries`, as unused patients make. Marks them `used`."""
        left, right = self._one_side_each(*(self._one_a_patient(side, used) for side in (present, absent)))
        couples = np.hstack([np.empty((2, 0), np.intp), *_closest_first(self._grouped(left), self._grouped(right))]).T
        used[self._patients[couples]] = True
        return np.asarray(self._order[couples])

    def _one_a_patient(self, side: Mask, used: Mask) -> Numbers:
        cases = np.flatnonzero(side & ~used[self._patients])
        return cases[np.sort(np.unique(self._patients[cases], return_index=True)[1])]

    def _one_side_each(self, left: Numbers, right: Numbers) -> tuple[Numbers, Numbers]:
        """A patient who has the finding on one day and not on another goes to the side that is short of patients."""
        both = np.flatnonzero(np.isin(self._patients[left], self._patients[right]))
        staying = max(0, (len(right) - len(left) + len(both) + 1) // 2)
        left = np.delete(left, both[staying:])
        return left, right[~np.isin(self._patients[right], self._patients[left])]

    def _grouped(self, cases: Numbers) -> dict[int, Numbers]:
        cases = cases[np.argsort(self._groups[cases], kind="stable")]
        keys, starts = np.unique(self._groups[cases], return_index=True)
        return dict(zip(keys.tolist(), np.split(cases, starts)[1:], strict=True))


def _closest_first(left: dict[int, Numbers], right: dict[int, Numbers]) -> Iterator[tuple[Numbers, Numbers]]:
    """Runs of couples: the same view before another, then by how many findings differ. Empties the groups."""
    while left and right:
        ones, others = np.array(list(left)), np.array(list(right))
        differences = ones[:, None] ^ others
        distances = _DIFFERING[differences % _VIEW] + (differences >= _VIEW) * np.uint8(len(_BITS))
        rows, columns = np.nonzero(distances == distances.min())
        for one, other in zip(ones[rows].tolist(), others[columns].tolist(), strict=True):
            if one in left and other in right:
                number = min(len(left[one]), len(right[other]))
                yield _taken(left, one, number), _taken(right, other, number)


def _taken(groups: dict[int, Numbers], key: int, number: int) -> Numbers:
    taken, groups[key] = groups[key][:number], groups[key][number:]
    if not len(groups[key]):
        del groups[key]
    return taken


@cache
def _bits(subjects: frozenset[str]) -> int:
    return sum(_BITS.get(subject, 0) for subject in subjects)


def _numbered(values: Iterable[Hashable]) -> Numbers:
    """Equal values get one number, in the order in which they first come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.intp)
