"""The key `loss` makes a cell for each loss, and leaves a study without it as it was."""

import pytest

from ksvm_exp import InputError
from ksvm_exp.config.files import to_yaml
from ksvm_exp.config.study import read_config
from ksvm_exp.study.expand import make_study

BASE = "distribution=logit learner=logistic"


def planned(words, **keys):
    return make_study(read_config(words.split(), keys))


def ids(study):
    return [cell.info.id for cell in study.cells]


def test_auto_is_the_study_without_the_key():
    plain, auto = planned(BASE), planned(f"{BASE} loss=[auto]")
    assert (auto.cells[0].info, auto.directory) == (plain.cells[0].info, plain.directory)
    assert "loss" not in plain.cells[0].info.labels and not plain.config.swept


def test_each_loss_is_a_cell_and_a_family_on_the_same_fits():
    study = planned(f"{BASE} d=[2,3] loss=[auto,log,auc]")
    infos = [cell.info for cell in study.cells]
    assert [info.labels["loss"] for info in infos] == ["auto", "log", "auc"] * 2
    assert [info.loss for info in infos] == ["zero_one", "log", "auc"] * 2
    assert len(set(ids(study))) == 6 and ids(study)[::3] == ids(planned(f"{BASE} d=[2,3]"))
    assert len({info.family for info in infos}) == 3
    assert [info.vc_dimension for info in infos[:3]] == [3, None, None]
    fits = [(cell.fit_id, cell.problem.stream) for cell in study.cells]
    assert fits == [fits[0]] * 3 + [fits[3]] * 3 and fits[0][0] != fits[3][0]


def test_a_list_a_grid_a_keyword_and_a_saved_config_give_the_same_cells(tmp_path):
    listed = planned(f"{BASE} loss=[log,brier]")
    assert ids(planned(f"{BASE} loss=log also=[{{loss:brier}}]")) == ids(listed)
    assert ids(planned(BASE, loss=("log", "brier"))) == ids(listed)
    (tmp_path / "config.yaml").write_text(to_yaml(listed.config.written))
    repeated = planned(str(tmp_path / "config.yaml"))
    assert (ids(repeated), repeated.directory) == (ids(listed), listed.directory)
    assert listed.directory != planned(BASE).directory


def test_eps_is_held_against_the_largest_value_of_each_loss():
    assert planned(f"{BASE} loss=log eps=1.5").cells
    with pytest.raises(InputError, match="eps must be below 1"):
        planned(f"{BASE} loss=[log,auc] eps=1.5")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("loss=lgo", "log"),
        ("loss=[]", "loss"),
        ("loss=log", "CalibratedClassifierCV"),
        ("learner=[logistic,perceptron] loss=[auc,brier]", "learner=perceptron"),
        ("distribution=sectors learner=logistic loss=auc", "distribution=sectors"),
        ("distribution=gaussian_linear learner=ridge loss=balanced", "loss=balanced"),
        (f"{BASE} loss=[log,auc] best_risk=0.1", "best_risk"),
        ("loss=squared", "loss=squared"),
    ],
)
def test_a_loss_that_does_not_suit_is_refused(words, named):
    with pytest.raises(InputError, match=named):
        planned(words)


@pytest.mark.parametrize(
    ("key", "default", "other"),
    [
        ("learner.svm.class_weight", "null", "balanced"),
        ("distribution.table.ordered", "false", "true"),
    ],
)
def test_a_new_parameter_changes_the_id_only_away_from_its_default(key, default, other, tmp_path):
    rows = (f"{k % 7},{k * k % 101},{k % 2}" for k in range(200))
    (tmp_path / "t.csv").write_text("\n".join(["a,b,y", *rows]))
    words = f"distribution=table distribution.table.path={tmp_path / 't.csv'}"
    assert ids(planned(f"{words} {key}={default}")) == ids(planned(words))
    assert ids(planned(f"{words} {key}={other}")) != ids(planned(words))
