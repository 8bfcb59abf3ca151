"""The folder that `export` or a dry run writes: whether it may be replaced, and replacing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import CxrAlignError
from ..files.exports import CARD_FILE, DATA_FOLDER, stamp_in
from ..files.ours import own_folder
from ..files.writing import Draft, replacing


def require_ours(folder: Path, kind: str) -> None:
    """`folder` must be new, empty, or an earlier output of this kind whose card nobody has edited."""
    card, what = folder / CARD_FILE, f"an unchanged {kind} that cxr-align wrote"
    is_ours = own_folder(folder, what, CARD_FILE, lambda _: stamp_in(card).kind == kind, DATA_FOLDER)
    if is_ours and ((stamp := stamp_in(card)).below.strip() or not stamp.is_whole):
        raise CxrAlignError(f"{card} was edited, and would be replaced. Name another folder, or delete that file.")


@contextmanager
def staging(folder: Path, kind: str) -> Iterator[Draft]:
    """If the block ends well, what it staged replaces the output in `folder`."""
    with replacing(folder) as draft:
        require_ours(folder, kind)
        yield draft
        draft.remove(path.name for path in folder.glob("data-*") if DATA_FOLDER.fullmatch(path.name))
