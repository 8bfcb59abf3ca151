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
from ..core.splits import Shares, drawn_split, drawn_splits, parse_shares
from ..files.paths import PathLike, as_path, optional_path
from ..files.reports_file import reports_jsonl
from ..files.sets import Exclusion, own_provenance, set_files, write_set
from ..labelers import Labeler, RuleLabeler, labeler_named
from ..labelers.llm import REQUESTS, TIMEOUT, LanguageModel, LlmReading, language_model
from ..sources import Columns, Reports, Source, read_source
from ..text.lexicon import lexicon_named
from ..text.read.observed import FOREIGN
from ..text.read.report import Clause
from ..text.write.templates import templates_named
from .read_reports import warn_of_foreign
from .run import Outcome, Recipe, run
from .workers import Workers


@dataclass(frozen=True)
class Generated:
    """What `generate` wrote. `kept` plus the counts in `excluded` equals `read`."""

    folder: Path
    read: int
    kept: int
    findings: dict[str, int]  # cases by chosen finding
    excluded: dict[str, int]  # reports by reason
    reports: int = 0  # in reports.jsonl, with `keep_all`
    llm: LlmReading | None = None


def generate(
    reports: Reports,
    out: PathLike,
    *,
    seed: int = 0,
    labeler: PathLike = "rules",
    templates: PathLike = "standard",
    lexicon: PathLike | None = None,
    keep_all: bool = False,
    resplit: str | None = None,
    workers: int = 1,
    source: str | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    image_column: str | None = None,
    patient_column: str | None = None,
    metadata: PathLike | None = None,
    split_table: PathLike | None = None,
    split: str | None = None,
    llm: str | None = None,
    llm_model: str | None = None,
    llm_allow_remote: bool = False,
    llm_cache: PathLike | None = None,
    llm_requests: int = REQUESTS,
    llm_timeout: int = TIMEOUT,
) -> Generated:
    """Make a set from MIMIC-CXR's reports, Open-I's or a table, and write it to the folder `out`.

    `reports` is a path, a list of dicts, a pandas `DataFrame` or a `datasets.Dataset`.
    The same input and seed give the same bytes, whatever `workers` is. `source` names the set in its JSON.
    `labeler` is `rules`, `chexbert` or a file, and `templates` is `standard`, `diverse` or a file.
    `lexicon` is a file of further phrases for the reader. `keep_all` also writes every report that can be read,
    normal ones too, for the `reports` config. `resplit`, such as `"80/10/10"`, stores splits by patient in the set.
    A table's columns default to `id`, `report`, `image` and `patient_id`. `metadata` and `split_table` are MIMIC's
    tables, where they don't lie beside the reports. `split` keeps one split.
    `llm`, an OpenAI-compatible server's URL, and `llm_model` name a language model for the clauses that the rules
    can't read. A host other than loopback needs `llm_allow_remote`. `llm_cache` is the file of its answers, which
    holds report text. `llm_requests` run side by side, and each may take `llm_timeout` seconds.
    """
    if source is not None and not (isinstance(source, str) and source.strip()):
        raise CxrAlignError(f"source must be a name, such as 'my-hospital', not {source!r}.")
    seed, workers = whole_number("seed", seed), whole_number("workers", workers, least=1)
    folder = as_path("out", out)
    own_provenance(folder)
    columns = Columns(id_column, text_column, image_column, patient_column)
    tables = {"metadata": optional_path("metadata", metadata), "split_table": optional_path("split_table", split_table)}
    negations, known = templates_named(templates), lexicon_named(lexicon)
    shares = None if resplit is None else parse_shares(resplit)
    with Workers(workers) as pool:
        model = language_model(llm, llm_model, llm_allow_remote, llm_cache, llm_requests, llm_timeout, folder)
        labelling = labeler_named(labeler)
        found = read_source(reports, columns, split=split, need_images=True, **tables)
        options: dict[str, object] = {f"{name}_column": column for name, column in vars(columns).items() if column}
        options |= {"split": name} if (name := split_named(split or "", "--split")) else {}
        added = {"lexicon": next(iter(known.inputs), None), "keep_all": bool(keep_all), "resplit": resplit}
        options |= {name: value for name, value in added.items() if value}
        options |= model.record if model else {}
        found = replace(found, name=source or found.name)
        recipe = Recipe(found.name, seed, negations, known, bool(keep_all))
        files, summary = build_set(found, folder, recipe, labelling, pool, options, shares, model)
    write_set(folder, files)
    return summary


