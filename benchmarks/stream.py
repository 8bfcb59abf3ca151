"""Measure how fast images reach a training loop, beside the loop that people write today. Linux only.

    python benchmarks/stream.py --images covid/images
    python benchmarks/stream.py --cases 100000

The images are grey 3056 x 2544 JPEGs of quality 95, as MIMIC's are, made from the large files in the folder named.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import datasets
import numpy as np
from made_up_mimic import positive
from PIL import Image
from torch.utils.data import DataLoader

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import cxr_align  # noqa: E402
from cxr_align.builder.core.cases import Case, with_facts  # noqa: E402
from cxr_align.builder.core.facts import Facts, Presence  # noqa: E402
from cxr_align.builder.files.cases_json import cases_json  # noqa: E402

FULL, SIZE, SMALL = (2544, 3056), 224, (224, 269)
STATEMENTS = (
    "Mild cardiomegaly. Tortuous aorta. Right internal jugular line ends in the mid superior vena cava. "
    "No pneumothorax. No acute osseous abnormality. Granuloma of {} mm."
)
# The share of images that have each finding. Half of the others' reports deny it.
SHARES = {
    "atelectasis": 0.25,
    "cardiomegaly": 0.25,
    "consolidation": 0.06,
    "fracture": 0.03,
    "lung opacity": 0.3,
    "pleural effusion": 0.3,
    "pneumonia": 0.08,
    "pneumothorax": 0.06,
    "pulmonary edema": 0.15,
    "pulmonary nodule": 0.04,
}
FIRST_ROW = """
import json, pathlib, sys, time
import cxr_align, datasets
start = time.process_time()
next(iter(datasets.load_dataset("cxr_align", sys.argv[2], data_dir=sys.argv[1], streaming=True, split="train")))
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(json.dumps([time.process_time() - start, int(peak) * 1024 / 1e6]))
"""


def case(number: int) -> Case:
    """One patient's only case, which gives the most pairs."""
    rest, draw = STATEMENTS.format(number), random.Random(number)
    present = {subject: Presence() for subject, share in SHARES.items() if draw.random() < share}
    denied = frozenset(subject for subject in SHARES if subject not in present and draw.random() < 0.5)
    made = Case(
        id=f"9{number:07x}-00000000-11111111-22222222-33333333",
        source="mimic",
        report=f"{rest} Small left pleural effusion.",
        chosen="Pleural Effusion",
        location="end",
        omitted=rest,
        negation=f"{rest} No effusion.",
        patient_id=str(90_000_000 + number),
        study_id=str(95_000_000 + number),
        view=draw.choice(["AP", "PA"]),
        split="train",
    )
    return with_facts(made, Facts(present, denied))


def write_set(folder: Path, count: int) -> list[str]:
    cases = list(map(case, range(count)))
    folder.mkdir()
    (folder / "cxr-align.json").write_bytes(cases_json(cases))
    return [each.id for each in cases]


def write_images(source: Path, paths: list[Path]) -> None:
    large = [path for path in sorted(source.iterdir()) if min(Image.open(path).size) > 2000]
    if not large:
        raise SystemExit(f"{source} holds no image of over 2,000 pixels a side.")
    for path, original in zip(paths, large, strict=False):
        Image.open(original).convert("L").resize(FULL, Image.Resampling.LANCZOS).save(path, quality=95)
    for path, made in zip(paths[len(large) :], cycle(paths[: len(large)])):
        shutil.copy(made, path)


