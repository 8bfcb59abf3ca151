"""Train the model of examples/train.py in three ways, and score it on unseen patients and at another hospital.

    python benchmarks/training.py openi-set openi/images nih-set nih/images --out runs

It prints the table of docs/training.md and draws its picture. Features, models and scores in --out are used again.
"""

import argparse
import hashlib
import json
import sys
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import torch
import transformers
from datasets import load_dataset

import cxr_align
from cxr_align.builder.training import step, wording

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import train

RESPLIT, SEEDS, LEFT_OUT = "70/30", (0, 1, 2), "without"
PLAIN, FIXED, OURS, FEWER = "CLIP's loss", "fixed negations", "ours", f"ours, never '{LEFT_OUT}'"
REPORT_STEPS, REPORT_BATCH = 400, 64  # texts a step, for about ten epochs. The cases are fewer, and get half the steps.
COLOURS = {"sees": "#1f6fb2", "denials": "#d95f02", "swaps": "#5e3c99"}


class Features:
    """Each image passes through DINOv2 once, for all models."""

    def __init__(self, file):
        self.file, self.known = file, torch.load(file) if file.exists() else {}
        self.model, self.processor = train.pretrained()

    def of(self, images):
        keys = [hashlib.sha256(image.convert("L").tobytes()).hexdigest() for image in images]
        for key, image in zip(keys, images, strict=True):
            if key not in self.known:
                self.known[key] = train.features_of([image], self.model, self.processor)[0]
        return torch.stack([self.known[key] for key in keys])

    def rows(self, config, **data):
        rows = load_dataset("cxr_align", config, split="train", streaming=True, **data)
        return [row | {"image": None, "pixel_values": self.of([row["image"]])[0]} for row in rows]


class Scorer:
    def __init__(self, model, features):
        self.model, self.features = model.eval().requires_grad_(False), features

    def encode_images(self, images):
        vectors = self.model.get_image_features(self.model.vision_model.reduced(self.features.of(images)))
        return torch.nn.functional.normalize(vectors.pooler_output)

    def encode_texts(self, texts):
        tokens = self.features.processor.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return torch.nn.functional.normalize(self.model.get_text_features(**tokens).pooler_output)


class ClipLoss(torch.nn.Module):
    """Each image picks its own report from the batch, and each report its image."""

    def __init__(self, model):
        super().__init__()
        self.model, self.text_model = model, model.text_model
        self.visual_projection, self.text_projection = model.visual_projection, model.text_projection

    def forward(self, pixel_values, text=None, tokens=None):
        images = torch.nn.functional.normalize(self.model.get_image_features(pixel_values).pooler_output)
        logits, own = train.SCALE * images @ step.text_vectors(self.model, tokens).T, torch.arange(len(images))
        return {"loss": sum(torch.nn.functional.cross_entropy(each, own) for each in (logits, logits.T)) / 2}


