"""One split of an export or a full release, standing where a set does. Images are fetched when a run asks for them."""

import hashlib
import os
import re
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import datasets
from huggingface_hub import HfApi, HfFileSystem

from ..core.cases import SPLITS, AnExam, with_facts
from ..core.errors import CxrAlignError, not_one_of, warn
from ..core.progress import bar
from ..files import exports
from ..files.cases_json import FILE_NAME
from ..files.exam_details import read_details
from ..files.manifest import MANIFEST_FILE
from ..files.paths import files_in
from ..files.provenance import Provenance
from ..files.stored import read_json
from .catalog import Catalog, Entry, ReportEntry
from .configs import MIRRORED
from .hub import asking_hub
from .local_set import LocalSet
from .matching import Pool
from .options import Options
from .pairs import Pair
from .pinned_pairs import pairs_among
from .release import ON_HUB, REPO, fetch_file, manifest_named


def open_set(options: Options, split: str) -> LocalSet:
    """The set that `data_dir` names; or, if it names an export or a full release, that one's `split`."""
    data, name = options.required_data_dir, (options.data_name or "").strip()
    if ON_HUB.fullmatch(name):
        return PackagedSet(name, options, split)
    if re.fullmatch(f"{REPO}(@.*)?", name) and not data.parent.exists():
        raise CxrAlignError(f"{data} does not exist. A release on the Hub is named with its version: org/name@v1.0.0.")
    is_package = not (data / FILE_NAME).exists() and exports.stamp_in(data / exports.CARD_FILE).kind
    return PackagedSet(str(data), options, split) if is_package else LocalSet(data, options)


