"""What runs is what the user's files say now."""

import importlib
import os
import sys

import pytest

from ksvm_exp import InputError
from ksvm_exp.study.grid import make_study
from ksvm_exp.study.request import read_request

KERNEL = """
from ksvm_exp.kernels import Kernel
{imports}
class {name}(Kernel):
    def gram(self, X, Z):
        return SCALE * X @ Z.T
"""
LONG_AGO = 10**9


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a module. An edit keeps its second, so Python would trust the old .pyc."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.syspath_prepend(tmp_path)
    names = set()

    def write_module(name, text, modified=LONG_AGO):
        names.add(name)
        (tmp_path / f"{name}.py").write_text(text)
        if modified:
            os.utime(tmp_path / f"{name}.py", (modified, modified))
        importlib.invalidate_caches()

    yield write_module
    for name in names:
        sys.modules.pop(name, None)


def scales(kernel):
    study = make_study(read_request([], {"kernel": kernel}).config)
    return [cell.problem.learner.kernel([[1.0]]).item() for cell in study.cells]


def test_an_edit_reaches_every_module_that_imports_it(write):
    write("my_scale", "SCALE = 2")
    write("my_relay", "from my_scale import SCALE")
    write(
        "my_one", KERNEL.format(name="One", imports="import my_scale\nfrom my_relay import SCALE")
    )
    write("my_two", KERNEL.format(name="Two", imports="from my_scale import SCALE"))
    kernels = {"one": {"_target_": "my_one.One"}, "two": {"_target_": "my_two.Two"}}
    assert scales(kernels) == [2, 2]
    write("my_scale", "SCALE = 3")
    assert scales(kernels) == [3, 3]


def test_a_stale_pyc_from_an_earlier_process_is_not_trusted(write):
    write("my_one", KERNEL.format(name="One", imports="SCALE = 2"))
    importlib.import_module("my_one")
    del sys.modules["my_one"]
    write("my_one", KERNEL.format(name="One", imports="SCALE = 3"))
    assert scales({"one": {"_target_": "my_one.One"}}) == [3]


def test_a_class_imported_before_an_edit_stands_for_the_edited_one(write):
    write("my_one", KERNEL.format(name="One", imports="SCALE = 2"))
    old = importlib.import_module("my_one").One
    write("my_one", KERNEL.format(name="One", imports="SCALE = 3"), modified=None)
    assert scales(old) == [3]
    write("my_one", KERNEL.format(name="One", imports="SCALE = 4"), modified=None)
    assert scales(old()) == [4]


def test_a_renamed_class_is_found_by_its_new_name_only(write):
    write("my_one", KERNEL.format(name="One", imports="SCALE = 2"))
    assert scales({"one": {"_target_": "my_one.One"}}) == [2]
    write("my_one", KERNEL.format(name="Uno", imports="SCALE = 3"))
    assert scales({"one": {"_target_": "my_one.Uno"}}) == [3]
    with pytest.raises(InputError, match=r"cannot import my_one\.One"):
        scales({"one": {"_target_": "my_one.One"}})
    write("my_one", "def broken(:")
    with pytest.raises(InputError, match="cannot reload my_one: SyntaxError"):
        scales({"one": {"_target_": "my_one.Uno"}})
