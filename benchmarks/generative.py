"""Measure a generative model's scoring beside the plain loop, which runs the whole model for each image and text.

    python benchmarks/generative.py openi-set --images images --missing-images skip

Both score a random sample of the split's images, each against the distinct texts of its own comparisons, and they take
turns image by image. Times are CPU time on a CPU, and else the clock's. The exit status is 1 if the scores differ.
"""

import argparse
import json
import random
import sys
import time
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cxr_align  # noqa: F401  (makes its builder importable)
from cxr_align.builder.evaluation.data import read_data
from cxr_align.builder.evaluation.models import Settings, find
from cxr_align.builder.loading.options import parse_options

TOLERANCE = 1e-3  # in log-odds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_dir", metavar="DIR", help="a set, whose test split is used")
    parser.add_argument("--images", dest="image_dir", metavar="DIR")
    parser.add_argument("--missing-images", default="error")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="default: %(default)s")
    parser.add_argument("--processor", type=json.loads, default={}, metavar="JSON", help="settings to change")
    parser.add_argument("--sample", type=int, default=5, metavar="N", help="images; default: %(default)s")
    arguments = vars(parser.parse_args())
    name, changes, size = (arguments.pop(key) for key in ("model", "processor", "sample"))

    device, clock = ("cuda", time.perf_counter) if torch.cuda.is_available() else ("cpu", time.process_time)
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32).to(device)
    processor = AutoProcessor.from_pretrained(name, **changes)
    scorer = find((model, processor), Settings(device=None, trust_remote_code=False))()
    question = scorer._question
    texts: dict[str, set[str]] = {}
    for each in read_data("test", parse_options(**arguments)).comparisons:
        texts.setdefault(each.image, set()).update((each.right, each.wrong))

    @torch.no_grad()
    def once(image: Image.Image, text: str) -> float:
        content = [
            {"type": "image", "image": image},
            {"type": "text", "text": scorer.about["prompt"].format(text=text)},
        ]
        how = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
        inputs = processor.apply_chat_template([{"role": "user", "content": content}], **how)
        logits = model(**inputs.to(device), logits_to_keep=1).logits[0, -1]
        return float(logits[question.yes].logsumexp(0) - logits[question.no].logsumexp(0))

    loop = ours = 0.0
    gaps: list[float] = []
    for path in random.Random(0).sample(sorted(texts), size):
        image, own = Image.open(path).convert("RGB"), sorted(texts[path])
        start = clock()
        expected = [once(image, text) for text in own]
        middle = clock()
        scores = scorer.score(scorer.prepared(image), own)
        loop, ours = loop + middle - start, ours + clock() - middle
        gaps += [abs(score - other) for score, other in zip(scores, expected, strict=True)]

    print(f"{name} on {device}, {torch.get_num_threads()} threads; the texts share: {scorer.about['texts_share']}")
    print(f"{size} images, {len(gaps)} texts; the split has {sum(map(len, texts.values())) / len(texts):.1f} an image")
    print(f"loop  {loop:8.1f} s\nours  {ours:8.1f} s, {loop / ours:.1f} times as fast")
    print(f"The scores differ by {max(gaps):.1e} at most.")
    return 0 if max(gaps) < TOLERANCE else 1


if __name__ == "__main__":
    raise SystemExit(main())
