"""`review_agreement`: how far two readers agree, and a page on which to settle where they don't."""

from dataclasses import dataclass
from pathlib import Path

from ..core.errors import warn
from ..files.cases_json import cases_file, read_cases
from ..files.paths import PathLike, as_path
from ..files.review_record import Agreement, Interval, rate_phrase, sample_phrase
from ..loading.catalog import Entry, read_catalog
from ..loading.options import parse_options
from ..sources import Reports
from .readers import agreement_of, answers, joined, read_both
from .rendering import PageContent, require_replaceable, write_page
from .source_reports import source_reports
from .tally import tally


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
    page, paths = as_path("out", out), (as_path("first", first), as_path("second", second))
    require_replaceable(page)
    options = parse_options(
        data_dir=data_dir, image_dir=image_dir, missing_images=missing_images, resplit=resplit, release=release
    )
    file = cases_file(options.required_data_dir)
    cases = {case.id: case for case in read_cases(file)}
    both = read_both(*paths, cases)
    together = joined(*both)
    disputed = [verdict.id for verdict in together.cases if verdict.is_disputed]
    if disputed:
        catalog = read_catalog(file, options.image_dir, options.release)
        catalog.require_image_dir()
        found = {entry.case.id: entry for entry in catalog.entries}
        entries = [found.get(case_id, Entry(cases[case_id], None)) for case_id in disputed]
        if options.missing_images != "keep" and (missing := sum(entry.image is None for entry in entries)):
            warn(
                f"The page lacks the image of {missing:,} of its {len(entries):,} cases. {catalog.how_to_get_images()}"
            )
        sources = None if reports is None else source_reports(reports, file, [entry.case for entry in entries])
        readers = [(path.name, verdicts) for path, verdicts in zip(paths, both, strict=True)]
        write_page(page, PageContent(file, list(cases.values()), together, entries, sources, readers))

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
