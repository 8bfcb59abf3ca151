"""How often the verdict is wrong or undecided, and how often its intervals hold the truth, on made-up patients.

    python benchmarks/verdicts.py

Patients have up to six images, some findings have one patient or none, and a proper reader's `sees` is 75%. Trials take
turns between an encoder and a scorer that meets 40 texts an image, and between noise that lies in the image alone and
noise that also differs by text. The exit status is 1 if a kind of scorer gets a wrong answer in over 5% of the trials,
a proper reader gets `yes` on 150 images in under 90%, or an interval holds the truth in under 93%.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.special import ndtr, ndtri

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from known_scorers import KINDS, PREVALENCE, Cohort, Reader

from cxr_align.builder.evaluation.flip_figures import FlipFigures
from cxr_align.builder.evaluation.verdict import answer

SIZES = (30, 100, 300, 1000)
READERS = {name: Reader(kind, list(PREVALENCE)) for name, kind in KINDS.items()}


def _trials(images: int, trials: int, sees: float = 0.75) -> Iterator[tuple[Cohort, float, float, bool]]:
    """Each with the signal that gives `sees`, the noise by text, and whether the scorer is an encoder."""
    random = np.random.default_rng([images, round(100 * sees)])
    for trial in range(trials):
        noise = trial // 2 % 2
        yield Cohort(images, random), ndtri(sees) * (1 + noise) ** 0.5, noise, trial % 2 == 0


def answers(images: int, trials: int, kinds: Sequence[str] = tuple(KINDS)) -> dict[str, Counter[str]]:
    given = defaultdict(Counter)
    for cohort, signal, noise, is_encoder in _trials(images, trials):
        for name in kinds:
            given[name][answer(cohort.figures(READERS[name], signal, noise, is_encoder=is_encoder).evidence())] += 1
    return given


def wrong_share(kind: str, given: Counter[str]) -> float:
    return 1 - (given[KINDS[kind].answer] + given["too_few"]) / given.total()


def coverage(images: int, trials: int, sees: float = 0.75) -> dict[str, float]:
    """Intervals that are the whole range are not counted."""
    held = defaultdict(list)
    for cohort, signal, noise, is_encoder in _trials(images, trials, sees):
        # Both read properly, but see less of a finding where it is denied.
        proper, kept = READERS["reads properly"], {"one": 0.8, "other": 0.3}
        is_denial = np.array([proper.weights(text).min() < 0 for text in cohort.texts])
        perceived, scores = cohort.perceived(0), {}
        for name, share in kept.items():
            affirmed, denied = (proper.scores(perceived + s * signal * cohort.has, cohort.texts) for s in (1, share))
            scores[name] = np.where(is_denial, denied, affirmed) + noise * cohort.random.normal(size=denied.shape)
        sheet = cohort.sheet(scores, is_encoder=is_encoder)
        one, other = (FlipFigures(sheet, name) for name in kept)
        results, lead = one.results(), one.evidence().differences(other.evidence()).get("index")
        denials, weaker = (ndtr(share * ndtri(sees)) for share in kept.values())
        checks = [
            ("sees", results["sees"], sees),
            ("denials", results["denials"], denials),
            ("index", results["index"], (denials - 0.5) / (sees - 0.5)),
            ("difference of indexes", lead, (denials - weaker) / (sees - 0.5)),
            ("denials of a phrasing", results["by_phrasing"]["absent"]["denials"], denials),
            ("sees of a small group", results["by_group"]["view"].get("AP", {}).get("sees"), sees),
            *(("sees of a finding", own["sees"], ndtr(ndtri(sees) / 2)) for own in results["by_finding"].values()),
        ]
        for name, figure, truth in checks:
            if figure and figure["ci95"] not in ([0, 1], [-2, 2]):
                held[name].append(figure["ci95"][0] <= truth <= figure["ci95"][1])
    return {name: float(np.mean(own)) for name, own in held.items() if len(own) >= trials / 4}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=100, metavar="N", help="default: %(default)s")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, metavar="N")
    arguments = parser.parse_args()
    trials, sizes = arguments.trials, arguments.sizes

    given = {size: answers(size, trials) for size in sizes}
    print(f"Wrong answers (and right ones), in percent of {trials} trials, by the number of images")
    print(f"{'':45}{'':14}" + "".join(f"{size:>13,}" for size in sizes))
    for name, kind in KINDS.items():
        cells = (
            f"{wrong_share(name, own[name]):.1%} ({own[name][kind.answer] / trials:.0%})" for own in given.values()
        )
        print(f"{name:45}{kind.answer:14}" + "".join(f"{cell:>13}" for cell in cells), flush=True)
    worst = max(wrong_share(name, counts) for own in given.values() for name, counts in own.items())

    power = answers(150, 2 * trials, ["reads properly"])["reads properly"]["yes"] / (2 * trials)
    print(f"\nA proper reader gets yes on 150 images in {power:.1%} of {2 * trials} trials.")

    print(f"\nIntervals that hold the truth, of {2 * trials} trials")
    least = 1.0
    for size, sees in (*((size, 0.75) for size in sizes), (40, 0.9)):
        held = coverage(size, 2 * trials, sees)
        print(f"{size:5,} images, sees {sees:.0%}:", ", ".join(f"{name} {share:.1%}" for name, share in held.items()))
        least = min(least, *held.values())
    return int(worst > 0.05 or power < 0.9 or least < 0.93)


if __name__ == "__main__":
    raise SystemExit(main())
