"""The data folder of an export or a full release: which configs it holds, and their rows in one of the formats."""

import json
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from ..core.cases import AnExam, Case
from ..core.errors import CxrAlignError, not_one_of, warn
from ..core.progress import bar
from ..files.exports import COUNTS_FILE, Index, Indexed, PairRows, Shards, named_by_content, write_index
from ..files.manifest import Counts
from ..files.reading import digest
from ..files.tables import csv_bytes
from ..files.terms import UNKNOWN
from ..loading.catalog import Entry, ReportEntry
from ..loading.configs import CONFIGS, MIRRORED
from ..loading.local_set import LocalSet
from ..loading.pinned_pairs import pair_rows
from ..loading.rows import Item, images_of
from ..text.facts import facts_of
from . import parquet, webdataset
from .origin import Origin
from .spool import Spool

AnItem = TypeVar("AnItem", bound=Item)
Splits = Mapping[str, Sequence[Item]]

# Each one's writer, and the file type of its resized images.
FORMATS = {"parquet": (parquet.write_split, "BMP"), "webdataset": (webdataset.write_split, "PNG")}
_NOTE = "A manifest release holds no texts or images. Its card (README.md) says how to load your own copy of them."


@dataclass(frozen=True)
class Contents:
    """What an export or a release stands for, less any rows that were skipped for an unreadable image."""

    rows: Counts
    left_out: tuple[str, ...]  # the configs that have no rows
    cases: dict[str, list[Entry]]
    reports: dict[str, list[ReportEntry]]
    pairs: dict[str, PairRows]  # of every mirrored config
    folder: str = ""
    format: str | None = None  # None where the rows themselves were not written
    digest: str | None = None  # of what the rows hold besides the cases' texts, whichever libraries wrote them

    @property
    def all_cases(self) -> list[Case]:
        return [case for entries in self.cases.values() for case, _ in entries]

    @property
    def findings(self) -> Counts:
        """By finding and split. A `chosen` that is none of CheXpert's names is the user's text, and isn't repeated."""
        counts = {name: Counter(case.finding or UNKNOWN for case, _ in own) for name, own in self.cases.items()}
        findings = sorted({finding for own in counts.values() for finding in own})
        return {finding: {name: own[finding] for name, own in counts.items()} for finding in findings}

    @property
    def patterns(self) -> dict[str, dict[str, str]]:
        """Of the files that `datasets` reads, by config and split. With none, it would take release.json for a row."""
        if self.format is None:
            return {"counts_only_see_the_card": {"counts": f"{self.folder}/{COUNTS_FILE}"}}
        configs = self.rows if self.format == "parquet" else {}
        return {name: {s: f"{self.folder}/{name}/{s}-*.parquet" for s in splits} for name, splits in configs.items()}


def named_configs(configs: str | Sequence[str] | None) -> list[str]:
    """In the builder's order. A name may also be several with commas."""
    if configs is None:
        return []
    given = ",".join(map(str, configs)) if isinstance(configs, list | tuple | set) else str(configs)
    names = given.replace(",", " ").split() or [""]
    for name in names:
        if name not in CONFIGS:
            raise not_one_of("config", name, CONFIGS)
    return [name for name in CONFIGS if name in names]


def items_of(local: LocalSet, named: Sequence[str]) -> dict[str, Splits]:
    """By config. With none named, all that the set has."""
    configs = named or [name for name in CONFIGS if local.has_reports or name != "reports"]
    return {name: CONFIGS[name].items(local) for name in configs}


def _data_of(local: LocalSet, wanted: Mapping[str, Any], skipped: Set[str] = frozenset()) -> Contents:
    """`wanted` is from `items_of`, and `skipped` holds the paths of images."""
    kept = {name: _without(skipped, own) for name, own in wanted.items()}
    mirrored = {name: wanted[name] if name in wanted else config.items(local) for name, config in MIRRORED.items()}
    return Contents(
        rows={name: {split: len(items) for split, items in own.items()} for name, own in kept.items() if own},
        left_out=tuple(name for name, own in kept.items() if not own),
        cases=_without(skipped, local.cases),
        reports=kept.get("reports", {}),
        pairs={name: pair_rows(_without(skipped, own)) for name, own in mirrored.items()},
    )


