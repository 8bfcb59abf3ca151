"""`try-llm`, and the options and the summary of the commands that can ask a language model."""

import argparse
from typing import Any

from ..core.errors import count
from ..labelers.llm import REQUESTS, TIMEOUT, LlmReading
from ..labelers.llm.server import KEY_VARIABLE
from ..labelers.llm.trial import try_llm
from .shared import Commands, print_counts


def add(commands: Commands) -> None:
    command = commands.add_parser("try-llm", help="measure a language model on made-up reports with known answers")
    command.set_defaults(command=_try_llm)
    command.add_argument("--limit", type=int, metavar="N", help="only a seeded N of them")
    add_llm_options(command, is_trial=True)


def add_llm_options(command: argparse.ArgumentParser, is_trial: bool = False) -> None:
    about = f"It reads the clauses that the rules can't. A key comes from {KEY_VARIABLE}."
    add = command.add_argument_group("language model", about).add_argument
    add("--llm", required=is_trial, metavar="URL", help="an OpenAI-compatible server, as http://127.0.0.1:8000/v1")
    add("--llm-model", required=is_trial, metavar="NAME", help="the model's name on that server")
    add("--llm-allow-remote", action="store_true", help="allow another host; PhysioNet's terms restrict this")
    add("--llm-requests", type=int, default=REQUESTS, metavar="N", help="side by side; default: %(default)s")
    add("--llm-timeout", type=int, default=TIMEOUT, metavar="SECONDS", help="for one reply; default: %(default)s")
    if not is_trial:
        add("--llm-cache", metavar="FILE", help="its answers, which hold report text; default: in ~/.cache/cxr-align")


def print_llm_reading(result: LlmReading | None) -> None:
    if result:
        print(
            f"\nThe language model read {result.read:,} of {count(result.clauses, 'clause')} that the rules couldn't, "
            f"which recovered {count(result.recovered, 'report')}."
        )
        print(f"Asked {count(result.asked, 'question')}, and reused {count(result.reused, 'answer')}.")
        print(f"Its answers hold report text. They are in {result.cache}")
        print_counts("Clauses still unread", result.unread)


def _try_llm(**options: Any) -> int:
    trial = try_llm(**options)
    print(f"Asked about {count(trial.reports, 'made-up report')}, at {trial.seconds / trial.reports:.1f} s each.")
    print(f"Read rightly: {trial.right} of the {trial.readable} that can be read.")
    print(f"Read wrongly, past every check: {len(trial.wrong)}.")
    for text, reading in trial.wrong.items():
        print(f"  {text}  ->  {reading}")
    print_counts("Left unread", trial.unread)
    if trial.wrong:
        print("\nThis model can give false cases. Use a stronger one, or read its cases with `review --only-llm`.")
    return int(bool(trial.wrong))
