"""`review`: write the page, or apply its verdicts."""

import shlex
from typing import Any

from ..core.errors import CxrAlignError, count
from ..review.apply import FAILED_MENDS, apply_review
from ..review.page import review
from .shared import Commands, add_set_options, print_counts, print_problems


def add(commands: Commands) -> None:
    command = commands.add_parser("review", help="write a page on which to review a sample, or apply its verdicts")
    command.set_defaults(command=_review)
    add_set_options(command)
    command.add_argument("--size", type=int, metavar="N", help="cases to sample; default: 500")
    command.add_argument("--seed", type=int, metavar="N", help="default: 0")
    command.add_argument("--out", metavar="PATH", help="the page (default: review.html), or with --apply a new folder")
    command.add_argument("--apply", metavar="VERDICTS", help="make a new set from the file that the page saved")
    command.add_argument("--failed-mends", choices=FAILED_MENDS, help="for mends that fail the audit; default: error")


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
    print_counts("Chosen findings", result.findings)
    print(f"\nOpen {result.page} in a browser. It holds the reports and images, so guard it as you do the set.")
    print(f"Save the verdicts there, then run: cxr-align review {shlex.quote(data_dir)} --apply VERDICTS --out NEWDIR")
    return 0


def _apply_review(data_dir: str, verdicts: str, out: str, failed_mends: str) -> int:
    result = apply_review(data_dir, verdicts, out, failed_mends=failed_mends)
    print(f"Wrote {count(result.kept, 'case')} to {result.folder}. Images are not copied: name them with --images.")
    print_counts("Verdicts", result.verdicts)
    print_counts("Errors", {f"of {seen:,} {name}": errors for name, (errors, seen) in result.findings.items()})
    print_problems("Warnings about mends", [p for p in result.problems if not p.is_fault], every_id=True)
    fate = "kept" if failed_mends == "keep" else "left out"
    print_problems(f"Mends that fail the audit, {fate}", [p for p in result.problems if p.is_fault], every_id=True)
    rate = "{:.1%} (95% interval {:.1%} to {:.1%})".format(result.error_rate, *result.ci95)
    print(f"\nError rate before the review: {rate}, weighted by finding over {count(result.covered, 'case')}.")
    return 0
