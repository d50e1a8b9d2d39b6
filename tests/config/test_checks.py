"""The checks of a user's distribution do not depend on the unit of its labels."""

from dataclasses import dataclass

import pytest

from ksvm_exp.distributions import Distribution
from ksvm_exp.losses import Squared
from ksvm_exp.user_code.checks import check_labels, check_order


@dataclass(frozen=True, kw_only=True)
class Line(Distribution):
    unit: float
    hidden_noise: float = 0.0  # which the class does not declare
    is_sorted: bool = False
    loss = Squared()

    def sample_inputs(self, n, rng):
        return self.unit * rng.normal(size=(n, self.d))

    def bayes_rule(self, X):
        return X[:, 0]

    def sample(self, n, rng):
        X, y = super().sample(n, rng)
        order = y.argsort() if self.is_sorted else slice(None)
        return X[order], y[order] + self.hidden_noise * self.unit * rng.normal(size=n)


@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e12])
@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_a_fault_is_found_and_a_sound_class_passes(unit, noise):
    keys = {"d": 2, "unit": unit, "noise": noise * unit}
    assert check_labels(Line(**keys), 5000) is None and check_order(Line(**keys)) is None
    assert check_labels(Line(**keys, hidden_noise=1.0), 5000) is not None
    assert check_order(Line(**keys, is_sorted=True)) is not None
