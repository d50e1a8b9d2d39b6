"""Each value is parsed once, into its kind, and text stays as it was typed."""

import pytest

from ksvm_exp import InputError, run
from ksvm_exp.config.files import to_yaml
from ksvm_exp.config.parameters import Axis, Constant, Expression, SearchRange
from ksvm_exp.config.study import read_config
from ksvm_exp.study.expand import make_study

SIGMA, C = ("kernel", "rbf", "sigma"), ("learner", "svm", "C")


def planned(words):
    return make_study(read_config(words.split()))


def test_each_value_has_its_kind_and_an_expression_knows_what_it_names():
    formula = "${mul:${d},${learner.svm.C}}"
    (grid,) = read_config([f"kernel.rbf.sigma=[1,{formula}]", "learner.svm.C=interval(1,9)"]).grids
    expression = Expression(formula, frozenset({("d",), C}))
    assert grid.parameters[SIGMA] == Axis((Constant(1), expression))
    assert grid.parameters[C] == SearchRange(1, 9)
    assert grid.parameters["learner", "svm", "solver"] == Constant("native")


def test_an_expression_follows_d_through_another_only_in_the_cells_where_that_does():
    cells = planned("d=[2,3] kernel.rbf.sigma=[1,${d}] learner.svm.C=${kernel.rbf.sigma}").cells
    assert [cell.problem.learner.C for cell in cells] == [1, 2, 1, 3]
    assert ["learner.svm.C" in cell.info.derived for cell in cells] == [False, True] * 2


@pytest.mark.parametrize(
    "split", ["eps=[0.4,0.2] also=[{eps:0.1}]", "eps=0.4 also=[{eps:0.2},{eps:[0.1]}]"]
)
def test_a_value_that_follows_eps_stays_in_its_family_however_the_grids_are_split(split):
    def described(words):
        cells = planned(f"distribution=margin distribution.margin.margin=${{eps}} {words}").cells
        return [(cell.info.id, cell.info.family, cell.info.only_eps) for cell in cells]

    assert described(split) == described("eps=[0.4,0.2,0.1]")


@pytest.mark.parametrize(
    ("option", "text", "value"),
    [
        ("group_pattern", "(.*)_", "(.*)_"),
        ("group_pattern", "[0-9]", "[0-9]"),
        ("group_pattern", r"\(\d+\)", r"\(\d+\)"),
        ("label", "größe", "größe"),
        ("label", "price (net, $)", "price (net, $)"),
        ("label", "1.50", "1.50"),
        ("label", "3", 3),
        ("label", "[a,größe]", ["a", "größe"]),
        ("sep", ",", ","),
        ("sep", ";", ";"),
        ("ignore", "a,größe", ["a", "größe"]),
        ("missing", "[-999,n/a]", [-999, "n/a"]),
    ],
)
def test_a_tables_option_is_taken_as_typed(option, text, value):
    config = read_config(["distribution=table", f"distribution.table.{option}={text}"])
    assert config.written["distribution"]["table"][option] == value


@pytest.mark.parametrize("question", [r"Is ${\rm N}$ small?", "Is ${N}$ small?", r"a\\${\b}$"])
def test_a_question_with_latex_stays_text_also_in_the_saved_config(question, tmp_path):
    config = read_config([], {"question": question})
    (tmp_path / "config.yaml").write_text(to_yaml(config.written), encoding="utf-8")
    assert config.question == read_config([str(tmp_path / "config.yaml")]).question == question
    assert read_config(["d=3", "question=At d=${d}?"]).question == "At d=3?"


def test_latex_in_a_file_is_refused_with_the_way_to_write_it(tmp_path):
    (tmp_path / "study.yaml").write_text(r"question: Is ${\rm N}$ small?")
    with pytest.raises(InputError, match=r"question.*\\\$\{"):
        read_config([str(tmp_path / "study.yaml")])


def test_focus_and_time_limit_leave_the_ids_and_the_directory_alone():
    plain = planned("also=[{d:3}]")
    for words in ("focus=true time_limit=60 also=[{d:3}]", "also=[{d:3,focus:true}]"):
        study = planned(words)
        assert [cell.info for cell in study.cells] == [cell.info for cell in plain.cells]
        assert study.directory == plain.directory and study.cells[-1].settings.focus


def test_a_saved_config_keeps_focus_and_drops_the_time_limit(tmp_path, capsys):
    words = "distribution=gaussian_linear learner=least_squares n.values=8 trials=4 figures=false"
    run(*words.split(), n_jobs=1, focus=True, time_limit=600, out=tmp_path, progress=False)
    saved = make_study(read_config([str(tmp_path / "config.yaml")]))
    assert saved.cells[0].settings.focus and saved.config.run.time_limit is None
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("keys", [{"d": range(1, 10**30)}, {"progress": "yes"}, {"d": 10**400}])
def test_an_oversized_or_odd_keyword_is_refused(keys):
    with pytest.raises(InputError, match=min(keys)):
        run(**keys)