def build_set(
    source: Source,
    folder: Path,
    recipe: Recipe,
    labeler: Labeler,
    workers: Workers,
    options: Mapping[str, object],
    shares: Shares | None = None,
    model: LanguageModel | None = None,
) -> tuple[dict[str, bytes], Generated]:
    """The set's files by name, not yet written."""
    reread, by_model = model.reread(source.reports, recipe.lexicon, only_whole=True) if model else ({}, None)
    outcomes = list(_outcomes(recipe, source.reports, labeler, workers, reread))
    workers.close()  # their memory is free for writing
    cases = [case for case, _ in outcomes if isinstance(case, Case)]
    exclusions = [case for case, _ in outcomes if isinstance(case, Exclusion)]
    labelled = [report for _, report in outcomes if report]
    reasons = dict(Counter(exclusion.reason for exclusion in exclusions).most_common())
    if not cases:
        listed = "; ".join(f"{reason}: {number:,}" for reason, number in reasons.items())
        raise CxrAlignError(
            f"No case came of the {count(len(outcomes), 'report')} in {source.path} ({listed}). "
            "A case needs an image and an English chest X-ray report with a finding. For a table, check --text-column."
        )
    warn_of_foreign([exclusion.id for exclusion in exclusions if exclusion.reason == FOREIGN])
    if shares:
        cases = [replace(case, split=split) for case, split in zip(cases, drawn_splits(cases, shares), strict=True)]
        labelled = [replace(report, split=drawn_split(report, shares)) for report in labelled]
    origin = {
        "source": source.name,
        "terms": source.terms,
        "options": {"seed": recipe.seed, "labeler": labeler.name, "templates": recipe.templates.name, **options},
        "inputs": _joined(
            source.inputs, labeler=labeler.inputs, templates=recipe.templates.inputs, lexicon=recipe.lexicon.inputs
        ),
    }
    files = set_files(cases, exclusions, origin, reports_jsonl(labelled) if recipe.keeps_all else None)
    findings = dict(Counter(case.chosen for case in cases).most_common())
    return files, Generated(folder, len(outcomes), len(cases), findings, reasons, len(labelled), by_model)


def _joined(inputs: Mapping[str, str], **others: Mapping[str, str]) -> dict[str, str]:
    """Files of one name in two folders keep a digest each."""
    joined = dict(inputs)
    for role, digests in others.items():
        joined |= {f"{role}/{name}" if name in joined else name: digest for name, digest in digests.items()}
    return joined


def _outcomes(
    recipe: Recipe,
    reports: Sequence[Report],
    labeler: Labeler,
    workers: Workers,
    reread: Mapping[str, Sequence[Clause]],
) -> Iterator[Outcome]:
    usable = [report for report in reports if not report.unusable]
    is_rules = isinstance(labeler, RuleLabeler)  # the pipeline reads these labels anyway
    labels: Iterable[Labels | None] = [None] * len(usable) if is_rules else labeler(usable)
    jobs = ((report, own, reread.get(report.id)) for report, own in zip(usable, labels, strict=True))
    done = workers.map(partial(_run, recipe, is_rules), jobs, len(usable))
    return (Outcome(Exclusion(report.id, report.unusable)) if report.unusable else next(done) for report in reports)


def _run(recipe: Recipe, is_rules: bool, job: tuple[Report, Labels | None, Sequence[Clause] | None]) -> Outcome:
    report, labels, clauses = job
    if labels is None and not is_rules:
        return Outcome(Exclusion(report.id, "not in the label table"))
    return run(recipe, report, labels, clauses)
