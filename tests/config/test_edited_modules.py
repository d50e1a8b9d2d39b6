"""What runs is what the user's files say now."""

import importlib
import os
import sys

import pytest

from ksvm_exp import InputError
from ksvm_exp.config.study import read_config
from ksvm_exp.study.expand import make_study
from ksvm_exp.user_code.reload import is_library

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
    study = make_study(read_config([], {"kernel": kernel}))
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


def test_a_library_in_a_target_directory_counts_by_its_version(tmp_path, monkeypatch):
    def installed(version, helper):
        """The id of a cell that uses the library, as `pip install --target` lays it out."""
        target = tmp_path / f"{version}-{helper}"
        files = {
            "their_kernel.py": KERNEL.format(name="One", imports="import their_helper\nSCALE = 2"),
            "their_helper.py": f"UNUSED = {helper}",
            "theirs.dist-info/METADATA": f"Name: theirs\nVersion: {version}",
            "theirs.dist-info/RECORD": "their_kernel.py,,\ntheir_helper.py,,",
            "my_own.py": "",
        }
        (target / "theirs.dist-info").mkdir(parents=True)
        for name, text in files.items():
            (target / name).write_text(text)
        monkeypatch.syspath_prepend(target)
        study = make_study(read_config([], {"kernel": {"one": {"_target_": "their_kernel.One"}}}))
        importlib.import_module("my_own")
        assert is_library("their_helper") and not is_library("my_own")
        for name in ("their_kernel", "their_helper", "my_own"):
            del sys.modules[name]
        return study.cells[0].info.id

    assert installed("1.0", 1) == installed("1.0", 2) != installed("1.1", 1)
