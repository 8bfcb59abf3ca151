"""Who is paired with whom: two patients whose reports disagree outright on some findings, and are otherwise alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from ..core.findings import FINDINGS
from ..core.progress import bar
from ..core.seeded import fraction
from ..core.splits import Patient, patient_of
from .catalog import Entry
from .stances import Subject, stance_of

_BITS = {finding: 1 << index for index, finding in enumerate(name for name in FINDINGS if name != "No Finding")}


class Candidate(NamedTuple):
    entry: Entry
    patient: Patient
    view: str
    findings: int  # the bits of those that its report affirms
    denied: frozenset[Subject]


_Shelves = dict[tuple[str, int], list[Candidate]]  # by view and other findings


class Pool:
    """The cases of one split by what their reports say, in an order that rests on their ids alone."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.affirming: dict[Subject, list[Candidate]] = defaultdict(list)
        self.denying: dict[Subject, list[Candidate]] = defaultdict(list)
        self.one_sided: dict[tuple[Subject, str], list[Candidate]] = defaultdict(list)
        in_turn = sorted(entries, key=lambda entry: (fraction("pairs", entry.case.id), entry.case.id))
        for entry in bar("Pairing", "cases", in_turn):
            stance = stance_of(entry.case)
            view = (entry.case.view or "").upper()
            candidate = Candidate(entry, patient_of(entry.case), view, _bits(stance.positive), stance.denied)
            for subject in stance.affirmed:
                self.affirming[subject].append(candidate)
            for subject in stance.denied:
                self.denying[subject].append(candidate)
            for place in stance.one_sided:
                self.one_sided[place].append(candidate)

    def affirming_only(self, subject: Subject, denied: Subject) -> list[Candidate]:
        return [candidate for candidate in self.affirming[subject] if denied in candidate.denied]


def matched(
    present: list[Candidate], absent: list[Candidate], about: Iterable[str], used: set[Patient]
) -> list[tuple[Entry, Entry]]:
    """As many couples as there are patients not yet `used`, who then are. `about` are the findings that part them."""
    return list(_matches(*_one_side_each(present, absent, used), _bits(about), used))


def _bits(findings: Iterable[str]) -> int:
    return sum(map(_BITS.__getitem__, findings))


def _one_side_each(
    present: list[Candidate], absent: list[Candidate], used: set[Patient]
) -> tuple[list[Candidate], list[Candidate]]:
    """A patient who has the finding on one day and not on another goes to the side that is short of patients."""
    with_it, without = ({candidate.patient for candidate in side} - used for side in (present, absent))
    both = with_it & without
    with_it, without = with_it - both, without - both
    for patient in dict.fromkeys(candidate.patient for candidate in present if candidate.patient in both):
        (with_it if len(with_it) <= len(without) else without).add(patient)
    return [c for c in present if c.patient in with_it], [c for c in absent if c.patient in without]


def _matches(
    present: list[Candidate], absent: list[Candidate], own_bits: int, used: set[Patient]
) -> Iterator[tuple[Entry, Entry]]:
    """Closest first: the same view before another, then by how many other findings differ. Adds to `used`."""
    for by_view in (True, False):
        left, right = (_shelved(side, own_bits, by_view, used) for side in (present, absent))
        for distance in range(len(_BITS)):
            views = {view for view, _ in right}
            for view, findings in [key for key in left if key[0] in views]:
                for flipped in _flips(distance, own_bits):
                    key = (view, findings ^ flipped)
                    while key in right and _stocked(right, key, used) and _stocked(left, (view, findings), used):
                        one, other = left[view, findings].pop(), right[key].pop()
                        used.update((one.patient, other.patient))
                        yield one.entry, other.entry
                    if (view, findings) not in left:
                        break


def _shelved(candidates: list[Candidate], own_bits: int, by_view: bool, used: set[Patient]) -> _Shelves:
    shelves: _Shelves = {}
    for candidate in candidates:
        if candidate.patient not in used:
            shelves.setdefault((candidate.view if by_view else "", candidate.findings & ~own_bits), []).append(
                candidate
            )
    return shelves


def _stocked(shelves: _Shelves, key: tuple[str, int], used: set[Patient]) -> bool:
    """Whether the shelf now ends in a patient who is free. An empty one is taken away."""
    shelf = shelves[key]
    while shelf and shelf[-1].patient in used:
        shelf.pop()
    if not shelf:
        del shelves[key]
    return bool(shelf)


@cache
def _flips(distance: int, own_bits: int) -> list[int]:
    """Every way in which so many of the other findings can differ."""
    return list(map(sum, combinations([bit for bit in _BITS.values() if not bit & own_bits], distance)))
