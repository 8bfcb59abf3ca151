"""Made-up stand-ins for MIMIC's files. Their ids start with 9, which no real one does."""

import gzip
import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import datasets
import pytest
from PIL import Image

import cxr_align  # noqa: F401  (registers the name with datasets)
from cxr_align.builder.core.reports import Report
from cxr_align.builder.generation.run import Recipe, run
from cxr_align.builder.labelers import RuleLabeler
from cxr_align.builder.text.write.templates import templates_named

ROOT = Path(__file__).parents[1]
VERSION_ROOT = "physionet.org/files/mimic-cxr-jpg/2.1.0"
CASE = {
    "report": "Mild cardiomegaly. Small left pleural effusion. No pneumothorax.",
    "chosen": "Pleural Effusion",
    "location": "middle",
    "omitted": "Mild cardiomegaly. No pneumothorax.",
    "negation": "Mild cardiomegaly. There is no pleural effusion. No pneumothorax.",
}


def lacking(what):
    """Skip for want of a program, a model or data. CI must have them all, so there the test fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def dicom_id(n):
    return f"9{n:07x}-00000000-11111111-22222222-33333333"


def patient(n):
    """Two images a patient."""
    return str(90000000 + n // 2 * 1000003 % 9000000)


def study(n):
    return str(95000000 + n)


def official_split(n):
    return ("train", "validate", "test")[n // 2 % 3]


def tree_path(n):
    return f"files/p{patient(n)[:2]}/p{patient(n)}/s{study(n)}/{dicom_id(n)}.jpg"


def write_image(path, grey=128, size=(40, 48)):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, grey).save(path)
    return path


def write_dicom(path, values, photometric="MONOCHROME2", **tags):
    import pydicom

    header = pydicom.Dataset()
    header.SOPClassUID, header.SOPInstanceUID = pydicom.uid.ComputedRadiographyImageStorage, "1.2.3"
    header.set_pixel_data(values, photometric, 8 * values.itemsize)
    header.update(tags)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    header.save_as(path, enforce_file_format=True)
    return str(path)


def write_set(folder, cases, source="mimic"):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cxr-align.json").write_text(json.dumps({source: cases}))
    return folder


def published(folder="set", count=6):
    return write_set(folder, {dicom_id(n): CASE for n in range(count)})


def write_tables(folder, count=6, gzipped=True, kinds=("split", "metadata")):
    tables = {
        "split": ["dicom_id,study_id,subject_id,split"]
        + [f"{dicom_id(n)},{study(n)},{patient(n)},{official_split(n)}" for n in range(count)],
        "metadata": ["dicom_id,subject_id,study_id,ViewPosition,Rows"]
        + [f"{dicom_id(n)},{patient(n)},{study(n)},{('PA', 'AP', '')[n % 3]},3056" for n in range(count)],
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for kind in kinds:
        data = ("\n".join(tables[kind]) + "\n").encode()
        path = Path(folder, f"mimic-cxr-2.0.0-{kind}.csv" + ".gz" * gzipped)
        path.write_bytes(gzip.compress(data) if gzipped else data)


def mirror(folder="mirror", count=6, tables=True):
    root = Path(folder, VERSION_ROOT)
    for n in range(count):
        write_image(root / tree_path(n), grey=n).with_name("index.html").write_text("<html></html>")
    if tables:
        write_tables(root, count)
    return Path(folder)


def flat(folder="flat", count=6, extension=".jpg", gzipped=True):
    for n in range(count):
        write_image(Path(folder, dicom_id(n) + extension), grey=n)
    write_tables(folder, count, gzipped)
    return Path(folder)


def load(config=None, data_dir="set", **arguments):
    return datasets.load_dataset("cxr_align", config, data_dir=data_dir, **arguments)


def texts_only(cases, **arguments):
    """Load cases of a set that isn't MIMIC's and has no images."""
    return load("triplet", write_set("set", cases, "mine"), missing_images="keep", **arguments)


def rows(splits):
    """Every row of every split, with each image as its pixels."""
    return {
        name: [row | {"image": row["image"] and row["image"].tobytes()} for row in split]
        for name, split in splits.items()
    }


def outcome(text, case_id="1", seed=0, templates="standard", labels=None):
    return run(Recipe("mine", seed, templates_named(templates)), Report(case_id, text), labels).case


def wrong_labels(cases):
    """Of cases with `id`, `report` and `expect`."""
    wrong = []
    for case in cases:
        labels = {name: status.name.lower() for name, status in RuleLabeler().labels_of(case["report"]).items()}
        for name, expected in case["expect"].items():
            if labels.get(name) == "positive" if expected == "not positive" else labels.get(name) != expected:
                wrong.append((case["id"], name))
    return wrong


def python(*arguments, path=ROOT, **environment):
    """Run a fresh interpreter that imports cxr_align from `path`."""
    env = os.environ | {"PYTHONPATH": str(path)} | environment
    return subprocess.run([sys.executable, *map(str, arguments)], env=env, capture_output=True, text=True, check=False)


def torchrun(*arguments, path=ROOT):
    """What two ranks print that meet on loopback. If one hangs, the launcher is told to stop, and stops them."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launcher = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {"PYTHONPATH": str(path), "GLOO_SOCKET_IFNAME": loopback}
    command = [sys.executable, *launcher, *map(str, arguments)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed, _ = process.communicate(timeout=240)
        finally:
            process.terminate()
    assert process.returncode == 0
    return printed


def examples_in(page):
    """The Python code in a page of the manual."""
    return re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text())
