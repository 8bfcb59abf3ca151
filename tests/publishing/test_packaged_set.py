"""`evaluate` on an export, a dry run's folder or a release on the Hub: the set's own figures, and what is fetched."""

# ruff: noqa: F811  (the fixture `hub` is imported)

import json
import re
import shutil
from pathlib import Path

import pytest

import cxr_align
from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.loading.configs import MIRRORED
from cxr_align.builder.loading.images import opened
from cxr_align.builder.loading.options import parse_options
from cxr_align.builder.loading.packaged_set import open_set
from cxr_align.builder.publishing import parquet
from cxr_align.builder.text.facts import facts_of
from helpers import ROOT, torchrun
from hub_user import hub  # noqa: F401
from release_helpers import FULL, Fingerprint, clinic, contents, hospital, labelled
from stand_in_hub import Repo

pytestmark = pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")


def figures(data_dir, **options):
    results = cxr_align.evaluate(Fingerprint(), data_dir=data_dir, by=["view", "Sex"], **options)
    return json.dumps({key: value for key, value in results.items() if key != "meta"}), results["meta"]


def opened_split(data_dir, split="test", **options):
    local = open_set(parse_options(data_dir=data_dir, **options), split)
    entries = [*local.cases[split], *local.reports.get(split, ())]
    local.fetch_images(entries)
    return local, entries


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"configs": "triplet,reports"}, None),
        pytest.param({"configs": "negation,pairs,reports"}, (20, 16), marks=pytest.mark.slow),
        pytest.param({"format": "webdataset"}, 16, marks=pytest.mark.slow),
    ],
)
def test_an_export_gives_the_figures_of_its_set(options, size):
    labelled()
    expected, meta = figures("set", image_size=size, resplit="30/70")
    cxr_align.export("set", "out", image_size=size, resplit="30/70", **options)
    shutil.rmtree("set")
    found, about = figures("out")
    assert found == expected and '"flip"' in found and '"Sex"' in found
    assert (about["release"], about["image_size"], about["cases"]) == ("an export", meta["image_size"], meta["cases"])


def test_two_runs_with_one_process_id_and_one_cache_never_swap_images(monkeypatch):
    """As two containers may have."""
    labelled()
    cxr_align.export("set", "out", configs="triplet", resplit="30/70")
    local, replace = open_set(parse_options(data_dir="out"), "test"), Path.replace
    mine, theirs = local.cases["test"][:2]

    def after_the_other_run(partial, place):
        monkeypatch.setattr(Path, "replace", replace)
        local.fetch_images([theirs])
        return replace(partial, place)

    monkeypatch.setattr(Path, "replace", after_the_other_run)
    local.fetch_images([mine])
    own = {case.id: image for case, image in opened_split("set", resplit="30/70")[1]}
    assert all(opened(image).tobytes() == opened(own[case.id]).tobytes() for case, image in (mine, theirs))


def publish_in_small_groups():
    parquet._GROUP_ROWS, before = 2, parquet._GROUP_ROWS
    try:
        cxr_align.publish("set", "org/name", version="1.0.0", image_size=40, **FULL)
    finally:
        parquet._GROUP_ROWS = before


@pytest.mark.slow
def test_a_release_on_the_hub_gives_the_figures_of_its_set_and_only_what_is_needed_is_fetched(hub):
    def fetched():
        lines = [request.head.decode() for request in hub.requests if request.route == "resolve"]
        hub.requests.clear()
        return [found[1] for line in lines if (found := re.match(r"GET \S+/data-\w+/(\S+)", line))]

    labelled()
    hub.user.call(publish_in_small_groups)
    hub.requests.clear()
    assert hub.user.call(figures, "org/name@v1.0.0", limit=2)[0] == figures("set", image_size=40, limit=2)[0]
    few = fetched()
    found, about = hub.user.call(figures, "org/name@v1.0.0")
    assert found == figures("set", image_size=40)[0] and about["release"] == "org/name@v1.0.0"
    rest = fetched()
    assert {name.split("-")[0] for name in few + rest} <= {"index/test.json.gz", "triplet/test", "reports/test"}
    assert 1 < len(few) < len(rest), "a limit fetches only some row groups"
    hub.fail("resolve", None)
    assert hub.user.call(figures, "org/name@v1.0.0")[0] == found, "once fetched, it needs no Hub"


