"""The project's own files agree with each other and with the product."""

import ast
import re
import shlex
import tomllib

import pytest
from huggingface_hub import DatasetCard

from cxr_align import generate
from cxr_align.builder import labelers, sources
from cxr_align.builder.cli import _parser
from helpers import ROOT, examples_in, flat, published

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_requirements_hold_the_packages_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    dependencies = project["dependencies"] + project["optional-dependencies"]["models"]
    assert set(dependencies) <= set((ROOT / "requirements.txt").read_text().splitlines())


def test_the_readme_is_a_dataset_card():
    assert DatasetCard((ROOT / "README.md").read_text()).data.pretty_name == "CXR-Align"


LAYERS = ["sources", "pipeline", "labelers", "loading", "generate label check urls training review", "demo"]
LAYERS += ["evaluation", "release", "cli"]


def imports_that_point_up(package):
    level = {name: number for number, names in enumerate(LAYERS, 1) for name in names.split()}
    for file in package.rglob("*.py"):
        parts = file.relative_to(package).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                for name in [node.module.split(".")[0]] if node.module else [alias.name for alias in node.names]:
                    if level.get(name, 0) > level.get(parts[0], 0):
                        yield parts[0], name


def test_imports_point_one_way(tmp_path):
    assert list(imports_that_point_up(ROOT / "builder")) == []
    (tmp_path / "cases.py").write_text("from .loading.rows import row")
    assert list(imports_that_point_up(tmp_path)) == [("cases", "loading")]


NEW_KINDS = {
    sources: """
from ..reports import Report, Source
COLUMNS = ("exam", "prose")
def from_own_table(table, need_images):
    return Source("new", "unknown", table.path, {}, [Report(*cells) for _, cells in table.rows(*COLUMNS)])
""",
    labelers: """
from ..findings import Status
NAME = "always"
class Always:
    name, inputs = NAME, {}
    def __init__(self, finding): self.labels = {finding: Status.POSITIVE}
    def __call__(self, reports): return [self.labels for _ in reports]
named = Always
""",
}


def test_a_new_source_or_labeler_is_one_file(tmp_path, monkeypatch):
    for package, code in NEW_KINDS.items():
        (folder := tmp_path / package.__name__).mkdir()
        (folder / "added.py").write_text(code)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    (tmp_path / "new.csv").write_text("exam,prose\n1,Mild cardiomegaly. Small left pleural effusion.")
    for finding in ("Cardiomegaly", "Pleural Effusion"):
        assert generate("new.csv", "set", labeler=f"always:{finding}").findings == {finding: 1}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_manual_parse(page):
    for command in re.findall(r"(?m)^(?:cxr-align|torchrun .* -m cxr_align) ([^>#\n]*)", page.read_text()):
        assert callable(_parser().parse_args(shlex.split(command)).command)


@pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/loading.md"])
def test_python_examples_run(page):
    published("cxr-align/1.0.0")
    flat("mimic-images")
    examples = examples_in(page)
    assert examples
    names = {}
    for example in examples:
        exec(example, names)
    assert "ds" in names
