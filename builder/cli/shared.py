"""Options and ways of printing that several commands have in common."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ..core.errors import quoted
from ..generation.audit import Problem
from ..loading.options import MISSING_IMAGES

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

IDS_SHOWN = 10


def add_set_options(command: argparse.ArgumentParser) -> None:
    """The arguments of `load_dataset`, for a command that reads a set."""
    command.add_argument("data_dir", metavar="DIR", help="cxr-align.json or its folder")
    command.add_argument("--images", dest="image_dir", metavar="DIR", help="default: CXR_ALIGN_IMAGES, then DIR")
    command.add_argument("--missing-images", choices=MISSING_IMAGES, default="error", help="default: %(default)s")
    command.add_argument("--resplit", metavar="80/10/10", help="split afresh, by patient")
    command.add_argument("--release", metavar="ORG/NAME@vX.Y.Z", help="exactly the cases and splits of a Hub release")


def print_counts(title: str, counts: Mapping[str, int]) -> None:
    if counts:
        print(f"\n{title}", *(f"{number:8,}  {name}" for name, number in counts.items()), sep="\n")


def print_problems(title: str, problems: Sequence[Problem], every_id: bool) -> None:
    ids: dict[str, list[str]] = {}
    for problem in problems:
        ids.setdefault(problem.message, []).append(problem.id)
    if ids:
        print(f"\n{title}")
    for message, cases in ids.items():
        shown = cases if every_id else cases[:IDS_SHOWN]
        more = f" and {len(cases) - len(shown):,} more (--all names them)" if len(shown) < len(cases) else ""
        names = f"\n{'':10}{', '.join(map(quoted, shown))}{more}" if any(cases) else ""
        print(f"{len(cases):8,}  {message}{names}")


def note(text: str) -> None:
    print(text, file=sys.stderr)
