"""The report, in a real browser."""

import json
import os
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

import kgzoo
from support import random_statements, write_splits

HOSTILE = [
    "</script><script>document.title='hit'</script>",
    "<img src=x onerror=\"document.title='hit'\">",
    "<!--<script>",
    "{{ 7 * 7 }} &amp; \u2028x",
]
FLAGS = """
headless disable-gpu no-first-run disable-background-networking disable-component-update
disable-sync disable-quic disable-dev-shm-usage window-size=1200,2400
"""
PIXELS_OF_COLOUR = """
const [red, green, blue] = arguments[0], canvas = document.getElementById("plane");
const done = arguments[1];
requestAnimationFrame(() => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let i = 0; i < data.length; i += 4)
    count += Math.hypot(data[i] - red, data[i + 1] - green, data[i + 2] - blue) < 12;
  done(count);
});
"""


@pytest.fixture(scope="module")
def browser():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS.split():
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium has no sandbox for root
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def show(browser, tmp_path):
    def show(run):
        run.report(tmp_path / "report.html")
        browser.get((tmp_path / "report.html").as_uri())
        return browser

    yield show
    # A script's error would be logged, and so would any request, since the page may make none.
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def texts(page, selector):
    return [x.get_property("textContent") for x in page.find_elements(By.CSS_SELECTOR, selector)]


def test_the_page_has_the_runs_figures_and_a_disk_that_can_be_searched(show, demo_run):
    page, result = show(demo_run), demo_run.evaluate()
    mrr = dict(zip(*(texts(page, f"#by-slot td:nth-child({n})") for n in (1, 2)), strict=True))
    assert mrr == {group: f"{value:.3f}" for group, value in result.metrics["mrr"].items()}
    assert texts(page, "#by-arity td:first-child") == ["2", "3"]
    assert "fact: rivals that complete" in texts(page, "#protocol")[0]
    assert texts(page, "figcaption") == ["loss", "valid mrr", "valid hits@10"]
    assert len(texts(page, "figure:first-child circle")) == len(demo_run.history.epochs)

    page.find_element(By.CSS_SELECTOR, "#by-relation th button").click()
    assert texts(page, "#by-relation td:first-child") == ["citizen_of", "lives_in", "studied_at"]

    picture = json.loads(texts(page, "#entities")[0])
    radii = np.linalg.norm(demo_run.vectors().loc[picture["labels"]], axis=1)
    assert np.allclose(np.hypot(*picture["views"]["disk"]), radii, atol=1e-4)

    mark = [0xD8, 0x1B, 0x60]
    assert not page.execute_async_script(PIXELS_OF_COLOUR, mark)
    page.find_element(By.ID, "search").send_keys("COBALTIA")
    assert texts(page, "#matches li")[0].startswith("Cobaltia (")
    assert page.execute_async_script(PIXELS_OF_COLOUR, mark)
    for view in page.find_elements(By.NAME, "view"):
        view.click()
        page.find_element(By.CSS_SELECTOR, "#matches button").click()
        webdriver.ActionChains(page).move_to_element(page.find_element(By.ID, "plane")).perform()
        assert texts(page, "#tip")[0].startswith("Cobaltia (")


def test_two_domains_have_their_colours_and_the_control(show, domains_run):
    page = show(domains_run)
    assert texts(page, "#legend li") == ["domain 1", "domain 2", "both domains"]
    for colour in [0x00, 0x72, 0xB2], [0xE6, 0x9F, 0x00]:
        assert page.execute_async_script(PIXELS_OF_COLOUR, colour)
    assert {"inter", "intra"} <= set(texts(page, "#by-control td:first-child"))


def test_labels_stay_text(show, tmp_path):
    facts = [[label, label, "n0"] for label in HOSTILE]
    data = write_splits(tmp_path / "<b>data", train=facts + random_statements(50), test=facts)
    page = show(kgzoo.train(data, epochs=1, out=tmp_path / "<i>run"))
    assert set(texts(page, "#by-relation td:first-child")) == set(HOSTILE)
    page.find_element(By.ID, "search").send_keys("<")
    assert {each.removesuffix(" (1 fact)") for each in texts(page, "#matches li")} == {*HOSTILE[:3]}
    assert page.title == "<i>run · kgzoo" and not texts(page, "img, i, b:not(:first-child)")


def test_the_smallest_run_has_a_page(show, tmp_path):
    data = write_splits(tmp_path / "data", train=[list("ara")])
    page = show(kgzoo.train(data, epochs=0, dim=1))
    assert "no metrics" in texts(page, "body")[0] and texts(page, "#legend li")
