"""The package as pip installs it, from a copy of the checkout. Nothing is downloaded."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from helpers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture
def checkout(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    for name in ("builder", ".packaging"):
        shutil.copytree(ROOT / name, tmp_path / "checkout" / name, symlinks=True, ignore=ignored)
    for name in ("cxr_align.py", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "checkout")
    return tmp_path / "checkout"


def built(kind, folder):
    (file,) = kind(str(folder)).build(directory="dist", versions=["standard"])
    return file


def test_requirements_hold_the_packages_dependencies():
    extras = PROJECT["optional-dependencies"]
    dependencies = PROJECT["dependencies"] + extras["models"] + extras["dicom"]
    assert set(dependencies) <= set((ROOT / "requirements.txt").read_text().splitlines())


def test_the_datasets_that_loses_cases_is_excluded():
    (allowed,) = (each.specifier for each in map(Requirement, PROJECT["dependencies"]) if each.name == "datasets")
    assert list(allowed.filter(["3.6.0", "4.8.5", "5.0.0", "5.0.1", "5.2.0"])) == ["3.6.0", "4.8.5", "5.2.0"]


def test_a_wheel_made_from_the_source_archive_holds_every_file_inside_cxr_align(checkout):
    with tarfile.open(built(SdistBuilder, checkout)) as archive:
        archive.extractall("unpacked", filter="data")
    with zipfile.ZipFile(built(WheelBuilder, next(Path("unpacked").iterdir()).resolve())) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = {file.relative_to(checkout).as_posix() for file in (checkout / "builder").rglob("*") if file.is_file()}
    assert shipped == {f"cxr_align/{name}" for name in {*files, "__init__.py", "__main__.py", "py.typed"}}


def printed_by(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.slow
def test_an_edit_shows_at_once_in_an_editable_install(checkout, tmp_path):
    venv.create("env", symlinks=os.name != "nt")
    folders = sysconfig.get_paths("venv", {"base": tmp_path / "env"})
    python, command = Path(folders["scripts"], "python"), Path(folders["scripts"], "cxr-align")
    # Sorted after the install's own path file, this lends the dependencies without hiding the install.
    lent = [folder for folder in sys.path if Path(folder).name in ("site-packages", "dist-packages")]
    Path(folders["purelib"], "zz-dependencies.pth").write_text("\n".join(lent))
    printed_by(python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "-e", checkout)

    with (checkout / "builder/__init__.py").open("a") as file:
        file.write('__version__ = "9.9.9"\n')
    with (checkout / "cxr_align.py").open("a") as file:
        file.write('CxrAlign.DEFAULT_CONFIG_NAME = "omitted"\n')
    Path("builder.py").write_text('raise SystemExit("a builder.py of the user was imported")')

    assert printed_by(command, "--version") == "cxr-align 9.9.9"
    assert printed_by(python, "-m", "cxr_align", "--version") == "cxr-align 9.9.9"
    load = "import cxr_align, datasets; print(datasets.load_dataset('cxr_align', split='all').config_name)"
    assert printed_by(python, "-c", load) == "omitted"
