"""`cxr-align`: parses arguments, makes one call, and prints its result."""

import argparse
import os
import shlex
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from . import __version__
from .check import check
from .demo import PICTURE_FILE, demo
from .errors import CxrAlignError, CxrAlignWarning, count, quoted
from .generate import Generated, generate
from .label import label
from .loading.options import MISSING_IMAGES
from .pipeline.audit import Problem
from .review.apply import FAILED_MENDS, apply_review
from .review.page import review
from .urls import urls

_IDS_SHOWN = 10


def main(argv: Sequence[str] | None = None) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("always", CxrAlignWarning)
        warnings.showwarning = lambda message, *_, **__: _note(f"warning: {message}")
        try:
            arguments = vars(_parser().parse_args(argv))
            return int(arguments.pop("command")(**arguments))
        except BrokenPipeError:  # as in `cxr-align urls | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        except (CxrAlignError, OSError) as error:
            _note(f"error: {error}")
            return 2
        except KeyboardInterrupt:
            return 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CxrAlignError(f"{message}. See `{self.prog} --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cxr-align", description="Does a chest X-ray model understand 'no'?")
    parser.add_argument("--version", action="version", version=f"cxr-align {__version__}")
    commands = parser.add_subparsers(required=True, title="commands")

    command = commands.add_parser("demo", help="generate, load and picture a made-up set, with no data or network")
    command.set_defaults(command=_demo)
    command.add_argument("--out", default="cxr-align-demo", metavar="DIR", help="default: %(default)s")

    command = commands.add_parser("generate", help="make a set from reports")
    command.set_defaults(command=_generate)
    command.add_argument("--out", required=True, metavar="DIR", help="a new folder, or an earlier set to replace")
    command.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    command.add_argument("--templates", default="standard", metavar="SET", help="standard (default), diverse or a file")
    command.add_argument("--workers", type=int, default=1, metavar="N", help="processes; the output is the same")
    command.add_argument("--source", metavar="NAME", help="the set's name in its JSON; default: mimic, openi or custom")
    _add_report_options(command)
    command.add_argument("--metadata", metavar="FILE", help="MIMIC's metadata table; default: the one near REPORTS")

    command = commands.add_parser("label", help="write CheXpert's 14 labels for each report")
    command.set_defaults(command=_label)
    command.add_argument("--out", required=True, metavar="FILE", help="a CSV of id and 1, 0, -1 (uncertain) or empty")
    command.add_argument("--mentions", metavar="FILE", help="a second CSV, with the span of each mention")
    _add_report_options(command)

    for name, function, text in (
        ("check", _check, "count a set, audit its cases and open its images; exit status 1 on a fault"),
        ("urls", _urls, "list what a set still needs from PhysioNet, for wget -i"),
        ("review", _review, "write a page on which to review a sample, or apply its verdicts"),
    ):
        command = commands.add_parser(name, help=text)
        command.set_defaults(command=function)
        command.add_argument("data_dir", metavar="DIR", help="cxr-align.json or its folder")
        command.add_argument("--images", dest="image_dir", metavar="DIR", help="default: CXR_ALIGN_IMAGES, then DIR")
        command.add_argument("--missing-images", choices=MISSING_IMAGES, default="error", help="as when loading")
        command.add_argument("--resplit", metavar="80/10/10", help="as when loading")
    commands.choices["check"].add_argument(
        "--all", dest="every_id", action="store_true", help=f"name more than {_IDS_SHOWN} cases a fault"
    )
    command = commands.choices["review"]
    command.add_argument("--size", type=int, metavar="N", help="cases to sample; default: 500")
    command.add_argument("--seed", type=int, metavar="N", help="default: 0")
    command.add_argument("--out", metavar="PATH", help="the page (default: review.html), or with --apply a new folder")
    command.add_argument("--apply", metavar="VERDICTS", help="make a new set from the file that the page saved")
    command.add_argument("--failed-mends", choices=FAILED_MENDS, help="for mends that fail the audit; default: error")
    return parser


def _add_report_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "reports", metavar="REPORTS", help="MIMIC-CXR's zip or folder, Open-I's XML or CSV, or a table"
    )
    command.add_argument("--labeler", default="rules", help="rules (default), chexbert[:PATH] or a label table")
    for name, default in (("id", "id"), ("text", "report"), ("image", "image"), ("patient", "patient_id")):
        command.add_argument(f"--{name}-column", metavar="NAME", help=f"default: {default}")
    command.add_argument("--split", metavar="NAME", help="keep only train, validation or test")
    command.add_argument("--split-table", metavar="FILE", help="MIMIC's split table; default: the one near REPORTS")


def _demo(out: str) -> int:
    print("Everything here is made up: invented reports and drawn images, no patient's data.\n")
    result = demo(out)
    _print_generated(result.generated)
    splits = ", ".join(f"{name} {len(rows)}" for name, rows in result.dataset.items())
    print(f'\nload_dataset("cxr_align", "triplet", data_dir={out!r}) gave {splits}. One row:')
    example = next(iter(result.dataset.values()))[0]
    for column in ("chosen", "original", "omitted", "negation"):
        print(f"  {column:9}{example[column]}")
    print(f"\nOpen the picture: {Path(out, PICTURE_FILE)}")
    return 0


