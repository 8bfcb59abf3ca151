"""The folder that `export` or a dry run writes, and how an earlier one gives way.

The data lies in a subfolder named after its content, and the card says which. So the card's one rename
turns the old output into the new, and a run that is killed at any moment leaves one of them whole.
"""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import CxrAlignError

FORMAT_VERSION = 1
CARD_FILE = "README.md"

_DATA = re.compile(r"data-[0-9a-f]{12}")
_STAMP = re.compile(rb"(.*)<!-- cxr-align (\w+), format \d+, sha256 (\w+) -->\s*", re.DOTALL)
_SCRATCH = ".cxr-align-unfinished"


def data_folder(content: bytes) -> str:
    return f"data-{hashlib.sha256(content).hexdigest()[:12]}"


def write_card(staged: Path, kind: str, card: str) -> None:
    """Its last line marks the folder as an `export` or a `release` of ours, and shows whether it was edited."""
    text = f"{card}\n".encode(errors="replace")
    stamp = f"<!-- cxr-align {kind}, format {FORMAT_VERSION}, sha256 {hashlib.sha256(text).hexdigest()} -->\n"
    (staged / CARD_FILE).write_bytes(text + stamp.encode())


def files_in(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def require_ours(folder: Path, kind: str) -> None:
    """`folder` must be new, empty, or an earlier output of this kind."""
    if not folder.exists():
        return
    card = folder / CARD_FILE
    if folder.is_dir() and all(path.name.startswith(".") or _DATA.fullmatch(path.name) for path in folder.iterdir()):
        return
    stamp = _STAMP.fullmatch(card.read_bytes()) if card.is_file() else None
    if not stamp or stamp[2].decode() != kind:
        raise CxrAlignError(
            f"{folder} exists and is not an unchanged {kind} that cxr-align wrote. Name a new or empty folder."
        )
    if hashlib.sha256(stamp[1]).hexdigest() != stamp[3].decode():
        raise CxrAlignError(f"{card} was edited, and would be replaced. Name another folder, or delete that file.")


@contextmanager
def replacing(folder: Path, kind: str) -> Iterator[Path]:
    """Gives an empty folder to fill. If the block ends well, what it holds replaces the output in `folder`."""
    require_ours(folder, kind)
    is_new, scratch = not folder.exists(), folder / _SCRATCH
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        with FileLock(scratch / "lock", timeout=0):
            try:
                shutil.rmtree(scratch / "new", ignore_errors=True)  # what a killed run left
                (scratch / "new").mkdir()
                yield scratch / "new"
                _move_in(scratch / "new", folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except Timeout:
        raise CxrAlignError(f"Another run is writing to {folder}. Wait for it, or name another folder.") from None
    except OSError as error:
        raise CxrAlignError(
            f"Can't write to {folder}: {error.strerror or error}. Earlier output is whole. "
            "Free some space or name another place."
        ) from None
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if it is still empty


def _move_in(staged: Path, folder: Path) -> None:
    data = [path.name for path in staged.iterdir() if path.is_dir()]
    for name in data:
        if not (folder / name).exists():
            (staged / name).rename(folder / name)
    # A data folder of the same name has the same content, unless files of it were lost or damaged.
    for name, path in sorted(files_in(staged).items(), key=lambda file: ("/" not in file[0], file[0] != CARD_FILE)):
        (folder / name).parent.mkdir(exist_ok=True)
        path.replace(folder / name)
    for path in list(folder.iterdir()):
        if _DATA.fullmatch(path.name) and path.name not in data:
            shutil.rmtree(path)
