"""Drives the status page in headless Chromium."""

import json
import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import TimeoutException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from support.runner import TIME_LIMIT_S

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# WCAG's contrast of each element's own text, against its backgrounds as a canvas blends them.
FAINT_TEXTS = """
const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const luminance = (colours) => {
  for (const colour of colours) {
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
  }
  const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
};
const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
const hasText = (e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
return [...document.querySelectorAll("body :not(script)")].filter(hasText).flatMap((e) => {
  const ink = getComputedStyle(e)[e instanceof SVGElement ? "fill" : "color"];
  const pair = [luminance(behind(e)), luminance([...behind(e), ink])].map((each) => each + 0.05);
  const ratio = Math.max(...pair) / Math.min(...pair);
  return ratio < 4.5 ? [`${ratio.toFixed(2)}: ${e.textContent}`] : [];
});
"""


def _find(program):
    path = shutil.which(program)
    assert path, f"{program} is not on PATH: install the packages in scripts/packages/browser.txt"
    return path


class Browser:
    """One tab. Methods find elements by CSS selector."""

    def __init__(self, profile):
        options = webdriver.ChromeOptions()
        options.binary_location = _find("chromium")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"--user-data-dir={profile}"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(_find("chromedriver")), options=options)

    def close(self):
        self.driver.quit()

    def reset(self):
        """An empty, light, wide tab with nothing in its logs."""
        self.driver.get("about:blank")
        self.resize(1200, 900)
        self.prefer("light")
        self.errors()
        self.requests()

    def open(self, place):
        """Opens a URL or a Path, and waits until the page has shown a feed."""
        self.driver.get(place.resolve().as_uri() if isinstance(place, Path) else place)
        self.wait_until(lambda: self.text("#state") != "loading")

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def run(self, script, *args):
        return self.driver.execute_script(script, *args)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def count(self, selector):
        return self.run("return document.querySelectorAll(arguments[0]).length", selector)

    def texts(self, selector):
        """What shows of each element that matches, which is nothing of a hidden one."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .map((element) => (element.checkVisibility() ? element.innerText : ""))"""
        return self.run(script, selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def rows(self, section):
        return [row.split("\t") for row in self.texts(f"{section} tbody tr")]

    def faint_texts(self):
        """The texts whose contrast is under 4.5:1."""
        return self.run(FAINT_TEXTS)

    def press(self, *keys):
        """Types at whatever has the focus, and returns what a screen reader was last told."""
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        return self.text("#spoken")

    def focus(self, selector):
        self.run("arguments[0].focus()", self.find(selector))

    def has_focus(self, selector):
        return self.run("return document.activeElement.matches(arguments[0])", selector)

    def wait_until(self, condition):
        try:
            return WebDriverWait(self.driver, TIME_LIMIT_S, 0.05).until(lambda _: condition())
        except TimeoutException:
            raise AssertionError(f"it never happened:\n{self.text('body')}") from None

    def wait_for(self, selector, words):
        self.wait_until(lambda: any(words in text for text in self.texts(selector)))

    def errors(self):
        """Exceptions and breaches of the content policy since the last call."""
        entries = self.driver.get_log("browser")
        return [
            e["message"] for e in entries if e["level"] == "SEVERE" and e["source"] != "network"
        ]

    def requests(self):
        """The URLs asked for since the last call."""
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        urls = [event["params"]["request"]["url"] for event in sent]
        return [url for url in urls if not url.startswith("data:")]
