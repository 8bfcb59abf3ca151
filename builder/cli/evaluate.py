"""`evaluate`: scores models, and prints a short table."""

import os
import textwrap
from pathlib import Path
from typing import Any

from ..core.errors import CxrAlignError
from ..evaluation.results import Results
from ..evaluation.run import REPORT_FILE, evaluate
from ..evaluation.wording import heading, main_table, model_differences
from .shared import Commands, add_set_options


def add(commands: Commands) -> None:
    command = commands.add_parser("evaluate", help="score image-text models, beside rules that never see the image")
    command.set_defaults(command=_evaluate)
    add_set_options(command)
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    kinds = "a transformers model's Hub name or folder, hf-hub:ORG/NAME, open_clip:ARCHITECTURE:WEIGHTS or MODULE:NAME"
    command.add_argument("--model", dest="models", required=True, metavar="NAME", help=kinds, **several)
    command.add_argument("--name", dest="names", metavar="LABEL", help="what the results call each model", **several)
    command.add_argument("--out", required=True, metavar="DIR", help="a new folder, or a run to resume or replace")
    command.add_argument("--split", default="test", metavar="NAME", help="default: %(default)s")
    command.add_argument("--image-size", type=int, metavar="N", help="shrink images first; default: untouched")
    command.add_argument("--batch-size", type=int, default=32, metavar="N", help="default: %(default)s")
    command.add_argument("--device", metavar="NAME", help="such as cpu or cuda:1; default: a GPU where there is one")
    command.add_argument(
        "--worst", type=int, default=0, metavar="N", help="put each task's N worst texts and images in the report"
    )
    command.add_argument("--trust-remote-code", action="store_true", help="let a model run code of its own")


def _evaluate(models: list[str], names: list[str] | None, out: str, **options: Any) -> int:
    names = names or models
    if len(set(names)) != len(models) or len(names) != len(models):
        raise CxrAlignError("Each --model needs a name of its own. Give it once, or give one --name for each.")
    results = evaluate(dict(zip(names, models, strict=True)), out=out, **options)
    if os.environ.get("RANK", "0") == "0":  # under torchrun, one process speaks for all
        _print(results)
        print(f"\nOpen {Path(out, REPORT_FILE)} for charts, and for each finding, location and template family.")
    return 0


def _print(results: Results) -> None:
    print(f"{heading(results)}. A tie is never a win.\n")
    rows = main_table(results) + model_differences(results)
    for name, tasks in results["models"].items():
        own = f"{name}, " if len(results["models"]) > 1 else ""
        rows.append([f"{own}ties", *(f"{task['ties']:,} of {task['n']:,}" for task in tasks.values())])
        if cut := [f"{t['truncated']['texts']:,} of {2 * t['n']:,}" for t in tasks.values() if t["truncated"]]:
            rows.append([f"{own}texts cut", *cut])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    for verdict in results["verdicts"].values():
        print("", *textwrap.wrap(verdict["sentence"], 100, break_on_hyphens=False, break_long_words=False), sep="\n")
