"""`generate`: from a file of reports to a folder that `load_dataset` reads."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..core.cases import Case, split_named
from ..core.errors import CxrAlignError, count, whole_number
from ..core.findings import Labels
from ..core.reports import Report
from ..files.paths import PathLike, as_path, optional_path
from ..files.sets import Exclusion, own_provenance, set_files, write_set
from ..labelers import Labeler, RuleLabeler, labeler_named
from ..sources import Columns, Reports, Source, read_source
from ..text.templates import Templates, templates_named
from .run import Recipe, run
from .workers import Workers


@dataclass(frozen=True)
class Generated:
    """What `generate` wrote. `kept` plus the counts in `excluded` equals `read`."""

    folder: Path
    read: int
    kept: int
    findings: dict[str, int]  # cases by chosen finding
    excluded: dict[str, int]  # reports by reason


def generate(
    reports: Reports,
    out: PathLike,
    *,
    seed: int = 0,
    labeler: PathLike = "rules",
    templates: PathLike = "standard",
    workers: int = 1,
    source: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    image_column: str | None = None,
    patient_column: str | None = None,
    metadata: PathLike | None = None,
    split_table: PathLike | None = None,
    split: str | None = None,
) -> Generated:
    """Make a set from MIMIC-CXR's reports, Open-I's or a table, and write its three files to the folder `out`.

    `reports` is a path, a list of dicts, a pandas `DataFrame` or a `datasets.Dataset`.
    The same input and seed give the same bytes, whatever `workers` is. `source` names the set in its JSON.
    `labeler` is `rules`, `chexbert` or a file, and `templates` is `standard`, `diverse` or a file.
    A table's columns default to `id`, `report`, `image` and `patient_id`. `metadata` and `split_table` are MIMIC's
    tables, where they don't lie beside the reports. `split` keeps one split.
    """
    if source is not None and not (isinstance(source, str) and source.strip()):
        raise CxrAlignError(f"source must be a name, such as 'my-hospital', not {source!r}.")
    seed, workers = whole_number("seed", seed), whole_number("workers", workers, least=1)
    folder = as_path("out", out)
    own_provenance(folder)
    columns = Columns(id_column, text_column, image_column, patient_column)
    tables = {"metadata": optional_path("metadata", metadata), "split_table": optional_path("split_table", split_table)}
    negations = templates_named(templates)
    with Workers(workers) as pool:
        labelling = labeler_named(labeler)
        found = read_source(reports, columns, split=split, need_images=True, **tables)
        options = {f"{name}_column": column for name, column in vars(columns).items() if column}
        options |= {"split": name} if (name := split_named(split or "", "--split")) else {}
        found = replace(found, name=source or found.name)
        files, summary = build_set(found, folder, seed, labelling, negations, pool, options)
    write_set(folder, files)
    return summary


def build_set(
    source: Source,
    folder: Path,
    seed: int,
    labeler: Labeler,
    templates: Templates,
    workers: Workers,
    options: Mapping[str, str],
) -> tuple[dict[str, bytes], Generated]:
    """The three files by name, not yet written."""
    outcomes = list(_outcomes(Recipe(source.name, seed, templates), source.reports, labeler, workers))
    workers.close()  # their memory is free for writing
    cases = [outcome for outcome in outcomes if isinstance(outcome, Case)]
    exclusions = [outcome for outcome in outcomes if isinstance(outcome, Exclusion)]
    reasons = dict(Counter(exclusion.reason for exclusion in exclusions).most_common())
    if not cases:
        listed = "; ".join(f"{reason}: {number:,}" for reason, number in reasons.items())
        raise CxrAlignError(
            f"No case came of the {count(len(outcomes), 'report')} in {source.path} ({listed}). "
            "A case needs an image and an English chest X-ray report with a finding. For a table, check --text-column."
        )
    origin = {
        "source": source.name,
        "terms": source.terms,
        "options": {"seed": seed, "labeler": labeler.name, "templates": templates.name, **options},
        "inputs": _joined(source.inputs, labeler=labeler.inputs, templates=templates.inputs),
    }
    findings = dict(Counter(case.chosen for case in cases).most_common())
    return set_files(cases, exclusions, origin), Generated(folder, len(outcomes), len(cases), findings, reasons)


def _joined(inputs: Mapping[str, str], **others: Mapping[str, str]) -> dict[str, str]:
    """Files of one name in two folders keep a digest each."""
    joined = dict(inputs)
    for role, digests in others.items():
        joined |= {f"{role}/{name}" if name in joined else name: digest for name, digest in digests.items()}
    return joined


def _outcomes(
    recipe: Recipe, reports: Sequence[Report], labeler: Labeler, workers: Workers
) -> Iterator[Case | Exclusion]:
    usable = [report for report in reports if not report.unusable]
    done: Iterator[Case | Exclusion]
    if isinstance(labeler, RuleLabeler):  # the pipeline reads these labels anyway
        done = workers.map(partial(run, recipe), usable, len(usable))
    else:
        labelled: Iterable[tuple[Report, Labels | None]] = zip(usable, labeler(usable), strict=True)
        done = workers.map(partial(_run_labelled, recipe), labelled, len(usable))
    return (Exclusion(report.id, report.unusable) if report.unusable else next(done) for report in reports)


def _run_labelled(recipe: Recipe, labelled: tuple[Report, Labels | None]) -> Case | Exclusion:
    report, labels = labelled
    return Exclusion(report.id, "not in the label table") if labels is None else run(recipe, report, labels)
