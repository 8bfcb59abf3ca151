"""Models behind a server. Every server here is the test's own, on loopback."""

import base64
import io
import math
import random
import threading
import zlib
from pathlib import Path

import pytest
import urllib3
from model_helpers import assert_scores_are, scorer_of
from PIL import Image, ImageStat

from cxr_align import CxrAlignError, evaluate
from cxr_align.builder.core import chat_server
from cxr_align.builder.evaluation.models._prompt import PROMPT
from stand_in_llm import StandIn, completion

pytestmark = pytest.mark.usefixtures("cases")


def log_odds(image, question):
    return ImageStat.Stat(image.convert("L")).mean[0] / 99 - zlib.crc32(question.encode()) % 7 / 3


def top(*tokens):
    listed = [{"token": token, "logprob": logprob} for token, logprob in tokens]
    return 200, {"choices": [{"message": {"content": "Yes"}, "logprobs": {"content": [{"top_logprobs": listed}]}}]}


def seeing(request):
    image, text = request["messages"][0]["content"]
    pixels = Image.open(io.BytesIO(base64.b64decode(image["image_url"]["url"].removeprefix("data:image/png;base64,"))))
    yes = log_odds(pixels, text["text"]) - 5
    return top(("The", -1), ("Yes", yes + math.log(0.75)), (" yes", yes + math.log(0.25)), ("No", -5), ("Not", -2))


@pytest.fixture
def server(monkeypatch):
    """Its `answer(request)` gives the reply, and `asked` holds the requests."""
    monkeypatch.setattr(chat_server, "_RETRIES", chat_server._RETRIES.new(backoff_factor=0))
    running = StandIn()
    running.answer, running.asked, running.spares_probe = seeing, [], False
    running.fault = lambda request: request and (running.asked.append(request) or running.answer(request))
    yield running
    running.stop()


def test_the_score_is_the_log_odds_of_yes_under_the_prompt_that_is_recorded(server):
    Path("prompt.txt").write_bytes('\ufeff{"claim": "{text}"}\r\nYes or no?\r\n'.encode())
    results = evaluate(server.url, data_dir="set", out="out", tasks=["pairs"], prompt="prompt.txt")
    about = results["meta"]["models"]["model"]
    assert (about["kind"], about["name"], about["prompt"]) == (
        "served",
        "org/stand-in",
        '{"claim": "{text}"}\nYes or no?',
    )
    assert_scores_are(lambda image, text: log_odds(image, about["prompt"].replace("{text}", text)), ["pairs"])


def test_requests_run_side_by_side(server):
    scorer, together = scorer_of(server.url, requests=3), threading.Barrier(3, timeout=30)
    server.answer = lambda request: (together.wait(), seeing(request))[1]
    image = Image.open("set/0.png")
    expected = [log_odds(image, PROMPT.format(text=text)) for text in "abca"]
    assert scorer.score(scorer.prepared(image), list("abca")) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda _: completion("Yes"), "gives no log-probabilities"),
        (lambda _: (200, "<html>"), "gives no log-probabilities"),
        (lambda _: top(("Yes", -0.1), ("The", -3)), 'lacks "yes" or "no"'),
        (lambda _: top(("Yes", -0.1), ("No", -9999), ("no", None), (" no", math.nan)), 'lacks "yes" or "no"'),
        (lambda _: top(("Yes", -0.1), ("No", -3)), "ignores it"),
        (lambda _, noise=random.Random(0): top(("Yes", -1 + noise.gauss(0, 0.02)), ("No", -3)), "ignores it"),  # noqa: B008
        (lambda _: (400, "image input is not supported"), "It said: image input is not supported"),
        (lambda _: (401, ""), "CXR_ALIGN_LLM_KEY"),
    ],
)
def test_a_server_that_cannot_score_is_refused_before_it_gets_an_x_ray(server, answer, message):
    server.answer = answer
    with pytest.raises(CxrAlignError, match=message):
        evaluate(server.url, data_dir="set", out="out")
    assert len({each["messages"][0]["content"][0]["image_url"]["url"] for each in server.asked}) <= 3
    assert not Path("out").exists()


def test_an_answer_that_ranks_low_is_asked_for(server):
    scorer = scorer_of(server.url)
    server.answer = lambda request: top(("Yes", 0), *[("No", -25)] * (request["top_logprobs"] > 20))
    assert scorer.score("image", ["text"]) == [25]


def test_a_failed_reply_is_no_score_and_the_run_resumes(server):
    how = {"data_dir": "set", "tasks": ["original_vs_negation"], "requests": 1}
    evaluate(server.url, out="whole", **how)
    whole = len(server.asked)
    for out, failure in {"error": (500, "Failed"), "no no": top(("Yes", -0.1)), "null": completion(None)}.items():
        server.asked = []
        server.answer = lambda request, failure=failure: failure if len(server.asked) >= whole else seeing(request)
        with pytest.raises(CxrAlignError, match="the same command resumes"):
            evaluate(server.url, out=out, **how)
        server.answer, server.asked = seeing, []
        evaluate(server.url, out=out, **how)
        assert len(server.asked) < whole
        assert Path(out, "scores.csv").read_bytes() == Path("whole/scores.csv").read_bytes()


@pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")
def test_other_weights_under_the_same_name_are_scored_anew(server):
    how = {"data_dir": "set", "out": "out", "tasks": ["pairs"]}
    evaluate(server.url, **how)

    def tuned(request):
        request["messages"][0]["content"][1]["text"] += "!"
        return seeing(request)

    server.answer = tuned
    evaluate(server.url, **how)
    assert_scores_are(lambda image, text: log_odds(image, PROMPT.format(text=text) + "!"), ["pairs"])


def test_of_several_models_one_must_be_named(server):
    server.models = ["a", "/home/me/b.gguf"]
    with pytest.raises(CxrAlignError, match=r"lists 2 models\. Give --served-model one of its own: a, "):
        scorer_of(server.url)
    assert scorer_of(server.url, served_model=server.models[1]).about["name"] == "b.gguf"
    assert {each["model"] for each in server.asked} == {server.models[1]}


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("http://gpu.invalid/v1", {}, "images and texts could leave this machine.*add --allow-remote"),
        ("localhost:8000/v1", {}, "--model must be a server's address"),
        ("http://me:secret@localhost/v1", {}, "no password"),
        ("org/name", {"served_model": "a"}, "needs a server's address"),
        ("org/name", {"prompt": "set/0.png"}, "is not text"),
        ("org/name", {"prompt": "set/cxr-align.json"}, "must hold {text} once"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(monkeypatch, model, options, message):
    monkeypatch.setattr(urllib3.PoolManager, "request", lambda *_, **__: pytest.fail("a request was made"))
    with pytest.raises(CxrAlignError, match=message):
        evaluate(model, data_dir="set", **options)
