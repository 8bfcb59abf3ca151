"""Options and ways of printing that several commands have in common."""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from ..core.chat_server import REQUESTS, TIMEOUT
from ..core.errors import quoted
from ..evaluation.models import DTYPES
from ..files.packaged import packaged_toml
from ..generation.audit import Problem
from ..loading.options import MISSING_IMAGES, parse_image_size
from ..publishing.data import FORMATS
from ..publishing.request import CONTENTS
from ..review.apply import FAILED_MENDS

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

IDS_SHOWN = 10
_NAMED: dict[str, object] = {
    "int": int,
    "image_size": parse_image_size,
    "CONTENTS": CONTENTS,
    "DTYPES": DTYPES,
    "FAILED_MENDS": FAILED_MENDS,
    "FORMATS": FORMATS,
    "MISSING_IMAGES": MISSING_IMAGES,
    "REQUESTS": REQUESTS,
    "TIMEOUT": TIMEOUT,
}


def add_command(commands: Commands, name: str, run: Callable[..., int]) -> None:
    """As commands.toml declares it."""
    declared = packaged_toml("cli/commands.toml")
    own = declared[name]
    command = commands.add_parser(name, help=own["help"], description=own.get("description"))
    command.set_defaults(command=run)
    groups = [*(declared["shared"][group] for group in own.get("shares", ())), own.get("options", {})]
    options = {flag: how for group in groups for flag, how in group.items()}
    sections: dict[str, Any] = {}
    for section in declared["section"]:
        if options.keys() & section["options"]:
            group = command.add_argument_group(section["title"], section["description"])
            sections |= dict.fromkeys(section["options"], group)
    for flag, how in options.items():
        named = {key: _NAMED.get(how[key], how[key]) for key in ("type", "choices", "default") if key in how}
        (sections.get(flag) or command).add_argument(flag, **how | named)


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
