"""`export`: what plain `datasets` reads back, what the files hold, and what a failed run leaves."""

import errno
import io
import os
import random
import shutil
import zlib
from pathlib import Path

import datasets
import pyarrow.parquet as pq
import pytest
from huggingface_hub import DatasetCard
from PIL import Image, PngImagePlugin

from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.cli import main
from cxr_align.builder.files.exports import staging
from cxr_align.builder.publishing import parquet, spool
from cxr_align.builder.publishing.export import export
from helpers import CASE, ROOT, dicom_id, flat, load, published, python, write_image, write_set
from release_helpers import CONFIGS, EVERY_CONFIG, as_pixels, clinic, contents, hospital


def read_back(folder, config, **arguments):
    return as_pixels(datasets.load_dataset(str(folder), config, **arguments))


def embedded(folder, config="original"):
    tables = map(pq.read_table, sorted(Path(folder).glob(f"*/{config}/*.parquet")))
    return {row["id"]: row["image"] for table in tables for row in table.to_pylist()}


@pytest.mark.parametrize(
    "size", [None, pytest.param(16, marks=pytest.mark.slow), pytest.param((12, 10), marks=pytest.mark.slow)]
)
def test_every_config_reads_back_as_the_builder_gives_it(size):
    hospital()
    result = export("set", "out", image_size=size)
    assert list(result.rows) == EVERY_CONFIG and result.size == sum(map(len, contents("out").values()))
    for config in EVERY_CONFIG if size == 16 else ("triplet", "reports"):
        ours = load(config, image_size=size)
        assert result.rows[config] == {name: len(split) for name, split in ours.items()}
        assert read_back("out", config) == read_back("out", config, streaming=True) == as_pixels(ours)
        assert datasets.load_dataset("out", config)["test"].features == ours["test"].features


@pytest.mark.slow
def test_an_export_named_cxr_align_loads_by_that_name_without_the_package(tmp_path):
    clinic()
    export("set", "cxr_align", image_size=16)
    shutil.rmtree("set")
    script = """if True:
        import datasets, sys
        default = datasets.load_dataset("cxr_align")["test"]
        row = next(iter(datasets.load_dataset("cxr_align", "pairs", split="train", streaming=True)))
        assert not [name for name in sys.modules if name.startswith("cxr_align")]
        configs = datasets.get_dataset_config_names("cxr_align")
        print(default.config_name, len(default), row["image_absent"].size, configs)
    """
    run = python("-c", script, path=tmp_path / "nothing")
    assert run.stdout.strip() == f"original 4 (16, 19) {CONFIGS}", run.stderr
    assert datasets.load_dataset("cxr_align")["test"][0]["source"] == "clinic"  # nor does our import shadow it


def test_each_image_is_decoded_once_for_all_configs(monkeypatch):
    clinic()
    seen, opened = [], spool.opened
    monkeypatch.setattr(spool, "opened", lambda path, size: seen.append(path) or opened(path, size))
    export("set", "out", image_size=16)
    assert len(seen) == len(set(seen)) == 12


@pytest.mark.slow
def test_shards_and_row_groups_are_bounded_and_keep_the_order(monkeypatch):
    clinic(count=100, split="test")
    export("set", "small", configs="original")
    assert [pq.read_metadata(path).num_rows for path in sorted(Path("small").rglob("*.parquet"))] == [25] * 4
    monkeypatch.setattr(spool, "_SHARD_BYTES", 20_000)
    monkeypatch.setattr(parquet, "_GROUP_BYTES", 5_000)
    export("set", "out", configs="original", image_size=16)
    files = [pq.ParquetFile(path) for path in Path("out").rglob("*.parquet")]
    groups = [shard.read_row_group(n)["image"].to_pylist() for shard in files for n in range(shard.num_row_groups)]
    assert len(files) == 7 and max(sum(len(cell["bytes"]) for cell in group) for group in groups) <= 5_000
    stream = datasets.load_dataset("out", split="test", streaming=True)
    assert stream.num_shards == 7 and [row["id"] for row in stream] == list(load()["test"]["id"])


def test_no_path_or_image_metadata_gets_into_the_export(tmp_path):
    secret = f"{tmp_path}/Jane Roe"
    folder = write_set("set", dict.fromkeys(["bare", "comment", "exif", "text", "deep"], CASE), "mine")
    image = Image.frombytes("L", (40, 48), random.Random(0).randbytes(40 * 48))
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010E], exif[0x0112] = secret, 6  # a description, and a quarter turn
    text.add_text("Source", secret)
    image.save(folder / "bare.jpg")
    image.save(folder / "comment.jpg", comment=secret)
    image.save(folder / "exif.jpg", exif=exif)
    image.save(folder / "text.png", pnginfo=text)
    image.convert("I").point(lambda value: value * 16).convert("I;16").save(folder / "deep.png")
    export("set", "out", configs=["original"])
    cells = embedded("out")
    everything = b"".join([*contents("out").values(), *(cell["bytes"] for cell in cells.values())])
    assert str(tmp_path).encode() not in everything and b"Jane" not in everything
    assert {cell["path"] for cell in cells.values()} == {None}
    assert cells["bare"]["bytes"] == (folder / "bare.jpg").read_bytes()
    assert Image.open(io.BytesIO(cells["exif"]["bytes"])).size == (48, 40)
    assert read_back("out", "original") == as_pixels(load())


