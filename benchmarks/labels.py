"""Measure `generate` on NIH's table of 112,120 images, beside pandas rewriting that table as JSON Lines. Linux only.

    python benchmarks/labels.py Data_Entry_2017_v2020.csv

It fails if `generate` takes over a minute of processor time, or over 1 GB.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
REWRITE = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_json(sys.argv[2], orient='records', lines=True)"


def cost(*arguments: str | Path) -> tuple[float, float]:
    """The processor seconds and peak megabytes of a fresh Python, its imports included."""
    process = subprocess.Popen([sys.executable, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments[1]} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    table = parser.parse_args().table.resolve()
    with TemporaryDirectory() as folder:
        baseline = cost("-c", REWRITE, table, Path(folder, "rows.jsonl"))
        ours = cost("-m", "cxr_align", "generate", table, "--out", Path(folder, "set"), "--resplit", "80/10/10")
    print(f"{'':10}{'CPU s':>8}{'ratio':>7}{'peak MB':>9}{'ratio':>7}")
    for name, (seconds, peak) in {"pandas": baseline, "generate": ours}.items():
        print(f"{name:10}{seconds:8.1f}{seconds / baseline[0]:7.1f}{peak:9,.0f}{peak / baseline[1]:7.1f}")
    return int(ours[0] > 60 or ours[1] > 1000)


if __name__ == "__main__":
    raise SystemExit(main())
