"""Measure how fast images reach a training loop, beside the loop that people write today. Linux only.

    python benchmarks/stream.py --images covid/images
    python benchmarks/stream.py --cases 200000

The images are grey 3056 x 2544 JPEGs of quality 95, as MIMIC's are, made from the large files in the folder named.
"""

import argparse
import json
import os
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

FULL, SIZE, SMALL = (2544, 3056), 224, (224, 269)
STATEMENTS = (
    "Mild cardiomegaly. Tortuous aorta. Right internal jugular line ends in the mid superior vena cava. "
    "No pneumothorax. No acute osseous abnormality. Granuloma of {} mm."
)
FIRST_ROW = """
import json, pathlib, sys, time
start = time.perf_counter()
import cxr_align, datasets
imported = time.perf_counter()
next(iter(datasets.load_dataset("cxr_align", "triplet", data_dir=sys.argv[1], streaming=True, split="train")))
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(json.dumps([imported - start, time.perf_counter() - imported, int(peak) * 1024 / 1e6]))
"""


def case(number: int) -> dict[str, str]:
    rest = STATEMENTS.format(number)
    texts = {"report": f"{rest} Small left pleural effusion.", "omitted": rest, "negation": f"{rest} No effusion."}
    details = {"patient_id": str(90_000_000 + number // 3 * 131), "study_id": str(95_000_000 + number), "view": "AP"}
    return texts | details | {"chosen": "Pleural Effusion", "location": "end", "split": "train"}


def write_set(folder: Path, count: int) -> dict[str, dict[str, str]]:
    cases = {f"9{number:07x}-00000000-11111111-22222222-33333333": case(number) for number in range(count)}
    folder.mkdir()
    (folder / "cxr-align.json").write_text(json.dumps({"mimic": cases}, indent=1))
    return cases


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
    print(f"{count:,} cases, in a fresh process, best of {repeats}")
    print(f"{'images':8}{'import s':>10}{'first row s':>13}{'peak RSS MB':>13}{'json.loads s':>14}")
    Image.new("L", (8, 8)).save(folder / "tiny.jpg")
    tiny = (folder / "tiny.jpg").read_bytes()
    for layout, place in (("flat", ""), ("tree", "files/p{patient_id:.2}/p{patient_id}/s{study_id}")):
        for name, fields in write_set(folder / layout, count).items():
            (below := folder / layout / place.format(**fields)).mkdir(parents=True, exist_ok=True)
            (below / f"{name}.jpg").write_bytes(tiny)
        os.sync()
        start = perf_counter()
        json.loads((folder / layout / "cxr-align.json").read_bytes())
        parsing = perf_counter() - start
        command = [sys.executable, "-c", FIRST_ROW, str(folder / layout)]
        environment = os.environ | {"HF_HOME": str(folder / "hf")}
        runs = [json.loads(subprocess.check_output(command, cwd=ROOT, env=environment)) for _ in range(repeats)]
        imports, seconds, peak = np.min(runs, axis=0)
        print(f"{layout:8}{imports:10.1f}{seconds:13.1f}{peak:13,.0f}{parsing:14.1f}", flush=True)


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
