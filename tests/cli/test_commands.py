"""`cxr-align`: check, urls and demo, and how mistakes end."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageChops

from cxr_align import check
from cxr_align.builder.cli import main
from cxr_align.builder.demo.drawing import draw_chest
from helpers import CASE, VERSION_ROOT, dicom_id, flat, load, mirror, published, python, write_set


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return call


def test_from_the_json_alone_to_a_loaded_dataset(cli):
    published(count=4)
    physionet = mirror(count=30)

    def download():
        """Do as `wget -i urls.txt -P images` would, from a folder that stands in for PhysioNet."""
        status, out, err = cli("urls", "set", "--images", "images")
        assert status == 0
        Path("images").mkdir(exist_ok=True)
        for url in out.split():
            assert url.startswith(f"https://{VERSION_ROOT}/")
            assert "wget -c -i urls.txt -P" in err and "--ask-password" in err
            shutil.copy(physionet / url.removeprefix("https://"), "images")
        return [url.rpartition("/")[2] for url in out.split()]

    assert download() == ["mimic-cxr-2.0.0-split.csv.gz", "mimic-cxr-2.0.0-metadata.csv.gz"]
    assert cli("check", "set", "--images", "images")[0] == 1
    assert download() == [f"{dicom_id(n)}.jpg" for n in range(4)]
    Path(f"images/{dicom_id(0)}.jpg").unlink()
    half = Path(f"images/{dicom_id(2)}.jpg")
    half.write_bytes(half.read_bytes()[:-10])
    assert download() == [f"{dicom_id(0)}.jpg", half.name]
    assert download() == []
    assert cli("check", "set", "--images", "images")[0] == 0
    assert {name: len(split) for name, split in load(image_dir="images").items()} == {"train": 2, "validation": 2}


def test_urls_does_not_take_a_login_page_for_an_image(cli):
    published()
    (flat() / f"{dicom_id(1)}.jpg").write_text("<!DOCTYPE html>")
    status, _, err = cli("urls", "set", "--images", "flat", "--missing-images", "skip")
    assert status == 2 and f"{dicom_id(1)}.jpg is not an image" in err


def test_urls_names_the_cases_that_it_cannot_place(cli):
    published(count=7)
    status, out, err = cli("urls", "set", "--images", flat(count=6))
    assert (status, out) == (2, "") and dicom_id(6) in err
    status, _, err = cli("urls", write_set("mine", {"a": CASE}, "mine"))
    assert status == 2 and "no MIMIC cases" in err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"report": "Mild cardiomegaly. Possible effusion. No pneumothorax."}, "does not affirm Pleural Effusion"),
        (
            {"omitted": CASE["report"], "negation": f"No effusion. {CASE['report']}", "location": "beginning"},
            "still mentions",
        ),
        (
            {"omitted": "No pneumothorax.", "negation": "No pneumothorax. No effusion.", "location": "end"},
            "also changed Cardiomegaly",
        ),
        ({"location": "end"}, "not at `location`"),
        ({"negation": CASE["omitted"]}, "one sentence added"),
        ({"negation": CASE["negation"].replace("pleural effusion", "edema")}, "does not deny"),
        ({"chosen": "Support Devices"}, "can't be the chosen"),
        (
            {
                "report": "Lung opacity. Consolidation.",
                "chosen": "Lung Opacity",
                "location": "end",
                "omitted": "Consolidation.",
                "negation": "Consolidation. No lung opacity.",
            },
            "implies Lung Opacity",
        ),
    ],
)
def test_check_finds_a_planted_fault(cli, change, message):
    write_set("set", {"sound": CASE, "planted": CASE | change}, "mine")
    (fault,) = check("set").faults
    assert fault.id == "planted" and message in fault.message
    status, out, _ = cli("check", "set")
    assert status == 1 and "'planted'" in out and "'sound'" not in out
    assert "Mild cardiomegaly" not in out


def test_a_heart_template_for_the_mediastinum_is_only_a_warning(cli):
    case = {"report": "Wide mediastinum.", "chosen": "Enlarged Cardiomediastinum", "location": "end", "omitted": ""}
    status, out, _ = cli("check", write_set("set", {"a": case | {"negation": "No cardiomegaly."}}, "mine"))
    assert status == 0 and "heart alone" in out and "images not checked" in out


def test_check_finds_missing_and_broken_images():
    published()
    flat("set")
    Path(f"set/{dicom_id(0)}.jpg").unlink()
    Path(f"set/{dicom_id(1)}.jpg").write_text("<html>")
    half = Path(f"set/{dicom_id(2)}.jpg")
    half.write_bytes(half.read_bytes()[:-10])
    result = check("set")
    assert [fault.id for fault in result.faults] == [dicom_id(n) for n in range(3)]
    assert (result.cases, result.images, result.splits) == (6, 3, {"train": 2, "validation": 2, "test": 2})
    assert len(check("set", missing_images="skip").faults) == 2


def test_check_finds_a_patient_in_two_splits(cli):
    write_set("set", {key: CASE | {"patient_id": "p1", "split": key} for key in ("train", "test")}, "mine")
    status, out, _ = cli("check", "set")
    assert status == 1 and "more than one split" in out
    assert cli("check", "set", "--resplit", "80/20")[0] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["chek"],
        ["check", "absent"],
        ["generate", "absent.csv", "--out", "o"],
        ["generate", "r.csv"],
        ["check", ".", "--resplit", "x"],
    ],
)
def test_a_mistake_is_one_message_and_status_2(cli, arguments):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert err.startswith("error: ") and err.count("\n") == 1


def test_the_demo_goes_the_whole_way_twice(cli):
    result = python("-m", "cxr_align", "demo")
    assert result.returncode == 0, result.stderr
    assert "made up" in result.stdout and "demo.png" in result.stdout
    colours = {colour for _, colour in Image.open("cxr-align-demo/demo.png").getcolors(1 << 24)}
    assert {(0xC9, 0xE4, 0xFF), (0xFF, 0xD8, 0xA8)} <= colours
    cases = json.loads(Path("cxr-align-demo/cxr-align.json").read_text())["demo"]
    assert len({case["chosen"] for case in cases.values()}) == 12
    assert cli("demo")[0] == cli("check", "cxr-align-demo")[0] == 0
    Path("cxr-align-demo/reports.csv").write_text("id,report\n")
    assert "changed after it was generated" in cli("demo")[2]


def test_the_demo_never_replaces_a_real_set(cli):
    Path("r.csv").write_text("id,report\n1,Cardiomegaly.\n")
    assert cli("generate", "r.csv", "--out", "mine")[0] == 0
    status, _, err = cli("demo", "--out", "mine")
    assert status == 2 and "not the demo" in err


@pytest.mark.parametrize(
    "finding",
    ["effusion", "pneumothorax", "consolidation", "opacity", "atelectasis", "nodule", "thickening", "fracture"],
)
def test_a_drawn_finding_can_be_seen_on_its_side(finding):
    change = ImageChops.difference(draw_chest(f"{finding} left middle", "p"), draw_chest("", "p"))
    visible = change.point(lambda value: 255 * (value > 40))
    assert visible.histogram()[255] > 100
    assert visible.getbbox()[0] >= 128  # the patient's left is the viewer's right
