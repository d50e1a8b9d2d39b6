"""What people type from habit means what it means in Hydra, or is refused by name."""

import pytest

from ksvm_exp import InputError
from ksvm_exp.config.build import build_option
from ksvm_exp.config.study import read_config
from ksvm_exp.study.cells import make_cell
from ksvm_exp.study.expand import make_study

HEADER = "# @package _global_\n"
SIGMA = "kernel.rbf.sigma"


def planned(words, *more):
    return make_study(read_config([*words.split(), *map(str, more)]))


def labels(study, *keys):
    return [tuple(cell.info.labels.get(key) for key in keys) for cell in study.cells]


@pytest.fixture
def with_file(tmp_path):
    def plan(path, text, words):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(text.encode())
        return planned(words, "--config-dir", tmp_path)

    return plan


def test_an_interpolation_ties_a_value_to_an_axis(with_file):
    assert labels(planned("-m d=2,4 kernel.rbf.sigma=${d}"), "d", SIGMA) == [(2, 2), (4, 4)]
    text = (
        HEADER + "kernel: {rbf: {sigma: [1, 3]}}\nlearner:\n svm:\n  C: ${mul:2,${" + SIGMA + "}}"
    )
    study = with_file("sweep/tied.yaml", text, "sweep=tied")
    assert labels(study, SIGMA, "learner.svm.C") == [(1, 2), (3, 6)]


def test_a_value_that_follows_d_gives_the_cell_of_that_value_and_one_family():
    study = planned("d=[4,16] kernel.rbf.sigma=[1,${pow:${d},0.5}] n.max=${mul:${d},10}")
    assert labels(study, "d", SIGMA) == [(4, 1), (4, 2), (16, 1), (16, 4)]
    assert [cell.settings.ladder.max for cell in study.cells] == [40, 40, 160, 160]
    fixed_4, root_4, fixed_16, root_16 = (cell.info for cell in study.cells)
    assert fixed_4.family == fixed_16.family != root_4.family == root_16.family
    assert root_16.derived == {SIGMA: "${pow:${d},0.5}"} and not fixed_16.derived
    plain = planned("d=16 kernel.rbf.sigma=4")
    assert plain.cells[0].info.id == root_16.id
    alone = planned("d=16 kernel.rbf.sigma=${pow:${d},0.5}")
    assert alone.directory == plain.directory and alone.config.swept == [SIGMA]


def test_outside_a_study_a_value_follows_d_only_where_there_is_one():
    assert build_option("kernel", "rbf", ["kernel.rbf.sigma=${d}"], d=3).sigma == 3
    with pytest.raises(InputError, match="works only in a study"):
        build_option("kernel", "rbf", ["kernel.rbf.sigma=${d}"])


def test_outside_a_study_a_list_is_refused_by_its_key():
    with pytest.raises(InputError, match=r"learner\.svm_cv\.Cs .*\[\[1, 10\]\]"):
        build_option("learner", "svm_cv", ["learner.svm_cv.Cs=[1,10]"])


def test_a_value_that_follows_eps_makes_a_cell_for_each():
    study = planned("distribution=margin distribution.margin.margin=${eps} best_risk=${eps[2]}")
    assert labels(study, "distribution.margin.margin") == [(0.2,), (0.1,), (0.05,)]
    assert [cell.info.only_eps for cell in study.cells] == [0.2, 0.1, 0.05]
    assert study.cells[0].settings.best_risk == 0.05


def test_a_learner_without_a_kernel_may_follow_the_kernel():
    study = planned(
        "learner=logistic kernel.rbf.sigma=[1,2] learner.logistic.C=${kernel.rbf.sigma}"
    )
    assert labels(study, "learner.logistic.C") == [(1,), (2,)]


def test_the_sweepers_params_are_axes_and_typed_keys_win(with_file):
    text = HEADER + "hydra:\n mode: MULTIRUN\n sweeper:\n  params:\n   d: 2,4\n   kernel: rbf,poly"
    study = with_file("sweep/mine.yaml", text, "sweep=mine")
    assert labels(study, "d", "kernel") == [(2, "rbf"), (2, "poly"), (4, "rbf"), (4, "poly")]
    study = with_file("sweep/heir.yaml", HEADER + "defaults: [mine, _self_]", "sweep=heir d=3")
    assert labels(study, "d", "kernel") == [(3, "rbf"), (3, "poly")]


