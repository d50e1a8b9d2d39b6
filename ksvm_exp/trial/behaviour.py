"""A trace of what a user's distribution and kernel compute, which their source may not show."""

import numpy as np

from ksvm_exp.distributions.base import Labels, Points
from ksvm_exp.errors import RunError
from ksvm_exp.trial.problem import Problem
from ksvm_exp.trial.span import Span, span_size

PROBE_POINTS = 151  # unlike any usual d, so that a transposed sample shows


def fixed_sample(problem: Problem, n: int) -> tuple[Points, Labels]:
    if problem.in_span:
        return Span(problem.distribution, span_size(n)).draw_training(n, np.random.default_rng)
    return problem.distribution.sample(n, np.random.default_rng(0))


def behaviour(problem: Problem) -> tuple[float, ...]:
    X, y = (np.asarray(part) for part in fixed_sample(problem, PROBE_POINTS))
    parts = [X, y, np.array(problem.distribution.bayes_risk)]
    if kernel := problem.learner.kernel:
        parts.append(kernel.gram(X, X))
    return tuple(float(np.dot(np.ravel(part), np.cos(np.arange(part.size)))) for part in parts)


def check_behaviour(problem: Problem) -> None:
    """Refuse to compute rows with other code than the cell's id was made from."""
    if problem.behaviour and not np.allclose(behaviour(problem), problem.behaviour, 1e-4, 1e-6):
        raise RunError(
            "your distribution or kernel gives other values in a trial than at the start of the "
            "run. It may read a file that has changed, or a module's attribute that was set from "
            "outside, which workers do not see. Make that a parameter. What is stored is kept."
        )