def png_chunk(kind, data):
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


@pytest.mark.parametrize("format", ["parquet", "webdataset"])
def test_only_the_picture_leaves(format):
    def saved(kind, mode="L", **options):
        Image.frombytes("L", (40, 48), random.Random(0).randbytes(1920)).convert(mode).save(
            out := io.BytesIO(), kind, **options
        )
        return out.getvalue()

    secret, jpeg, png = b"Jane Roe", saved("JPEG"), saved("PNG")
    scans, comment = saved("JPEG", "RGB", progressive=True).rpartition(b"\xff\xda"), b"\xff\xfe\0\x0a" + secret
    files = {
        "after.jpg": jpeg + secret,
        "second.jpg": jpeg + saved("JPEG", comment=secret),
        "between.jpg": scans[0] + comment + scans[1] + scans[2],
        "late.jpg": jpeg[:-2] + comment + jpeg[-2:],
        "thumbnail.jpg": jpeg[:4] + b"\0\x19" + jpeg[6:18] + b"\3\1" + secret + b"!" + jpeg[20:],
        "profile.jpg": saved("JPEG", icc_profile=secret),
        "after.png": png + secret,
        "late.png": png[:-12] + png_chunk(b"tEXt", b"Name\0" + secret) + png[-12:],
        "unknown.png": png[:33] + png_chunk(b"sPLT", secret + b"\0\x08") + png[33:],
    }
    folder = write_set("set", {name: CASE | {"image": name} for name in files}, "mine")
    for name, data in files.items():
        (folder / name).write_bytes(data)
    export("set", "out", configs="original", format=format)
    if format == "webdataset":  # whose files are not compressed
        assert secret not in b"".join(contents("out").values())
        return
    cells = {name: cell["bytes"] for name, cell in embedded("out").items()}
    assert [name for name, data in cells.items() if secret in data] == []
    assert (cells["second.jpg"], cells["after.png"]) == (jpeg, png)
    assert read_back("out", "original") == as_pixels(load())


@pytest.mark.slow
def test_real_dicom_and_rgba_files_are_exported_as_they_are_shown(shared):
    pytest.importorskip("pydicom")
    names = {"inverted": "Fake_MONOHR1.dcm", "rgba": "000001-12.jpg"}
    write_set("set", {name: CASE | {"image": image} for name, image in names.items()}, "mine")
    export("set", "out", image_dir=shared / "data/images", configs="negation")
    assert read_back("out", "negation") == as_pixels(load("negation", image_dir=shared / "data/images"))


@pytest.mark.parametrize("policy", ["skip", "keep"])
def test_missing_and_unreadable_images_follow_missing_images(policy):
    clinic(count=24)
    Path("set/A0000.png").unlink()
    Path("set/A0002.png").write_bytes(Path("set/A0002.png").read_bytes()[:200])
    with pytest.warns(CxrAlignWarning) as caught:
        result = export("set", "out", missing_images=policy, configs=["triplet", "pairs"])
        for config in result.rows:
            assert read_back("out", config) == as_pixels(load(config, missing_images=policy, streaming=True))
    assert any("1 case with an unreadable image" in str(warning.message) for warning in caught)
    assert sum(result.rows["triplet"].values()) == {"skip": 22, "keep": 24}[policy]


def test_a_config_with_no_rows_is_left_out_with_a_note():
    published(), flat()
    with pytest.warns(CxrAlignWarning, match="'pairs' has no rows"):
        result = export("set", "out", image_dir="flat")
    assert (list(result.rows), list(result.left_out)) == (CONFIGS[:4], EVERY_CONFIG[4:-1])
    with pytest.warns(CxrAlignWarning, match="'reports' has no rows.*--keep-all"):
        assert export("set", "named", image_dir="flat", configs="triplet,reports").left_out == ("reports",)
    assert datasets.get_dataset_config_names("out") == CONFIGS[:4]
    with pytest.raises(CxrAlignError, match="no rows for pairs"):
        export("set", "other", image_dir="flat", configs="pairs")
    with pytest.raises(CxrAlignError, match="Did you mean 'triplet'"):
        export("set", "other", image_dir="flat", configs=["triplets"])
    assert not Path("other").exists()


@pytest.mark.parametrize("source", ["mimic", "renamed"])
def test_the_card_of_credentialed_data_says_so(source):
    write_set("set", {dicom_id(n): CASE for n in range(6)}, source), flat()
    assert export("set", "out", image_dir="flat", configs="negation").is_restricted
    card = DatasetCard.load("out/README.md")
    assert "This is credentialed data" in card.text and card.data.license == "other"
    assert "| Pleural Effusion | 2 | 2 | 2 |" in card.text and "9000" not in card.text


