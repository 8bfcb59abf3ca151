"""How much of a streamed batch's time goes into drawing its hard negatives, and what blind rules make of them.

    python benchmarks/negatives.py openi-set --images openi/images

The set needs --keep-all. Times are CPU times in one pass, from cold caches, and no model runs.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import torch
import transformers
from datasets import load_dataset

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cxr_align
from cxr_align.builder.core.blind import BLIND_RULES
from cxr_align.builder.training.texts import TextMaker


def main(data, images, model, batch_size):
    warnings.simplefilter("ignore", cxr_align.CxrAlignWarning)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    drawing, pairs, texts = [], [], TextMaker.texts

    def timed(*arguments):
        start = time.process_time()
        made = texts(*arguments)
        drawing.append(time.process_time() - start)
        pairs.extend((each.true, each.false) for each in made if each.true != each.false)
        return made

    TextMaker.texts = timed
    how = {"data_dir": data, "image_dir": images, "missing_images": "skip", "resplit": "100/0", "image_size": 224}
    stream = load_dataset("cxr_align", "reports", split="train", streaming=True, **how)
    collate = cxr_align.Collator(transformers.AutoProcessor.from_pretrained(model), aligned=True)
    start = time.process_time()
    rows = sum(len(batch["input_ids"]) for batch in torch.utils.data.DataLoader(stream, batch_size, collate_fn=collate))
    whole = time.process_time() - start
    print(f"{len(pairs):,} of {rows:,} reports got a negative.")
    print(
        f"Drawing: {1000 * sum(drawing) / rows:.2f} of {1000 * whole / rows:.2f} ms a row, {sum(drawing) / whole:.1%}."
    )
    for name, rule in BLIND_RULES.items():
        wins = np.mean([np.sign(rule(true) - rule(false)) / 2 + 0.5 for true, false in pairs])
        print(f"The rule {name} picks the true text in {wins:.1%}, with a tie as half.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="cxr-align.json or its folder")
    parser.add_argument("--images", type=Path, required=True)
    parser.add_argument("--model", default="google/siglip-base-patch16-224", help="whose processor makes the batches")
    parser.add_argument("--batch-size", type=int, default=32)
    main(**vars(parser.parse_args()))