def _generate(reports: str, out: str, **options: Any) -> int:
    _print_generated(generate(reports, out, **options))
    return 0


def _label(reports: str, out: str, **options: Any) -> int:
    result = label(reports, out, **options)
    print(f"Read {count(result.read, 'report')} and wrote {count(result.rows, 'row')} to {result.file}")
    _print_counts("Positive", result.positive)
    return 0


def _print_generated(result: Generated) -> None:
    print(f"Read {count(result.read, 'report')} and wrote {count(result.kept, 'case')} to {result.folder}")
    _print_counts("Chosen findings", result.findings)
    _print_counts("Left out (see excluded.csv)", result.excluded)


def _check(data_dir: str, image_dir: str | None, missing_images: str, resplit: str | None, every_id: bool) -> int:
    result = check(data_dir, image_dir, missing_images=missing_images, resplit=resplit)
    images = "images not checked" if result.images is None else count(result.images, "readable image")
    print(f"{result.file}: {count(result.cases, 'case')}, {images}")
    _print_counts("Splits", result.splits)
    _print_counts("Chosen findings", result.findings)
    _print_problems("Warnings", result.warnings, every_id)
    _print_problems("Faults", result.faults, every_id)
    print("", *result.advice, f"{count(len(result.faults), 'fault')} found.", sep="\n")
    return 1 if result.faults else 0


def _urls(data_dir: str, image_dir: str | None, **_how_to_load: object) -> int:
    result = urls(data_dir, image_dir)
    if not result.urls:
        _note("Nothing is missing: the set is ready to load.")
        return 0
    print(*result.urls, sep="\n")
    _note(
        f"{count(len(result.urls), 'MIMIC table' if result.are_tables else 'image')} to download. "
        "Save the list with `> urls.txt`, then run, with your PhysioNet user name:\n"
        f"  wget -c -i urls.txt -P {shlex.quote(str(result.folder))} --user NAME --ask-password"
    )
    if result.are_tables:
        _note("The tables say where each image is, so run `cxr-align urls` again afterwards to list the images.")
    return 0


def _review(data_dir: str, apply: str | None, failed_mends: str | None, **options: Any) -> int:
    given = {name: value for name, value in options.items() if value is not None}
    if apply is not None:
        if "out" not in given or given.keys() & {"size", "seed"}:
            raise CxrAlignError("--apply needs --out, a folder for the new set, and takes no --size or --seed.")
        return _apply_review(data_dir, apply, given["out"], failed_mends or "error")
    if failed_mends:
        raise CxrAlignError("--failed-mends goes with --apply VERDICTS.")
    result = review(data_dir, **given)
    print(f"Drew {len(result.ids):,} of {count(result.drawn_from, 'case')}, {result.without_image:,} without an image.")
    _print_counts("Chosen findings", result.findings)
    print(f"\nOpen {result.page} in a browser. It holds the reports and images, so guard it as you do the set.")
    print(f"Save the verdicts there, then run: cxr-align review {shlex.quote(data_dir)} --apply VERDICTS --out NEWDIR")
    return 0


def _apply_review(data_dir: str, verdicts: str, out: str, failed_mends: str) -> int:
    result = apply_review(data_dir, verdicts, out, failed_mends=failed_mends)
    print(f"Wrote {count(result.kept, 'case')} to {result.folder}. Images are not copied: name them with --images.")
    _print_counts("Verdicts", result.verdicts)
    _print_counts("Errors", {f"of {seen:,} {name}": errors for name, (errors, seen) in result.findings.items()})
    _print_problems("Warnings about mends", [p for p in result.problems if not p.is_fault], every_id=True)
    fate = "kept" if failed_mends == "keep" else "left out"
    _print_problems(f"Mends that fail the audit, {fate}", [p for p in result.problems if p.is_fault], every_id=True)
    rate = "{:.1%} (95% interval {:.1%} to {:.1%})".format(result.error_rate, *result.ci95)
    print(f"\nError rate before the review: {rate}, weighted by finding over {count(result.covered, 'case')}.")
    return 0


def _print_counts(title: str, counts: Mapping[str, int]) -> None:
    if counts:
        print(f"\n{title}", *(f"{number:8,}  {name}" for name, number in counts.items()), sep="\n")


def _print_problems(title: str, problems: Sequence[Problem], every_id: bool) -> None:
    ids: dict[str, list[str]] = {}
    for problem in problems:
        ids.setdefault(problem.message, []).append(problem.id)
    if ids:
        print(f"\n{title}")
    for message, cases in ids.items():
        shown = cases if every_id else cases[:_IDS_SHOWN]
        more = f" and {len(cases) - len(shown):,} more (--all names them)" if len(shown) < len(cases) else ""
        names = f"\n{'':10}{', '.join(map(quoted, shown))}{more}" if any(cases) else ""
        print(f"{len(cases):8,}  {message}{names}")


def _note(text: str) -> None:
    print(text, file=sys.stderr)
