"""The tree is laid out as docs/CONTRIBUTING.md says, and imports point one way."""

import ast
import re
import shutil
import subprocess

import pytest

from helpers import ROOT, lacking

TOP_FILES = {"cxr_align.py", "README.md", "dataset_infos.json", "requirements.txt", "pyproject.toml", "LICENSE"}
TOP_FILES |= {"CHANGELOG.md"}
TOP_FOLDERS = {"builder", "tests", "docs", "examples", "benchmarks"}
READING = {"core", "files", "text"}
BELOW_JOBS = READING | {"sources", "labelers", "generation", "loading"}
JOBS = {"checking", "review", "training", "evaluation", "publishing", "demo"}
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
CONTRIBUTING = (ROOT / "docs/CONTRIBUTING.md").read_text(encoding="utf-8")


def folders_imported(file, depth):
    """By a file `depth` levels below builder/. Any way to our code but a relative import within it counts as `..`."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        modules = [node.module] if getattr(node, "module", None) else [alias.name for alias in node.names]
        names = {module.split(".")[0] for module in modules}
        level = getattr(node, "level", 0)
        if level == depth:
            yield from names - {"__version__"}
        elif level > depth or (level == 0 and names & {"cxr_align", "builder"}):
            yield ".."


def layout_faults(package):
    for file in sorted(package.rglob("*")):
        parts = file.relative_to(package).parts
        name, folder = "/".join(parts), parts[0]
        if file.is_dir() or "__pycache__" in parts or file.name.startswith("."):
            continue
        if folder not in {*MAY_IMPORT, "__init__.py"}:
            yield f"{name} lies outside the known folders"
        elif file.suffix == ".py":
            for other in sorted(set(folders_imported(file, len(parts))) - {folder, *MAY_IMPORT.get(folder, ())}):
                yield f"{name} imports {other}"


def test_imports_point_one_way_and_no_loose_file_lies_in_builder():
    faults = list(layout_faults(ROOT / "builder"))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("name", "code", "fault"),
    [
        ("loading/rows.py", "from ..generation.audit import audit", "imports generation"),
        ("loading/rows.py", "from .. import __version__, core, demo", "imports demo"),
        ("review/page.py", "def late():\n    from ..evaluation import run", "imports evaluation"),
        ("sources/table.py", "from ..labelers import rules", "imports labelers"),
        ("files/tables/__init__.py", "from ...text import label\nfrom ..text import own", "imports text"),
        ("__init__.py", "from .cli import main", "imports cli"),
        ("demo/picture.py", "import os, cxr_align", "imports .."),
        ("core/cases.py", "from builder.files import sets", "imports .."),
        ("core/cases.py", "from ...builder.files import sets", "imports .."),
        ("utils.py", "", "lies outside the known folders"),
        ("words.toml", "", "lies outside the known folders"),
        ("common/words.py", "", "lies outside the known folders"),
    ],
)
def test_a_planted_fault_is_found(tmp_path, name, code, fault):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(code)
    assert list(layout_faults(tmp_path)) == [f"{name} {fault}"]


def test_the_top_level_holds_nothing_else():
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        lacking("git, and a clone")
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]
    assert {name.split("/")[0] for name in tracked if not name.startswith(".")} == TOP_FILES | TOP_FOLDERS


def test_contributing_names_each_folder():
    folders = {file.parent.name for file in ROOT.glob("builder/*/__init__.py")}
    assert folders == set(MAY_IMPORT)
    first_cells = " ".join(re.findall(r"(?m)^\| ([^|]*) \|", CONTRIBUTING))
    assert [name for name in sorted(folders | TOP_FOLDERS) if f"`{name}/`" not in first_cells] == []


def test_the_files_that_contributing_names_exist():
    paths = re.findall(r"`([\w./]*/(?:[\w.-]+)?)`", CONTRIBUTING)
    ours = [path for path in paths if not path.startswith("..")]
    assert [path for path in ours if not ((ROOT / path).exists() or (ROOT / "builder" / path).exists())] == []
