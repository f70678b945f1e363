"""Headless Chromium, driven over a pair of pipes. It opens local files and resolves no host name."""

import json
import os
import select
import subprocess
import time
from pathlib import Path

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1280,900",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # Chromium's sandbox is not for root.
]
PATIENCE = 90
KEY_CODES = {"Enter": 13, "Home": 36, "ArrowUp": 38, "ArrowRight": 39}

# The colours at points of a figure, as the browser renders the whole of it.
COLOURS_AT = """async (id, points) => {
  const figure = document.querySelector(`#${id} svg`);
  const image = new Image();
  image.src = "data:image/svg+xml," + encodeURIComponent(new XMLSerializer().serializeToString(figure));
  await image.decode();
  const canvas = new OffscreenCanvas(2 * image.width, 2 * image.height);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0, 2 * image.width, 2 * image.height);
  return points.map(([x, y]) => [...context.getImageData(2 * x, 2 * y, 1, 1).data.slice(0, 3)]);
}"""


class Browser:
    def __init__(self, profile):
        # Chromium reads commands from descriptor 3, and answers on 4.
        launcher = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >"$0" 2>&1', profile / "log"]
        self.process = subprocess.Popen(
            [*launcher, *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")},
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.terminate()
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended; see the log in its profile"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.calls:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def run(self, function, *arguments):
        """The result of a JavaScript function."""
        expression = f"({function})(...{json.dumps(arguments)})"
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_until(self, is_done):
        """Fails as soon as the page logs or throws an error, or asks for anything outside itself."""
        deadline = time.monotonic() + PATIENCE
        while True:
            done = is_done()
            self.run("() => {}")  # Collects the events so far.
            problems = self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")
            assert not problems, problems
            urls = [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")]
            assert {url for url in urls if not url.startswith(("data:", "blob:"))} <= {self.url}
            if done:
                return
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def wait_for_figures(self):
        self.wait_until(lambda: self.run("() => document.querySelector('main').ariaBusy === 'false'"))

    def open(self, path):
        self.events, self.url = [], Path(path).resolve().as_uri()
        self.call("Page.navigate", url=self.url)
        self.wait_until(lambda: self.seen("Page.loadEventFired"))
        self.wait_for_figures()
        return self

    def each(self, selector, expression="node.textContent"):
        return self.run(f"(all) => [...document.querySelectorAll(all)].map((node) => {expression})", selector)

    def text(self, selector):
        (text,) = self.each(selector)
        return text

    def colours(self, figure, points):
        return self.run(COLOURS_AT, figure, points)

    def choose(self, menu, choice):
        self.each(
            f"select[name='{menu}']",
            f"(node.value = {json.dumps(choice)}, node.dispatchEvent(new Event('change')))",
        )
        assert self.each(f"select[name='{menu}']", "node.value") == [choice]
        self.wait_for_figures()

    def point(self, figure, x, y, click=False):
        """Moves the mouse to a point of a figure, and returns what the page then says beside it."""
        place = f"new DOMPoint({x}, {y}).matrixTransform(node.getScreenCTM())"
        ((x, y),) = self.each(
            f"#{figure} svg", f"(node.scrollIntoView({{block: 'center'}}), [{place}.x, {place}.y])"
        )
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased") if click else ():
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.wait_for_figures()
        return self.text("#readout")

    def focus(self, selector):
        assert self.each(selector, "(node.focus(), node === document.activeElement)") == [True]

    def press(self, *keys):
        for key in keys:
            for kind in ("rawKeyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEY_CODES[key])
            self.wait_for_figures()

    def save(self, figure, kind):
        """Presses a figure's button, and returns the file's bytes."""
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=os.getcwd())
        self.each(f"#{figure} button", f"node.textContent === '{kind}' && node.click()")
        saved = Path(f"{figure}.{kind.lower()}")
        self.wait_until(lambda: saved.exists() and saved.stat().st_size > 0)
        return saved.read_bytes()
