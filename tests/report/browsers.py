"""Chromium and Firefox behind the same few methods. Neither may use the network.

Playwright cannot drive a stock Firefox, so that one is driven through its own protocol, Marionette:
https://firefox-source-docs.mozilla.org/testing/marionette/Protocol.html
"""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--no-pings"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "the browser does not answer"
        time.sleep(0.05)
    return result


class Chromium:
    def __init__(self, page):
        self.page, self.complaints = page, []
        page.on("console", lambda message: self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("request", lambda request: self.requested.append(request.url))

    def open(self, path, width):
        self.requested = []
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(path.as_uri())
        assert [url for url in self.requested if not url.startswith("data:")] == [path.as_uri()]

    def run(self, script):
        return self.page.evaluate(f"() => {{ {script} }}")

    def click(self, selector):
        self.page.click(selector)

    def choose(self, menu, value):
        self.page.select_option(menu, value)

    def download(self, name):
        with self.page.expect_download() as download:
            self.click(f'a[download="{name}"]')
        assert download.value.suggested_filename == name
        return Path(download.value.path()).read_bytes()


@contextmanager
def chromium(directory):
    sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (program := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        driver = Chromium(browser.new_page(offline=True))
        yield driver
        assert driver.complaints == []


class Firefox:
    def __init__(self, stream, downloads):
        self.stream, self.downloads = stream, downloads
        self.receive()  # its greeting
        self.send("NewSession")

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, error
        return result.get("value")

    def open(self, path, width):
        # A window cannot be as narrow as a phone, but a frame can.
        frame = path.with_name("frame.html")
        frame.write_text(f'<iframe src="{path.name}" width="{width}" height="600"></iframe>')
        self.send("Navigate", url=frame.as_uri())
        self.send("SwitchToFrame", id=0)

    def run(self, script):
        return self.send("ExecuteScript", script=script, args=[])

    def click(self, selector):
        (element,) = self.send("FindElement", using="css selector", value=selector).values()
        self.send("ElementClick", id=element)

    def choose(self, menu, value):
        self.click(f'{menu} option[value="{value}"]')

    def download(self, name):
        path = self.downloads / name
        path.unlink(missing_ok=True)
        self.click(f'a[download="{name}"]')
        wait_for(
            lambda: path.exists() and path.stat().st_size and not any(self.downloads.glob("*.part"))
        )
        return path.read_bytes()


@contextmanager
def firefox(directory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("there is no firefox on PATH")
    (downloads := directory / "downloads").mkdir()
    preferences = {
        "marionette.port": 0,  # any free one on 127.0.0.1
        "network.dns.disabled": True,
        "network.connectivity-service.enabled": False,
        "network.captive-portal-service.enabled": False,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "pdfjs.disabled": True,  # so that a PDF is saved, and not opened too
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (directory / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", directory]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            note = directory / "MarionetteActivePort"
            port = int(wait_for(lambda: note.exists() and note.read_text()))
            connection = socket.create_connection(("127.0.0.1", port), timeout=120)
            with connection, connection.makefile("rwb") as stream:
                yield Firefox(stream, downloads)
        finally:
            process.terminate()
