"""What holds for every distribution in conf/distribution. A new one is covered as it is."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ksvm_exp.config.build import build_option
from ksvm_exp.config.files import option_file, option_names, read_yaml
from ksvm_exp.distributions import Distribution, Logit
from ksvm_exp.distributions.base import CLOSED_FORMS
from ksvm_exp.losses import CLASSES
from ksvm_exp.trial.span import has_profile
from ksvm_exp.user_code import checks


def needs_a_file(name):
    return "path" in read_yaml(option_file("distribution", name, []))[name]


NAMES = [name for name in option_names("distribution") if not needs_a_file(name)]


@pytest.fixture(params=NAMES)
def distribution(request):
    return build_option("distribution", request.param)


def test_its_points_and_labels_are_well_formed(distribution):
    assert checks.check_inputs(distribution) is None


@pytest.mark.parametrize("noise", [0, 0.2])
def test_its_samples_have_the_risks_that_it_scores(distribution, noise):
    noisy = distribution if isinstance(distribution, Logit) else replace(distribution, noise=noise)
    X, y = noisy.sample(50_000, np.random.default_rng(1))
    losses = noisy.loss.pointwise(y, noisy.bayes_rule(X))
    assert abs(losses.mean() - noisy.bayes_risk) <= 4 * losses.std() / math.sqrt(len(y)) + 1e-12
    assert checks.check_labels(noisy, points=20_000) is None


def test_each_closed_form_that_it_declares_agrees_with_sampling(distribution):
    if distribution.scores_lines:
        assert checks.check_lines(distribution, points=50_000) is None
    if has_profile(distribution):
        assert checks.check_profile(replace(distribution, d=9), points=20_000) is None


@pytest.mark.parametrize("name", NAMES)
def test_a_study_learns_it(name, study):
    loss = build_option("distribution", name).loss
    learner = "svm" if loss.predicts == CLASSES else "kernel_ridge"
    words = f"distribution={name} learner={learner} n.values=[4,128] trials=4 test_size=4000"
    curve = study(words).curve
    assert curve["failed"].sum() == 0
    assert curve["best_risk"].iloc[1] - 0.01 <= curve["mean_risk"].iloc[1] < curve["mean_risk"][0]


def test_a_subclass_that_changes_the_sampler_inherits_no_closed_form(distribution):
    class Shifted(type(distribution)):
        def sample_inputs(self, n, rng):
            return super().sample_inputs(n, rng) + 1

    for name in ("exact_risk", "best_risk", "line_disagreement", "radius", "boundary_degree"):
        assert getattr(Shifted, name) is getattr(Distribution, name)
    assert not has_profile(Shifted(d=distribution.d))


def test_an_empty_subclass_keeps_the_closed_forms_and_other_test_points_lose_them(distribution):
    kind = type(distribution)

    class Renamed(kind):
        pass

    class Shifted(kind):
        def draw_test(self, block, count, rng):
            test = super().draw_test(block, count, rng)
            return test._replace(X=test.X + 1)

    for name in CLOSED_FORMS:
        assert getattr(Renamed, name) is getattr(kind, name)
        assert getattr(Shifted, name) is getattr(Distribution, name)
