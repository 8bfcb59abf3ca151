"""Two readers' verdicts on one sample: how far they agree, and the one file that they make together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, some, warn
from ..files.review_record import Agreement
from .kappa import cohens_kappa
from .verdicts import Verdict, Verdicts, are_same, read_verdicts

_FEW = 10  # of the rarer answer; below that, the interval of kappa is too narrow


def read_both(first: Path, second: Path, cases: Mapping[str, Case]) -> tuple[Verdicts, Verdicts]:
    both = read_verdicts(first, cases), read_verdicts(second, cases)
    if first.samefile(second):
        raise CxrAlignError(f"{first} was named twice. Name each reader's own file.")
    for path, verdicts in zip((first, second), both, strict=True):
        if verdicts.has_two_readers:
            raise CxrAlignError(f"{path} already joins two readers. Name each reader's own file, or apply this one.")
    require_one_sample(first, both[0], second, both[1])
    judged = [{verdict.id for verdict in verdicts.cases if verdict.kind} for verdicts in both]
    if not judged[0] & judged[1]:
        raise CxrAlignError(
            f"No case has a verdict in both {first} and {second}, so there is no agreement to measure. "
            "To join two shares of a sample, load both files on the review page."
        )
    if once := sorted(judged[0] ^ judged[1]):
        warn(f"The agreement leaves out {count(len(once), 'case')} that only one reader judged: {some(once)}.")
    return both


def require_one_sample(path: Path, one: Verdicts, other_path: Path, other: Verdicts) -> None:
    """One may be a larger sample that starts as the other does."""
    starts_alike = all(mine.id == theirs.id for mine, theirs in zip(one.cases, other.cases, strict=False))
    if not starts_alike or (one.population, one.only_llm) != (other.population, other.only_llm):
        raise CxrAlignError(
            f"{path} and {other_path} are of different samples. Make every page with the same --seed, --only-llm, "
            "--release and --missing-images."
        )


def joined(first: Verdicts, second: Verdicts) -> Verdicts:
    """Each case with the verdict that stands: the one that both gave, or the only one. A disputed case has none."""
    pairs = zip_longest(first.cases, second.cases)
    return replace(first, cases=[_joined(one, other) if one and other else one or other for one, other in pairs])


def _joined(one: Verdict, other: Verdict) -> Verdict:
    if not (one.kind and other.kind):
        return one if one.kind else other
    readers = (one.kind, other.kind)
    if one.kind != other.kind or (one.kind == "mend" and not are_same(one.texts, other.texts)):
        return Verdict(one.id, one.digest, readers=readers)
    return replace(one, reason=one.reason or other.reason, readers=readers)


def is_disputed(verdict: Verdict) -> bool:
    return verdict.readers is not None and verdict.kind is None


def settled(together: Verdicts, last_word: Verdicts) -> Verdicts:
    """`together` with the verdicts of `last_word`, wherever it has one."""
    final = {verdict.id: verdict for verdict in last_word.cases if verdict.kind}
    cases = [replace(final.get(verdict.id, verdict), readers=verdict.readers) for verdict in together.cases]
    return replace(together, cases=cases + last_word.cases[len(cases) :])


def answers(verdicts: Sequence[Verdict]) -> list[list[int]]:
    """Counts of sound and faulty, with the first reader's as rows and the second's as columns."""
    cells = Counter(tuple(kind == "accept" for kind in verdict.readers) for verdict in verdicts if verdict.readers)
    return [[cells[first, second] for second in (True, False)] for first in (True, False)]


def agreement_of(verdicts: Sequence[Verdict]) -> Agreement:
    table = answers(verdicts)
    agreement = Agreement(sum(map(sum, table)), table[0][0] + table[1][1], *cohens_kappa(table))
    if agreement.ci95 and min(map(sum, [*table, *zip(*table, strict=True)])) < _FEW:
        warn(f"A reader found fewer than {_FEW} cases faulty, or sound, so the interval of kappa is only rough.")
    return agreement