def test_a_new_export_replaces_the_old_and_spares_other_files():
    clinic()
    export("set", "out")
    first = contents("out")
    next(Path("out").rglob("*.parquet")).unlink()
    export("set", "out")
    assert contents("out") == first
    Path("out/notes.txt").write_text("mine")
    read_back("out", "omitted")
    export("set", "out", configs="omitted", image_size=8)
    assert {path.parent.name for path in Path("out").rglob("*.parquet")} == {"omitted"}
    assert datasets.load_dataset("out", "omitted")["test"][0]["image"].width == 8
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("out", ["set", "theirs", "edited", "set/cxr-align.json"])
def test_a_folder_that_is_not_ours_is_left_alone(out):
    clinic()
    export("set", "edited", configs="original")
    Path("edited/README.md").write_text(Path("edited/README.md").read_text().replace("Known", "My"))
    write_image("theirs/data/x.png").parent.with_name("README.md").write_text("Mine.")
    before = contents(".")
    with pytest.raises(CxrAlignError, match=r"Name (a new|another)"):
        export("set", out)
    assert contents(".") == before


def test_a_full_disk_or_a_bad_image_leaves_the_earlier_export_whole(monkeypatch):
    clinic()
    export("set", "out", configs="original")
    before = contents("out")

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(pq.ParquetWriter, "write_table", full)
    with pytest.raises(CxrAlignError, match="No space left"):
        export("set", "out")
    Path("set/A0003.png").write_text("no image")
    with pytest.raises(CxrAlignError, match=r"case 'A0003'.*unreadable"):
        export("set", "out")
    assert contents("out") == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.slow
def test_a_run_killed_at_any_step_leaves_the_old_export_or_the_new():
    clinic(split="test")
    export("set", "old", configs="original", image_size=8)
    widths = []
    for step in range(1, 50):
        out = shutil.copytree("old", f"out{step}")
        if (child := os.fork()) == 0:
            steps = iter(range(step - 1))

            def dying(call, steps=steps):
                return lambda *a, **k: os._exit(9) if next(steps, None) is None else call(*a, **k)

            os.rename, os.replace, os.unlink = map(dying, (os.rename, os.replace, os.unlink))
            try:
                export("set", out, configs="original", image_size=16)
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        (width,) = {row["image"].width for row in datasets.load_dataset(out, split="test", streaming=True)}
        widths.append(width)
        export("set", out, configs="original", image_size=8)
        assert contents(out) == contents("old")
        if not was_killed:
            break
    assert widths == sorted(widths) and widths.count(8) > 1 and widths.count(16) > 1


@pytest.mark.parametrize("is_new", [True, False])
def test_an_export_into_a_folder_that_another_is_writing_names_that_run(is_new):
    clinic(count=2)
    if not is_new:
        export("set", "out", configs="original")
    with staging(Path("out").resolve(), "export"), pytest.raises(CxrAlignError, match="Another run is writing"):
        export("set", "out", configs="original")


def test_the_command(capsys):
    published(), flat()
    assert (
        main(
            [
                "export",
                "set",
                "--images",
                "flat",
                "--out",
                "a b",
                "--configs",
                "triplet",
                "omitted",
                "--image-size",
                "8x6",
            ]
        )
        == 0
    )
    out = capsys.readouterr().out
    assert "6  triplet (train 2, validation 2, test 2)" in out and "don't pass it on" in out
    assert datasets.get_dataset_config_names("a b") == ["omitted", "triplet"]
    assert datasets.load_dataset("a b")["test"][0]["image"].size == (8, 6)


def test_the_command_names_the_configs_that_it_left_out(capsys):
    clinic()
    assert main(["export", "set", "--out", "out"]) == 0
    assert "gives them no rows: swaps, swaps_control, denials, sides\n" in capsys.readouterr().out


@pytest.mark.parametrize("out", ["ex [v2]", "ex*", "e?/set", "ex.py", "it's a {set} #1"])
def test_the_printed_line_loads_the_export_whatever_its_path(out, capsys):
    clinic()
    for other in ("ex v", "ex/set"):  # which the names match as patterns
        export("set", other, configs="omitted")
    assert main(["export", "set", "--out", out, "--configs", "omitted"]) == 0
    printed = capsys.readouterr()
    line = printed.out.split("Load it with: ")[1]
    assert as_pixels(eval(line)) == as_pixels(load("omitted"))
    assert ("Move the export" in printed.err) == ("'parquet'" in line) == (not out.startswith("it"))


def test_nothing_else_in_the_sets_folder_is_exported():
    clinic()
    export("set", "before")
    Path("set/llm-answers.jsonl").write_text('{"answer": "Left effusion."}')
    export("set", "after")
    assert contents("after") == contents("before")


def test_an_export_in_format_1_loads_and_is_known_as_ours():
    shutil.copytree(ROOT / "tests/formats/export-v1", "out")
    row = datasets.load_dataset("out", "triplet")["test"][0]
    assert (row["id"], row["image"].size, row["finding"], row["location"]) == ("A0000", (8, 10), 9, 2)
    assert datasets.load_dataset("out", "pairs")["test"][0]["id_absent"] == "A0001"
    clinic()
    export("set", "out", configs="omitted")
    assert {path.parent.name for path in Path("out").rglob("*.parquet")} == {"omitted"}
