"""The dataset card of an export or a release. It holds counts, and never an id, a report or a path."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from huggingface_hub import DatasetCardData

from ..core.blind import BLIND_RULES, TEXT_TASKS
from ..core.cases import Case
from ..core.citation import CITATION
from ..files.manifest import KEY_FILE, MANIFEST_FILE, Manifest
from ..loading.catalog import Entry
from ..loading.configs import CONFIGS
from ..loading.options import Options
from .origin import UNKNOWN, Origin
from .parquet import Data

Counts = Mapping[str, Mapping[str, int]]

_ABOUT = (
    'Does a chest X-ray model understand "no"? As in [CXR-Align](https://physionet.org/content/cxr-align/), each X-ray '
    "has three texts: the original report, the report with one finding omitted, and that text with a negation of the "
    "finding inserted."
)


def export_card(origin: Origin, options: Options, data: Data) -> str:
    holds = "This folder holds the reports and the images, as Parquet files that plain `datasets` loads."
    load = f'ds = load_dataset("path/to/this/folder", "{next(iter(data.rows))}")  # or with streaming=True'
    return _joined(
        _front_matter(origin.license, origin, data),
        f"# CXR-Align: {_text(origin.source)}",
        _warning(origin),
        _ABOUT,
        holds,
        "## Load it",
        f"```python\nfrom datasets import load_dataset\n\n{load}\n```",
        *_body(origin, options_used(origin, options), data.rows, data.splits),
    )


def release_card(
    repo: str, manifest: Manifest, origin: Origin, rows: Counts, splits: Mapping[str, list[Entry]], data: Data | None
) -> str:
    tag, config = f"v{manifest.version}", "negation" if "negation" in rows else next(iter(rows))
    if data:
        holds = "This is a **full release**: it holds the reports and the images, as Parquet files."
        load = f'from datasets import load_dataset\n\nds = load_dataset("{repo}", "{config}", revision="{tag}")'
        needs = "It needs only `datasets`, and takes `streaming=True`."
    else:
        holds = (
            "This is a **manifest release**: it holds no report text, image, id or readable label of any case. "
            f"`{MANIFEST_FILE}` has a hash of each case's id, its split and a digest of its texts; "
            f"{'a hash of each patient id by split; ' if manifest.patients else ''}"
            "the `pairs`, encrypted so that only the cases' own texts open them; and the counts and options below."
        )
        load = (
            "import cxr_align\nfrom datasets import load_dataset\n\n"
            f'ds = load_dataset("cxr_align", "{config}", data_dir="SET", image_dir="IMAGES", release="{repo}@{tag}")'
        )
        needs = "It needs the package `cxr-align` and your own copy of the set, which is checked against the release."
        if manifest.key_check:
            needs += f" The hashes have a secret key: `{KEY_FILE}` must lie beside `cxr-align.json`."
    return _joined(
        _front_matter(manifest.license, origin, data),
        f"# CXR-Align: {_text(origin.source)}, {tag}",
        _warning(origin) if data else "",
        _ABOUT,
        holds,
        "## Load it",
        f"```python\n{load}\n```",
        needs,
        *_body(origin, manifest.about["options"], rows, splits, manifest),
    )


def options_used(origin: Origin, options: Options) -> dict[str, object]:
    resplit = options.resplit and "/".join(f"{100 * share:g}" for share in options.resplit)
    given = {"resplit": resplit, "image_size": options.image_size, "release": options.release}
    given["missing_images"] = "skip" if options.missing_images == "skip" else None
    return {**origin.options, **{name: value for name, value in given.items() if value}}


def finding_counts(splits: Mapping[str, list[Entry]]) -> dict[str, dict[str, int]]:
    """By finding and split. A `chosen` that is none of CheXpert's names is the user's text, so it isn't repeated."""
    counts = {name: Counter(case.finding or UNKNOWN for case, _ in entries) for name, entries in splits.items()}
    findings = sorted({finding for own in counts.values() for finding in own})
    return {finding: {name: own[finding] for name, own in counts.items()} for finding in findings}


