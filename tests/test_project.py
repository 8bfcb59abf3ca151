"""The project's own files agree with each other and with the product."""

import os
import re
import runpy
import shlex
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from huggingface_hub import DatasetCard
from markdown_it import MarkdownIt

import cxr_align
from cxr_align import generate
from cxr_align.builder import labelers, sources
from cxr_align.builder.cli import _parser
from helpers import ROOT, examples_in, flat, published, python

PAGES = [ROOT / "README.md", *(page for name in ("docs", "examples") for page in sorted((ROOT / name).rglob("*.md")))]
TEST_PATH = os.pathsep.join([str(ROOT), str(ROOT / "tests")])


def test_the_readme_is_a_dataset_card():
    assert DatasetCard((ROOT / "README.md").read_text()).data.pretty_name == "CXR-Align"


NEW_KINDS = {
    sources: """
from ..core.reports import Report
from .kind import AsTable, Found, Kind
def read(table, request):
    return Found([Report(*cells) for _, cells in table.rows("exam", "prose")])
KIND = Kind("new", "a new collection", "unknown", table=AsTable(("exam", "prose"), read))
""",
    labelers: """
from ..core.findings import Label
NAME = "always"
class Always:
    name, inputs = NAME, {}
    def __init__(self, finding): self.labels = {finding: Label.POSITIVE}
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
        assert generate("new.csv", finding, labeler=f"always:{finding}").findings == {finding: 1}


@cache
def rendered(page):
    return BeautifulSoup(MarkdownIt().enable("table").render(page.read_text(encoding="utf-8")), "html.parser")


def anchors(page):
    """As GitHub makes them: a heading's words, with a number from its second use on."""
    soup, uses = rendered(page), Counter()
    for heading in soup.select("h1, h2, h3, h4, h5, h6"):
        slug = re.sub(r"[^\w -]", "", heading.get_text().lower()).replace(" ", "-")
        yield f"{slug}-{uses[slug]}" if uses[slug] else slug
        uses[slug] += 1
    yield from (tag.get("id") or tag["name"] for tag in soup.select("[id], a[name]"))


def broken_links(page):
    for tag in rendered(page).select("a[href], img[src]"):
        link = tag.get("href", tag.get("src"))
        parts = urlsplit(unquote(link))
        if parts.scheme:
            continue
        target = page.parent / parts.path if parts.path else page
        if not target.exists() or (parts.fragment and target.suffix == ".md" and parts.fragment not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_picture_or_anchor_is_found(tmp_path):
    (tmp_path / "b.md").write_text("# The `cache`, again\n## Twice\n## Twice\n```\n# comment\n```")
    (tmp_path / "a.md").write_text(
        "# Top\n[a](#top) [b](b.md#the-cache-again 'title') [c](b.md#twice-1) [d](https://example.org) `[e](code)`\n"
        "[f](gone.md) [g](#gone) [h](b.md#comment) ![i](gone.png) <img src='lost.png'> [j][k]\n\n[k]: b.md#twice-2"
    )
    expected = ["gone.md", "#gone", "b.md#comment", "gone.png", "lost.png", "b.md#twice-2"]
    assert list(broken_links(tmp_path / "a.md")) == expected


def test_the_readme_leads_to_every_page():
    linked = {ROOT / tag["href"] for tag in rendered(ROOT / "README.md").select("table a")}
    assert set((ROOT / "docs").glob("*.md")) - linked == set()


def missing_files(page):
    """Of the project's own, which a page names as code: from the top, or from builder/."""
    for code in rendered(page).select(":not(pre) > code"):
        if re.fullmatch(r"[\w.-]+/[\w./-]*", name := code.get_text()):
            homes = [home for home in (ROOT, ROOT / "builder") if (home / name.split("/")[0]).is_dir()]
            if homes and not name.startswith("..") and not any((home / name).exists() for home in homes):
                yield name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    assert list(missing_files(page)) == []


def test_a_file_that_has_moved_is_found(tmp_path):
    (tmp_path / "a.md").write_text("`core/errors.py` `core/gone.py` `tests/gone/` `tests/` `my-set/excluded.csv`")
    assert list(missing_files(tmp_path / "a.md")) == ["core/gone.py", "tests/gone/"]


@pytest.fixture(scope="module")
def api_page():
    return runpy.run_path(str(ROOT / ".ci/api_page.py"))["page"]


def test_the_reference_page_is_current(api_page):
    is_current = (ROOT / "docs/api.md").read_text(encoding="utf-8") == api_page()
    assert is_current, "docs/api.md is stale. Run: python .ci/api_page.py > docs/api.md"


def test_a_new_public_call_reaches_the_reference_page_and_needs_a_docstring(api_page, monkeypatch):
    def added(text: str, *, seed: int = 0) -> None:
        """Do a new thing.

        Args:
            seed: Which of
                its ways.
        """

    monkeypatch.setattr(cxr_align, "added", added, raising=False)
    monkeypatch.setattr(cxr_align, "__all__", [*cxr_align.__all__, "added"])
    assert "cxr_align.added(text, *, seed=0)\n```\n\nDo a new thing.\n\n- `seed`: Which of its ways.\n" in api_page()
    added.__doc__ = None
    with pytest.raises(SystemExit, match="need a docstring: added"):
        api_page()


@pytest.mark.slow
def test_no_skips_fails_a_skipped_test_and_a_skipped_file(tmp_path):
    (tmp_path / "test_file.py").write_text("import pytest\npytest.importorskip('no_such_package')")
    (tmp_path / "test_one.py").write_text("import pytest\ndef test_it(): pytest.skip('needs a program')")
    result = python("-m", "pytest", "-p", "conftest", "--no-skips", "--continue-on-collection-errors", path=TEST_PATH)
    assert "1 failed, 1 error" in result.stdout and "needs a program" in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_manual_parse(page):
    for command in re.findall(r"(?m)^(?:cxr-align|torchrun .* -m cxr_align) ([^>#\n]*)", page.read_text()):
        assert callable(_parser().parse_args(shlex.split(command)).command)


@pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")
def test_the_readmes_python_examples_run():
    published("cxr-align/1.0.0")
    flat("mimic-images")
    examples = examples_in("README.md")
    assert examples
    names = {}
    for example in examples:
        exec(example, names)
    assert "ds" in names
