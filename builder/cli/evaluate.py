"""`evaluate` and `compare`: score models or join saved runs, and print short tables and the answer."""

import os
from pathlib import Path
from typing import Any

from ..core.errors import CxrAlignError
from ..evaluation.compare import compare
from ..evaluation.report.terminal import summary
from ..evaluation.run import evaluate
from ..evaluation.saved_runs import REPORT_FILE
from ..evaluation.sheets import Results
from .shared import Commands, add_command


def add(commands: Commands) -> None:
    add_command(commands, "evaluate", _evaluate)
    add_command(commands, "compare", _compare)


def _evaluate(models: list[str], names: list[str] | None, out: str, **options: Any) -> int:
    served = options["served_model"]
    names = names or [served if served and "://" in model else model for model in models]
    if len(set(names)) != len(models) or len(names) != len(models):
        raise CxrAlignError("Each --model needs a name of its own. Give it once, or give one --name for each.")
    results = evaluate(dict(zip(names, models, strict=True)), out=out, **options)
    if os.environ.get("RANK", "0") == "0":  # under torchrun, one process speaks for all
        _print(results, out)
    return 0


def _compare(out: str, **options: Any) -> int:
    _print(compare(out=out, **options), out)
    return 0


def _print(results: Results, out: str) -> None:
    print(f"{summary(results)}\n\nOpen {Path(out, REPORT_FILE)} for the charts, and for each finding.")
