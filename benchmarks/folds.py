"""Score the model of examples/train.py on `pairs`, pooled over five folds of patients that it never saw.

    python benchmarks/folds.py openi-set --images openi/images

Pairs are made within the training folds and within the held-out fold. The last fold is the test split of
resplit="80/20". The frozen features are computed once, and the heads are trained by the script's own `fit`.
"""

import argparse
import sys
import warnings
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import torch
from datasets import load_dataset

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "examples")]

import train  # noqa: E402

import cxr_align  # noqa: E402
from cxr_align.builder.core.splits import patient_of  # noqa: E402
from cxr_align.builder.evaluation.bootstrap import Bootstrap  # noqa: E402
from cxr_align.builder.loading.catalog import Catalog, read_catalog  # noqa: E402
from cxr_align.builder.loading.matching import Pool  # noqa: E402
from cxr_align.builder.loading.pairs import pairs_of  # noqa: E402

FOLDS = frozenset(range(5))
DEFAULT = (train.STEPS, train.SCALE)
SETTINGS = list(product((100, 300), (2.0, 10.0)))  # steps, scale


def folds_of(catalog: Catalog) -> dict[str, int]:
    """Each case's fold: a fifth of the range that `resplit` hashes patients into."""
    with warnings.catch_warnings(action="ignore", category=cxr_align.CxrAlignWarning):
        parts = [catalog.by_split((fold / 5, 1 / 5, (4 - fold) / 5)).get("validation", []) for fold in sorted(FOLDS)]
    return {entry.case.id: fold for fold, entries in enumerate(parts) for entry in entries}


class Study:
    def __init__(self, data: Path, images: Path) -> None:
        catalog = read_catalog(data, images)
        self.entries = [entry for entry in catalog.entries if entry.image]
        self.fold = folds_of(catalog)
        self.model, self.processor = train.pretrained()
        how = {"data_dir": data, "image_dir": images, "missing_images": "skip", "image_size": train.PIXELS}
        stream = load_dataset("cxr_align", "triplet", split="train", streaming=True, resplit="100/0", **how)
        features = train.encode(self.model, self.processor, stream)
        self.features = {entry.case.id: row for entry, row in zip(self.entries, features, strict=True)}
        self.text, self.pairs, self.heads = cache(self.text), cache(self.pairs), cache(self.heads)

    @torch.no_grad()
    def text(self, text: str) -> torch.Tensor:
        tokens = self.processor.tokenizer(text, return_tensors="pt").to(train.DEVICE)
        return self.model.text_model(**tokens).last_hidden_state[0, 0].cpu()

    def within(self, folds):
        return [entry for entry in self.entries if self.fold[entry.case.id] in folds]

    def pairs(self, folds):
        return pairs_of(Pool(self.within(folds)))

    def triplet_features(self, folds):
        return torch.stack([self.features[entry.case.id] for entry in self.within(folds)])

    def pair_features(self, folds):
        return torch.stack(
            [
                torch.stack([self.features[entry.case.id][0], self.text(true), self.text(false)])
                for pair in self.pairs(folds)
                for entry, true, false in (
                    (pair.present, pair.text_present, pair.text_absent),
                    (pair.absent, pair.text_absent, pair.text_present),
                )
            ]
        )

    def heads(self, folds, with_pairs, setting):
        return train.fit(self.triplet_features(folds), self.pair_features(folds) if with_pairs else None, *setting)

    def chosen(self, folds, with_pairs):
        """The setting that does best when each of these folds is held out from the others."""

        def inner(setting):
            heads = {fold: self.heads(folds - {fold}, with_pairs, setting) for fold in folds}
            return sum(wins(heads[fold], self.pair_features(frozenset({fold}))).sum() for fold in folds)

        return max(SETTINGS, key=inner)


@torch.no_grad()
def wins(heads, features):
    logits = heads(features)
    return (logits.diagonal() > logits.diagonal(len(logits))).numpy()


def pooled(outcomes, entries, is_of_pairs, minus=None):
    """With the interval that `cxr-align evaluate` would give."""
    bootstrap = Bootstrap([str(patient_of(entry.case)) for entry in entries], is_of_pairs)
    columns = np.column_stack([outcomes, np.zeros(len(outcomes)) if minus is None else minus]).astype(float)
    mean = bootstrap.means(columns, [np.ones(len(columns), bool)])[0].of(0, minus=1)
    low, high = bootstrap.interval(mean, lowest=-1)
    return f"{mean.value:.1%} ({low:.1%} to {high:.1%})"


def report(study: Study) -> None:
    held_out = [frozenset({fold}) for fold in sorted(FOLDS)]
    cases = [entry for fold in held_out for entry in study.within(fold)]
    pairs = [pair for fold in held_out for pair in study.pairs(fold)]
    sides = [entry for pair in pairs for entry in (pair.present, pair.absent)]
    print(f"{len(cases)} cases and {len(pairs)} held-out pairs\n")
    print("| trained on | settings | pairs | by fold | both right | original vs negation |\n" + "|---" * 6 + "|")
    results = {}
    for with_pairs, is_nested in product((False, True), repeat=2):
        settings = [study.chosen(FOLDS - fold, with_pairs) if is_nested else DEFAULT for fold in held_out]
        runs = [(study.heads(FOLDS - f, with_pairs, setting), f) for f, setting in zip(held_out, settings, strict=True)]
        by_fold = [wins(heads, study.pair_features(fold)) for heads, fold in runs]
        on_pairs = results[with_pairs, is_nested] = np.concatenate(by_fold)
        on_triplets = np.concatenate([wins(heads, study.triplet_features(fold)) for heads, fold in runs])
        cells = (
            "triplets and pairs" if with_pairs else "triplets",
            f"chosen within the training folds: {settings}" if is_nested else "the script's",
            pooled(on_pairs, sides, True),
            " ".join(f"{outcomes.mean():.1%}" for outcomes in by_fold),
            f"{on_pairs.reshape(-1, 2).all(1).mean():.1%}",
            pooled(on_triplets, cases, False),
        )
        print("|", " | ".join(cells), "|", flush=True)
    print("\nWith the script's settings, pairs add", pooled(results[True, False], sides, True, results[False, False]))
    findings = np.repeat([pair.finding for pair in pairs], 2)
    for finding in np.unique(findings):
        outcomes = results[True, False][findings == finding]
        print(f"  {finding}: {outcomes.mean():.1%} of {len(outcomes) // 2} pairs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="cxr-align.json or its folder")
    parser.add_argument("--images", type=Path, required=True)
    report(Study(**vars(parser.parse_args())))
