"""Train an image-text model on all reports, each with a fresh hard negative whenever it is drawn.

    python examples/train.py    # on the made-up demo
    python examples/train.py --data-dir openi-set --images images --missing-images skip --resplit 80/20 --pairs
    torchrun --nproc-per-node 2 examples/train.py ...

DINOv2 stays frozen, so each image passes through it once. `Trainer` then trains the projections and a small text model.
"""

import argparse
import json
from contextlib import suppress
from pathlib import Path

import torch
import transformers
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import load_dataset
from datasets.distributed import split_dataset_by_node
from tqdm import tqdm

import cxr_align

VISION, WORDS = "facebook/dinov2-small", "sentence-transformers/all-mpnet-base-v2"  # of the second, just the tokenizer
PIXELS, WIDTH, BATCH, STEPS, STATEMENTS = 224, 32, 64, 400, 3
SCALE = 5.0  # of the logits. CLIP's 100 would let the model learn a few thousand reports by heart.
NOISE = 0.5  # added to the images' features in training, in standard deviations, for the same reason
USE_CPU = not torch.cuda.is_available()


def pretrained():
    whole = {"size": {"height": PIXELS, "width": PIXELS}, "do_center_crop": False}  # a crop cuts off effusions
    images = transformers.AutoImageProcessor.from_pretrained(VISION, **whole)
    processor = transformers.VisionTextDualEncoderProcessor(images, transformers.AutoTokenizer.from_pretrained(WORDS))
    return transformers.AutoModel.from_pretrained(VISION), processor


@torch.no_grad()
def encode(vision, processor, stream, workers=0):
    """The rows of every rank's share, each with DINOv2's features in place of its image."""
    state, rows = PartialState(cpu=USE_CPU), []
    share = split_dataset_by_node(stream, state.process_index, state.num_processes)
    loader = torch.utils.data.DataLoader(share, batch_size=8, num_workers=workers, collate_fn=list)
    for batch in tqdm(loader, "Encoding", unit=" batches", disable=not state.is_main_process or None):
        pixels = processor(images=[row.pop("image").convert("RGB") for row in batch], return_tensors="pt")
        features = vision.to(state.device)(**pixels.to(state.device)).pooler_output.cpu()
        rows += [row | {"pixel_values": own.clone()} for row, own in zip(batch, features, strict=True)]
    return gather_object(rows)


def mirrored(rows, **data):
    """The train split's `pairs` and `swaps`, with the features of `rows`. They are worded as the test's are."""
    features, found, sides = {row["id"]: row["pixel_values"] for row in rows}, [], ("present", "absent")
    for config in ("pairs", "swaps"):
        with suppress(cxr_align.CxrAlignError):  # a small set may have none
            stream = load_dataset("cxr_align", config, split="train", streaming=True, **data)
            found += stream.select_columns([f"{column}_{side}" for column in ("id", "text") for side in sides])
    return [pair | {f"pixel_values_{side}": features[pair[f"id_{side}"]] for side in sides} for pair in found]


def abnormal(rows):
    return [row for row in rows if "labels" not in row or row["labels"]["No Finding"] != 1] or rows


def weighted(rows, pairs):
    """Most reports are normal, and would teach that a finding is never there."""
    return rows + 2 * abnormal(rows) + 2 * pairs


class Features(torch.nn.Module):
    """Stands in for DINOv2 in training. All X-rays look alike to it, so their features are standardised."""

    def __init__(self, rows):
        super().__init__()
        features = torch.stack([row["pixel_values"] for row in rows])
        self.mean, self.spread = features.mean(0), features.std(0, correction=0) + 1e-3

    def forward(self, pixel_values, **_):
        features = (pixel_values - self.mean.to(pixel_values)) / self.spread.to(pixel_values)
        return None, features + self.training * NOISE * torch.randn_like(features)

    @torch.no_grad()
    def folded_into(self, vision):
        """DINOv2's last layer takes over the standardising, so that the saved model needs no code of ours."""
        vision.cpu().layernorm.weight /= self.spread
        vision.layernorm.bias.sub_(self.mean).div_(self.spread)
        return vision


