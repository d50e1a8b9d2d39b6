"""What `rotation_invariant` declares is true."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ortho_group

from ksvm_exp.kernels import (
    Exp,
    FunctionKernel,
    Gaussian,
    Laplacian,
    Linear,
    Mapped,
    Matern,
    Normalized,
    Polynomial,
    SquareFirst,
)


class Inherits(Gaussian):
    pass


class Declares(Gaussian):
    rotation_invariant = True


class InheritsFromUser(Declares):
    pass


@pytest.mark.parametrize(
    "kernel",
    [
        Gaussian() * Laplacian() + 1,
        2 * Matern() ** 2,
        Normalized(Polynomial()) + Exp(Linear()),
        Declares(),
    ],
)
def test_a_rotation_into_more_columns_changes_no_value(kernel):
    X = np.random.default_rng(0).normal(size=(6, 3))
    rotation = ortho_group.rvs(7, random_state=0)[:3]
    assert kernel.rotation_invariant
    assert_allclose(kernel(X @ rotation), kernel(X), atol=1e-12)


@pytest.mark.parametrize(
    "kernel",
    [Mapped(Linear(), SquareFirst()), FunctionKernel(np.inner), Inherits(), InheritsFromUser()],
)
def test_feature_maps_and_users_code_are_not_taken_to_be_invariant(kernel):
    assert not kernel.rotation_invariant
    assert not (2 * kernel + Gaussian()).rotation_invariant
