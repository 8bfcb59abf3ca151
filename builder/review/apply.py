"""`apply_review`: from a set and its verdicts to a new set and an error rate."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, not_one_of, quoted, some
from ..core.sentences import split_sentences
from ..files.cases_json import cases_file, locate, read_cases
from ..files.manifest import KEY_FILE
from ..files.paths import PathLike, as_path
from ..files.reading import digest, read_bytes
from ..files.review_record import Agreement
from ..files.sets import Exclusion, own_provenance, set_files, write_set
from ..generation.audit import Problem, audit
from ..text.lexicon import lexicon_named
from .history import read_history
from .labelled_reports import reviewed_reports
from .readers import is_disputed, joined, read_both, require_one_sample, settled
from .tally import errors_by_finding, tally, warn_of_gaps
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
    unchecked: list[str] = field(default_factory=list)  # ids of mends in words that the audit can't read
    agreement: Agreement | None = None  # where there were two readers
    sentence: str = ""  # for a paper: the sample, the readers, the error rate and the agreement


def apply_review(
    data_dir: PathLike,
    verdicts: PathLike,
    out: PathLike,
    *,
    failed_mends: str = "error",
    agreement: Sequence[PathLike] | None = None,
    lexicon: PathLike | None = None,
) -> Reviewed:
    """Write the set in `data_dir` to the new folder `out`, with the mends and without the rejected cases.

    `failed_mends` says what to do with a mend that fails the audit: `"error"`, `"exclude"` or `"keep"`.
    `agreement` names two readers' files, whose agreement is recorded; `verdicts` then has the last word. A file from
    the page of disagreements holds both readers' answers, and doesn't need it.
    `lexicon` is a file of further phrases, with which the mends are read.
    """
    if failed_mends not in FAILED_MENDS:
        raise not_one_of("value of failed_mends", failed_mends, FAILED_MENDS)
    file, path, folder = cases_file(as_path("data_dir", data_dir)), as_path("verdicts", verdicts), as_path("out", out)
    before, known = read_cases(file), lexicon_named(lexicon)
    cases = {case.id: case for case in before}
    given = _final_verdicts(path, agreement, cases)
    history = read_history(file, before)
    _require_new(folder, file, given)

    mends = {v.id: _mended(cases[v.id], v.texts) for v in given.cases if v.kind == "mend"}
    reasons = {v.id: _rejection(v) for v in given.cases if v.kind == "reject"}
    found = [problem for case in mends.values() for problem in audit(case, known)]
    unchecked = list(dict.fromkeys(problem.id for problem in found if problem.is_unread))
    problems = [problem for problem in found if not problem.is_unread]
    faults = [problem for problem in problems if problem.is_fault]
    if faults and failed_mends == "error":
        raise _failed_mends_error(path, faults, given)
    if failed_mends == "exclude":
        reasons |= {fault.id: "mended in review, but fails the audit" for fault in faults}
    # An unknown location is written empty, since the format requires the field.
    kept = [replace(case, location=case.location or "") for case in (cases | mends).values() if case.id not in reasons]
    if not kept:
        raise CxrAlignError(f"{path} leaves no case in the set, so nothing was written.")

    warn_of_gaps(given, cases)
    figures = tally(given, cases)
    record = {
        "set": given.set,
        "verdicts": digest(read_bytes(path)),
        "seed": given.seed,
        **figures.stored(),
        "mended": list(mends),
        "unchecked": unchecked,
        "failed_audit": list(dict.fromkeys(fault.id for fault in faults)),
        "failed_mends": failed_mends,
    }
    exclusions = history.exclusions + [Exclusion(case_id, reasons[case_id]) for case_id in cases if case_id in reasons]
    origin = history.origin | {"reviews": [*history.reviews, record]}
    changed = {case.id: case.report for case in mends.values() if case.report != cases[case.id].report}
    write_set(folder, set_files(kept, exclusions, origin, reviewed_reports(file, changed, reasons, lexicon)))
    if (key := file.with_name(KEY_FILE)).exists() and not (folder / KEY_FILE).exists():
        shutil.copy(key, folder)  # so that the next release can be compared with the last
    return Reviewed(
        folder=folder,
        kept=len(kept),
        verdicts=figures.counts,
        findings={name: (sum(seen), len(seen)) for name, seen in errors_by_finding(given, cases).items()},
        error_rate=figures.error_rate,
        ci95=figures.ci95,
        covered=figures.covered,
        problems=problems,
        unchecked=unchecked,
        agreement=figures.agreement,
        sentence=figures.sentence,
    )


def _final_verdicts(path: Path, readers: Sequence[PathLike] | None, cases: Mapping[str, Case]) -> Verdicts:
    given = read_verdicts(path, cases)
    if readers is not None:
        if isinstance(readers, str) or not isinstance(readers, Sequence) or len(readers) != 2:
            raise CxrAlignError(f"agreement must be two readers' files, not {readers!r}.")
        first, second = (as_path("agreement", reader) for reader in readers)
        together = joined(*read_both(first, second, cases))
        require_one_sample(path, given, first, together)
        given = settled(together, given)
    # Left out, they would be the doubtful cases: the rate would be too low, and a rejected case would stay.
    if unsettled := [verdict.id for verdict in given.cases if is_disputed(verdict)]:
        raise CxrAlignError(
            f"{path} leaves {count(len(unsettled), 'disagreement')} unsettled ({some(unsettled)}). "
            "Give each a verdict on the page of disagreements, and save again."
        )
    return given


def _require_new(folder: Path, file: Path, given: Verdicts) -> None:
    """Only an earlier result of reviewing the same set may be replaced."""
    if folder == file.parent:
        raise CxrAlignError(f"{folder} holds the set under review, which stays as it is. Name a new folder.")
    match own_provenance(folder):
        case None | {"reviews": [*_, {"set": given.set}]}:
            return
    raise CxrAlignError(f"{folder} holds another set. Name a new or empty folder.")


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
    page = "the readers' page" if given.has_two_readers else "the page"
    lines = "".join(f"  no. {numbers[fault.id]} on {page}, {quoted(fault.id)}: {fault.message}\n" for fault in faults)
    return CxrAlignError(
        f"{path}: the audit fails {count(len({fault.id for fault in faults}), 'mend')}, so nothing was written.\n"
        f"{lines}Mend them again on the page, or leave them out with --failed-mends exclude. The audit's rules can "
        "misread sound wording: --failed-mends keep overrules it, and lists the cases in provenance.json."
    )
