"""A split as tar shards that `open_clip`'s trainer reads: for each image, a text that is true of it and its row."""

import io
import json
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.errors import CxrAlignError
from ..core.seeded import fraction
from ..loading.configs import CONFIGS
from ..loading.rows import Item, images_of
from .spool import Shard, Spool

_SIZES_FILE = "sizes.json"  # where open_clip looks for the samples in each shard
_ENOUGH_SHARDS = 128  # open_clip needs one for each worker of each rank


def require_captions(configs: Sequence[str], missing_images: str) -> None:
    if "negation" in configs:
        raise CxrAlignError(
            "open_clip learns every caption as true, and the negation config's text is false of its image. "
            "Export triplet: its caption is the original, and each sample's .json holds the negation."
        )
    if missing_images == "keep":
        raise CxrAlignError("open_clip has no use for a sample without its image. Pass --missing-images skip.")


def write_split(folder: Path, config: str, split: str, items: Sequence[Item], spool: Spool) -> Iterator[Shard]:
    """In a seeded order, since a file's may follow patients or dates, and a trainer shuffles only a few thousand."""
    mixed = sorted(items, key=lambda item: fraction("webdataset", *(e.case.id for e in images_of(item).values())))
    sizes = json.loads((folder / _SIZES_FILE).read_bytes()) if (folder / _SIZES_FILE).exists() else {}
    for number, part in enumerate(spool.shards(mixed, _ENOUGH_SHARDS)):
        name = f"{split}-{number:05}"
        with tarfile.open(folder / f"{name}.tar", "w") as tar:
            samples = (sample for item in part for sample in _samples(item, config, spool))
            for index, sample in enumerate(samples):
                for extension, data in sample.items():
                    member = tarfile.TarInfo(f"{name}-{index:06}.{extension}")  # an id may hold a dot, which ends a key
                    member.size = len(data)
                    tar.addfile(member, io.BytesIO(data))
        sizes[f"{name}.tar"] = sum(len(images_of(item)) for item in part)
        yield f"{name}.tar", part
    (folder / _SIZES_FILE).write_bytes(json.dumps(sizes, indent=1).encode())


def shard_pattern(folder: Path, split: str) -> str:
    """The split's shards in a config's folder, as `--train-data` takes them."""
    last = max(path.stem for path in folder.glob(f"{split}-*.tar")).removeprefix(f"{split}-")
    return f"{split}-{{00000..{last}}}.tar"


def _samples(item: Item, config: str, spool: Spool) -> Iterator[dict[str, bytes]]:
    """A mirrored pair gives two, each with its own text."""
    images = images_of(item)
    row = {name: value for name, value in CONFIGS[config].cells(item).items() if name not in images}
    for column, entry in images.items():
        data, side = spool.read(entry.image) or b"", column.removeprefix("image")
        extension = "png" if data.startswith(b"\x89PNG") else "jpg"
        text = row["original" if config == "triplet" else f"text{side}"]
        about = row | {"side": side.lstrip("_")} if side else row
        yield {extension: data, "txt": str(text).encode(), "json": json.dumps(about).encode()}
