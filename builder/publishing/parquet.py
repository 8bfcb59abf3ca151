"""A split as Parquet shards with the images inside, which plain `datasets` loads."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..loading.configs import CONFIGS
from ..loading.rows import Item, images_of
from .spool import Shard, Spool

_ENOUGH_SHARDS = 16
# Writer and reader hold one row group at a time.
_GROUP_BYTES, _GROUP_ROWS = 16 << 20, 100


def write_split(folder: Path, config: str, split: str, items: Sequence[Item], spool: Spool) -> Iterator[Shard]:
    parts = spool.shards(items, _ENOUGH_SHARDS)
    for number, part in enumerate(parts):
        name = f"{split}-{number:05}-of-{len(parts):05}.parquet"
        _write_shard(folder / name, config, part, spool)
        yield name, part


def _write_shard(path: Path, config: str, items: Sequence[Item], spool: Spool) -> None:
    schema = CONFIGS[config].features.arrow_schema
    plain = [field.name for field in schema if not pa.types.is_struct(field.type)]  # not the images
    step = max(1, min(_GROUP_ROWS, _GROUP_BYTES // max(1, *map(spool.length, items))))
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=plain, write_statistics=plain) as writer,
    ):
        for start in range(0, len(items), step):
            group = [_row(item, config, spool) for item in items[start : start + step]]
            writer.write_table(pa.Table.from_pylist(group, schema=schema))


def _row(item: Item, config: str, spool: Spool) -> dict[str, object]:
    images = {column: spool.read(entry.image) for column, entry in images_of(item).items()}
    cells = CONFIGS[config].cells(item, spool.options.image_size)
    return cells | {name: data and {"bytes": data, "path": None} for name, data in images.items()}
