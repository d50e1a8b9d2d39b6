import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from ksvm_exp.analysis.wording import STATUSES
from ksvm_exp.report.content import Content
from ksvm_exp.report.page.study import study_page

sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--no-pings"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(params=[1280, 375], ids=["desktop", "phone"])
def visit(request, browser, tmp_path):
    """Open a report that is alone in a directory. It must raise no error and ask for no more."""
    path = tmp_path / "report.html"
    page = browser.new_page(viewport={"width": request.param, "height": 800}, offline=True)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(content):
        path.write_bytes(content)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def column(page, place):
    return page.locator(f"#table-answers tbody tr:visible td:nth-child({place})").all_inner_texts()


def test_a_reader_chooses_sorts_and_downloads(visit, drawn_run):
    page = visit((drawn_run / "report.html").read_bytes())
    table = pd.read_csv(drawn_run / "complexity.csv")
    assert table["status"].nunique() > 1
    for (eps, delta), rows in table.groupby(["eps", "delta"]):
        page.get_by_label("Excess risk ε").select_option(str(eps))
        page.get_by_label("Failure probability δ").select_option(str(delta))
        for shown, row in zip(column(page, 3), rows.itertuples(), strict=True):
            if row.status == "resolved":
                assert shown == f"{row.n_star:.0f} [{row.n_low:.0f}, {row.n_high:.0f}]"
            else:
                assert row.status in shown

    by_d = page.locator("#table-answers th button").nth(1)
    for order in (["2", "4", "16"], ["16", "4", "2"]):  # as numbers, and not as text
        by_d.click()
        assert column(page, 2) == order
    page.get_by_label("Excess risk ε").select_option("0.1")
    assert column(page, 2) == ["16", "4", "2"]

    with page.expect_download() as download:
        page.get_by_text("Download the table as LaTeX").click()
    assert Path(download.value.path()).read_bytes() == (drawn_run / "complexity.tex").read_bytes()

    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    shown = page.evaluate("[...document.images].filter((image) => image.naturalWidth).length")
    assert shown == len(list(drawn_run.glob("figures/*.png")))


def test_an_unfinished_run_with_every_status_keeps_n_in_view(visit, every_status):
    content = Content.of(every_status)
    named = content.tables["complexity"].assign(
        distribution="a name that fills a phone's screen " * 2
    )
    content = replace(content, tables=content.tables | {"complexity": named})
    page = visit(study_page({"": every_status}, content, []))
    assert page.locator("#unfinished").is_visible()
    shown = []
    for eps in ("0.2", "0.1"):
        page.get_by_label("Failure probability δ").select_option("0.3")
        page.get_by_label("Excess risk ε").select_option(eps)
        shown += column(page, 3)
    assert sorted(shown) == [
        "5 [?, 7] (no_lower_limit)",
        "too_few_trials",
        "unreachable",
        "≤ 4 (below_ladder)",
        "≥ 1,201 (above_table)",
        "≥ 4,097 (above_ladder)",
    ]
    assert all(page.get_by_text(words).is_visible() for words in STATUSES.values())
    box = page.locator("#table-answers tbody tr:visible td:nth-child(3)").first.bounding_box()
    assert 0 <= box["x"] < box["x"] + box["width"] <= page.viewport_size["width"]
