"""report.html in a real browser."""

import os
import re
import shutil

import numpy as np
import pytest

from comeplus_ppl.reporting.report import write_report

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1300,1000"
)


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not (chromium and (driver := shutil.which("chromedriver"))):
        pytest.skip("needs Chromium and ChromeDriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def show(browser, tmp_path):
    def opened(result):
        write_report(result, tmp_path / "report.html", "<i>title</i>")
        browser.get((tmp_path / "report.html").as_uri())
        settle(browser)
        return browser

    yield opened
    assert browser.get_log("browser") == []


def settle(page):
    page.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def find(page, selector):
    return page.find_element("css selector", selector)


def point_at(page, index, row):
    """Start a chain of actions with the pointer over a node of one of the maps."""
    from selenium.webdriver import ActionChains

    script = """const [map, row] = [maps[arguments[0]], arguments[1]];
        const [toX, toY] = map.projection(), { clientWidth: w, clientHeight: h } = map.canvas;
        return [map.canvas, toX(map.x[row]) - w / 2, toY(map.y[row]) - h / 2];"""
    canvas, x, y = page.execute_script(script, index, row)
    return ActionChains(page, 0).move_to_element_with_offset(canvas, round(x), round(y))


def painted(page):
    """The share of each canvas that has been drawn on."""
    return page.execute_script(
        """return maps.map(({ canvas, canvas: { width, height } }) => {
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            return data.filter((value, at) => at % 4 === 3 && value).length / (data.length / 4);
        })"""
    )


def test_the_page_refers_to_nothing_outside(fit, tmp_path):
    write_report(fit, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search(r"\b(src|href)=|@import|url\(", html)
    assert set(re.findall(r"https?://[^\"]+", html)) == {"http://www.w3.org/2000/svg"}


def test_the_page_draws_every_part_and_keeps_names_as_text(show, awkward):
    page = show(awkward)
    assert find(page, "h1").text == "3 communities among 40 nodes, and 2 small components"
    assert find(page, ".source").text == "<i>title</i>"
    assert all(share > 0.002 for share in painted(page))
    assert len(page.find_elements("css selector", "svg")) == 3
    assert len(page.find_elements("css selector", ".communities tbody tr")) == 5
    for row, name in enumerate(awkward.nodes[:14]):
        find(page, "#search").clear()
        page.execute_script(
            "search.value = arguments[0]; search.dispatchEvent(new Event('input'))", name
        )
        assert find(page, "#status").text.startswith(f"{name} community {awkward.labels[row]} (")
    assert page.execute_script("return window.ran") is None


def test_search_forgives_case_and_accents(show, awkward):
    page = show(awkward)
    find(page, "#search").send_keys("angstrom")
    assert find(page, "#matches b").text == "Zoë Ångström"
    find(page, "#search").send_keys("x")
    assert find(page, "#matches").text == "No name matches."


def test_hovering_and_clicking_identify_a_node(show, fit, network):
    page, row = show(fit), int(fit.confidence.argmin())
    node, runner_up = fit.nodes[row], np.argsort(fit.memberships[row])[-2]
    point_at(page, 0, row).perform()
    name, text = find(page, "#tooltip").text.split("\n")
    assert name == str(node)
    assert f"community {fit.labels[row]} ({round(100 * fit.confidence[row], 1):g}%)" in text
    assert f"or {runner_up} (" in text
    assert text.endswith(f"degree {network.degree[node]}")
    point_at(page, 0, row).click().perform()
    assert find(page, "tr.chosen td").text == str(fit.labels[row])


def test_a_large_mixture_can_be_zoomed_and_hovered(show, given):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(300), 70)
    page = show(given(rng.normal(size=(300, 8))[labels] + rng.random((len(labels), 8)), labels))
    assert painted(page)[0] > 0.05
    for _ in range(4):
        point_at(page, 0, 20_000).double_click().perform()
        settle(page)
    point_at(page, 0, 20_000).perform()
    assert find(page, "#tooltip").text.startswith("20000\ncommunity 285 (100%)")
    find(page, "figure h2 button").click()
    settle(page)
    assert page.execute_script("return maps[0].visible.length") == len(labels)
