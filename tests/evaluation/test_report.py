"""report.html in Chromium, on a phone and on paper; its LaTeX in pdflatex; and the manual's examples."""

import base64
import html
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from evaluation_helpers import Blind, Constant, Encoder, Oracle, made_up_set

import cxr_align
from cxr_align import CxrAlignError, evaluate
from helpers import examples_in, lacking, write_image, write_set

MARKUP = '</pre></svg><b id="planted">{{ 7 * 7 }} & 5%_</b>'
LONG = "hf-hub:microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224"
TYPESET = "Ours (\u03bb=0.5) \u2013 “large”"
SOME_TASKS = ["flip", "pairs", "original_vs_negation"]


class DeafToAbsent(Oracle):
    def rule(self, number, text):
        return super().rule(number, text.replace("absent", "present"))


def written(*names, count=40, **arguments):
    """The results of an oracle and some encoders, in out/."""
    scorers = {"oracle": Oracle(made_up_set("set", count))} | {name: Encoder(seed) for seed, name in enumerate(names)}
    return evaluate(scorers, data_dir="set", out="out", **arguments)


def source():
    return Path("out/report.html").read_text(encoding="utf-8")


def program(name, *arguments):
    if not shutil.which(name):
        lacking(f"{name} on PATH")
    return subprocess.run([name, *arguments], capture_output=True, text=True, errors="replace", check=True).stdout


@pytest.fixture
def opened(window):
    """Opens out/report.html."""
    page = window.new_page()
    return lambda: page.goto(Path("out/report.html").resolve().as_uri()) and page


def boxes(page, selector):
    return page.locator(selector).evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


@pytest.mark.slow
def test_the_first_screen_has_the_answer_the_index_and_which_wordings_flip(opened):
    results = evaluate(DeafToAbsent(made_up_set("set")), data_dir="set", out="out")
    page, flip = opened(), results["flip"]["model"]
    assert page.locator("h2").all_inner_texts()[:2] == ["Partly", "Each finding, in each wording"]
    assert page.locator(".verdict p").inner_text() == results["verdicts"]["model"]["sentence"]
    shown = re.findall(r"\d\.\d\d", page.locator(".index").inner_text())
    assert list(map(float, shown)) == pytest.approx([flip["index"]["value"], *flip["index"]["ci95"]], abs=0.006)
    assert page.locator(".patients b").inner_text() == "40"
    for width, height in ((1366, 650), (390, 800)):
        page.set_viewport_size({"width": width, "height": height})
        assert boxes(page, ".verdict svg")[0]["bottom"] <= height

    bars = dict(zip(page.locator(".verdict .label").all_text_contents(), boxes(page, ".verdict .bar"), strict=True))
    middle = bars["“There is X.”"]["left"]
    assert [label for label, bar in bars.items() if bar["right"] > middle + 20] == ["“There is X.”", "“absent”"]
    assert page.locator(".verdict .mark", has_text="absent").locator(".figure").text_content() == "no flip (100%)"
    columns = page.locator(".grid thead th").all_inner_texts()[1:]
    for finding in ("Pleural Effusion", "Pneumothorax"):
        cells = page.locator(".grid tr", has_text=finding).locator("td").all_inner_texts()
        assert [column for column, cell in zip(columns, cells, strict=True) if "✓" not in cell] == [
            "sees it",
            "“absent”",
        ]

    assert page.locator("img, script").count() == 0
    for file in Path("out").iterdir():
        assert not re.search(rb"(?i)scoliosis|small left|data:image/(png|jpeg)", file.read_bytes())


