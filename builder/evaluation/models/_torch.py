"""What the kinds of model that run on PyTorch share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ...core.errors import CxrAlignError


def device_named(name: str | None) -> torch.device:
    """By default this process's GPU, if there is one."""
    if name in (None, "cuda") and torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    if name is None:
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError):
        raise CxrAlignError(f"PyTorch can't use the device {name!r} here. Leave it out, or name cpu.") from None


def scale_and_bias(model: torch.nn.Module) -> tuple[float, float]:
    """What turns a cosine into the model's own logit."""
    scale, bias = (getattr(model, name, None) for name in ("logit_scale", "logit_bias"))
    return 1.0 if scale is None else scale.exp().item(), 0.0 if bias is None else bias.item()


@contextmanager
def inference() -> Iterator[None]:
    try:
        with torch.inference_mode():
            yield
    except torch.OutOfMemoryError:
        raise CxrAlignError("The device ran out of memory. Give a smaller batch_size (--batch-size).") from None


@contextmanager
def loading(name: str, remedy: str) -> Iterator[None]:
    """The libraries raise errors of every type for a name or a folder that is wrong."""
    try:
        yield
    except CxrAlignError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise CxrAlignError(f"Can't load the model {name}: {cause}. {remedy}") from error