@pytest.mark.parametrize(
    ("words", "parameter", "values"),
    [
        ("learner=forest learner.forest.max_depth=null,3", "max_depth", [None, 3]),
        (
            "learner=knn learner.knn.weights='uniform','distance'",
            "weights",
            ["uniform", "distance"],
        ),
        ("learner=svm_cv learner.svm_cv.Cs=[1,10],[3]", "Cs", [(1, 10), (3,)]),
    ],
)
def test_any_value_can_be_swept(words, parameter, values):
    cells = planned(f"-m {words}").cells
    assert [getattr(cell.problem.learner.estimator, parameter) for cell in cells] == values


def test_a_list_serves_where_a_tuple_is_wanted(with_file):
    text = """scaled:
      _target_: sklearn.pipeline.Pipeline
      steps:
        - [scale, {_target_: sklearn.preprocessing.MinMaxScaler, feature_range: [[-1, 1]]}]
        - [fit, {_target_: sklearn.linear_model.LogisticRegression}]"""
    (cell,) = with_file("learner/scaled.yaml", text, "learner=scaled").cells
    assert cell.problem.learner.estimator[0].feature_range == (-1, 1)


@pytest.mark.parametrize("opening", ["\ufeff" + HEADER, "# Mine\r\n\r\n# @package _global_\r\n"])
def test_a_header_counts_after_a_comment_or_a_byte_order_mark(with_file, opening):
    assert labels(with_file("sweep/mine.yaml", opening + "d: 7", "sweep=mine"), "d") == [(7,)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("d: 3\n" + HEADER, "above any key"),
        (HEADER + "hydra: {run: {dir: x}}", "hydra.run.dir is not supported. Did you mean out?"),
        (HEADER + "hydra: {job: {chdir: true}}", "hydra.job.chdir is not supported"),
        (HEADER + "defaults: [override /hydra/launcher: joblib]", "Use n_jobs or cluster"),
        (HEADER + "kernel: {rbf: {width: '???'}}", "kernel.rbf.width is ???"),
        (HEADER + "kernel: {rbf: {sigma: interval(1,2)}}", "put it in quotes"),
    ],
)
def test_what_a_sweep_cannot_say_is_refused(with_file, text, said):
    with pytest.raises(InputError) as refusal:
        with_file("sweep/mine.yaml", text, "sweep=mine")
    assert said in str(refusal.value)


def test_an_interval_is_kept_as_text_and_built_at_any_value():
    study = planned("kernel.rbf.sigma=tag(log,interval(0.1,10)) learner.svm.C=${kernel.rbf.sigma}")
    assert study.config.written["kernel"]["rbf"]["sigma"] == "tag(log,interval(0.1,10))"
    search = study.searches[0].spec
    interval = search.ranges[SIGMA]
    assert (interval.low, interval.high, interval.log, study.cells) == (0.1, 10, True, [])
    (plain,) = planned("kernel.rbf.sigma=3 learner.svm.C=3").cells
    assert make_cell(search, {SIGMA: 3.0}).info.id == plain.info.id
    assert (
        make_cell(search, {SIGMA: 3.0}).info.family == make_cell(search, {SIGMA: 5.0}).info.family
    )


def test_a_copied_option_file_keeps_its_own_values_under_a_shipped_name(with_file):
    text = "rbf: {_target_: ksvm_exp.kernels.Gaussian, sigma: 5}"
    study = with_file("kernel/wide.yaml", text, "kernel=wide")
    assert labels(study, "kernel", SIGMA) == [("rbf", 5)]


@pytest.mark.parametrize(("file", "selected"), [("line", ["line"]), ("both", ["line", "bell"])])
def test_a_file_gives_the_entry_of_its_name_or_else_all(with_file, file, selected):
    text = "line: {_target_: ksvm_exp.kernels.Linear}\nbell: {_target_: ksvm_exp.kernels.Gaussian}"
    study = with_file(f"kernel/{file}.yaml", text, f"kernel={file}")
    assert [cell.info.labels["kernel"] for cell in study.cells] == selected
