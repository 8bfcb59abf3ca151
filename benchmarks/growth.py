"""Measure how time and memory grow with the number of cases, and with the length of one sentence. Linux only.

    python benchmarks/growth.py

The reports are made up. A set of N cases repeats those that N reports give, under new ids and patients.
"""

import argparse
import csv
import json
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from generate import watched
from made_up_mimic import positive, reports
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import cxr_align  # noqa: E402

LOAD = (
    "import sys, cxr_align, datasets; datasets.disable_progress_bars(); "
    "datasets.load_dataset('cxr_align', sys.argv[1], data_dir=sys.argv[2], cache_dir=sys.argv[3])"
)
CLAUSES = ("small left effusion", "stable mild cardiomegaly", "no pneumothorax or edema", "a 5 mm nodule in rib {}")


def write_reports(path: Path, texts: list[str]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "report"), *enumerate(texts)])
    return path


def filled_set(generated: Path, folder: Path, size: int) -> None:
    cases = json.loads((generated / "cxr-align.json").read_bytes())["custom"].values()
    details = ({"patient_id": str(number // 3), "image": f"{number % 100}.png"} for number in range(size))
    filled = {str(number): case | own for number, (own, case) in enumerate(zip(details, cycle(cases)))}
    folder.mkdir()
    (folder / "cxr-align.json").write_text(json.dumps({"custom": filled}))
    for number in range(100):
        Image.new("L", (8, 8), number).save(folder / f"{number}.png")


def by_cases(folder: Path, size: int) -> dict[str, tuple[float, float]]:
    """Seconds and peak megabytes of each job, each in a fresh process."""
    table = write_reports(folder / "reports.csv", [report.text for report in reports(size)])
    command, own = [sys.executable, "-m", "cxr_align"], folder / "set"
    costs = {"generate": watched([*command, "generate", table, "--out", folder / "generated"])[::2]}
    filled_set(folder / "generated", own, size)
    jobs = {
        "load triplet": [sys.executable, "-c", LOAD, "triplet", own, folder / "cache"],
        "load pairs": [sys.executable, "-c", LOAD, "pairs", own, folder / "cache"],
        "check": [*command, "check", own],
        "export triplet": [*command, "export", own, "--out", folder / "export", "--configs", "triplet"],
    }
    return costs | {name: watched(job)[::2] for name, job in jobs.items()}


def by_length(folder: Path) -> None:
    print(f"\n{'characters in one sentence':28}{'ms':>8}  outcome")
    for turn, length in enumerate((60, 125, 250, 500, 1_000, 19_000, 1_000_000)):
        clauses = (clause.format(f"{turn}{number}") for number, clause in enumerate(cycle(CLAUSES)))
        sentence = ", ".join(islice(clauses, length // 10))[:length].rpartition(",")[0]
        table = write_reports(folder / "long.csv", [sentence, "Small left pleural effusion."])
        start = perf_counter()
        result = cxr_align.generate(table, folder / "long")
        if turn:  # the first builds the lexicon
            print(f"{len(sentence):28,}{(perf_counter() - start) * 1000:8.0f}  {next(iter(result.excluded), 'a case')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=positive, nargs="+", default=[2_000, 20_000, 200_000], metavar="N")
    sizes = parser.parse_args().sizes
    print(f"{'job':16}{'cases':>9}{'s':>8}{'peak MB':>9}{'time over the size before':>27}")
    before: dict[str, tuple[float, float]] = {}
    for size in sizes:
        with TemporaryDirectory() as folder:
            costs = by_cases(Path(folder), size)
        for job, (seconds, peak) in costs.items():
            ratio = f"{seconds / before[job][0]:.1f}" if before else "-"
            print(f"{job:16}{size:9,}{seconds:8.1f}{peak:9,.0f}{ratio:>27}", flush=True)
        before = costs
    with TemporaryDirectory() as folder:
        by_length(Path(folder))


if __name__ == "__main__":
    main()
