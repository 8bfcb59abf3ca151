"""`cxr-align`: each command parses its arguments, makes one call, and prints the result."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from typing import NoReturn

from .. import __version__
from ..core.errors import CxrAlignError, CxrAlignWarning
from ..files.reading import within_memory
from . import check, evaluate, generate, publish, review
from .shared import note


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # an id may hold a letter that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("always", CxrAlignWarning)
        note_once = cache(note)
        warnings.showwarning = lambda message, *_, **__: note_once(f"warning: {message}")
        try:
            arguments = vars(_parser().parse_args(argv))
            with within_memory("this input"):
                return int(arguments.pop("command")(**arguments))
        except BrokenPipeError:  # as in `cxr-align urls | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        except (CxrAlignError, OSError) as error:
            note(f"error: {error}")
            return 2
        except KeyboardInterrupt:
            return 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CxrAlignError(f"{message}. See `{self.prog} --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cxr-align", description="Does a chest X-ray model understand 'no'?")
    parser.add_argument("--version", action="version", version=f"cxr-align {__version__}")
    commands = parser.add_subparsers(required=True, title="commands")
    for module in (generate, check, review, evaluate, publish):
        module.add(commands)
    return parser
