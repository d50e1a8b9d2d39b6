"""Users' names and labels stay text in the page, the plots, LaTeX and CSV."""

from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

from ksvm_exp import plan
from ksvm_exp.analysis.grid import Grid
from ksvm_exp.analysis.results import analyse
from ksvm_exp.report import figures
from ksvm_exp.report.latex import escape
from ksvm_exp.report.outputs import write_outputs
from ksvm_exp.report.style import Drawing, PaperFigure, paper_style
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.results import results_of

DISTRIBUTION = "[<b>&amp;</script>"
LEARNERS = {2: "_hidden", 4: r"$\notmath{x$ 5% #1 ~^$x$", 16: "=cmd|' /C calc'!A0"}
QUESTION = '</title><script>alert("{{ 7 * 7 }}")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def named(drawn_run, analysis, tmp_path_factory):
    """The stored run under awkward names, drawn and written elsewhere."""
    run = replace(read_run(drawn_run), directory=tmp_path_factory.mktemp("named"))
    for cell in run.manifest["cells"]:
        cell["labels"] |= {"distribution": DISTRIBUTION, "learner": LEARNERS[cell["labels"]["d"]]}
    grid = Grid.of(run, analysis.grid.eps, analysis.grid.delta, None)
    renamed = analyse(run, analysis.config | {"question": QUESTION}, f"# </pre>{QUESTION}", grid)
    with pytest.MonkeyPatch.context() as patch:  # rendering is slow, and all treat text alike
        patch.setattr(figures, "available", lambda data: ["n_vs_d"])
        write_outputs(renamed, figures=True)
    return renamed


def test_in_the_page(named):
    page = Page(named.run.directory / "report.html")
    assert page.tags.count("script") == 1 and "b" not in page.tags
    assert {QUESTION, f"# </pre>{QUESTION}", DISTRIBUTION, *LEARNERS.values()} <= set(page.texts)


def test_in_the_plots(named, draw):
    texts = draw(named, "n_vs_d").findobj(Text)
    shown = {text.get_text() for text in texts if not text.get_parse_math()}
    assert {DISTRIBUTION, *LEARNERS.values()} <= shown


def test_in_csv(named):
    learners = set(pd.read_csv(named.run.directory / "complexity.csv")["learner"])
    assert learners == {LEARNERS[2], LEARNERS[4], f"'{LEARNERS[16]}"}


def test_in_latex(named):
    assert escape(r"\input{x} $_ 5%") == r"\textbackslash{}input\{x\} \$\_ 5\%"
    assert escape("[a\nb") == r"{[}a\textbackslash{}nb"
    text = (named.run.directory / "complexity.tex").read_text(encoding="utf-8")
    assert r"{[}\textless{}b\textgreater{}\&amp;" in text and r", \_hidden, d=2 &" in text


def test_the_latex_compiles_without_packages(named, compile_latex):
    compile_latex((named.run.directory / "complexity.tex").read_text(encoding="utf-8"))


def test_in_a_notebook(named):
    view = results_of(named)._repr_html_()
    assert "<script" not in view and "<b>" not in view and "&lt;b&gt;" in view


@pytest.mark.parametrize("rows", [8, 120])
def test_in_the_page_of_a_plan(rows, tmp_path):
    x = [(37 * row % 101) / 101 for row in range(rows)]
    table = pd.DataFrame({"</script>": x, "y": ["<b>" if v > 0.5 else "$x$" for v in x]})
    result = plan(table, target=0.2, learner="logistic", trials=10, out=tmp_path)
    page = Page(tmp_path / "report.html")
    assert page.tags.count("script") == 1 and "b" not in page.tags
    answer = result.answer.splitlines()
    assert {result.question, *answer, "</script>", *result.warnings} <= set(page.texts)
    assert ("select" in page.tags) == ("img" in page.tags) == (result.status != "too_small")


def labelled(text):
    with paper_style(math=False):
        figure = PaperFigure(figsize=(1, 0.4))
        figure.text(0.1, 0.3, text)
    return Drawing.of(figure, "name")


@pytest.mark.filterwarnings("error::UserWarning")
def test_chinese_names_are_drawn_with_an_installed_font():
    if not any("CJK" in font.name for font in fontManager.ttflist):
        pytest.skip("no Noto CJK font is installed")
    price, weight = labelled("价格"), labelled("重量")
    assert price.png != weight.png and b"CJK" in price.pdf


def test_a_character_that_no_font_has_is_named_in_a_warning():
    unassigned = "\u0378"
    with pytest.warns(UserWarning, match=f"{unassigned} as boxes"):
        labelled(f"a{unassigned}")
