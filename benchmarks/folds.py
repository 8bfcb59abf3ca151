"""Train the model of examples/train.py in four ways, and score each on two folds of patients that it never saw.

    python benchmarks/folds.py openi-set --images openi/images --out folds

The set needs --keep-all. The example's settings were chosen on half of Open-I, so that half is always trained on, and
the folds divide the other. The image features are computed once, and a run that is stopped goes on where it was.
"""

import argparse
import hashlib
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from urllib.request import urlopen

import torch
from datasets import load_dataset

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "examples")]

import train  # noqa: E402

import cxr_align  # noqa: E402
from cxr_align.builder.core.splits import drawn_split  # noqa: E402
from cxr_align.builder.evaluation.report.charts import chart, model_series  # noqa: E402
from cxr_align.builder.evaluation.zero_shot import PROMPTS  # noqa: E402
from cxr_align.builder.files.cases_json import cases_file, cases_json, read_cases  # noqa: E402
from cxr_align.builder.files.reports_file import REPORTS_FILE, read_reports_file  # noqa: E402

FOLDS = range(2)
ARMS = PLAIN, FIXED, FRESH, MIRRORED = ("plain", "fixed negations", "fresh negatives", "fresh, pairs and swaps")
MIRRORED_TASKS = ("pairs", "swaps", "swaps_control")


def is_in(fold, exam):
    is_untuned = hashlib.sha256(exam.id.encode()).digest()[0] % 2 == 1
    return is_untuned and drawn_split(exam, (0.5, 0, 0.5)) == ("train", "test")[fold]


def key_of(image):
    return hashlib.sha256(image.convert("L").tobytes()).digest()


class Plain(torch.nn.Module):
    """CLIP's own loss, on the true texts alone."""

    accepts_loss_kwargs = False

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, pixel_values, input_ids, attention_mask, text=None, labels=None, **_):
        length = attention_mask.sum(1).max()  # `text` and `labels` are named so that Trainer keeps those columns
        return {
            "loss": self.model(input_ids[:, :length], pixel_values, attention_mask[:, :length], return_loss=True).loss
        }


class Scorer:
    """The trained model, with each image's features looked up."""

    def __init__(self, model, processor, features):
        self.model, self.tokenizer, self.features = model.cpu().eval(), processor.tokenizer, features

    @torch.no_grad()
    def encode_images(self, images):
        _, features = self.model.vision_model(torch.stack([self.features[key_of(image)] for image in images]))
        return self.model.visual_projection(features)

    @torch.no_grad()
    def encode_texts(self, texts):
        tokens = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return self.model.text_projection(self.model.text_model(**tokens).pooler_output)


class Probe:
    """What the features can tell with no text model: a ridge regression on each finding's label."""

    def __init__(self, rows, features):
        known = torch.stack([row["pixel_values"] for row in rows])
        labels = torch.tensor([[float(row["labels"][finding] == 1) for finding in PROMPTS] for row in rows])
        self.features, self.spread = features, known.std(0)
        known = (known - known.mean(0)) / self.spread
        self.weights = torch.linalg.solve(known.T @ known + 2000 * torch.eye(known.shape[1]), known.T @ labels)

    def score(self, image, texts):
        scores = (self.features[key_of(image)] / self.spread @ self.weights).tolist()
        by_prompt = dict(zip(PROMPTS.values(), scores, strict=True))
        return [by_prompt.get(text, 0.0) for text in texts]


