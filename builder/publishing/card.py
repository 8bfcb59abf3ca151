"""The dataset card of an export or a release. It holds counts, and never an id, a report or a path."""

import re
from collections.abc import Sequence

from huggingface_hub import DatasetCardData
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..core.blind import BLIND_RULES, TEXT_TASKS
from ..core.cases import SPLITS, Case
from ..core.citation import BENCHMARK
from ..files.exports import stamped
from ..files.manifest import Manifest
from ..files.packaged import PACKAGE
from ..files.terms import UNKNOWN, Terms
from ..loading.configs import CONFIGS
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


def card(origin: Origin, data: Data, manifest: Manifest | None, **more: str) -> bytes:
    """Of a release if it has a `manifest`, and else of an export. `more` is what only that template needs."""
    kind, license = ("release", manifest.license) if manifest else ("export", origin.terms.license)
    cases = data.all_cases
    body = _TEMPLATES.get_template(f"{kind}.md.jinja").render(
        origin=origin,
        terms=origin.terms,
        kept_columns=list(dict.fromkeys(name for case in cases for name in case.columns or ())),
        data=data,
        manifest=manifest,
        configs=CONFIGS,
        splits=[split for split in SPLITS if any(split in own for own in data.rows.values())],
        total=len(cases),
        by_llm=sum(case.reader == "llm" for case in cases),
        reports_by_llm=sum(report.reader == "llm" for entries in data.reports.values() for report, _ in entries),
        unknown_patients=sum(case.patient_id is None for case in cases),
        blind=_best_blind_rules(cases),
        options={name: value for name, value in origin.options.items() if name != "reviews"},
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
    mark = RESTRICTED if terms.is_restricted else UNSTATED if license == UNKNOWN else None
    if mark and data.format == "parquet":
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
