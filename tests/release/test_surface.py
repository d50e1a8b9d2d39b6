"""A program written against a release keeps working: its names, keys, commands and columns stay."""

import inspect
import pkgutil
from pathlib import Path

import pytest
import yaml

from ksvm_exp import load, plan
from ksvm_exp.config.study import read_config
from ksvm_exp.study.expand import make_study

HERE = Path(__file__).parent
RELEASES = [
    yaml.safe_load(path.read_text(encoding="utf-8")) for path in sorted(HERE.glob("surface-*.yaml"))
]


def pinned(part):
    entries = [entry for release in RELEASES for entry in release[part].items()]
    return [pytest.param(name, value, id=name) for name, value in entries]


def described(parameter):
    default = "" if parameter.default is parameter.empty else f" {parameter.default!r}"
    return f"{parameter.name} {parameter.kind.name}{default}"


@pytest.mark.parametrize(("name", "released"), pinned("signatures"))
def test_a_public_name_takes_the_arguments_that_it_took(name, released):
    found = pkgutil.resolve_name(name)
    if not released:
        return
    parameters = [p for p in inspect.signature(found).parameters.values() if p.name != "self"]
    assert set(released) <= set(map(described, parameters))
    positional = [text for text in released if "POSITIONAL" in text]
    assert [described(p) for p in parameters[: len(positional)]] == positional
    for added in (p for p in parameters if described(p) not in released):
        assert added.default is not added.empty or added.kind is added.VAR_KEYWORD


@pytest.mark.parametrize(("key", "released"), pinned("defaults"))
def test_a_config_key_keeps_its_default(key, released):
    assert read_config([]).written[key] == released


@pytest.mark.parametrize(("word", "released"), pinned("cells"))
def test_a_shipped_option_keeps_its_cells_and_its_directory(word, released):
    study = make_study(read_config(word.split()))
    assert set(released.split()) <= {cell.info.id for cell in study.cells}
    assert study.directory.name == dict(p.values for p in pinned("directories"))[word]


@pytest.mark.parametrize(("name", "released"), pinned("commands"))
def test_a_command_keeps_its_options(name, released, command):
    status, printed = command(name, "--help")
    assert status == 0
    for option in released.split():
        assert (option if option.startswith("--") else f"{option}=") in printed


@pytest.fixture(scope="module")
def stored_results():
    return load(HERE.parent / "store" / "format-1")


@pytest.mark.parametrize(("table", "released"), pinned("columns"))
def test_a_table_keeps_its_columns_in_their_order(table, released, stored_results):
    columns = list(getattr(stored_results, table).columns)
    assert columns[: len(released.split())] == released.split()


def test_a_plan_keeps_its_fields_and_columns():
    X = [[row % 7, row % 2] for row in range(80)]
    result = plan(X, [row % 2 for row in range(80)], learner="knn", trials=10, sizes=[20, 40])
    for release in RELEASES:
        assert set(release["plan_fields"].split()) <= set(dir(result))
        assert set(release["plan_columns"].split()) <= set(result.curve.columns)
