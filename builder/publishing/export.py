"""`export`: a set as Parquet files and a card, which plain `datasets` loads without us."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files.cases_json import cases_file
from ..files.paths import PathLike, as_path
from ..loading.catalog import load_splits
from ..loading.options import parse_options
from .card import export_card
from .folder import files_in, replacing, require_ours, write_card
from .origin import origin_of
from .parquet import chosen_configs, write_data


@dataclass(frozen=True)
class Exported:
    folder: Path
    rows: dict[str, dict[str, int]]  # by config and split; a config with no rows is left out
    size: int  # in bytes
    terms: str
    is_restricted: bool  # the terms forbid passing the export on


def export(
    data_dir: PathLike,
    out: PathLike,
    *,
    image_dir: PathLike | None = None,
    configs: str | Sequence[str] | None = None,
    image_size: int | None = None,
    missing_images: str = "error",
    resplit: str | None = None,
    release: str | None = None,
) -> Exported:
    """Write the rows that `load_dataset` gives with these arguments to the folder `out`, images included.

    `configs` defaults to all of them, and each holds its own copy of the images. An earlier export in `out`
    is replaced; any other folder is refused.
    """
    options = parse_options(
        data_dir=data_dir,
        image_dir=image_dir,
        image_size=image_size,
        missing_images=missing_images,
        resplit=resplit,
        release=release,
    )
    names, folder, file = chosen_configs(configs), as_path("out", out), cases_file(options.required_data_dir)
    require_ours(folder, "export")
    splits = load_splits(file, options)
    origin = origin_of(file, [case for entries in splits.values() for case, _ in entries])
    with replacing(folder, "export") as staged:
        data = write_data(staged, splits, names, options)
        write_card(staged, "export", export_card(origin, options, data))
        size = sum(path.stat().st_size for path in files_in(staged).values())
    return Exported(folder, data.rows, size, origin.terms, origin.is_restricted)
