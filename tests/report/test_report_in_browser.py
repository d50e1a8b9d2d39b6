"""Each kind of page, alone in a directory, as a reader uses it in a real browser."""

import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ksvm_exp.cli import main
from ksvm_exp.report import figures
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.page.parts import Entry, PageTable, Section, render
from ksvm_exp.report.page.study import study_page

from . import browsers

pytestmark = pytest.mark.slow

KINDS = ["run", "comparison", "plan"]
DESKTOP, PHONE = 1280, 390
WIDTHS = pytest.mark.parametrize("width", [DESKTOP, PHONE])


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp("browser")) as driver:
        yield driver


@pytest.fixture(scope="module")
def made(drawn_run, tmp_path_factory):
    """A directory with a run read at another ε, a comparison and a plan."""
    directory = tmp_path_factory.mktemp("pages")
    shutil.copytree(drawn_run, directory / "run")
    x = np.random.default_rng(0).normal(size=(100, 2))
    pd.DataFrame(x).assign(y=x.sum(axis=1) > 0).to_csv(directory / "my data.csv", index=False)
    commands = [
        "figures run eps=[0.25,0.1]",
        # A further grid has its own ε, which a repeat must not spread over the other cells.
        "kernel=linear d=2 eps=0.2 delta=0.3 trials=12 also=[{d:3,eps:0.3}] n_jobs=1 out=other",
        "compare run other out=comparison",
        "plan 'my data.csv' label=y target=0.2 learner=logistic trials=10 n_jobs=1 out=plan",
    ]
    with chdir(directory), pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "available", lambda data: ["n_vs_d", "definition"])
        assert [main(shlex.split(command)) for command in commands] == [0] * 4
    return directory


@pytest.fixture
def visit(browser, tmp_path):
    def open_page(content, width=DESKTOP):
        (tmp_path / "report.html").write_bytes(content)
        browser.open(tmp_path / "report.html", width)
        return browser

    return open_page


def page_of(directory):
    return (directory / "report.html").read_bytes()


def shown(page, table):
    """The visible rows of a table, as text."""
    heads, *rows = page.run(
        f"return [...document.querySelectorAll('#table-{table} tr')]"
        ".filter((row) => row.offsetHeight).map((row) => [...row.cells].map((c) => c.textContent))"
    )
    return pd.DataFrame(rows, columns=heads)


def sort_by(page, table, head):
    place = list(shown(page, table)).index(head) + 1
    page.click(f"#table-{table} th:nth-child({place}) button")
    return shown(page, table)[head].tolist()


def first_number(text):
    return float(re.search(r"-?[\d.]+", text.replace(",", "").replace("−", "-"))[0])


def open_everything(page):
    page.run("document.querySelectorAll('details').forEach((part) => (part.open = true))")


@WIDTHS
@pytest.mark.parametrize("kind", KINDS[:2])
def test_the_menus_show_the_rows_of_the_table(kind, width, visit, made):
    page, table = visit(page_of(made / kind), width), pd.read_csv(made / kind / "complexity.csv")
    assert table["status"].nunique() > 1
    for (eps, delta), rows in table.sort_values("d", kind="stable").groupby(["eps", "delta"]):
        page.choose("#eps", str(eps))
        page.choose("#delta", str(delta))
        answers = shown(page, "answers")["N [95% interval]"]
        assert len(answers) == table["cell"].nunique()
        for text, row in zip(answers[answers != "not measured"], rows.itertuples(), strict=True):
            if row.status == "resolved":
                assert text == f"{row.n_star:.0f} [{row.n_low:.0f}, {row.n_high:.0f}]"
            else:
                assert row.status in text

    rising = [str(d) for d in sorted(table.drop_duplicates("cell")["d"])]
    assert sort_by(page, "answers", "d") == rising  # as numbers, and not as text
    assert sort_by(page, "answers", "d") == rising[::-1]
    page.choose("#eps", "0.1")
    assert shown(page, "answers")["d"].tolist() == rising[::-1]


@WIDTHS
def test_a_plan_shows_the_chosen_rows_and_sorts_each_column_by_itself(width, visit, made):
    page = visit(page_of(made / "plan"), width)
    sizes = page.run("return [...document.querySelectorAll('option')].map((each) => each.value)")
    for size in (sizes[0], sizes[-1]):
        page.choose("select", size)
        assert shown(page, "errors").iloc[:, 0].map(first_number).tolist() == [int(size)]
    for head in shown(page, "gains"):
        numbers = [first_number(text) for text in sort_by(page, "gains", head) if text]
        assert numbers == sorted(numbers), head


