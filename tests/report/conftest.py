import math
import shutil
import subprocess
from dataclasses import replace

import pytest

from ksvm_exp import run
from ksvm_exp.report import figures
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.text.wording import STATUSES
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.workflow import analyse_run


@pytest.fixture(scope="session")
def drawn_run(tmp_path_factory):
    """A small run whose short ladder leaves some rows unresolved. It has one figure."""
    words = (
        "kernel=linear learner.svm.C=inf d=[2,4,16] eps=[0.2,0.1] delta=[0.3,0.2] n.min=2 n.max=64"
    )
    out = tmp_path_factory.mktemp("report") / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "available", lambda data: ["n_vs_d"])
        return run(*words.split(), "trials=20", "n_jobs=1", f"out={out}").directory


@pytest.fixture(scope="session")
def analysis(drawn_run):
    return analyse_run(read_run(drawn_run))


@pytest.fixture
def copied_run(drawn_run, tmp_path):
    return shutil.copytree(drawn_run, tmp_path / "run")


@pytest.fixture
def draw():
    """Draw one of an analysis's figures without rendering it, which is quicker."""

    def draw_one(analysis, name, **chosen):
        data = ReportData.of(analysis)
        assert figures.FIGURES[name].relevance(data)
        return figures.draw(name, data.where(chosen) if chosen else data).figure

    return draw_one


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "draw_figures", lambda data: [])


@pytest.fixture
def compile_latex(tmp_path):
    """Typeset text in a plain article. It must stay within the page."""
    if not shutil.which("pdflatex"):
        pytest.skip("there is no pdflatex on PATH")

    def typeset(text):
        paper = rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}"
        (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "-draftmode", "-interaction=nonstopmode", "paper"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        assert result.returncode == 0 and b"Overfull" not in result.stdout, result.stdout

    return typeset


@pytest.fixture(scope="session")
def every_status(analysis):
    """The small run, as if it were unfinished and had a row of each status."""
    table = analysis.tables["complexity"].copy()
    limits = {
        "above_ladder": (math.nan, 4097, math.nan),
        "above_table": (math.nan, 1201, math.nan),
        "below_ladder": (math.nan, math.nan, 4),
        "no_lower_limit": (5, math.nan, 7),
        "too_few_trials": (math.nan, math.nan, math.nan),
        "unreachable": (math.nan, math.nan, math.nan),
        "no_best_risk": (math.nan, math.nan, math.nan),
    }
    assert limits.keys() == STATUSES.keys()
    rows = table.sort_values("delta", ascending=False, kind="stable").index[: len(limits)]
    for row, (status, values) in zip(rows, limits.items(), strict=True):
        table.loc[row, ["n_star", "n_low", "n_high", "status"]] = [*values, status]
    return replace(analysis, tables=analysis.tables | {"complexity": table}, finished=False)
