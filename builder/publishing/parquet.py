"""The rows of each config and split as Parquet shards, with their images inside."""

import json
import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.cases import Case
from ..core.errors import CxrAlignError, not_one_of, warn
from ..core.progress import bar
from ..files.reading import digest, file_digests
from ..loading.catalog import Entry
from ..loading.configs import CONFIGS
from ..loading.local_set import LocalSet
from ..loading.options import Options
from ..loading.pairs import Pair
from ..loading.rows import Item, images_of
from .folder import data_folder
from .spool import Spool

# A stream gives each worker whole files, so even a small split is cut up. Bytes are the images' before compression.
_SHARD_BYTES, _SHARD_ROWS, _ENOUGH_SHARDS = 256 << 20, 32, 16
# Writer and reader hold one row group at a time.
_GROUP_BYTES, _GROUP_ROWS = 16 << 20, 100

EXPORTED = ("original", "omitted", "negation", "triplet", "pairs")

T = TypeVar("T", bound=Item)


@dataclass(frozen=True)
class Data:
    """What was written. Cases and pairs that were skipped are not in it."""

    folder: str
    rows: dict[str, dict[str, int]]  # by config and split
    splits: dict[str, list[Entry]]
    pairs: Mapping[str, Sequence[Pair]] | None  # None when that config wasn't asked for
    digest: str  # of what the rows hold besides their texts; the same whichever library versions wrote them


def chosen_configs(configs: str | Sequence[str] | None) -> list[str]:
    """In the builder's order. None is all of them; a name may also be several with commas."""
    if configs is None:
        return list(EXPORTED)
    given = ",".join(map(str, configs)) if isinstance(configs, list | tuple | set) else str(configs)
    names = given.replace(",", " ").split() or [""]
    for name in names:
        if name not in EXPORTED:
            raise not_one_of("config", name, EXPORTED)
    return [name for name in EXPORTED if name in names]


def write_data(staged: Path, splits: dict[str, list[Entry]], configs: Sequence[str], options: Options) -> Data:
    """Make the data folder in `staged`. Only one row group is in memory at a time."""
    local = LocalSet(options.required_data_dir, options).narrowed(splits)
    wanted = {name: CONFIGS[name].items(local) for name in configs}
    used = {e.case.id: e for config in wanted.values() for items in config.values() for e in _entries(*items)}
    with tempfile.TemporaryFile(dir=staged) as file:
        spool = Spool(file, list(used.values()), options)
        skipped = set(spool.unreadable if options.missing_images == "skip" else ())
        kept = {name: _without(skipped, config) for name, config in wanted.items()}
        counts = {name: {s: len(items) for s, items in config.items()} for name, config in kept.items() if config}
        if not counts:
            raise CxrAlignError(f"The set gives no rows for {', '.join(configs)}, so there is nothing to write.")
        for name in [name for name in configs if name not in counts]:
            warn(f"The config {name!r} has no rows in this set, and was left out.")
        total = sum(sum(config.values()) for config in counts.values())
        with bar("Writing", "rows", total=total) as progress:
            for name, config in kept.items():
                for split, items in config.items():
                    for shard, part in _shards(split, items, spool).items():
                        _write_shard(staged / "data" / name / shard, name, part, spool)
                        progress.update(len(part))
    written = [file_digests(*sorted((staged / "data" / name).iterdir())) for name in counts]
    folder = (staged / "data").rename(staged / data_folder(json.dumps(written).encode()))
    splits = _without(skipped, splits)
    details = [_details(case, spool) for entries in splits.values() for case, _ in entries]
    summary = digest(json.dumps([list(counts), options.image_size, details]).encode())
    return Data(folder.name, counts, splits, pairs_in(kept["pairs"]) if "pairs" in kept else None, summary)


def pairs_in(splits: Mapping[str, Sequence[Item]]) -> dict[str, list[Pair]]:
    return {name: [item for item in items if isinstance(item, Pair)] for name, items in splits.items()}


def _entries(*items: Item) -> list[Entry]:
    return [entry for item in items for entry in ((item.present, item.absent) if isinstance(item, Pair) else (item,))]


def _without(skipped: set[str], splits: Mapping[str, Sequence[T]]) -> dict[str, list[T]]:
    kept = {
        name: [item for item in items if skipped.isdisjoint(entry.case.id for entry in _entries(item))]
        for name, items in splits.items()
    }
    return {name: items for name, items in kept.items() if items}


def _details(case: Case, spool: Spool) -> tuple[str | None, ...]:
    image = spool.digests.get(case.id)
    return case.id, case.source, case.location, case.template, case.patient_id, case.study_id, case.view, image


def _shards(split: str, items: Sequence[Item], spool: Spool) -> dict[str, Sequence[Item]]:
    """By file name. They have equal numbers of rows, so that workers finish together."""
    size, length = sum(map(spool.length, _entries(*items))), len(items)
    number = min(length, max(math.ceil(size / _SHARD_BYTES), min(_ENOUGH_SHARDS, math.ceil(length / _SHARD_ROWS))))
    return {
        f"{split}-{i:05}-of-{number:05}.parquet": items[length * i // number : length * (i + 1) // number]
        for i in range(number)
    }


def _write_shard(path: Path, config: str, items: Sequence[Item], spool: Spool) -> None:
    schema = CONFIGS[config].features.arrow_schema
    plain = [field.name for field in schema if not pa.types.is_struct(field.type)]  # all but the images
    largest = max(sum(map(spool.length, _entries(item))) for item in items)
    step = max(1, min(_GROUP_ROWS, _GROUP_BYTES // max(1, largest)))
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=plain, write_statistics=plain) as writer,
    ):
        for start in range(0, len(items), step):
            group = [_row(item, config, spool) for item in items[start : start + step]]
            writer.write_table(pa.Table.from_pylist(group, schema=schema))


def _row(item: Item, config: str, spool: Spool) -> dict[str, object]:
    """The builder's own row, asked for without images so that none is decoded again."""
    return CONFIGS[config].cells(item) | {name: spool.cell(entry) for name, entry in images_of(item).items()}
