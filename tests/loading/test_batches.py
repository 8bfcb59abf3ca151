"""With a width and a height, rows go through a stock `DataLoader`."""

import pytest
from PIL import Image

import cxr_align
from helpers import load

data = pytest.importorskip("torch.utils.data", reason="DataLoader needs torch")


@pytest.fixture(autouse=True)
def uneven_set(isolated):
    """Images of unequal shapes and modes, and no patients or views."""
    rows = [
        {"id": n, "report": ("Cardiomegaly. No pleural effusion.", "Left effusion. No cardiomegaly.")[n % 2]}
        for n in range(8)
    ]
    cxr_align.generate(rows, "set", keep_all=True)
    for n in range(8):
        Image.new(("L", "RGB", "RGBA")[n % 3], (30 + 9 * n, 50), "white").save(f"set/{n}.png")


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("config", ["triplet", "swaps", "reports"])
def test_every_kind_of_row_makes_a_batch(config, streaming):
    rows = load(config, image_size=(32, 24), split="test", streaming=streaming)
    batch = next(iter(data.DataLoader(rows.with_format("torch"), batch_size=4)))
    side = "_present" if config == "swaps" else ""
    assert batch[f"image{side}"].shape == (4, 1, 24, 32) and batch[f"patient_id{side}"] == [""] * 4
    if config == "reports":
        assert batch["labels"]["Cardiomegaly"].tolist() == [1, 0, 1, 0]
        assert batch["labels"]["Fracture"].tolist() == [-100] * 4


def test_any_other_image_size_keeps_nulls():
    row = load("reports", image_size=32, split="test")[0]
    assert row["patient_id"] is row["labels"]["Fracture"] is None
