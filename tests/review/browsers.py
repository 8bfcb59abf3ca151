"""Chromium and Firefox behind the few actions of a reviewer. Playwright can't drive a stock Firefox; Marionette can."""

import json
import shutil
import socket
import time
from contextlib import contextmanager
from pathlib import Path

from helpers import lacking
from review_helpers import TEXTS

PATIENCE = 180  # seconds: a page of 500 X-rays opens slowly beside the other checks


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class Tab:
    def text(self, selector):
        return self.run(f"document.querySelector({selector!r}).innerText")

    def texts(self):
        return [self.run(f"document.getElementById('{name}').textContent") for name in TEXTS]

    def select(self, start):
        """All of the statement that starts so, in a mend."""
        field = f"[...document.querySelectorAll('textarea')].find(field => field.value.startsWith({start!r}))"
        self.run(f"({field}.focus(), {field}.select())")

    def save(self, name="v.json"):
        """The cases of the file that the page saves."""
        self.download(name)
        return json.loads(Path(name).read_text())["cases"]

    def verdicts(self):
        return [case["verdict"] for case in self.save("peek.json")]

    def load(self, path):
        self.choose_file(Path(path).resolve())
        eventually(lambda: Path(path).name in self.text("#message"))
        return self.text("#message")


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page = page
        page.set_default_timeout(PATIENCE * 1000)
        self.run, self.click, self.reload, self.type = page.evaluate, page.click, page.reload, page.keyboard.type

    def open(self, path="review.html"):
        self.page.goto(Path(path).resolve().as_uri())
        return self

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def download(self, name):
        with self.page.expect_download() as download:
            self.press("Control+s")
        download.value.save_as(name)
        return download.value.suggested_filename

    def choose_file(self, path):
        self.page.set_input_files("#file", path)


class FirefoxTab(Tab):
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.reload = driver.refresh

    def open(self, path="review.html"):
        self.driver.navigate(Path(path).resolve().as_uri())

    def run(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, keys):
        from marionette_driver.keys import Keys

        def code(name):
            known = {"Backspace": "BACK_SPACE", "Enter": "RETURN", "ArrowRight": "RIGHT", "ArrowUp": "UP"}
            return name if len(name) == 1 else getattr(Keys, known.get(name, name.upper()))

        self._strike([[code(name) for name in key.split("+")] for key in keys.split()])

    def type(self, text):
        self._strike([[letter] for letter in text])

    def _strike(self, chords):
        actions = self.driver.actions.sequence("key", "keyboard")
        for chord in chords:
            for key in chord:
                actions.key_down(key)
            for key in reversed(chord):
                actions.key_up(key)
        actions.perform()

    def resize(self, width, height):
        frame = self.run("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self.driver.set_window_rect(width=width + frame[0], height=height + frame[1])
        eventually(lambda: self.run("[innerWidth, innerHeight]") == [width, height])

    def download(self, name):
        self.press("Control+s")
        (file,) = eventually(lambda: [path for path in self.downloads.glob("*.json") if path.stat().st_size])
        shutil.move(file, name)
        return file.name


@contextmanager
def firefox_tab(folder):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        lacking("firefox-esr or firefox on PATH")
    try:
        from marionette_driver.marionette import Marionette
    except ImportError:
        lacking("the package marionette-driver")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    (downloads := folder / "downloads").mkdir()
    preferences = {
        "browser.download.dir": str(downloads),
        "browser.download.folderList": 2,
        "browser.download.alwaysOpenPanel": False,
        "network.dns.disabled": True,
    }
    driver = Marionette(
        "127.0.0.1",
        port,
        bin=program,
        headless=True,
        prefs=preferences,
        gecko_log=str(folder / "log"),
        workspace=folder,
    )
    try:
        driver.start_session()
        yield FirefoxTab(driver, downloads)
    finally:
        driver.cleanup()
