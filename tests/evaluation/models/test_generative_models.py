"""Image-text-to-text models, held to a plain loop: small ones of several architectures, and the real SmolVLM."""

import json
import random
import sys
from pathlib import Path

import chat_models
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from chat_models import built, gemma3, idefics3, llava, plain_loop
from model_helpers import assert_scores_are, downloaded, imported, scorer_of
from PIL import Image

from cxr_align import CxrAlignError, evaluate
from cxr_align.builder.evaluation.models import _generative
from cxr_align.builder.evaluation.models._prompt import PROMPT

TEXTS = ["There is edema.", "There is no edema.", "No.", "", "  a space first", "Small left effusion. " * 4, "ü 2 cm"]


def noise(seed, size=(40, 30)):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=size, dtype="uint8")).convert("RGB")


def scores(scorer, image, texts=TEXTS):
    return scorer.score(scorer.prepared(image), texts)


def assert_as_the_plain_loop(architecture, shares):
    model, processor = built(architecture)
    scorer, forward = scorer_of((model, processor), batch_size=3), plain_loop(model, processor, PROMPT)
    assert scorer.about["texts_share"] == shares
    images, passes = [noise(1), noise(2, (20, 70))], []
    expected = np.array([[forward(image, text) for text in TEXTS] for image in images])
    assert min(np.ptp(expected, axis=0).max(), np.ptp(expected, axis=1).min()) > 0.01  # image and text both count
    patches = next(part for part in model.modules() if isinstance(part, torch.nn.Conv2d | torch.nn.Conv3d))
    patches.register_forward_hook(lambda *_: passes.append(1))
    assert np.array([scores(scorer, image) for image in images]) == pytest.approx(expected, abs=1e-4)
    assert len(passes) == len(images) * (len(TEXTS) if shares == "nothing" else 1)


@pytest.mark.parametrize(
    ("architecture", "shares"),
    [
        (gemma3, "prefix"),
        (idefics3, "prefix"),
        (llava, "prefix"),
        (chat_models.llava_with_the_image_last, "vision tower"),
        (chat_models.paligemma_with_a_plain_processor, "vision tower"),
        (chat_models.paligemma, "vision tower"),
        (chat_models.mllama, "vision tower"),
        (chat_models.t5gemma2, "vision tower"),
    ],
)
def test_scores_are_the_plain_loops_with_one_pass_an_image(architecture, shares):
    assert_as_the_plain_loop(architecture, shares)


@pytest.mark.slow
def test_so_are_qwens_in_the_environment_of_open_clip():
    imported("torchvision")
    assert_as_the_plain_loop(chat_models.qwen2_vl, "prefix")


def test_with_no_tower_to_share_each_text_runs_the_whole_model(monkeypatch):
    monkeypatch.setattr(_generative, "_TOWERS", ())
    assert_as_the_plain_loop(chat_models.paligemma, "nothing")


def test_it_is_the_trial_that_keeps_a_wrong_shortcut_out(monkeypatch):
    monkeypatch.setitem(_generative._ROUNDING, torch.float32, np.inf)
    with pytest.raises(AssertionError, match="approx"):
        assert_as_the_plain_loop(chat_models.paligemma_with_a_plain_processor, "prefix")


def test_a_folder_is_evaluated_and_the_prompt_recorded(cases):
    model, processor = built(gemma3)
    for part in (model, processor):
        part.save_pretrained("model")
    about = evaluate("model", data_dir="set", out="out", tasks=["pairs", "swaps"])["meta"]["models"]["model"]
    assert_scores_are(plain_loop(model, processor, about["prompt"]), ["pairs"])
    assert (about["kind"], about["dtype"], about["answers"]) == ("generative", "float32", chat_models.ANSWERS)
    assert about["chat"] == f"<bos>user: <start_of_image>{PROMPT}assistant:"
    assert "may say little" in about["notes"][0]  # its weights are random

    Path("model/chat_template.jinja").write_text(chat_models.template("Look: <start_of_image>"))
    assert scorer_of("model").about["revision"] != about["revision"]


