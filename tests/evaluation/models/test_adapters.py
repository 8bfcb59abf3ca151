"""PEFT adapters, held to PEFT's own model; and what must be known before any weights load."""

import json
import shutil
import sys
from pathlib import Path

import huggingface_hub
import peft.helpers
import pytest
import safetensors.torch
import torch
import transformers
from chat_models import built, gemma3, plain_loop
from model_helpers import assert_scores_are, saved, scorer_of
from PIL import Image

from cxr_align import CxrAlignError, CxrAlignWarning, evaluate
from cxr_align.builder.evaluation.models._prompt import PROMPT

pytestmark = [pytest.mark.usefixtures("cases"), pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")]


def adapted(**how):
    """As MedGemma's guide to fine-tuning leaves it: `base`, and `adapter` with no processor."""
    model, processor = built(gemma3)
    for part in (model, processor):
        part.save_pretrained("base")
    model = transformers.AutoModelForImageTextToText.from_pretrained("base")
    tuned = peft.get_peft_model(model, peft.LoraConfig(target_modules="all-linear", init_lora_weights=False, **how))
    for weight in tuned.parameters():
        weight.data += weight.requires_grad * 0.05 * torch.randn_like(weight)
    tuned.save_pretrained("adapter")
    return tuned.eval(), processor


@pytest.mark.parametrize("how", [{}, {"modules_to_save": ["lm_head", "embed_tokens"]}])
def test_an_adapter_is_scored_with_its_base_by_name_or_live(how):
    tuned, processor = adapted(**how)
    about = evaluate("adapter", data_dir="set", out="out", tasks=["pairs"])["meta"]["models"]["model"]
    forward, base, image = plain_loop(tuned, processor, PROMPT), scorer_of("base"), Image.open("set/0.png")
    assert_scores_are(forward, ["pairs"])
    assert (about["name"], about["base"], about["base_revision"]) == ("adapter", "base", base.about["revision"])
    live, expected = scorer_of((tuned, processor)), pytest.approx([forward(image.convert("RGB"), "A.")], abs=1e-4)
    assert live.score(live.prepared(image), ["A."]) == expected != base.score(base.prepared(image), ["A."])


def test_so_is_an_encoders():
    saved("CLIP", "base")
    model, processor = (auto.from_pretrained("base") for auto in (transformers.AutoModel, transformers.AutoProcessor))
    tuned = peft.get_peft_model(model, peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False))
    tuned.save_pretrained("adapter")
    evaluate("adapter", data_dir="set", out="out", tasks=["pairs"], device="auto")
    assert_scores_are(
        lambda image, text: tuned(**processor(text=[text], images=image, return_tensors="pt")).logits_per_image.item(),
        ["pairs"],
    )


def test_a_live_model_with_its_adapter_changed_or_switched_off_is_another_model():
    """Its weights stay the same, so by them alone a run would reuse the scores that it had saved."""
    tuned, processor = adapted()
    tuned.add_adapter("other", peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False))
    revisions = [scorer_of((tuned, processor)).about["revision"]]
    with tuned.disable_adapter():
        revisions.append(scorer_of((tuned, processor)).about["revision"])
    with peft.helpers.rescale_adapter_scale(tuned, 0.5):
        revisions.append(scorer_of((tuned, processor)).about["revision"])
    assert scorer_of((tuned, processor)).about["revision"] == revisions[0]
    tuned.set_adapter("other")
    assert len({*revisions, scorer_of((tuned, processor)).about["revision"]}) == 4


def test_on_the_hub_the_revision_of_the_base_that_the_adapter_names_is_taken_and_recorded(monkeypatch):
    tuned, processor = adapted()
    with_config(base_model_name_or_path="org/base", revision="v2")
    for name, tag, commit in (("base", "v2", "b" * 40), ("adapter", "main", "a" * 40)):
        shutil.copytree(name, f"hub/models--org--{name}/snapshots/{commit}")
        Path(f"hub/models--org--{name}/refs").mkdir()
        Path(f"hub/models--org--{name}/refs/{tag}").write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("hub").resolve()))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    scorer, image = scorer_of("org/adapter"), Image.open("set/0.png").convert("RGB")
    assert [scorer.about[key] for key in ("revision", "base", "base_revision")] == ["a" * 40, "org/base", "b" * 40]
    expected = plain_loop(tuned, processor, PROMPT)(image, "A.")
    assert scorer.score(scorer.prepared(image), ["A."]) == pytest.approx([expected], abs=1e-4)


def with_other_names():
    weights = safetensors.torch.load_file("adapter/adapter_model.safetensors")
    renamed = {name.replace("layers.1", "blocks.1"): weight for name, weight in weights.items()}
    safetensors.torch.save_file(renamed, "adapter/adapter_model.safetensors")


def with_config(**changes):
    file = Path("adapter/adapter_config.json")
    file.write_text(json.dumps(json.loads(file.read_bytes()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (with_other_names, "doesn't fit its base"),
        (lambda: with_config(base_model_name_or_path="./gone"), "is the base of adapter"),
        (lambda: with_config(base_model_name_or_path=None), "Set base_model_name_or_path"),
        (lambda: shutil.copy("base/model.safetensors", "adapter"), "both a model and an adapter"),
        (lambda: with_config(num_virtual_tokens=8), "works on the prompt"),
    ],
)
def test_an_adapter_that_would_not_be_applied_is_refused(damage, message):
    adapted()
    damage()
    with pytest.raises(CxrAlignError, match=message):
        scorer_of("adapter")


def test_a_missing_package_is_named_before_any_weights_load(monkeypatch):
    adapted()
    monkeypatch.setattr(transformers.PreTrainedModel, "from_pretrained", lambda *_, **__: pytest.fail("loaded"))
    with monkeypatch.context() as patch, pytest.raises(CxrAlignError, match="peft"):
        patch.setitem(sys.modules, "peft", None)
        evaluate({"first": "base", "second": "adapter"}, data_dir="set")

    if not transformers.utils.is_torchvision_available():
        Path("base/processor_config.json").unlink()
        classes = {"processor_class": "Qwen2VLProcessor", "image_processor_type": "Qwen2VLImageProcessor"}
        Path("base/preprocessor_config.json").write_text(json.dumps(classes))
        with pytest.raises(CxrAlignError, match=r"(?i)torchvision.*Install"):
            evaluate("base", data_dir="set")


def test_a_prompt_replaces_the_question_and_an_encoder_says_that_it_has_none():
    model, processor = built(gemma3)
    Path("prompt.txt").write_text("Is it so? {text}\nYes or no.\n")
    how = {"data_dir": "set", "tasks": ["pairs"], "prompt": "prompt.txt"}
    about = evaluate((model, processor), out="out", **how)["meta"]["models"]["model"]
    assert about["prompt"] == "Is it so? {text}\nYes or no."
    assert_scores_are(plain_loop(model, processor, about["prompt"]), ["pairs"])
    saved("CLIP")
    with pytest.warns(CxrAlignWarning, match="--prompt does nothing"):
        evaluate("model", **how)