@WIDTHS
@pytest.mark.parametrize("kind", KINDS)
def test_figures_and_tables_download_and_nothing_is_cut_off(kind, width, visit, made):
    page, pdfs = visit(page_of(made / kind), width), list((made / kind).glob("figures/*.pdf"))
    assert page.run("return [...document.images].filter((i) => i.naturalWidth).length") == len(pdfs)
    assert pdfs and all(page.download(path.name) == path.read_bytes() for path in pdfs)
    if kind == "plan":
        assert rb"\begin{tabular}" in page.download("plan.tex")
    else:
        assert page.download("complexity.tex") == (made / kind / "complexity.tex").read_bytes()

    open_everything(page)
    assert page.run("return document.documentElement.scrollWidth <= innerWidth")
    # A table that is wider than its box says so, and on a phone the main ones never are.
    script = """return [...document.querySelectorAll('.scroll')].map((box) => [
        box.scrollWidth > box.clientWidth + 1, box.previousElementSibling.offsetHeight > 0,
        !!box.querySelector('.cards')])"""
    browsers.wait_for(lambda: all(wide == said for wide, said, _ in page.run(script)))
    if width == PHONE:
        assert all(wide != is_main for wide, _, is_main in page.run(script) if wide or is_main)
        assert any(wide for wide, _, _ in page.run(script))


@pytest.mark.parametrize("kind", KINDS)
def test_the_downloads_and_commands_give_the_pages_numbers(kind, visit, made, command, no_figures):
    page = visit(page_of(made / kind))
    shutil.copy(made / "my data.csv", ".")
    script = "return [...document.querySelectorAll('{}')].map((each) => each.{})"
    for name in page.run(script.format('a[download$=".yaml"]', "download")):
        Path(name).write_bytes(page.download(name))
    for line in "\n".join(page.run(script.format("pre.commands", "textContent"))).splitlines():
        status, printed = command("", *shlex.split(line)[3:])
        assert status == 0, printed
    name = "curve.csv" if kind == "plan" else "complexity.csv"
    again = pd.concat(map(pd.read_csv, sorted(Path().rglob(name))), ignore_index=True)
    first = pd.read_csv(made / kind / name)
    pd.testing.assert_frame_equal(again, first[list(again)], check_dtype=False)


def test_text_sorts_by_the_numbers_in_it(visit):
    ordered = ["d=8..128", "d=128", "d=512..1,000,000", "d=1,000,000", "ε=0.05", "ε=0.1", ""]
    table = PageTable("ranges", "", ["range"], [[Entry(text)] for text in ordered[::-1]])
    blank = dict.fromkeys(("question", "answer", "command", "options"), "")
    blank |= dict.fromkeys(("asides", "warnings", "drawings", "facts"), ())
    page = visit(render("plan_report.html", sections=[Section("", table=table)], **blank))
    assert sort_by(page, "ranges", "range") == ordered


@pytest.fixture
def crowded(every_status):
    """The page of an unfinished run with every status, long names and a huge d."""
    data = ReportData.of(every_status)
    name, huge = "a name that fills a phone's screen " * 2, {"d": {16: 1_000_000}}
    table = data.tables["complexity"].assign(distribution=name).replace(huge)
    cells = data.cells.assign(distribution=name).replace(huge)
    return study_page(replace(data, tables=data.tables | {"complexity": table}, cells=cells), [])


def test_a_phone_shows_every_status_whole(visit, crowded):
    page, answers = visit(crowded, PHONE), []
    assert page.run("return document.querySelector('#unfinished').offsetHeight")
    page.choose("#delta", "0.3")
    for eps in ("0.2", "0.1"):
        page.choose("#eps", eps)
        answers += shown(page, "answers")["N [95% interval]"].tolist()
    assert sorted(answers) == [
        "5 [?, 7] (no_lower_limit)",
        "too_few_trials",
        "unreachable",
        "≤ 4 (below_ladder)",
        "≥ 1,201 (above_table)",
        "≥ 4,097 (above_ladder)",
    ]
    assert page.run(
        "return [...document.querySelectorAll('#table-answers td')]"
        ".every((cell) => cell.getBoundingClientRect().right <= innerWidth)"
    )
    terms = page.run("return [...document.querySelectorAll('dt')].map((term) => term.textContent)")
    assert {"above_table", "no_lower_limit", "unreachable"} <= set(terms)


def test_printing_cuts_no_entry(visit, crowded, tmp_path):
    page = visit(crowded)
    if not isinstance(page, browsers.Chromium) or not shutil.which("pdftotext"):
        pytest.skip("this needs chromium and pdftotext")
    page.page.pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], text=True)
    entries = shown(page, "answers").to_numpy().ravel()
    assert "1,000,000" in entries and set(" ".join(entries).split()) <= set(text.split())
