"""Where reports go, and what a long run survives. Every server here is the test's own, on loopback."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
import urllib3

import cxr_align
from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.cli import main
from cxr_align.builder.core import chat_server
from cxr_align.builder.labelers.llm import checks, questions, server_at
from cxr_align.builder.labelers.llm.answers import Answers
from helpers import ROOT
from stand_in_llm import StandIn, cases_in, completion, files_in, kind_of, readings, table, text_of

ODD = "There is a stubborn left pleural effusion."
MANY = [f"There is a {word} left pleural effusion." for word in ("stubborn", "nasty", "whopping", "dreary", "pesky")]
STORED = ROOT / "tests/formats/llm-answers-v1"
KEY = "made-up-key-123"


@pytest.fixture(autouse=True)
def no_pause_between_tries(monkeypatch):
    monkeypatch.setattr(chat_server, "_RETRIES", chat_server._RETRIES.new(backoff_factor=0))


@pytest.fixture
def other():
    running = StandIn()
    yield running
    running.stop()


@pytest.fixture
def no_connections(monkeypatch):
    monkeypatch.setattr(urllib3.PoolManager, "request", lambda *_, **__: pytest.fail("a request was made"))


@pytest.mark.parametrize(
    "host", ["gpu.invalid", "192.0.2.1", "localhost.invalid", "127.0.0.1.invalid", "[2001:db8::1]"]
)
def test_another_host_needs_the_flag(no_connections, capsys, host):
    url = f"http://{host}:8000/v1"
    assert main(["generate", table(ODD), "--out", "set", "--llm", url, "--llm-model", "m"]) == 2
    message = capsys.readouterr().err
    assert "PhysioNet's terms" in message
    assert "--llm-allow-remote" in message
    assert server_at(url, "m", True, 1, 1).url == url


@pytest.mark.parametrize(
    "url", ["http://localhost:1/v1", "http://127.0.0.2/a/v1/", "https://[::1]/v1", " HTTP://LOCALHOST/v1"]
)
def test_loopback_needs_no_flag(no_connections, url):
    assert server_at(url, "m", False, 1, 1).url == url.strip().rstrip("/").lower()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"llm": "localhost:8000/v1"}, "ends in /v1"),
        ({"llm": "http://localhost:8000"}, "ends in /v1"),
        ({"llm": "http://localhost:port/v1"}, "ends in /v1"),
        ({"llm": f"http://me:{KEY}@localhost/v1"}, "no password"),
        ({"llm": f"http://localhost/v1?key={KEY}"}, "no password"),
        ({"llm": None}, "Give both"),
        ({"llm_model": None}, "Give both"),
        ({"llm": None, "llm_model": None, "llm_cache": "file"}, "need --llm URL"),
        ({"llm_allow_remote": "no"}, "True or False"),
        ({"llm_requests": 0}, "at least 1"),
        ({"llm_requests": 10**6}, "at most"),
        ({"llm_cache": "set/answers"}, "hold report text"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(no_connections, options, message):
    with pytest.raises(CxrAlignError, match=message) as error:
        cxr_align.generate(table(ODD), "set", **{"llm": "http://localhost/v1", "llm_model": "m"} | options)
    assert KEY not in str(error.value)


def test_proxy_settings_are_not_followed(llm, other, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert readings(llm, ODD)[1].read == 1
    assert other.headers == []


@pytest.mark.parametrize("status", [302, 307, 308])
def test_redirects_are_not_followed(llm, other, status):
    llm.fault = lambda request: (status, "", {"Location": f"{other.url}/chat/completions"})
    with pytest.warns(CxrAlignWarning, match=checks.NO_REPLY):
        assert readings(llm, ODD)[1].read == 0
    llm.spares_probe = False
    with pytest.raises(CxrAlignError, match="Redirects are not followed"):
        readings(llm, ODD)
    assert other.headers == []


def test_the_key_is_sent_but_never_stored_or_printed(llm, monkeypatch, capsys, caplog):
    caplog.set_level("DEBUG")
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-server")
    readings(llm, MANY[1])
    assert {each["Authorization"] for each in llm.headers} == {None}
    monkeypatch.setenv("CXR_ALIGN_LLM_KEY", f"{KEY}\n")
    llm.fault = lambda request: completion(f"Your key is {KEY}") if "whopping" in text_of(request) else None
    command = ["generate", table(*MANY), "--out", "set", *llm.flags]
    assert main(command) == 0
    assert llm.headers[-1]["Authorization"] == f"Bearer {KEY}"
    llm.spares_probe = False
    for status in (400, 401):
        llm.fault = lambda request, status=status: (status, f"Bad key {KEY}")
        assert main(command) == 2
    monkeypatch.setenv("CXR_ALIGN_LLM_KEY", f"{KEY}\nmore")
    assert main(command) == 2
    printed = "".join(capsys.readouterr()) + caplog.text
    assert "Put the server's key in CXR_ALIGN_LLM_KEY" in printed
    assert KEY not in printed
    assert "stubborn" not in printed
    assert [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("command", [("generate", "set"), ("read", "readings.jsonl"), ("label", "labels.csv")])
@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ("name", "has no model 'other'. Give --llm-model one of its own: org/stand-in."),
        ("page", "lists no models"),
        ("schema", "It said: response_format is not supported"),
        ("loading", "HTTP 503"),
    ],
)
def test_a_server_that_cannot_serve_gets_one_message_before_the_work(llm, capsys, command, trouble, message):
    arguments = [command[0], table(ODD), "--out", f"out/{command[1]}", *llm.flags]
    assert main(arguments) == 0
    printed = capsys.readouterr().out
    assert "The language model read 1 of 1 clause" in printed
    assert str(next(Path("cache").resolve().rglob("*.sqlite"))) in printed
    before = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    llm.questions.clear()
    llm.spares_probe = False
    llm.fault = {
        "name": lambda request: None,
        "page": lambda request: (200, "<html>"),
        "schema": lambda request: request and (400, "response_format is not supported"),
        "loading": lambda request: (503, "Loading model"),
    }[trouble]
    table(*MANY)
    assert main(arguments + ["--llm-model", "other"] * (trouble == "name")) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert llm.questions == []
    assert {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()} == before


def test_a_server_that_is_down_is_named(llm, capsys):
    llm.shutdown()
    llm.socket.shutdown(0)  # the port stays ours, and refuses
    assert main(["generate", table(ODD), "--out", "set", *llm.flags, "--llm-timeout", "1"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"No answer came from {llm.url}" in line
    assert not Path("set").exists()


def test_ollamas_default_tag_may_be_left_out_and_a_path_is_not_recorded(llm):
    llm.models = ["llama:latest", "/home/me/models/small.gguf"]
    for name, recorded in (("llama", "llama"), (llm.models[1], "small.gguf")):
        cxr_align.generate(table(ODD), "set", llm=llm.url, llm_model=name)
        assert json.loads(Path("set/provenance.json").read_bytes())["options"]["llm_model"] == recorded


@pytest.mark.parametrize("kind", ["observe", "confirm"])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (completion({"answer": "yes", "observations": []}, "length"), checks.CUT_OFF),
        (completion('{"observations": [{"conc'), checks.MALFORMED),
        (completion(None), checks.MALFORMED),
        (completion("\ud800"), checks.MALFORMED),
        (completion("[" * 100_000), checks.MALFORMED),
        (completion({"observations": "none", "answer": ["yes"]}), checks.MALFORMED),
        ((200, "<html>"), checks.MALFORMED),
        ((200, {"choices": []}), checks.MALFORMED),
        ((200, " " * 2_000_000), checks.MALFORMED),
        ((400, f"Too long: {ODD}"), checks.NO_REPLY),
        ((500, "Failed"), checks.NO_REPLY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_costs_only_its_clause_and_is_counted(llm, kind, reply, reason):
    llm.fault = lambda request: reply if (kind_of(request), text_of(request)) == (kind, ODD) else None
    with pytest.warns(CxrAlignWarning, match=f"^1 clause stayed unread because {reason}"):
        found, summary = readings(llm, *MANY[:2])
    assert ([each["reader"] for each in found], summary.unread) == ([None, "llm"], {reason: 1})
    llm.fault = lambda request: None  # the server is mended
    Path("readings.jsonl").unlink()
    assert readings(llm, *MANY[:2])[1].read == 2


def test_what_0_2_0_stored_is_reused_but_for_its_failures(llm):
    shutil.copy(STORED / "answers.sqlite", ".")
    asked = json.loads((STORED / "questions.json").read_bytes())
    llm.fault = lambda request: completion({"answer": "no"})
    for number in (3, 0):
        with closing(server_at(llm.url, llm.models[0], False, 1, 9)) as server:
            answers = Answers(server, Path("answers.sqlite"))
            replies = answers.to(asked.values(), "")
        found = {kind: json.loads(replies[question].text)["answer"] for kind, question in asked.items()}
        assert (answers.asked, found) == (number, {"usable": "yes", "cut off": "no", "null": "no", "prose": "no"})


@pytest.mark.parametrize("refused", [None, "reasoning_effort", "chat_template_kwargs"])
def test_thinking_is_turned_off_in_each_way_that_the_server_takes(llm, refused):
    def thinking(request):
        if refused in request:
            return 400, "Unknown field"
        is_off = request.get("reasoning_effort") == "none" or request.get("chat_template_kwargs")
        return None if is_off else completion("", "length")

    llm.spares_probe, llm.fault = False, lambda request: request and thinking(request)
    assert readings(llm, ODD)[1].read == 1
    switches = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
    assert all(
        each.get(name) == (None if name == refused else off) for each in llm.questions for name, off in switches.items()
    )


@pytest.mark.parametrize("content", [None, "", "\n"])
def test_an_empty_reply_to_the_probe_stops_the_run(llm, content):
    reply = {"choices": [{"message": {"content": content, "reasoning": "Let me think"}, "finish_reason": "length"}]}
    llm.spares_probe, llm.fault = False, lambda request: request and (200, reply)
    with pytest.raises(CxrAlignError, match=r"empty reply.*thinks"):
        readings(llm, ODD)
    assert ODD not in json.dumps(llm.questions)


def test_an_answer_that_the_server_took_for_reasoning_is_read(llm):
    def misplaced(request):
        message = {"content": None, "reasoning_content": json.dumps(llm._content(request))}
        return 200, {"choices": [{"message": message, "finish_reason": "stop"}]}

    llm.fault = misplaced
    assert readings(llm, ODD)[1].read == 1


def test_a_busy_or_slow_server_is_tried_again(llm):
    troubles = [lambda: (429, ""), lambda: (503, ""), lambda: threading.Event().wait(1.5)]
    llm.fault = lambda request: troubles.pop()() if troubles else None
    assert readings(llm, ODD, llm_timeout=1)[1].read == 1
    assert [kind_of(question) for question in llm.questions[:4]] == ["observe"] * 4


def test_requests_run_side_by_side_and_each_distinct_question_once(llm):
    together = threading.Barrier(len(MANY), timeout=30)
    llm.fault = lambda request: kind_of(request) == "observe" and together.wait() is None
    _, summary = readings(llm, *MANY, *(f"Mild cardiomegaly. {text}" for text in MANY))
    assert summary.read == 2 * len(MANY)
    assert summary.asked == len(llm.questions) == len(set(map(json.dumps, llm.questions))) == 2 * len(MANY) + 1


def test_a_repeat_asks_nothing_and_gives_the_same_bytes(llm):
    first = cxr_align.generate(table(*MANY), "first", **llm.options)
    llm.believes = lambda *_: "absent"
    second = cxr_align.generate("reports.csv", "second", **llm.options)
    assert (second.llm.asked, second.llm.reused) == (0, first.llm.asked)
    assert files_in("first") == files_in("second")
    assert files_in("first").keys() == {"cxr-align.json", "excluded.csv", "provenance.json"}
    assert os.name == "nt" or first.llm.cache.stat().st_mode & 0o077 == 0


def test_answers_are_reused_only_for_the_same_model_and_prompt(llm, other, monkeypatch):
    asked = readings(llm, ODD, llm_cache="answers")[1].asked
    assert readings(other, ODD, llm_cache="answers")[1].asked == 0  # the server has moved
    assert [readings(each, ODD)[1].asked for each in (llm, other)] == [asked, asked]
    llm.models = ["another"]
    assert readings(llm, ODD, llm_cache="answers")[1].asked == asked
    digest = questions.prompt_digest()
    monkeypatch.setitem(questions.packaged_toml("labelers/llm/prompts.toml")["observe"], "system", "Read.")
    assert readings(llm, ODD, llm_cache="answers")[1].asked == 1
    assert questions.prompt_digest() != digest


def test_a_file_that_is_not_our_cache_is_left_alone(llm):
    Path("notes.txt").write_text("My notes. " * 100)
    with closing(sqlite3.connect("mine.sqlite")) as database:
        database.execute("CREATE TABLE patients (name)")
    for name in ("notes.txt", "mine.sqlite"):
        before = Path(name).read_bytes()
        with pytest.raises(CxrAlignError, match=f"{name} can't hold the model's answers"):
            readings(llm, ODD, llm_cache=name)
        assert Path(name).read_bytes() == before


def test_a_server_that_fails_midway_stops_the_run_which_then_resumes(llm):
    cxr_align.generate(table("Mild cardiomegaly."), "set")
    before = files_in("set")
    llm.spares_probe, llm.fault = False, lambda request: (503, "Gone") if len(llm.questions) > 3 else None
    with pytest.raises(CxrAlignError, match="the same command resumes"):
        cxr_align.generate(table(*MANY), "set", llm_requests=1, **llm.options)
    assert files_in("set") == before
    llm.fault = lambda request: None
    result = cxr_align.generate("reports.csv", "new-set", **llm.options)
    assert (result.kept, result.llm.reused) == (len(MANY), 3)


@pytest.mark.slow
def test_a_killed_run_resumes(llm):
    command = [sys.executable, "-m", "cxr_align", "generate", table(*MANY), "--out", "set", *llm.flags]
    with subprocess.Popen([*command, "--llm-requests", "1"], env=os.environ | {"PYTHONPATH": str(ROOT)}) as process:

        def kill(request):
            if kind_of(request) == "confirm":
                process.kill()
                process.wait()

        llm.fault = kill
        assert process.wait(240) != 0
    assert not Path("set").exists()
    llm.fault = lambda request: None
    assert cxr_align.generate("reports.csv", "set", **llm.options).llm.reused == len(MANY)
    cxr_align.generate("reports.csv", "afresh", llm_cache="new", **llm.options)
    assert files_in("set") == files_in("afresh")
    assert len(cases_in("set")) == len(MANY)
