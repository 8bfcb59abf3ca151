"""`review`: write the page, compare two readers, or apply verdicts."""

import shlex
from collections.abc import Mapping
from typing import Any

from ..core.errors import CxrAlignError, count, some
from ..review.agreement import review_agreement
from ..review.apply import Reviewed, apply_review
from ..review.page import review
from .shared import IDS_SHOWN, Commands, add_command, note, print_counts, print_problems

_SAMPLING = ("size", "seed", "only_llm")


def add(commands: Commands) -> None:
    add_command(commands, "review", _review)


def _review(data_dir: str, apply: str | None, agreement: list[str] | None, **options: Any) -> int:
    given = {name: value for name, value in options.items() if value is not None}
    of_applying = {name: given[name] for name in ("failed_mends", "lexicon") if name in given}
    if (apply is not None or agreement) and given.keys() & _SAMPLING:
        raise CxrAlignError("Saved verdicts have their sample, so give no --size or --seed, and no --only-llm.")
    if apply is not None:
        if "out" not in given or "reports" in given:
            raise CxrAlignError("--apply needs --out, a folder for the new set, and takes no --reports.")
        result = apply_review(data_dir, apply, given["out"], agreement=agreement, **of_applying)
        _print_reviewed(result, "kept" if given.get("failed_mends") == "keep" else "left out")
    elif of_applying:
        raise CxrAlignError(f"--{next(iter(of_applying)).replace('_', '-')} goes with --apply VERDICTS.")
    elif agreement:
        _compare(data_dir, agreement, given)
    else:
        _write_page(data_dir, given)
    return 0


def _write_page(data_dir: str, options: Mapping[str, Any]) -> None:
    result = review(data_dir, **options)
    print(f"Drew {len(result.ids):,} of {count(result.drawn_from, 'case')}, {result.without_image:,} without an image.")
    print_counts("Chosen findings", result.findings)
    if result.advice:
        note(f"\nwarning: {result.advice} If you add reports later, review again.")
    _print_next_step(result.page, data_dir)


def _compare(data_dir: str, files: list[str], options: Mapping[str, Any]) -> None:
    first, second = files
    result = review_agreement(data_dir, first, second, **options)
    (both, only_first), (only_second, neither) = result.table
    sound = {"for both": both, f"only in {first}": only_first, f"only in {second}": only_second, "for neither": neither}
    print(f"Both readers judged {count(result.agreement.cases, 'case')}.")
    print_counts("Sound", sound)
    print(f"\nFor a paper:\n{result.sentence}")
    if result.page:
        remedies = len(result.disputed) - only_first - only_second
        also = f", {remedies:,} of them faulty for both but with different remedies" if remedies else ""
        print(f"\nTo settle: {count(len(result.disputed), 'case')}{also}.", end="")
        _print_next_step(result.page, data_dir)
    else:
        command = shlex.join(["cxr-align", "review", data_dir, "--apply", first, "--agreement", first, second])
        print(f"\nNothing is left to settle, so no page was written. Run: {command} --out NEWDIR")


def _print_next_step(page: object, data_dir: str) -> None:
    print(f"\nOpen {page} in a browser. It holds the reports and images, so guard it as you do the set.")
    print(f"Save the verdicts there, then run: cxr-align review {shlex.quote(data_dir)} --apply VERDICTS --out NEWDIR")


def _print_reviewed(result: Reviewed, fate: str) -> None:
    """`fate` is that of the mends that fail the audit."""
    print(f"Wrote {count(result.kept, 'case')} to {result.folder}. Images are not copied: name them with --images.")
    print_counts("Verdicts", result.verdicts)
    print_counts("Errors", {f"of {seen:,} {name}": errors for name, (errors, seen) in result.findings.items()})
    print_problems("Warnings about mends", [p for p in result.problems if not p.is_fault], every_id=True)
    print_problems(f"Mends that fail the audit, {fate}", [p for p in result.problems if p.is_fault], every_id=True)
    if result.unchecked:
        print(
            f"\n{count(len(result.unchecked), 'mend')} could not be fully checked, for words that the lexicon lacks: "
            f"{some(result.unchecked, IDS_SHOWN)}."
        )
    rate = "{:.1%} (95% interval {:.1%} to {:.1%})".format(result.error_rate, *result.ci95)
    print(f"\nError rate before the review: {rate}, weighted by finding over {count(result.covered, 'case')}.")
    print(f"\nFor a paper:\n{result.sentence}")
