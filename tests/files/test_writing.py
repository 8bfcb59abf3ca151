"""Output is written whole, people's work is kept, and a killed run leaves nothing in the way."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from codecs import BOM_UTF8
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, check, generate, label, read_reports
from cxr_align.builder.core.cases import Case
from cxr_align.builder.files.provenance import Provenance
from cxr_align.builder.files.scratch import temporary_folder
from cxr_align.builder.files.sets import set_files, write_set
from cxr_align.builder.files.writing import replacing, write_file, write_files
from helpers import CASE, ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def a_set(name, reports=None, **origin):
    return set_files([Case(name, "mine", **CASE)], [], Provenance(source=name, **origin), reports)


def contents(folder):
    """Empty folders count, as None."""
    paths = Path(folder).rglob("*")
    return {str(p.relative_to(folder)): p.read_bytes() if p.is_file() else None for p in paths}


def killed_at(step, call):
    """Runs `call` in a process that dies at its `step`th change to the disk. False if it got through."""
    if (child := os.fork()) == 0:
        steps = count()

        def dying(change):
            return lambda *a, **k: os._exit(9) if next(steps) == step else change(*a, **k)

        os.rename, os.replace, os.unlink, os.rmdir = map(dying, (os.rename, os.replace, os.unlink, os.rmdir))
        try:
            call()
        finally:
            os._exit(0)
    return bool(os.waitpid(child, 0)[1])


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


@pytest.mark.parametrize("earlier", ["none", "empty", "set"])
def test_after_a_kill_at_any_step_readers_get_one_whole_set_or_a_refusal(earlier, tmp_path, recwarn):
    old, new = a_set("old", b"{}\n"), a_set("new") | {"images/1.png": b"1"}
    kept = {"earlier-1": None, **{f"earlier-1/{name}": data for name, data in old.items()}} if earlier == "set" else {}
    after, seen = new | {"images": None} | kept, set()
    for step in count():
        out = tmp_path / str(step) / "out"
        (out if earlier == "empty" else out.parent).mkdir(parents=True)
        if earlier == "set":
            write_set(out, old)
        before = contents(out)
        was_killed = killed_at(step, lambda out=out: write_set(out, new))
        if visible(out) in (before, after):
            seen.add("new" if visible(out) == after else "old")
        else:
            seen.add("mixed")
            for opening in (out, out / "cxr-align.json") if (out / "cxr-align.json").exists() else (out,):
                with pytest.raises(CxrAlignError, match="mix of old and new"):
                    check(opening)
        write_set(out, new)
        assert contents(out) == after and list(out.parent.iterdir()) == [out]
        if not was_killed:
            break
    assert seen == ({"old", "new"} if earlier == "none" else {"old", "new", "mixed"})


def test_an_edit_made_after_a_kill_is_not_lost(tmp_path):
    for step in count():
        write_files(out := tmp_path / str(step), {"a": b"old", "b": b"old"})
        killed_at(step, lambda out=out: write_files(out, {"a": b"new", "b": b"new"}))
        if (out / "a").read_bytes() == b"new":
            break
    (out / "b").write_bytes(b"edited")
    os.utime(out / "b", (time.time() + 1,) * 2)
    write_files(out, {"c": b""})
    assert contents(out) == {"a": b"new", "b": b"new", "b.earlier-1": b"edited", "c": b""}


def test_leftovers_go_and_a_users_hidden_folder_stays(tmp_path):
    for name in (".cxr-align-0123456789abcdef/work/cxr-align.json", ".cxr-align-settings/mine"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("text")
    write_file(tmp_path / "labels.csv", b"id\n")
    assert {path.name for path in tmp_path.iterdir()} == {"labels.csv", ".cxr-align-settings"}


def test_an_unfinished_commit_has_no_say_outside_its_folder(tmp_path):
    (mine := tmp_path / "mine").write_text("text")
    (planted := tmp_path / "out/.cxr-align-committed/new/up").mkdir(parents=True)
    (planted / "mine").touch()
    (tmp_path / "out/up").symlink_to(tmp_path)
    with pytest.raises(CxrAlignError, match="leads outside"):
        write_files(tmp_path / "out", {"b": b""})
    assert mine.read_text() == "text"


def test_runs_that_start_together_write_whole_or_name_the_other_run(tmp_path):
    def write(out, name):
        try:
            write_files(out, {"a": name, "b": name})
        except CxrAlignError as error:
            return str(error)

    for number in range(40):
        with ThreadPoolExecutor() as pool:
            errors = list(pool.map(write, [tmp_path / str(number)] * 3, (b"1", b"2", b"3")))
        assert all("Another run" in error for error in errors if error), errors
        assert len(set(visible(tmp_path / str(number)).values())) == 1


def test_a_temporary_folder_outlives_a_kill_only_until_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def use():
        with temporary_folder() as folder:
            (folder / "text").touch()

    assert killed_at(0, use) and contents(tmp_path)
    with temporary_folder() as live:
        use()
        assert list(tmp_path.iterdir()) == [live.parent] and live.parent.stat().st_mode & 0o77 == 0
    assert not contents(tmp_path)


def test_two_runs_into_one_new_folder_are_told_so(tmp_path):
    with replacing(out := tmp_path / "out") as draft:
        draft.write({"a": b"first"})
        with pytest.raises(CxrAlignError, match="Another run is writing"):
            write_files(out, {"a": b"second"})
        write_file(tmp_path / "other", b"")
    assert contents(tmp_path) == {"out": None, "out/a": b"first", "other": b""}
    with pytest.raises(CxrAlignError, match="Another run has written"), replacing(tmp_path / "late"):
        shutil.copytree(out, tmp_path / "late")


@pytest.mark.parametrize(
    ("code", "remedy"), [(errno.ENOSPC, "Free some"), (errno.EROFS, "may write to"), (errno.EIO, r"\. Name another")]
)
def test_the_remedy_fits_the_cause(tmp_path, code, remedy):
    with pytest.raises(CxrAlignError, match=f"{os.strerror(code)}.*{remedy}"), replacing(tmp_path / "out"):
        raise OSError(code, os.strerror(code))
    assert not contents(tmp_path)


def test_a_file_or_folder_in_the_way_is_named(tmp_path):
    write_files(tmp_path / "out", {"a": b"old", "b/c": b""})
    with pytest.raises(CxrAlignError, match="A file stands where"):
        write_files(tmp_path / "out/a/below", {"a": b""})
    with pytest.raises(CxrAlignError, match="A folder stands where"):
        write_files(tmp_path / "out", {"a": b"new", "b": b""})
    assert contents(tmp_path / "out") == {"a": b"old", "b": None, "b/c": b""}


def test_a_file_closed_to_others_stays_so(tmp_path):
    (file := tmp_path / "labels.csv").touch(0o600)
    write_file(file, b"id\n")
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_set_that_would_change_is_kept_whole_and_one_that_would_not_is_left_alone():
    Path("reports.csv").write_text("id,report\n1,Cardiomegaly. Small left effusion. No edema. No pneumothorax.\n")
    generate("reports.csv", "out", keep_all=True)
    generate("reports.csv", "out", keep_all=True)
    Path("out/release.key").write_text("key")
    before = contents("out")
    with pytest.warns(CxrAlignWarning, match="held another set.*It is kept in .*earlier-1"):
        generate("reports.csv", "out", seed=1)
    assert contents("out/earlier-1") == before and not Path("out/reports.jsonl").exists()


def test_a_set_of_an_earlier_release_is_kept_by_the_unchanged_command():
    shutil.copytree(ROOT / "tests/formats/set-v1", "out")
    Path("reports.csv").write_text("id,report\n1,Cardiomegaly.\n")
    with pytest.warns(CxrAlignWarning, match="earlier-1"):
        generate("reports.csv", "out")
    assert contents("out/earlier-1") == contents(ROOT / "tests/formats/set-v1")


def test_the_record_of_a_review_is_kept_though_it_changed_no_case(tmp_path):
    write_set(out := tmp_path / "out", reviewed := a_set("old", reviews=[{"seed": 1}]))
    with pytest.warns(CxrAlignWarning, match="earlier-1"):
        write_set(out, a_set("old"))
    assert contents(out / "earlier-1") == reviewed


@pytest.mark.parametrize("name", ["excluded.csv", "reports.jsonl"])
def test_an_edited_file_of_a_set_is_kept(tmp_path, name):
    write_set(out := tmp_path / "out", files := a_set("old", b"{}\n"))
    (out / name).write_text("my notes")
    with pytest.warns(CxrAlignWarning, match="earlier-1"):
        write_set(out, files)
    assert (out / "earlier-1" / name).read_text() == "my notes"


def test_a_users_own_reports_file_stays(tmp_path):
    write_set(out := tmp_path / "out", a_set("old"))
    (out / "reports.jsonl").write_text("mine")
    write_set(out, a_set("old"))
    assert (out / "reports.jsonl").read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "name", "saved"),
    [
        (label, "l.csv", lambda data: data.replace(b",1,", b",0,")),
        (label, "l.csv", lambda data: BOM_UTF8 + data.replace(b",", b";").replace(b"\n", b"\r\n")),
        (read_reports, "r.jsonl", lambda data: BOM_UTF8 + data.replace(b"present", b"absent")),
    ],
)
def test_a_corrected_file_is_kept(command, name, saved):
    Path("reports.csv").write_text("id,report\n7,Cardiomegaly.\n")
    fresh = command("reports.csv", name).file.read_bytes()
    command("reports.csv", name)  # loses nothing
    Path(name).write_bytes(corrected := saved(fresh))
    kept = name.replace(".", ".earlier-1.")
    with pytest.warns(CxrAlignWarning, match=f"kept as .*{kept}"):
        command("reports.csv", name)
    assert Path(name).read_bytes() == fresh != corrected == Path(kept).read_bytes()


@pytest.mark.slow
def test_workers_end_with_a_killed_parent():
    script = (
        "import multiprocessing as m, time\nfrom cxr_align.builder.generation.workers import Workers\n"
        "pool = Workers(2); print(*(child.pid for child in m.active_children()), flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, stdout=subprocess.PIPE) as parent:
        workers = list(map(int, parent.stdout.readline().split()))
        parent.kill()
        try:
            parent.communicate(timeout=20)  # the pipe closes when the last worker has ended
        except subprocess.TimeoutExpired:
            for worker in workers:
                os.kill(worker, signal.SIGKILL)
            raise
    assert workers
