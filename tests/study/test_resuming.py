import json
import shutil

import pandas as pd
import pytest
import yaml

from ksvm_exp import InputError, load, run
from ksvm_exp.learners import SVM

SMALL = "distribution=ball eps=[0.3,0.2] delta=0.2 trials=20 d=2 test_size=300"


def stored(results):
    rows = pd.read_parquet(results.directory / "trials")
    return rows.sort_values(["cell", "trial", "n"], ignore_index=True)


def assert_same(first, second):
    for name in ("trials", "curve", "tail", "complexity", "growth"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("resuming") / "run"
    return run(*SMALL.split(), "n_jobs=1", "figures=false", f"out={out}")


@pytest.fixture
def directory(first_run, tmp_path):
    """A finished run of SMALL, in the place where the fixture `study` writes."""
    return shutil.copytree(first_run.directory, tmp_path / "run")


@pytest.fixture
def fitted(monkeypatch):
    """The d of each sample that is fitted."""
    seen, fit_ladder = [], SVM.fit_ladder
    monkeypatch.setattr(
        SVM, "fit_ladder", lambda s, X, *r: seen.append(X.shape[1]) or fit_ladder(s, X, *r)
    )
    return seen


@pytest.mark.slow
def test_rows_are_the_same_bit_for_bit_at_any_n_jobs(study):
    words = f"{SMALL} distribution=halfspace d=[2,40] kernel=[linear,rbf] learner=[svm,logistic]"
    one, two = study(words), study(words, "n_jobs=2", out="two")
    pd.testing.assert_frame_equal(stored(one), stored(two), check_exact=True)
    assert_same(one, two)
    assert (stored(one).groupby(["cell", "n"]).size() == 20).all()


def test_the_same_command_and_a_new_eps_train_nothing(study, first_run, directory, fitted):
    assert_same(first_run, study(SMALL))
    assert_same(first_run, load(directory))
    assert load(directory, eps=0.25).complexity["status"].tolist() == ["resolved"]
    assert not fitted


def test_another_d_computes_only_that_d(study, first_run, directory, fitted):
    before = stored(first_run)
    results = study(SMALL, "d=[2,3]")
    assert set(fitted) == {3}
    assert_same(results, study(SMALL, "d=[2,3]", out="fresh"))
    assert set(study(SMALL, "d=3").complexity["d"]) == {3}
    pd.testing.assert_frame_equal(stored(results).query("d == 2").reset_index(drop=True), before)


def test_more_trials_add_only_those_trials(study, fitted):
    study(SMALL, "n.values=[8,32]")
    fitted.clear()
    results = study(SMALL, "n.values=[8,32]", "trials=25")
    assert len(fitted) == 5
    assert_same(results, study(SMALL, "n.values=[8,32]", "trials=25", out="fresh"))


def test_a_higher_ladder_gives_the_rows_of_a_fresh_run(study, first_run):
    assert "above_ladder" in set(study(SMALL, "n.max=8").complexity["status"])
    assert_same(study(SMALL), first_run)


def test_a_changed_parameter_gets_its_own_rows_and_column(study, directory):
    results = study(SMALL, "learner.svm.C=1")
    rows = stored(results)
    assert set(rows["learner.svm.C"]) == {1, 100}
    assert not rows.duplicated(["learner.svm.C", "trial", "n"]).any()
    assert_same(results, study(SMALL, "learner.svm.C=1.0", out="fresh"))


def test_the_saved_config_repeats_the_run(study, tmp_path, monkeypatch):
    words = "kernel=[poly,rbf] kernel.rbf.sigma=[0.5,1] learner.svm.C=inf seed=5 n.max=16 trials=4"
    first = study(f"{SMALL} {words}")
    config = first.directory / "config.yaml"
    assert_same(first, run(config, f"out={tmp_path / 'with space'}"))
    monkeypatch.chdir(tmp_path)
    narrowed = run(config, "kernel=rbf")
    assert set(narrowed.complexity["kernel.rbf.sigma"]) == {0.5, 1}
    assert narrowed.directory.parent.name == "runs"  # and the first run is as it was
    assert list(yaml.safe_load(config.read_text(encoding="utf-8"))["kernel"]) == ["poly", "rbf"]


def test_precision_adds_trials_only_where_they_are_needed(study, found):
    words = "kernel=linear d=[2,30] eps=0.1 delta=0.2 trials=60 precision=0.1"
    rows = study(words).complexity
    assert ((rows["n_high"] - rows["n_low"]) / 2 <= 0.1 * rows["n_star"]).all()
    assert rows["trials"][0] > rows["trials"][1]
    capped = study(words, "max_trials=70", "precision=0.01", out="capped")
    assert set(capped.complexity["trials"]) == {70}
    assert found(capped, "imprecise")


def test_a_growth_law_uses_a_window_in_which_every_row_is_resolved(study):
    results = study("kernel=linear d=3 eps=[0.2,0.1,0.05,0.001] delta=0.2 trials=40 n.max=256")
    assert results.complexity["status"].tolist() == [*["resolved"] * 3, "above_ladder"]
    assert results.growth.set_index("law").loc["power_eps", "range"] == "eps=0.05..0.2"
    assert any("n.max=1024" in warning for warning in results.warnings)


def rewrite_manifest(directory, **changes):
    path = directory / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | changes))


def test_a_conflicting_seed_is_refused_and_changes_nothing(study, directory):
    before = {path: path.read_bytes() for path in directory.rglob("[!.]*.*")}
    with pytest.raises(InputError, match=r"seed=0 .* seed=1"):
        study(SMALL, "seed=1")
    assert before == {path: path.read_bytes() for path in directory.rglob("[!.]*.*")}


def test_rows_of_other_versions_are_never_mixed_silently(study, directory, found):
    (used,) = json.loads((directory / "manifest.json").read_bytes())["numerical_packages"]
    rewrite_manifest(directory, numerical_packages=[used | {"numpy": "1.0"}])
    (mixed,) = found(study(SMALL), "mixed_versions")
    assert mixed["versions"] == ["numpy 1.0", f"numpy {used['numpy']}"]
    rewrite_manifest(directory, numerics_version=0)
    with pytest.raises(InputError, match="numerical version 0"):
        study(SMALL)
    assert load(directory).finished


def test_a_newer_format_is_refused(study, directory):
    rewrite_manifest(directory, format_version=99)
    for attempt in (lambda: load(directory), lambda: study(SMALL)):
        with pytest.raises(InputError, match=r"format 99.*Upgrade"):
            attempt()
