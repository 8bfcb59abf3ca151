"""`check` and `urls`: the commands that get a set ready to load."""

import shlex
from typing import Any

from ..checking.check import check
from ..core.errors import count
from ..loading.urls import urls
from .shared import Commands, add_command, note, print_counts, print_problems


def add(commands: Commands) -> None:
    add_command(commands, "check", _check)
    add_command(commands, "urls", _urls)


def _check(every_id: bool, **options: Any) -> int:
    result = check(**options)
    images = "images not checked" if result.images is None else count(result.images, "readable image")
    reports = "" if result.reports is None else f"{count(result.reports, 'report')}, "
    print(f"{result.file}: {count(result.cases, 'case')}, {reports}{images}")
    print_counts("Splits", result.splits)
    print_counts("Images that the verdict can use", result.verdict_images)
    print_counts("Chosen findings", result.findings)
    print_problems("Not read in full", result.unread, every_id)
    print_problems("Warnings", result.warnings, every_id)
    print_problems("Faults", result.faults, every_id)
    unread = f" {count(len(result.unread), 'case')} could not be read in full." if result.unread else ""
    print("", *result.advice, f"{count(len(result.faults), 'fault')} found.{unread}", sep="\n")
    return 1 if result.faults else 0


def _urls(data_dir: str, image_dir: str | None, release: str | None, **_how_to_load: object) -> int:
    result = urls(data_dir, image_dir, release=release)
    if not result.urls:
        note("Nothing is missing: the set is ready to load.")
        return 0
    print(*result.urls, sep="\n")
    note(
        f"{count(len(result.urls), 'MIMIC table' if result.are_tables else 'image')} to download. "
        "Save the list with `> urls.txt`, then run, with your PhysioNet user name:\n"
        f"  wget -c -i urls.txt -P {shlex.quote(str(result.folder))} --user NAME --ask-password"
    )
    if result.are_tables:
        note("The tables say where each image is, so run `cxr-align urls` again afterwards to list the images.")
    return 0
