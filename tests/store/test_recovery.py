"""The rows of a run outlive its manifest."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from ksvm_exp import InputError, load, run

SMALL = "distribution=threshold kernel=linear n.values=[8] trials=20 n_jobs=1 figures=false"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("recovery") / "run"
    return run(*SMALL.split(), "learner.svm.C=[1,inf]", "seed=3", f"out={out}")


@pytest.fixture
def manifest(original, tmp_path):
    return shutil.copytree(original.directory, tmp_path / "run") / "manifest.json"


def without(*keys):
    def damage(path):
        fields = inner = json.loads(path.read_bytes())
        for key in keys[:-1]:
            inner = inner[key]
        del inner[keys[-1]]
        path.write_text(json.dumps(fields))

    return damage


DAMAGES = {
    "deleted": Path.unlink,
    "emptied": lambda path: path.write_text(""),
    "no seed": without("seed"),
    "no id": without("cells", 0, "id"),
}
SEARCH_DAMAGES = [
    ("searches",),
    ("searches", 0),
    ("searches", 0, "candidates"),
    ("searches", 0, "values"),
    ("searches", 0, "edges"),
    ("searches", 0, "candidates", 0, "status"),
    ("searches", 0, "candidates", -1),  # the winner
    ("cells", 0, "labels", "d"),
    ("versions",),
]


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_the_file_is_named_and_the_rows_are_recovered(original, manifest, command, damage):
    damage(manifest)
    with pytest.raises(InputError, match=r"manifest\.json .* The rows are safe"):
        load(manifest.parent)
    status, printed = command("run/config.yaml out=run")
    assert status == 0 and "manifest.json" in printed and " 0 new rows" in printed
    healed = load(manifest.parent)
    pd.testing.assert_frame_equal(healed.trials, original.trials, check_exact=True)
    assert healed.warnings == original.warnings


@pytest.mark.parametrize("keys", SEARCH_DAMAGES, ids=str)
def test_a_manifest_that_has_lost_any_part_is_named(tmp_path, keys):
    old = shutil.copytree(Path(__file__).with_name("format-2"), tmp_path / "run")
    without(*keys)(old / "manifest.json")
    with pytest.raises(InputError, match=r"manifest\.json .* The rows are safe"):
        load(old)


def test_another_seed_is_refused_though_only_the_shards_are_left(manifest, study):
    manifest.unlink()
    manifest.with_name("config.yaml").unlink()
    with pytest.raises(InputError, match="holds seed=3 where you ask for seed=0"):
        study(SMALL)
    assert not manifest.exists()


def test_cells_of_earlier_commands_keep_their_labels(manifest, study):
    manifest.unlink()
    with pytest.warns(UserWarning, match="manifest.json is missing"):
        study(SMALL, "seed=3", "learner.svm.C=5")
    rows = pd.read_parquet(manifest.parent / "trials")
    assert rows["learner.svm.C"].value_counts().to_dict() == {1: 20, 5: 20, float("inf"): 20}


def test_a_released_run_takes_its_seed_from_its_config(tmp_path, command):
    old = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")
    shards = {path: path.read_bytes() for path in old.rglob("*.parquet")}
    (old / "manifest.json").unlink()
    status, printed = command("run/config.yaml out=run seed=1")
    assert status == 2 and "holds seed=0" in printed
    status, printed = command("run/config.yaml out=run learner=forest")
    assert status == 0 and " 0 new rows" in printed
    assert shards == {path: path.read_bytes() for path in old.rglob("*.parquet")}


def test_a_released_run_with_no_record_of_its_seed_is_refused(tmp_path, study):
    old = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")
    for name in ("manifest.json", "config.yaml"):
        (old / name).unlink()
    with pytest.raises(InputError, match="does not say which seed"):
        study(SMALL)
