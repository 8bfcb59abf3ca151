"""Models of `transformers` and their PEFT adapters: by folder, as `org/name[@revision]`, or live."""

import json
import os
from importlib import import_module
from typing import Any

import msgspec
import torch
import transformers

from ...core.errors import CxrAlignError, count, some
from ...core.extras import needing
from ...files import pooled_tower  # noqa: F401  (it registers the image tower that training offers)
from ...files.reading import read_text
from ...files.stored import parse_json
from . import Loader, Model, Settings
from ._dual_encoder import with_processor
from ._generative import generative
from ._loading import ADAPTER_CONFIG, Place, loading, place_named
from ._torch import Runner, device_named, weights_digest

_REMEDY = (
    "Name a folder that save_pretrained wrote for both the model and its processor, or a Hub model that you can "
    "reach (a gated one needs `hf auth login`). An open_clip model is named hf-hub:org/name, and one that has no "
    "processor needs a scorer of your own."
)
_LIVE_REMEDY = "Give (model, processor): a transformers model, and what AutoProcessor.from_pretrained gives for it."
_WHOLE_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
_GENERATIVE_CLASSES = ("AutoModelForImageTextToText", "AutoModelForCausalLM")  # as code of a model's own may map them


class _AdapterConfig(msgspec.Struct):
    base_model_name_or_path: str
    revision: str | None = None
    num_virtual_tokens: int | None = None
    alora_invocation_tokens: list[int] | None = None


def find_saved(name: str, settings: Settings) -> Loader:
    """All but the weights is loaded at once, so that a missing file or package is named first."""
    device, is_spread, is_trusted = device_named(settings.device), settings.device == "auto", settings.trust_remote_code
    if is_spread:
        with needing("models", "The device auto"):
            import_module("accelerate")
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise CxrAlignError("The device auto gives one process every GPU. Start it without torchrun.")
    with loading(name, _REMEDY):
        place = place_named(name, _REMEDY)
        base = _base_of(place) if place.has(ADAPTER_CONFIG) else place
        auto_class = _auto_class(name, json.loads(base.file("config.json").read_bytes()), is_trusted)
        source = place if base is place or any(map(place.has, _PROCESSOR_FILES)) else base
        auto_processor: Any = transformers.AutoProcessor
        processor = auto_processor.from_pretrained(source.name, revision=source.revision, trust_remote_code=is_trusted)
        if not _is_whole(processor):
            raise CxrAlignError(f"{name} lacks its tokenizer or its image processor. {_REMEDY}")
    # In 32 bits, most generative models don't fit a GPU.
    dtype = settings.dtype_name or ("auto" if auto_class in _GENERATIVE_CLASSES and device.type != "cpu" else "float32")

    @loading(name, _REMEDY)
    def load() -> Model:
        how = {"dtype": dtype, "device_map": "auto" if is_spread else None, "trust_remote_code": is_trusted}
        model, origin = base.model(getattr(transformers, auto_class), **how), place.origin()
        _require_kind(name, type(model))
        if base is not place:
            _adapt(model, place)
            origin |= dict(zip(("base", "base_revision"), base.origin().values(), strict=True))
        return _scorer(Runner(model if is_spread else model.to(device)), processor, origin, settings)

    return load


def find_live(model: Any, processor: Any, settings: Settings) -> Loader:
    from ._sharded import gathered  # FSDP is slow to import

    if not isinstance(model, torch.nn.Module) or not _is_whole(processor):
        raise CxrAlignError(f"Can't score a {type(model).__name__} with a {type(processor).__name__}. {_LIVE_REMEDY}")
    model = gathered(getattr(model, "_orig_mod", model), is_in_every_process=settings.distributed)
    while wrapped := dict(model.named_children()).keys() & {"module", "_orig_mod"}:  # by DDP or torch.compile
        model = getattr(model, wrapped.pop())
    if hasattr(model, "get_base_model"):  # PEFT has put the adapter's layers into it
        _require_plain_adapter("The live model", model.active_peft_config)
        model = model.get_base_model()
    _require_kind("The live model", type(model))
    name, runner = type(model).__name__, Runner(model, settings.dtype_name)
    if settings.device not in (None, "auto") and device_named(settings.device) != runner.device:
        raise CxrAlignError(f"The model is on {runner.device}, and a live model is never moved. Leave device out.")

    @loading(name, _LIVE_REMEDY)
    def load() -> Model:
        return _scorer(runner, processor, {"name": name, "revision": weights_digest(model)}, settings)

    return load


