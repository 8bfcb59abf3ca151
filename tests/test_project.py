"""The project's own files agree with each other and with the product."""

import ast
import re
import shlex

import pytest
from huggingface_hub import DatasetCard

from cxr_align import generate
from cxr_align.builder import labelers, sources
from cxr_align.builder.cli import _parser
from helpers import ROOT, examples_in, flat, published

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_readme_is_a_dataset_card():
    assert DatasetCard((ROOT / "README.md").read_text()).data.pretty_name == "CXR-Align"


READING = {"core", "files", "text"}
BELOW_JOBS = READING | {"sources", "labelers", "generation", "loading"}
JOBS = {"review", "training", "evaluation", "publishing", "demo"}
MAY_IMPORT = {
    "core": set(),
    "files": {"core"},
    "text": {"core", "files"},
    "sources": READING,
    "labelers": READING,
    "generation": READING | {"sources", "labelers"},
    "loading": READING,
    **dict.fromkeys(JOBS, BELOW_JOBS),
    "cli": BELOW_JOBS | JOBS,
}


def forbidden_imports(package):
    for file in package.glob("*/**/*.py"):
        parts = file.relative_to(package).parts
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                names = [node.module.split(".")[0]] if node.module else [alias.name for alias in node.names]
            elif isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                names = [name for name in modules if name and name.split(".")[0] == "cxr_align"]
            else:
                continue
            yield from (
                (parts[0], name) for name in names if name not in {"__version__", parts[0], *MAY_IMPORT[parts[0]]}
            )


def test_imports_point_one_way(tmp_path):
    assert list(forbidden_imports(ROOT / "builder")) == []
    (tmp_path / "loading").mkdir()
    (tmp_path / "loading/rows.py").write_text("from ..generation.audit import audit\nimport cxr_align")
    assert list(forbidden_imports(tmp_path)) == [("loading", "generation"), ("loading", "cxr_align")]


def test_no_loose_file_lies_beside_the_folders():
    names = {path.name for path in (ROOT / "builder").iterdir()} - {"__pycache__"}
    assert names == {"__init__.py", *MAY_IMPORT}


NEW_KINDS = {
    sources: """
from ..core.reports import Report, Source
COLUMNS = ("exam", "prose")
def from_own_table(table, need_images):
    return Source("new", "unknown", table.path, {}, [Report(*cells) for _, cells in table.rows(*COLUMNS)])
""",
    labelers: """
from ..core.findings import Status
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