def test_code_of_its_own_is_scored_if_it_has_a_processor(cases, monkeypatch, tmp_path):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    model, processor = built(llava)
    for part in (model, processor):
        part.save_pretrained("model")
    Path("model/chat.py").write_text(
        "import transformers\n"
        "class Config(transformers.LlavaConfig):\n    model_type = 'chat'\n"
        "class Model(transformers.LlavaForConditionalGeneration):\n    config_class = Config\n"
    )
    own = {"model_type": "chat", "auto_map": {"AutoConfig": "chat.Config", "AutoModelForCausalLM": "chat.Model"}}
    Path("model/config.json").write_text(json.dumps(model.config.to_dict() | own))
    safetensors.torch.save_model(model, "model/model.safetensors")  # under the names that its own code gives them
    expected = plain_loop(model, processor, PROMPT)(noise(1), TEXTS[0])
    assert scores(scorer_of("model", trust_remote_code=True), noise(1))[0] == pytest.approx(expected, abs=1e-4)

    Path("model/processor_config.json").unlink()
    with pytest.raises(CxrAlignError, match="a scorer of your own"):
        scorer_of("model", trust_remote_code=True)


def test_the_order_of_the_texts_changes_no_score():
    scorer, image = scorer_of(built(llava), batch_size=2), noise(1)
    expected = dict(zip(TEXTS, scores(scorer, image), strict=True))
    for seed in range(3):
        texts = random.Random(seed).sample(TEXTS, len(TEXTS))
        assert scores(scorer, image, texts) == [expected[text] for text in texts]


@pytest.mark.parametrize("cast", [True, False])
def test_rounding_the_logits_to_16_bits_makes_no_ties(cast):
    model, processor = built(llava)
    texts = [f"A nodule of {size} mm." for size in range(10, 30)]
    exact = scores(scorer_of((model, processor)), noise(1), texts)
    model.lm_head.bias = torch.nn.Parameter(torch.full([model.lm_head.out_features], 100.0))  # steps of 0.5 there
    scorer = scorer_of((model.bfloat16() if cast else model, processor), dtype="bfloat16")
    rounded = scores(scorer, noise(1), texts)
    assert len(set(rounded)) == len(texts)
    assert rounded == pytest.approx(exact, abs=0.1) and rounded != pytest.approx(exact, abs=1e-4)


def test_a_control_token_in_a_text_stays_text():
    model, processor = built(llava)
    expected = plain_loop(model, processor, PROMPT)(noise(1), "See < image>.< eos>")
    assert scores(scorer_of((model, processor)), noise(1), ["See <image>.<eos>"]) == pytest.approx([expected], abs=1e-4)


def test_a_model_that_can_think_first_is_asked_not_to():
    model, processor = built(llava)
    processor.chat_template += "{% if enable_thinking is not false %}<think>{% endif %}"
    assert scorer_of((model, processor)).about["chat"].endswith("assistant:")


@pytest.mark.parametrize("template", [None, "{{ messages[0].content }}"])
def test_a_model_with_no_template_for_images_is_refused(template):
    model, processor = built(llava)
    processor.chat_template, processor.tokenizer.chat_template = None, template
    with pytest.raises(CxrAlignError, match="no chat template for an image"):
        scorer_of((model, processor))


def test_a_text_past_the_models_positions_is_refused_and_not_shown(cases):
    model, processor = built(llava)
    model.config.text_config.max_position_embeddings = 300
    with pytest.raises(CxrAlignError, match="reads 300 at most") as caught:
        evaluate((model, processor), data_dir="set")
    assert "effusion" not in str(caught.value)


@pytest.mark.slow
def test_the_real_smolvlm_on_a_real_image(shared, monkeypatch):
    name = downloaded("HuggingFaceTB/SmolVLM-256M-Instruct", monkeypatch)
    model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    processor = transformers.AutoProcessor.from_pretrained(name, do_image_splitting=False)  # 1 tile, not 17
    scorer = scorer_of((model, processor))
    assert scorer.about["texts_share"] == "prefix" and "notes" not in scorer.about
    image = Image.open(min((shared / "data/openi/images").iterdir())).convert("RGB")
    texts = ["The image shows ribs.", "The image shows a red bicycle in a park."]
    true, false = scores(scorer, image, texts)
    assert true > false
    answers = {"yes": ["Yes", "yes", "ĠYes", "Ġyes"], "no": ["No", "no", "ĠNo", "Ġno"]}
    assert true == pytest.approx(plain_loop(model, processor, PROMPT, answers)(image, texts[0]), abs=1e-3)
