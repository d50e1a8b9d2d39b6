"""A study is the union of its grids."""

import json
from dataclasses import asdict

import pytest

from ksvm_exp.config.files import to_yaml
from ksvm_exp.config.study import read_config
from ksvm_exp.study.expand import make_study

PRESET = """# @package _global_
d: [2, 4]
eps: 0.1
trials: 100
n: {max: 256}
also:
  - {d: [4, 8], eps: 0.2, trials: 300, n.max: 128}
  - {distribution: margin, d: 2, distribution.margin.noise: 0.2}
  - {d: 2, trials: 30, n: {max: 64}, replace: true}
"""


@pytest.fixture
def planned(tmp_path):
    (tmp_path / "sweep").mkdir()
    (tmp_path / "sweep" / "preset.yaml").write_text(PRESET)

    def plan(words, heir=""):
        (tmp_path / "sweep" / "heir.yaml").write_text(f"# @package _global_\n{heir}")
        return make_study(read_config([*words.split(), "-cd", str(tmp_path)]))

    return plan


def efforts(study):
    return {
        (c.info.labels["distribution"], c.info.labels["d"]): (
            c.settings.eps,
            c.settings.trials,
            c.settings.ladder.max,
        )
        for c in study.cells
    }


def test_a_shared_cell_comes_once_with_the_most_or_with_what_replaces_it(planned, tmp_path):
    study = planned("sweep=preset")
    assert len(study.cells) == 4
    assert efforts(study) == {
        ("halfspace", 2): ((0.1,), 30, 64),
        ("halfspace", 4): ((0.2, 0.1), 300, 256),
        ("halfspace", 8): ((0.2,), 300, 128),
        ("margin", 2): ((0.1,), 100, 256),
    }
    (tmp_path / "config.yaml").write_text(to_yaml(study.config.written))
    repeated = planned(str(tmp_path / "config.yaml"))
    assert [cell.info for cell in repeated.cells] == [cell.info for cell in study.cells]
    assert efforts(repeated) == efforts(study) and repeated.directory == study.directory


@pytest.mark.parametrize(
    ("words", "heir"),
    [
        ("sweep=preset d=[2,4]", ""),
        ("sweep=preset kernel=linear", ""),
        ("sweep=preset ~also", ""),
        ("sweep=heir", "defaults: [preset, _self_]\nd: [2, 4]"),
        ("sweep=heir", "defaults: [preset, _self_, override /kernel: [linear]]"),
    ],
)
def test_asking_for_other_cells_drops_the_further_grids(planned, words, heir):
    assert efforts(planned(words, heir)) == {("halfspace", d): ((0.1,), 100, 256) for d in (2, 4)}


@pytest.mark.parametrize(
    ("words", "heir"),
    [
        ("sweep=preset trials=100 n.max=50 eps=0.3 kernel.rbf.sigma=2", ""),
        (
            "sweep=heir",
            "defaults: [preset, _self_]\ntrials: 100\nn: {max: 50}\neps: 0.3\n"
            "kernel: {rbf: {sigma: 2}}",
        ),
    ],
)
def test_other_keys_apply_to_every_grid(planned, words, heir):
    study = planned(words, heir)
    assert list(efforts(study).values()) == [((0.3,), 100, 50)] * 4
    assert {cell.info.labels["kernel.rbf.sigma"] for cell in study.cells} == {2}


def test_a_typed_parameter_reaches_an_option_that_only_a_further_grid_has(planned):
    labels = planned("sweep=preset distribution.margin.margin=0.3").cells[-1].info.labels
    assert (labels["distribution.margin.margin"], labels["distribution.margin.noise"]) == (0.3, 0.2)


def test_a_removal_applies_to_the_whole_study(planned):
    assert len(planned("sweep=preset ~kernel.rbf.sigma").cells) == 4
    cells = planned("sweep=rbf_bounded ~distribution.halfspace").cells
    assert [cell.info.labels["distribution"] for cell in cells] == ["margin"] * 4 + ["radial"] * 4


def test_a_typed_grid_keeps_what_it_states(planned):
    study = planned("sweep=preset d=3 trials=7 also=[{d:5,trials:9},{d:6}]")
    assert [cell.settings.trials for cell in study.cells] == [7, 9, 7]


def test_a_run_from_before_there_was_a_choice_of_sampler_keeps_the_full_one(planned, tmp_path):
    words = f"d=2000 n.max=64 out={tmp_path}"
    assert planned(words).cells[0].info.in_span
    full = planned(f"{words} sampler=full")
    (cell,) = full.cells
    released = {
        key: full.config.written[key]
        for key in full.config.written
        if key not in ("sampler", "also")
    }
    (tmp_path / "config.yaml").write_text(to_yaml(released | {"out": None}))
    assert planned(str(tmp_path / "config.yaml")).cells[0].info.id == cell.info.id
    stored = {"stored_cells": {cell.info.id: asdict(cell.info)}}
    (tmp_path / "manifest.json").write_text(json.dumps(stored))
    resumed = planned(words)
    assert resumed.cells[0].info.id == cell.info.id and resumed.config.written["sampler"] == "full"
