"""Models of `transformers`, which encode or generate: by folder, as `org/name[@revision]`, or live."""

import json
from typing import TYPE_CHECKING, Any

from ...core.errors import CxrAlignError
from ...core.extras import needing
from . import Loader, Model, Settings
from ._loading import loading, place_named, quiet_transformers, require_weights

if TYPE_CHECKING:
    from ._torch import Runner

_REMEDY = (
    "Name a folder that save_pretrained wrote for both the model and its processor, or a Hub model that you can "
    "reach (a gated one needs `hf auth login`). An open_clip model is named hf-hub:org/name, and one that has no "
    "processor needs a scorer of your own."
)
_LIVE_REMEDY = "Give (model, processor): a transformers model, and what AutoProcessor.from_pretrained gives for it."
_GENERATIVE_CLASSES = ("AutoModelForImageTextToText", "AutoModelForCausalLM")  # as code of a model's own may map them


def find(name: str, settings: Settings) -> Loader:
    with needing("models", f"The model {name}"):
        import transformers

        from ._torch import Runner, device_named, dtype_named
    device = device_named(settings.device)
    with loading(name, _REMEDY):
        place = place_named(name, _REMEDY)
        config = json.loads(place.file("config.json").read_bytes())
        is_built_in = config.get("model_type") in transformers.CONFIG_MAPPING
        if "auto_map" in config and not is_built_in and not settings.trust_remote_code:
            raise CxrAlignError(
                f"The model {name} runs code of its own. Read that code, and if you trust it, "
                "pass trust_remote_code=True (--trust-remote-code)."
            )

    def load() -> Model:
        with loading(name, _REMEDY), quiet_transformers():
            how = {"revision": place.revision or "main", "trust_remote_code": settings.trust_remote_code}
            auto_class = _auto_class(config, is_built_in)
            # In 32 bits, most generative models don't fit a GPU.
            as_saved = auto_class in _GENERATIVE_CLASSES and not settings.dtype_name and device.type != "cpu"
            model, report = getattr(transformers, auto_class).from_pretrained(
                place.name,
                dtype="auto" if as_saved else dtype_named(settings.dtype_name),
                output_loading_info=True,
                **how,
            )
            _require_kind(name, model)
            require_weights(name, list(report["missing_keys"]))
            processor = transformers.AutoProcessor.from_pretrained(place.name, **how)  # type: ignore[no-untyped-call]
            if not _is_whole(processor):
                raise CxrAlignError(f"{name} lacks its tokenizer or its image processor. {_REMEDY}")
            return _scorer(Runner(model.to(device)), processor, place.origin(), settings)

    return load


def find_live(model: Any, processor: Any, settings: Settings) -> Loader:
    import torch

    from ._torch import Runner, device_named, weights_digest

    if not isinstance(model, torch.nn.Module) or not _is_whole(processor):
        raise CxrAlignError(f"Can't score a {type(model).__name__} with a {type(processor).__name__}. {_LIVE_REMEDY}")
    while wrapped := dict(model.named_children()).keys() & {"module", "_orig_mod"}:  # by DDP or torch.compile
        model = getattr(model, wrapped.pop())
    name = type(model).__name__
    _require_kind("The live model", model)
    runner = Runner(model, settings.dtype_name)
    if settings.device and device_named(settings.device) != runner.device:
        raise CxrAlignError(f"The model is on {runner.device}, and a live model is never moved. Leave device out.")

    def load() -> Model:
        with loading(name, _LIVE_REMEDY), quiet_transformers():
            return _scorer(runner, processor, {"name": name, "revision": weights_digest(model.state_dict())}, settings)

    return load


def _auto_class(config: dict[str, Any], is_built_in: bool) -> str:
    import transformers

    if not is_built_in:
        return next((name for name in _GENERATIVE_CLASSES if name in config.get("auto_map", ())), "AutoModel")
    kind = transformers.CONFIG_MAPPING[config["model_type"]]
    encodes = _encodes(transformers.MODEL_MAPPING.get(kind, None))  # BLIP does both
    is_generative = kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not encodes
    return _GENERATIVE_CLASSES[0] if is_generative else "AutoModel"


def _encodes(model: Any) -> bool:
    return hasattr(model, "get_image_features") and hasattr(model, "get_text_features")


def _require_kind(name: str, model: Any) -> None:
    if not (_encodes(model) or hasattr(model, "generate")):
        raise CxrAlignError(
            f"{name} is a {type(model).__name__}, which doesn't encode both images and texts, nor answer questions on "
            "an image. Give a model such as SigLIP or MedGemma, or wrap this one in a scorer of your own."
        )


def _is_whole(processor: Any) -> bool:
    """Where its files are missing, the library makes up a tokenizer that knows only its special tokens."""
    tokenizer, images = (getattr(processor, part, None) for part in ("tokenizer", "image_processor"))
    return images is not None and tokenizer is not None and len(tokenizer) > len(tokenizer.all_special_ids)


def _scorer(runner: "Runner", processor: Any, origin: dict[str, object], settings: Settings) -> Model:
    import transformers

    from ._dual_encoder import DualEncoder
    from ._generative import Generative

    about = {
        **origin,
        "architecture": type(runner.model).__name__,
        "library_version": transformers.__version__,
        **runner.about,
        "preprocessing": json.loads(processor.image_processor.to_json_string()),
    }
    if _encodes(runner.model):
        return DualEncoder(runner, processor, about)
    return Generative(runner, processor, about, settings.batch_size)