class PackagedSet(LocalSet):
    def __init__(self, name: str, options: Options, split: str) -> None:
        """`name` is org/name@v1.0.0, or a folder's absolute path."""
        self._name, self._hub = name, ON_HUB.fullmatch(name)
        manifest = manifest_named(name) if self._hub or Path(name, MANIFEST_FILE).exists() else None
        if manifest and manifest.content == "manifest":
            raise CxrAlignError(
                f"{name} is a manifest release, which holds no texts or images. Name your own copy of the set, and "
                "give this as its release: cxr-align evaluate SET --images IMAGES --release RELEASE"
            )
        if options.resplit or options.release:
            raise CxrAlignError(f"{name} fixes its cases and splits. Leave out resplit and release.")
        self.package_label = name if self._hub else f"a local copy of v{manifest.version}" if manifest else "an export"
        self.file = self._fetched(exports.CARD_FILE)
        stamp = exports.stamp_in(self.file)
        if stamp.format_version > exports.FORMAT_VERSION or not (data := exports.DATA_FOLDER.search(stamp.text)):
            raise CxrAlignError(f"The card of {name} names no data that this cxr-align reads. Upgrade cxr-align.")
        self._data = data[0]
        splits = set().union(*manifest.about.rows.values()) if manifest else {each["split"] for each in self._shards()}
        if split not in (names := [own for own in SPLITS if own in splits]):
            raise CxrAlignError(f"{not_one_of('split', split, names)} Name one with split (--split).")
        self.index = index = self._index(split, stamp)
        if not (index.cases or index.reports):
            raise CxrAlignError(f"{name} holds nothing to score in {split!r}. Make it again with the triplet config.")
        if index.lacks_reports:
            warn(f"{name} was made without its set's `reports`, so only the images of its cases take part.")
        key = hashlib.sha256(os.fsencode(f"{name}/{self._data}/{split}")).hexdigest()[:24]
        self._images = Path(datasets.config.HF_DATASETS_CACHE, "cxr_align_images", key)
        self.options, self._pools = replace(options, image_size=options.image_size or index.image_size), {}
        self.cases = {split: [self._entry(each) for each in index.cases]} if index.cases else {}
        self.reports = {split: [self._entry(each) for each in index.reports]} if index.reports else {}
        self.catalog = Catalog(self.file, self._images, {}, self.cases.get(split, []), {})

    @property
    def has_reports(self) -> bool:
        return bool(self.reports)

    @property
    def provenance(self) -> Provenance | None:
        return self.index.provenance

    def paired(self, config: str, pair_up: Callable[[Pool], Sequence[Pair]]) -> Mapping[str, Sequence[Pair]]:
        pinned = pairs_among(self.cases, config, self.index.pairs.get, self._name) if self.index.cases else {}
        return super().paired(config, pair_up) if pinned is None else pinned

    def fetch_images(self, entries: Iterable[Entry | ReportEntry]) -> None:
        """From one config, if one has them all. They stay in the cache of `datasets`."""
        wanted: set[int | None] = {int(Path(image).name) for _, image in entries if image and not Path(image).exists()}
        configs = sorted(self.index.shards, key=lambda shards: not wanted <= set().union(*shards.values()))
        with bar("Fetching", "images", total=len(wanted)) as progress:
            for name, images in (shard for config in configs for shard in config.items()):
                if rows := {row for row, image in enumerate(images) if image in wanted}:
                    with self._opened(f"{self._data}/{name}") as shard:
                        for row, data in exports.images_in(shard, name, rows):
                            self._images.mkdir(parents=True, exist_ok=True)
                            (partial := self._images / f"partial-{uuid4().hex}").write_bytes(data)
                            partial.replace(self._images / str(images[row]))
                            progress.update()
                    wanted -= set(images)

    def _entry(self, stored: exports.Indexed[AnExam]) -> Entry[AnExam]:
        facts, image = read_details({"facts": stored.facts or ""}, None, self._name)["facts"], stored.image
        exam = stored.exam if facts is None else with_facts(stored.exam, facts)
        return Entry(exam, None if image is None else str(self._images / str(image)))

    def _index(self, split: str, stamp: exports.Stamp) -> exports.Index:
        if stamp.format_version > 1:
            self.file = self._fetched(f"{self._data}/{exports.INDEX_FILE.format(split=split)}")
            return read_json(self.file, exports.Index, [exports.FORMAT_VERSION], "Copy it again, or export again.")
        rows: dict[str, dict[str, list[dict[str, Any]]]] = {}
        for shard in self._shards():
            if shard["split"] == split and shard["config"] in ("triplet", "reports", *MIRRORED):
                with self._opened(shard[0]) as file:
                    rows.setdefault(shard["config"], {})[shard["path"]] = exports.rows_in(file, shard[0])
        return exports.index_of_format_1(split, rows, stamp)

    def _fetched(self, name: str) -> Path:
        return fetch_file(self._hub[1], f"v{self._hub[2]}", name) if self._hub else Path(self._name, name)

    def _shards(self) -> list[re.Match[str]]:
        if self._hub:
            with asking_hub(f"list the files of {self._name}"):
                names = HfApi().list_repo_files(self._hub[1], revision=f"v{self._hub[2]}", repo_type="dataset")
        else:
            names = list(files_in(Path(self._name)))
        return [shard for name in names if name.startswith(self._data) and (shard := exports.SHARD.fullmatch(name))]

    @contextmanager
    def _opened(self, name: str) -> Iterator[IO[bytes]]:
        """Of a file on the Hub, only the bytes that are read are fetched."""
        if self._hub:
            hub, path = HfFileSystem(skip_instance_cache=True), f"datasets/{self._hub[1]}@v{self._hub[2]}/{name}"
            with asking_hub(f"fetch {name} of {self._name}"), hub.open(path, cache_type="none") as file:
                yield file
            return
        try:
            with Path(self._name, name).open("rb") as file:
                yield file
        except (OSError, ValueError, LookupError, TypeError, tarfile.TarError) as error:
            cause = getattr(error, "strerror", None) or "it is cut off or damaged"
            raise CxrAlignError(f"Can't unpack {name} of {self._name} into the cache of `datasets`: {cause}.") from None
