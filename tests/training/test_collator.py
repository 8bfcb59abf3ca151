"""Both layouts of a batch, with real processors and models."""

import pickle

import pytest
import torch
from accelerate.utils import concatenate, send_to_device, slice_tensors

from cxr_align import Collator, CxrAlignError, CxrAlignWarning, contrastive_loss, with_negatives
from helpers import CASE, lacking, load, write_image, write_set
from training_helpers import LONG, PAIR, SHORT, spelled, tiny

FAMILIES = ["dual", "clip", pytest.param("siglip", marks=pytest.mark.slow)]
TRUE = [SHORT["original"], PAIR["text_present"], PAIR["text_absent"], LONG["original"]]
FALSE = [SHORT["negation"], PAIR["text_absent"], PAIR["text_present"], LONG["negation"]]


def test_each_image_has_its_true_text_and_its_hard_negative(dual):
    batch = Collator(dual)([SHORT, PAIR, LONG])
    assert spelled(dual, batch["input_ids"]) == [text.lower() for text in TRUE + FALSE]
    assert batch.pixel_values.mean((1, 2, 3)).argsort().tolist() == [0, 3, 1, 2]
    assert set(batch) == {"pixel_values", "input_ids", "attention_mask", "token_type_ids"}


def test_an_aligned_batch_has_one_row_an_image_and_one_shape(dual):
    collate = Collator(dual, aligned=True)
    batch = collate([SHORT, PAIR, LONG]).to("cpu")
    assert spelled(dual, batch["input_ids"]) == [text.lower() for text in TRUE]
    assert spelled(dual, batch["negative_input_ids"]) == [text.lower() for text in FALSE]
    assert batch["pixel_values"].mean((1, 2, 3)).argsort().tolist() == [0, 3, 1, 2]
    assert {len(tensor) for tensor in batch.values()} == {4}
    dual.tokenizer.model_max_length = int(1e30)
    assert {len(tensor) for tensor in concatenate([batch, collate([SHORT])]).values()} == {5}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_row_scores_the_same_alone_in_a_batch_and_aligned(family, request):
    processor = request.getfixturevalue(family)
    model, collate = tiny(family, processor), pickle.loads(pickle.dumps(Collator(processor)))
    alone, mixed = model(**collate([SHORT])).logits_per_image, model(**collate([SHORT, LONG])).logits_per_image
    assert mixed.shape == (2, 4) and alone[0, 0] != alone[0, 1]
    torch.testing.assert_close(alone[0], mixed[0, ::2], atol=1e-4, rtol=0)
    aligned = with_negatives(model)(**Collator(processor, aligned=True)([SHORT, LONG])).logits
    torch.testing.assert_close(aligned, torch.stack([mixed[0, ::2], mixed[1, 1::2]]), atol=1e-4, rtol=0)


def test_a_stacked_batch_may_be_moved_and_edited_but_not_sliced(dual):
    batch = send_to_device(pickle.loads(pickle.dumps(Collator(dual)([SHORT, LONG]))), "cpu")
    for use in (dict, lambda cut: cut.input_ids, lambda cut: cut.to("cpu"), lambda cut: send_to_device(cut, "cpu")):
        with pytest.raises(CxrAlignError, match=r"no longer match.*aligned=True"):
            use(slice_tensors(batch, slice(0, 2)))
    batch["input_ids"] = batch["input_ids"][:2]
    assert len(batch.to("cpu")["input_ids"]) == 2


@pytest.mark.slow
def test_siglip_gets_64_tokens_even_from_a_tokenizer_that_states_no_limit(siglip):
    assert Collator(siglip)([SHORT])["input_ids"].shape == (2, 64)
    siglip.tokenizer.model_max_length = int(1e30)
    assert Collator(siglip)([SHORT])["input_ids"].shape == (2, 64)
    assert Collator(siglip, aligned=True)([SHORT])["negative_input_ids"].shape == (1, 64)
    assert Collator(siglip, max_length=16)([SHORT])["input_ids"].shape == (2, 16)


