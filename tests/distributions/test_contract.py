"""What holds for every distribution in conf/distribution. A new one is covered as it is."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ksvm_exp.config.catalogue import option_file
from ksvm_exp.config.compose import build_option, option_names, read_yaml
from ksvm_exp.distributions import Distribution
from ksvm_exp.losses import CLASSES
from ksvm_exp.study import agreement, probes
from ksvm_exp.trial.span import has_profile


def needs_a_file(name):
    return "path" in read_yaml(option_file("distribution", name, []))[name]


NAMES = [name for name in option_names("distribution") if not needs_a_file(name)]


@pytest.fixture(params=NAMES)
def distribution(request):
    return build_option("distribution", request.param)


def test_its_points_and_labels_are_well_formed(distribution):
    assert probes.basic_fault(distribution) is None


@pytest.mark.parametrize("noise", [0, 0.2])
def test_its_samples_have_the_risks_that_it_scores(distribution, noise):
    noisy = replace(distribution, noise=noise)
    X, y = noisy.sample(50_000, np.random.default_rng(1))
    losses = noisy.loss.pointwise(y, noisy.bayes_rule(X))
    assert abs(losses.mean() - noisy.bayes_risk) <= 4 * losses.std() / math.sqrt(len(y)) + 1e-12
    assert agreement.labels_fault(noisy, points=20_000) is None


def test_each_closed_form_that_it_declares_agrees_with_sampling(distribution):
    if distribution.scores_lines:
        assert agreement.lines_fault(distribution, points=50_000) is None
    if has_profile(distribution):
        assert agreement.profile_fault(replace(distribution, d=9), points=20_000) is None


@pytest.mark.parametrize("name", NAMES)
def test_a_study_learns_it(name, study):
    loss = build_option("distribution", name).loss
    learner = "svm" if loss.predicts == CLASSES else "kernel_ridge"
    curve = study(f"distribution={name} learner={learner} n.values=[4,128] trials=4").curve
    assert curve["failed"].sum() == 0
    assert curve["best_risk"].iloc[1] - 0.01 <= curve["mean_risk"].iloc[1] < curve["mean_risk"][0]


def test_a_subclass_that_changes_the_sampler_inherits_no_closed_form(distribution):
    class Shifted(type(distribution)):
        def sample_inputs(self, n, rng):
            return super().sample_inputs(n, rng) + 1

    for name in ("exact_risk", "best_risk", "line_disagreement", "radius", "boundary_degree"):
        assert getattr(Shifted, name) is getattr(Distribution, name)
    assert not has_profile(Shifted(d=distribution.d))
