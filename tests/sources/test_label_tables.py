"""A table of image labels gives true facts and texts. CheXpert's and VinDr's tables are made-up stand-ins."""

import csv
import json
import random
from pathlib import Path

import datasets
import pandas
import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, check, generate, read
from cxr_align.builder.core.facts import parse_facts
from cxr_align.builder.core.findings import FINDINGS
from cxr_align.builder.sources.labels import KNOWN_TABLES
from helpers import load

NIH = "Image Index,Finding Labels,Patient ID,View Position"
NIH_SUBJECTS = {
    **{name: name.lower() for name in ("Atelectasis", "Cardiomegaly", "Consolidation", "Emphysema", "Hernia")},
    **{"Edema": "pulmonary edema", "Effusion": "pleural effusion", "Fibrosis": "pulmonary fibrosis"},
    **{"Infiltration": "infiltrate", "Mass": "lung mass", "Nodule": "pulmonary nodule", "Pneumonia": "pneumonia"},
    **{"Pleural_Thickening": "pleural thickening", "Pneumothorax": "pneumothorax"},
}


def made(table, out="set", **options):
    """The rows of reports.jsonl by id."""
    if isinstance(table, str):
        Path("labels.csv").write_text(table)
    generate("labels.csv" if isinstance(table, str) else table, out, **options)
    return {row["id"]: row for row in map(json.loads, Path(out, "reports.jsonl").read_text().splitlines())}


def truth(row, *subjects):
    facts = parse_facts(row["facts"])
    return [True if each in facts.present else False if each in facts.absent else None for each in subjects]


def provenance():
    return json.loads(Path("set/provenance.json").read_text())


def test_the_real_nih_sample_gives_its_labels_back(shared):
    table = shared / "data/nih/Data_Entry_sample.csv"
    rows = made(table, keep_columns=["Patient Gender"])
    for given in csv.DictReader(table.read_text().splitlines()):
        row, names = rows.pop(given["Image Index"].removesuffix(".png")), given["Finding Labels"].split("|")
        assert (row["image"], row["patient_id"], row["view"], row["columns"]["Patient Gender"]) == tuple(
            given[name] for name in ("Image Index", "Patient ID", "View Position", "Patient Gender")
        )
        found = dict(zip(NIH_SUBJECTS, truth(row, *NIH_SUBJECTS.values()), strict=True))
        assert {name for name, value in found.items() if value} == set(names) - {"No Finding"}
        assert None not in (found["Pneumothorax"], found["Effusion"], found["Hernia"], found["Emphysema"])
        assert truth(row, "fracture") == [None] and "racture" not in row["text"]
    assert not rows and not check("set", missing_images="keep").faults
    assert (provenance()["source"], provenance()["texts_from"]) == ("nih", "labels")
    assert "NIH Clinical Center" in provenance()["terms"] and "wang2017" in provenance()["citation"]


def test_a_user_with_some_of_the_images_gets_a_set_that_loads(shared):
    images, table = shared / "data/nih/images", shared / "data/nih/google2019_nih-chest-xray-labels.csv.gz"
    held = {file.stem for file in images.iterdir()} & {name[:-4] for name in pandas.read_csv(table)["Image Index"]}
    assert made(table, image_dir=images).keys() == held and 10 < len(held) < 4376
    assert Path("set/excluded.csv").read_text().count("image not found") == 4376 - len(held)
    assert sum(load("reports", image_dir=images).num_rows.values()) == len(held)
    with pytest.raises(CxrAlignError, match="nowhere is not a folder"):
        made(OWN["joined"], image_dir="nowhere")


def test_radiologists_labels_count_over_mined_ones():
    rows = made(
        f"{NIH},Fracture,Pneumothorax,Airspace opacity,Nodule or mass,Set Id\n"
        "a.png,Pneumothorax|Mass|Infiltration|Effusion,1,PA,NO,NO,NO,NO,test\n"
        "b.png,No Finding,2,PA,YES,YES,YES,YES,val\n"
        "c.png,Nodule|Fibrosis,3,PA,NO,NO,NO,YES,val\n"
    )
    subjects = ("fracture", "pneumothorax", "lung opacity", "lung lesion", "lung mass", "pleural effusion")
    assert truth(rows["a"], *subjects, "infiltrate") == [False, False, False, False, False, True, None]
    assert truth(rows["b"], *subjects, "consolidation") == [True, True, True, True, None, False, None]
    assert truth(rows["c"], "pulmonary nodule", "pulmonary fibrosis", "lung opacity") == [True, True, None]
    assert [row["split"] for row in rows.values()] == ["test", "validation", "validation"]
    assert "majkowska" in provenance()["citation"] and "wang2017" in provenance()["citation"]


