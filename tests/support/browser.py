"""Headless Chromium, driven over a pipe, and a folder served to it as a static host would."""

import json
import os
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest


def chromium(profile):
    """The start of its command line."""
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("there is no Chromium")
    return [
        *(browser, "--headless", "--no-first-run", "--disable-quic", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        f"--user-data-dir={profile}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]


class Page:
    """One tab, in the words of the DevTools protocol."""

    def __init__(self, process):
        self._process, self._numbers, self._session = process, count(), {}
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)

    def send(self, method, **params):
        message = {"id": next(self._numbers), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := json.loads(b"".join(iter(self._byte, b"\0")))).get("id") != message["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _byte(self):
        return self._process.stdout.read(1) or pytest.fail("Chromium has stopped")

    def value(self, script):
        options = {"returnByValue": True, "awaitPromise": True}
        return self.send("Runtime.evaluate", expression=script, **options)["result"].get("value")

    def wait_for(self, script, seconds=30):
        end = time.monotonic() + seconds
        while self.value(script) is not True:
            assert time.monotonic() < end, (script, self.value("document.body.innerText"))
            time.sleep(0.1)


@contextmanager
def page_of(folder, profile):
    """A tab that shows the folder's index.html, from below the root of a host."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
    command = [*piped, *chromium(profile), "--disable-gpu", "--remote-debugging-pipe"]
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            page = Page(process)
            page.send("Page.navigate", url=f"http://127.0.0.1:{server.server_port}/{folder.name}/")
            yield page
        finally:
            process.terminate()
            server.shutdown()
