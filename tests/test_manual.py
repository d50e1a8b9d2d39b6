"""The manual's examples run as they are written."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return [
        body for kind, body in re.findall(r"```(\w+)\n(.*?)```", text, re.S) if kind in languages
    ]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[3:] for line in lines if "-m ksvm_exp" in line]


@pytest.mark.slow
def test_the_examples_of_extending_make_a_working_study(command, tmp_path):
    for block in blocks("extending.md", "python", "yaml"):
        name, _, body = block.partition("\n")
        path = tmp_path / name.removeprefix("# ")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(body)
    (words,) = commands("extending.md")
    assert command("", *words, "n_jobs=2", "figures=false")[0] == 0
    rows = pd.read_csv(*tmp_path.glob("runs/duel-*/complexity.csv")).set_index("kernel")
    assert rows.loc["linear", "best_risk"] == pytest.approx(0.02275, abs=1e-5)  # Φ(−2)
    assert rows["best_risk_source"].tolist() == ["bayes", "learner_limit", "learner_limit"]
    assert rows.loc[["linear", "cauchy"], "status"].tolist() == ["resolved"] * 2


@pytest.mark.slow
def test_a_run_is_extended_redrawn_and_repeated_as_described(command, tmp_path):
    for words in commands("runs.md"):
        quick = [] if words[0] == "figures" else ["n_jobs=1", "figures=false"]
        assert command("", *words, *quick)[0] == 0
    assert set(pd.read_csv(tmp_path / "runs/mine/complexity.csv")["eps"]) == {0.15}
    assert (tmp_path / "runs/mine/curve.csv").read_bytes() == (
        tmp_path / "runs/again/curve.csv"
    ).read_bytes()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.fixture
def follow(command):
    """Run a page's Python blocks in order, as a notebook would. Gives the names after each."""

    def run_blocks(page, edit=lambda block: block):
        names, after = {"__name__": "__main__"}, []
        for block in blocks(page, "python"):
            exec(edit(block), names)
            after.append(dict(names))
        assert after
        return after

    pyplot.switch_backend("agg")
    yield run_blocks
    pyplot.close("all")


@pytest.mark.slow
def test_the_tutorial_gives_what_it_says(command, follow, tmp_path):
    assert command("", *commands("tutorial.md")[0])[0] == 0
    assert (tmp_path / "runs/first/figures/definition.png").exists()
    settings, widths, learners, own = (
        names["results"].complexity for names in follow("tutorial.md")
    )
    n = settings.pivot(index="eps", columns="delta", values="n_star")
    assert (n / n.shift(-1)).dropna().stack().between(2, 3).all()
    assert (n[0.05] / n[0.2]).between(1.25, 1.75).all()
    narrow, wide = widths.sort_values("kernel.rbf.sigma").itertuples()
    assert narrow.n_low > wide.n_high
    assert {*learners["status"], *own["status"]} == {"resolved"}
    assert (tmp_path / "stripe.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_the_readme_has_an_answer_for_each_learner(follow):
    rows = follow("../README.md")[0]["results"].complexity
    assert set(rows.query("status == 'resolved'")["learner"]) == {"svm", "knn"}


@pytest.mark.slow
def test_a_notebooks_study_is_run_and_repeated(follow):
    def smaller(block):  # as written, the forest takes minutes
        block = block.replace("Classifier(50)", "Classifier(2)")
        return block.replace("trials=100", "trials=8, n={'max': 32}, figures=False, n_jobs=1")

    *_, names = follow("notebooks.md", smaller)
    assert set(names["results"].complexity["learner"]) == {"svm", "forest"}


@pytest.mark.slow
@pytest.mark.parametrize("page", ["own-data.md", "solver.md"])
def test_the_python_examples_print_numbers(page, follow, capsys):
    follow(page)
    printed = capsys.readouterr().out
    assert re.search(r"\d", printed) and "nan" not in printed.lower().split()


@pytest.mark.slow
def test_a_stored_run_is_drawn_as_described(command, follow, tmp_path):
    assert command("", *commands("reports.md")[0], "figures=false")[0] == 0
    (names,) = follow("reports.md")
    assert names["left"].has_data() and names["right"].has_data()
    assert (tmp_path / "n.pdf").read_bytes().startswith(b"%PDF")
