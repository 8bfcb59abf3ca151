"""How often the verdict is wrong, and how often each kind of interval holds the truth, on made-up outcomes.

    python benchmarks/verdicts.py

Each image is won or lost by chance, at a rate that is known. The exit status is 1 if a scorer that can't read "no" is
credited with it in over 5% of the trials, or an interval holds the truth in under 90%.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.special import ndtri

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from cxr_align.builder.evaluation.bootstrap import Bootstrap
from cxr_align.builder.evaluation.comparisons import About
from cxr_align.builder.evaluation.retrieval import Retrieval
from cxr_align.builder.evaluation.sheets import Column, Sheet
from cxr_align.builder.evaluation.verdict import judged
from cxr_align.builder.evaluation.zero_shot import ABSENT, PRESENT, ZeroShot

SWAPS = (20, 80, 320)
# The share of images won in swaps_control and in swaps, and the right answer.
SKILLS = (
    (0.5, 0.5, "does_not_see"),
    (0.65, 0.5, "no"),
    (0.8, 0.5, "no"),
    (0.8, 0.65, "partly"),
    (0.65, 0.65, "yes"),
    (0.8, 0.8, "yes"),
)
FINDINGS = (100, 60, 30, 15, 8, 4, 2, 1)  # how many patients or pairs each has

Checks = Iterator[tuple[str, list[float], float]]  # what an interval is of, its ends, and the truth


def sheet_of(wins: np.ndarray) -> Sheet:
    rows = [About("", str(number), str(number)) for number in range(len(wins))]
    return Sheet(rows, {"model": Column(np.column_stack([wins, ~wins]).astype(float))})


def answers(control: float, swaps: float, size: int, trials: int) -> Counter[str]:
    random = np.random.default_rng(0)
    sheets = ([sheet_of(random.random(2 * size) < rate) for rate in (swaps, control)] for _ in range(trials))
    return Counter(judged(*both, "model")[0] for both in sheets)


def accuracy_checks(random: np.random.Generator, *, of_pairs: bool) -> Checks:
    """Patients differ in how easy they are, and have several cases, or are in the pairs of several findings."""
    if of_pairs:
        patients = np.concatenate([random.permutation(2 * FINDINGS[0])[: 2 * size] for size in FINDINGS])
        findings = np.repeat(np.arange(len(FINDINGS)), np.multiply(FINDINGS, 2))
    else:
        patients = np.repeat(np.arange(sum(FINDINGS)), random.integers(1, 4, sum(FINDINGS)))
        findings = np.repeat(np.arange(len(FINDINGS)), FINDINGS)[patients]
    first = random.random(len(patients)) < random.beta(1.4, 0.6, patients.max() + 1)[patients]  # 0.7 on average
    second, twin = (first & (random.random(len(patients)) < 0.8) for _ in range(2))
    bootstrap, kind = Bootstrap(patients, of_pairs), "pairs" if of_pairs else "cases"
    groups = [patients >= 0, *(findings == finding for finding in range(len(FINDINGS)))]
    whole, *each = bootstrap.means(np.column_stack([first, second, twin]).astype(float), groups)
    yield f"accuracy, {kind}", bootstrap.interval(whole.of(0)), 0.7
    yield f"accuracy, 15 {kind if of_pairs else 'patients'}", bootstrap.interval(each[3].of(0)), 0.7
    yield f"macro accuracy, {kind}", bootstrap.macro([mean.of(0) for mean in each])["ci95"], 0.7
    yield f"difference, {kind}", bootstrap.difference(whole.of(0, minus=1))["ci95"], 0.14
    yield f"p above 0.05 between equals, {kind}", [0, bootstrap.difference(whole.of(1, minus=2))["p_value"]], 0.05


def auc_checks(random: np.random.Generator, auc: float = 0.8) -> Checks:
    rows, leads = [], []
    for size in FINDINGS[:4]:
        present = random.permutation(200) < size
        rows += [
            About("", "", str(n), finding=str(size), label=PRESENT if has else ABSENT) for n, has in enumerate(present)
        ]
        leads += list(random.normal(present * ndtri(auc) * 2**0.5))
    figures = ZeroShot(Sheet(rows, {"model": Column(np.column_stack([leads, np.zeros(len(leads))]))})).of("model")
    yield "AUC, 15 patients with the finding", figures["by_finding"]["15"]["ci95"], auc
    yield "macro AUC", figures["macro"]["ci95"], auc


def recall_checks(random: np.random.Generator) -> Checks:
    patients = np.repeat(np.arange(200), random.integers(1, 4, 200))
    hits = random.random(len(patients)) < random.beta(0.1, 1.9, 200)[patients]  # 0.05 on average
    column = Column(np.column_stack([np.where(hits, 1, 99), np.full(len(hits), 99)]))
    figures = Retrieval(Sheet([About("", "", str(patient)) for patient in patients], {"model": column})).of("model")
    yield "recall", figures["recall_at_1"]["ci95"], 0.05


def coverage(trials: int) -> dict[str, float]:
    random, held = np.random.default_rng(0), Counter[str]()
    for _ in range(trials):
        for checks in (
            accuracy_checks(random, of_pairs=False),
            accuracy_checks(random, of_pairs=True),
            auc_checks(random),
            recall_checks(random),
        ):
            held.update({name: int(low <= truth <= high) for name, (low, high), truth in checks})
    return {name: number / trials for name, number in held.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000, metavar="N", help="default: %(default)s")
    trials, credited = parser.parse_args().trials, []
    print(f"| control | swaps | right answer | {' | '.join(f'{size} swaps' for size in SWAPS)} |\n{'|---' * 6}|")
    for control, swaps, right in SKILLS:
        cells = []
        for size in SWAPS:
            given = answers(control, swaps, size, trials)
            if swaps == 0.5:
                credited.append((given["yes"] + given["partly"]) / trials)
            del given[right]
            cells.append(f"{given.total() / trials:.0%}" + "".join(f" (`{name}`)" for name, _ in given.most_common(1)))
        print(f"| {control:.0%} | {swaps:.0%} | `{right}` | {' | '.join(cells)} |", flush=True)
    print(
        f"\nA scorer at 50% on swaps got yes or partly in {min(credited):.1%} to {max(credited):.1%} of the trials.\n"
    )
    held = coverage(trials)
    print(*(f"{share:6.1%}  {name}" for name, share in held.items()), sep="\n")
    return int(max(credited) > 0.05 or min(held.values()) < 0.9)


if __name__ == "__main__":
    raise SystemExit(main())
