"""BioViL-T: as `biovil-t`, by its Hub name, or in a folder that holds a copy of its repository."""

from pathlib import Path

from . import Loader, Settings
from ._loading import loading, place_named, require_torch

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
    require_torch(name, settings.device)
    from ._biovil_t_networks import biovil_t

    with loading(name, _REMEDY):
        is_folder = Path(name).expanduser().is_dir()
        place = place_named(name if is_folder else f"{_REPO}@{name.partition('@')[2]}", _REMEDY, _REVISION)
        place.file("config.json").stat()
    return loading(name, _REMEDY)(lambda: biovil_t(place, _IMAGE_WEIGHTS, settings))
