"""Train an image-text model that understands "no", from two pretrained towers.

    python examples/train.py    # on the made-up demo
    python examples/train.py --data-dir openi-set --images images --missing-images skip --resplit 70/30
    torchrun --nproc-per-node 2 examples/train.py ...

DINOv2 stays frozen, so each image passes through it once. `Trainer` then trains the text tower and two projections.
"""

import argparse
import itertools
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

VISION, TEXT = "facebook/dinov2-small", "google/bert_uncased_L-2_H-128_A-2"
PIXELS, WIDTH, BATCH, STEPS = 224, 64, 128, 2000
TEXT_RATE, PROJECTION_RATE = 6e-4, 3e-3
SCALE = 8.0  # of the logits. CLIP's 100 would let the model learn a few thousand images by heart.
NOISE = 0.6  # added to the images' features in training, for the same reason
USE_CPU = not torch.cuda.is_available()
HAS_CPU_BF16 = getattr(torch.cpu, "get_capabilities", dict)().get("avx512_bf16", False)
BF16 = HAS_CPU_BF16 if USE_CPU else torch.cuda.is_bf16_supported()  # for DINOv2, where it is quicker


def pretrained():
    whole = {"size": {"height": PIXELS, "width": PIXELS}, "do_center_crop": False}  # a crop cuts off effusions
    images = transformers.AutoImageProcessor.from_pretrained(VISION, **whole)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TEXT, model_max_length=128)
    tower = cxr_align.pooled_tower(transformers.AutoModel.from_pretrained(VISION)).requires_grad_(False)
    text = transformers.AutoModel.from_pretrained(TEXT, attention_probs_dropout_prob=0.0, hidden_dropout_prob=0.0)
    text.embeddings.word_embeddings.requires_grad_(False)  # so words that training lacks stay near those that it has
    torch.nn.init.eye_(text.pooler.dense.weight).data *= 0.3  # BERT's own pooler served another task
    torch.nn.init.zeros_(text.pooler.dense.bias)
    config = transformers.VisionTextDualEncoderConfig.from_vision_text_configs(
        tower.config, text.config, projection_dim=WIDTH
    )
    model = transformers.VisionTextDualEncoderModel(config, tower, text)
    model.logit_scale.requires_grad_(False).copy_(torch.tensor(SCALE).log())
    return model, transformers.VisionTextDualEncoderProcessor(images, tokenizer)


@torch.no_grad()
def features_of(images, model, processor):
    pixels = processor(images=[image.convert("RGB") for image in images], return_tensors="pt")["pixel_values"]
    with torch.autocast(model.device.type, torch.bfloat16, enabled=BF16):
        return model.vision_model.pooled(pixels.to(model.device)).half().cpu()


def encoded(stream, model, processor, workers):
    """The rows of every rank's share, each with its features in place of its image."""
    state, rows = PartialState(cpu=USE_CPU), []
    share = split_dataset_by_node(stream, state.process_index, state.num_processes)
    loader = torch.utils.data.DataLoader(share, batch_size=8, num_workers=workers, collate_fn=list)
    for batch in tqdm(loader, "Encoding", unit=" batches", disable=not state.is_main_process or None):
        features = features_of([row.pop("image") for row in batch], model.to(state.device), processor)
        rows += [row | {"pixel_values": own.clone()} for row, own in zip(batch, features, strict=True)]
    return gather_object(rows)


def prepared(rows, model):
    """With the features cut down to their main components. Most images are normal, so the others count four times."""
    tower = model.vision_model.cpu()
    tower.fit(torch.stack([row["pixel_values"] for row in rows[:10_000]]).float())
    model.visual_projection.register_forward_pre_hook(
        lambda layer, given: given[0] + layer.training * NOISE * torch.randn_like(given[0])
    )
    rows = [row | {"pixel_values": tower.reduced(row["pixel_values"])} for row in rows]
    return rows + 3 * [row for row in rows if row["facts"].startswith("present")]


def short_texts_first(processor, steps):
    """A small text model learns much sooner what "no" means if it starts on single statements."""
    short, any_length = (cxr_align.Collator(processor, aligned=True, max_statements=most) for most in (1, None))
    step = itertools.count()
    return lambda rows: (short if next(step) < 0.3 * steps else any_length)(rows)


def fit(module, collate, rows, out, steps, seed, batch=BATCH):
    projections = [module.visual_projection.weight, module.text_projection.weight]
    groups = [{"params": module.text_model.parameters()}, {"params": projections, "lr": PROJECTION_RATE}]
    optimizer = torch.optim.AdamW(groups, TEXT_RATE, betas=(0.9, 0.98), fused=True)
    how = {"per_device_train_batch_size": batch, "warmup_steps": 20, "save_strategy": "no", "report_to": "none"}
    arguments = transformers.TrainingArguments(out, max_steps=steps, seed=seed, use_cpu=USE_CPU, **how)
    transformers.Trainer(module, arguments, collate, rows, optimizers=(optimizer, None)).train()


def train(out, steps, seed, workers, **data):
    if out.exists() and not (out / "training.json").exists() and (out.is_file() or any(out.iterdir())):
        raise cxr_align.CxrAlignError(f"{out} holds something else than a model of this script. Name another --out.")
    how = {"split": "train", "streaming": True, **data}
    stream = load_dataset("cxr_align", "original", **how)
    with suppress(cxr_align.CxrAlignError):  # only a set that was generated with --keep-all has them
        stream = load_dataset("cxr_align", "reports", **how)
    transformers.set_seed(seed)
    model, processor = pretrained()
    rows = encoded(stream, model, processor, workers)
    fit(cxr_align.with_negatives(model), short_texts_first(processor, steps), prepared(rows, model), out, steps, seed)
    if (state := PartialState()).is_main_process:
        out.mkdir(parents=True, exist_ok=True)
        record = {"images": {stream.config_name: len(rows)}, "steps": steps, "seed": seed, "ranks": state.num_processes}
        (out / "training.json").write_text(json.dumps(record))
        (out / "seen-patients.json").unlink(missing_ok=True)  # an earlier model's
        model.save_pretrained(out)
        processor.save_pretrained(out)
        print(f"Trained on {len(rows):,} images. Score it with `cxr-align evaluate --model {out}`.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data-dir", help="cxr-align.json or its folder (default: CXR_ALIGN_DATA, then the demo)")
    parser.add_argument("--images", dest="image_dir", help="the folder of images")
    parser.add_argument("--missing-images", choices=["error", "skip"])
    parser.add_argument("--resplit", help="such as 70/30, for a set that has no train split")
    parser.add_argument("--steps", type=int, default=STEPS, help="the default suits a few thousand reports")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=0, help="processes that read images, for each rank")
    parser.add_argument("--out", type=lambda path: Path(path).expanduser(), default="cxr-align-model")
    try:
        train(**vars(parser.parse_args()))
    except cxr_align.CxrAlignError as error:
        parser.exit(2, f"{error}\n")
    PartialState().destroy_process_group()