class Study:
    def __init__(self, data, images, out):
        self.out, self.how = out, {"image_dir": images, "missing_images": "skip"}
        self.cases = read_cases(cases_file(data))
        self.reports = {report.id: report for report in read_reports_file(cases_file(data).with_name(REPORTS_FILE))}
        self.vision, self.processor = train.pretrained()
        stream = load_dataset(
            "cxr_align", "reports", data_dir=data, split="train", streaming=True, resplit="100/0", **self.how
        )
        stream = stream.map(lambda row: {"key": key_of(row["image"])})
        if not (out / "features.pt").exists():
            out.mkdir(parents=True, exist_ok=True)
            rows = train.encode(self.vision, self.processor, stream)
            torch.save({row["key"]: row["pixel_values"] for row in rows}, out / "features.pt")
        self.features = torch.load(out / "features.pt")
        self.rows = [row | {"image": None, "pixel_values": self.features[row["key"]]} for row in stream]

    def written(self, fold):
        """A set in which the fold is the test split."""
        folder = self.out / str(fold) / "set"
        folder.mkdir(parents=True, exist_ok=True)
        marked = [replace(case, split="test" if is_in(fold, case) else "train") for case in self.cases]
        (folder / "cxr-align.json").write_bytes(cases_json(marked))
        return folder

    def outside(self, fold):
        return [row for row in self.rows if not is_in(fold, self.reports[row["id"]])]

    def probed(self, fold):
        probe, out = Probe(self.outside(fold), self.features), self.out / str(fold) / "probe"
        cxr_align.evaluate(probe, data_dir=self.written(fold), tasks=["zero_shot"], out=out, **self.how)
        return out

    def trained(self, arm, fold, data):
        rows = self.outside(fold)
        model = train.untrained(self.vision, self.processor, rows)
        collate = cxr_align.Collator(self.processor, aligned=True, max_statements=train.STATEMENTS)
        if arm == FIXED:
            texts = {case.id: {"original": case.report, "negation": case.negation} for case in self.cases}
            shown = [texts[row["id"]] | {"pixel_values": row["pixel_values"]} for row in rows if row["id"] in texts]
        else:
            shown = train.weighted(rows, train.mirrored(rows, data_dir=data, **self.how) if arm == MIRRORED else [])
        steps = train.STEPS // 4 if arm == FIXED else train.STEPS  # only a quarter of the reports are cases
        module = Plain(model) if arm == PLAIN else cxr_align.with_negatives(model)
        train.fit(module, collate, shown, self.out / "trainer", steps)
        return Scorer(model, self.processor, self.features)

    def scored(self, arm, fold):
        """The folder of the scores."""
        data, out = self.written(fold), self.out / str(fold) / arm
        if not (out / "results.json").exists():
            tasks = [*MIRRORED_TASKS, "zero_shot", "retrieval"]
            cxr_align.evaluate(self.trained(arm, fold, data), name=arm, data_dir=data, tasks=tasks, out=out, **self.how)
        return out


def shown(figures, name, sign=""):
    low, high = (100 * end for end in figures["ci95"])
    return f"{100 * figures[name]:{sign}.1f} ({low:{sign}.1f} to {high:{sign}.1f})"


def report(results):
    sizes = ", ".join(f"{results['models'][PLAIN][task]['n']} images in {task}" for task in MIRRORED_TASKS)
    print(f"\n{sizes}\n\n| % | {' | '.join(ARMS)} |\n{'|---' * (len(ARMS) + 1)}|")
    for task in MIRRORED_TASKS:
        print(f"| `{task}` |", *(shown(results["models"][arm][task], "accuracy") + " |" for arm in ARMS))
    print("| Verdict |", *(f"`{results['verdicts'][arm]['answer']}` |" for arm in ARMS))
    print("| Zero-shot AUC |", *(shown(results["zero_shot"][arm]["macro"], "auc") + " |" for arm in ARMS))
    for k in (1, 5, 10):
        print(
            f"| Recall at {k} |", *(shown(results["retrieval"][arm][f"recall_at_{k}"], "recall") + " |" for arm in ARMS)
        )
    for task in ("pairs", "swaps"):
        leads = (shown(results["differences"][arm][PLAIN][task], "difference", "+") + " |" for arm in ARMS[1:])
        print(f"| Lead over plain, `{task}` | |", *leads)


def main(data, images, out, noise):
    train.NOISE = noise
    warnings.simplefilter("ignore", cxr_align.CxrAlignWarning)  # of missing images and patient ids, for every fold
    study = Study(data, images, out)
    results = cxr_align.compare([study.scored(arm, fold) for fold in FOLDS for arm in ARMS], out / "pooled", pool=True)
    report(results)
    probed = cxr_align.compare([study.probed(fold) for fold in FOLDS], pool=True)["zero_shot"]["model"]
    print(f"\nAUC of a linear probe: {shown(probed['macro'], 'auc')}")
    for finding in probed["macro"]["findings"]:
        model, probe = (shown(each["by_finding"][finding], "auc") for each in (results["zero_shot"][MIRRORED], probed))
        print(f"{finding}: {probe}, and of the last model {model}")
    series = {arm: model_series(arm, index) for index, arm in enumerate(ARMS)}
    groups = {task: [(series[arm], results["models"][arm][task]) for arm in ARMS] for task in MIRRORED_TASKS}
    with urlopen(chart("training", "One model, trained in four ways", groups, "Accuracy").saved) as picture:
        (out / "training.svg").write_bytes(picture.read())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="cxr-align.json or its folder")
    parser.add_argument("--images", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="a folder for features, scores and the plot")
    parser.add_argument("--noise", type=float, default=train.NOISE, help="on the features; each needs its own --out")
    main(**vars(parser.parse_args()))
