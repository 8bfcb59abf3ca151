"""Where and how a PyTorch model runs: its device, precision and mode."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch

from ...core.errors import CxrAlignError
from . import Settings

# Layers whose weights are read without a call, so that accelerate would not fetch them if they are offloaded.
_READ_DIRECTLY = ("head.attention.out_proj", "position_embedding")


class Runner:
    """Runs a model where it is, and leaves it as it was, since it may be in the middle of training."""

    def __init__(self, model: Any, dtype: str | None = None) -> None:
        self.model = model
        weight = next(weight for weight in model.parameters() if weight.is_floating_point())
        # Where accelerate has spread or offloaded a model, its hooks know the device, and a weight may have none.
        devices = (hook.execution_device for part in model.modules() for hook in _accelerates_hooks(part))
        self.device = torch.device(next(devices, weight.device))
        if self.device.type == "meta":
            raise CxrAlignError("The model's weights are on the device meta, which holds no values. Load them first.")
        self._read_directly = [part for name, part in model.named_modules() if name.endswith(_READ_DIRECTLY)]
        self._stored: torch.dtype = weight.dtype
        self.dtype: torch.dtype = getattr(torch, dtype) if dtype else self._stored
        if self.dtype not in (self._stored, torch.bfloat16, torch.float16):
            raise CxrAlignError(f"The weights are in {self._stored}, and a live model is never cast. Leave dtype out.")
        self.about = {"dtype": str(self.dtype).removeprefix("torch.")}

    def __call__(self, method: Callable[..., Any], *inputs: Any, **named: Any) -> Any:
        training = [part for part in self.model.modules() if part.training]
        cast = nullcontext() if self.dtype == self._stored else torch.autocast(self.device.type, self.dtype)
        try:
            for part in training:  # not eval() and train(), which would thaw the parts that the user froze
                part.training = False
            # What a model caches in inference_mode can't be trained with later.
            with torch.no_grad(), cast, ExitStack() as fetched:
                for part in self._read_directly:
                    fetched.enter_context(_with_weights(part))
                return method(*map(self._moved, inputs), **{name: self._moved(each) for name, each in named.items()})
        except torch.OutOfMemoryError:
            raise CxrAlignError(
                "The device ran out of memory. Give a smaller batch_size (--batch-size), the dtype bfloat16, or the "
                "device auto."
            ) from None
        finally:
            for part in training:
                part.training = True

    def _moved(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        return value.to(self.device, self._stored if value.is_floating_point() else value.dtype)


def device_named(name: str | None) -> torch.device:
    """By default this process's GPU, if there is one."""
    if name in (None, "auto", "cuda") and torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    if name in (None, "auto"):
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError):
        raise CxrAlignError(f"PyTorch can't use the device {name!r} here. Leave it out, or name cpu.") from None


def placed(model: torch.nn.Module, settings: Settings) -> Runner:
    """For a model of our own making, which may be moved and cast."""
    return Runner(model.to(device_named(settings.device), getattr(torch, settings.dtype_name or "float32")))


def scale_and_bias(model: torch.nn.Module) -> tuple[float, float]:
    """What turns a cosine into the model's own logit."""
    with _with_weights(model):
        scale, bias = (getattr(model, name, None) for name in ("logit_scale", "logit_bias"))
        return 1.0 if scale is None else scale.float().exp().item(), 0.0 if bias is None else bias.item()


def weights_digest(model: torch.nn.Module) -> str:
    """The revision of a model that has no commit or file to name."""
    digest = hashlib.sha256()
    for part in model.modules():  # a live model's adapters can be switched or scaled with no change of a weight
        if isinstance(is_off := getattr(part, "disable_adapters", None), bool):
            digest.update(repr([is_off, part.active_adapters, getattr(part, "scaling", None)]).encode())
    for name, tensor in sorted(model.state_dict().items()):
        digest.update(name.encode())
        if isinstance(tensor, torch.Tensor):
            if tensor.is_meta:
                with _with_weights(part := model.get_submodule(name.rpartition(".")[0])):
                    tensor = getattr(part, name.rpartition(".")[2]).detach()
            digest.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return f"sha256:{digest.hexdigest()}"


def _accelerates_hooks(part: torch.nn.Module) -> list[Any]:
    hook = getattr(part, "_hf_hook", None)
    return [own for own in getattr(hook, "hooks", [hook]) if getattr(own, "execution_device", None) is not None]


@contextmanager
def _with_weights(part: torch.nn.Module) -> Iterator[None]:
    """Fetches a layer's own weights for a while, if they are offloaded."""
    with ExitStack() as fetched:
        for hook in _accelerates_hooks(part):
            if getattr(hook, "offload", False):
                hook.pre_forward(part)
                fetched.callback(hook.post_forward, part, None)
        yield
