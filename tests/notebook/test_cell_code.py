"""Code from a notebook's cells resumes when it is unchanged, and never gets another's rows."""

import os
import subprocess
import sys
import types

import pytest

from ksvm_exp import InputError, load, run
from ksvm_exp.config.files import to_yaml
from ksvm_exp.config.study import read_config
from ksvm_exp.study.expand import make_study
from ksvm_exp.user_code.fingerprint import Fingerprint

QUICK = {"eps": 0.2, "delta": 0.5, "trials": 4, "n": {"values": [16]}, "figures": False}
# Nothing that is edited below shows on a small sample: only the digest of the code can tell.
CELL = """
import functools
from dataclasses import dataclass
import numpy as np
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from ksvm_exp.distributions import Distribution
from ksvm_exp.kernels import Kernel

FAR = 100.0
TABLE = {"limits": np.array([200.0]), "names": {"a", "b", "c"}}
NORMAL = stats.norm(0, 1)
d = "unrelated"

@functools.cache
def far_off():
    return 300.0

def shifting(beyond):
    return lambda X, power=1: np.where(X > beyond, 0, X) ** power

class Base(Distribution):
    edge = 400.0

@dataclass(frozen=True)
class Stripe(Base):
    width: float = 0.5
    unseen: float = 500.0

    def sample_inputs(self, n, rng):
        return NORMAL.rvs((n, self.d), random_state=rng)

    def bayes_rule(self, X):
        limit = min(FAR, TABLE["limits"][0], far_off(), self.edge, self.unseen, 600.0)
        return np.where((abs(X[:, 0]) < self.width) | (X[:, 0] > limit), 1, -1)

class Capped(Kernel):
    def gram(self, X, Z):
        return np.minimum(X @ Z.T, 700.0)

keys = {
    "distribution": Stripe,
    "kernel": [Capped(), lambda X, Z: np.minimum(X @ Z.T, 800.0)],
    "learner": {"svm": "svm", "pipe": make_pipeline(FunctionTransformer(shifting(900.0)), SVC())},
}
"""


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell in a fresh `__main__` that has no file, as after a restart of the kernel."""

    def restart_and_run(text):
        module = types.ModuleType("__main__")
        monkeypatch.setitem(sys.modules, "__main__", module)
        exec(text, vars(module))
        return module

    return restart_and_run


def ids(keys):
    return [cell.info.id for cell in make_study(read_config([], keys)).cells]


def test_each_edit_gives_new_ids_to_the_cells_that_it_touches(notebook):
    before = ids(notebook(CELL).keys)
    touched = dict.fromkeys(["100.0", "200.0", "300.0", "400.0", "500.0", "600.0"], (0, 1, 2))
    touched |= {"700.0": (0,), "800.0": (1,), "900.0": (2,), "power=1": (2,), "unrelated": ()}
    for text, cells in touched.items():
        after = ids(notebook("\n\n" + CELL.replace(text, text + "1")).keys)
        assert tuple(i for i in range(3) if after[i] != before[i]) == cells, text


def test_another_process_finds_the_same_digest(notebook):
    code = "from ksvm_exp.user_code.fingerprint import *; print(Fingerprint(Stripe).digest)"
    cell = "\n".join(
        line for line in CELL.split("class Capped")[0].split("\n") if "skl" not in line
    )
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    there = subprocess.check_output([sys.executable, "-c", cell + code], env=environment, text=True)
    assert there.strip() == Fingerprint(notebook(cell).Stripe).digest


def test_a_run_resumes_repeats_and_opens_without_its_class(notebook, tmp_path):
    def run_stripe(*words, **keys):
        return run(*words, n_jobs=1, **QUICK, **keys)

    def shards():
        return set((tmp_path / "run" / "trials").iterdir())

    first = run_stripe(distribution=notebook(CELL).Stripe, out=tmp_path / "run")
    stored, config = shards(), tmp_path / "run" / "config.yaml"
    run_stripe(distribution=notebook(CELL).Stripe, out=tmp_path / "run")
    assert shards() == stored
    assert run_stripe(config, out=tmp_path / "again").trials.equals(first.trials)

    edited = notebook(CELL.replace("width: float = 0.5", "width: float = 50.0")).Stripe
    with pytest.warns(UserWarning, match="your code"):
        everywhere_positive = run_stripe(distribution=edited, out=tmp_path / "run")
    assert set(everywhere_positive.trials["risk"]) == {0} and first.trials["risk"].min() > 0

    notebook("")
    assert load(tmp_path / "again").trials.equals(first.trials)
    assert "#   __main__.Stripe" in config.read_text(encoding="utf-8")
    with pytest.raises(InputError, match=r"distribution.Stripe: __main__.Stripe came from a note"):
        run(config)


@pytest.mark.parametrize(
    ("addition", "cause"),
    [
        ("import threading; TABLE['lock'] = threading.Lock()", "it holds a lock"),
        ("far_off = lambda: eval('300.0')", "<lambda> uses eval"),
        ("far_off = lambda: FAR or np.loadtxt('limit.txt')", "uses loadtxt"),
    ],
)
def test_what_cannot_be_told_is_computed_again(notebook, addition, cause):
    config = read_config([], {"distribution": notebook(CELL + addition).Stripe})
    first, second = make_study(config), make_study(config)
    assert "computed again" in first.warnings[0] and cause in first.warnings[0]
    assert first.cells[0].info.id != second.cells[0].info.id
    assert first.cells[0].problem.stream == second.cells[0].problem.stream


def test_a_function_from_a_cell_is_found_again_or_named_as_missing(notebook, tmp_path):
    squash = "def squash(X): return np.tanh(X)\n"
    cell = notebook(CELL + squash + "pipe = make_pipeline(FunctionTransformer(squash), SVC())")
    config = read_config([], {"learner": cell.pipe})
    (tmp_path / "config.yaml").write_text(to_yaml(config.written), encoding="utf-8")
    repeated = read_config([str(tmp_path / "config.yaml")])
    assert make_study(repeated).cells[0].info.id == make_study(config).cells[0].info.id
    notebook("")
    with pytest.raises(InputError, match=r"__main__\.squash came from a notebook"):
        make_study(repeated)


def test_an_object_that_cannot_reach_a_worker_is_named(notebook):
    cell = notebook(CELL + "import threading; TABLE['lock'] = threading.Lock()")
    with pytest.raises(InputError, match=r"distribution cannot be sent to a worker.*n_jobs=1"):
        run(distribution=cell.Stripe, n_jobs=2, **QUICK)


def test_an_instance_that_its_parameters_do_not_describe_keeps_its_state(notebook):
    stripe = notebook(CELL).Stripe(d=3)
    object.__setattr__(stripe, "edge", 1.0)
    (cell,) = make_study(read_config([], {"distribution": stripe})).cells
    assert (cell.problem.distribution.edge, cell.info.labels["d"]) == (1.0, 3)
    with pytest.raises(InputError, match="cannot be built again for d=4"):
        ids({"distribution": stripe, "d": 4})
