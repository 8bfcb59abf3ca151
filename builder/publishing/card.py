"""The dataset card of an export or a release. It holds counts, and never an id, a report or a path."""

import re
from collections.abc import Sequence

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..core.blind import BLIND_RULES, TEXT_TASKS
from ..core.cases import SPLITS, Case
from ..files.exports import stamped
from ..files.manifest import Manifest
from ..files.packaged import PACKAGE
from ..files.terms import BENCHMARK_CITATION, UNKNOWN
from ..loading.configs import CONFIGS
from ..loading.sharing import RESTRICTED, UNSTATED
from .data import Contents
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


def card(origin: Origin, data: Contents, manifest: Manifest | None, **more: str) -> bytes:
    """Of a release if it has a `manifest`, and else of an export. `more` is what only that template needs."""
    kind, license = ("release", manifest.license) if manifest else ("export", origin.terms.license)
    cases = data.all_cases
    text = _TEMPLATES.get_template(f"{kind}.md.jinja").render(
        origin=origin,
        terms=origin.terms,
        license=license,
        sharing_mark=RESTRICTED if origin.terms.is_restricted else UNSTATED if license == UNKNOWN else None,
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
        benchmark=BENCHMARK_CITATION,
        **more,
    )
    return stamped(text, kind).encode()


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
