"""How an export or a release is stored: a stamped card, which names a data folder of shards and their index.

The data folder is named after its content. So the card's one rename turns old output into new, also for readers that
know nothing of us.
"""

import gzip
import hashlib
import json
import re
import tarfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any, Generic, NamedTuple

import msgspec
import pyarrow.parquet as pq

from ..core.cases import LOCATIONS, AnExam, Case, LabelledReport
from ..core.errors import CxrAlignError
from ..core.findings import FINDINGS
from .earlier_output import own_folder
from .paths import files_in
from .provenance import Provenance
from .reading import file_digests, read_bytes
from .writing import Draft, replacing

FORMAT_VERSION = 2  # version 1 has no index
CARD_FILE = "README.md"
DATA_FOLDER = re.compile(r"data-[0-9a-f]{12}")
INDEX_FILE = "index/{split}.json.gz"  # in the data folder
COUNTS_FILE = "counts.csv"  # all that the data folder of a manifest release holds
SHARD = re.compile(rf"{DATA_FOLDER.pattern}/(?P<path>(?P<config>\w+)/(?P<split>[a-z]+)-[\w-]+\.(parquet|tar))")

_STAMP = re.compile(r"<!-- cxr-align (\w+), format (\d+), sha256 (\w+) -->")

# The split, id, finding and template; the ids and then the texts of both images; and a swap's other finding.
PairRows = list[Annotated[list[str], msgspec.Meta(min_length=8, max_length=9)]]
Shards = dict[Annotated[str, msgspec.Meta(pattern=r"^\w+/[\w-]+\.\w+$")], list[int | None]]


class Stamp(NamedTuple):
    text: str  # above it; all of a card that has none
    kind: str | None = None  # export or release
    format_version: int = 0
    is_whole: bool = False  # `text` is as we wrote it
    below: str = ""


class Indexed(msgspec.Struct, Generic[AnExam], frozen=True):
    exam: AnExam  # without its facts and its image's path
    facts: str | None
    image: int | None  # the same number for rows that show the same file


class Index(msgspec.Struct, frozen=True, kw_only=True):
    """One split without its images, so that a run can choose those that it needs before it fetches any."""

    format_version: int = FORMAT_VERSION
    provenance: Provenance | None = None  # only the source, its terms and what the texts came from
    image_size: int | tuple[int, int] | None = None
    lacks_reports: bool = False  # the set has them, and they were not exported
    cases: list[Indexed[Case]]
    reports: list[Indexed[LabelledReport]]
    pairs: dict[str, PairRows]  # by mirrored config
    shards: list[Shards]  # for each config that images are taken from: each row's image, by path in the data folder


def stamped(text: str, kind: str) -> str:
    return f"{text}<!-- cxr-align {kind}, format {FORMAT_VERSION}, sha256 {_digest(text)} -->\n"


def read_stamp(card: str) -> Stamp:
    if not (found := _STAMP.search(card)):
        return Stamp(card)
    text = card[: found.start()]
    return Stamp(text, found[1], int(found[2]), _digest(text) == found[3], card[found.end() :])


def stamp_in(card: Path) -> Stamp:
    text = read_bytes(card).decode(errors="replace") if card.is_file() else ""
    return read_stamp(text.replace("\r\n", "\n"))  # as Git checks it out on Windows


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def require_ours(folder: Path, kind: str) -> None:
    """`folder` must be new, empty, or an earlier output of this kind whose card nobody has edited."""
    card, what = folder / CARD_FILE, f"an unchanged {kind} that cxr-align wrote"
    is_ours = own_folder(folder, what, CARD_FILE, lambda _: stamp_in(card).kind == kind, DATA_FOLDER)
    if is_ours and ((stamp := stamp_in(card)).below.strip() or not stamp.is_whole):
        raise CxrAlignError(f"{card} was edited, and would be replaced. Name another folder, or delete that file.")