def _without(skipped: Set[str], splits: Mapping[str, Sequence[AnItem]]) -> dict[str, list[AnItem]]:
    kept = {
        name: [item for item in items if not any(entry.image in skipped for entry in images_of(item).values())]
        for name, items in splits.items()
    }
    return {name: items for name, items in kept.items() if items}


def write_counts(staged: Path, local: LocalSet) -> Contents:
    """Make the data folder of a manifest release, which is all that plain `load_dataset` gives of it."""
    data, folder = _data_of(local, items_of(local, ())), staged / "data"
    rows = [(name, split, str(number), _NOTE) for name, own in data.findings.items() for split, number in own.items()]
    folder.mkdir()
    (folder / COUNTS_FILE).write_bytes(csv_bytes([("finding", "split", "cases", "note"), *rows]))
    return replace(data, folder=named_by_content(folder))


def write_data(
    staged: Path, local: LocalSet, origin: Origin, wanted: Mapping[str, Splits], named: Sequence[str], format: str
) -> Contents:
    """Make the data folder in `staged`. `named` are the configs that the user asked for by name."""
    options, (write_split, resized_as), folder = local.options, FORMATS[format], staged / "data"
    entries = (entry for own in wanted.values() for item in chain(*own.values()) for entry in images_of(item).values())
    shards: dict[str, dict[str, Shards]] = {split: {} for split in (*local.cases, *wanted.get("reports", ()))}
    with tempfile.TemporaryFile(dir=staged) as file:
        spool = Spool(file, entries, options, resized_as)
        skipped = frozenset(spool.unreadable if options.missing_images == "skip" else ())
        data = _data_of(local, wanted, skipped)
        _report_empty(data.left_out, named, is_all=not data.rows)
        with bar("Writing", "rows", total=sum(sum(own.values()) for own in data.rows.values())) as progress:
            for name in data.rows:
                (folder / name).mkdir(parents=True)
                for split, own in _without(skipped, wanted[name]).items():
                    for shard, items in write_split(folder / name, name, split, own, spool):
                        images = [spool.numbers.get(item.image) for item in items if isinstance(item, Entry)]
                        shards[split].setdefault(name, {})[f"{name}/{shard}"] = images
                        progress.update(len(items))
    for split, held in shards.items():
        of_cases = [own for name, own in held.items() if name not in (*MIRRORED, "reports")]
        pictured = of_cases[-1:] + ([held["reports"]] if "reports" in held else [])
        index = Index(
            provenance=origin.stated,
            image_size=options.image_size,
            lacks_reports=local.has_reports and "reports" not in wanted,
            cases=_indexed(data.cases.get(split, []) if pictured else [], spool),
            reports=_indexed(data.reports.get(split, []), spool),
            pairs={name: [row for row in rows if row[0] == split] for name, rows in data.pairs.items() if pictured},
            shards=pictured,
        )
        write_index(folder, split, index)
    details = [_details(entry, spool) for entry in chain[Any](*data.cases.values(), *data.reports.values())]
    summary = digest(json.dumps([named, options.image_size, details]).encode())
    return replace(data, folder=named_by_content(folder), format=format, digest=summary)


def _report_empty(empty: Sequence[str], named: Sequence[str], is_all: bool) -> None:
    """Most small sets have no swaps or sides, so unless they were named, the result's `left_out` is note enough."""
    if is_all:
        raise CxrAlignError(
            f"The set gives no rows for {', '.join(empty)}, so there is nothing to write. {CONFIGS[empty[0]].needs}"
        )
    for name in empty:
        if named or name == "pairs":
            warn(f"The config {name!r} has no rows in this set, and was left out. {CONFIGS[name].needs}")


def _indexed(entries: Sequence[Entry[AnExam]], spool: Spool) -> list[Indexed[AnExam]]:
    """Facts that were read from a text are stored too, so that every later version scores the same."""
    return [
        Indexed(replace(exam, image=None, facts=None, facts_for=None), str(facts_of(exam)), spool.numbers.get(image))
        for exam, image in entries
    ]


def _details(entry: Entry | ReportEntry, spool: Spool) -> tuple[object, ...]:
    exam, image = entry
    own = (exam.location, exam.template, exam.subtlety) if isinstance(exam, Case) else (exam.digest, exam.split)
    return exam.id, exam.source, exam.patient_id, exam.study_id, exam.view, exam.columns, own, spool.digests.get(image)
