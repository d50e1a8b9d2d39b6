"""A cell: one distribution, d, kernel and learner, with its identity and what is known of it."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, replace
from typing import Any

from ksvm_exp.config.axes import Choice
from ksvm_exp.distributions import Distribution
from ksvm_exp.errors import InputError
from ksvm_exp.learners.base import Learner
from ksvm_exp.losses import CLASSES, TEST_BLOCK, ZERO_ONE, Loss
from ksvm_exp.store.schema import CellInfo
from ksvm_exp.study.settings import Settings
from ksvm_exp.trial.problem import Problem, TestSize
from ksvm_exp.trial.span import has_profile

LARGEST_FULL_D = 1024  # beyond it, sampler=auto draws in the span of the sample where it can
LOOK_FACTOR = 4  # scouts go to this many times d and the number of features
_SMALLEST_SPAN_D = 4
_TEST_POINTS_PER_SAMPLE = 4  # risks vary less between trials as N grows, so the test must sharpen
_MOST_TEST_POINTS = 32 * TEST_BLOCK


@dataclass(frozen=True)
class Cell:
    info: CellInfo
    problem: Problem
    settings: Settings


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
    stream: Any = None,
) -> Cell:
    """`choices` are those of the distribution, the kernel (if the learner has one) and learner.

    Cells with the same `stream` share their random numbers. By default, it is the distribution.
    """
    source, kernel, method = choices
    used = [choice for choice in choices if choice is not None]
    distribution = distribution.for_learner(learner)
    _check_loss(source.name, distribution, method.name, learner, settings)
    in_span = _draws_in_span(source.name, distribution, learner, settings)
    exact = distribution.exact_risk(learner) is not None
    test_size = None if exact else _test_size(distribution.loss, settings)

    # Stored runs know their cells by these digests, so their arguments must stay as they are.
    source_spec = distribution.identity(source.spec)
    named = [(source.name, source_spec), (method.name, learner.identity(method.spec))]
    if kernel is not None:
        named.insert(1, (kernel.name, kernel.spec))
    # To an estimator 1 and 1.0 can differ: max_features=1 is one feature, and 1.0 is all of them.
    typed = None if learner.takes_kernel else json.dumps(method.spec, sort_keys=True)
    modules = {name: text for choice in used for name, text in choice.code.items()}
    code = digest(modules) if modules else ""
    d, grid = distribution.d, settings.ladder.grid
    identity = digest(named, typed, d, code, grid, test_size and vars(test_size))
    sample = digest(source_spec, d)
    if in_span:
        identity = digest(identity, "span")
    if stream is not None:
        identity, sample = digest(identity, stream), digest(stream)

    derived = {key: text for choice in used for key, text in choice.derived.items()}
    templates = [(choice.name, choice.template) for choice in used]
    info = CellInfo(
        id=identity,
        labels=_labels(choices, d),
        family=digest(templates if derived else named, typed),
        sample=sample,
        only_eps=only_eps,
        code=code,
        derived=derived,
        exact=exact,
        in_span=in_span,
        eps=list(settings.eps),
        delta=list(settings.delta),
        precision=settings.precision,
        ladder=asdict(settings.ladder),
        cut_at=_last_rung_in_table(source.name, distribution, settings),
        looks_to=_looks_to(d, learner, settings.ladder.top),
        **_theory(distribution, learner),
    )
    key = int(sample[:8], 16), int(sample[8:], 16)
    problem = Problem(distribution, learner, settings.seed, key, test_size, tuple(modules), in_span)
    return Cell(info, problem, settings)


def _theory(distribution: Distribution, learner: Learner) -> dict[str, Any]:
    """What is known of the cell before any trial, as fields of CellInfo."""
    best_risk, source = distribution.best_risk(learner) or (None, "learner_limit")
    features = learner.n_features(distribution.d)
    is_binary = distribution.loss == ZERO_ONE
    return {
        "loss": distribution.loss.name,
        "bayes_risk": float(distribution.bayes_risk),
        "best_risk": best_risk,
        "best_risk_source": source,
        "floor_risk": distribution.floor_risk(learner),
        "inseparable": learner.hard_margin and distribution.is_inseparable(learner),
        "stepwise": distribution.risk_moves_in_steps,
        "radius": float(distribution.radius) if math.isfinite(distribution.radius) else None,
        "separation": distribution.proved_margin(),
        "facts": distribution.known_facts(),
        "population": distribution.population_size(),
        "notes": distribution.notes_for_user(),
        "vc_dimension": _vc_dimension(distribution.d, learner.degree) if is_binary else None,
        "n_features": float(features) if features and features < 1e200 else None,
        "linear": learner.linear,
        "svm": learner.is_svm,
        "hard_margin": learner.hard_margin,
        "formula": learner.kernel.formula if learner.kernel else None,
        "prediction": learner.predicted_curve(distribution),
    }


def _check_loss(
    name: str, distribution: Distribution, learner_name: str, learner: Learner, settings: Settings
) -> None:
    loss = distribution.loss
    if not isinstance(loss, Loss):
        raise InputError(
            f"distribution={name}: loss must be ZeroOne(), Multiclass(k) or Squared() from "
            f"ksvm_exp.losses, not {loss!r}."
        )
    if learner.predicts != loss.predicts:
        fitting = "least_squares, kernel_ridge, svr, or any scikit-learn regressor"
        if loss.predicts == CLASSES:
            fitting = "svm, svm_cv, logistic, knn, forest, or any scikit-learn classifier"
        raise InputError(
            f"learner={learner_name} predicts {learner.predicts}, and the labels of "
            f"distribution={name} are {loss.predicts}. Choose learner={fitting}."
        )
    learner.check_loss(loss)
    check_within_loss(name, loss.largest, settings.eps, settings.best_risk)


def check_within_loss(
    name: str, largest: float, eps: tuple[float, ...], best_risk: float | None
) -> None:
    for key, value in (("eps", max(eps)), ("best_risk", best_risk or 0)):
        if value >= largest:
            raise InputError(
                f"{key} must be below {largest:g}, the largest risk on distribution={name}, "
                f"not {value:g}. Try {key}=0.1."
            )


def _draws_in_span(
    name: str, distribution: Distribution, learner: Learner, settings: Settings
) -> bool:
    sampler = settings.sampler
    possible = has_profile(distribution) and learner.rotation_invariant
    if sampler == "span" and not possible:
        part = "this learner or its kernel" if has_profile(distribution) else f"distribution={name}"
        raise InputError(
            f"sampler=span needs a cell that rotations leave unchanged, and {part} does not "
            "declare that. Use sampler=auto."
        )
    wanted = sampler == "span" or (sampler == "auto" and distribution.d > LARGEST_FULL_D)
    return possible and wanted and distribution.d >= _SMALLEST_SPAN_D


def _last_rung_in_table(name: str, distribution: Distribution, settings: Settings) -> int | None:
    """Training sets take at most half of a table, so that they vary and leave rows to test on."""
    rows = distribution.population_size()
    if rows is None or settings.ladder.top <= rows // 2:
        return None
    ladder = replace(settings.ladder, max=rows // 2)
    rungs = [n for n in ladder.rungs if n <= rows // 2]
    if not rungs:
        raise InputError(
            f"distribution={name} has {rows:,} rows, so N can be at most {rows // 2:,}, and the "
            f"first rung is {ladder.rungs[0]:,}. Lower {'n.values' if ladder.values else 'n.min'}."
        )
    return rungs[-1]


def _looks_to(d: int, learner: Learner, top: int) -> int:
    """The risk tends to peak where N is near d or the number of features. Look well past both."""
    features = learner.n_features(d)
    if features is None or learner.may_unlearn:
        return top
    near = [size for size in (d, features) if size <= LOOK_FACTOR * top]
    return min(LOOK_FACTOR * int(max(near, default=0)), top)


def _labels(choices: tuple[Choice, Choice | None, Choice], d: int) -> dict[str, Any]:
    source, kernel, method = choices
    parameters = _canonical(source.parameters)
    if kernel is None:
        parameters |= method.parameters  # as typed, since 1 and 1.0 may differ
    else:
        parameters |= _canonical(kernel.parameters | method.parameters)
    names = {"distribution": source.name, "kernel": kernel.name if kernel else "none"}
    labels = {**names, "learner": method.name, "d": d}
    return labels | {key: _label(value) for key, value in parameters.items()}


def _label(value: Any) -> Any:
    """A value that JSON can hold and a table can show."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if type(value) in (int, float, str) else json.dumps(value, default=repr)


def _test_size(loss: Loss, settings: Settings) -> TestSize:
    if settings.test_size is not None:
        return TestSize(settings.test_size, settings.test_size)
    least = loss.least_test_points(min(settings.eps))
    return TestSize(least, max(least, _MOST_TEST_POINTS), _TEST_POINTS_PER_SAMPLE)


def _vc_dimension(d: int, degree: int | None) -> float | None:
    count = math.comb(d + degree, d) if degree else None
    return float(count) if count and count < 1e200 else None