@contextmanager
def staging(folder: Path, kind: str) -> Iterator[Draft]:
    """If the block ends well, what it staged replaces the output in `folder`."""
    with replacing(folder) as draft:
        require_ours(folder, kind)
        yield draft
        draft.remove(path.name for path in folder.glob("data-*") if DATA_FOLDER.fullmatch(path.name))


def write_index(data: Path, split: str, index: Index) -> None:
    (path := data / INDEX_FILE.format(split=split)).parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(msgspec.json.encode(index), 6, mtime=0))


def named_by_content(data: Path) -> str:
    """Renames the finished data folder, and gives its name."""
    content = json.dumps({name: file_digests(path) for name, path in files_in(data).items()})
    return data.rename(data.with_name(f"data-{_digest(content)[:12]}")).name


def images_in(shard: IO[bytes], name: str, rows: Collection[int]) -> Iterator[tuple[int, bytes]]:
    """The image of each of these rows. Of a Parquet file, only their row groups are read."""
    if name.endswith(".tar"):
        yield from _members(shard, rows.__contains__, part=0)
        return
    file, start = pq.ParquetFile(shard), 0
    for group in range(file.num_row_groups):
        held = range(start, start := start + file.metadata.row_group(group).num_rows)
        if wanted := [row for row in held if row in rows]:
            images = file.read_row_group(group, ["image.bytes"], use_threads=False)["image"]
            yield from ((row, images[row - held.start]["bytes"].as_py()) for row in wanted)


def _members(shard: IO[bytes], is_wanted: Callable[[int], bool], part: int) -> Iterator[tuple[int, bytes]]:
    """The parts of a WebDataset sample are its image, its caption and its row."""
    with tarfile.open(fileobj=shard) as tar:
        for row, member in enumerate(tar.getmembers()[part::3]):
            if is_wanted(row) and (file := tar.extractfile(member)):
                yield row, file.read()


def rows_in(shard: IO[bytes], name: str) -> list[dict[str, Any]]:
    """Without their images."""
    if name.endswith(".tar"):
        return [json.loads(data) for _, data in _members(shard, lambda _: True, part=2)]
    file = pq.ParquetFile(shard, pre_buffer=True)
    return list(file.read([name for name in file.schema_arrow.names if not name.startswith("image")]).to_pylist())


def index_of_format_1(split: str, shards: dict[str, dict[str, list[dict[str, Any]]]], card: Stamp) -> Index:
    """Made of the split's rows, by config and shard. They have no facts, so their texts will be read."""
    rows = {config: {row["id"]: row for own in held.values() for row in own} for config, held in shards.items()}
    cases, reports = rows.pop("triplet", {}), rows.pop("reports", {})
    images = {name: number for number, name in enumerate(cases | reports)}

    def indexed(kind: type[AnExam], row: dict[str, Any]) -> Indexed[AnExam]:
        return Indexed(msgspec.convert(row | {"split": split}, kind), None, images[row["id"]])

    def pair(row: dict[str, Any]) -> list[str]:
        findings = [FINDINGS[row[name]] for name in ("finding", "other_finding") if name in row]
        both = [row[f"{name}_{side}"] for name in ("id", "text") for side in ("present", "absent")]
        return [split, row["id"], findings[0], row["template"], *both, *findings[1:]]

    locations, size = dict(enumerate(LOCATIONS)), re.search(r"(?m)^- Options: .*image_size = (\d+)", card.text)
    return Index(
        image_size=int(size[1]) if size else None,
        cases=[
            indexed(Case, r | {"report": r["original"], "location": locations.get(r["location"])})
            for r in cases.values()
        ],
        reports=[indexed(LabelledReport, row) for row in reports.values()],
        pairs={config: [pair(own[name]) for name in sorted(own)] for config, own in rows.items()},
        shards=[
            {name: [images[row["id"]] for row in own] for name, own in shards.get(config, {}).items()}
            for config in ("triplet", "reports")
        ],
    )
