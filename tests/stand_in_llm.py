"""An OpenAI-compatible server on loopback, whose model believes what a test tells it to."""

import csv
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cxr_align

MODEL = "org/stand-in"
ANSWER_OF = {"present": "yes", "absent": "no", "uncertain": "maybe", "unrelated": "no"}


def kind_of(request):
    return request["response_format"]["json_schema"]["name"]


def text_of(request):
    """The report text in a question."""
    asked = request["messages"][-1]["content"]
    return re.match(r'Text: (.*)\n|The radiologist wrote: "(.*)"\n', asked).expand(r"\1\2")


def is_probe(request):
    return request["max_tokens"] == 1


def completion(content, finish_reason="stop"):
    text = content if isinstance(content, str) or content is None else json.dumps(content)
    return 200, {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}]}


def sensible(text, finding):
    if re.search(r"\bno\b|nowhere|evaporated", text, re.IGNORECASE):
        return "absent"
    return "uncertain" if "allegedly" in text else "present"


class StandIn(ThreadingHTTPServer):
    """`believes(text, finding)` gives a status. `edit` overrides fields of each observation.

    `fault(request)` may give `(status, body)` or `(status, body, headers)` in place of the reply; for the list of
    models, `request` is None. It sees the probe only if `spares_probe` is false.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models, self.believes, self.edit = [MODEL], sensible, {}
        self.fault, self.spares_probe = lambda request: None, True
        self.questions, self.headers = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def options(self):
        return {"llm": self.url, "llm_model": self.models[0]}

    @property
    def flags(self):
        return ["--llm", self.url, "--llm-model", self.models[0]]

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that was killed, or gave up, has hung up."""

    def reply_to(self, request):
        is_question = request is not None and not is_probe(request)
        if is_question:
            self.questions.append(request)
        if (is_question or not self.spares_probe) and (reply := self.fault(request)):
            return reply
        if request is None:
            return 200, {"data": [{"id": name} for name in self.models]}
        return completion(self._content(request)) if is_question else completion("{", "length")

    def _content(self, request):
        text, last = text_of(request), request["messages"][-1]["content"].rpartition("\n")[2]
        if kind_of(request) == "confirm":
            return {"answer": ANSWER_OF[self.believes(text, last)]}
        return {"observations": [self._observation(text, each) for each in last.partition(": ")[2].split("; ")]}

    def _observation(self, text, concept):
        side, size = (re.search(words, text.lower()) for words in ("left|right|bilateral", r"\b(small|large)\b"))
        said = {"concept": concept, "quote": text, "status": self.believes(text, concept)}
        return said | {"side": side and side[0], "size": size and size[0]} | self.edit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(None)

    def do_POST(self):
        self._answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _answer(self, request):
        self.server.headers.append(self.headers)
        is_known = self.path == ("/v1/chat/completions" if request else "/v1/models")
        status, body, *headers = self.server.reply_to(request) if is_known else (404, "Not found")
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def table(*texts):
    with Path("reports.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(f"r{number}", text, f"{number}.png") for number, text in enumerate(texts)]
        csv.writer(file).writerows([("id", "report", "image"), *rows])
    return "reports.csv"


def readings(server, *texts, **options):
    """Each report's reading, and what the model did."""
    result = cxr_align.read_reports(table(*texts), "readings.jsonl", **server.options | options)
    return [json.loads(line) for line in result.file.read_text().splitlines()], result.llm


def cases_in(folder):
    return json.loads(Path(folder, "cxr-align.json").read_bytes())["custom"]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
