"""`apply_review`: from a set and its verdicts to a new set and an error rate."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, not_one_of, quoted, some, warn
from ..core.sentences import split_sentences
from ..files.cases_json import cases_file, locate, read_cases
from ..files.manifest import KEY_FILE
from ..files.paths import PathLike, as_path
from ..files.reading import digest, read_bytes
from ..files.sets import Exclusion, own_provenance, set_files
from ..files.writing import write_files
from ..generation.audit import Problem, audit
from .history import read_history
from .sample import error_rate, stratum
from .verdicts import REASONS, Verdict, Verdicts, read_verdicts

FAILED_MENDS = ("error", "exclude", "keep")


@dataclass(frozen=True)
class Reviewed:
    """What `apply_review` wrote and found. An error is a case that was mended or rejected."""

    folder: Path
    kept: int
    verdicts: dict[str, int]  # sampled cases: accepted, mended, rejected, unreviewed
    findings: dict[str, tuple[int, int]]  # errors and reviewed cases, by finding
    error_rate: float  # of the set as it was before the review
    ci95: tuple[float, float]
    covered: int  # the cases that the rate speaks for
    problems: list[Problem]  # the audit's, about mended cases


def apply_review(data_dir: PathLike, verdicts: PathLike, out: PathLike, *, failed_mends: str = "error") -> Reviewed:
    """Write the set in `data_dir` to the new folder `out`, with the mends and without the rejected cases.

    `failed_mends` says what to do with a mend that fails the audit: `"error"`, `"exclude"` or `"keep"`.
    """
    if failed_mends not in FAILED_MENDS:
        raise not_one_of("value of failed_mends", failed_mends, FAILED_MENDS)
    file, path, folder = cases_file(as_path("data_dir", data_dir)), as_path("verdicts", verdicts), as_path("out", out)
    before = read_cases(file)
    cases = {case.id: case for case in before}
    given = read_verdicts(path, before)
    history = read_history(file, before)
    _require_new(folder, file, given)

    mends = {v.id: _mended(cases[v.id], v.texts) for v in given.cases if _changes(v, cases[v.id])}
    reasons = {v.id: _rejection(v) for v in given.cases if v.kind == "reject"}
    errors: dict[str, list[bool]] = {}
    for verdict in given.cases:
        if verdict.kind:
            errors.setdefault(stratum(cases[verdict.id]), []).append(verdict.id in mends or verdict.id in reasons)
    if not (reviewed := sum(map(len, errors.values()))):
        raise CxrAlignError(f"{path} holds no verdict yet. Review some cases on the page, and save again.")
    counts = {"accepted": reviewed - len(mends) - len(reasons), "mended": len(mends), "rejected": len(reasons)}
    counts["unreviewed"] = len(given.cases) - reviewed

    problems = [problem for case in mends.values() for problem in audit(case)]
    faults = [problem for problem in problems if problem.is_fault]
    if faults and failed_mends == "error":
        raise _failed_mends_error(path, faults, given)
    if failed_mends == "exclude":
        reasons |= {fault.id: "mended in review, but fails the audit" for fault in faults}
    # An unknown location is written empty, since the format requires the field.
    kept = [replace(case, location=case.location or "") for case in (cases | mends).values() if case.id not in reasons]
    if not kept:
        raise CxrAlignError(f"{path} leaves no case in the set, so nothing was written.")

    _warn_of_gaps(given, errors)
    rate, interval = error_rate(errors, given.population)
    covered = sum(given.population[name] for name in errors)
    record = {
        "set": given.set,
        "verdicts": digest(read_bytes(path)),
        "seed": given.seed,
        "counts": counts,
        "error_rate": rate,
        "ci95": interval,
        "covered": covered,
        "mended": list(mends),
        "failed_audit": list(dict.fromkeys(fault.id for fault in faults)),
        "failed_mends": failed_mends,
    }
    exclusions = history.exclusions + [Exclusion(case_id, reasons[case_id]) for case_id in cases if case_id in reasons]
    write_files(folder, set_files(kept, exclusions, history.origin | {"reviews": [*history.reviews, record]}))
    if (key := file.with_name(KEY_FILE)).exists() and not (folder / KEY_FILE).exists():
        shutil.copy(key, folder)  # so that the next release can be compared with the last
    findings = {name: (sum(seen), len(seen)) for name, seen in errors.items()}
    return Reviewed(folder, len(kept), counts, findings, rate, interval, covered, problems)


def _require_new(folder: Path, file: Path, given: Verdicts) -> None:
    """Only an earlier result of reviewing the same set may be replaced."""
    if folder == file.parent:
        raise CxrAlignError(f"{folder} holds the set under review, which stays as it is. Name a new folder.")
    match own_provenance(folder):
        case None | {"reviews": [*_, {"set": given.set}]}:
            return
    raise CxrAlignError(f"{folder} holds another set. Name a new or empty folder.")


def _changes(verdict: Verdict, case: Case) -> bool:
    return any(text.split() != getattr(case, name).split() for name, text in verdict.texts.items())


def _mended(case: Case, texts: Mapping[str, str]) -> Case:
    """`template` stays only while the sentence that it made does."""
    mended = replace(case, report=texts["report"], omitted=texts["omitted"], negation=texts["negation"])
    template = case.template if _added(mended) == _added(case) else None
    return replace(mended, location=locate(mended.omitted, mended.negation), template=template)


def _added(case: Case) -> Counter[str]:
    return Counter(split_sentences(case.negation)) - Counter(split_sentences(case.omitted))


def _rejection(verdict: Verdict) -> str:
    return f"rejected in review: {REASONS[verdict.reason]}" if verdict.reason else "rejected in review"


def _failed_mends_error(path: Path, faults: Sequence[Problem], given: Verdicts) -> CxrAlignError:
    numbers = {verdict.id: number for number, verdict in enumerate(given.cases, 1)}
    lines = "".join(f"  no. {numbers[fault.id]} on the page, {quoted(fault.id)}: {fault.message}\n" for fault in faults)
    return CxrAlignError(
        f"{path}: the audit fails {count(len({fault.id for fault in faults}), 'mend')}, so nothing was written.\n"
        f"{lines}Mend them again on the page, or leave them out with --failed-mends exclude. The audit's rules can "
        "misread sound wording: --failed-mends keep overrules it, and lists the cases in provenance.json."
    )


def _warn_of_gaps(given: Verdicts, errors: Mapping[str, object]) -> None:
    last = max(index for index, verdict in enumerate(given.cases) if verdict.kind)
    if skipped := [verdict.id for verdict in given.cases[:last] if not verdict.kind]:
        warn(
            f"The reviewer passed over {count(len(skipped), 'case')} ({some(skipped)}). "
            "If those were the doubtful ones, the error rate is too low."
        )
    if unseen := [name for name in given.population if name not in errors]:
        warn(f"The error rate leaves out the findings with no verdict: {some(unseen, limit=15)}.")
    if drafts := [verdict.id for verdict in given.cases if verdict.has_draft]:
        warn(f"Not applied: {count(len(drafts), 'unfinished mend')} ({some(drafts)}).")