def plain(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB").resize(SMALL)


def reduced(path: Path) -> Image.Image:
    image = Image.open(path)
    image.draft(None, SMALL)
    image.load()
    return image


def rate(rows: Any, step: Callable[[Any], Image.Image], workers: int, seconds: float) -> float:
    """Images a second over whole epochs. Every path hands over the same thing: a number for each decoded image."""
    loader = DataLoader(
        rows,
        batch_size=8,
        num_workers=workers,
        persistent_workers=True,
        collate_fn=lambda batch: [step(row).getpixel((0, 0)) for row in batch],
        multiprocessing_context="fork",
    )

    def epoch(batches: Iterable[list[object]]) -> int:
        return sum(map(len, batches))

    epoch(islice(loader, workers))  # starts the workers
    images, start = 0, perf_counter()
    while perf_counter() - start < seconds:
        images += epoch(loader)
    return images / (perf_counter() - start)


def throughput(source: Path, folder: Path, count: int, repeats: int) -> None:
    paths = [folder / "set" / f"{name}.jpg" for name in write_set(folder / "set", count)]
    write_images(source, paths)
    options = {"data_dir": folder / "set", "image_size": SIZE, "cache_dir": str(folder / "cache"), "split": "train"}
    cached = datasets.load_dataset("cxr_align", "triplet", **options)
    streamed = datasets.load_dataset("cxr_align", "triplet", streaming=True, **options)
    cxr_align.export(folder / "set", folder / "export", image_size=SIZE, configs=["triplet"])
    export = {"path": str(folder / "export"), "name": "triplet", "split": "train", "cache_dir": str(folder / "cache")}
    theirs = datasets.Dataset.from_dict({"image": list(map(str, paths))}).cast_column("image", datasets.Image())
    ways: dict[str, tuple[Any, Callable[[Any], Image.Image]]] = {
        "the plain loop": (paths, plain),
        "datasets' Image() with a resize": (theirs, lambda row: row["image"].convert("RGB").resize(SMALL)),
        "bare reduced-scale decode": (paths, reduced),
        "streamed from the originals": (streamed, lambda row: row["image"]),
        "later epochs, from the cache": (cached, lambda row: row["image"]),
        "later epochs, from an export": (datasets.load_dataset(**export), lambda row: row["image"]),
        "streamed from an export": (datasets.load_dataset(**export, streaming=True), lambda row: row["image"]),
    }
    rounds = [[[rate(*way, workers, 2) for workers in (1, 2)] for way in ways.values()] for _ in range(repeats)]
    best = np.max(rounds, axis=0)
    megabytes = sum(path.stat().st_size for path in paths) / count / 1e6
    print(f"{count} images of {megabytes:.1f} MB, at {SIZE} px, best of {repeats}. Images/s (times the plain loop)")
    print(f"{'':34}{'1 worker':>18}{'2 workers':>18}{'2 over 1':>10}")
    for name, rates in zip(ways, best, strict=True):
        cells = (f"{own:,.0f} ({own / base:.1f})" for own, base in zip(rates, best[0], strict=True))
        print(f"{name:34}{''.join(f'{cell:>18}' for cell in cells)}{rates[1] / rates[0]:10.2f}")
    errors = [
        np.abs(np.asarray(row["image"], float) - np.asarray(plain(path).convert("L"))).mean()
        for row, path in zip(cached, paths, strict=True)
    ]
    print(f"Grey levels from a full decode and resize: {np.mean(errors):.2f} on average, {max(errors):.2f} at worst.")


def first_row(folder: Path, count: int, repeats: int) -> None:
    Image.new("L", (8, 8)).save(folder / "tiny.jpg")
    tiny = (folder / "tiny.jpg").read_bytes()
    for name in write_set(folder / "set", count):
        (folder / "set" / f"{name}.jpg").write_bytes(tiny)

    def run(config: str) -> Any:
        command = [sys.executable, "-c", FIRST_ROW, str(folder / "set"), config]
        return json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | {"HF_HOME": str(folder / "hf")}))

    configs = ("triplet", "pairs", "swaps")
    best = np.min([list(map(run, configs)) for _ in range(repeats)], axis=0)
    print(f"The first row of {count:,} cases, in a fresh process, best of {repeats}")
    print(f"{'config':10}{'CPU s':>8}{'over triplet':>14}{'peak MB':>10}")
    for config, (seconds, peak) in zip(configs, best, strict=True):
        print(f"{config:10}{seconds:8.1f}{seconds / best[0, 0]:14.2f}{peak:10,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--images", type=Path, metavar="DIR", help="real X-rays from which to make the JPEGs")
    what.add_argument("--cases", type=positive, metavar="N", help="instead, time the first row of so many cases")
    parser.add_argument("--count", type=positive, default=128, metavar="N", help="JPEGs: %(default)s")
    parser.add_argument("--repeats", type=positive, default=3, metavar="N", help="the best counts: %(default)s")
    arguments = parser.parse_args()
    datasets.disable_progress_bars()
    with TemporaryDirectory() as folder:
        if arguments.cases:
            first_row(Path(folder), arguments.cases, arguments.repeats)
        else:
            throughput(arguments.images, Path(folder), arguments.count, arguments.repeats)


if __name__ == "__main__":
    main()
