"""Opens a study's HTML report in headless Chromium."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

Point = tuple[float, float]


def start_browser() -> Any:
    driver = shutil.which("chromedriver")
    assert driver, "these tests need chromium and chromium-driver; see scripts/install-deps"
    chrome: Any = webdriver
    options = chrome.ChromeOptions()
    # Chromium's sandbox does not start as root. The browser loads only these tests' pages, and has
    # no network.
    for flag in ("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                 "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return chrome.Chrome(service=Service(driver), options=options)


def points_of(path: str, commands: str) -> list[Point]:
    """Returns the end points of the given absolute commands in an SVG path."""
    return [(float(x), float(y)) for x, y in re.findall(rf"[{commands}]([-\d.]+) ([-\d.]+)", path)]


class Page:
    def __init__(self, browser: Any, file: Path) -> None:
        self.browser = browser
        self.url = file.as_uri()
        self.resize(1200)
        browser.get_log("performance")
        browser.get(self.url)

    def resize(self, width: int, height: int = 800) -> None:
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_script("dispatchEvent(new Event('resize'))")

    def each(self, selector: str, expression: str) -> list[Any]:
        """Evaluates a JavaScript expression for each matching element, which it calls `e`."""
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return list(self.browser.execute_script(script, selector))

    def texts(self, selector: str) -> list[str]:
        return self.each(selector, "e.textContent")

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def press(self, selector: str, text: str) -> None:
        assert any(self.each(selector, f"e.textContent === {json.dumps(text)} && !e.click()"))

    def point_at(self, selector: str, point: Point) -> None:
        """Moves the mouse to a pixel of the plot that the selector names."""
        self.each(selector, "e.scrollIntoView({block: 'center', behavior: 'instant'})")
        # The page hides its tooltip on a scroll event, which comes with the next frame.
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        box = self.each(selector, "e.getBoundingClientRect().toJSON()")[0]
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": "mouseMoved", "x": box["left"] + point[0], "y": box["top"] + point[1]})

    def marks(self, selector: str, kind: str = "mark") -> list[Point]:
        """Returns the positions of a plot's marks, from left to right."""
        paths = self.each(f"{selector} .marks .{kind}", "e.getAttribute('d')")
        return sorted(points_of("".join(paths), "M"))

    def lines(self, selector: str, kind: str = "line") -> list[list[Point]]:
        paths = self.each(f"{selector} .lines .{kind}", "e.getAttribute('d')")
        return [points_of(path, "ML") for path in paths]

    def column(self, name: str) -> list[str]:
        """Returns the cells in one column of the table of trials."""
        return self.texts(f"#trials td:nth-child({self.texts('#trials th').index(name) + 1})")

    def check(self) -> None:
        """Asserts that the page rendered, fits a phone, logged no error and fetched nothing."""
        assert not self.texts("#plain")
        assert all(self.each("section", "!!e.querySelector(':scope > :not(h2)')"))
        drawn = "".join(self.each("svg", "e.outerHTML"))
        assert not re.search("NaN|undefined|Infinity", drawn + self.each("body", "e.innerText")[0])
        self.resize(375)
        assert self.each("html", "e.scrollWidth - e.clientWidth") == [0]
        assert max(self.each("section", "e.scrollWidth - e.clientWidth")) == 0
        self.resize(1200)
        assert self.browser.get_log("browser") == []
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        asked = {event["params"]["request"]["url"] for event in events
                 if event["method"] == "Network.requestWillBeSent"}
        assert asked - {"data:,"} == {self.url}
