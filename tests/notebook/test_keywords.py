"""Keywords and objects give the cells of the equal command line."""

import functools
import math

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.svm import SVC

from ksvm_exp import InputError, run
from ksvm_exp.config.files import to_yaml
from ksvm_exp.config.study import read_config
from ksvm_exp.distributions import Halfspace, Margin
from ksvm_exp.kernels import Gaussian, Linear, Mapped, Monomials, Polynomial
from ksvm_exp.learners import SVM, TunedSVC
from ksvm_exp.study.expand import make_study

QUICK = {"eps": 0.2, "delta": 0.5, "n_jobs": 1, "figures": False}


def planned(*words, **keys):
    return make_study(read_config(words, keys))


def ids(study):
    return [cell.info.id for cell in study.cells]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"d": np.array([2, 8]), "n": {"min": np.int64(8)}}, "d=[2,8] n.min=8"),
        ({"sweep": "augmentation", "kernel": "poly", "d": (3,)}, "sweep=augmentation d=3"),
        ({"kernel": Gaussian(2.0)}, "kernel.rbf.sigma=2"),
        ({"kernel": [Gaussian(), Gaussian(2)]}, "kernel.rbf.sigma=[1,2]"),
        ({"kernel": {"rbf": {"sigma": range(1, 3)}}}, "kernel.rbf.sigma=[1,2]"),
        ({"kernel.rbf.sigma": "${pow:${d},0.5}", "d": 16}, "kernel.rbf.sigma=4 d=16"),
        ({"kernel": ["linear", Polynomial()]}, "kernel=[linear,poly]"),
        ({"kernel": Mapped(Linear(), Monomials(3))}, "kernel=monomials"),
        ({"distribution": Margin, "d": 3}, "distribution=margin d=3"),
        ({"distribution": [Halfspace(d=3), Halfspace(d=5)]}, "d=[3,5]"),
        (
            {"distribution": [Halfspace(d=3), Margin(d=5)]},
            "d=3 also=[{distribution:margin,d:5}]",
        ),
        (
            {"distribution": Margin(d=2, margin=0.3), "d": [4, 5]},
            "distribution=margin distribution.margin.margin=0.3 d=[4,5]",
        ),
        (
            {"distribution": functools.partial(Halfspace, noise=0.1)},
            "distribution.halfspace.noise=0.1",
        ),
        ({"learner": SVM(kernel=Linear(), C=math.inf)}, "kernel=linear learner.svm.C=inf"),
        ({"learner": TunedSVC()}, "learner=svm_cv"),
        ({"learner.svm.C_exponent": 0}, "learner=svm"),
        (
            {"learner": {"svm": "svm", "forest": RandomForestClassifier(50)}},
            "learner=[svm,forest]",
        ),
        (
            {"learner": LogisticRegression(C=2, tol=0.1).fit([[0], [1]], [0, 1])},
            "learner=logistic learner.logistic={C:2,tol:0.1,max_iter:100}",
        ),
        ({"also": [{"kernel": Linear(), "d": 4}]}, "also=[{kernel:linear,d:4}]"),
    ],
)
def test_keywords_give_the_cells_of_the_equal_words(keys, words):
    assert ids(planned(**keys)) == ids(planned(*words.split()))


def test_keywords_and_words_give_the_same_rows_and_svc_agrees(tmp_path):
    keys = QUICK | {"d": 4, "trials": 20, "n": {"values": [16, 64]}}
    learners = {"svm": SVM(C=10), "svc": SVC(C=10, gamma=1 / 2**2)}
    given = run(kernel=Gaussian(2.0), learner=learners, out=tmp_path / "given", **keys)
    typed = run("kernel.rbf.sigma=2", "learner.svm.C=10", out=tmp_path / "typed", **keys)
    native = given.trials[given.trials["learner"] == "svm"]
    assert (
        native[["cell", "risk"]].values.tolist() == typed.trials[["cell", "risk"]].values.tolist()
    )
    risks = given.curve.pivot(index="n", columns="learner", values="mean_risk")
    assert risks["svc"].tolist() == pytest.approx(risks["svm"].tolist(), rel=0.02)


