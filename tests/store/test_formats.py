"""A run that an earlier release wrote opens, whole, in this one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from ksvm_exp import load
from ksvm_exp.store.files import write_csv
from ksvm_exp.version import NUMERICS_VERSION

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(path.name for path in HERE.glob("format-*")))
def old_run(request, tmp_path):
    return Path(shutil.copytree(HERE / request.param, tmp_path / "old"))


def test_it_loads_with_all_its_rows_and_the_same_answers(old_run):
    results = load(old_run)
    assert results.finished
    assert len(results.trials) == len(pd.read_parquet(old_run / "trials")) == 120
    for name in ("curve", "tail", "complexity"):
        written = pd.read_csv(old_run / f"{name}.csv")
        loaded = getattr(results, name)[written.columns].fillna(float("nan"))
        pd.testing.assert_frame_equal(loaded, written, check_dtype=False)


def test_it_is_drawn(old_run, command):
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