def _base_of(adapter: Place) -> Place:
    with needing("models", f"The adapter {adapter.name}"):
        import_module("peft")
    file, remedy = adapter.file(ADAPTER_CONFIG), f"Set base_model_name_or_path in its {ADAPTER_CONFIG}."
    config = parse_json(read_text(file), _AdapterConfig, file, remedy)
    _require_plain_adapter(adapter.name, config)
    name = config.base_model_name_or_path
    with loading(f"{name}, the base of {adapter.name}", remedy):
        base = place_named(name, f"It is the base of {adapter.name}. {remedy}", config.revision or "main")
        base.file("config.json").stat()
    if base.has(ADAPTER_CONFIG) or any(map(adapter.has, _WHOLE_WEIGHTS)):
        raise CxrAlignError(f"{adapter.name} or its base holds both a model and an adapter. Give each its own folder.")
    return base


def _require_plain_adapter(name: str, config: Any) -> None:
    if getattr(config, "num_virtual_tokens", None) or getattr(config, "alora_invocation_tokens", None):
        raise CxrAlignError(f"{name} has an adapter that works on the prompt. Wrap it in a scorer of your own.")


def _adapt(model: Any, adapter: Place) -> None:
    """The library only notes weights that fit nowhere, and the base would then be scored under the adapter's name."""
    report = model.load_adapter(adapter.name, adapter_kwargs={"revision": adapter.revision})
    if report is None:
        raise CxrAlignError("An adapter needs a newer transformers. Run: pip install --upgrade transformers")
    if unfit := sorted({*report.missing_keys, *report.unexpected_keys, *(key for key, *_ in report.mismatched_keys)}):
        raise CxrAlignError(
            f"The adapter {adapter.name} doesn't fit its base in {count(len(unfit), 'weight')}: {some(unfit)}. "
            "Check its base, or merge it with the versions that trained it, and name the merged model."
        )


def _auto_class(name: str, config: dict[str, Any], is_trusted: bool) -> str:
    if config.get("model_type") not in transformers.CONFIG_MAPPING:
        if "auto_map" in config and not is_trusted:
            raise CxrAlignError(
                f"The model {name} runs code of its own. Read that code, and if you trust it, "
                "pass trust_remote_code=True (--trust-remote-code)."
            )
        return next((each for each in _GENERATIVE_CLASSES if each in config.get("auto_map", ())), "AutoModel")
    kind = transformers.CONFIG_MAPPING[config["model_type"]]
    plain = transformers.MODEL_MAPPING.get(kind, None)
    if kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not _encodes(plain):  # BLIP does both
        return _GENERATIVE_CLASSES[0]
    if isinstance(plain, type):
        _require_kind(name, plain)
    return "AutoModel"


def _encodes(model: Any) -> bool:
    return hasattr(model, "get_image_features") and hasattr(model, "get_text_features")


def _require_kind(name: str, model: type) -> None:
    if not (_encodes(model) or hasattr(model, "generate")):
        raise CxrAlignError(
            f"{name} is a {model.__name__}, which doesn't encode both images and texts, nor answer questions on "
            "an image. Give a model such as SigLIP or MedGemma, or wrap this one in a scorer of your own."
        )


def _is_whole(processor: Any) -> bool:
    """Where its files are missing, the library makes up a tokenizer that knows only its special tokens."""
    tokenizer, images = (getattr(processor, part, None) for part in ("tokenizer", "image_processor"))
    return images is not None and tokenizer is not None and len(tokenizer) > len(tokenizer.all_special_ids)


def _scorer(runner: Runner, processor: Any, origin: dict[str, object], settings: Settings) -> Model:
    about = {
        **origin,
        "architecture": type(runner.model).__name__,
        "library_version": transformers.__version__,
        **runner.about,
        "preprocessing": json.loads(processor.image_processor.to_json_string()),
    }
    if _encodes(runner.model):
        return with_processor(runner, processor, about)
    return generative(runner, processor, about, settings)
