"""The whole way, against llama.cpp and a real, very small model."""

import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
import urllib3

import cxr_align
from cxr_align.builder.labelers.llm import checks
from helpers import lacking
from stand_in_llm import cases_in, files_in, table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*made-up text wrong")]

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    """A module's fixtures are set up before a test's own turn the Hub off."""
    if not (program := shutil.which("llama-server")):
        lacking("llama-server on PATH")
    from smollm_gguf import convert, downloaded  # it imports torch

    folder = tmp_path_factory.mktemp("llama")
    try:
        convert(downloaded(SMALLEST), folder / "model.gguf", is_half=False)
    except OSError:
        lacking(f"{SMALLEST} from the Hub")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"-m model.gguf --alias smol --host 127.0.0.1 --port {port} -t 1 -np 1 -c 2048".split()
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([program, *options], cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            while not _is_healthy(port):
                assert process.poll() is None, (folder / "log").read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _is_healthy(port):
    try:
        return urllib3.request("GET", f"http://127.0.0.1:{port}/health", retries=False).status == 200
    except urllib3.exceptions.HTTPError:
        return False


def test_a_real_model_answers_under_the_schema_and_gives_no_false_case(llama):
    reports = table(
        "Mild cardiomegaly.",
        "There is a stubborn small left pleural effusion.",
        "The pneumothorax has evaporated.",
        "I am not convinced there is a pneumothorax.",
        "There is stubborn pneumonia.",
        "There is stubborn cardiomegaly.",
    )
    with pytest.raises(cxr_align.CxrAlignError, match="one of its own: smol"):
        cxr_align.generate(reports, "set", llm=llama, llm_model="big")
    first = cxr_align.generate(reports, "set", llm=llama, llm_model="smol", llm_requests=1).llm
    assert first.clauses == 5 and first.asked > 4  # four are put to it, and some first answer is asked about again
    assert first.unread.keys().isdisjoint({checks.NO_REPLY, checks.MALFORMED, checks.NO_CONCEPT})
    assert {"r0"} <= cases_in("set").keys() <= {"r0", "r1", "r4", "r5"}
    assert json.loads(Path("set/provenance.json").read_bytes())["options"]["llm_model"] == "smol"
    assert cxr_align.generate(reports, "again", llm=llama, llm_model="smol").llm.asked == 0
    assert files_in("set") == files_in("again")
