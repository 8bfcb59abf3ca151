import pickle
from types import SimpleNamespace

import pytest
import transformers
from model_helpers import bert_tokenizer, downloaded, siglip2_processor

from cxr_align import CxrAlignError
from cxr_align.builder.core.text_input import text_input


def assert_lower_case_at_64(processor):
    tokenizer, texts = processor.tokenizer, pickle.loads(pickle.dumps(text_input(processor)))
    assert tokenizer("No edema.").input_ids != tokenizer("no edema.").input_ids  # the fault to guard against
    assert texts.tokens("No edema.") == tuple(tokenizer("no edema.").input_ids)
    assert (
        texts(["No edema."]).input_ids[0].tolist()
        == tokenizer("no edema.", padding="max_length", max_length=64).input_ids
    )
    assert texts.about == {"token_limit": 64, "padding": "max_length", "lower_case": True}


def test_siglip_2_gets_lower_case_at_its_fixed_length():
    assert_lower_case_at_64(siglip2_processor())


@pytest.mark.slow
def test_so_does_the_real_one(monkeypatch):
    name = downloaded("google/siglip2-base-patch16-224", monkeypatch, ["*.json"])
    assert_lower_case_at_64(transformers.AutoProcessor.from_pretrained(name))


def test_another_models_case_is_kept():
    bert_tokenizer()
    cased = transformers.BertTokenizer.from_pretrained("words", do_lower_case=False)
    for config in (None, transformers.SiglipConfig()):
        texts = text_input(SimpleNamespace(tokenizer=cased), config)
        assert texts.tokens("No") != texts.tokens("no")


@pytest.mark.parametrize(
    ("stated", "config", "max_length", "limit"),
    [
        (None, None, None, None),
        (12, None, None, 12),
        (12, transformers.BertConfig(max_position_embeddings=10), None, 10),
        (None, transformers.RobertaConfig(max_position_embeddings=10), None, 8),
        (12, None, 6, 6),
    ],
)
def test_a_text_is_cut_at_the_least_limit_and_known_to_be(stated, config, max_length, limit):
    tokenizer = bert_tokenizer()
    tokenizer.model_max_length = stated or tokenizer.model_max_length
    texts = text_input(SimpleNamespace(tokenizer=tokenizer), config, max_length)
    assert (texts.token_limit, texts.padding) == (limit, "longest")
    for words in range(1, 15):
        kept = min(words + 2, limit or 99)
        assert texts(["no", "no " * words]).input_ids.shape == (2, kept)
        assert (len(texts.tokens("no " * words)), texts.is_truncated("no " * words)) == (kept, kept < words + 2)


def test_a_model_that_reads_its_padding_needs_a_length():
    tokenizer = bert_tokenizer()
    tokenizer.model_input_names = ["input_ids"]
    with pytest.raises(CxrAlignError, match="model_max_length"):
        text_input(SimpleNamespace(tokenizer=tokenizer))
    assert text_input(SimpleNamespace(tokenizer=tokenizer), max_length=9)(["no"]).input_ids.shape == (1, 9)