def untrained(vision, processor, rows):
    transformers.set_seed(0)
    size = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_hidden_layers": 2, "num_attention_heads": 4}
    dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    config = transformers.MPNetConfig(vocab_size=len(processor.tokenizer), initializer_range=0.1, **size, **dropout)
    text = transformers.MPNetModel(config)
    # Two heads start out looking at nearby words, which ties a "no" to its finding. Absolute places don't matter.
    text.encoder.relative_attention_bias.weight.data = -(torch.arange(32.0) % 16)[:, None] * torch.tensor(
        [1, 0.5, 0, 0]
    )
    text.embeddings.position_embeddings.weight.requires_grad_(False).zero_()
    config = transformers.VisionTextDualEncoderConfig.from_vision_text_configs(
        vision.config, config, projection_dim=WIDTH
    )
    model = transformers.VisionTextDualEncoderModel(config, vision, text)
    model.logit_scale.requires_grad_(False).copy_(torch.tensor(SCALE).log())
    model.vision_model = Features(abnormal(rows))
    return model


def fit(module, collate, rows, out, steps=STEPS):
    how = {"learning_rate": 3e-3, "warmup_steps": 20, "per_device_train_batch_size": BATCH, "save_strategy": "no"}
    arguments = transformers.TrainingArguments(out, max_steps=steps, use_cpu=USE_CPU, report_to="none", **how)
    transformers.Trainer(module, arguments, collate, rows).train()


def train(out, pairs, steps, workers, **data):
    if out.exists() and not (out / "training.json").exists() and (out.is_file() or any(out.iterdir())):
        raise cxr_align.CxrAlignError(f"{out} holds something else than a model of this script. Name another --out.")
    how = {"split": "train", "streaming": True, "image_size": PIXELS, **data}
    stream = load_dataset("cxr_align", "triplet", **how)
    with suppress(cxr_align.CxrAlignError):  # only a set that was generated with --keep-all has them
        stream = load_dataset("cxr_align", "reports", **how)
    print(f"Training on {stream.config_name}.")
    vision, processor = pretrained()
    rows = encode(vision, processor, stream, workers)
    extra = mirrored(rows, **data) if pairs else []
    model = untrained(vision, processor, rows)
    collate = cxr_align.Collator(processor, aligned=True, max_statements=STATEMENTS)
    fit(cxr_align.with_negatives(model), collate, weighted(rows, extra), out, steps)
    if (state := PartialState()).is_main_process:
        images = {stream.config_name: len(rows)} | ({"pairs": 2 * len(extra)} if pairs else {})
        out.mkdir(parents=True, exist_ok=True)
        (out / "training.json").write_text(json.dumps({"images": images, "steps": steps, "ranks": state.num_processes}))
        model.vision_model = model.vision_model.folded_into(vision)
        model.cpu().save_pretrained(out)
        processor.save_pretrained(out)
        (out / "seen-patients.json").unlink(missing_ok=True)  # an earlier model's
        cxr_align.record_patients(out, rows)
        print(f"Trained on {images} images. Score it with `cxr-align evaluate --model {out}`.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data-dir", help="cxr-align.json or its folder (default: CXR_ALIGN_DATA, then the demo)")
    parser.add_argument("--images", dest="image_dir", help="the folder of images")
    parser.add_argument("--missing-images", choices=["error", "skip"])
    parser.add_argument("--resplit", help="such as 80/20, for a set that has no train split")
    parser.add_argument("--pairs", action="store_true", help="train on the pairs and swaps configs too")
    parser.add_argument("--steps", type=int, default=STEPS, help="the default suits a few thousand reports")
    parser.add_argument("--workers", type=int, default=0, help="processes that read images, for each rank")
    parser.add_argument("--out", type=lambda path: Path(path).expanduser(), default="cxr-align-model")
    try:
        train(**vars(parser.parse_args()))
    except cxr_align.CxrAlignError as error:
        parser.exit(2, f"{error}\n")
    PartialState().destroy_process_group()
