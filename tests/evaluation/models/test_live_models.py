"""`evaluate((model, processor))` in the middle of training."""

import os
import subprocess
import sys
from pathlib import Path

import accelerate
import pytest
import torch
import transformers
from chat_models import built, gemma3, paligemma, plain_loop
from evaluation_helpers import saved_scores
from model_helpers import assert_scores_are, saved, scorer_of
from PIL import Image

from cxr_align import CxrAlignError, CxrAlignWarning, evaluate
from helpers import ROOT

pytestmark = pytest.mark.usefixtures("cases")


def live_encoder():
    forward = saved("dual")  # its BERT has dropout
    model = transformers.AutoModel.from_pretrained("model").train()
    return model, transformers.AutoProcessor.from_pretrained("model"), forward


def scores_in(folder):
    return [float(row["right:model"]) for row in saved_scores(folder)]


def state_of(model):
    parts = [
        (part.training, sorted(vars(part)), len(part._forward_hooks), len(part._forward_pre_hooks))
        for part in model.modules()
    ]
    weights = [(each.dtype, each.device, each.requires_grad, each.sum().item()) for each in model.parameters()]
    return parts, weights, torch.get_rng_state().tolist()


def test_it_is_scored_without_dropout_and_anew_once_it_has_learnt():
    model, processor, forward = live_encoder()
    evaluate((model, processor), data_dir="set", out="out", tasks=["pairs"])
    assert_scores_are(forward, ["pairs"])
    model.logit_scale.data += 1
    with pytest.warns(CxrAlignWarning, match="earlier run"):
        evaluate((model, processor), data_dir="set", out="out", tasks=["pairs"])
    assert_scores_are(lambda image, text: forward(image, text) * torch.e, ["pairs"], within=1e-3)


@pytest.mark.parametrize("dtype", [None, "bfloat16"])
@pytest.mark.parametrize("architecture", [None, gemma3, paligemma])
def test_it_is_left_as_it_was(architecture, dtype):
    model, processor = built(architecture) if architecture else live_encoder()[:2]
    next(model.train().children()).eval()  # as a frozen part is kept
    before = state_of(model)
    results = evaluate((model, processor), data_dir="set", dtype=dtype, tasks=["pairs"], limit=1)
    assert results["meta"]["models"]["model"]["dtype"] == (dtype or "float32")
    assert state_of(model) == before


def test_so_it_is_after_an_interruption():
    model, processor = built(paligemma)
    scorer = scorer_of((model.train(), processor))

    def interrupt(*_):
        raise KeyboardInterrupt

    model.model.language_model.register_forward_hook(interrupt)
    before = state_of(model)
    with pytest.raises(KeyboardInterrupt):
        scorer.score(scorer.prepared(Image.open("set/0.png")), ["No edema."])
    assert state_of(model) == before


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_wrapped_model_is_the_model_itself():
    model, processor, _ = live_encoder()
    wrapped = torch.compile(torch.nn.DataParallel(model))
    assert scorer_of((wrapped, processor)).about == scorer_of((model, processor)).about


def test_what_would_change_it_or_is_no_such_pair_is_refused():
    model, processor, _ = live_encoder()
    for given, options, message in (
        ((model, processor), {"device": "meta"}, "never moved"),
        ((processor, model), {}, r"Give \(model, processor\)"),
        ((model, processor.tokenizer), {}, r"Give \(model, processor\)"),
        (model, {}, r"as \(model, processor\)"),
        ((model.text_model, processor), {}, "doesn't encode both"),
    ):
        with pytest.raises(CxrAlignError, match=message):
            evaluate(given, data_dir="set", **options)
    with pytest.raises(CxrAlignError, match="never cast"):
        evaluate((model.bfloat16(), processor), data_dir="set", dtype="float32")


@pytest.mark.parametrize("kind", ["SigLIP", "SigLIP 2 NaFlex", "CLIP", gemma3, paligemma])
def test_an_offloaded_model_gives_the_same_scores_and_revision(kind):
    if callable(kind):
        model, processor = built(kind)
    else:
        saved(kind)
        model, processor = (
            auto.from_pretrained("model") for auto in (transformers.AutoModel, transformers.AutoProcessor)
        )
    how = {"data_dir": "set", "tasks": ["pairs"], "limit": 1}
    expected = evaluate((model, processor), out="whole", **how)["meta"]["models"]
    accelerate.disk_offload(model, "offloaded", execution_device=torch.device("cpu"))
    assert evaluate((model, processor), out="out", **how)["meta"]["models"] == expected
    assert all(weight.is_meta for weight in model.parameters())
    assert scores_in("out") == pytest.approx(scores_in("whole"), abs=1e-4)


def test_the_device_auto_spreads_a_model_that_does_not_fit(monkeypatch):
    model, processor = built(gemma3)
    for part in (model, processor):
        part.save_pretrained("model")
    memory = {"cpu": model.get_memory_footprint() - 20_000}
    monkeypatch.setattr(transformers.integrations.accelerate, "get_max_memory", lambda *_: dict(memory))
    scorer, image = scorer_of("model", device="auto"), Image.open("set/0.png").convert("RGB")
    assert "disk" in scorer._model.hf_device_map.values()
    expected = plain_loop(model, processor, scorer.about["prompt"])(image, "A.")
    assert scorer.score(scorer.prepared(image), ["A."]) == pytest.approx([expected], abs=1e-4)


@pytest.mark.slow
def test_a_model_under_fsdp_gives_the_same_scores_and_trains_on():
    saved("SigLIP")
    script = Path(__file__).with_name("sharded_training.py")
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    paths = os.pathsep.join(map(str, (ROOT, ROOT / "tests")))
    subprocess.run([*command, script], env=os.environ | {"PYTHONPATH": paths}, check=True, timeout=600)
    runs = list(Path().glob("sharded-*"))
    assert len(runs) == 3
    for run in runs:
        assert scores_in(run) == pytest.approx(scores_in(run.name.replace("sharded", "whole")), abs=1e-4)
