"""The lines that we give users, run as they stand: those of docs/nih.md, and each card's in its own environment."""

# ruff: noqa: F811  (the fixture `hub` is imported)

import json
import re
import shutil
import subprocess
import tarfile
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from test_journeys import blocks, follow, succeeded

import cxr_align
from helpers import ROOT, python
from hub_user import hub  # noqa: F401
from release_helpers import FULL, clinic

pytestmark = pytest.mark.slow


def download_from_nih(sample):
    """As NIH gives them, with a part of the images."""
    shutil.copy(sample / "Data_Entry_sample.csv", "Data_Entry_2017_v2020.csv")
    images = sorted((sample / "images").iterdir())
    names = {split: [] for split in ("train_val", "test")}
    for image in images:
        names["test" if int(image.name[:8]) // 5 % 4 else "train_val"].append(f"{image.stem}.png\n")
    for split, own in names.items():
        Path(f"{split}_list.txt").write_text("".join(own))
    with tarfile.open("images_001.tar.gz", "w:gz") as archive:
        for image in images[::9]:
            archive.add(image, f"images/{image.stem}.png")


def test_from_nih_to_a_public_release_that_a_colleague_scores(hub, shared):
    def command(*words):
        if "their-results" in words:  # a colleague has no account, and none of the files
            hub.user.token = ""
            shutil.rmtree("images"), shutil.rmtree("nih-set")
        return succeeded(*hub.user.cli(*("release_helpers:Fingerprint" if "siglip-" in w else w for w in words)))

    def tar(*words):
        subprocess.run(["tar", *words], check=True)

    download_from_nih(shared / "data/nih")
    printed = follow("docs/nih.md", {"cxr-align": command, "tar": tar, "hf": lambda *_: None})
    ours, theirs = (json.loads(Path(name, "results.json").read_text()) for name in ("results", "their-results"))
    assert theirs.pop("meta")["release"] == "my-org/nih-negation@v1.0.0" and ours.pop("meta")["cases"] > 20
    assert ours == theirs and ours["flip"] and "LICENSE" not in printed
    repo = hub.repos["my-org/nih-negation"]
    for page in (repo.files("v1.0.0")["README.md"].decode(), Path("their-results/report.html").read_text()):
        assert "NIH Clinical Center" in page and "wang2017chestxray8" in page and "labels" in page
    hub.user.call(exec, *blocks("docs/nih.md", "python"), {})
    assert not repo.private


def environment(requirements):
    """A folder with links to these installed packages and all that they require, and to nothing else."""
    site, queue, seen = Path("site").resolve(), [(Requirement(each), {""}) for each in requirements], set()
    site.mkdir(exist_ok=True)
    for wanted, extras in queue:
        is_needed = not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in extras)
        if is_needed and (key := (wanted.name, *wanted.extras)) not in seen:
            seen.add(key)
            package = metadata.distribution(wanted.name)
            queue += [(Requirement(each), {"", *wanted.extras}) for each in package.requires or ()]
            for top in {file.parts[0] for file in package.files} - {"..", *(path.name for path in site.iterdir())}:
                (site / top).symlink_to(package.locate_file(top))
    return site


@pytest.mark.parametrize("kind", ["full", "export", "manifest"])
def test_a_cards_lines_run_with_only_the_packages_that_it_names(hub, kind):
    clinic(count=2, split="test")
    if kind == "export":
        card = (cxr_align.export("set", "path/to/this/folder", configs="negation").folder / "README.md").read_text()
    else:
        hub.user.publish(**(FULL | {"configs": "negation"} if kind == "full" else {}))
        card = hub.repos["org/name"].files()["README.md"].decode()
    code = "".join(re.findall(r"(?s)```python\n(.*?)```", card)).replace('"SET"', '"set"').replace('"IMAGES"', '"set"')
    code = f"import datasets\ndatasets.config.USE_PARQUET_EXPORT = False\n{code}print(ds['test'][0]['image'].size)"
    if kind == "manifest":
        assert "It needs the package `cxr-align`" in card
        path = f"{environment(tomllib.loads((ROOT / 'pyproject.toml').read_text())['project']['dependencies'])}:{ROOT}"
    else:
        path = environment(re.search(r"(?m)^pip install (.*)", card)[1].split())
    settings = hub.user.environment | {"HF_HOME": str(Path("hf").resolve()), "HF_TOKEN": hub.user.token}
    run = python("-S", "-c", code, path=path, **settings)
    assert run.stdout.strip() == "(40, 48)", run.stderr
    if kind == "export":  # the check can fail
        shutil.rmtree(path)
        assert "Pillow" in python("-S", "-c", code, path=environment(["datasets"]), **settings).stderr
