"""Output is written whole, people's work is kept, and a killed run leaves nothing in the way."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from codecs import BOM_UTF8
from itertools import count
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, generate, label, read_reports
from cxr_align.builder.core.cases import Case
from cxr_align.builder.files.scratch import temporary_folder
from cxr_align.builder.files.sets import own_provenance, set_files, write_set
from cxr_align.builder.files.writing import replacing, write_file, write_files
from helpers import CASE, ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def a_set(name, reports=None, **origin):
    return set_files([Case(name, "mine", **CASE)], [], {"source": name, **origin}, reports)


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


@pytest.mark.parametrize("earlier", ["none", "empty", "set"])
def test_after_a_kill_at_any_step_the_next_run_finds_one_whole_set_and_leaves_nothing_hidden(earlier, tmp_path):
    old, new = a_set("old", b"{}\n"), a_set("new") | {"images/1.png": b"1"}
    found = []
    for step in count():
        out = tmp_path / str(step) / "out"
        (out if earlier == "empty" else out.parent).mkdir(parents=True)
        if earlier == "set":
            write_set(out, old)
        before = contents(out)
        was_killed = killed_at(step, lambda out=out: write_set(out, new))
        own_provenance(out)
        found.append(contents(out))
        assert found[-1] in (before, new | {"images": None})
        write_set(out, new)
        assert contents(out) == new | {"images": None} and list(out.parent.iterdir()) == [out]
        if not was_killed:
            break
    assert found[0] != found[-1]


def test_an_edit_made_after_a_kill_is_not_taken_back(tmp_path):
    write_files(out := tmp_path / "out", {"a": b"old", "b": b"old"})
    for step in count():
        killed_at(step, lambda: write_files(out, {"a": b"new", "b": b"new"}))
        if (out / "a").read_bytes() == b"new":
            break
    (out / "a").write_bytes(b"edited")
    write_files(out, {"c": b""})
    assert contents(out) == {"a": b"edited", "b": b"old", "c": b""}


def test_leftovers_go_and_a_users_hidden_folder_stays(tmp_path):
    for name in (".cxr-align-k3_x9abc/new/cxr-align.json", ".cxr-align-settings/mine"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("text")
    write_file(tmp_path / "labels.csv", b"id\n")
    assert {path.name for path in tmp_path.iterdir()} == {"labels.csv", ".cxr-align-settings"}


def test_a_journal_has_no_say_outside_its_folder(tmp_path):
    (mine := tmp_path / "mine").write_text("text")
    (scratch := tmp_path / "out/.cxr-align-unfinished/new").mkdir(parents=True)
    (scratch / "a").touch()
    marks = {"a": [0, 0], "../mine": [mine.stat().st_size, mine.stat().st_mtime_ns]}
    scratch.with_name("journal").write_text(json.dumps(marks))
    write_files(tmp_path / "out", {"b": b""})
    assert mine.exists()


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


def test_a_reviewed_set_is_kept_each_time(tmp_path):
    Path("reports.csv").write_text("id,report\n1,Cardiomegaly.\n")
    for number in (1, 2):
        write_set(tmp_path / "out", reviewed := a_set("old", b"{}\n", reviews=[{"seed": number}]))
        write_set(tmp_path / "out", reviewed)  # loses nothing
        with pytest.warns(CxrAlignWarning, match=f"reviewed set. It is kept in .*earlier-{number}"):
            generate("reports.csv", "out")
        assert contents(f"out/earlier-{number}") == reviewed


@pytest.mark.parametrize("name", ["excluded.csv", "reports.jsonl"])
def test_an_edited_file_of_a_set_is_kept(tmp_path, name):
    write_set(out := tmp_path / "out", a_set("old", b"{}\n"))
    (out / name).write_text("my notes")
    with pytest.warns(CxrAlignWarning, match=f"{name} was changed"):
        write_set(out, a_set("new"))
    assert (out / "earlier-1" / name).read_text() == "my notes"


def test_reports_of_an_earlier_set_go_unless_they_are_the_users_or_the_input(tmp_path):
    reports = b'{"id": 1, "report": "Cardiomegaly."}\n'
    write_set(out := tmp_path / "out", a_set("old", reports))
    write_set(out, a_set("new"))
    assert contents(out) == a_set("new")
    (out / "reports.jsonl").write_bytes(reports)
    generate(out / "reports.jsonl", out)
    write_set(out, a_set("old", (out / "reports.jsonl").read_bytes()))
    with pytest.warns(CxrAlignWarning, match="made from"):
        generate(out / "reports.jsonl", out)
    assert (out / "earlier-1/reports.jsonl").read_bytes() == reports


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
