"""Headless Chromium, driven through the pipe of its debugging protocol."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
]


@contextmanager
def chromium(program, profile):
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    # Chromium reads commands from descriptor 3, and answers on 4.
    shell = ["sh", "-c", 'exec "$0" "$@" 3<&0 4>&1 >/dev/null 2>&1', program]
    line = [*shell, *FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


class Tab:
    def __init__(self, process):
        self.process, self.unread, self.session, self.events = process, b"", {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (reply := self._read()):
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _read(self):
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read1()
            assert chunk, "Chromium stopped"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def seen(self, method):
        """The events of that kind since the page was opened."""
        return [event["params"] for event in self.events if event.get("method") == method]

    def problems(self):
        return [*self.seen("Runtime.exceptionThrown"), *self.seen("Log.entryAdded")]

    def pdf(self):
        return base64.b64decode(self.send("Page.printToPDF")["data"])

    def open(self, path, width=1280, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.send("Page.navigate", url=path.resolve().as_uri())
        self.wait_for("Page.loadEventFired")

    def wait_for(self, method, **params):
        while not any(params.items() <= event.items() for event in self.seen(method)):
            self._read()

    def run(self, script):
        """The value of `script`, once the page has handled its pending events."""
        later = f"new Promise(done => setTimeout(done)).then(() => ({script}))"
        reply = self.send(
            "Runtime.evaluate", expression=later, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, value="e.innerText"):
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {value})")

    def click(self, selector, nth=0):
        """Press the mouse on the middle of an element, or halfway along a line."""
        x, y = self.run(f"""(e => {{
            e.scrollIntoView({{block: "center"}});
            const box = e.getBoundingClientRect();
            if (!e.getTotalLength) return [box.x + box.width / 2, box.y + box.height / 2];
            const p = e.getPointAtLength(e.getTotalLength() / 2).matrixTransform(e.getScreenCTM());
            return [p.x, p.y];
        }})(document.querySelectorAll({json.dumps(selector)})[{nth}])""")
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key):
        code, text = {"Tab": (9, ""), "Enter": (13, "\r")}[key]
        for kind in ("keyDown", "keyUp"):
            self.send(
                "Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=code
            )

    def screenshot(self, path):
        self.run("0")
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
