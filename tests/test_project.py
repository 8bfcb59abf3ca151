"""The project's own files agree with each other and with the product."""

import re
import tomllib

import pytest
from huggingface_hub import DatasetCard

from helpers import ROOT, flat, published


def test_requirements_hold_the_packages_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    dependencies = project["dependencies"] + project["optional-dependencies"]["models"]
    assert set(dependencies) <= set((ROOT / "requirements.txt").read_text().splitlines())


def test_the_readme_is_a_dataset_card():
    assert DatasetCard((ROOT / "README.md").read_text()).data.pretty_name == "CXR-Align"


@pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/loading.md"])
def test_python_examples_run(page):
    published("cxr-align/1.0.0")
    flat("mimic-images")
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text())
    assert examples
    names = {}
    for example in examples:
        exec(example, names)
    assert "ds" in names
