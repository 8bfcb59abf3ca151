"""`export`: Parquet files that plain `datasets` loads, or shards that `open_clip` trains on."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

from tqdm import tqdm

from ..loading.options import parse_image_size
from ..publishing.data import FORMATS
from ..publishing.export import export
from .shared import Commands, add_set_options, print_counts


def add(commands: Commands) -> None:
    command = commands.add_parser("export", help="write a set with its images for plain datasets or open_clip")
    command.set_defaults(command=_export)
    add_set_options(command)
    command.add_argument("--out", required=True, metavar="DIR", help="a new folder, or an earlier export to replace")
    add_data_options(command, "all, or for webdataset reports or else triplet")
    command.add_argument("--format", choices=FORMATS, default="parquet", help="webdataset is for open_clip's trainer")


def add_data_options(command: argparse.ArgumentParser, default_configs: str) -> None:
    command.add_argument(
        "--image-size", type=parse_image_size, metavar="N|WxH", help="the shorter side, or both; default: untouched"
    )
    command.add_argument(
        "--configs", nargs="+", metavar="NAME", help=f"each has its own copy of the images; default: {default_configs}"
    )


def print_rows(rows: Mapping[str, Mapping[str, int]], left_out: Sequence[str]) -> None:
    counts = {}
    for config, splits in rows.items():
        by_split = ", ".join(f"{name} {number:,}" for name, number in splits.items())
        counts[f"{config} ({by_split})"] = sum(splits.values())
    print_counts("Rows", counts)
    if left_out:
        print(f"Left out, since this set gives them no rows: {', '.join(left_out)}")


def size_text(size: int) -> str:
    return tqdm.format_sizeof(size, "B")


def _export(**options: Any) -> int:
    result = export(**options)
    print(f"Wrote {size_text(result.size)} to {result.folder}")
    print_rows(result.rows, result.left_out)
    if options["format"] == "parquet":
        print(f"\nLoad it with: {result.usage}")
    else:
        print(f"\nGive open_clip's trainer: {result.usage}")
        if "--train-data" not in result.usage:
            print("The set has no train split. To make one by patient, export it with --resplit 80/10/10.")
    if result.is_restricted:
        print(f"It holds the reports and images, so don't pass it on. Its terms: {result.terms}")
    return 0