@pytest.mark.slow
def test_two_ranks_fetch_a_release_once(hub, monkeypatch):
    labelled()
    hub.user.publish(**FULL, public=True, configs="reports")
    hub.requests.clear()
    for name, value in (hub.user.environment | {"HF_HOME": str(Path("hf").resolve())}).items():
        monkeypatch.setenv(name, value)
    command = "-m cxr_align evaluate org/name@v1.0.0 --model release_helpers:Fingerprint --out results"
    torchrun(*command.split(), path=f"{ROOT}:{ROOT / 'tests'}")
    heads = [request.head.decode() for request in hub.requests if request.route == "resolve"]
    fetches = [(head.split()[1], *re.findall(r"(?i)range: (\S+)", head)) for head in heads if head.startswith("GET")]
    assert len(fetches) == len(set(fetches)) > 3
    assert json.loads(Path("results/results.json").read_text())["flip"]


@pytest.mark.slow
def test_a_release_in_format_1_is_scored_from_the_hub(hub):
    repo = hub.repos["org/name"] = Repo(private=False)
    repo.tags["v1.0.0"] = repo.commit(contents(folder := ROOT / "tests/formats/full-release-v1"))
    assert hub.user.call(pixels_of, "org/name@v1.0.0") == pixels_of(folder)


def pixels_of(data_dir):
    return [(exam, opened(image).tobytes()) for exam, image in opened_split(data_dir)[1]]


@pytest.mark.parametrize("name", ["full-release-v1", "webdataset-v1", "export-v2", "webdataset-v2"])
def test_a_stored_export_opens_whole(name):
    """Each was made of `hospital(count=6)` with an image size of 8."""
    hospital(count=6)
    local, entries = opened_split(ROOT / "tests/formats" / name)
    _, expected = opened_split("set")
    assert local.options.image_size == 8
    told = lambda exam: (exam.id, exam.digest, exam.patient_id, exam.split)  # noqa: E731
    assert {told(e): opened(image).tobytes() for e, image in entries} == {
        told(e): opened(image, 8).tobytes() for e, image in expected
    }
    assert all("pleural effusion" in facts_of(case).denied for case, _ in local.cases["test"] if case.id == "A0005")
    for config in ("swaps", "denials"):
        (pair,) = MIRRORED[config].items(local)["test"]
        assert "A0005" in (pair.present.case.id, pair.absent.case.id) and Path(pair.absent.image).is_file()


def test_an_export_of_0_1_0_is_scored():
    results = cxr_align.evaluate(Fingerprint(), data_dir=ROOT / "tests/formats/export-v1", tasks=["pairs"])
    assert results["meta"]["cases"] == 2 and "pairs" in results["meta"]["task_digests"]


def test_an_old_export_of_reports_alone_gives_flip():
    shutil.copytree(ROOT / "tests/formats/webdataset-v1", "out", ignore=shutil.ignore_patterns("triplet", "swaps*"))
    assert cxr_align.evaluate(Fingerprint(), data_dir="out")["flip"]["model"]["images"] == 3


def test_an_export_without_its_sets_reports_says_so_and_holds_none():
    hospital(count=6)
    cxr_align.export("set", "out", configs="triplet")
    with pytest.warns(CxrAlignWarning, match="without its set's `reports`"):
        assert not opened_split("out")[0].index.reports


@pytest.mark.parametrize(
    ("data_dir", "options", "message"),
    [
        ("out", {"split": "train"}, "Unknown split 'train'.*Choose from: test"),
        ("out", {"resplit": "50/50"}, "fixes its cases and splits"),
        ("pairs", {}, "Make it again with the triplet config"),
        ("manifest", {}, "is a manifest release.*--release"),
        ("org/name", {}, "named with its version"),
        ("cut", {}, "cut off or damaged"),
    ],
)
def test_what_cannot_be_scored_is_named(data_dir, options, message):
    clinic(count=2, split="test")
    cxr_align.export(
        "set",
        data_dir if data_dir in ("pairs", "cut") else "out",
        configs="pairs" if data_dir == "pairs" else "triplet",
    )
    cxr_align.publish("set", "org/name", version="1.0.0", dry_run="manifest")
    for shard in Path("cut").rglob("*.parquet"):
        shard.write_bytes(shard.read_bytes()[:-20])
    with pytest.raises(CxrAlignError, match=message):
        opened_split(data_dir, **options)
