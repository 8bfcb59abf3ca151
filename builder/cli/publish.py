"""`export` and `publish`: a set in a form for others, in a folder or on the Hugging Face Hub."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tqdm import tqdm

from ..core.errors import count, some
from ..publishing.export import export
from ..publishing.publish import Published, publish
from .shared import Commands, add_command, print_counts

_HOLDS = {"manifest": "hashes and counts, with no text, image or id", "full": "THE TEXTS AND THE IMAGES"}


def add(commands: Commands) -> None:
    add_command(commands, "export", _export)
    add_command(commands, "publish", _publish)


def _export(**options: Any) -> int:
    result = export(**options)
    print(f"Wrote {_size_text(result.size)} to {result.folder}")
    _print_rows(result.rows, result.left_out)
    if options["format"] == "parquet":
        print(f"\nLoad it with: {result.usage}")
    else:
        print(f"\nGive open_clip's trainer: {result.usage}")
        if "--train-data" not in result.usage:
            print("The set has no train split. To make one by patient, export it with --resplit 80/10/10.")
    if result.is_restricted:
        print(f"It holds the reports and images, so don't pass it on. Its terms: {result.terms}")
    return 0


def _publish(yes: bool, **options: Any) -> int:
    asks = not yes and sys.stdin.isatty() and sys.stdout.isatty()
    result = publish(**options, confirm=partial(_confirm, asks=asks))
    if result.status == "planned":
        print("Nothing was sent.")
        return 1
    if result.status == "unchanged":
        print(f"{result.release} is already published with this content. Nothing was sent.")
    elif result.status == "dry run":
        _print_plan(result)
        print(f"\nA dry run: the files are in {options['dry_run']}. Nothing was sent, or compared with the Hub.")
    else:
        print(f"\nPublished {result.release}: {result.url}")
    if result.key_file:
        print(f"Keep {result.key_file} with the set, and off the Hub: the release doesn't load without it.")
    return 0


def _confirm(plan: Published, asks: bool) -> bool:
    _print_plan(plan)
    sys.stdout.flush()
    try:
        return not asks or input("\nA published version can't be changed. Publish? [y/N] ").lower() in ("y", "yes")
    except EOFError:
        return False


def _print_plan(plan: Published) -> None:
    files = f"{count(len(plan.files), 'file')}, {_size_text(sum(plan.files.values()))}"
    print(f"{plan.release}, {'private' if plan.is_private else 'PUBLIC'}: {_HOLDS[plan.content]} ({files})")
    _print_rows(plan.rows, plan.left_out)
    if changes := plan.changes:
        lists = {"added": changes.added, "edited": changes.edited, "moved to another split": changes.moved}
        counts = {f"{name}: {some(ids)}" if ids else name: len(ids) for name, ids in lists.items()}
        print_counts(f"Cases since v{changes.since}", counts | {"removed": changes.removed})
        crossing = {"INTO": changes.patients_into_test, "OUT OF": changes.patients_out_of_test}
        print_counts(
            "Patients who move", {f"{way} TEST: {some(ids)}": len(ids) for way, ids in crossing.items() if ids}
        )
    if plan.deleted:
        title = f"\nDeletes {count(len(plan.deleted), 'file')} from the main branch; earlier tags keep theirs"
        print(title, *plan.deleted, sep="\n  ")
    if plan.kept:
        print(f"\nKeeps the repo's other files, which the new tag holds too: {some(plan.kept, 10)}")
    for note in plan.notes:
        print(f"\n{note}")


def _print_rows(rows: Mapping[str, Mapping[str, int]], left_out: Sequence[str]) -> None:
    counts = {}
    for config, splits in rows.items():
        by_split = ", ".join(f"{name} {number:,}" for name, number in splits.items())
        counts[f"{config} ({by_split})"] = sum(splits.values())
    print_counts("Rows", counts)
    if left_out:
        print(f"Left out, since this set gives them no rows: {', '.join(left_out)}")


def _size_text(size: int) -> str:
    return tqdm.format_sizeof(size, "B")
