"""BioViL-T, held to its makers' package on random weights."""

from pathlib import Path

import pytest
import torch
from model_helpers import TEXT, assert_runs_in_bfloat16, assert_scores_are, bert_tokenizer, imported, scorer_of

from cxr_align import CxrAlignError, evaluate

WEIGHTS = "model/biovil_t_image_model_proj_size_128.pt"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_its_scores_are_its_makers_in_the_environment_of_open_clip(cases):
    imported("health_multimodal.image")
    from health_multimodal.image import ImageInferenceEngine
    from health_multimodal.image.data.transforms import create_chest_xray_transform_for_inference
    from health_multimodal.image.model.model import ImageModel
    from health_multimodal.text.model import CXRBertConfig, CXRBertModel

    torch.manual_seed(0)
    images, words = ImageModel("resnet50_multi_image", 128), bert_tokenizer()
    for part in images.modules():  # as after training, so that no two layers are alike
        if isinstance(part, torch.nn.BatchNorm2d):
            part.momentum = 1
            part.weight.data.uniform_(0.2, 0.6)
    images(torch.rand(2, 3, 64, 64))
    texts = CXRBertModel(CXRBertConfig(**TEXT, initializer_range=0.3, auto_map={"AutoModel": "absent.Model"})).eval()
    for part in (texts, words):
        part.save_pretrained("model")
    torch.save(images.state_dict(), WEIGHTS)
    engine, vectors = ImageInferenceEngine(images, create_chest_xray_transform_for_inference(512, 448)), {}

    def forward(image, text):
        if image.size not in vectors:
            image.convert("L").save("image.png")
            vectors[image.size] = engine.get_projected_global_embedding(Path("image.png"))
        # Their text engine calls a method that transformers 5 lacks, so its two steps are taken here.
        tokens = words([text.rstrip("!?.")], truncation=True, max_length=96, return_tensors="pt")
        return (texts.get_projected_text_embeddings(**tokens) @ vectors[image.size]).item()

    about = evaluate("model", data_dir="set", out="out")["meta"]["models"]["model"]
    assert_scores_are(forward, within=1e-5)
    assert torch.pdist(torch.stack(list(vectors.values()))).min() > 1e-3  # so the image does count
    assert (about["kind"], about["token_limit"]) == ("biovil", 96)
    assert_runs_in_bfloat16("model")

    torch.save({name: weight for name, weight in images.state_dict().items() if "missing" not in name}, WEIGHTS)
    with pytest.raises(CxrAlignError, match="lacks 1 weight"):
        scorer_of("model")


@pytest.mark.parametrize(
    ("name", "revision"), [("biovil-t", "v1.0"), ("BioViL-T@main", "main"), ("microsoft/BiomedVLP-BioViL-T", "v1.0")]
)
def test_its_names_lead_to_its_repository(name, revision, monkeypatch):
    def download(repo, file, revision):
        raise OSError(f"no {repo} at {revision}")

    monkeypatch.setattr("cxr_align.builder.evaluation.models._loading.hf_hub_download", download)
    with pytest.raises(CxrAlignError, match=f"no microsoft/BiomedVLP-BioViL-T at {revision}. Check that"):
        scorer_of(name)
