"""How a text goes into a `transformers` encoder: its case, length and padding. Scoring and training both ask here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .errors import CxrAlignError

_SIGLIP_TOKENS = 64  # SigLIP 2's tokenizer states no limit, but every SigLIP was trained at this one
_NO_LIMIT = 1_000_000  # a tokenizer that knows no limit states a larger one


@dataclass(frozen=True)
class TextInput:
    """Call it on texts for the model's text arguments, as tensors."""

    tokenizer: Any
    token_limit: int | None
    padding: str  # "max_length" or "longest"
    lower_case: bool  # whether we lower it; a tokenizer may also do so itself
    final_marks: str = ""  # which are stripped from a text's end

    def __call__(self, texts: Sequence[str]) -> Any:
        return self._tokenized(texts, self.token_limit, padding=self.padding, return_tensors="pt")

    def tokens(self, text: str) -> tuple[int, ...]:
        """What the model gets to see of the text."""
        return tuple(self._tokenized([text], self.token_limit)["input_ids"][0])

    def is_truncated(self, text: str) -> bool:
        limit = self.token_limit
        return limit is not None and len(self._tokenized([text], limit + 1)["input_ids"][0]) > limit

    @property
    def about(self) -> dict[str, object]:
        return {"token_limit": self.token_limit, "padding": self.padding, "lower_case": self.lower_case}

    def _tokenized(self, texts: Sequence[str], length: int | None, **how: object) -> Any:
        cased = [(text.lower() if self.lower_case else text).rstrip(self.final_marks) for text in texts]
        return self.tokenizer(cased, truncation=length is not None, max_length=length, **how)


def text_input(processor: Any, config: Any = None, max_length: int | None = None) -> TextInput:
    """Give the model's `config` where it is known, since only it says how many positions the model has."""
    tokenizer = processor.tokenizer
    text = getattr(config, "text_config", config)
    is_siglip = "siglip" in f"{type(processor).__name__} {getattr(text, 'model_type', '')}".lower()
    limit = min(tokenizer.model_max_length, _positions(text))
    if limit >= _NO_LIMIT:
        limit = _SIGLIP_TOKENS if is_siglip else None
    # SigLIP reads a text's meaning from the last place, padding or not; without a mask, padding is read too.
    is_fixed = is_siglip or "attention_mask" not in tokenizer.model_input_names
    if is_fixed and not (max_length or limit):
        raise CxrAlignError(
            "This tokenizer gives no attention mask, so its texts need a fixed length, and it states none. "
            "Set its model_max_length to the length that the model was trained at."
        )
    # SigLIP 2 was trained on lower case, but its checkpoints name Gemma's tokenizer, which ignores do_lower_case.
    lower_case = is_siglip and tokenizer.init_kwargs.get("do_lower_case") is not False
    return TextInput(tokenizer, max_length or limit, "max_length" if is_fixed else "longest", lower_case)


def _positions(text: Any) -> int:
    positions: int | None = getattr(text, "max_position_embeddings", None)
    if positions is None:
        return _NO_LIMIT
    starts_after_padding = "roberta" in text.model_type or text.model_type in ("altclip_text_model", "mpnet")
    return positions - 2 * starts_after_padding
