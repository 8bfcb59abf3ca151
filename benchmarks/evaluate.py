"""The time and memory that `evaluate` itself takes: all default tasks, with an encoder that costs next to nothing.

    python benchmarks/evaluate.py

The set is made up: every report is distinct, patients have several images, and the facts are as many as a read report
gives. It is scored in a fresh process, at a quarter of its size and whole. The exit status is 1 if 100,000 cases take
over 5 minutes of processor time or 2 GB, or if the whole costs over 6 times the quarter.
"""

import argparse
import os
import subprocess
import sys
import zlib
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cxr_align
from cxr_align.builder.core.cases import Case, with_facts
from cxr_align.builder.core.facts import Facts, Presence
from cxr_align.builder.files.cases_json import FILE_NAME, cases_json
from cxr_align.builder.text.facts import finding_of

SUBJECTS = [
    *("lung opacity", "cardiomegaly", "atelectasis", "pleural effusion", "pulmonary edema", "pneumonia"),
    *("consolidation", "pneumothorax", "pulmonary nodule", "fracture", "pleural thickening"),
    *("cardiomediastinal enlargement", "lung mass", "emphysema", "hernia", "infiltrate", "interstitial opacity"),
    *("lung scarring", "pulmonary fibrosis", "pneumoperitoneum", "pneumomediastinum"),
]
CHOSEN = 12  # so many of the first are among CheXpert's findings
SIDED = ("pleural effusion", "pneumothorax", "atelectasis")


class Trivial:
    def __init__(self) -> None:
        self._vectors = np.random.default_rng(0).normal(size=(2, 1024, 16))

    def _of(self, data: list[bytes]) -> np.ndarray:
        keys = np.array(list(map(zlib.crc32, data)))
        return self._vectors[0, keys % 1024] + self._vectors[1, keys // 1024 % 1024]

    def encode_images(self, images: list[Image.Image]) -> np.ndarray:
        return self._of([image.tobytes() for image in images])

    def encode_texts(self, texts: list[str]) -> np.ndarray:
        return self._of([text.encode() for text in texts])


def made_up_case(number: int, folder: Path) -> Case:
    random, weights = Random(number), [1 / (2 + rank) for rank in range(len(SUBJECTS))]
    [chosen] = random.choices(SUBJECTS[:CHOSEN], weights[:CHOSEN])
    others = sorted(set(random.choices(SUBJECTS, weights, k=random.randrange(3))) - {chosen})
    absent = [subject for subject in SUBJECTS if subject not in (chosen, *others)]
    denied = sorted(set(random.choices(absent[:8], k=3)))
    present = dict.fromkeys((chosen, *others), Presence())
    if chosen in SIDED:
        present[chosen] = Presence(random.choice(("left", "right")), other_side="denied")
    said = [*(f"There is {each}." for each in others), *(f"No {each}." for each in denied), f"Scoliosis of {number}."]
    omitted, image = " ".join(said), f"{number}.png"
    Image.frombytes("L", (8, 8), random.randbytes(64)).save(folder / image)
    texts = f"There is {chosen}. {omitted}", finding_of(chosen), "end", omitted, f"{omitted} There is no {chosen}."
    case = Case(str(number), "made up", *texts, image, str(number // 3), view=random.choice(("PA", "AP")))
    return with_facts(case, Facts(present, frozenset(denied), frozenset(absent).difference(denied)))


def measured(folder: Path, cases: list[Case]) -> tuple[float, float]:
    """Seconds of processor time, and GB at the peak."""
    (folder / FILE_NAME).write_bytes(cases_json(cases))
    child = subprocess.Popen([sys.executable, __file__, "--score", str(folder), str(folder / f"out-{len(cases)}")])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("The run failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=100_000, metavar="N", help="default: %(default)s")
    parser.add_argument("--score", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.score:
        cxr_align.evaluate(Trivial(), data_dir=arguments.score[0], out=arguments.score[1])
        return 0
    with TemporaryDirectory() as name:
        cases = [made_up_case(number, Path(name)) for number in range(arguments.cases)]
        costs = {size: measured(Path(name), cases[:size]) for size in (len(cases) // 4, len(cases))}
    for size, (seconds, memory) in costs.items():
        print(f"{size:8,} cases: {seconds:4.0f} s of processor time, {memory:.2f} GB")
    (quarter, _), (seconds, memory) = costs.values()
    return int(seconds > 300 or memory > 2 or seconds > 6 * quarter)


if __name__ == "__main__":
    raise SystemExit(main())