@pytest.mark.parametrize("aligned", [False, True])
def test_a_cut_that_removes_the_negation_is_warned_of(dual, aligned):
    late = SHORT | {name: "No pneumothorax. " * 5 + SHORT[name] for name in ("original", "negation")}
    Collator(dual, aligned=aligned)([late])
    with pytest.warns(CxrAlignWarning, match="Cut at 64 tokens"):
        Collator(dual, max_length=64, aligned=aligned)([SHORT, late])


@pytest.mark.parametrize("form", ["torch", "numpy"])
@pytest.mark.parametrize("streaming", [False, True])
def test_formatted_rows_give_the_same_batch(dual, form, streaming):
    write_image(write_set("set", {"1": CASE}, "mine") / "1.png")
    rows, collate = load("triplet", split="test", streaming=streaming), Collator(dual, aligned=True)
    torch.testing.assert_close(dict(collate(list(rows.with_format(form)))), dict(collate(list(rows))))


def test_prepared_pixels_stand_for_the_image(dual):
    pair = PAIR | {"pixel_values_present": [2.0, 3.0], "pixel_values_absent": torch.tensor([4.0, 5.0])}
    batch = Collator(dual, aligned=True)([SHORT | {"image": None, "pixel_values": [0.0, 1.0]}, pair])
    assert batch["pixel_values"].tolist() == [[0, 1], [2, 3], [4, 5]]
    with pytest.raises(CxrAlignError, match="Prepare all or none"):
        Collator(dual)([SHORT, pair])


def test_open_clip_trains_with_its_transform_and_tokenizer():
    try:
        import open_clip
    except ImportError:
        lacking("open_clip")
    vision = {"image_size": 32, "patch_size": 16, "width": 64, "layers": 1}
    model = open_clip.CLIP(16, vision, {"width": 16, "heads": 2, "layers": 1})
    processor = open_clip.image_transform(32, is_train=True), open_clip.get_tokenizer("ViT-B-32")
    rows = [SHORT | {"text": "", "labels": {}, "facts": facts} for facts in ("present: hernia", "denied: hernia")]
    batch = Collator(processor, aligned=True)([*rows, PAIR])
    images, texts, scale = model(batch["pixel_values"], torch.cat([batch["input_ids"], batch["negative_input_ids"]]))
    contrastive_loss(scale * images @ texts.T, batch).backward()
    assert model.text_projection.grad.abs().sum() > 0 and "hernia" in processor[1].decode(
        batch["input_ids"][0].tolist()
    )


def test_a_transform_and_a_tokenizer_serve_as_a_processor():
    def tokenizer(texts, context_length=70):
        return torch.tensor([list(text.encode().ljust(context_length, b"\0")[:context_length]) for text in texts])

    collate = Collator((lambda image: torch.tensor(image.getpixel((0, 0))), tokenizer), aligned=True)
    batch = collate([SHORT, PAIR])
    assert batch["pixel_values"].tolist() == [[10] * 3, [170] * 3, [250] * 3] and collate.tokenizer is None
    assert torch.equal(batch["negative_input_ids"][:1], tokenizer([SHORT["negation"]]))
    assert Collator(collate.processor, max_length=20)([SHORT])["input_ids"].shape == (2, 20)


def test_mistakes_are_named(dual):
    with pytest.raises(CxrAlignError, match="both images and texts, not a tuple"):
        Collator((dual.image_processor, dual.tokenizer))
    with pytest.raises(CxrAlignError, match="Row 'a' has damaged facts"):
        Collator(dual)([SHORT | {"facts": "Cardiomegaly."}])
    with pytest.raises(CxrAlignError, match="both images and texts, not a BertTokenizer"):
        Collator(dual.tokenizer)
    with pytest.raises(CxrAlignError, match="max_length must be a whole number"):
        Collator(dual, max_length=0)
    with pytest.raises(CxrAlignError, match=r'"triplet" and "pairs".* lacks original'):
        Collator(dual)([{"id": "a", "image": SHORT["image"], "text": "Cardiomegaly."}])
    with pytest.raises(CxrAlignError, match=r"Row 'c' has no image.*skip"):
        Collator(dual)([SHORT, PAIR | {"image_absent": None}])
