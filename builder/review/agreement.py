"""Two readers' verdicts on one sample: the one file that they make together, and a page to settle the rest on."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..core.cases import Case
from ..core.errors import CxrAlignError, count, some, warn
from ..files.cases_json import cases_file, read_cases
from ..files.paths import PathLike, as_path
from ..files.reading import digest
from ..files.review_record import Agreement, Interval, rate_phrase, sample_phrase
from ..loading.catalog import Entry, read_catalog
from ..loading.options import parse_options
from ..sources import Reports
from .figures import agreement_of, answers, tally
from .rendering import page_path, write_page
from .verdicts import CaseVerdict, VerdictsFile, read_verdicts


@dataclass(frozen=True)
class Compared:
    """What `review_agreement` found. A case is sound for a reader who accepted it, and faulty otherwise."""

    agreement: Agreement  # cases, agreed, raw, kappa and its ci95
    table: list[list[int]]  # sound and faulty: the first reader's as rows, the second's as columns
    error_rates: list[tuple[float, Interval]]  # each reader's own
    disputed: list[str]  # the ids on the page: sound for only one reader, or faulty for both with different remedies
    page: Path | None  # None when there is nothing to settle
    sentence: str  # for a paper


def review_agreement(
    data_dir: PathLike,
    first: PathLike,
    second: PathLike,
    image_dir: PathLike | None = None,
    *,
    out: PathLike = "disagreements.html",
    reports: Reports | None = None,
    missing_images: str = "error",
    resplit: str | None = None,
    release: str | None = None,
) -> Compared:
    """Compare two readers' files of verdicts on one sample, and write the page `out` with just their disagreements.

    The file saved on that page holds the whole sample and both readers' answers, ready for `apply_review`.
    The other arguments are those of `review`, but the figures need no image, so a missing one is only a warning.
    """
    page, paths = page_path(out), (as_path("first", first), as_path("second", second))
    options = parse_options(
        data_dir=data_dir, image_dir=image_dir, missing_images=missing_images, resplit=resplit, release=release
    )
    file = cases_file(options.required_data_dir)
    cases = {case.id: case for case in read_cases(file)}
    both = read_both(*paths, cases)
    together = joint_verdicts(*both)
    if disputed := together.disputed:
        catalog = read_catalog(file, options.image_dir, options.release)
        catalog.require_image_dir()
        found = {entry.case.id: entry for entry in catalog.entries}
        entries = [found.get(case_id, Entry(cases[case_id], None)) for case_id in disputed]
        if options.missing_images != "keep" and (missing := sum(entry.image is None for entry in entries)):
            warn(
                f"The page lacks the image of {missing:,} of its {len(entries):,} cases. {catalog.how_to_get_images()}"
            )
        readers = [(path.name, verdicts) for path, verdicts in zip(paths, both, strict=True)]
        write_page(page, file, list(cases.values()), together, entries, reports, readers)

    agreement = agreement_of(answers(together.cases))
    rates = [(own.error_rate, own.ci95) for own in (tally(verdicts, cases) for verdicts in both)]
    judged = sum(bool(verdict.kind or verdict.readers) for verdict in together.cases)
    sample = sample_phrase(judged, sum(together.population.values()), together.only_llm)
    found_rates = " and ".join(rate_phrase(*rate) for rate in rates)
    sentence = (
        f"Two readers reviewed {sample}, and found error rates, weighted by each finding's share of the cases, of "
        f"{found_rates}; {agreement}."
    )
    return Compared(agreement, answers(together.cases), rates, disputed, page if disputed else None, sentence)


def read_both(first: Path, second: Path, cases: Mapping[str, Case]) -> tuple[VerdictsFile, VerdictsFile]:
    both = read_verdicts(first, cases), read_verdicts(second, cases)
    if first.samefile(second):
        raise CxrAlignError(f"{first} was named twice. Name each reader's own file.")
    for path, verdicts in zip((first, second), both, strict=True):
        if verdicts.has_two_readers:
            raise CxrAlignError(f"{path} already joins two readers. Name each reader's own file, or apply this one.")
    require_one_sample(first, both[0], second, both[1])
    judged = [{verdict.id for verdict in verdicts.cases if verdict.kind} for verdicts in both]
    if not judged[0] & judged[1]:
        raise CxrAlignError(
            f"No case has a verdict in both {first} and {second}, so there is no agreement to measure. "
            "To join two shares of a sample, load both files on the review page."
        )
    if once := sorted(judged[0] ^ judged[1]):
        warn(f"The agreement leaves out {count(len(once), 'case')} that only one reader judged: {some(once)}.")
    return both


def require_one_sample(path: Path, one: VerdictsFile, other_path: Path, other: VerdictsFile) -> None:
    """One may be a larger sample that starts as the other does."""
    starts_alike = all(mine.id == theirs.id for mine, theirs in zip(one.cases, other.cases, strict=False))
    if not starts_alike or (one.population, one.only_llm) != (other.population, other.only_llm):
        raise CxrAlignError(
            f"{path} and {other_path} are of different samples. Make every page with the same --seed, --only-llm, "
            "--release and --missing-images."
        )


def joint_verdicts(first: VerdictsFile, second: VerdictsFile) -> VerdictsFile:
    """Each case with the verdict that stands: the one that both gave, or the only one. A disputed case has none."""
    pairs = zip_longest(first.cases, second.cases)
    return replace(first, cases=[_joined(one, other) if one and other else one or other for one, other in pairs])


def _joined(one: CaseVerdict, other: CaseVerdict) -> CaseVerdict:
    if not (one.kind and other.kind):
        return replace(one if one.kind else other, draft=None)
    both = sorted(msgspec.json.encode([each.kind, each.reason, each.texts]) for each in (one, other))
    disputed = CaseVerdict(
        one.id, one.digest, None, readers=(one.kind, other.kind), readers_digest=digest(b"".join(both))
    )
    if (one.kind, one.texts) != (other.kind, other.texts):
        return disputed
    return replace(disputed, kind=one.kind, reason=one.reason or other.reason, texts=one.texts)


def settled(together: VerdictsFile, last_word: VerdictsFile) -> VerdictsFile:
    """`together` with the verdicts of `last_word`, but for those that settled what a reader has changed since."""
    cases = []
    for now, last in zip_longest(together.cases, last_word.cases):
        if now and last and last.kind and not _is_outdated(last, now):
            cases.append(replace(last, readers=now.readers, readers_digest=now.readers_digest))
        else:
            cases.append(now or last)
    return replace(together, cases=cases)


def _is_outdated(settlement: CaseVerdict, now: CaseVerdict) -> bool:
    if settlement.readers_digest:
        return settlement.readers_digest != now.readers_digest
    return settlement.readers is not None and sorted(settlement.readers) != sorted(now.readers or ())
