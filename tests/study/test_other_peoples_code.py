"""A learner that is interrupted, hangs, crashes, exits or is edited leaves no wrong row."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from sklearn.neighbors import KNeighborsClassifier

from ksvm_exp import RunError
from ksvm_exp.errors import catching
from ksvm_exp.interrupts import interruptible
from ksvm_exp.parallel import watchdog
from ksvm_exp.parallel.pool import run_local
from ksvm_exp.trial.tasks import run_checked
from ksvm_exp.user_code.reload import loaded_digests

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")
KNN = "distribution=ball learner=knn d=3 n.values=[16] eps=0.2 delta=0.2 trials=20 test_size=200"


@pytest.fixture
def light_workers(monkeypatch):
    """Workers start faster if there are no settings of scikit-learn to pass on to them."""
    monkeypatch.setitem(sys.modules, "sklearn", None)


def on_sixth_fit(monkeypatch, action):
    fit, calls = KNeighborsClassifier.fit, []

    def patched(self, X, y):
        calls.append(len(X))
        if calls.count(16) == 6 and len(X) == 16:
            action()
        return fit(self, X, y)

    monkeypatch.setattr(KNeighborsClassifier, "fit", patched)


def swallow():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        return


def replace_without_trace():
    swallow()
    raise SystemError("returned a result with an exception set")


@pytest.mark.parametrize("action", [swallow, replace_without_trace])
def test_nothing_computed_during_an_interrupt_is_stored(study, tmp_path, monkeypatch, action):
    on_sixth_fit(monkeypatch, action)
    with pytest.raises(KeyboardInterrupt):
        study(KNN)
    rows = pd.read_parquet(tmp_path / "run" / "trials")
    assert 0 < len(rows) <= 5 and "failed" not in set(rows["status"])
    assert "failed" not in set(study(KNN).trials["status"])


def test_a_scripts_own_handler_that_exits_is_no_failed_fit(study, tmp_path, monkeypatch):
    on_sixth_fit(monkeypatch, lambda: signal.raise_signal(signal.SIGTERM))
    usual = signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
    try:
        with pytest.raises(SystemExit, match="7"):
            study(KNN)
    finally:
        signal.signal(signal.SIGTERM, usual)
    assert "failed" not in set(pd.read_parquet(tmp_path / "run" / "trials")["status"])


@pytest.mark.parametrize("fatal", [KeyboardInterrupt, MemoryError])
def test_an_interrupt_is_found_inside_any_wrapper(fatal):
    wrapper = ValueError("all the fits failed")
    wrapper.__context__ = BaseExceptionGroup("", [OSError(), fatal()])
    with pytest.raises(fatal), catching():
        raise wrapper


def test_an_interrupt_from_before_the_work_is_not_raised_again():
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt as earlier:
        error = ValueError("an ordinary failed fit")
        error.__context__ = earlier
        with interruptible(), catching() as caught:
            raise error from None
        assert caught.error is error


def test_a_long_silence_names_the_running_cell_even_after_ctrl_c(study, monkeypatch, capfd):
    heard = []

    def hang_until_named():
        deadline, printed = time.monotonic() + 60, ""
        while "Waiting for" not in printed and time.monotonic() < deadline:
            time.sleep(0.05)
            printed += capfd.readouterr().err
        heard.append(printed)

    def hang_through_ctrl_c():
        hang_until_named()
        children = psutil.Process().children()
        (process,) = [child for child in children if watchdog.__file__ in child.cmdline()]
        process.send_signal(signal.SIGINT)  # as a console on Windows does to all its processes
        capfd.readouterr()
        hang_until_named()

    monkeypatch.setattr(watchdog, "SILENCE_SECONDS", 0.2)
    on_sixth_fit(monkeypatch, hang_through_ctrl_c)
    study(KNN)
    named = "Waiting for the cell distribution=ball learner=knn d=3 (N up to 16)"
    assert [named in printed for printed in heard] == [True, True]


def test_sys_exit_outside_a_fit_is_an_error():
    with pytest.raises(RunError, match=r"called sys\.exit in task 0"):
        list(run_local(sys.exit, [0], 1, describe="task {}".format))


def test_the_task_that_crashes_a_worker_is_told_from_its_neighbours(light_workers):
    def crash_at_three(number):
        time.sleep(0.05)
        return ctypes.string_at(0) if number == 3 else number

    with pytest.raises(RunError, match="dies in task 3: the code crashed with SIGSEGV"):
        list(run_local(crash_at_three, range(8), 2, describe="task {}".format))


@pytest.mark.parametrize(
    ("death", "cause"),
    [("ctypes.string_at(0)", "Segmentation fault"), ("os._exit(0)", "ended the process")],
)
def test_a_death_without_workers_is_named_too(death, cause):
    script = f"""
import ctypes, os
from ksvm_exp.parallel.pool import run_local
list(run_local(lambda task: task == 2 and {death}, range(4), 1, describe="task {{}}".format))
"""
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "died in task 2" in errors and cause in errors


def test_workers_see_an_edit_even_in_a_module_that_only_they_import(
    tmp_path, monkeypatch, light_workers
):
    def answer(_):
        import edited_helper

        return edited_helper.ANSWER

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for text in ("old", "edited"):
        Path("edited_helper.py").write_text(f"ANSWER = {text!r}")
        assert set(run_local(answer, range(4), 2)) == {text}


def test_a_worker_that_imports_another_copy_than_the_study_refuses_work(tmp_path, monkeypatch):
    (tmp_path / "edited_midway.py").write_text("ANSWER = 2")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RunError, match="edited_midway differs"):
        run_checked({"edited_midway": "the digest when the study began"}, task=None)
    del loaded_digests["edited_midway"]


def test_the_workers_of_an_svm_study_import_neither_pandas_nor_scikit_learn(tmp_path):
    words = "distribution=ball d=3 n.values=[16] trials=8 n_jobs=2 figures=false"
    done = subprocess.run(
        [sys.executable, "-m", "ksvm_exp", *words.split(), f"out={tmp_path / 'run'}"],
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},  # each process lists its imports
        capture_output=True,
        text=True,
        check=True,
    )
    imported = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    assert imported.count("ksvm_exp.trial.tasks") > 1  # so a worker did take part
    assert imported.count("pandas") == 1
    assert imported.count("sklearn") == 0
