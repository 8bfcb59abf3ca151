"""CheXbert's network: a BERT with one linear head a finding. Importing this module needs the extra `models`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from tokenizers import BertWordPieceTokenizer, Tokenizer
from transformers import BertConfig, BertModel

from ..core.errors import CxrAlignError, some
from ..core.findings import Label, Labels
from ..files.packaged import packaged_toml

_HEADS = packaged_toml("labelers/chexbert.toml")["heads"]
_CLASSES = (None, Label.POSITIVE, Label.NEGATIVE, Label.UNCERTAIN)  # No Finding has only the first two
_BATCH_TOKENS = 4096
_HEAD_WIDTH = 64  # of an attention head in BERT; no tensor's shape tells their number
_REMEDY = "Name CheXbert's chexbert.pth, or a checkpoint of the same structure."

Weights = dict[str, torch.Tensor]


class Network:
    def __init__(self, checkpoint: Path, vocabulary: Path) -> None:
        weights = _read_weights(checkpoint)
        config = _config(checkpoint, weights)
        self.longest = min(512, config.max_position_embeddings)
        self._tokenizer = _read_tokenizer(vocabulary, config.vocab_size)
        self._tokenizer.enable_truncation(self.longest)
        model = _Model(config, has_pooler="bert.pooler.dense.weight" in weights)
        _require_fit(checkpoint, weights, model.state_dict())
        model.load_state_dict(weights)
        self._device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        self._model = model.to(self._device).eval()

    def tokens(self, text: str) -> tuple[list[int], bool]:
        """From [CLS] to [SEP], and whether the text was cut to fit."""
        encoding = self._tokenizer.encode(text)
        return encoding.ids, bool(encoding.overflowing)

    @torch.inference_mode()
    def labels(self, texts: Sequence[list[int]], on_batch: Callable[[int], object]) -> list[Labels]:
        """The labels of each text's tokens. `on_batch` gets the number of texts just done."""
        labels: list[Labels] = [{} for _ in texts]
        for batch in _batches(texts):
            classes = self._model(torch.tensor([texts[index] for index in batch], device=self._device))
            for index, row in zip(batch, classes.tolist(), strict=True):
                labels[index] = {name: status for name, n in zip(_HEADS, row, strict=True) if (status := _CLASSES[n])}
            on_batch(len(batch))
        return labels


class _Model(torch.nn.Module):
    """Its attributes are named as in the checkpoint."""

    def __init__(self, config: BertConfig, has_pooler: bool) -> None:
        super().__init__()
        self.bert = BertModel(config, add_pooling_layer=has_pooler)
        self.linear_heads = torch.nn.ModuleList(
            torch.nn.Linear(config.hidden_size, 2 if name == "No Finding" else len(_CLASSES)) for name in _HEADS
        )

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        # The heads read [CLS]'s last hidden state. The pooler is in the checkpoint, but plays no part.
        first = self.bert(tokens, attention_mask=torch.ones_like(tokens)).last_hidden_state[:, 0]
        return torch.stack([head(first).argmax(dim=1) for head in self.linear_heads], dim=1)


def _batches(texts: Sequence[list[int]]) -> Iterator[list[int]]:
    """Indexes of texts of one length. Nothing is padded, so no text's input depends on its neighbours."""
    by_length = defaultdict(list)
    for index, tokens in enumerate(texts):
        by_length[len(tokens)].append(index)
    for length, indexes in sorted(by_length.items(), reverse=True):
        size = _BATCH_TOKENS // length
        yield from (indexes[start : start + size] for start in range(0, len(indexes), size))


def _read_weights(path: Path) -> Weights:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # what a damaged pickle raises depends on where it is damaged
        raise CxrAlignError(
            f"{path} is cut off, is not a PyTorch checkpoint, or holds objects other than tensors, which are never "
            "loaded because they can run code. Download it again, or save the model's state_dict() alone."
        ) from None
    state = saved.get("model_state_dict", saved) if isinstance(saved, dict) else None
    if not isinstance(state, dict) or not all(isinstance(value, torch.Tensor) for value in state.values()):
        raise CxrAlignError(f"{path} has no model_state_dict of tensors. {_REMEDY}")
    weights = {str(key).removeprefix("module."): value for key, value in state.items()}
    weights.pop("bert.embeddings.position_ids", None)  # only some versions of transformers save it
    return weights


def _config(path: Path, weights: Weights) -> BertConfig:
    def shape(part: str) -> torch.Size:
        key = f"bert.{part}.weight"
        if key not in weights or weights[key].ndim != 2 or not weights[key].numel():
            raise CxrAlignError(f"{path} is not a CheXbert checkpoint: it lacks the matrix {key!r}. {_REMEDY}")
        return weights[key].shape

    words, width = shape("embeddings.word_embeddings")
    return BertConfig(
        vocab_size=words,
        hidden_size=width,
        num_hidden_layers=len({key.split(".")[3] for key in weights if key.startswith("bert.encoder.layer.")}),
        num_attention_heads=1 if width % _HEAD_WIDTH else width // _HEAD_WIDTH,
        intermediate_size=shape("encoder.layer.0.intermediate.dense")[0],
        max_position_embeddings=shape("embeddings.position_embeddings")[0],
        type_vocab_size=shape("embeddings.token_type_embeddings")[0],
    )


def _require_fit(path: Path, weights: Weights, wanted: Weights) -> None:
    """A tensor left at its random start would give labels that look real."""
    faults = {
        "lacks": wanted.keys() - weights.keys(),
        "has the unknown tensors": weights.keys() - wanted.keys(),
        "has the wrong shape in": {key for key in wanted if key in weights and weights[key].shape != wanted[key].shape},
        "has values that are not finite in": {key for key, value in weights.items() if not value.isfinite().all()},
    }
    for fault, keys in faults.items():
        if keys:
            raise CxrAlignError(f"{path} is not a CheXbert checkpoint: it {fault} {some(sorted(keys))}. {_REMEDY}")


def _read_tokenizer(path: Path, size: int) -> BertWordPieceTokenizer:
    remedy = "Put the vocab.txt that it was trained with beside it; the released one uses bert-base-uncased's."
    try:
        vocabulary = Tokenizer.from_file(str(path)).get_vocab() if path.suffix == ".json" else str(path)
        tokenizer = BertWordPieceTokenizer(vocabulary, lowercase=True)
    except Exception:  # the library raises the base class
        tokenizer = None
    if tokenizer is None or tokenizer.token_to_id("[UNK]") is None:
        raise CxrAlignError(f"{path} is not a BERT vocabulary, which the checkpoint needs. {remedy}")
    if (found := max(tokenizer.get_vocab().values()) + 1) != size:
        raise CxrAlignError(f"{path} has {found:,} tokens, but the checkpoint has {size:,}. {remedy}")
    return tokenizer
