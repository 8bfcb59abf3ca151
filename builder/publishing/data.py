"""The data folder of an export or a full release: which configs it holds, and their rows in one of the formats."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..core.errors import CxrAlignError, not_one_of, warn
from ..core.progress import bar
from ..files.reading import digest, file_digests
from ..loading.catalog import Entry
from ..loading.configs import CONFIGS, MIRRORED
from ..loading.local_set import LocalSet
from ..loading.rows import Item, images_of
from . import parquet, webdataset
from .folder import data_folder
from .spool import Spool

AnItem = TypeVar("AnItem", bound=Item)
Splits = Mapping[str, Sequence[Item]]
Counts = dict[str, dict[str, int]]  # rows, by config and split


class Format(NamedTuple):
    write_split: Callable[[Path, str, str, Sequence[Item], Spool], Iterator[int]]  # gives each shard's rows
    resized_as: str  # the file type of resized images


FORMATS = {"parquet": Format(parquet.write_split, "BMP"), "webdataset": Format(webdataset.write_split, "PNG")}


@dataclass(frozen=True)
class Data:
    """What was written."""

    folder: str
    format: str
    rows: Counts
    skipped: frozenset[str]  # the paths of unreadable images, whose rows were left out
    digest: str  # of what the rows hold besides the cases' texts; the same whichever library versions wrote them


def named_configs(configs: str | Sequence[str] | None) -> list[str]:
    """In the builder's order. A name may also be several with commas."""
    if configs is None:
        return []
    given = ",".join(map(str, configs)) if isinstance(configs, list | tuple | set) else str(configs)
    names = given.replace(",", " ").split() or [""]
    for name in names:
        if name not in CONFIGS:
            raise not_one_of("config", name, CONFIGS)
    return [name for name in CONFIGS if name in names]


def all_configs(with_reports: bool) -> list[str]:
    return [name for name in CONFIGS if with_reports or name != "reports"]


def items_of(local: LocalSet, configs: Iterable[str]) -> dict[str, Splits]:
    return {name: CONFIGS[name].items(local) for name in configs}


def counted(configs: Mapping[str, Splits]) -> Counts:
    return {name: {split: len(items) for split, items in own.items()} for name, own in configs.items() if own}


def without(skipped: frozenset[str], splits: Mapping[str, Sequence[AnItem]]) -> dict[str, list[AnItem]]:
    kept = {
        name: [item for item in items if not any(entry.image in skipped for entry in images_of(item).values())]
        for name, items in splits.items()
    }
    return {name: items for name, items in kept.items() if items}


def write_data(staged: Path, local: LocalSet, wanted: Mapping[str, Splits], named: Sequence[str], format: str) -> Data:
    """Make the data folder in `staged`. `named` are the configs that the user asked for by name."""
    options, (write_split, resized_as) = local.options, FORMATS[format]
    entries = (entry for own in wanted.values() for item in _all(own) for entry in images_of(item).values())
    with tempfile.TemporaryFile(dir=staged) as file:
        spool = Spool(file, entries, options, resized_as)
        skipped = frozenset(spool.unreadable if options.missing_images == "skip" else ())
        kept = {name: without(skipped, own) for name, own in wanted.items()}
        counts = counted(kept)
        _report_empty([name for name in wanted if name not in counts], named, is_all=not counts)
        with bar("Writing", "rows", total=sum(sum(own.values()) for own in counts.values())) as progress:
            for name in counts:
                (staged / "data" / name).mkdir(parents=True)
                for split, items in kept[name].items():
                    for rows in write_split(staged / "data" / name, name, split, items, spool):
                        progress.update(rows)
    written = [file_digests(*sorted((staged / "data" / name).iterdir())) for name in counts]
    folder = (staged / "data").rename(staged / data_folder(json.dumps(written).encode()))
    # Unless they were named, the configs that 0.1.0 lacked don't count, so that its releases are still "unchanged".
    listed = [name for name in counts if named or name == "pairs" or name not in MIRRORED]
    details: list[object] = [_details(entry, spool) for entry in _all(without(skipped, local.cases))]
    for split, reports in kept.get("reports", {}).items():
        details += [(split, CONFIGS["reports"].cells(item), _image_digests(item, spool)) for item in reports]
    summary = digest(json.dumps([listed, options.image_size, details]).encode())
    return Data(folder.name, format, counts, skipped, summary)


def _report_empty(empty: Sequence[str], named: Sequence[str], is_all: bool) -> None:
    """Most small sets have no swaps or sides, so unless they were named, the result's `left_out` is note enough."""
    if is_all:
        raise CxrAlignError(
            f"The set gives no rows for {', '.join(empty)}, so there is nothing to write. {CONFIGS[empty[0]].needs}"
        )
    for name in empty:
        if named or name == "pairs":
            warn(f"The config {name!r} has no rows in this set, and was left out. {CONFIGS[name].needs}")


def _all(splits: Mapping[str, Sequence[AnItem]]) -> Iterator[AnItem]:
    return (item for items in splits.values() for item in items)


def _details(entry: Entry, spool: Spool) -> tuple[str | None, ...]:
    case, (image,) = entry.case, _image_digests(entry, spool)
    return case.id, case.source, case.location, case.template, case.patient_id, case.study_id, case.view, image


def _image_digests(item: Item, spool: Spool) -> list[str | None]:
    return [spool.digests.get(entry.image) for entry in images_of(item).values()]
