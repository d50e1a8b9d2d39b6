import shutil

import pandas as pd
import pytest

from ksvm_exp import run
from ksvm_exp.report import figures


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs of one name, which share no ε and differ in δ, in C and in what they sweep."""
    root = tmp_path_factory.mktemp("compared")
    studies = {
        "a": "d=[2,3] eps=[0.3,0.2] delta=0.3",
        "=b": "d=2 eps=0.25 delta=[0.3,0.25] learner.svm.C=inf kernel.rbf.sigma=[1,2]",
    }
    common = ("trials=15", "n.min=1", "test_size=500", "n_jobs=1", "figures=false")
    return [
        run(*words.split(), *common, f"out='{root / name / 'run'}'").directory
        for name, words in studies.items()
    ]


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(figures, "draw_figures", lambda content: [])


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def two_rendered(monkeypatch):
    """Every figure is drawn, but only two are rendered, which is the slow part."""
    available = figures.available

    def draw_all(data):
        rendered = [name for name in available(data) if name in ("n_vs_eps", "tail")]
        for name in set(available(data)) - set(rendered):
            figures.draw(name, data)
        return rendered

    monkeypatch.setattr(figures, "available", draw_all)


def test_runs_of_one_name_and_different_grids_share_a_report(runs, command, tmp_path, two_rendered):
    before = [contents(directory) for directory in runs]
    status, printed = command("compare", *runs)
    (out,) = (tmp_path / "runs").glob("compare-*")
    assert status == 0 and out.name in printed
    assert [contents(directory) for directory in runs] == before

    table = pd.read_csv(out / "complexity.csv")
    for name, directory in zip(["a/run", "'=b/run"], runs, strict=True):
        own = pd.read_csv(directory / "complexity.csv")
        rows = table[table["run"] == name].reset_index()[own.columns]
        pd.testing.assert_frame_equal(rows, own, check_dtype=False)
    assert table["learner.svm.C"].tolist() == [100] * 4 + [float("inf")] * 4
    assert table["kernel.rbf.sigma"].tolist() == [1] * 6 + [2] * 2
    assert (out / "figures" / "n_vs_eps.pdf").is_file()
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "How do these 2 runs compare?" in page
    assert "no ε and δ in common" in printed and "add eps=" in page
    assert "The tail at ε = 0.25 (but 0.2 for a/run)" in page


def test_an_earlier_comparison_is_replaced_at_a_common_eps(runs, command, tmp_path, no_figures):
    assert command("compare out=deep/out", *runs)[0] == 0
    notes = tmp_path / "deep" / "out" / "notes.txt"
    notes.write_text("mine", encoding="utf-8")
    status, printed = command("compare out=deep/out eps=0.3", *runs)
    (pair,) = pd.read_csv(notes.with_name("run_ratios.csv")).itertuples()
    assert status == 0 and (pair.d, pair.eps, pair.delta, pair.baseline) == (2, 0.3, 0.3, "C=100")
    assert pair.needs == "undecided" and "C=100 (run a/run)" in printed
    assert set(pd.read_csv(notes.with_name("complexity.csv"))["eps"]) == {0.3}
    assert notes.read_text(encoding="utf-8") == "mine"


def test_a_run_without_rows_can_be_compared(runs, command, tmp_path, no_figures):
    shutil.copytree(runs[0], tmp_path / "empty", ignore=shutil.ignore_patterns("trials"))
    status, printed = command("compare empty out=out", runs[0])
    assert status == 0 and "empty: This run is unfinished" in printed
    assert "Unfinished run" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_plans_are_refused_as_plans(command, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "plan.json").write_text("{}", encoding="utf-8")
    status, printed = command("compare a b")
    assert status == 2 and "a holds a plan" in printed


@pytest.mark.parametrize("out", ["mine", "mine/report.html", "stranger", "run"])
def test_nothing_else_is_overwritten(out, runs, command, tmp_path):
    for name in ("mine/report.html", "stranger/comparison.json"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("{}", encoding="utf-8")
    shutil.copytree(runs[0], tmp_path / "run")
    before = contents(tmp_path)
    status, printed = command(f"compare out={out}", *runs)
    assert status == 2 and "Choose a new or empty directory" in printed
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "two runs or more"),
        ("missing", "missing is not a run directory"),
        ("{first}", "given twice"),
        ("{second} ot=x", "Did you mean out?"),
        ("{second} eps=2", "eps"),
        ("{second} out=", "needs a directory"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(words, cause, runs, command, tmp_path):
    typed = [word.format(first=runs[0], second=runs[1]) for word in words.split()]
    status, printed = command("compare", runs[0], *typed)
    assert status == 2 and cause in printed
    assert list(tmp_path.iterdir()) == []
