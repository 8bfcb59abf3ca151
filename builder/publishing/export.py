"""`export`: a set with its images and a card, in a form that other tools read without us."""

import glob
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import not_one_of, warn
from ..files.exports import CARD_FILE, require_ours, staging
from ..files.paths import PathLike, as_path, files_in
from ..loading.local_set import LocalSet
from ..loading.options import ImageSize, parse_options
from . import webdataset
from .card import card
from .data import FORMATS, Contents, items_of, named_configs, write_data
from .origin import origin_of


@dataclass(frozen=True)
class Exported:
    """What `export` wrote."""

    folder: Path
    rows: dict[str, dict[str, int]]  # by config and split
    size: int  # in bytes
    terms: str
    is_restricted: bool  # the terms forbid passing the export on
    left_out: tuple[str, ...] = ()  # the configs that have no rows
    usage: str = ""  # a call of `datasets` that loads it, or the arguments of open_clip's trainer


def export(
    data_dir: PathLike,
    out: PathLike,
    *,
    image_dir: PathLike | None = None,
    configs: str | Sequence[str] | None = None,
    image_size: ImageSize | None = None,
    missing_images: str = "error",
    resplit: str | None = None,
    release: PathLike | None = None,
    format: str = "parquet",
) -> Exported:
    """Write the rows that `load_dataset` gives with these arguments to the folder `out`, images included.

    With `format="parquet"`, plain `datasets` loads the folder, and `configs` defaults to all that the set has.
    With `"webdataset"`, `open_clip` trains on it, and the default is `reports`, or `triplet` in a set without them.
    `evaluate` scores either. Each config holds a copy of the images. `out` may be new, empty or an earlier export.
    """
    options = parse_options(
        data_dir=data_dir,
        image_dir=image_dir,
        image_size=image_size,
        missing_images=missing_images,
        resplit=resplit,
        release=release,
    )
    if format not in FORMATS:
        raise not_one_of("format", format, FORMATS)
    named, folder = named_configs(configs), as_path("out", out)
    if format == "webdataset":
        webdataset.require_captions(named, options.missing_images)
    require_ours(folder, "export")
    local = LocalSet(options.required_data_dir, options)
    to_train_on = ["reports" if local.has_reports else "triplet"]
    wanted = items_of(local, named if named or format == "parquet" else to_train_on)
    entries = [*local.cases.values(), *(local.reports.values() if "reports" in wanted else ())]
    origin = origin_of(local, [entry.case for own in entries for entry in own])
    with staging(folder, "export") as draft:
        data = write_data(draft.staged, local, origin, wanted, named, format)
        arguments = _training_arguments(draft.staged, Path("path/to/this/folder"), data)
        draft.write({CARD_FILE: card(origin, data, None, arguments=arguments)})
        size = sum(path.stat().st_size for path in files_in(draft.staged).values())
    usage = _training_arguments(folder, folder, data) or _loading_call(folder, data)
    return Exported(folder, data.rows, size, origin.terms.text, origin.terms.is_restricted, data.left_out, usage)


def _loading_call(folder: Path, data: Contents) -> str:
    (config, splits), name = next(iter(data.patterns.items())), folder.as_posix()
    _warn_if_misread(name, ("::",), "`datasets`")
    if glob.escape(name) == name and not name.endswith(".py"):
        return f"datasets.load_dataset({name!r}, {config!r})"
    files = {split: f"{glob.escape(name)}/{pattern}" for split, pattern in splits.items()}
    call = f"datasets.load_dataset('parquet', data_files={files!r})"
    warn(
        f"`datasets` takes the path {folder} for a pattern or a script, so load_dataset can't be given it. "
        f"Move the export to a path with no [, * or ? and no .py at its end, or name its files: {call}"
    )
    return call


def _training_arguments(folder: Path, shown: Path, data: Contents) -> str:
    """For the shards in `folder`, which is called `shown`. A test split is never offered for training."""
    if data.format != "webdataset":
        return ""
    _warn_if_misread(shown.as_posix(), ("::", "{", "}", "$"), "open_clip")
    config, splits = list(data.rows.items())[-1 if "reports" in data.rows else 0]
    flags = {"--train-data": "train", "--val-data": "validation" if "validation" in splits else "test"}
    arguments = ["--dataset-type", "webdataset"]
    for flag, split in flags.items():
        if split in splits:
            pattern = webdataset.shard_pattern(folder / data.folder / config, split)
            arguments += [flag, (shown / data.folder / config / pattern).as_posix()]
    return shlex.join(arguments)


def _warn_if_misread(path: str, marks: Sequence[str], reader: str) -> None:
    if found := [mark for mark in marks if mark in path]:
        warn(f"{reader} can't read a path that holds {found[0]!r}, so move {path} before you use it.")
