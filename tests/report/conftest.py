import shutil

import pytest

from ksvm_exp import run
from ksvm_exp.report.content import Content
from ksvm_exp.report.figures import draw_figures
from ksvm_exp.report.figures.canvas import Canvas
from ksvm_exp.store.reader import read_run
from ksvm_exp.study.workflow import analyse_run


@pytest.fixture(scope="session")
def drawn_run(tmp_path_factory):
    """A small run with figures, in which the short ladder leaves some rows unresolved."""
    words = "kernel=linear learner.svm.C=inf d=[2,4,16] eps=[0.2,0.1] delta=[0.3,0.2] n.max=64"
    out = tmp_path_factory.mktemp("report") / "run"
    return run(*words.split(), "trials=20", "n_jobs=1", f"out={out}").directory


@pytest.fixture(scope="session")
def analysis(drawn_run):
    return analyse_run(read_run(drawn_run))


@pytest.fixture
def copied_run(drawn_run, tmp_path):
    return shutil.copytree(drawn_run, tmp_path / "run")


@pytest.fixture
def figures_of(monkeypatch):
    """An analysis's matplotlib figures by name, laid out but not rendered, which is quicker."""
    figures = {}

    def keep(canvas, name, caption):
        canvas._lay_out()
        figures[name] = canvas.figure

    def draw(analysis):
        with monkeypatch.context() as patch:
            patch.setattr(Canvas, "finish", keep)
            figures.clear()
            draw_figures(Content.of(analysis))
        return dict(figures)

    return draw
