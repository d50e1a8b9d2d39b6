import pytest

# Ten lines that stand for 9¹⁰ numbers.
ALIASES = "a0: &a0 [1,2,3,4,5,6,7,8,9]\n" + "".join(
    f"a{k}: &a{k} [{','.join([f'*a{k - 1}'] * 9)}]\n" for k in range(1, 10)
)


@pytest.fixture(autouse=True)
def no_study_starts(monkeypatch):
    """Input that slips through must fail at once, and not run a study of any size."""

    def started(*arguments):
        pytest.fail("the input was accepted")

    monkeypatch.setattr("ksvm_exp.study.workflow.run_and_report", started)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("tirals=5", "Did you mean trials?"),
        ("+tirals=5", "Did you mean trials?"),
        ("n.mx=5", "Did you mean n.max?"),
        ("n=5", "n.values="),
        ("~trials", "trials cannot be removed"),
        ("hydra.run.dir=x", "Did you mean out?"),
        ("sweep=rbf_bonded", "Did you mean rbf_bounded?"),
        ("kernel=[linear,rfb]", "Did you mean rbf?"),
        ("kernel=[]", "kernel takes the name"),
        ("kernel.sigma=2", "Did you mean kernel.rbf.sigma?"),
        ("kernel.rbf.sgima=2", "sigma"),
        ("kernel.rbf.gamma=4", "sigma"),
        ("sweep=rbf_bounded kernel=poly kernel.rbf.sigma=2", "not selected"),
        ("kernel=rbf,poly", "kernel=[a,b]"),
        ("-m seed=0,1,2", "raise trials"),
        ("kernel@elsewhere=rbf", "@ is not supported"),
        ("-m kernel.rbf={sigma:1},{sigma:2}", "axis of mappings is not supported"),
        ("delta=${eps}", "delta cannot follow"),
        ("kernel.rbf.sigma=${pow:-1,0.5}", "kernel.rbf.sigma: -1 to the power 0.5"),
        ("d=interval(1,4)", "d cannot be searched"),
        ("kernel.rbf.sigma=interval(2,1)", "lower one first"),
        ("kernel.rbf.sigma=tag(log,interval(0,1))", "above 0"),
        ("learner=knn kernel.rbf.sigma=interval(1,2)", "no learner here takes a kernel"),
        ("also=[{seed:1}]", "also.0: seed is the same for the whole study"),
        ("also=[{d:4,trials:0}]", "also.0: trials must be"),
        ("also=[{n.min:8}]", "replace: true"),
        ("sampler=half", "sampler must be"),
        ("eps=0", "eps must be"),
        ("eps=[0.1,1]", "eps must be"),
        ("eps=[]", "eps must be"),
        ("eps=nan", "eps must be"),
        ("eps=[0.1,", "cannot read"),
        ("eps=${nowhere}", "nowhere"),
        ("delta=1.5", "delta must be"),
        ("delta=true", "delta must be"),
        ("d=0", "d must be"),
        ("d=2.5", "d must be"),
        ("trials=[1,2]", "trials must be"),
        ("seed=-1", "seed must be"),
        ("n_jobs=0", "n_jobs must be"),
        ("n.ratio=1", "n.ratio must be"),
        ("n.min=64 n.max=8", "n.max must be"),
        ("test_size=0", "test_size must be"),
        ("best_risk=2", "best_risk must be"),
        ("cluster=somewhere", "cluster must be"),
        ("learner.svm.C=-1", "learner.svm: C must be"),
        ("learner.svm.C=nan", "learner.svm.C cannot be NaN"),
        ("learner.svm.solver=libsmv", "Did you mean libsvm?"),
        ("learner.svm.C=inf learner.svm.solver=libsvm", "solver=native"),
        ("learner=logistic learner.logistic.C=-1", "learner.logistic: The 'C' parameter"),
        ("learner=knn learner.knn.n_neighbours=2", "Did you mean n_neighbors?"),
        ("learner=svm_cv learner.svm_cv.Cs=[1,10]", "wrap it"),
        (
            "learner=knn learner.knn._target_=sklearn.neighbors.KNeighborsRegressor",
            "predicts numbers",
        ),
        ("kernel.rbf.sigma=-1", "kernel.rbf: sigma must be"),
        ("kernel.rbf._target_=nowhere.Kernel", "cannot import nowhere.Kernel"),
        ("kernel=poly kernel.poly.degree=1.5", "kernel.poly: degree must be"),
        ("distribution.halfspace.noise=0.5", "distribution.halfspace: noise must be"),
        ("distribution=parabola d=1", "distribution=parabola needs d >= 2"),
        ("distribution=threshold d=2", "Use d=1"),
        ("sweep=lower_bound eps=0.2", "at most 0.125"),
        ("n.max=1e12", "GB"),
        ("n.values=[8,1e12]", "GB"),
        ("d=1e9 sampler=full", "GB"),
        ("trials=1e12", "GB"),
        ("n.ratio=1.0000001 n.max=1e8", "GB"),
        ("-m d=range(1,300) kernel.rbf.sigma=range(1,300)", "89,401 cells"),
        ("-m d=range(1,101) kernel.rbf.sigma=range(1,61) also=[{eps:0.3}]", "12,000 cells"),
        ("eps=1e-12", "test points"),
        ("-m d=range(1,1000000000000)", "d has over 10,000 values"),
        ("-m eps=range(0.1,0.2,1e-12)", "eps has over 10,000 values"),
        ("d=9007199254740993", "d must be at most"),
        pytest.param(f"seed={10**400}", "seed must be at most", id="huge seed"),
        pytest.param(f"learner.svm.C={10**400}", "learner.svm.C must be at most", id="huge C"),
        ("n.ratio=1e308", "n.ratio must be"),
        ("kernel.rbf.sigma=interval(-1e308,1e308)", "two ends within"),
        ("kernel.rbf.sigma=${pow:10.0,200}", "kernel.rbf.sigma must be at most"),
        ("distribution=harmonic learner=ridge distribution.harmonic.noise=1e200", "at most 1e+50"),
        ("distribution=sectors distribution.sectors.classes=1000000000", "at most 10,000"),
        ("focus=1", "focus must be"),
        ("time_limit=0", "time_limit must be"),
        ("sweep=smoke --config-dir nowhere", "not a directory"),
        ("sweep=smoke --verbose", "not an option"),
        ("figurs", "Did you mean figures?"),
        ("figures", "no run in runs"),
        ("missing.yaml", "cannot read missing.yaml"),
        ("calibrate problems=thresold", "Did you mean threshold?"),
    ],
)
def test_bad_input_is_refused_before_any_work(command, tmp_path, words, said):
    status, printed = command(words)
    assert status == 2 and printed.startswith("error: ") and said in printed
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("path", "text", "words", "said"),
    [
        ("kernel/mine.yaml", "mine: {_target_: [", "kernel=mine", "mine.yaml: broken YAML"),
        ("kernel/mine.yaml", "_target_: a.B", "kernel=mine", "one named entry"),
        ("kernel/mine.yml", "", "kernel=mine", "Rename mine.yml"),
        ("kernel/rbf.yaml", "rbf: {_target_: a.B}", "sweep=smoke", "same name"),
        ("sweep/mine.yaml", "# @package _global_\n\td: 1", "sweep=mine", "broken YAML"),
        ("sweep/mine.yaml", "trials: 5", "sweep=mine", "@package _global_"),
        ("sweep/mine.yaml", "# @package _global_\ntirals: 5", "sweep=mine", "Did you mean trials?"),
        (
            "sweep/mine.yaml",
            "# @package _global_\nkernel: {poly: {degree: 2}}",
            "sweep=mine",
            "kernel=poly",
        ),
        ("study.yaml", "- 1", "conf/study.yaml", "key: value"),
        pytest.param("a.yaml", f"d: {'[' * 600}{']' * 600}", "conf/a.yaml", "nesting", id="deep"),
        ("a.yaml", "also: &a [{d: *a}]", "conf/a.yaml", "inside its own anchor"),
        pytest.param("a.yaml", ALIASES, "conf/a.yaml", "too large", id="aliases"),
        pytest.param("kernel/a.yaml", ALIASES, "kernel=a", "too large", id="aliases in an option"),
    ],
)
def test_a_bad_file_is_named(command, tmp_path, path, text, words, said):
    file = tmp_path / "conf" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    status, printed = command(f"{words} --config-dir conf")
    assert status == 2 and said in printed
