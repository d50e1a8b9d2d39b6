import pandas as pd

from ksvm_exp.learners import SVM

SMALL = "sweep=smoke d=2 trials=40 n_jobs=1"


def test_a_study_prints_its_answers_and_figures_redraws_them(command, tmp_path, monkeypatch):
    status, printed = command(f"{SMALL} kernel=[linear,poly] figures=false")
    (run,) = tmp_path.glob("runs/smoke-*")
    row = pd.read_csv(run / "complexity.csv").query("delta == 0.2").iloc[-1]  # the summary's δ
    assert status == 0 and f"{row.n_star} [{row.n_low:.0f}, {row.n_high}]" in printed
    assert not (run / "figures").exists()

    monkeypatch.delattr(SVM, "_solve")  # any training would now fail
    assert command("figures eps=[0.3,0.15] delta=0.25")[0] == 0
    table = pd.read_csv(run / "complexity.csv")
    assert set(table["eps"]) == {0.3, 0.15} and set(table["kernel"]) == {"linear", "poly"}
    drawn = {path.name for path in (run / "figures").iterdir()}
    for name in ("learning_curves", "tail", "n_vs_eps"):
        assert {f"{name}.png", f"{name}.pdf"} <= drawn
    assert "n_vs_delta.png" not in drawn  # one value of δ makes no figure


def test_a_delta_out_of_reach_says_how_many_trials_it_needs(command):
    status, printed = command(f"{SMALL} delta=1e-6 figures=false")
    assert status == 0 and "too_few_trials" in printed
    assert printed.index("3,688,878 plain trials") < printed.index("N(ε, δ) at")


def test_a_dry_run_estimates_and_writes_nothing(command, tmp_path):
    status, printed = command(f"{SMALL} --dry-run")
    assert status == 0 and "Estimated time" in printed and "GB" in printed
    assert not list(tmp_path.iterdir())


def test_list_and_cfg_show_what_there_is(command):
    assert "rbf_bounded Does a bounded X" in command("list")[1]
    assert {"auto", "log", "auc", "slope"} <= set(command("list")[1].split("loss=")[-1].split())
    assert "degree: 5" in command("kernel=poly kernel.poly.degree=5 --cfg job")[1]
    assert "usage: python -m ksvm_exp figures" in command("figures --help")[1]