def test_nihs_lists_beside_the_table_give_the_splits():
    Path("train_val_list.txt").write_text("a.png\n"), Path("test_list.txt").write_text("b.png\r\n")
    rows = made(f"{NIH.replace(' ', '_')}\na.png,Edema,1,PA\nb.png,Hernia,2,AP\n")
    assert [row["split"] for row in rows.values()] == ["train", "test"] and len(provenance()["inputs"]) == 3
    assert truth(rows["b"], "hernia", "pneumothorax") == [True, False]  # though no row names a pneumothorax


def test_nihs_patients_come_from_the_image_names_where_the_column_is_gone():
    rows = made("Image Index,Finding Labels\n00000010_000.png,Edema\n00000010_001.png,Mass\nx.png,Mass\n")
    assert [row.get("patient_id") for row in rows.values()] == ["10", "10", None]


@pytest.mark.parametrize(("ids", "is_mimic"), [("10000001,50000001", True), ("1,5", False)])
def test_a_table_of_mimics_labels_carries_mimics_terms(ids, is_mimic):
    made(f"subject_id,study_id,Edema,Fracture\n{ids},1,0\n")
    assert ("PhysioNet" in provenance()["terms"]) == is_mimic


def chexpert(first, labels):
    return first | dict.fromkeys(FINDINGS) | labels


def test_chexpert():
    def row(patient, view, labels):
        path = f"CheXpert-v1.0-small/train/patient0000{patient}/study1/view1_{view.lower()}.jpg"
        first = {"Path": path, "Sex": "Male", "Age": 1, "Frontal/Lateral": view, "AP/PA": view == "Frontal" and "AP"}
        return chexpert(first | {"AP/PA": first["AP/PA"] or None}, labels)

    ill = {"Cardiomegaly": 1, "Enlarged Cardiomediastinum": 0, "Edema": -1, "Lung Opacity": 0, "Pneumothorax": 0}
    table = [row(1, "Frontal", ill), row(1, "Lateral", ill), row(2, "Frontal", {"No Finding": 1, "Support Devices": 1})]
    table += [row(3, "Frontal", {"Pleural Other": 1}), row(4, "Frontal", {"Lung Lesion": 1})]
    ill, normal, pleural, lesion = made(pandas.DataFrame(table).to_csv(index=False)).values()
    assert (ill["patient_id"], ill["view"], ill["split"], ill["image"]) == (
        "patient00001",
        "AP",
        "train",
        table[0]["Path"],
    )
    assert ill["facts"] == "present: cardiomegaly; denied: pneumothorax" and ill["labels"]["Edema"] == -1
    assert truth(normal, "fracture", "pleural thickening", "emphysema") == [False, False, None]
    assert (pleural["text"], pleural["facts"], pleural["labels"]["Pleural Other"]) == (
        "Chest radiograph.",
        "unknown",
        1,
    )
    assert lesion["facts"] == "present: lung lesion"
    assert "view1_lateral,no frontal image" in Path("set/excluded.csv").read_text()
    assert provenance()["source"] == "chexpert" and "restricts" in provenance()["terms"]


def test_chexperts_test_set_names_folders():
    study = "CheXpert-v1.0/test/patient64741/study1"
    (row,) = made([{"Study": study} | dict.fromkeys(FINDINGS, 0) | {"Edema": 1}]).values()
    assert (row["image"], row["patient_id"], row["split"]) == (f"{study}/view1_frontal.jpg", "patient64741", "test")


def test_vindrs_readers_must_agree():
    said = {
        "a": ["Cardiomegaly+Nodule/Mass+Nodule/Mass+Pleural effusion", "Nodule/Mass+Cardiomegaly+Aortic enlargement"],
        "b": ["No finding", "No finding"],
        "c": ["No finding", "Pneumothorax+Other lesion+Calcification+ILD"],
    }
    table = "image_id,class_name,class_id,rad_id,x_min\n" + "".join(
        f"{image},{name},0,R{reader},1\n"
        for image, readers in said.items()
        for reader, names in enumerate(readers)
        for name in names.split("+")
    )
    rows, subjects = made(table), ("cardiomegaly", "pleural effusion", "pneumothorax", "lung lesion", "lung mass")
    assert [truth(row, *subjects, "fracture") for row in rows.values()] == [
        [True, None, False, True, None, None],
        [False, False, False, False, False, None],
        [False, False, None, None, None, None],
    ]
    assert provenance()["source"] == "vindr"


