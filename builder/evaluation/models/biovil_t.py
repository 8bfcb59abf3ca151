"""BioViL-T: as `biovil-t`, by its Hub name, or in a folder that holds a copy of its repository."""

from pathlib import Path

from ...core.extras import needing
from . import Loader, Model, Settings
from ._loading import loading, place_named, quiet_transformers

_SHORT, _REPO = "biovil-t", "microsoft/BiomedVLP-BioViL-T"
_REVISION = "v1.0"  # the one that its makers' package takes
_IMAGE_WEIGHTS = "biovil_t_image_model_proj_size_128.pt"
_REMEDY = f"Check that you can reach {_REPO} on the Hub, or name a folder with all its files."


def claims(name: str) -> bool:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return (folder / _IMAGE_WEIGHTS).is_file()
    return name.partition("@")[0].lower() in (_SHORT, _REPO.lower())


def find(name: str, settings: Settings) -> Loader:
    with needing("models", f"The model {name}"):
        from ._biovil_t_encoder import BioVilT
        from ._torch import device_named, dtype_named
    device = device_named(settings.device)
    with loading(name, _REMEDY):
        is_folder = Path(name).expanduser().is_dir()
        place = place_named(name if is_folder else f"{_REPO}@{name.partition('@')[2]}", _REMEDY, _REVISION)
        origin = place.origin(_IMAGE_WEIGHTS)

    def load() -> Model:
        with loading(name, _REMEDY), quiet_transformers():
            return BioVilT(place, place.file(_IMAGE_WEIGHTS), origin, device, dtype_named(settings.dtype_name))

    return load
