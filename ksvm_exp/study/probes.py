"""Try a user's distribution or kernel on some points before any trial depends on it."""

import functools
import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ksvm_exp.config.source import source_digest
from ksvm_exp.distributions import Distribution
from ksvm_exp.distributions.base import Points
from ksvm_exp.errors import InputError, cause_of, raise_if_fatal
from ksvm_exp.kernels import Kernel, check_mercer
from ksvm_exp.kernels.mercer.finite import VIOLATED
from ksvm_exp.losses import ZERO_ONE
from ksvm_exp.study import agreement
from ksvm_exp.study.cells import Cell, digest
from ksvm_exp.trial.behaviour import PROBE_POINTS, behaviour, fixed_sample

_MOST_NUMBERS = 10**7

Check = Callable[[Distribution], str | None]  # gives the fault, if there is one

_passed: set[str] = set()  # sampling takes a moment, and many cells share a distribution


def probed(cell: Cell) -> Cell:
    """Try the cell out. Where it runs a user's code, what that does joins its identity."""
    info, problem = cell.info, cell.problem
    distribution, kernel = problem.distribution, problem.learner.kernel
    name = f"distribution={info.labels['distribution']}"
    if not distribution.shipped:
        _refuse(name, distribution, basic_fault)
    if kernel is not None:
        X, _ = fixed_sample(problem, 2 if kernel.known_valid else PROBE_POINTS)
        _probe_kernel(f"kernel={info.labels['kernel']}", kernel, X, distribution.d)
    if info.code or not distribution.shipped:
        problem = replace(problem, behaviour=behaviour(problem))
        # Few digits, so that another processor's rounding is not taken for a change.
        code = digest(
            info.code or _source_of(distribution), [f"{value:.6g}" for value in problem.behaviour]
        )
        info = replace(info, id=digest(info.id, code), code=code)
    if not distribution.shipped:
        for check in _agreement_checks(distribution, info.exact, info.in_span):
            checked = digest(check.__name__, repr(distribution), info.sample, info.code)
            if checked not in _passed:
                _refuse(name, distribution, functools.partial(_in_a_trial, check))
                _passed.add(checked)
    return replace(cell, info=info, problem=problem)


def _source_of(distribution: Distribution) -> str:
    """For one that is being written inside the package, whose version does not show an edit."""
    return source_digest(sys.modules[type(distribution).__module__])


def _in_a_trial(check: Check, distribution: Distribution) -> str | None:
    drawn = distribution.for_trial(np.random.default_rng(0))
    if drawn.bayes_risk != distribution.bayes_risk:
        return "for_trial must keep the Bayes risk, since all the trials share one Lp(H)."
    return check(drawn)


def _agreement_checks(distribution: Distribution, exact: bool, in_span: bool) -> list[Check]:
    checks: list[Check] = [agreement.order_fault]
    if any(_overrides(distribution, name) for name in ("sample", "bayes_risk", "excess_at")):
        checks.append(agreement.labels_fault)
    if exact and distribution.scores_lines:
        checks.append(agreement.lines_fault)
    if in_span:
        checks.append(agreement.profile_fault)
    return checks


def _overrides(distribution: Distribution, name: str) -> bool:
    return getattr(type(distribution), name) is not getattr(Distribution, name)


def _refuse(name: str, distribution: Distribution, check: Check) -> None:
    try:
        fault = check(distribution)
    except Exception as error:  # the user's code
        raise_if_fatal(error)
        fault = cause_of(error)
    if fault:
        raise InputError(f"{name} at d={distribution.d}: {fault}")


def basic_fault(distribution: Distribution) -> str | None:
    n, loss = min(PROBE_POINTS, max(_MOST_NUMBERS // distribution.d, 3)), distribution.loss
    X, again = (
        np.asarray(distribution.sample_inputs(n, np.random.default_rng(0)), dtype=np.float64)
        for _ in range(2)
    )
    if X.shape != (n, distribution.d):
        return f"sample_inputs(n, rng) must give shape (n, d); for n={n} it gave {X.shape}."
    if not np.isfinite(X).all():
        return "sample_inputs gave NaN or infinite coordinates."
    if not np.array_equal(X, again):
        return "sample_inputs must draw from its `rng` argument alone, or no run could be repeated."
    if np.linalg.norm(X, axis=1).max() > distribution.radius * (1 + 1e-9):
        return f"sample_inputs gave a point beyond the radius, {distribution.radius}."
    labels = np.asarray(distribution.bayes_rule(X))
    if labels.shape != (n,) or labels.dtype.kind not in "iuf" or not loss.accepts(labels):
        advice = (
            ", as np.where(inside, 1, -1) does. For other labels, give the class "
            "`loss = Multiclass(k)` or `loss = Squared()` from ksvm_exp.losses"
        )
        advice = advice if loss == ZERO_ONE else ""
        return f"bayes_rule(X) must give {loss.valid_labels} for each row{advice}."
    if not np.array_equal(labels, distribution.bayes_rule(X)):
        return "bayes_rule(X) must not be random. Give noisy labels by noise or flip_probability."
    return _noise_fault(distribution, X)


def _noise_fault(distribution: Distribution, X: Points) -> str | None:
    own_flips, classes = _overrides(distribution, "flip_probability"), distribution.loss.labels
    if own_flips and not classes:
        return "flip_probability has no meaning in regression. Give its noise by `noise`."
    if own_flips:
        flips, most = np.asarray(distribution.flip_probability(X)), 1 - 1 / len(classes)
        if flips.shape != (len(X),) or not ((flips >= 0) & (flips <= most)).all():
            return f"flip_probability(X) must give a number from 0 to {most:.3g} for each row."
        if not _overrides(distribution, "bayes_risk"):
            return "define flip_probability and bayes_risk, its mean, together or not at all."
    if _overrides(distribution, "sample"):
        first, second = (distribution.sample(len(X), np.random.default_rng(0)) for _ in range(2))
        if not all(map(np.array_equal, first, second)):
            return "sample must draw from its `rng` argument alone, or no run could be repeated."
        if np.shape(first[1]) != (len(X),) or not distribution.loss.accepts(np.asarray(first[1])):
            return f"sample must give {distribution.loss.valid_labels} as each row's label."
    return None


def _probe_kernel(name: str, kernel: Kernel, X: Points, d: int) -> None:
    """Any kernel must accept this d, and one that is not valid by construction is checked."""
    try:
        kernel(X[:-1], X)
        report = None if kernel.known_valid else check_mercer(kernel, X)
    except Exception as error:  # the user's code
        raise_if_fatal(error)
        raise InputError(f"{name} at d={d}: {error}") from None
    if report is not None and report.status == VIOLATED:
        raise InputError(f"{name} fails the Mercer check at d={d}.\n{report}")
