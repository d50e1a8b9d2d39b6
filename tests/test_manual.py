"""The manual's examples run as they are written."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return [
        body for kind, body in re.findall(r"```(\w+)\n(.*?)```", text, re.S) if kind in languages
    ]


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[3:] for line in lines]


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


def test_the_python_example_of_the_readme_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks("../README.md", "python")
    names = {}
    exec(example.replace("trials=50", "trials=20, n_jobs=1, figures=False"), names)
    assert set(names["results"].complexity["learner"]) == {"svm", "knn"}