CLASSES = ["No Finding", "Effusion", "Hernia", "Cardiomegaly"]
OWN = {
    "columns": "file,Sex,Effusion,cardiomegaly,HERNIA\na.png,0,1,0,0\nb.png,1,0,1.0,1\nc.png,1,0,0,0\n",
    "words": "My labels\n\nFile;effusion;Cardiomegaly;Hernia\na.png;YES;no;N\nb.png;False;TRUE;y\nc.png;0;0,0;0\n",
    "joined": "image,labels\na.png,Pleural effusion\nb.png,hernia | Cardiomegaly\nc.png,Normal\n",
    "pandas": "Unnamed: 0,img,PleuralEffusion,Cardiomegaly,Hernia\n0,a,pos,0,neg\n1,b,0,1,pos\n1,c,0,0,0\n",
    "boxes": "image,labels,x\na.png,Effusion,0\nb.png,Hernia+Cardiomegaly,0.14\nc.png,Normal,\n",
    "listed": "image,labels\na.png,['Effusion']\nb.png,\"['Hernia', 'Cardiomegaly']\"\nc.png,['No Finding']\n",
    "lists": [
        {"image": "a.png", "labels": ["Effusion"], "pixels": {"bytes": b""}},
        {"image": "b.png", "labels": ["Hernia", "Cardiomegaly"]},
        {"image": "c.png", "labels": ["No Finding"]},
    ],
    "class labels": datasets.Dataset.from_dict(
        {"image": ["a.png", "b.png", "c.png"], "labels": [[1], [2, 3], [0]]},
        datasets.Features(image=datasets.Value("string"), labels=datasets.Sequence(datasets.ClassLabel(names=CLASSES))),
    ),
    "rows": "path,finding\nb.png,Hernia\na.png,Effusion\nb.png,Cardiomegaly\nc.png,No Finding\n",
    "values": "path,finding,label\nc.png,No Finding,1\na.png,Effusion,1\n"
    + "a.png,Hernia,0\na.png,Cardiomegaly,0\nb.png,Effusion,0\nb.png,Hernia,1\nb.png,Cardiomegaly,1\n",
}


@pytest.mark.parametrize("form", OWN)
def test_a_users_own_table_gives_the_same_in_any_form(form):
    rows, clean = made(OWN[form]), made(OWN["columns"], "clean")
    assert {name: (row["text"], row["facts"]) for name, row in rows.items()} == {
        name: (row["text"], row["facts"]) for name, row in clean.items()
    }
    assert rows["b"]["facts"] == "present: cardiomegaly, hernia; denied: pleural effusion"
    assert (provenance()["source"], provenance()["terms"]) == ("custom", "unknown")


@pytest.mark.parametrize(
    ("labels", "facts"),
    [
        ({"Consolidation": 1, "Lung Opacity": 0, "Pneumonia": 0}, "present: consolidation"),
        ({"Infiltration": -1, "Consolidation": 0}, "unknown"),
        ({"COPD": 1, "Emphysema": 0}, "unknown"),
        ({"Rib fracture": 0, "Left effusion": 0}, "unknown"),
        ({"Effusion": 1, "Pleural Effusion": 0}, "unknown"),
        ({"No Finding": 1, "Cardiomegaly": 1}, "unknown"),
        ({"Atelectasis/Consolidation": 1, "Atelectasis": 0}, "unknown"),
        ({"Atelectasis/Consolidation": 0}, "denied: atelectasis, consolidation"),
        ({"Enlarged Cardiomediastinum": 0}, "denied: cardiomediastinal enlargement"),
        ({"Hydropneumothorax": 0}, "unknown"),
    ],
    ids=str,
)
def test_a_label_says_no_more_than_it_knows(labels, facts):
    row = made([{"id": "a"} | labels, {"id": "b", "Cardiomegaly": 1}, {"id": "c", "Cardiomegaly": 0}])["a"]
    assert row["facts"] == facts and (facts != "unknown" or "no " not in row["text"].lower())


