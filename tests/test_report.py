"""The report, in a real browser."""

import json
import os
import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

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
    def show(run, width=1200):
        size = {"width": width, "height": 2400, "deviceScaleFactor": 1, "mobile": width < 800}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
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
    assert "fact: other candidates that complete" in texts(page, "#protocol")[0]
    assert texts(page, "figcaption") == ["loss", "valid mrr", "valid hits@10"]
    assert texts(page, "#terms dt") == ["MRR", "MR", "Hits@k", "Filter"]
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
    page.find_element(By.ID, "search").send_keys("a")
    assert "no metrics" in texts(page, "body")[0] and texts(page, "#legend li")


@pytest.mark.parametrize(
    "options",
    [{"scorer": "hyper2", "learn_curvature": True}, {"scorer": "transe"}, {"reranker": "none"}],
    ids=str,
)
def test_the_listed_neighbours_are_the_models(show, options, monkeypatch):
    monkeypatch.setattr("kgzoo.report.neighbours._OTHERS_AT_ONCE", 100)
    monkeypatch.setattr("kgzoo.report.picture.MOST_DRAWN", 250)
    run = kgzoo.train(epochs=2, dim=8, drop_qualifiers="all", **options)
    page = show(run)
    picture = json.loads(texts(page, "#entities")[0])
    for label, listed in zip(picture["labels"][:250], picture["neighbours"], strict=True):
        assert [picture["labels"][x] for x in listed] == list(run.neighbours(label, top=5).label)

    def expected(label):
        return [f"{x.label} {x.distance:.3f}" for x in run.neighbours(label, top=5).itertuples()]

    page.find_element(By.ID, "search").send_keys("Cobaltia")
    assert texts(page, "#neighbours li") == expected("Cobaltia")
    label = (button := page.find_element(By.CSS_SELECTOR, "#neighbours button")).text
    button.send_keys(Keys.ENTER)
    assert texts(page, "#neighbours li") == expected(label)


def test_a_search_keeps_the_legends_colours(show, demo_run):
    page, colour = show(demo_run), [0x5B, 0x9B, 0xCC]
    before = page.execute_async_script(PIXELS_OF_COLOUR, colour)
    page.find_element(By.ID, "search").send_keys("Student 100")
    assert page.execute_async_script(PIXELS_OF_COLOUR, colour) > 0.7 * before > 0


def test_fingers_drag_pinch_and_choose(show, demo_run):
    page = show(demo_run, width=360)
    box = page.execute_script(
        "canvas.scrollIntoView(); return canvas.getBoundingClientRect().toJSON()"
    )

    def touch(*steps):
        """Each step has the places of the fingers, from the picture's corner."""
        kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
        for kind, places in zip(kinds, [*steps, []], strict=True):
            points = [{"x": box["x"] + x, "y": box["y"] + y} for x, y in places]
            page.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        return page.execute_async_script("requestAnimationFrame(() => arguments[0](view))")

    def first_entity():
        return np.array(page.execute_script("return projector()(x[0], y[0])"))

    touch([first_entity()])
    assert page.execute_script("return labels[0]") in texts(page, "#chosen h3")[0]
    before = first_entity()
    touch(*([(100 + 10 * step, 100 + 20 * step)] for step in range(5)))
    assert first_entity() - before == pytest.approx([40, 80], abs=1)
    view = touch(*([(160 - gap, 150), (160 + gap, 150)] for gap in (30, 50, 70, 90)))
    assert view["zoom"] == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("width", [320, 390, 768, 1200])
def test_nothing_is_cut_off(show, domains_run, width):
    cut = show(domains_run, width).execute_script(
        "return [document.documentElement, ...document.querySelectorAll('.scroll, th, td')]"
        ".filter((x) => x.scrollWidth > Math.min(x.clientWidth, arguments[0]) + 1)"
        ".map((x) => x.outerHTML.slice(0, 80))",
        width,
    )
    assert not cut


def test_a_reranked_runs_curves_say_that_they_come_before_reranking(show, reranked_run):
    assert "valid mrr, before reranking" in texts(show(reranked_run), "figcaption")


def test_the_page_names_no_folder(tmp_path):
    folder = write_splits(tmp_path / "R and D", old=random_statements(500), more=[list("arb")])
    first = kgzoo.train(folder / "old.txt", out=folder / "first", epochs=0)
    second = kgzoo.train(folder / "old.txt", out=folder / "second", start_from=first.path, epochs=0)
    grown = kgzoo.train(folder / "more.txt", continue_from=second.path, epochs=0)
    for run, name in (second, "old.txt:"), (grown, "old.txt + more.txt:"):
        run.report(tmp_path / "page.html", overwrite=True, data=folder / "old.txt")
        text = (tmp_path / "page.html").read_text("utf-8")
        assert f"on {name}" in text and tmp_path.name not in text and "R and" not in text
