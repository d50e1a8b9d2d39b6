"""Cross the chosen distributions, dimensions, kernels and learners into cells."""

import hashlib
import json
import math
from dataclasses import dataclass
from typing import Any

from ksvm_exp.config.axes import Choice
from ksvm_exp.distributions import Distribution, Parabola, Shattered
from ksvm_exp.distributions.base import is_solved
from ksvm_exp.kernels import Mapped
from ksvm_exp.learners import SVM
from ksvm_exp.learners.base import Learner
from ksvm_exp.store.schema import CellInfo
from ksvm_exp.study.settings import Settings
from ksvm_exp.trial.problem import TEST_BLOCK, Problem, TestSize
from ksvm_exp.trial.risk import has_exact_risk

_ERRORS_WANTED = 200  # expected among the test points at the smallest ε
_TEST_POINTS_PER_SAMPLE = 4  # risks vary less between trials as N grows, so the test must sharpen
_MOST_TEST_POINTS = 32 * TEST_BLOCK


@dataclass(frozen=True)
class Cell:
    info: CellInfo
    problem: Problem


def digest(*parts: Any) -> str:
    """Sixteen hex digits, the same for 1 and 1.0 and for any order of a mapping's keys."""
    text = json.dumps(_canonical(parts), sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _canonical(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def make_cell(
    choices: tuple[Choice, Choice | None, Choice],
    distribution: Distribution,
    learner: Learner,
    settings: Settings,
    only_eps: float | None = None,
) -> Cell:
    """`choices` are those of the distribution, the kernel (if the learner has one) and learner."""
    source, kernel, _ = choices
    used = [choice for choice in choices if choice is not None]
    d = distribution.d
    exact = has_exact_risk(distribution, learner)
    test_size = None if exact else _test_size(settings)
    sample = digest(source.spec, d)
    modules = {name: text for choice in used for name, text in choice.code.items()}
    code = digest(modules) if modules else ""
    named = [(choice.name, choice.spec) for choice in used]
    # To an estimator 1 and 1.0 can differ: max_features=1 is one feature, and 1.0 is all of them.
    typed = None if isinstance(learner, SVM) else json.dumps(used[-1].spec, sort_keys=True)
    general = [(source.name, {**source.spec, "mass": "auto"}), *named[1:]] if only_eps else named
    parameters = {k: _canonical(v) for choice in used for k, v in choice.parameters.items()}
    parameters |= used[-1].parameters if typed else {}
    best_risk, best_risk_source = _best_risk(distribution, learner)
    svm = learner if isinstance(learner, SVM) else None
    solved = distribution if is_solved(distribution) else None
    soft_line = svm is not None and svm.degree == 1 and not svm.hard_margin
    info = CellInfo(
        id=digest(named, typed, d, code, settings.ladder.grid, test_size and vars(test_size)),
        labels={
            **{"distribution": source.name, "kernel": kernel.name if kernel else "none"},
            **{"learner": used[-1].name, "d": d},
            **{key: _label(value) for key, value in parameters.items()},
        },
        family=digest(general, typed),
        sample=sample,
        only_eps=only_eps,
        code=code,
        built_in=type(solved).__name__ if solved else None,
        bayes_risk=float(distribution.bayes_risk),
        best_risk=best_risk,
        best_risk_source=best_risk_source,
        floor_risk=solved.svm_line_risk() if solved and soft_line else None,
        inseparable=svm is not None and _inseparable(svm, distribution, best_risk),
        exact=exact,
        stepwise=isinstance(distribution, Shattered),
        radius=float(distribution.radius) if math.isfinite(distribution.radius) else None,
        separation=solved.separation if solved else 0.0,
        vc_dimension=_vc_dimension(d, learner.degree),
        linear=learner.linear,
        svm=svm is not None,
        hard_margin=svm is not None and svm.hard_margin,
        formula=svm.kernel.formula if svm else None,
    )
    stream = int(sample[:8], 16), int(sample[8:], 16)
    problem = Problem(distribution, learner, settings.seed, stream, test_size, tuple(modules))
    return Cell(info, problem)


def _label(value: Any) -> Any:
    """A value that JSON can hold and a table can show."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if type(value) in (int, float, str) else json.dumps(value, default=repr)


def _test_size(settings: Settings) -> TestSize:
    if settings.test_size is not None:
        return TestSize(settings.test_size, settings.test_size)
    # Coarse steps, so that most changes of ε leave a cell's identity alone.
    least = TEST_BLOCK
    while least * min(settings.eps) < _ERRORS_WANTED:
        least *= 4
    return TestSize(least, max(least, _MOST_TEST_POINTS), _TEST_POINTS_PER_SAMPLE)


def _best_risk(distribution: Distribution, learner: Learner) -> tuple[float | None, str]:
    needed = distribution.boundary_degree
    enough_degree = needed is not None and (learner.degree or 0) >= needed
    if learner.universal or enough_degree or _straightens_parabola(distribution, learner):
        return float(distribution.bayes_risk), "bayes"
    if learner.degree == 1 and is_solved(distribution):
        disagreement = distribution.best_line_disagreement()
        if disagreement is not None:
            return distribution.risk_from(disagreement), "exact"
    return None, "learner_limit"


def _straightens_parabola(distribution: Distribution, learner: Learner) -> bool:
    """The lecture's first example: after (x₁², x₂), the parabola is a line."""
    kernel = learner.kernel if isinstance(learner, SVM) else None
    if type(distribution) is not Parabola or not isinstance(kernel, Mapped):
        return False
    spans_lines = bool(kernel.kernel.polynomial_degree or kernel.kernel.universal)
    return type(kernel.feature_map).__name__ == "SquareFirst" and kernel.known_valid and spans_lines


def _inseparable(svm: SVM, distribution: Distribution, best_risk: float | None) -> bool:
    """Labels that no rule of H gets right can be fitted for ever only with infinite capacity."""
    finite = svm.kernel.n_features(distribution.d) is not None
    limited = finite or isinstance(distribution, Shattered)
    return svm.hard_margin and limited and (best_risk or distribution.bayes_risk) > 0


def _vc_dimension(d: int, degree: int | None) -> float | None:
    count = math.comb(d + degree, d) if degree else None
    return float(count) if count and count < 1e200 else None
