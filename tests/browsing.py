"""The web app as a process, and a visitor to it in headless Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from lantern.settings import PROJECT_DIR

PATIENCE = float(os.environ.get("BROWSER_PATIENCE", 180))
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 664}


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


needs_browser = pytest.mark.skipif(
    not (find_spec("gradio") and find_spec("playwright") and chromium_path()),
    reason="needs Gradio, Playwright, and chromium on the PATH",
)


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


class App:
    """app.py on a free port, for use in a `with` block. Keywords are its environment."""

    def __init__(
        self, python=sys.executable, folder=PROJECT_DIR, program=("app.py",), port=0, **environment
    ):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = port or probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._scratch = tempfile.TemporaryDirectory()
        self._log = Path(self._scratch.name, "log")
        ours = {"GRADIO_SERVER_PORT": str(self.port), "GRADIO_TEMP_DIR": f"{self._scratch.name}/up"}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [python, *program],
                cwd=folder,
                env={**os.environ, **ours, "PYTHONUNBUFFERED": "1", **environment},
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        try:
            wait_until(lambda: self.url in self.output() or self._process.poll() is not None)
            assert self._process.poll() is None, self.output()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        print(self.output())
        self._scratch.cleanup()

    @property
    def owners_url(self):
        return re.search(r"Open (\S+)", self.output())[1]

    def output(self):
        return self._log.read_text()

    def descendants(self):
        return alive(psutil.Process(self._process.pid).children(recursive=True))


@contextmanager
def open_browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        only_loopback = (
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        )
        yield playwright.chromium.launch(executable_path=chromium_path(), args=[only_loopback])


class BrowserUser:
    """One page, with its own cookies. Its methods act on the tab that is showing."""

    def __init__(self, browser, url, width=1360, height=900, **options):
        profile = browser.new_context(viewport={"width": width, "height": height}, **options)
        self.page = profile.new_page()
        self.page.set_default_timeout(PATIENCE * 1000)
        self.page.goto(url)
        self.app = self.page.frame_locator("iframe") if url.endswith("/framed") else self.page
        self.sees(".welcome", "Start")

    def find(self, selector):
        return self.app.locator(selector).filter(visible=True)

    def sees_in_view(self, selector, text=""):
        """Like `sees`, but with no scrolling by the visitor."""
        from playwright.sync_api import expect

        self.sees(selector, text)
        expect(self.find(selector).filter(has_text=text).first).to_be_in_viewport(ratio=0.95)

    def waits_for_turn(self):
        self.find(".activity").wait_for(state="hidden")

    def text(self, selector):
        return self.find(selector).all_inner_texts()

    def sees(self, selector, text=""):
        try:
            self.find(selector).filter(has_text=text).first.wait_for()
        except Exception:
            print(self.app.locator("body").inner_text())
            raise

    def button(self, name):
        return self.app.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def go_to(self, tab):
        self.app.get_by_role("tab", name=tab, exact=True).click()
        self.sees(".results" if tab == "Results" else f"#{tab.lower()}-board .story-card")

    def field(self, label):
        return self.app.get_by_label(label, exact=True).filter(visible=True)

    def choose(self, **choices):
        """Fill in the form: `choose(policy="explorer", moves=5)`."""
        from playwright.sync_api import expect

        for name, value in choices.items():
            label = name.capitalize().replace("_", "-")
            if name != "game":
                self.unfold()
            if isinstance(value, str):
                self.field(label).click()
                self.app.get_by_role("option", name=re.compile(f"^{value}")).click()
                expect(self.field(label)).to_have_value(re.compile(f"^{value}"))
            else:
                self.field(label).fill(str(value))
                self.field(label).blur()

    def unfold(self):
        if not self.field("Seed").count():
            self.find("button.label-wrap").click()
            self.field("Seed").wait_for()
            # What is typed into a field while Gradio is still mounting it can be lost.
            self.page.wait_for_timeout(1000)

    def upload(self, button, file):
        with self.page.expect_file_chooser() as chooser:
            self.app.get_by_role("button", name=button).click()
        chooser.value.set_files(file)

    def type(self, command):
        self.find(".prompt input").fill(command)
        self.find(".prompt input").press("Enter")

    def play(self, *commands):
        for command in commands:
            moves = self.figure("moves")
            self.type(command)
            self.waits_for("moves", moves + 1)
            self.waits_for_turn()

    def figure(self, name):
        return int(self.find(f".figure.{name} .value").inner_text())

    def waits_for(self, name, value):
        self.sees(f".figure.{name} .value", re.compile(f"^{value}$"))

    def download(self, button, folder):
        with self.page.expect_download() as download:
            self.press(button)
        path = folder / download.value.suggested_filename
        download.value.save_as(path)
        return path
