"""`evaluate` and `compare`: score models or join saved runs, and print short tables and the answer."""

import os
from pathlib import Path
from typing import Any

from ..core.chat_server import REQUESTS, TIMEOUT
from ..core.errors import CxrAlignError
from ..evaluation.compare import compare
from ..evaluation.models import DTYPES
from ..evaluation.report.terminal import summary
from ..evaluation.run import evaluate
from ..evaluation.saved_runs import REPORT_FILE
from ..evaluation.sheets import Results
from ..evaluation.tasks import TASKS
from ..loading.options import parse_image_size
from .shared import Commands, add_set_options

_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}
_TASKS = f"any of {', '.join(TASKS)}; default: all"
_MODELS = (
    "the Hub name or folder of a transformers model (CLIP-like or generative) or of a PEFT adapter, "
    "http://HOST:PORT/v1, biovil-t, chexzero:CHECKPOINT, hf-hub:ORG/NAME, open_clip:ARCHITECTURE:WEIGHTS or MODULE:NAME"
)


def add(commands: Commands) -> None:
    command = commands.add_parser(
        "evaluate",
        help="ask whether image-text models understand 'no'",
        description="DIR is a set, an export, a full release's folder, or ORG/NAME@vX.Y.Z.",
    )
    command.set_defaults(command=_evaluate)
    add_set_options(command)
    command.add_argument("--model", dest="models", required=True, metavar="NAME", help=_MODELS, **_SEVERAL)
    command.add_argument("--name", dest="names", metavar="LABEL", help="what the results call each model", **_SEVERAL)
    command.add_argument("--out", required=True, metavar="DIR", help="a new folder, or a run to resume or add to")
    command.add_argument("--split", default="test", metavar="NAME", help="default: %(default)s")
    command.add_argument("--tasks", metavar="TASK", help=_TASKS, **_SEVERAL)
    command.add_argument("--limit", type=int, metavar="N", help="only N images or pairs a task, always the same")
    command.add_argument("--by", metavar="NAME", help="figures by a kept column, view or subtlety", **_SEVERAL)
    command.add_argument("--keep-seen", action="store_true", help="also score patients that a model was trained on")
    command.add_argument("--image-size", type=parse_image_size, metavar="N|WxH", help="resize first; default: no")
    command.add_argument("--batch-size", type=int, default=32, metavar="N", help="default: %(default)s")
    command.add_argument(
        "--device", metavar="NAME", help="cpu, cuda:1, or auto to spread a large model; default: a GPU if there is one"
    )
    command.add_argument(
        "--dtype", choices=DTYPES, help="default: float32, but a generative model on a GPU runs as it was saved"
    )
    command.add_argument(
        "--worst", type=int, default=0, metavar="N", help="put each task's N worst texts and images in the report"
    )
    command.add_argument("--trust-remote-code", action="store_true", help="let a model run code of its own")
    command.add_argument(
        "--prompt", metavar="FILE", help="a generative model's question, with {text} for the statement"
    )
    served = command.add_argument_group("a model behind a server")
    served.add_argument("--served-model", metavar="NAME", help="its name there; default: the only one that is listed")
    served.add_argument("--allow-remote", action="store_true", help="allow another host; images are patient data")
    served.add_argument("--requests", type=int, default=REQUESTS, metavar="N", help="at once; default: %(default)s")
    served.add_argument("--timeout", type=int, default=TIMEOUT, metavar="SECONDS", help="default: %(default)s")

    command = commands.add_parser("compare", help="one page and table from saved runs, with no model loaded")
    command.set_defaults(command=_compare)
    command.add_argument("runs", nargs="+", metavar="RESULTS", help="folders that evaluate wrote")
    command.add_argument("--out", required=True, metavar="DIR", help="a folder for the joint results")
    command.add_argument("--tasks", metavar="TASK", help=_TASKS, **_SEVERAL)
    command.add_argument("--pool", action="store_true", help="the runs are folds: take each figure over all of them")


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
