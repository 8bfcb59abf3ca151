"""Measure `evaluate` beside a loop that calls the model once for each case and task, and compare their scores.

    python benchmarks/evaluate.py openi-set --images images --missing-images skip

`evaluate` does the whole split and writes its files. The loop does a random sample of the same comparisons, half
before and half after, and its median call is scaled up, so that a burst of other work can't flatter the ratio.
Neither time includes loading the model. The exit status is 1 if the scores differ.
"""

import argparse
import csv
import random
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import torch
from PIL import Image
from transformers import AutoProcessor

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cxr_align
from cxr_align.builder.evaluation.data import read_data
from cxr_align.builder.evaluation.models import Settings, find
from cxr_align.builder.loading.options import parse_options

TOLERANCE = 1e-3  # in logits


class Stopwatch:
    """The time spent in the forward passes of some modules."""

    def __init__(self, *modules: torch.nn.Module) -> None:
        self.seconds = 0.0
        for module in modules:
            module.register_forward_pre_hook(lambda *_: self._add(-1))
            module.register_forward_hook(lambda *_: self._add(1))

    def _add(self, sign: int) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.seconds += sign * perf_counter()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_dir", metavar="DIR", help="a set, whose test split is used")
    parser.add_argument("--images", dest="image_dir", metavar="DIR")
    parser.add_argument("--missing-images", default="error")
    parser.add_argument("--resplit", metavar="50/50", help="for a shorter run")
    parser.add_argument("--model", default="google/siglip-base-patch16-224", help="default: %(default)s")
    parser.add_argument("--sample", type=int, default=120, metavar="N", help="for the loop; default: %(default)s")
    arguments = vars(parser.parse_args())
    name, size = arguments.pop("model"), arguments.pop("sample")

    scorer = find(name, Settings(device=None, trust_remote_code=False))()
    model, processor = scorer._run.model, AutoProcessor.from_pretrained(name)
    text: dict[str, Any] = {"padding": scorer.about["padding"], "max_length": scorer.about["token_limit"]}
    comparisons = read_data("test", parse_options(**arguments)).comparisons
    tasks = list(dict.fromkeys(each.about.task for each in comparisons))  # those with two texts an image
    sample = random.Random(0).sample(range(len(comparisons)), min(size, len(comparisons)))

    calls: list[float] = []

    @torch.inference_mode()
    def once(index: int) -> list[float]:
        each, start = comparisons[index], perf_counter()
        image = Image.open(each.image).convert("RGB")
        texts = [text.lower() if scorer.about["lower_case"] else text for text in (each.right, each.wrong)]
        inputs = processor(text=texts, images=image, truncation=True, return_tensors="pt", **text)
        logits = model(**inputs.to(model.device)).logits_per_image[0].tolist()
        calls.append(perf_counter() - start)
        return list(logits)

    expected = list(map(once, sample[: len(sample) // 2]))
    inside = Stopwatch(model.vision_model, model.text_model)
    with TemporaryDirectory() as folder:
        start = perf_counter()
        results = cxr_align.evaluate(scorer, out=folder, tasks=tasks, **arguments)
        ours = perf_counter() - start
        share = inside.seconds / ours
        with Path(folder, "scores.csv").open(newline="", encoding="utf-8") as file:
            scores = [[float(row["right:model"]), float(row["wrong:model"])] for row in csv.DictReader(file)]
    expected += map(once, sample[len(sample) // 2 :])
    loop = median(calls) * len(comparisons)
    gap = (torch.tensor(scores)[sample] - torch.tensor(expected)).abs().max().item()

    print(f"{name} on {model.device}, {torch.get_num_threads()} threads")
    print(f"{results['meta']['cases']:,} cases, {len(comparisons):,} comparisons")
    print(f"loop      {loop:8.1f} s, scaled from {len(sample):,} comparisons")
    print(f"evaluate  {ours:8.1f} s, {loop / ours:.1f} times as fast, {share:.1%} inside the model")
    print(f"The scores differ by {gap:.1e} at most.")
    return 0 if gap < TOLERANCE else 1


if __name__ == "__main__":
    raise SystemExit(main())
