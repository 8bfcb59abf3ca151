"""`export`: Parquet files that plain `datasets` loads."""

import argparse
from collections.abc import Mapping
from typing import Any

from tqdm import tqdm

from ..publishing.export import export
from .shared import Commands, add_set_options, print_counts


def add(commands: Commands) -> None:
    command = commands.add_parser("export", help="write a set with its images as Parquet, for plain datasets")
    command.set_defaults(command=_export)
    add_set_options(command)
    command.add_argument("--out", required=True, metavar="DIR", help="a new folder, or an earlier export to replace")
    add_parquet_options(command)


def add_parquet_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--image-size", type=int, metavar="N", help="the shorter side in pixels; default: untouched")
    command.add_argument("--configs", nargs="+", metavar="NAME", help="default: all, each with a copy of the images")


def print_rows(rows: Mapping[str, Mapping[str, int]]) -> None:
    counts = {}
    for config, splits in rows.items():
        by_split = ", ".join(f"{name} {number:,}" for name, number in splits.items())
        counts[f"{config} ({by_split})"] = sum(splits.values())
    print_counts("Rows", counts)


def size_text(size: int) -> str:
    return tqdm.format_sizeof(size, "B")


def _export(**options: Any) -> int:
    result = export(**options)
    print(f"Wrote {size_text(result.size)} to {result.folder}")
    print_rows(result.rows)
    print(f"\nLoad it with: datasets.load_dataset({str(result.folder)!r}, {next(iter(result.rows))!r})")
    if result.is_restricted:
        print(f"It holds the reports and images, so don't pass it on. Its terms: {result.terms}")
    return 0
