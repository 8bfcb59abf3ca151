"""`apply_review`: from a set and its verdicts to a new set and an error rate."""

import shutil
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, not_one_of, quoted, some, warn
from ..files.cases_json import cases_file, read_cases
from ..files.manifest import KEY_FILE
from ..files.paths import PathLike, as_path
from ..files.provenance import PROVENANCE_FILE, Provenance, read_provenance
from ..files.reading import digest, file_digests, read_bytes
from ..files.reports_file import read_reports_file, reports_beside, reports_jsonl
from ..files.review_record import Agreement
from ..files.sets import EXCLUDED_FILE, Exclusion, earlier_set, set_files, write_set
from ..files.tables import read_table
from ..files.terms import strictest_terms
from ..generation.audit import Problem
from ..text.lexicon import lexicon_named
from .agreement import joint_verdicts, read_both, require_one_sample, settled
from .figures import errors_by_finding, tally, warn_of_gaps
from .mends import mended_case, mended_report
from .verdicts import REASONS, VerdictsFile, read_verdicts

FAILED_MENDS = ("error", "exclude", "keep")
_REJECTED = {None: "rejected in review"} | {key: f"rejected in review: {text}" for key, text in REASONS.items()}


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
    `agreement` names two readers' files, whose agreement is recorded; `verdicts` then has the last word, unless it
    is one of the two. A file from the page of disagreements holds both readers' answers, and doesn't need it.
    `lexicon` is a file of further phrases, with which the mends are read.
    """
    if failed_mends not in FAILED_MENDS:
        raise not_one_of("value of failed_mends", failed_mends, FAILED_MENDS)
    file, path, folder = cases_file(as_path("data_dir", data_dir)), as_path("verdicts", verdicts), as_path("out", out)
    before, known = read_cases(file), lexicon_named(lexicon)
    cases = {case.id: case for case in before}
    given = _final_verdicts(path, agreement, cases)
    origin, exclusions = _history(file, before)
    _require_new(folder, file, given)

    audited = {v.id: mended_case(cases[v.id], v.texts, known) for v in given.cases if v.texts}
    mends = {case_id: case for case_id, (case, _) in audited.items()}
    reasons = {v.id: _REJECTED[v.reason] for v in given.cases if v.kind == "reject"}
    found = [problem for _, problems in audited.values() for problem in problems]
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
    record = msgspec.structs.replace(
        tally(given, cases),
        verdicts=digest(read_bytes(path)),
        mended=list(mends),
        unchecked=unchecked,
        failed_audit=list(dict.fromkeys(fault.id for fault in faults)),
        failed_mends=failed_mends,
    )
    origin = msgspec.structs.replace(origin, reviews=[*origin.reviews, msgspec.to_builtins(record)])
    exclusions += [Exclusion(case_id, reasons[case_id]) for case_id in cases if case_id in reasons]
    changed = {case.id: case for case in mends.values() if case.report != cases[case.id].report}
    write_set(folder, set_files(kept, exclusions, origin, _reviewed_reports(file, changed, reasons, lexicon)))
    if (key := file.with_name(KEY_FILE)).exists() and not (folder / KEY_FILE).exists():
        shutil.copy(key, folder)  # so that the next release can be compared with the last
    return Reviewed(
        folder=folder,
        kept=len(kept),
        verdicts=msgspec.structs.asdict(record.counts),
        findings={name: (sum(seen), len(seen)) for name, seen in errors_by_finding(given, cases).items()},
        error_rate=record.error_rate,
        ci95=record.ci95,
        covered=record.covered,
        problems=problems,
        unchecked=unchecked,
        agreement=record.agreement,
        sentence=record.sentence,
    )


def _final_verdicts(path: Path, readers: Sequence[PathLike] | None, cases: Mapping[str, Case]) -> VerdictsFile:
    given = read_verdicts(path, cases)
    if readers is not None:
        if isinstance(readers, str) or not isinstance(readers, Sequence) or len(readers) != 2:
            raise CxrAlignError(f"agreement must be two readers' files, not {readers!r}.")
        first, second = (as_path("agreement", reader) for reader in readers)
        both = read_both(first, second, cases)
        together = joint_verdicts(*both)
        require_one_sample(path, given, first, together)
        given = together if given in both else settled(together, given)  # a reader's own file settles nothing
    # Left out, they would be the doubtful cases: the rate would be too low, and a rejected case would stay.
    if unsettled := given.disputed:
        raise CxrAlignError(
            f"{path} leaves {count(len(unsettled), 'disagreement')} unsettled ({some(unsettled)}). "
            "Give each a verdict on the page of disagreements, and save again."
        )
    return given


def _require_new(folder: Path, file: Path, given: VerdictsFile) -> None:
    """Only an earlier result of reviewing the same set may be replaced."""
    if folder == file.parent:
        raise CxrAlignError(f"{folder} holds the set under review, which stays as it is. Name a new folder.")
    earlier = earlier_set(folder)
    if earlier and not (earlier.reviews and earlier.reviews[-1].get("set") == given.set):
        raise CxrAlignError(f"{folder} holds another set. Name a new or empty folder.")


def _history(file: Path, cases: Sequence[Case]) -> tuple[Provenance, list[Exclusion]]:
    """What the new set inherits from the one in `file`."""
    origin = read_provenance(file.parent)
    if origin is None or not origin.describes(file):
        if origin:
            warn(f"{file.with_name(PROVENANCE_FILE)} is not about {file.name}, so only its terms are carried over.")
        source = ", ".join(dict.fromkeys(case.source for case in cases))
        return Provenance(source=source, terms=strictest_terms(origin, cases).text, inputs=file_digests(file)), []
    if origin.options:  # what comes of the published file has none, and we didn't generate it
        origin = msgspec.structs.replace(origin, generated_with=origin.generated_with or origin.package_version)
    if not (path := file.with_name(EXCLUDED_FILE)).exists():
        warn(f"{path} is missing, so the new set lists only the review's exclusions.")
        return origin, []
    table = read_table(path, ("id", "reason"), remedy="Restore the file that came with the set.")
    return origin, [Exclusion(*cells) for _, cells in table.rows("id", "reason")]


def _reviewed_reports(
    file: Path, mended: Mapping[str, Case], rejected: Container[str], lexicon: PathLike | None
) -> bytes | None:
    """The new reports.jsonl. A rejected case's row goes too, or its facts would still be scored and taught."""
    path = reports_beside(file)
    rows = [row for row in read_reports_file(path) if row.id not in rejected] if path.exists() else []
    kept = (mended_report(row, mended[row.id], lexicon) if row.id in mended else row for row in rows)
    return reports_jsonl(filter(None, kept)) or None


def _failed_mends_error(path: Path, faults: Sequence[Problem], given: VerdictsFile) -> CxrAlignError:
    numbers = {verdict.id: number for number, verdict in enumerate(given.cases, 1)}
    page = "the readers' page" if given.has_two_readers else "the page"
    lines = "".join(f"  no. {numbers[fault.id]} on {page}, {quoted(fault.id)}: {fault.message}\n" for fault in faults)
    return CxrAlignError(
        f"{path}: the audit fails {count(len({fault.id for fault in faults}), 'mend')}, so nothing was written.\n"
        f"{lines}Mend them again on the page, or leave them out with --failed-mends exclude. The audit's rules can "
        "misread sound wording: --failed-mends keep overrules it, and lists the cases in provenance.json."
    )
