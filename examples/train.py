"""Train an image-text model on CXR-Align, with the negated reports as hard negatives.

    python examples/train.py    # on the made-up demo
    python examples/train.py --data-dir openi-set --images images --missing-images skip --resplit 80/20 --pairs
    torchrun --nproc-per-node 2 examples/train.py ...

DINOv2 and MiniLM stay frozen, so the stream passes through them once, and small heads train on what comes out.
"""

import argparse
import json
import os
from pathlib import Path

import torch
import torch.distributed as dist
import transformers
from datasets import load_dataset
from datasets.distributed import split_dataset_by_node
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader
from tqdm import tqdm

import cxr_align

VISION, TEXT = "facebook/dinov2-small", "sentence-transformers/all-MiniLM-L6-v2"
PIXELS, WIDTH, BATCH, STEPS = 224, 64, 128, 100
SCALE = 2.0  # of the logits. CLIP's 100 would let the heads learn a few hundred cases by heart.
RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
DEVICE = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu"


def pretrained():
    towers = {"vision_model": VISION, "text_model": TEXT}
    towers = {tower: transformers.AutoModel.from_pretrained(name) for tower, name in towers.items()}
    configs = (tower.config for tower in towers.values())
    config = transformers.VisionTextDualEncoderConfig.from_vision_text_configs(*configs, projection_dim=WIDTH)
    whole = {"size": {"height": PIXELS, "width": PIXELS}, "do_center_crop": False}  # a crop cuts off effusions
    processor = transformers.VisionTextDualEncoderProcessor(
        transformers.AutoImageProcessor.from_pretrained(VISION, **whole),
        transformers.AutoTokenizer.from_pretrained(TEXT),
    )
    return transformers.VisionTextDualEncoderModel(config, **towers).eval().to(DEVICE), processor


@torch.no_grad()
def encode(model, processor, stream, workers=0):
    """The frozen features of every rank's share: images x (image, true text, hard negative) x features."""
    share = split_dataset_by_node(stream, rank=RANK, world_size=RANKS)
    loader = DataLoader(share, batch_size=8, num_workers=workers, collate_fn=cxr_align.Collator(processor))
    shares = [[] for _ in range(RANKS)]
    for batch in tqdm(loader, f"Encoding {stream.config_name}", unit=" batches", disable=RANK > 0 or None):
        output = model(**batch.to(DEVICE))
        true, false = output.text_model_output.last_hidden_state[:, 0].chunk(2)
        shares[RANK].append(torch.stack([output.vision_model_output.pooler_output, true, false], dim=1).cpu())
    if RANKS > 1:  # The ranks first meet here, so their shares may be uneven, or empty.
        dist.all_gather_object(shares, shares[RANK])
    return torch.cat([features for share in shares for features in share])


class Heads(nn.Module):
    def __init__(self, features, scale):
        super().__init__()
        size, self.scale = features.shape[-1], scale
        self.image, self.pooler = nn.Linear(size, WIDTH), nn.Linear(size, size)
        self.text = nn.Linear(size, WIDTH, bias=False)
        # All X-rays look much alike to a general model. Standardised features bring out how they differ.
        self.spreads = [(x.mean(0), x.std(0, correction=0) + 1e-3) for x in self.parts(features)]

    def parts(self, features):
        return features[:, 0], torch.cat([features[:, 1], features[:, 2]])

    def forward(self, features):
        """Like `logits_per_image`: N images x 2N texts, where text i is true of image i and text N + i false."""
        images, texts = ((x - mean) / std for x, (mean, std) in zip(self.parts(features), self.spreads, strict=True))
        return self.scale * F.normalize(self.image(images)) @ F.normalize(self.text(self.pooler(texts).tanh())).T

    @torch.no_grad()
    def copy_into(self, model):
        """Write the heads into the model's own layers, so that it loads with no code of ours."""
        (image_mean, image_std), (text_mean, text_std) = self.spreads
        image, pooler = self.image.weight / image_std, self.pooler.weight / text_std
        model.visual_projection.weight.copy_(image)  # It has no bias, so the layer before it takes that.
        model.vision_model.layernorm.bias += image.pinverse() @ self.image.bias - image_mean
        model.text_model.pooler.dense.load_state_dict({"weight": pooler, "bias": self.pooler.bias - pooler @ text_mean})
        model.text_projection.weight.copy_(self.text.weight)
        model.logit_scale.copy_(torch.tensor(self.scale).log())


def fit(triplets, pairs=None, steps=STEPS, scale=SCALE):
    """Each rank draws batches of its own, and all take the same number of steps."""
    torch.manual_seed(RANK)
    heads = Heads(triplets if pairs is None else torch.cat([triplets, pairs]), scale)
    shared = nn.parallel.DistributedDataParallel(heads) if RANKS > 1 else heads
    optimizer = torch.optim.AdamW(heads.parameters(), lr=1e-3, weight_decay=0.1)
    for _ in range(steps):
        logits = shared(triplets[torch.randperm(len(triplets))[:BATCH]])
        loss = F.cross_entropy(logits, torch.arange(len(logits)))  # against all other texts, the negations among them
        loss.backward()
        if pairs is not None:  # Pairs share their few texts, so an image's only sure negative is its own.
            logits = shared(pairs[torch.randperm(len(pairs))[:BATCH]])
            F.softplus(logits.diagonal(len(logits)) - logits.diagonal()).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return heads


def train(out, pairs, steps, workers, **data):
    if out.exists() and not (out / "training.json").exists() and (out.is_file() or any(out.iterdir())):
        raise cxr_align.CxrAlignError(f"{out} holds something else than a model of this script. Name another --out.")
    configs = ["triplet", "pairs"] if pairs else ["triplet"]
    streams = [load_dataset("cxr_align", c, split="train", streaming=True, image_size=PIXELS, **data) for c in configs]
    model, processor = pretrained()
    features = [encode(model, processor, stream, workers) for stream in streams]
    heads = fit(*features, steps=steps)
    if RANK == 0:
        record = {"images": dict(zip(configs, map(len, features), strict=True)), "steps": steps, "ranks": RANKS}
        out.mkdir(parents=True, exist_ok=True)
        (out / "training.json").write_text(json.dumps(record))
        heads.copy_into(model.cpu())
        model.save_pretrained(out)
        processor.save_pretrained(out)
        print(f"Trained on {record['images']} images. Score it with `cxr-align evaluate --model {out}`.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data-dir", help="cxr-align.json or its folder (default: CXR_ALIGN_DATA, then the demo)")
    parser.add_argument("--images", dest="image_dir", help="the folder of images")
    parser.add_argument("--missing-images", choices=["error", "skip"])
    parser.add_argument("--resplit", help="such as 80/20, for a set that has no train split")
    parser.add_argument("--pairs", action="store_true", help="train on the pairs config too")
    parser.add_argument("--steps", type=int, default=STEPS, help="the default suits a few hundred cases")
    parser.add_argument("--workers", type=int, default=0, help="processes that read images, for each rank")
    parser.add_argument("--out", type=lambda path: Path(path).expanduser(), default="cxr-align-model")
    arguments = vars(parser.parse_args())
    if RANKS > 1:
        dist.init_process_group("gloo")
    try:
        train(**arguments)
    except cxr_align.CxrAlignError as error:
        parser.exit(2, f"{error}\n")
    if RANKS > 1:
        dist.destroy_process_group()
