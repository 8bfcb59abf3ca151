import os
import shutil
from pathlib import Path

import datasets
import pytest

from helpers import ROOT, lacking

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that need a model, a browser or processes")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test or file as failed")


def pytest_configure(config):
    if config.getoption("--no-skips"):
        config.pluginmanager.register(NoSkips())
    if "PYTEST_XDIST_WORKER" in os.environ:  # or each worker's torch would claim every core
        os.environ.setdefault("OMP_NUM_THREADS", "1")


class NoSkips:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        report = yield
        if report.skipped and not hasattr(report, "wasxfail"):
            report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (a failure under --no-skips)"
        return report

    pytest_make_collect_report = pytest_runtest_makereport


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("slow") and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip("slow: run with --slow"))


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own cache and working folder, and no Hub, as do the processes that it starts."""
    cache = tmp_path / "hf-cache"
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", cache)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(cache))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("CXR_ALIGN_DATA", raising=False)
    monkeypatch.delenv("CXR_ALIGN_IMAGES", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of real, public test data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        lacking("the public test data in ../shared")
    return folder


@pytest.fixture(scope="module")
def chromium():
    """The browser's driver, and how to start it."""
    from playwright.sync_api import sync_playwright  # the tests on the oldest datasets run without it

    if not (path := shutil.which("chromium")):
        lacking("chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium, {"executable_path": path, "args": CHROMIUM_FLAGS}


@pytest.fixture(scope="module")
def browser(chromium):
    driver, options = chromium
    with driver.launch(**options) as browser:
        yield browser


@pytest.fixture
def window(browser):
    """Tabs that share a storage. No script may fail in them, and nothing may be fetched or blocked."""
    trouble = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: trouble.append(error.error))
        context.on("console", lambda message: trouble.append(message.text))
        context.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        context.trouble = trouble
        yield context
    assert not trouble