@pytest.mark.slow
def test_six_models_are_named_on_their_rows_and_fit_a_phone_and_a4(opened):
    names = ["oracle", LONG, TYPESET, "fourth", "fifth", "sixth"]
    written(*names[1:], worst=1, tasks=SOME_TASKS)
    page = opened()
    assert page.locator("#overview tbody th").all_inner_texts() == names
    labels = page.locator("#pairs svg .label").all_text_contents()
    assert [label.replace(" ", "") for label in labels] == [name.replace(" ", "") for name in names]
    assert page.locator(".grid").nth(3).locator(".faint").count() == 2  # a guesser gets no marks

    page.pdf(path="page.pdf", format="A4")
    sheets = [" ".join(sheet.split()) for sheet in program("pdftotext", "-raw", "page.pdf", "-").split("\f")]
    for start, end in (("Which X-ray does", "% of the time, with"), ("0 25 50 75 100", "Dashed: guessing")):
        assert [sheet.count(start) for sheet in sheets] == [sheet.count(end) for sheet in sheets]
    for chart in page.locator("section > .panels svg").all():
        marks = [*chart.locator(".figure").all_text_contents(), "Dashed: guessing"]
        assert any(re.search(".*".join(map(re.escape, marks)), sheet) for sheet in sheets)
    rows = page.locator("section > table:not(.grid) tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('td')].map(cell => cell.innerText).join(' '))"
    )
    assert len(rows) > 30 and all(any(" ".join(row.split()) in sheet for sheet in sheets) for row in rows)

    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert all(box["height"] >= 12 and box["left"] >= 15 and box["right"] <= 375 for box in boxes(page, "svg text"))
    assert min(box["width"] for box in boxes(page, "td")) > 45


@pytest.mark.slow
def test_ties_are_named_beside_the_figure_and_no_finding_is_the_weakest(opened):
    made_up_set("set")
    evaluate(Constant(), data_dir="set", out="out")
    page = opened()
    assert set(page.locator(".verdict .figure").all_text_contents()) == {"all tie (50%)"}
    assert page.locator(".index b").inner_text() == "n/a" and page.locator(".weakest").count() == 0
    for section, figure in (("flip", "50.0"), ("pairs", "0.0"), ("blind", "0.0")):
        assert re.fullmatch(f"(?s){figure}.*all tie", page.locator(f"#{section} > table td").first.inner_text().strip())
    assert page.locator("#pairs svg .label").first.text_content() == "model (all tie)"


def test_a_run_without_flip_says_so_and_worst_cases_outlast_another_model():
    written(tasks=["pairs", "original_vs_negation"], worst=2)
    assert (
        "The task flip, which the answer comes from, was not run" in source()
        and "too small" not in source().split("<h2>")[0]
    )
    evaluate(Blind(), name="added", data_dir="set", out="out", tasks=["pairs"])
    assert "<h3>oracle: original vs negation</h3>" in source() and source().count('class="case"') == 2


def test_texts_from_labels_are_called_so_with_their_terms_citation_and_groups():
    rows = ["Image Index,Finding Labels,Patient ID,View Position,Patient Gender"]
    for number in range(24):
        name = write_image(f"images/{number:08}_000.png", grey=number).name
        rows.append(f"{name},{('Effusion', 'Cardiomegaly')[number % 2]},{number},PA,{'FM'[number // 12]}")
    Path("labels.csv").write_text("\n".join(rows))
    cxr_align.generate("labels.csv", "set", keep_columns=["Patient Gender"])
    evaluate(Encoder(), data_dir="set", image_dir="images", out="out", tasks=["flip"], by=["Patient Gender"])
    top, rest = source().split('<div class="verdict', 1)
    assert "written from its image labels" in top
    assert all(
        words in rest.split("The tables in LaTeX")[0] for words in ("NIH Clinical", "@inproc", "F (12 patients)")
    )


