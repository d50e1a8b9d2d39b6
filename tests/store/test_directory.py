"""Runs, plans and comparisons share one way to claim a directory and to replace its outputs."""

import json
import os

import pytest

from ksvm_exp import InputError
from ksvm_exp.store.directory import (
    COMPARISON,
    PLAN,
    RUN,
    check_directory,
    claim_directory,
    replace_outputs,
)

# What release 1.0.0 left in each kind of directory, cut down to what identifies it.
RELEASED = {
    RUN: {"manifest.json": {"format_version": 1, "numerics_version": 1}, ".lock": ""},
    PLAN: {"plan.json": {"format_version": 1, "question": "", "n_star": None}, ".plan.lock": ""},
    COMPARISON: {"comparison.json": {"format_version": 1, "compared_runs": {"a": "runs/a"}}},
}


@pytest.mark.parametrize("stored", RELEASED, ids=lambda kind: kind.name)
def test_a_released_directory_is_accepted_by_its_own_kind_alone(tmp_path, stored):
    for name, content in RELEASED[stored].items():
        (tmp_path / name).write_text(json.dumps(content))
    check_directory(tmp_path, stored)
    for other in RELEASED.keys() - {stored}:
        with pytest.raises(InputError, match=f"is not a {other.name} directory"):
            check_directory(tmp_path, other)


def test_parquet_files_of_another_program_do_not_make_a_run(tmp_path):
    (tmp_path / "trials").mkdir()
    (tmp_path / "trials" / "part-00000.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="is not a run directory"):
        check_directory(tmp_path, RUN)


def test_a_claim_clears_our_unfinished_files_and_no_others(tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(RELEASED[PLAN]["plan.json"]))
    (tmp_path / "figures").mkdir()
    for name in (".curve.csv.123.tmp", "figures/.plan.png.45.tmp", ".plan.tmp", "notes.tmp"):
        (tmp_path / name).touch()
    with claim_directory(tmp_path, PLAN):
        assert [path.name for path in tmp_path.rglob("*.tmp")] == ["notes.tmp"]


@pytest.mark.parametrize("writes", range(3))
def test_an_interrupt_never_leaves_old_outputs_beside_new_ones(tmp_path, monkeypatch, writes):
    names = ["report.html", "curve.csv", "figures/tail.png"]
    replace_outputs(tmp_path, dict.fromkeys(names, b"old"))
    left = iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(KeyboardInterrupt):
        replace_outputs(tmp_path, dict.fromkeys(names, b"new"), old=names)
    found = {path.name: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert found == dict.fromkeys(["curve.csv", "tail.png"][:writes], b"new")
