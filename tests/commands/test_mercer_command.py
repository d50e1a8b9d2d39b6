import sys
from pathlib import Path

import pytest

from ksvm_exp.commands.mercer import main
from ksvm_exp.errors import InputError

SOURCE = """
import numpy as np
from ksvm_exp.kernels import Gaussian, Kernel, Linear

class Unwritten(Kernel): pass
class Second(Kernel):
    def gram(self, X, Z): return np.outer(X[:, 1], Z[:, 1])

smooth = Gaussian() + Linear()
number = 3
def tanh(X, Z): return np.tanh(X @ Z.T)
def window(X, Z): return np.abs(X[:, :1] - Z[:, 0]) <= 1
def brownian(X, Z): return np.minimum(X[:, :1], Z[:, 0])
def second(X, Z): return np.outer(X[:, 1], Z[:, 1])
def one_pair(x, z): return abs(x[0] - z[0])
def undefined(X, Z): return np.nan * X @ Z.T
"""


@pytest.fixture(autouse=True)
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ksvm_exp.commands.mercer._NODES", 256)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_kernels.py").write_text(SOURCE, encoding="utf-8")
    Path("broken.py").write_text("def f(:", encoding="utf-8")
    yield
    sys.modules.pop("my_kernels", None)


@pytest.mark.parametrize(
    ("command", "status", "text"),
    [
        ("rbf d=1", 0, "eigenvalues: 0.5 ± 3e-14, 0.25 ± 3e-14, 0.125"),
        ("rbf kernel.rbf.sigma=0.5 d=3 distribution=ball", 0, "exp(−‖x − z‖²/0.5²)"),
        ("my_kernels:smooth d=1", 0, "no violation found"),
        ("my_kernels.py:tanh points=[1,2]", 1, "least eigenvalue is -0.0909"),
        ("my_kernels:window", 1, "cᵀKc = -1 < 0"),
        ("my_kernels.py:brownian", 1, "K(x, x) is negative"),
        ("my_kernels.py:brownian d=1 low=0 high=1", 0, "eigenvalues: 0.4053"),  # 4/π²
        ("my_kernels.py:second d=[1,2]", 0, "d = 2, by quadrature"),
        ("my_kernels.py:Second d=[1,2]", 0, "d = 2, by quadrature"),
        ("my_kernels.py:one_pair pairwise=true", 1, "Cauchy–Schwarz fails"),
        ("my_kernels.py:undefined d=1", 1, "Not checkable"),
    ],
)
def test_verdicts(command, status, text, capsys):
    assert main(command.split()) == status
    printed = capsys.readouterr().out
    assert text in printed
    assert "proved" not in printed


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "takes one kernel"),
        ("kernel=rbf", "Write mercer rbf"),
        ("rbf sigma=2", "kernel.NAME.sigma=2"),
        ("my_kernels.py:Unwritten", "must define gram"),
        ("my_kernels.py:Second d=1", "IndexError"),
        ("rbff", "Did you mean rbf"),
        ("rbf kernel.rbf.sigma=-1", "sigma must be"),
        ("rbf d=1 distribution=norml", "Did you mean normal"),
        ("my_kernels.py", "name the function"),
        ("absent.py:f", "does not exist"),
        ("absent:f", "cannot be imported"),
        ("broken.py:f", "SyntaxError"),
        ("my_kernels.py:tan", "Did you mean tanh"),
        ("my_kernels.py:number", "must be a Kernel"),
        ("my_kernels.py:one_pair", "pairwise=true"),
        ("my_kernels.py:tanh kernel.rbf.sigma=1", "only applies"),
        ("my_kernels.py:tanh d=0", "d must be"),
        ("my_kernels.py:tanh d=two", "cannot be read"),
        ("my_kernels.py:tanh low=1 high=0", "low < high"),
        ("my_kernels.py:tanh points=[[1],[1,2]]", "points must be"),
        ("my_kernels.py:tanh low=0 distribution=normal", "distribution=uniform"),
    ],
)
def test_bad_input(command, message):
    with pytest.raises(InputError, match=message):
        main(command.split())
