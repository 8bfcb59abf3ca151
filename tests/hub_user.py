"""A user of the stand-in Hub. The clients read HF_ENDPOINT on import, so they run in a process of their own."""

import contextlib
import io
import multiprocessing
import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import stand_in_xet
from stand_in_hub import WRITE_TOKEN, Hub

_SESSION = {}


@pytest.fixture
def hub(request, tmp_path_factory):
    """An empty Hub. `hub.user` and `hub.rival` are two people who may write to it."""
    if not _SESSION:
        hub = _SESSION["hub"] = Hub()
        hub.user, hub.rival = (User(hub, tmp_path_factory.mktemp("home")) for _ in range(2))
        for each in (hub, hub.user, hub.rival):
            request.config.add_cleanup(each.close)
    hub = _SESSION["hub"]
    hub.reset()
    hub.user.token, hub.user.has_xet = WRITE_TOKEN, True
    return hub


def files_of(hub, revision=None):
    return {name: data for name, data in hub.repos["org/name"].files(revision).items() if name != ".gitattributes"}


def leaks(hub, secrets):
    received = hub.received()
    return [secret for secret in secrets if secret in received]


class User:
    """Each call runs in the test's working folder. What it warned of is then in `warnings`."""

    def __init__(self, hub, home):
        self.environment = {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(home),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            **stand_in_xet.ENVIRONMENT,
            # Xet's client isn't Python, so our audit hook can't hold it to loopback. These do.
            "HF_XET_DATA_DEFAULT_CAS_ENDPOINT": hub.url,
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), hub.url),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
        }
        self.token, self.has_xet, self.warnings = WRITE_TOKEN, True, []
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (self.environment,))

    def close(self):
        self._process.shutdown()

    def call(self, function, *arguments, **keywords):
        result, self.warnings = self._process.submit(
            _run, Path.cwd(), self.token, self.has_xet, function, arguments, keywords
        ).result()
        return result

    def publish(self, version="1.0.0", data_dir="set", repo="org/name", **options):
        return self.call(_publish, data_dir, repo, version=version, **options)

    def load(self, config="triplet", version="1.0.0", data_dir="set", **options):
        return self.call(_load, "cxr_align", config, data_dir=data_dir, release=f"org/name@v{version}", **options)

    def cli(self, *arguments):
        return self.call(_cli, arguments)


def _start(environment):
    os.environ.update(environment)
    sys.addaudithook(_only_loopback)
    time.sleep = lambda _: None  # between the client's retries
    import datasets
    import huggingface_hub

    assert huggingface_hub.HfApi().endpoint == datasets.config.HF_ENDPOINT == environment["HF_ENDPOINT"]
    datasets.config.USE_PARQUET_EXPORT = False


def _only_loopback(event, arguments):
    if event == "socket.getaddrinfo":
        assert arguments[0] == "127.0.0.1", f"the tests may not reach {arguments[0]}"


def _run(folder, token, has_xet, function, arguments, keywords):
    import datasets
    import huggingface_hub.constants

    from cxr_align import CxrAlignWarning

    os.chdir(folder)
    os.environ["HF_TOKEN"] = token
    huggingface_hub.constants.HF_HUB_DISABLE_XET = not has_xet
    huggingface_hub.constants.HF_HUB_CACHE = str(folder / "hub-cache")
    datasets.config.HF_DATASETS_CACHE = folder / "hf-cache"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    return result, [str(warning.message) for warning in caught if warning.category is CxrAlignWarning]


def _publish(*arguments, **options):
    from cxr_align.builder.publishing.publish import publish

    return publish(*arguments, **options)


def _load(*arguments, **options):
    import datasets

    from release_helpers import as_pixels

    return as_pixels(datasets.load_dataset(*arguments, **options))


def _cli(arguments):
    from cxr_align.builder.cli import main

    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        return main(arguments), out.getvalue(), err.getvalue()
