"""A run that an earlier release wrote opens, whole, in this one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from ksvm_exp import load
from ksvm_exp.store.files import write_csv
from ksvm_exp.store.manifest import from_format_1, read_manifest
from ksvm_exp.trial.problem import Problem
from ksvm_exp.version import FORMAT_VERSION, NUMERICS_VERSION

HERE = Path(__file__).parent
FORMAT_1_FIELDS = json.loads((HERE / "format-1" / "manifest.json").read_bytes())["cells"][0].keys()


# The rows that the tables use, and those stored for their cells. In format 3 one loss also has the
# fits that were made for the other.
ROWS = {1: (120, 120), 2: (300, 300), 3: (160, 176)}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def run_format(request):
    return request.param


@pytest.fixture
def old_run(run_format, tmp_path):
    return Path(shutil.copytree(HERE / f"format-{run_format}", tmp_path / "old"))


def test_it_loads_with_all_its_rows_and_the_same_answers(old_run, run_format):
    results = load(old_run)
    assert results.finished
    stored = pd.read_parquet(old_run / "trials")
    of_its_cells = stored["cell"].isin(results.curve["cell"]).sum()
    assert (len(results.trials), of_its_cells) == ROWS[run_format]
    for name in ("curve", "tail", "complexity"):
        written = pd.read_csv(old_run / f"{name}.csv")
        loaded = getattr(results, name)[written.columns].fillna(float("nan"))
        pd.testing.assert_frame_equal(loaded, written, check_dtype=False)


def test_it_is_drawn(old_run, command, monkeypatch):
    # Every figure is built from the old rows. Rendering it, the slow part, knows no formats.
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    assert command("figures old")[0] == 0
    assert (old_run / "report.html").exists()


def test_it_resumes_without_recomputing_unless_the_numbers_have_changed(old_run, command):
    numerics = json.loads((old_run / "manifest.json").read_bytes())["numerics_version"]
    _, printed = command("old/config.yaml out=old")
    assert (" 0 new rows" if numerics == NUMERICS_VERSION else "must not be mixed") in printed


def test_a_name_that_looks_like_a_formula_stays_text_in_csv(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"name": ["=1+1", "a"], "n": [-3.0, None]}))
    assert (tmp_path / "t.csv").read_text() == "name,n\n'=1+1,-3\na,\n"


def test_its_config_repeats_its_rows_in_a_new_directory(old_run, command):
    assert command("old/config.yaml out=again")[0] == 0
    old, again = load(old_run).trials, load(old_run.parent / "again").trials
    # Another processor may round the last digits differently.
    pd.testing.assert_frame_equal(again, old, rtol=1e-6, atol=1e-9)


def test_a_released_cell_gets_the_facts_that_its_distribution_now_declares(study):
    words = "distribution=[halfspace,margin,orange,shattered] distribution.shattered.mass=auto"
    directory = study(f"{words} kernel=linear d=4 eps=0.1 n.values=[4] trials=2").directory
    manifest = read_manifest(directory)
    released = [
        {key: value for key, value in cell.items() if key in FORMAT_1_FIELDS}
        | {"built_in": cell["labels"]["distribution"].capitalize()}
        for cell in manifest["cells"]
    ]
    migrated = from_format_1(manifest | {"cells": released})
    for old, new in zip(migrated["cells"], manifest["cells"], strict=True):
        assert old["facts"] and {"facts", "derived", "n_features"} <= old.keys()
        new["facts"] = {key: new["facts"][key] for key in old["facts"]}  # later ones are optional
        assert old == {key: new[key] for key in old}


def test_a_new_solver_revision_is_a_warning_and_recomputes_nothing(tmp_path, command, monkeypatch):
    shutil.copytree(HERE / "format-1", tmp_path / "old")
    monkeypatch.setattr("ksvm_exp.version.SOLVER_REVISION", 99)
    status, printed = command("old/config.yaml out=old")
    assert status == 0 and " 0 new rows" in printed and "solver 99" in printed


def test_a_corrected_cell_is_computed_afresh_beside_its_old_rows(tmp_path, command, monkeypatch):
    old = shutil.copytree(HERE / "format-1", tmp_path / "old")
    before = pd.read_parquet(old / "trials")
    monkeypatch.setattr(Problem, "revisions", lambda _: ["a correction"])
    status, printed = command("old/config.yaml out=old")
    assert status == 0 and "kept but not reused" in printed
    assert not set(load(old).trials["cell"]) & set(before["cell"])
    assert len(pd.read_parquet(old / "trials")) == 2 * len(before)