def test_a_pipeline_of_importable_parts_is_built_again_from_its_config(tmp_path):
    pipeline = make_pipeline(
        MinMaxScaler((-1, 1)), FunctionTransformer(np.tanh), SVC(class_weight={-1: 1, 1: 2.5})
    )
    study = planned(learner=pipeline)
    (tmp_path / "config.yaml").write_text(to_yaml(study.config.written), encoding="utf-8")
    (cell,) = planned(str(tmp_path / "config.yaml")).cells
    assert cell.info.id == ids(study)[0]
    scaler, transformer, svc = cell.problem.learner.estimator
    assert (scaler.feature_range, transformer.func) == ((-1, 1), np.tanh)
    assert svc.class_weight == {-1: 1, 1: 2.5}


def test_objects_that_form_no_grid_stay_apart():
    cells = planned(learner=[SVC(C=2.0), SVC(C=3.0, gamma=0.5)]).cells
    built = {c.info.labels["learner"]: c.problem.learner.estimator.get_params() for c in cells}
    assert {name: (p["C"], p["gamma"]) for name, p in built.items()} == {
        "SVC": (2.0, "scale"),
        "SVC_2": (3.0, 0.5),
    }


def test_a_setting_that_is_no_parameter_is_kept():
    scaler = MinMaxScaler().set_output(transform="pandas")
    (cell,) = planned(learner=make_pipeline(scaler, SVC())).cells
    assert hasattr(cell.problem.learner.estimator[0].fit_transform([[0], [1]]), "columns")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"tirals": 5}, "tirals is not a config key. Did you mean trials?"),
        ({"n_max": 5}, "Did you mean n.max? A dotted key is given as in"),
        ({"trials": object()}, "trials takes numbers or text"),
        ({"eps": [0.1, -1]}, "eps must be"),
        ({"kernel": "rfb"}, "kernel=rfb does not exist. Did you mean rbf?"),
        ({"kernel": []}, "kernel needs a name"),
        ({"kernel": SVC()}, "kernel.SVC: kernel must be a Kernel"),
        ({"distribution": SVC}, "distribution.SVC"),
        ({"distribution": np.zeros((5, 2))}, "distribution.ndarray"),
        ({"learner": MinMaxScaler()}, "learner.MinMaxScaler must be a scikit-learn classifier"),
        ({"learner": SVC(C=-1)}, "learner.SVC: The 'C' parameter"),
        ({"learner": SVM(kernel=Linear()), "kernel": "poly"}, "give it as kernel="),
        ({"also": [{"trails": 3}]}, "also.0: trails is not a key of a grid. Did you mean trials?"),
    ],
)
def test_a_bad_keyword_is_named(keys, said):
    with pytest.raises(InputError) as refusal:
        planned(**keys)
    assert said in str(refusal.value)


def test_a_parameter_that_only_some_cells_state_gets_a_column(tmp_path):
    also = [{"learner.svm.C_exponent": -2}]
    results = run(also=also, n={"values": 8}, trials=2, out=tmp_path, **QUICK)
    assert results.complexity["learner.svm.C_exponent"].tolist() == ["default", "-2"]


def test_a_curve_that_follows_d_keeps_the_point_where_it_meets_a_constant():
    study = planned("d=[4,9]", "kernel.rbf.sigma=[3,${pow:${d},0.5}]")
    families = [cell.info.family for cell in study.cells]
    assert len(set(ids(study))) == 4 and sorted(map(families.count, families)) == [2] * 4


def test_different_objects_of_one_name_in_two_grids_are_refused():
    with pytest.raises(InputError, match="both called lambda"):
        also = [{"distribution": lambda d: Halfspace(d=d), "d": 8}]
        planned(distribution=lambda d: Margin(d=d), also=also)


def test_ratios_stay_within_a_distribution(tmp_path):
    both = {"easy": lambda d: Margin(d=d), "hard": lambda d: Halfspace(d=d)}
    assert run(distribution=both, n={"values": 8}, trials=2, out=tmp_path, **QUICK).ratios.empty


def test_a_class_that_is_given_again_gets_its_stored_name_and_parameters(tmp_path):
    class Tilted(Halfspace):
        pass

    noisy = {"distribution": {"mine": Tilted}, "distribution.mine.noise": [0, 0.1]}
    first = run(**noisy, n={"values": 8}, trials=2, best_risk=0, out=tmp_path, **QUICK)
    again = planned(str(tmp_path / "config.yaml"), distribution=Tilted)
    assert ids(again) == first.complexity["cell"].tolist()


def test_an_axis_that_would_be_ignored_is_named():
    assert "kernels are left out" in planned("learner=knn", "kernel=[rbf,poly]").warnings[0]
    with pytest.raises(InputError, match=r"oc\.select cannot follow"):
        planned("d=[2,4]", "kernel.rbf.sigma=${oc.select:d,1}")
