"""Input past a limit is refused, and a crash, a second process or a read-only folder harms nothing."""

import gzip
import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest

from cxr_align import CxrAlignError, check, generate
from cxr_align.builder.core import limits
from helpers import CASE, ROOT, flat, load, published, python, write_image, write_set

DEMO = ROOT / "builder/demo/reports.csv"
# The cap is on what the command may take beyond its imports.
CAPPED = """
import resource, sys
from cxr_align.builder.cli import main
held = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (held + 600 * 2**20,) * 2)
for name in sys.argv[1:]:
    print(main(["check", name] if name.startswith("cxr") else ["generate", name, "--out", "out"]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_files_past_the_limit_are_refused_under_a_cap_on_memory():
    for name in ("huge.csv", "cxr-huge.json"):
        with Path(name).open("wb") as file:
            file.truncate(limits.LARGEST_FILE + 1)
    Path("packed.csv.gz").write_bytes(gzip.compress(b"a" * 10**7) * 101)
    repeated = pyarrow.DictionaryArray.from_arrays([0] * 60_000, ["x" * 20_000])
    table = pyarrow.table({"id": list(range(60_000)), "report": repeated})
    pyarrow.parquet.write_table(table, "repeated.parquet", store_schema=False)
    with zipfile.ZipFile("claims.xlsx", "w") as book:
        book.writestr("xl/sharedStrings.xml", "")
        book.filelist[0].file_size = limits.LARGEST_FILE + 1
    names = ["huge.csv", "cxr-huge.json", "packed.csv.gz", "repeated.parquet", "claims.xlsx"]
    result = python("-c", CAPPED, *names)
    assert result.stdout.split() == ["2"] * 5, result.stderr
    assert result.stderr.count("holds more than 1,000,000,000 bytes") == 5


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes")
def test_a_pipe_is_refused_and_not_waited_for():
    os.mkfifo("r.csv")
    with pytest.raises(CxrAlignError, match="a pipe or a device"):
        generate("r.csv", "out")


@pytest.mark.parametrize("depth", [2, 600, 100_000])
def test_nested_lists_are_refused(depth):
    nested = "[" * depth + '"No edema."' + "]" * depth
    Path("cxr-align.json").write_text(json.dumps({"mine": {"a": CASE | {"report": 0}}}).replace("0", nested))
    with pytest.raises(CxrAlignError, match=r"not plain text|nested too deeply"):
        check(".")


@pytest.mark.parametrize("text", ["No edema. " * 10_001, ["No edema."] * 10_001], ids=["string", "list"])
def test_an_overlong_field_is_refused(text):
    with pytest.raises(CxrAlignError, match="case 'a': the field 'omitted' is over 100,000 characters"):
        check(write_set("set", {"a": CASE | {"omitted": text}}, "mine"))


def test_an_entity_in_a_workbook_is_not_expanded():
    book = openpyxl.Workbook()
    book.active.append(["id", "report"])
    book.active.append(["1", "PLACE"])
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("r.xlsx", "w") as changed:
        for name in plain.namelist():
            data = plain.read(name)
            entity = b'<!DOCTYPE a [<!ENTITY e "Cardiomegaly.">]>' + data.replace(b"PLACE", b"&e;")
            changed.writestr(name, entity if b"PLACE" in data else data)
    with pytest.raises(CxrAlignError, match="not an Excel workbook"):
        generate("r.xlsx", "out")


def test_the_users_own_links_are_followed():
    write_set("set", {"a": CASE | {"image": "linked/a.png"}, "b": CASE}, "mine")
    Path("set/linked").symlink_to(write_image("elsewhere/a.png", grey=1).parent.resolve())
    Path("set/b.png").symlink_to(write_image("elsewhere/blob.png", grey=2).resolve())
    assert [row["image"].getpixel((0, 0)) for row in load()["test"]] == [1, 2]


KILLED = """
import os, pathlib, sys, cxr_align
real, calls = pathlib.Path.write_bytes, iter(range(99))
def dying(path, data):
    if next(calls) == int(sys.argv[1]):
        real(path, data[: len(data) // 2])
        os._exit(9)
    real(path, data)
pathlib.Path.write_bytes = dying
"""


@pytest.mark.parametrize(
    ("call", "writes"),
    [(f"generate({str(DEMO)!r}, 'out', seed=%d)", 2), ("review('set', out='out/a.html', seed=%d)", 0)],
    ids=["generate", "review"],
)
@pytest.mark.filterwarnings("ignore:.*held another set")
def test_a_kill_half_way_through_a_write_leaves_the_earlier_output(call, writes):
    def output():
        return {path.name: path.read_bytes() for path in Path("out").glob("[!.]*.*")}

    published()
    flat("set")
    exec(f"import cxr_align; cxr_align.{call % 0}")
    earlier = output()
    assert python("-c", f"{KILLED}cxr_align.{call % 1}", writes).returncode == 9
    assert output() == earlier
    exec(f"import cxr_align; cxr_align.{call % 1}")
    assert output().keys() == earlier.keys() and output() != earlier


def test_two_loads_at_once_share_the_cache():
    script = (
        "import cxr_align, datasets; rows = datasets.load_dataset('cxr_align', split='all', image_size=32); "
        "print(sum(row['image'].height for row in rows), rows.cache_files)"
    )
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda _: python("-c", script), range(2))
    assert one.returncode == other.returncode == 0, one.stderr + other.stderr
    assert one.stdout == other.stdout and int(one.stdout.split()[0]) > 1000


def test_a_read_only_set_loads_and_is_left_untouched():
    def state():
        return {path: path.stat().st_mtime_ns for path in [Path("set"), *Path("set").rglob("*")]}

    published()
    flat("set")
    subprocess.run(["chmod", "-R", "a-w", "set"], check=True)
    before = state()  # which also shows a write by root, whom permissions don't stop
    assert load(image_size=8).num_rows == {"train": 2, "validation": 2, "test": 2}
    assert check("set").images == 6
    assert state() == before
