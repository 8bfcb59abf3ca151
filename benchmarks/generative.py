"""Hold a generative model's scores to the plain loop, which runs the whole model for each image and text.

    python benchmarks/generative.py IMAGES [--served http://127.0.0.1:8080/v1]

Both score a random sample of the folder's images, each against the same texts, and they take turns image by image.
Times are CPU time on a CPU, and else the clock's. With --served, the same model on that server scores them too. The
exit status is 1 if the scores differ. To serve SmolVLM in one tile, as it is scored here:

    python tests/smollm_gguf.py HuggingFaceTB/SmolVLM-256M-Instruct smol.gguf
    llama-server -m smol.gguf --mmproj smol.mmproj
"""

import argparse
import random
import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cxr_align  # noqa: F401  (makes its builder importable)
from cxr_align.builder.evaluation.models import Settings, find

TOLERANCE, SERVED_TOLERANCE = 1e-3, 0.25  # in log-odds
SIZE = (512, 512)  # one tile, so that no one's way of resizing counts
TEXTS = [f"There is {no}{finding}." for finding in ("cardiomegaly", "pneumothorax", "edema") for no in ("", "no ")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path, metavar="IMAGES", help="a folder of X-rays")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="default: %(default)s")
    parser.add_argument("--served", metavar="URL", help="a server of the same model")
    parser.add_argument("--sample", type=int, default=2, metavar="N", help="images; default: %(default)s")
    arguments = parser.parse_args()

    device, clock = ("cuda", time.perf_counter) if torch.cuda.is_available() else ("cpu", time.process_time)
    model = AutoModelForImageTextToText.from_pretrained(arguments.model, dtype=torch.float32).to(device)
    processor = AutoProcessor.from_pretrained(arguments.model, do_image_splitting=False)
    if arguments.served and "SmolVLM" in arguments.model:  # llama.cpp puts a blank line before its image
        processor.chat_template = processor.chat_template.replace("'<image>'", r"'\n\n<image>'")
    settings = Settings(device=None, trust_remote_code=False, requests=1)
    scorer, served = find((model, processor), settings)(), arguments.served and find(arguments.served, settings)()
    question = scorer._question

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
    expected, scores, served_scores = [], [], []
    for path in random.Random(0).sample(sorted(arguments.images.iterdir()), arguments.sample):
        image = Image.open(path).convert("RGB").resize(SIZE)
        start = clock()
        expected += [once(image, text) for text in TEXTS]
        middle = clock()
        scores += scorer.score(scorer.prepared(image), TEXTS)
        loop, ours = loop + middle - start, ours + clock() - middle
        served_scores += served.score(served.prepared(image), TEXTS) if served else []

    print(f"{arguments.model} on {device}; the texts share: {scorer.about['texts_share']}")
    print(
        f"{arguments.sample} images, {len(TEXTS)} texts each, with scores from {min(scores):.2f} to {max(scores):.2f}"
    )
    gap, served_gap = (np.abs(np.subtract(own or expected, expected)).max() for own in (scores, served_scores))
    print(f"Ours is {loop / ours:.1f} times as fast as the loop, and differs from it by {gap:.1e} at most.")
    if served:
        print(f"The server differs from it by {served_gap:.3f} at most.")
    return 0 if gap < TOLERANCE and served_gap < SERVED_TOLERANCE else 1


if __name__ == "__main__":
    raise SystemExit(main())
