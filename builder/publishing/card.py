"""The dataset card of an export or a release. It holds counts, and never an id, a report or a path."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from huggingface_hub import DatasetCardData
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..core.blind import BLIND_RULES, TEXT_TASKS
from ..core.cases import SPLITS, Case
from ..core.citation import BENCHMARK
from ..files.exports import stamped
from ..files.manifest import Counts, Manifest
from ..files.packaged import PACKAGE
from ..files.terms import UNKNOWN, Terms
from ..loading.catalog import Entry
from ..loading.configs import CONFIGS
from ..loading.local_set import LocalSet
from ..loading.sharing import RESTRICTED, UNSTATED
from .data import Data
from .origin import Origin

# What Markdown, HTML, a table, a formula, an emoji or a bare link starts with. Inside a word, _ means nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>&|#~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=/|[\w+-]+:)|(?<=www)\.", re.IGNORECASE)


def _escaped(value: object) -> Markup:
    """Any value as text on one line."""
    if isinstance(value, Markup):
        return value
    text = f"{value:,}" if isinstance(value, int) else str(value)
    text = re.sub(" +", " ", "".join(character if character.isprintable() else " " for character in text))
    return Markup(_MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", text))


_TEMPLATES = Environment(
    loader=FileSystemLoader(PACKAGE / "publishing/assets"),
    autoescape=True,
    finalize=_escaped,
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def options_used(origin: Origin, local: LocalSet) -> dict[str, object]:
    options, release = local.options, local.catalog.release
    shares = release.shares if release else options.resplit
    given = {
        "resplit": shares and "/".join(f"{100 * share:g}" for share in shares),
        "image_size": "x".join(map(str, size)) if isinstance(size := options.image_size, tuple) else size,
        "release": release and release.label,
        "missing_images": "skip" if options.missing_images == "skip" else None,
    }
    return {**origin.options, **{name: value for name, value in given.items() if value}}


def finding_counts(splits: Mapping[str, list[Entry]]) -> Counts:
    """By finding and split. A `chosen` that is none of CheXpert's names is the user's text, so it isn't repeated."""
    counts = {name: Counter(case.finding or UNKNOWN for case, _ in entries) for name, entries in splits.items()}
    findings = sorted({finding for own in counts.values() for finding in own})
    return {finding: {name: own[finding] for name, own in counts.items()} for finding in findings}


def card(origin: Origin, local: LocalSet, data: Data, manifest: Manifest | None, **more: str) -> bytes:
    """Of a release if it has a `manifest`, and else of an export. `more` is what only that template needs."""
    kind, license = ("release", manifest.license) if manifest else ("export", origin.terms.license)
    cases = [case for entries in data.cases.values() for case, _ in entries]
    body = _TEMPLATES.get_template(f"{kind}.md.jinja").render(
        origin=origin,
        terms=origin.terms,
        kept_columns=list(dict.fromkeys(name for case in cases for name in case.columns or ())),
        data=data,
        manifest=manifest,
        configs=CONFIGS,
        splits=[split for split in SPLITS if any(split in own for own in data.rows.values())],
        findings=finding_counts(data.cases),
        total=len(cases),
        by_llm=sum(case.reader == "llm" for case in cases),
        reports_by_llm=sum(report.reader == "llm" for entries in data.reports.values() for report, _ in entries),
        unknown_patients=sum(case.patient_id is None for case in cases),
        blind=_best_blind_rules(cases),
        options={name: value for name, value in options_used(origin, local).items() if name != "reviews"},
        benchmark=BENCHMARK,
        **more,
    )
    return stamped(f"---\n{_front_matter(license, origin.terms, data)}\n---\n\n{body}", kind).encode()


def _front_matter(license: str, terms: Terms, data: Data) -> str:
    keys = DatasetCardData(
        pretty_name="CXR-Align",
        language=["en"],
        license=license,
        task_categories=["zero-shot-image-classification", "image-to-text"],
        tags=["medical", "radiology", "chest-x-ray", "negation", "cxr-align"],
    )
    if files := data.patterns:
        listed = {name: [{"split": split, "path": path} for split, path in own.items()] for name, own in files.items()}
        keys["configs"] = [{"config_name": name, "data_files": own} for name, own in listed.items()]
        keys["configs"][0]["default"] = True
    if (
        data.format
        and files
        and (mark := RESTRICTED if terms.is_restricted else UNSTATED if license == UNKNOWN else "")
    ):
        keys["dataset_info"] = [{"config_name": name, "description": mark, "license": mark} for name in files]
    # The Hub's viewer copies the data to its own servers, that of private repos too.
    if terms.is_restricted or data.format != "parquet":
        keys["viewer"] = False
    if license == "other":
        keys["license_name"], keys["license_link"] = terms.license_name, terms.license_link
    return keys.to_yaml()


def _best_blind_rules(cases: Sequence[Case]) -> dict[str, tuple[str, float]]:
    """By task, with the share of cases that the rule wins."""
    best = {}
    for task, (right, wrong) in TEXT_TASKS.items():
        wins = {
            name: sum(rule(getattr(case, right)) > rule(getattr(case, wrong)) for case in cases)
            for name, rule in BLIND_RULES.items()
        }
        name = max(wins, key=wins.__getitem__)
        best[task] = name, wins[name] / max(1, len(cases))
    return best