@pytest.mark.slow
def test_the_latex_can_be_pasted_into_a_paper_whatever_the_models_are_called():
    written(
        LONG,
        "[1] a*b " + "W" * 20,
        r"*\end{tabular} $&#^_~%|<>",
        "Müller--Dvořák 胸 þ << y >>",
        TYPESET,
        tasks=SOME_TASKS,
    )
    latex = html.unescape(re.search(r'(?s)<pre id="latex">(.*?)</pre>', source())[1])
    for start in (r"\documentclass{article}", r"\documentclass[twocolumn]{article}\usepackage{booktabs}"):
        Path("paper.tex").write_text(rf"{start}\begin{{document}}{latex}\end{{document}}", "utf-8")
        log = program("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex")
        assert "Overfull" not in log and "Float too large" not in log
    printed = program("pdftotext", "-layout", "paper.pdf", "-")
    assert all(words in printed for words in ("[1] a*b", "(U+80F8)", TYPESET, "oracle minus", "hold 95% intervals"))
    assert re.search(r"oracle +100\.0 \(\d+\.\d, 100\.0\) +100\.0 \(", printed)


def test_a_saved_chart_has_its_names_and_its_marks_in_place():
    written("guesser", tasks=SOME_TASKS)
    found = re.findall(r'svg\+xml;base64,([^"]+)', source())
    first, second, *dots = (ElementTree.fromstring(base64.b64decode(data)) for data in found)
    assert [svg.find("{*}title").text.split(":")[0] for svg in (first, second)] == ["oracle", "guesser"]
    assert len(dots) == 4
    for svg in dots:
        ticks = {text.text: float(text.get("x")) for text in svg.find("{*}g[@class='axis']")}
        for mark in svg.findall("{*}g[@class='mark']"):
            share = (float(mark.find("{*}circle").get("cx")) - ticks["0"]) / (ticks["100"] - ticks["0"])
            assert 100 * share == pytest.approx(float(mark.find("{*}text").text), abs=0.1)


def test_no_interval_is_shown_on_fewer_than_ten_patients():
    interval, tasks = r'\d\.\d to [-+]?\d|class="interval"|p [=&]', ["pairs", "original_vs_negation"]
    written("guesser", count=9, tasks=tasks)
    assert not re.search(interval, source())
    assert re.search(r"\(pairs, only \d", source())
    shutil.rmtree("out")
    written("guesser", count=10, tasks=tasks)
    assert re.search(interval, source())


@pytest.mark.slow
def test_the_worst_cases_mark_what_differs_and_markup_stays_text(opened):
    cases = made_up_set("set")
    cases[MARKUP] = cases.pop("7") | {"omitted": MARKUP}
    write_set("set", cases, MARKUP)

    class Misled(Blind):
        def rule(self, number, text):
            return -(2**40) if text == MARKUP else super().rule(number, text)

    evaluate(Misled(), name=MARKUP, data_dir="set", out="out", worst=2)
    page = opened()
    assert page.locator("#planted").count() == 0 and page.locator(".case").count() == 12
    assert page.locator(".case").nth(2).inner_text().count(MARKUP) == 2  # its id, and its omitted text
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    first = page.locator(".case").first
    case = cases[re.match(r"Case (\d+)", first.inner_text())[1]]
    assert first.locator(".true").inner_text().startswith("True of this image")
    for part, text in ((".true", "report"), (".other", "negation")):
        assert first.locator(f"{part} mark").all_inner_texts() == [case[text].replace(case["omitted"], "").strip()]


@pytest.mark.parametrize(
    "names", [["blind: shorter text"], ["longer"], [" chance"], ["a", "a, wrong image"], ["a b", "a  b"], ["a\nb"]]
)
def test_a_name_that_would_read_as_another_row_is_refused(names):
    with pytest.raises(CxrAlignError, match="can't be called"):
        evaluate(dict.fromkeys(names, Blind()), data_dir="set")


def test_the_manuals_python_examples_run():
    made_up_set("my-set")
    Path("images").symlink_to("my-set")
    names = {}
    for example in examples_in("docs/evaluating.md"):
        exec(example, names)
    assert names["results"]["verdicts"]["mine"]["answer"] == "does_not_see"
