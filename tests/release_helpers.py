"""Made-up sets that give rows in every config, for the tests of exports and releases."""

import json
import random
import zlib
from pathlib import Path

from PIL import Image

import cxr_align
from cxr_align.builder.core.cases import LabelledReport
from cxr_align.builder.files.reports_file import reports_jsonl
from helpers import dicom_id, patient, study, write_set, write_tables

CONFIGS = ["original", "omitted", "negation", "triplet", "pairs"]
EVERY_CONFIG = [*CONFIGS, "swaps", "swaps_control", "denials", "sides", "reports"]
FULL = {"content": "full", "license": "cc-by-4.0"}


class Fingerprint:
    """Any other pixel or letter gives another score."""

    def score(self, image, texts):
        return [zlib.crc32(image.tobytes() + text.encode()) / 2**32 for text in texts]


def case(n):
    """Even cases have an effusion and odd ones deny it, so they pair. No two reports are the same."""
    chosen, stated, rest, denial = [
        ("Pleural Effusion", "Small left pleural effusion.", "No pneumothorax.", "There is no pleural effusion."),
        ("Cardiomegaly", "Mild cardiomegaly.", "No pleural effusion.", "The heart size is normal."),
    ][n % 2]
    rest += f" The catheter ends {n + 11} mm above the junction."
    texts = {"report": f"{stated} {rest}", "omitted": rest, "negation": f"{rest} {denial}"}
    return texts | {"chosen": chosen, "location": "end"}


def noise(path, n):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.frombytes("L", (40, 48), random.Random(n).randbytes(40 * 48)).save(path)


def clinic(folder="set", count=12, split=None):
    """Short ids and unknown terms. A patient a case, and two cases in turn to each split."""
    cases = {
        f"A{n:04}": case(n)
        | {"patient_id": f"MRN{n:04}", "split": split or ("train", "validation", "test")[n // 2 % 3]}
        for n in range(count)
    }
    for n, name in enumerate(cases):
        noise(Path(folder, f"{name}.png"), n)
    return write_set(folder, cases, "clinic")


def hospital(folder="set", count=12):
    """As `clinic`, with rows in every config. Returns what only its reports.jsonl holds."""
    kinds = [
        ("Pleural Effusion", "Left pleural effusion.", "No right pleural effusion. No pneumothorax."),
        ("Pleural Effusion", "Right pleural effusion.", "No left pleural effusion. No pneumothorax."),
        ("Pneumothorax", "Left pneumothorax.", "No pleural effusion."),
    ]
    cases, reports, secrets = {}, [], []
    for n in range(count):
        (chosen, stated, rest), split = kinds[n % 3], ("train", "test")[n // 3 % 2]
        omitted = rest.split(". ")[-1]
        texts = {"report": f"{stated} {rest}", "omitted": omitted, "negation": f"{omitted} No {chosen.lower()}."}
        cases[f"A{n:04}"] = texts | {"chosen": chosen, "location": "end", "patient_id": f"MRN{n:04}", "split": split}
        normal = f"No pneumothorax. The catheter ends {n + 11} mm above the junction."
        for name, text, patient_id in ((f"A{n:04}", texts["report"], f"MRN{n:04}"), (f"N.{n:04}", normal, f"OK{n:04}")):
            labels = {chosen: 1} if name in cases else {"No Finding": 1, "Pneumothorax": 0}
            reports.append(LabelledReport(name, "hospital", text, labels, f"{name}.png", patient_id, split=split))
            noise(Path(folder, f"{name}.png"), len(reports))
        secrets += [f"N.{n:04}", f"OK{n:04}", normal.split(". ")[1]]
    write_set(folder, cases, "hospital").joinpath("reports.jsonl").write_bytes(reports_jsonl(reports))
    return [secret.encode() for secret in secrets]


def labelled(folder="set", count=48):
    """A generated set, with facts, two views, a kept column, two images a patient, and rows that give no case."""
    reports = [
        "Left pleural effusion. No pneumothorax. No cardiomegaly.",
        "Right pneumothorax. No pleural effusion. No cardiomegaly.",
        "Mild cardiomegaly. No pleural effusion. No pneumothorax.",
        "Emphysema. No pleural effusion. No pneumothorax.",
        "No pleural effusion. No pneumothorax.",
    ]
    rows = [
        {"id": f"A{n}", "patient_id": f"P{n // 2}", "report": reports[n % 5], "view": ("PA", "AP")[n // 24 % 2]}
        | {"Sex": "FM"[n // 2 % 2], "split": "test" if n // 2 % 4 else "train"}
        for n in range(count)
    ]
    cxr_align.generate(rows, folder, keep_all=True, keep_columns=["Sex"])
    for n in range(count):
        noise(Path(folder, f"A{n}.png"), n)


def made_up_mimic(folder="set", count=24, source="mimic"):
    """As published, with MIMIC's tables and the images beside it. Returns all that must stay on the machine."""
    write_set(folder, {dicom_id(n): case(n) for n in range(count)}, source)
    write_tables(folder, count)
    secrets = [str(Path(folder).resolve())]
    for n in range(count):
        noise(Path(folder, f"{dicom_id(n)}.jpg"), n)
        secrets += [dicom_id(n), patient(n), study(n), *case(n)["report"].split(". ")]
    pixels = [path.read_bytes()[600:632] for path in Path(folder).glob("*.jpg")]
    return [secret.encode() for secret in secrets] + pixels


def edit(change, folder="set"):
    """Let `change` alter the set's cases, a dict by id."""
    ((source, cases),) = json.loads(Path(folder, "cxr-align.json").read_text()).items()
    change(cases)
    write_set(folder, cases, source)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def as_pixels(splits):
    """Every row of every split, with each image as its size and pixels."""

    def plain(value):
        return (value.size, value.tobytes()) if isinstance(value, Image.Image) else value

    return {name: [{key: plain(value) for key, value in row.items()} for row in rows] for name, rows in splits.items()}
