"""`generate`: from a file of reports to a folder that `load_dataset` reads."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from .cases import Case
from .errors import CxrAlignError, count, not_one_of, whole_number
from .files import PathLike, as_path, write_files
from .pipeline.run import run
from .sets import Exclusion, own_provenance, set_files
from .sources import Columns, Source, read_source

LABELERS = ("rules",)
TEMPLATE_SETS = ("standard",)


@dataclass(frozen=True)
class Generated:
    """What `generate` wrote. `kept` plus the counts in `excluded` equals `read`."""

    folder: Path
    read: int
    kept: int
    findings: dict[str, int]  # cases by chosen finding
    excluded: dict[str, int]  # reports by reason


def generate(
    reports: PathLike,
    out: PathLike,
    *,
    seed: int = 0,
    labeler: str = "rules",
    templates: str = "standard",
    workers: int = 1,
    source: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    image_column: str | None = None,
    patient_column: str | None = None,
) -> Generated:
    """Make a set from Open-I's CSV or a table of reports, and write its three files to the folder `out`.

    The same input and seed give the same bytes, whatever `workers` is. `source` names the set in its JSON.
    A table's columns default to `id`, `report`, `image` and `patient_id`.
    """
    if labeler not in LABELERS:
        raise not_one_of("labeler", labeler, LABELERS)
    if templates not in TEMPLATE_SETS:
        raise not_one_of("set of templates", templates, TEMPLATE_SETS)
    if source is not None and not (isinstance(source, str) and source.strip()):
        raise CxrAlignError(f"source must be a name, such as 'my-hospital', not {source!r}.")
    seed, workers = whole_number("seed", seed), whole_number("workers", workers, least=1)
    folder = as_path("out", out)
    own_provenance(folder)
    columns = Columns(id_column, text_column, image_column, patient_column)
    found = read_source(as_path("reports", reports), columns)
    options = {"labeler": labeler, "templates": templates}
    options |= {f"{name}_column": column for name, column in vars(columns).items() if column}
    files, summary = build_set(replace(found, name=source or found.name), folder, seed, workers, options)
    write_files(folder, files)
    return summary


def build_set(
    source: Source, folder: Path, seed: int, workers: int, options: Mapping[str, str]
) -> tuple[dict[str, bytes], Generated]:
    """The three files by name, not yet written."""
    outcomes = _run_all(source, seed, workers)
    cases = [outcome for outcome in outcomes if isinstance(outcome, Case)]
    exclusions = [outcome for outcome in outcomes if isinstance(outcome, Exclusion)]
    reasons = dict(Counter(exclusion.reason for exclusion in exclusions).most_common())
    if not cases:
        listed = "; ".join(f"{reason}: {number:,}" for reason, number in reasons.items())
        raise CxrAlignError(
            f"No case came of the {count(len(outcomes), 'report')} in {source.path} ({listed}). "
            "Check that --text-column names English chest X-ray reports, some of them abnormal."
        )
    origin = {"source": source.name, "terms": source.terms, "options": {"seed": seed, **options}}
    files = set_files(cases, exclusions, origin | {"inputs": source.inputs})
    findings = dict(Counter(case.chosen for case in cases).most_common())
    return files, Generated(folder, len(outcomes), len(cases), findings, reasons)


def _run_all(source: Source, seed: int, workers: int) -> Sequence[Case | Exclusion]:
    step = partial(run, source=source.name, seed=seed)
    outcomes: Iterator[Case | Exclusion]
    with ExitStack() as stack:
        if workers == 1:
            outcomes = map(step, source.reports)
        else:
            outcomes = stack.enter_context(ProcessPoolExecutor(workers)).map(step, source.reports, chunksize=64)
        return list(tqdm(outcomes, total=len(source.reports), unit=" reports", delay=1, leave=False, disable=None))
