"""`demo`, `generate`, `read` and `label`: the commands that start from reports."""

import argparse
from pathlib import Path
from typing import Any

from ..core.errors import count, warn
from ..demo import PICTURE_FILE, demo
from ..generation.generate import Generated, generate
from ..generation.label import label
from ..generation.read_reports import read_reports
from ..text.contrasts import too_few_advice
from .llm import add_llm_options, print_llm_reading
from .shared import Commands, print_counts

_LABELERS = "rules (default), chexbert[:PATH] or a label table"
_WORDS_SHOWN = 30


def add(commands: Commands) -> None:
    command = commands.add_parser("demo", help="generate, load and picture a made-up set, with no data or network")
    command.set_defaults(command=_demo)
    command.add_argument("--out", default="cxr-align-demo", metavar="DIR", help="default: %(default)s")

    command = commands.add_parser("generate", help="make a set from reports, or from a table of image labels")
    command.set_defaults(command=_generate)
    command.add_argument("--out", required=True, metavar="DIR", help="a new folder, or an earlier set to replace")
    command.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    command.add_argument("--templates", default="standard", metavar="SET", help="standard (default), diverse or a file")
    command.add_argument("--keep-all", action="store_true", help="also write every readable report, for training")
    command.add_argument("--resplit", metavar="A/B/C", help="store splits by patient, such as 80/10/10")
    command.add_argument("--workers", type=int, default=1, metavar="N", help="processes; the output is the same")
    command.add_argument("--source", metavar="NAME", help="the set's name in its JSON; default: that of its source")
    command.add_argument("--labeler", default="rules", help=_LABELERS)
    _add_report_options(command)
    command.add_argument("--images", dest="image_dir", metavar="DIR", help="keep only the rows whose image is there")
    command.add_argument("--view-column", metavar="NAME", help="default: view, ViewPosition or the like")
    command.add_argument("--keep-columns", nargs="+", default=(), metavar="NAME", help="for evaluate --by")
    command.add_argument("--metadata", metavar="FILE", help="MIMIC's metadata table; default: the one near REPORTS")

    command = commands.add_parser("read", help="write each report's reading, and name the words that the lexicon lacks")
    command.set_defaults(command=_read)
    command.add_argument("--out", required=True, metavar="FILE", help="JSON Lines; it holds report text")
    _add_report_options(command)

    command = commands.add_parser("label", help="write CheXpert's 14 labels for each report")
    command.set_defaults(command=_label)
    command.add_argument("--out", required=True, metavar="FILE", help="a CSV of id and 1, 0, -1 (uncertain) or empty")
    command.add_argument("--mentions", metavar="FILE", help="a second CSV, with the span of each mention")
    command.add_argument("--labeler", default="rules", help=_LABELERS)
    _add_report_options(command)


def _add_report_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "reports", metavar="REPORTS", help="MIMIC-CXR's zip or folder, Open-I's XML or CSV, or a table"
    )
    command.add_argument("--lexicon", metavar="FILE", help="further phrases for the reader")
    for name, default in (("id", "id"), ("text", "report"), ("image", "image"), ("patient", "patient_id")):
        command.add_argument(f"--{name}-column", metavar="NAME", help=f"default: {default}, or the like")
    command.add_argument("--split", metavar="NAME", help="keep only train, validation or test")
    command.add_argument("--split-table", metavar="FILE", help="MIMIC's split table; default: the one near REPORTS")
    add_llm_options(command)


def _demo(out: str) -> int:
    print("Everything here is made up: invented reports and drawn images, no patient's data.\n")
    result = demo(out)
    _print_generated(result.generated)
    splits = ", ".join(f"{name} {len(rows)}" for name, rows in result.dataset.items())
    print(f'\nload_dataset("cxr_align", "triplet", data_dir={out!r}) gave {splits}. One row:')
    example = next(iter(result.dataset.values()))[0]
    for column in ("chosen", "original", "omitted", "negation"):
        print(f"  {column:9}{example[column]}")
    print(f"\nOpen the picture: {Path(out, PICTURE_FILE)}")
    return 0


def _generate(**options: Any) -> int:
    result = generate(**options)
    _print_generated(result)
    if advice := too_few_advice(result.usable):
        warn(advice)
    return 0


def _read(**options: Any) -> int:
    result = read_reports(**options)
    print(f"Read {count(result.read, 'report')} and wrote the readings to {result.file}")
    share = result.understood / max(result.clauses, 1)
    print(f"Understood {result.understood:,} of {count(result.clauses, 'clause')} ({share:.1%}).")
    print(f"Standardised {count(result.standardised, 'report')}.")
    print_counts("Withheld", result.withheld)
    print_counts("Commonest unknown words (add them with --lexicon)", dict(list(result.unknown.items())[:_WORDS_SHOWN]))
    print_llm_reading(result.llm)
    return 0


def _label(**options: Any) -> int:
    result = label(**options)
    print(f"Read {count(result.read, 'report')} and wrote {count(result.rows, 'row')} to {result.file}")
    print_counts("Positive", result.positive)
    print_llm_reading(result.llm)
    return 0


def _print_generated(result: Generated) -> None:
    is_labels = result.texts_from == "labels"
    read = f"the labels of {count(result.read, 'image')}" if is_labels else count(result.read, "report")
    print(f"Read {read} and wrote {count(result.kept, 'case')} to {result.folder}")
    if result.reports:
        print(f"Wrote {count(result.reports, 'text' if is_labels else 'standardised report')} to reports.jsonl")
    if result.columns:
        print("\nColumns used", *(f"{role:>8}  {name}" for role, name in result.columns.items()), sep="\n")
    print_counts("Chosen findings", result.findings)
    print_counts("With no case (see excluded.csv)" if is_labels else "Left out (see excluded.csv)", result.excluded)
    print_counts("Images that the verdict can use", result.usable)
    print_llm_reading(result.llm)
