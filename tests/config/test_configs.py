import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ksvm_exp.config.files import option_names
from ksvm_exp.config.settings import Ladder
from ksvm_exp.config.study import read_config
from ksvm_exp.study.expand import make_study


def planned(words):
    return make_study(read_config([*words.split(), "n_jobs=1"]))


def labels(words, key):
    return [cell.info.labels.get(key) for cell in planned(words).cells]


@pytest.mark.parametrize("sweep", option_names("sweep"))
def test_every_sweep_asks_its_own_question_and_builds(sweep):
    assert "?" in read_config([f"sweep={sweep}"]).written["question"]
    assert planned(f"sweep={sweep}").directory.name.startswith(f"{sweep}-")


def test_selecting_an_option_drops_those_of_the_sweep():
    assert labels("sweep=augmentation kernel=rbf", "kernel") == ["rbf"]
    assert labels("sweep=kernels kernel=poly", "kernel") == ["poly"]
    assert labels("+kernel=poly", "kernel") == ["poly", "rbf"]


def test_a_list_or_multirun_makes_an_axis():
    assert labels("-m kernel=rbf,poly kernel.poly.degree=2,3", "kernel.poly.degree") == [None, 2, 3]
    assert planned("-m kernel=rbf,poly").directory == planned("kernel=[rbf,poly]").directory


def test_a_learner_without_a_kernel_runs_once():
    assert labels("kernel=[linear,rbf] learner=[svm,knn]", "kernel") == ["linear", "rbf", "none"]


def test_a_wrapped_list_is_one_value():
    (cell,) = planned("learner=svm_cv learner.svm_cv.Cs=[[1,10]]").cells
    assert cell.problem.learner.estimator.Cs == (1, 10)


def test_the_default_directory_follows_what_is_measured_and_not_how_much():
    base = planned("sweep=smoke").directory
    same = (
        "trials=7 precision=0.1 max_trials=9 n.max=99 figures=false learner.svm.C=100 eps=[0.1,0.2]"
    )
    assert planned(f"sweep=smoke {same}").directory == base
    changes = ["seed=1", "d=3", "eps=0.3", "n.min=5", "kernel=poly", "learner.svm.C=1"]
    assert len({base, *(planned(f"sweep=smoke {change}").directory for change in changes)}) == 7


def test_a_value_means_the_same_in_a_file_and_on_the_command_line(tmp_path):
    (tmp_path / "study.yaml").write_text("kernel: poly\nlearner: {svm: {C: inf}}\ndelta: 1e-2")
    from_file = read_config([str(tmp_path / "study.yaml")]).written
    assert from_file == read_config(["kernel=poly", "learner.svm.C=inf", "delta=1e-2"]).written
    assert from_file["learner"]["svm"]["C"] == math.inf


def test_mass_auto_builds_a_cell_for_each_eps():
    assert labels("sweep=lower_bound d=8", "distribution.shattered.mass") == [0.8, 0.4, 0.2]


@given(st.integers(1, 50), st.integers(0, 3000), st.floats(1.01, 10))
def test_a_ladder_is_its_rounded_geometric_series(least, extent, ratio):
    ladder = Ladder(least, least + extent, ratio, None)
    series = {round(least * ratio**k) for k in range(int(math.log(4000) / math.log(ratio)) + 2)}
    assert list(ladder.rungs) == sorted(n for n in series if n <= least + extent)


def test_the_manual_explains_every_key_distribution_and_learner():
    manual = (Path(__file__).parents[2] / "docs" / "config.md").read_text(encoding="utf-8")
    config = read_config([]).written
    keys = {*config, *(f"n.{key}" for key in config["n"])} - {"n"}
    keys |= {*option_names("distribution"), *option_names("learner")}
    assert keys <= set(re.findall(r"`([\w.]+)`", manual))


def test_help_imports_no_numerical_library():
    code = "import sys, ksvm_exp.cli as c; c.main(['--help']); sys.exit('numpy' in sys.modules)"
    assert "sweep=rbf_bounded" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_an_argument_may_be_longer_than_any_file_name():
    values = ",".join(str(0.1 + k / 997) for k in range(20))
    assert len(planned(f"eps=[{values}]").cells[0].settings.eps) == 20
