"""The commands of the README and of the two step-by-step pages, run as they stand on made-up data."""

import json
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from cxr_align.builder.cli import main
from helpers import ROOT, VERSION_ROOT, dicom_id, mirror, write_set
from hub_user import hub, leaks  # noqa: F401
from release_helpers import case

pytestmark = pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")


def blocks(page, *languages):
    tokens = MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info in languages]


def follow(page, programs):
    """Run each line of the page's shell blocks, and give what they printed. A program that isn't given fails."""
    printed = ""
    for line in "".join(blocks(page, "bash")).splitlines():
        command, _, file = line.partition(" > ")
        program, *arguments = shlex.split(command, comments=True)
        out = programs[program](*arguments) or ""
        if file:
            Path(file).write_text(out)
        printed += out
    return printed


def succeeded(status, out, err):
    assert status == 0, out + err
    return out


def wget(*arguments):
    """From the folder `physionet`, which stands in for the site."""
    options = dict(pairwise(arguments))
    assert "--ask-password" in arguments
    Path(options["-P"]).mkdir(parents=True, exist_ok=True)
    for url in Path(options["-i"]).read_text().split() if "-i" in options else arguments[-1:]:
        shutil.copy(Path("physionet", url.removeprefix("https://")), options["-P"])


def test_a_command_that_fails_or_is_unknown_stops_a_journey(tmp_path, capsys):
    programs = {"cxr-align": lambda *arguments: succeeded(main(arguments), *capsys.readouterr())}
    for line, error in [("cxr-align check absent", AssertionError), ("curl x", KeyError)]:
        (page := tmp_path / "page.md").write_text(f"```bash\n{line}\n```")
        with pytest.raises(error):
            follow(page, programs)


def with_small_model(capsys):
    """The command, with a small model for SigLIP base, which has tests of its own."""
    from model_helpers import saved

    saved("SigLIP", "small")
    return lambda *words: succeeded(main(["small" if "siglip-" in w else w for w in words]), *capsys.readouterr())


@pytest.mark.slow
def test_the_readme_from_nihs_labels_to_a_verdict(shared, capsys):
    shutil.copy(shared / "data/nih/Data_Entry_sample.csv", "Data_Entry_2017_v2020.csv")
    Path("images").symlink_to(shared / "data/nih/images")
    # .ci/run has steps of its own for the lines that install.
    printed = follow("README.md", {"cxr-align": with_small_model(capsys), "python3": lambda *_: None})
    verdict = json.loads(Path("results/results.json").read_text())["verdicts"]["small"]
    assert verdict["answer"] not in ("yes", "partly") and verdict["sentence"] in " ".join(printed.split())


@pytest.mark.slow
def test_from_credentials_to_a_papers_table(capsys):
    from model_helpers import saved

    mirror("physionet", 60)
    cases = {dicom_id(n): case(n + n // 2) for n in range(48)}  # views take turns, and flip needs both findings in one
    write_set("physionet/physionet.org/files/cxr-align/1.0.0", cases)
    saved("CLIP", "checkpoints/ours")
    follow("docs/paper.md", {"cxr-align": with_small_model(capsys), "wget": wget})
    assert (
        len(list(Path("mimic-images").glob("*.jpg"))) == 48 < len(list(Path("physionet", VERSION_ROOT).rglob("*.jpg")))
    )
    page = BeautifulSoup(Path("paper/report.html").read_text(), "html.parser").get_text()
    table = re.search(r"(?s)\\begin\{tabular\}.*?\\end\{tabular\}", page)[0]
    assert "SigLIP" in table and "Ours" in table
    assert "catheter" not in page + Path("paper/results.json").read_text()
    exec(*blocks("docs/paper.md", "python"), {})
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["SigLIP", "Ours"]


def write_export(page, count=40):
    """The rows that the page shows, over and over, each with a name in its report and a DICOM file."""
    import numpy as np
    import pydicom

    table = BeautifulSoup(MarkdownIt().enable("table").render((ROOT / page).read_text()), "html.parser").table
    header, *shown = ([cell.text for cell in row.select("th, td")] for row in table.select("tr"))
    reports = [f"{row[-1]} Discussed with Dr. Quillfeather." for row in shown]
    rows = [(f"A{n:04}", f"P{n:04}", f"2024/A{n:04}.dcm", reports[n % len(reports)]) for n in range(count)]
    pd.DataFrame(rows, columns=header).to_excel("export.xlsx", index=False)
    Path("pacs/2024").mkdir(parents=True)
    for n, (_, _, image, _) in enumerate(rows):
        file = pydicom.Dataset()
        file.SOPClassUID, file.SOPInstanceUID = pydicom.uid.ComputedRadiographyImageStorage, f"2.25.{n + 1}"
        file.set_pixel_data(np.random.default_rng(n).integers(0, 4096, (48, 40), np.uint16), "MONOCHROME2", 12)
        file.save_as(Path("pacs", image), enforce_file_format=True)


def judge(page, rejected):
    """Save the file that a reader would, under the name that the page gives it."""
    data = json.loads(BeautifulSoup(page.read_text(), "html.parser").find(type="application/json").string)
    shown = [case["id"] for case in data["cases"]]
    for case_ in data["blank"]["cases"]:
        if case_["id"] in shown:
            case_["verdict"] = "reject" if shown.index(case_["id"]) < rejected else "accept"
    Path(data["fileName"]).write_text(json.dumps(data["blank"]))


def loaded_ids(code):
    exec(code, names := {})
    return [row["id"] for split in names["ds"].values() for row in split if row["image"].size == (40, 48)]


def test_from_a_hospitals_export_to_a_published_release(hub):  # noqa: F811
    page, unjudged = "docs/hospital.md", {"first.html": 2, "second.html": 4, "disagreements.html": 1}
    write_export(page)
    Path("our-words.txt").write_text(*blocks(page, "text"))

    def cxr_align(*arguments):
        assert not hub.repos, "only the last command may reach the Hub"
        out = succeeded(*hub.user.cli(*arguments))
        for name in [name for name in unjudged if Path(name).exists()]:
            judge(Path(name), unjudged.pop(name))
        return out

    printed = follow(page, {"cxr-align": cxr_align, "hf": lambda *_: None})
    assert "wee" in printed and "wrote 40 cases" in printed
    sentence = re.findall(r"For a paper:\n(.*)", printed)[-1]
    assert "in 38 of the 40" in sentence and "rejected 3" in sentence
    assert sentence in " ".join(hub.repos["my-org/our-set"].files("v1.0.0")["README.md"].decode().split())
    assert "Quillfeather" not in Path("our-set/cxr-align.json").read_text()
    assert leaks(hub, [b"Quillfeather", b"A0001", b"P0001", b"left pleural effusion"]) == []
    assert len(hub.user.call(loaded_ids, *blocks(page, "python"))) == 37
