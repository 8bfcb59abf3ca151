"""Measure the speed of `generate` beside medspaCy, and its time and memory at the size of MIMIC-CXR. Linux only.

    python benchmarks/generate.py --medspacy-python PATH --openi indiana_reports.csv
    python benchmarks/generate.py --full

medspaCy only labels, and gets only the findings and impression. Our pipeline gets the whole report and writes a set.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from made_up_mimic import ARCHIVE, FULL_SIZE, describe, positive, reports

HERE = Path(__file__).resolve().parent
SAMPLE_SECONDS = 0.25
PSS_EVERY = 8  # samples. Reading PSS walks a process's pages, which takes time from the workers


@dataclass(frozen=True)
class Timing:
    name: str
    reports: int
    set_up: float
    seconds: float

    @property
    def rate(self) -> float:
        return self.reports / self.seconds


def openi_reports(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        texts = (f"{row['findings']}\n\n{row['impression']}".strip() for row in csv.DictReader(file))
        return list(dict.fromkeys(filter(None, texts)))


def timed(python: str, script: str, texts: Iterable[str]) -> Timing:
    """One run in a fresh process, so that no cache is warm, held to one core."""
    with TemporaryDirectory() as folder:
        table = Path(folder, "reports.csv")
        with table.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "report"), *enumerate(texts, 90_000_000)])
        output = subprocess.check_output(
            [python, HERE / script, table, Path(folder, "out")],
            preexec_fn=lambda: os.sched_setaffinity(0, {max(os.sched_getaffinity(0))}),
        )
    return Timing(**json.loads(output.splitlines()[-1]))


def compare(workload: str, ours: Sequence[str], theirs: Sequence[str], medspacy: str | None, repeats: int) -> None:
    tools = [(medspacy, "medspacy_labels.py", theirs)] if medspacy else []
    tools.append((sys.executable, "our_cases.py", ours))
    rounds = [[timed(*tool) for tool in tools] for _ in range(repeats)]  # in turns, so that both meet the same load
    best = [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]
    for run in best:
        ratio = f"{run.rate / best[0].rate:.1f}" if medspacy else "-"
        print(f"{workload:10}{run.name:28}{run.reports:8,}{run.set_up:10.1f}{run.rate:11,.0f}{ratio:>7}", flush=True)


def process_tree(pid: int) -> list[int]:
    children = [child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]
    return [pid, *(descendant for child in children for descendant in process_tree(int(child)))]


def megabytes(pid: int, file: str, field: str) -> float:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / 1e6


def watched(command: Sequence[str | Path]) -> tuple[float, float, float]:
    """Wall seconds, the highest sampled PSS of the whole process tree, and the sum of each process's peak RSS."""
    pss, rss, samples = 0.0, dict[int, float](), count()
    start = perf_counter()
    with subprocess.Popen(command, cwd=HERE.parent, stdout=subprocess.DEVNULL) as process:
        while process.returncode is None:
            with suppress(FileNotFoundError, ProcessLookupError):  # a process ended while it was read
                tree = process_tree(process.pid)
                if next(samples) % PSS_EVERY == 0:
                    pss = max(pss, sum(megabytes(pid, "smaps_rollup", "Pss") for pid in tree))
                rss |= {pid: max(rss.get(pid, 0), megabytes(pid, "status", "VmHWM")) for pid in tree}
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return perf_counter() - start, pss, sum(rss.values())


def scale(source: Path, folder: Path) -> bool:
    """Print the whole command's cost with one worker and with two, and return whether they wrote the same bytes."""
    print(f"{'workers':>7}{'wall s':>9}{'CPU s':>8}{'peak PSS MB':>13}{'sum of peak RSS MB':>20}", flush=True)
    times, digests = [], []
    for workers in ("1", "2"):
        out = folder / f"set-{workers}"
        command = [sys.executable, "-m", "cxr_align", "generate", str(source), "--out", str(out), "--workers", workers]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds, pss, rss = watched(command)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"{workers:>7}{seconds:9.1f}{cpu:8.1f}{pss:13,.0f}{rss:20,.0f}", flush=True)
        times.append(seconds)
        digests.append({file.name: sha256(file.read_bytes()).digest() for file in out.iterdir()})
    same = digests[0] == digests[1]
    print(f"Two workers are {times[0] / times[1]:.2f} times as fast. The bytes {'are the same' if same else 'DIFFER'}.")
    print("Both figures of memory cover the process tree. PSS counts a shared page once, RSS once for each process.")
    return same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--medspacy-python", metavar="PATH", help="a Python with medspacy==1.3.1; without it, no ratio")
    parser.add_argument("--openi", type=Path, metavar="CSV", help="Open-I's indiana_reports.csv")
    parser.add_argument("--reports", type=positive, metavar="N", help=f"made-up ones: 10,000, or {FULL_SIZE:,} in full")
    parser.add_argument("--sample", type=positive, default=1000, metavar="N", help="of those for medspaCy: %(default)s")
    parser.add_argument("--repeats", type=positive, default=3, metavar="N", help="the best counts: %(default)s")
    parser.add_argument("--full", action="store_true", help="instead, run the command on the zip with 1 and 2 workers")
    parser.add_argument("--source", type=Path, metavar="ZIP", help="reports for --full that are already written")
    arguments = parser.parse_args()
    if arguments.source and not arguments.full:
        parser.error("--source needs --full")

    if arguments.full:
        with TemporaryDirectory() as folder:
            if not arguments.source:  # written by another process, which gives its memory back
                studies = str(arguments.reports or FULL_SIZE)
                subprocess.run([sys.executable, HERE / "made_up_mimic.py", folder, "--studies", studies], check=True)
            return 0 if scale((arguments.source or Path(folder, ARCHIVE)).resolve(), Path(folder)) else 1

    made = list(reports(arguments.reports or 10_000))
    print(describe(made))
    print(f"One core, best of {arguments.repeats}. Imports and set-up are not in the rate.\n")
    print(f"{'workload':10}{'tool':28}{'reports':>8}{'set-up s':>10}{'reports/s':>11}{'ratio':>7}", flush=True)
    if arguments.openi:
        texts = openi_reports(arguments.openi)
        compare("Open-I", texts, texts, arguments.medspacy_python, arguments.repeats)
    sample = [" ".join(report.sentences) for report in made[: arguments.sample]]
    compare("made-up", [report.text for report in made], sample, arguments.medspacy_python, arguments.repeats)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
