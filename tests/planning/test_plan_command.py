import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ksvm_exp.commands.plan import main
from ksvm_exp.errors import InputError
from ksvm_exp.store.directory import PLAN, claim_directory

QUICK = ["learner=logistic", "trials=10", "sizes=[10,20,40]", "n_jobs=1"]


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    label = np.where(x.sum(axis=1) > 0, "up", "down")
    frame = pd.DataFrame({"id": range(60), "a": x[:, 0], "b": x[:, 1], "move": label})
    frame.to_csv("my data.csv", index=False)
    return frame


def stored(directory):
    return json.loads(Path(directory, "plan.json").read_text(encoding="utf-8"))


@pytest.mark.usefixtures("unrendered")
def test_the_command_explains_answers_and_records_how_to_repeat_itself(frame, capsys):
    assert main(["my data.csv", "target=12%", "learner.logistic.C=10", *QUICK]) == 0
    (directory,) = Path("runs").glob("plan-my-data-*")
    first = stored(directory)
    assert (first["rows"], first["features"], first["ignored"]) == (60, ["a", "b"], ["id"])
    assert first["classes"] == frame["move"].value_counts().to_dict()
    assert (first["n_low"] or 0) < first["n_star"] < first["n_high"]
    printed = capsys.readouterr().out
    assert printed.index("id (an id") < printed.index(first["answer"])
    assert set(pd.read_csv(directory / "curve.csv")["kind"]) == {"measured", "extrapolated"}
    assert {path.name for path in (directory / "figures").iterdir()} >= {"plan.png", "plan.pdf"}
    assert first["question"] in (directory / "report.html").read_text(encoding="utf-8")

    main([*shlex.split(first["command"])[4:], "n_jobs=1"])
    assert list(Path("runs").iterdir()) == [directory]
    assert stored(directory) == first


@pytest.mark.parametrize("name", ["notes.txt", "plan.json", "curve.csv"])
def test_a_directory_that_is_no_plan_is_left_untouched(name, frame):
    Path("mine").mkdir()
    Path("mine", name).write_text('{"precious": 1}', encoding="utf-8")
    for out in ("mine", f"mine/{name}"):
        with pytest.raises(InputError, match="out="):
            main(["my data.csv", f"out={out}", *QUICK])
    assert [path.name for path in Path("mine").iterdir()] == [name]
    assert Path("mine", name).read_text(encoding="utf-8") == '{"precious": 1}'


def test_a_second_plan_for_one_directory_is_refused(frame):
    with claim_directory(Path("busy"), PLAN), pytest.raises(InputError, match="nother plan"):
        main(["my data.csv", "out=busy", *QUICK])


def test_users_text_stays_text(frame, capsys):
    names = {"a": "=cmd|' /C calc'!A0", "b": "[bold]<b>\x1b[31m"}
    frame = frame.rename(columns=names).replace({"up": "=1+1", "down": r"$\frac$"})
    frame.to_csv("$x^{$.csv", index=False)  # as mathematics, this name would not parse
    main(["$x^{$.csv", "out=plan", *QUICK])
    assert stored("plan")["features"] == list(names.values())
    assert set(stored("plan")["classes"]) == {"=1+1", r"$\frac$"}
    assert "=" not in Path("plan/curve.csv").read_text(encoding="utf-8")
    assert r"[bold]<b>\x1b[31m" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "one file"),
        (["absent.csv"], "does not exist"),
        (["my data.csv", "traget=0.1"], "Did you mean target"),
        (["my data.csv", "target=low"], "must be a number"),
        (["my data.csv", "label="], "needs a value"),
        (["my data.csv", "header=maybe"], "true or false"),
        (["my data.csv", "learner=forrest"], "forest"),
        (["my data.csv", "learner=[knn,forrest]"], "Did you mean forest"),
        (["my data.csv", "learner=svm", "kernel=rbf,linear"], "starting with kernel=rbf"),
        (["my data.csv", "learner=svm", "learner.svm.C=1,10"], "starting with learner.svm.C=1"),
        (["my data.csv", "metric=rmse", "target=5%"], "label's units"),
        (["my data.csv", "scale=maybe"], "true or false"),
    ],
)
def test_bad_words_are_refused_and_leave_nothing_behind(words, cause, frame):
    with pytest.raises(InputError, match=cause):
        main(words)
    assert not Path("runs").exists()


def test_a_list_in_a_learners_file_is_named(frame):
    Path("learner").mkdir()
    Path("learner/net.yaml").write_text(
        "net:\n  _target_: sklearn.neural_network.MLPClassifier\n  hidden_layer_sizes: [8, 4]\n"
    )
    with pytest.raises(InputError, match="hidden_layer_sizes"):
        main(["my data.csv", "learner=net", "--config-dir", "."])
