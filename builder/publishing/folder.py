"""The folder that `export` or a dry run writes, and the stamp on its card by which we know it.

The data lies in a subfolder named after its content, and the card says which. So the card's one rename
turns the old output into the new, and a run that is killed at any moment leaves one of them whole.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..core.errors import CxrAlignError
from ..files.ours import own_folder
from ..files.writing import replacing

FORMAT_VERSION = 1
CARD_FILE = "README.md"
DATA_FOLDER = re.compile(r"data-[0-9a-f]{12}")

_STAMP = re.compile(r"<!-- cxr-align (\w+), format \d+, sha256 (\w+) -->")


class Stamp(NamedTuple):
    text: str  # above it; all of a card that has none
    kind: str | None = None  # export or release
    is_whole: bool = False  # `text` is as we wrote it
    below: str = ""


def data_folder(content: bytes) -> str:
    return f"data-{hashlib.sha256(content).hexdigest()[:12]}"


def stamped(text: str, kind: str) -> str:
    return f"{text}<!-- cxr-align {kind}, format {FORMAT_VERSION}, sha256 {_digest(text)} -->\n"


def read_stamp(card: str) -> Stamp:
    if not (found := _STAMP.search(card)):
        return Stamp(card)
    text = card[: found.start()]
    return Stamp(text, found[1], _digest(text) == found[2], card[found.end() :])


def require_ours(folder: Path, kind: str) -> None:
    """`folder` must be new, empty, or an earlier output of this kind whose card nobody has edited."""

    def recognise(card: bytes) -> Stamp | None:
        stamp = read_stamp(card.decode().replace("\r\n", "\n"))  # as Git checks it out on Windows
        return stamp if stamp.kind == kind else None

    stamp = own_folder(folder, f"an unchanged {kind} that cxr-align wrote", CARD_FILE, recognise, DATA_FOLDER)
    if stamp and (stamp.below.strip() or not stamp.is_whole):
        raise CxrAlignError(
            f"{folder / CARD_FILE} was edited, and would be replaced. Name another folder, or delete that file."
        )


@contextmanager
def staging(folder: Path, kind: str) -> Iterator[Path]:
    """Gives an empty folder to fill. If the block ends well, what it holds replaces the output in `folder`."""
    with replacing(folder) as draft:
        require_ours(folder, kind)
        yield draft.staged
        earlier = [path.name for path in folder.glob("data-*") if DATA_FOLDER.fullmatch(path.name)]
        draft.remove(name for name in earlier if not (draft.staged / name).exists())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
