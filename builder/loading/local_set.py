"""A set with the arguments that it was asked for with. Each part is read once, when a config first needs it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

from ..core.cases import SPLITS, Exam, LabelledReport
from ..core.memory import without_collection
from ..files.cases_json import cases_file
from ..files.provenance import Provenance, read_provenance
from ..files.reports_file import reports_beside
from ..files.terms import Terms, strictest_terms
from ..text.contrasts import usable_images
from .catalog import Catalog, Entry, ReportEntry, loaded_splits, read_catalog, reports_catalog, usable_splits
from .matching import Pool
from .options import Options
from .pairs import Pair
from .pinned_pairs import pinned_pairs
from .release import Token


class LocalSet:
    """Splits come in the order train, validation, test, and empty ones are left out."""

    package_label: str | None = None  # what results call an export or a full release, where no path may go

    def __init__(self, data: Path, options: Options, token: Token = None) -> None:
        self.file = cases_file(data)
        self.options = options
        self.catalog = read_catalog(self.file, options.image_dir, options.release, token)
        self.image_versions = dict(self.catalog.image_versions)  # of the parts read so far
        self._pools: dict[str, Pool] = {}

    @cached_property
    def cases(self) -> Mapping[str, list[Entry]]:
        return loaded_splits(self.catalog, self.options)

    @property
    def has_reports(self) -> bool:
        release = self.catalog.release
        return reports_beside(self.file).exists() or bool(release and release.manifest.reports)

    @cached_property
    def reports_catalog(self) -> Catalog[LabelledReport]:
        catalog = reports_catalog(self.catalog, self.options)
        self.image_versions |= catalog.image_versions
        return catalog

    @cached_property
    def reports(self) -> Mapping[str, list[ReportEntry]]:
        return usable_splits(self.reports_catalog, self.options) if self.has_reports else {}

    @property
    def provenance(self) -> Provenance | None:
        return read_provenance(self.file.parent)

    @property
    def terms(self) -> Terms:
        cases = [case for case, _ in self.catalog.entries]
        return strictest_terms(self.provenance, cases or [row for own in self.reports.values() for row, _ in own])

    def fetch_images(self, entries: Iterable[Entry | ReportEntry]) -> None:
        """After this, each entry's image is a file on this machine. A plain set's are already."""

    def usable_by_verdict(self) -> dict[str, int]:
        """How many images the verdict can use in each split. While no image has been found, all count."""
        has_images = any(image for _, image in self.catalog.entries)
        exams: dict[str, list[Exam]] = {}
        for catalog in (self.catalog, self.reports_catalog) if self.has_reports else (self.catalog,):
            for name, entries in catalog.by_split(self.options.resplit).items():
                exams.setdefault(name, []).extend(exam for exam, image in entries if image or not has_images)
        return {name: usable_images(exams[name]) for name in SPLITS if name in exams}

    def narrowed(self, cases: Mapping[str, list[Entry]]) -> "LocalSet":
        """The same set with only these of its cases, and so only their pairs."""
        other = copy(self)
        other.cases, other._pools = cases, {}
        return other

    @without_collection()
    def paired(self, config: str, pair_up: Callable[[Pool], Sequence[Pair]]) -> Mapping[str, Sequence[Pair]]:
        """The pairs that the release pins for `config`, or else those that `pair_up` makes of each split."""
        if (pinned := pinned_pairs(config, self.catalog, self.cases)) is not None:
            return pinned
        self._pools = self._pools or {name: Pool(entries) for name, entries in self.cases.items()}
        return {name: pairs for name, pool in self._pools.items() if (pairs := pair_up(pool))}