def trained(arm, seed, reports, cases, out):
    transformers.set_seed(seed)
    model, processor = train.pretrained()
    rows = train.prepared(reports, model)

    def whole_reports(batch):
        tokens = processor.tokenizer([row["text"] for row in batch], padding=True, truncation=True, return_tensors="pt")
        return {"pixel_values": torch.stack([row["pixel_values"] for row in batch]), "tokens": dict(tokens)}

    if arm == PLAIN:
        train.fit(ClipLoss(model), whole_reports, rows, out, REPORT_STEPS, seed, REPORT_BATCH)
    elif arm == FIXED:
        rows = [row | {"pixel_values": model.vision_model.reduced(row["pixel_values"])} for row in cases]
        collate = cxr_align.Collator(processor, aligned=True)
        train.fit(cxr_align.with_negatives(model), collate, rows, out, REPORT_STEPS // 2, seed, REPORT_BATCH // 2)
    else:
        families = {name: own for name, own in wording.FAMILIES.items() if arm == OURS or name != LEFT_OUT}
        with patch.dict(wording.FAMILIES, families, clear=True):
            collate = train.short_texts_first(processor, train.STEPS)
            train.fit(cxr_align.with_negatives(model), collate, rows, out, train.STEPS, seed)
    return model


def named(arm, seed):
    return arm if seed == 0 else f"{arm}, seed {seed}"


def shown(figures, key="value", scale=100, digits=0):
    """The mean over the seeds, and the widest reach of their intervals."""
    if None in figures or any(each[key] is None for each in figures):
        return "none"
    low, high = min(each["ci95"][0] for each in figures), max(each["ci95"][1] for each in figures)
    middle, low, high = (f"{scale * value:.{digits}f}" for value in (mean(each[key] for each in figures), low, high))
    return f"{middle} ({low} to {high})"


def table(sites):
    for site, results in sites.items():
        flip = results["flip"]
        print(f"| **{site}**, {flip[OURS]['images']} images | {PLAIN} | {FIXED} | {OURS} |")
        rows = {}
        for arm in (PLAIN, FIXED, OURS):
            names = [named(arm, seed) for seed in SEEDS]
            cells = {"Verdict": ", ".join(f"`{results['verdicts'][name]['answer']}`" for name in names)}
            cells |= {f"`{key}`": shown([flip[name][key] for name in names]) for key in COLOURS}
            cells["`denials`, held-out frames"] = shown([flip[name]["held_out"]["denials"] for name in names])
            cells["Index"] = shown([flip[name]["index"] for name in names], scale=1, digits=2)
            cells["Zero-shot AUC"] = shown([results["zero_shot"][name]["macro"] for name in names], "auc")
            leads = [results["differences"].get(named(arm, seed), {}).get(named(PLAIN, seed), {}) for seed in SEEDS]
            cells["Lead in index"] = shown([lead.get("index") for lead in leads], "difference", 1, 2)
            cells["Lead in AUC"] = shown([lead.get("zero_shot") for lead in leads], "difference")
            for label, cell in cells.items():
                rows.setdefault(label, []).append(cell)
        for label, cells in rows.items():
            print(f"| {label} | {' | '.join(cells)} |")
        family = {key: shown([flip[FEWER]["by_phrasing"][LEFT_OUT][key]]) for key in COLOURS}
        print(f"{FEWER}: `{results['verdicts'][FEWER]['answer']}`, and in that family {family}\n")


def picture(sites):
    """A dot for each seed."""
    parts = ['<rect width="720" height="230" fill="white"/>']
    for column, (site, results) in enumerate(sites.items()):
        left = 130 + 300 * column
        parts.append(f'<text x="{left + 130}" y="20" text-anchor="middle" font-weight="bold">{site}</text>')
        for tick in range(20, 91, 10):
            x, line = left + 3.7 * (tick - 20), 'stroke="#444" stroke-dasharray="4"' if tick == 50 else 'stroke="#ddd"'
            parts.append(f'<path d="M{x} 30V180" {line}/><text x="{x}" y="195" text-anchor="middle">{tick}</text>')
        for row, arm in enumerate((PLAIN, FIXED, OURS)):
            parts.append(f'<text x="115" y="{59 + 50 * row}" text-anchor="end">{arm}</text>' * (column == 0))
            for line, (key, colour) in enumerate(COLOURS.items()):
                for seed in SEEDS:
                    x, y = (
                        left + 370 * (results["flip"][named(arm, seed)][key]["value"] - 0.2),
                        44 + 50 * row + 11 * line,
                    )
                    parts.append(f'<circle cx="{x:.1f}" cy="{y}" r="4" fill="{colour}" opacity="0.7"/>')
    key = " ".join(f'<tspan fill="{colour}">● {name}</tspan>' for name, colour in COLOURS.items())
    parts.append(f'<text x="130" y="220">{key} in %. A dot is a seed. Dashed: guessing.</text>')
    start = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 230" font-family="sans-serif" font-size="13">'
    return "\n".join([start, *filter(None, parts), "</svg>\n"])


def main(data_dir, images, other_dir, other_images, out):
    out.mkdir(parents=True, exist_ok=True)
    features, scorers = Features(out / "features.pt"), {}
    home = {"data_dir": data_dir, "image_dir": images, "missing_images": "skip", "resplit": RESPLIT}
    reports, cases = features.rows("reports", **home), features.rows("triplet", **home)
    torch.save(features.known, features.file)
    for arm, seed in [(arm, seed) for seed in SEEDS for arm in (OURS, PLAIN, FIXED)] + [(FEWER, 0)]:
        if not (folder := out / named(arm, seed)).exists():
            trained(arm, seed, reports, cases, out).save_pretrained(folder)
        scorers[named(arm, seed)] = Scorer(transformers.AutoModel.from_pretrained(folder), features)
    sites = {"Unseen Open-I": home, "NIH": {"data_dir": other_dir, "image_dir": other_images}}
    for site, data in sites.items():
        if not (out / site / "results.json").exists():
            cxr_align.evaluate(scorers, tasks=["flip", "zero_shot"], batch_size=256, out=out / site, **data)
    results = {site: json.loads((out / site / "results.json").read_text()) for site in sites}
    table(results)
    (out / "training.svg").write_text(picture(results), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data_dir", "images", "other_dir", "other_images"):
        parser.add_argument(name)
    parser.add_argument("--out", type=Path, required=True)
    main(**vars(parser.parse_args()))