def _front_matter(license: str, origin: Origin, data: Data | None) -> str:
    extra: dict[str, object] = {"viewer": False}
    if data:
        files = {
            name: [{"split": split, "path": f"{data.folder}/{name}/{split}-*.parquet"} for split in splits]
            for name, splits in data.rows.items()
        }
        configs: list[dict[str, object]] = [{"config_name": name, "data_files": own} for name, own in files.items()]
        extra = {"configs": [configs[0] | {"default": True}, *configs[1:]]}
    if license == "other":
        extra["license_name"] = "physionet-credentialed-health-data" if origin.is_credentialed else "see-terms-of-use"
    card = DatasetCardData(
        pretty_name="CXR-Align",
        language=["en"],
        license=license,
        task_categories=["zero-shot-image-classification", "image-to-text"],
        tags=["medical", "radiology", "chest-x-ray", "negation", "cxr-align"],
    )
    for name, value in extra.items():
        card[name] = value
    return f"---\n{card.to_yaml()}\n---"


def _warning(origin: Origin) -> str:
    if origin.is_credentialed:
        return (
            "> **This is credentialed data.** It holds reports and images under PhysioNet's agreement, which forbids "
            "giving anyone else access. Guard it as you do the originals."
        )
    return "> **Its terms of use restrict passing this data on.**" if origin.is_restricted else ""


def _body(
    origin: Origin,
    options: Mapping[str, object],
    rows: Counts,
    splits: Mapping[str, list[Entry]],
    manifest: Manifest | None = None,
) -> list[str]:
    configs = [
        (f"`{name}`", CONFIGS[name].description, *(own.get(split, 0) for split in splits)) for name, own in rows.items()
    ]
    findings = [(finding, *own.values()) for finding, own in finding_counts(splits).items()]
    made = ", ".join(f"{name} = {_text(str(value))}" for name, value in options.items())
    terms = f"The source's terms: {_text(origin.terms.rstrip('.'))}."
    if origin.terms == UNKNOWN:
        terms = "The source's terms were not recorded. Ask whoever holds the reports before you use or share them."
    if manifest and manifest.license != origin.license:
        terms = f"This release is under the licence `{manifest.license}`, as named by its publisher."
        terms += "" if origin.terms == UNKNOWN else f" The source's terms: {_text(origin.terms.rstrip('.'))}."
    faults = manifest.about["accepted_faults"] if manifest else 0
    return [
        "## Configs",
        _table(("config", "rows hold", *splits), configs),
        "## Cases by chosen finding",
        _table(("finding", *splits), [*findings, ("**all**", *map(len, splits.values()))]),
        f"Made with: {made}." if made else "",
        "## Terms of use",
        terms,
        "## Known limits",
        "\n".join(f"- {limit}" for limit in _limits(splits, faults)),
        "## Citation",
        "CXR-Align asks that you cite both of these.",
        f"```bibtex\n{CITATION}```",
    ]


def _limits(splits: Mapping[str, list[Entry]], faults: int) -> list[str]:
    cases = [case for entries in splits.values() for case, _ in entries]
    limits = [
        "**Blind baselines.** A case's own texts can be told apart without the image, so report these beside a "
        f"model's score. Over all cases, the best of the rules that never see it gets {_blind_scores(cases)}. "
        "On `pairs`, a scorer that ignores the image gets 50% at best.",
        "Findings come from the reports, not the images, and a program edited the texts. Some of both are wrong.",
        "Every case has a finding, and the negations come from a few templates. A score says nothing of clinical use.",
    ]
    if unknown := sum(case.patient_id is None for case in cases):
        limits.append(f"The patient is unknown for {unknown:,} of the cases, so one person could be in two splits.")
    if faults:
        limits.append(f"The audit found a fault in {faults:,} of the cases, which the publisher accepted.")
    return limits


def _blind_scores(cases: Sequence[Case]) -> str:
    scores = []
    for task, (right, wrong) in TEXT_TASKS.items():
        wins = {
            name: sum(rule(getattr(case, right)) > rule(getattr(case, wrong)) for case in cases)
            for name, rule in BLIND_RULES.items()
        }
        best = max(wins, key=wins.__getitem__)
        scores.append(f"{wins[best] / len(cases):.1%} on `{task}` ({best.replace('_', ' ')})")
    return ", ".join(scores)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *cells))


def _text(value: str) -> str:
    """What a user wrote, on one line and with no meaning as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>&|#~$:@]", lambda mark: f"&#{ord(mark[0])};", " ".join(value.split()))


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