def test_findings_beyond_chexperts_count_for_the_verdict():
    rows = [{"id": name, "labels": name} for name in ("Hernia", "Emphysema", "Edema", "No Finding")]
    result = generate(rows, "set")
    assert (result.kept, result.reports, result.usable) == (1, 4, {"test": 3})


def test_a_table_without_zeros_denies_nothing_and_says_so():
    with pytest.warns(CxrAlignWarning, match="no label 0"):
        assert made("id,Edema,Hernia\na,1,\nb,,1\n")["a"]["facts"] == "present: pulmonary edema"


@pytest.mark.parametrize("templates", ["standard", "diverse"])
def test_no_text_says_what_the_labels_do_not(templates):
    draw, names = random.Random(0), [name for name in FINDINGS if name != "No Finding"]
    table = [{"id": str(n)} | {name: draw.choice([1, 0, 0, 0, 0, 0, -1, None]) for name in names} for n in range(150)]
    rows = made(table, templates=templates)
    for given in table:
        for each in read(rows[given["id"]]["text"]).observations:
            assert not each.finding or given[each.finding] == {"present": 1, "absent": 0}[each.status], given["id"]
    assert not check("set", missing_images="keep").faults
    assert made(table[::-2], "fewer", templates=templates).items() <= rows.items()
    assert made(table, "other", templates=templates, seed=1) != rows


@pytest.mark.parametrize("table", ["id,labels\na,Edema\nb,Zebra lung\n", "id,Edema,Zebra lung\na,1,0\nb,0,1\n"])
def test_an_unknown_name_is_listed_and_a_lexicon_line_mends_it(table):
    with pytest.raises(CxrAlignError, match=r"the lexicon lacks: 'Zebra lung'\. Give --lexicon"):
        made(table)
    Path("words.txt").write_text("[finding]\nzebra lung; denied as: zebra lung\n")
    assert [truth(row, "zebra lung") for row in made(table, lexicon="words.txt").values()] == [[False], [True]]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id,Edema\na,1\nb,2\n", {}, "'Edema' holds '2'. A label is"),
        ("id,finding,status\na,Edema,equivocal\n", {}, "'status' holds 'equivocal'"),
        ("id,Edema,smoker\na,1,0\n", {}, "lacks: 'smoker'.*--keep-columns"),
        ("id,finding,score\na,Edema,0.9\na,Mass,0.01\n", {}, "'score' may hold labels too.*`value`"),
        ("id,finding,grade\na,Edema,3\na,Mass,0\n", {}, "'grade' may hold labels"),
        ("id,finding,truth\na,Edema,possible\na,Mass,absent\n", {}, "'truth' may hold labels"),
        ("id,finding,second\na,Edema,Mass\nb,Mass,\n", {}, "'second' may hold labels"),
        ("id,finding,seen\na,Edema,1\na,Mass,0\n", {"keep_columns": "seen"}, "line 3 gives 'a' another .* kept"),
        ("id,labels\na,No effusion\n", {}, "lacks: 'No effusion'"),
        ("id,labels,finding\na,Edema,Mass\n", {}, "could hold the findings' names"),
        ("id,findings\na,Mild cardiomegaly.\n", {}, "no column 'report'.*--text-column"),
        ("id,labels,patient_id\na,Edema,1\na,Mass,2\n", {}, "line 3 gives 'a' another patient"),
        ("id,labels\n,Edema\n", {}, "line 2: 'id' is empty"),
        ("id,Edema\na,1\nTotal,1\n", {}, "line 3 is a row of totals"),
        ("id,labels\n", {}, "a header and no"),
        ("id,Edema\na,0\n", {"labeler": "labels.csv"}, "Leave out --labeler"),
    ],
    ids=range(16),
)
@pytest.mark.filterwarnings("ignore:.*has no column for")
def test_a_bad_table_is_refused_with_its_cause(table, options, message):
    with pytest.raises(CxrAlignError, match=message) as error:
        made(table, **options)
    assert "ardiomegaly" not in str(error.value) and not Path("set").exists()


@pytest.mark.parametrize("known", [each for each in KNOWN_TABLES if each.findings], ids=lambda known: known.name)
def test_the_lexicon_knows_every_name_of_a_known_table(known):
    assert len(made([{"id": name, "labels": name} for name in known.findings.split(" | ")])) == 14
