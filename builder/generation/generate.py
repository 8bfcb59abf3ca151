"""`generate`: from a file of reports or labels to a folder that `load_dataset` reads."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from ..core.cases import SPLITS, Case, Exam, LabelledReport, split_named
from ..core.errors import CxrAlignError, count, warn, whole_number
from ..core.findings import Labels
from ..core.memory import without_collection
from ..core.reports import Report
from ..core.splits import Shares, drawn_splits, parse_shares, with_whole_splits
from ..files.image_finder import find_images
from ..files.paths import PathLike, as_path, optional_path
from ..files.provenance import Provenance
from ..files.reports_file import reports_jsonl
from ..files.sets import Exclusion, earlier_set, set_files, write_set
from ..labelers import Labeler, RuleLabeler, labeler_named
from ..labelers.llm import LanguageModel, LlmReading
from ..sources import Reports, Source
from ..text.contrasts import ENOUGH_IMAGES, too_few_advice, usable_images
from ..text.lexicon import lexicon_named
from ..text.read.observed import FOREIGN
from ..text.read.report import Clause
from ..text.write.templates import templates_named
from .from_labels import label_outcomes
from .options import ReportOptions, model_in, source_in, with_report_options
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
    reports: int = 0  # in reports.jsonl, with `keep_all` or from labels
    llm: LlmReading | None = None
    columns: dict[str, str] = field(default_factory=dict)  # of a table: the one that gave the id, the view and so on
    texts_from: str = "reports"  # or "labels"
    usable: dict[str, int] = field(default_factory=dict)  # images that the verdict can use, by split


@with_report_options
def generate(
    reports: Reports,
    out: PathLike,
    *,
    seed: int = 0,
    labeler: PathLike = "rules",
    templates: PathLike = "standard",
    keep_all: bool = False,
    resplit: str | None = None,
    workers: int = 1,
    source: str | None = None,
    image_dir: PathLike | None = None,
    view_column: str | None = None,
    keep_columns: str | Sequence[str] = (),
    metadata: PathLike | None = None,
    **options: Unpack[ReportOptions],
) -> Generated:
    """Make a set from MIMIC-CXR's reports, Open-I's, or a table of reports or labels, in the folder `out`.

    `reports` is a path, a list of dicts, a pandas `DataFrame` or a `datasets.Dataset`.
    The same input and seed give the same bytes, whatever `workers` is. `source` names the set in its JSON.
    `labeler` is `rules`, `chexbert` or a file, and `templates` is `standard`, `diverse` or a file.
    `lexicon` is a file of further phrases for the reader. `keep_all` also writes every report that can be read,
    normal ones too, for the `reports` config. `resplit`, such as `"80/10/10"`, stores splits by patient in the set.
    The `_column` arguments name a table's columns where they aren't recognised, and `keep_columns` those that the set
    keeps. `metadata` and `split_table` are MIMIC's tables, where they don't lie beside the reports. `split` keeps one.
    `image_dir` keeps only the rows whose image is in that folder.
    `llm`, an OpenAI-compatible server's URL, and `llm_model` name a language model for the clauses that the rules
    can't read. A host other than loopback needs `llm_allow_remote`. `llm_cache` is the file of its answers, which
    holds report text. `llm_requests` run side by side, and each may take `llm_timeout` seconds.
    """
    if source is not None and not (isinstance(source, str) and source.strip()):
        raise CxrAlignError(f"source must be a name, such as 'my-hospital', not {source!r}.")
    seed, workers = whole_number("seed", seed), whole_number("workers", workers, least=1)
    folder = as_path("out", out)
    earlier_set(folder)
    negations, known, keep = templates_named(templates), lexicon_named(options["lexicon"]), _kept(keep_columns)
    shares = None if resplit is None else parse_shares(resplit)
    with closing(Workers(workers)) as pool:
        model, labelling = model_in(options, folder), labeler_named(labeler)
        found = source_in(reports, options, view_column, metadata=optional_path("metadata", metadata), keep=keep)
        if found.labels and (model or not isinstance(labelling, RuleLabeler)):
            raise CxrAlignError(f"{found.path} holds labels and no reports to read. Leave out --labeler and --llm.")
        found = replace(found, name=source or found.name)
        found = found if image_dir is None else _with_images_in(as_path("image_dir", image_dir), found)
        recipe = Recipe(found.name, seed, negations, known, bool(keep_all or found.labels))
        given = {name: value for name, value in options.items() if name.endswith("_column")}
        given |= {"view_column": view_column, "split": split_named(options["split"] or "", "--split")}
        given |= {"lexicon": next(iter(known.inputs), None), "keep_all": recipe.keeps_all, "resplit": resplit}
        given |= {"keep_columns": keep} | (model.record if model else {})
        recorded = {name: value for name, value in given.items() if value}
        files, summary = build_set(found, folder, recipe, labelling, pool, recorded, shares, model)
    write_set(folder, files)
    if summary.read >= ENOUGH_IMAGES and (advice := too_few_advice(summary.usable)):  # fewer rows are a trial
        warn(advice)
    return summary


def _kept(given: object) -> list[str]:
    names = [given] if isinstance(given, str) else given or []
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise CxrAlignError(f"keep_columns must be a list of column names, not {given!r}.")
    return list(dict.fromkeys(names))


def _with_images_in(folder: Path, source: Source) -> Source:
    if not folder.is_dir():
        raise CxrAlignError(f"{folder} is not a folder. Name the one that holds the images.")
    exams = [LabelledReport(e.id, source.name, "", {}, e.image, e.patient_id, e.study_id) for e in source.reports]
    found = zip(source.reports, find_images(folder, exams), strict=True)
    reports = [each if image or each.unusable else replace(each, unusable="image not found") for each, image in found]
    return replace(source, reports=reports)


@without_collection()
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
    reports = source.reports if shares else with_whole_splits(source.reports, source.path)
    reread, by_model = model.reread(reports, recipe.lexicon) if model else ({}, None)
    usable = [report for report in reports if not report.unusable]
    labels = source.labels
    done = label_outcomes(recipe, usable, labels) if labels else _outcomes(recipe, usable, labeler, workers, reread)
    outcomes = [Outcome(Exclusion(each.id, each.unusable)) if each.unusable else next(done) for each in reports]
    workers.close()  # their memory is free for writing
    cases = [case for case, _ in outcomes if isinstance(case, Case)]
    exclusions = [case for case, _ in outcomes if isinstance(case, Exclusion)]
    labelled = [report for _, report in outcomes if report]
    reasons = dict(Counter(exclusion.reason for exclusion in exclusions).most_common())
    if not cases:
        listed = "; ".join(f"{reason}: {number:,}" for reason, number in reasons.items())
        raise CxrAlignError(
            f"No case came of the {count(len(outcomes), 'report')} in {source.path} ({listed}). "
            "A case needs an image, and an English chest X-ray report or a label with one of CheXpert's findings. "
            "For a table of reports, check --text-column."
        )
    warn_of_foreign([exclusion.id for exclusion in exclusions if exclusion.reason == FOREIGN])
    if shares:
        splits = iter(drawn_splits([*cases, *labelled], shares))
        cases = [replace(case, split=next(splits)) for case in cases]
        labelled = [replace(report, split=next(splits)) for report in labelled]
    origin = _provenance(source, recipe, labeler, options)
    files = set_files(cases, exclusions, origin, reports_jsonl(labelled) if recipe.keeps_all else None)
    findings = dict(Counter(case.chosen for case in cases).most_common())
    counts = len(outcomes), len(cases), findings, reasons, len(labelled)
    exams: list[Exam] = [*cases, *labelled]
    by_split = {split: [each for each in exams if (each.split or "test") == split] for split in SPLITS}
    for_verdict = {split: usable_images(own) for split, own in by_split.items() if own}
    return files, Generated(folder, *counts, by_model, dict(source.roles), origin.texts_from, for_verdict)


def _provenance(source: Source, recipe: Recipe, labeler: Labeler, options: Mapping[str, object]) -> Provenance:
    inputs = dict(source.inputs)
    used = {"labeler": labeler.inputs, "templates": recipe.templates.inputs, "lexicon": recipe.lexicon.inputs}
    for role, digests in used.items():  # files of one name in two folders keep a digest each
        inputs |= {f"{role}/{name}" if name in inputs else name: digest for name, digest in digests.items()}
    return Provenance(
        source=source.name,
        terms=source.terms,
        citation=source.citation,
        texts_from="labels" if source.labels else "reports",
        options={"seed": recipe.seed, "labeler": labeler.name, "templates": recipe.templates.name, **options},
        inputs=inputs,
    )


def _outcomes(
    recipe: Recipe, usable: Sequence[Report], labeler: Labeler, workers: Workers, reread: Mapping[str, list[Clause]]
) -> Iterator[Outcome]:
    is_rules = isinstance(labeler, RuleLabeler)  # the pipeline reads these labels anyway
    labels = [None] * len(usable) if is_rules else labeler(usable)
    jobs = ((report, own, reread.get(report.id)) for report, own in zip(usable, labels, strict=True))
    return workers.map(partial(_run, recipe, is_rules), jobs, len(usable))


def _run(recipe: Recipe, is_rules: bool, job: tuple[Report, Labels | None, list[Clause] | None]) -> Outcome:
    report, labels, clauses = job
    if labels is None and not is_rules:
        return Outcome(Exclusion(report.id, "not in the label table"))
    return run(recipe, report, labels, clauses)
