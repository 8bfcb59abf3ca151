"""CheXbert as a labeler: where its files are, and which text it reads. `_network.py` holds the model."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from huggingface_hub import errors, hf_hub_download

from ..core.errors import CxrAlignError, count, some, warn
from ..core.extras import needing
from ..core.findings import Labels
from ..core.progress import bar
from ..core.reports import Report
from ..files.paths import as_path
from ..files.reading import file_digests
from ..text.read.markup import unformatted
from ..text.read.sections import sections_of

NAME = "chexbert"
RELEASED = "StanfordAIMI/RRG_scorers@6646433b3ad83a10f6e141db76d0ece44312b236"
SUFFIXES = (".pth", ".pt", ".bin")

_BERT = "google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594"
_CHECKPOINT = "chexbert.pth"
_VOCABULARIES = ("vocab.txt", "tokenizer.json")
_REPOSITORY = re.compile(r"\w[\w.-]*/[\w.-]+(@.+)?")
_WINDOW = 8192  # reports whose tokens are held at once
# In order: the library's errors inherit from each other.
_HUB_FAULTS = (
    (errors.LocalEntryNotFoundError, "it is not in the cache, and the Hub can't be reached or HF_HUB_OFFLINE is set"),
    (errors.RepositoryNotFoundError, "there is no such repository, or you are not logged in with access to it"),
    (errors.RevisionNotFoundError, "the repository has no such revision"),
    (errors.EntryNotFoundError, "the repository has no such file"),
    (errors.HFValidationError, "that is not a repository's name"),
)


class ChexbertLabeler:
    name = NAME

    def __init__(self, place: str) -> None:
        """`place` is a checkpoint's path, its folder, or `org/name[@revision]` on the Hub."""
        with needing("models", "The chexbert labeler"):  # before any download
            from ._network import Network
        checkpoint, vocabulary = _files(place)
        self.inputs: Mapping[str, str] = file_digests(checkpoint, vocabulary)
        self._network = Network(checkpoint, vocabulary)

    def __call__(self, reports: Sequence[Report]) -> list[Labels]:
        labels: list[Labels] = []
        cut: list[str] = []
        with bar("Labelling", "reports", total=len(reports)) as progress:
            for start in range(0, len(reports), _WINDOW):
                window = reports[start : start + _WINDOW]
                texts = (_description(report.text) for report in window)
                tokens, were_cut = zip(*map(self._network.tokens, texts), strict=True)
                cut += [report.id for report, was_cut in zip(window, were_cut, strict=True) if was_cut]
                labels += self._network.labels(tokens, progress.update)
        if cut:
            warn(
                f"CheXbert reads {self._network.longest} tokens, so it missed the end of "
                f"{count(len(cut), 'report')}: {some(cut)}."
            )
        return labels


def named(place: str | None) -> ChexbertLabeler:
    return ChexbertLabeler(RELEASED if place is None else place)


def _description(report: str) -> str:
    """The paragraphs that describe the image, as typed, each with a closing full stop."""
    paragraphs = (" ".join(report[start:end].split()) for start, end in sections_of(unformatted(report)).findings)
    return " ".join(f"{paragraph.removesuffix('.')}." for paragraph in paragraphs)


def _files(place: str) -> tuple[Path, Path]:
    """The checkpoint and its vocabulary."""
    path = as_path("What follows 'chexbert:'", place)
    if _REPOSITORY.fullmatch(place) and not path.exists() and path.suffix.lower() not in SUFFIXES:
        remedy = "Try again, or name a copy on this machine with chexbert:PATH."
        checkpoint, beside = _download(place, _CHECKPOINT, remedy), []
    else:
        checkpoint = path / _CHECKPOINT if path.is_dir() else path
        if not checkpoint.is_file():
            raise CxrAlignError(f"{checkpoint} does not exist. Check the path of the CheXbert checkpoint.")
        beside = [file for file in map(checkpoint.with_name, _VOCABULARIES) if file.is_file()]
    remedy = f"Try again, or put that file beside {checkpoint} and name the checkpoint by its path."
    return checkpoint, beside[0] if beside else _download(_BERT, _VOCABULARIES[0], remedy)


def _download(place: str, name: str, remedy: str) -> Path:
    repository, _, revision = place.partition("@")
    try:
        return Path(hf_hub_download(repository, name, revision=revision or None))
    except Exception as error:  # a broken transfer raises the HTTP library's errors, which differ by Hub version
        other = f"the download failed ({getattr(error, 'strerror', None) or type(error).__name__})"
        cause = next((text for kind, text in _HUB_FAULTS if isinstance(error, kind)), other)
        raise CxrAlignError(f"Can't get {name} from {place} on the Hugging Face Hub: {cause}. {remedy}") from error
