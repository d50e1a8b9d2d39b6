"""Every public name has a docstring with an example, and every example in the package runs."""

import doctest
import importlib
import inspect
import pkgutil
from pathlib import Path

import pytest

import ksvm_exp

PUBLIC_MODULES = ["ksvm_exp"] + [
    f"ksvm_exp.{name}" for name in ("distributions", "kernels", "learners", "losses", "svm")
]
PUBLIC_NAMES = [
    f"{module}.{name}"
    for module in PUBLIC_MODULES
    for name in importlib.import_module(module).__all__
    if name != "__version__"
]
PACKAGE = Path(ksvm_exp.__file__).parent
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_a_public_name_has_an_example_and_names_its_parameters(name):
    found = pkgutil.resolve_name(name)
    assert ">>> " in (found.__doc__ or "")
    if inspect.isclass(found) and issubclass(found, Exception):
        return
    described = "".join(each.__doc__ or "" for each in getattr(found, "__mro__", [found]))
    for parameter in inspect.signature(found).parameters.values():
        assert parameter.name in described or parameter.kind is parameter.VAR_KEYWORD


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_its_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testmod(importlib.import_module(module), optionflags=options)
    assert outcome.attempted > 0 and outcome.failed == 0
