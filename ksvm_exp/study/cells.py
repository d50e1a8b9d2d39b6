"""Build a cell from its `CellSpec`: its objects, what is known of it beforehand, and its id.

A cell has a part that is stored (`CellInfo`) and a part that workers get (`Problem`).
"""

import hashlib
import json
import math
import sys
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from enum import Enum, auto
from typing import Any

from ksvm_exp.config.parameters import ComponentSpec
from ksvm_exp.config.settings import MOST_TEST_POINTS, CellSettings
from ksvm_exp.distributions import Distribution
from ksvm_exp.errors import InputError, catching, cause_of
from ksvm_exp.learners.base import Learner
from ksvm_exp.losses import CLASSES, TEST_BLOCK, Loss
from ksvm_exp.store.schema import CellInfo
from ksvm_exp.study.spec import CellSpec, Searched
from ksvm_exp.trial.objective import AUTO, Objective, cell_facts, make_objective
from ksvm_exp.trial.problem import PROBE_POINTS, Problem, TestSize, behaviour, fixed_sample
from ksvm_exp.trial.span import has_profile
from ksvm_exp.user_code import checks
from ksvm_exp.user_code.identity import SESSION
from ksvm_exp.user_code.reload import source_digest

LARGEST_FULL_D = 1024  # beyond it, sampler=auto draws in the span of the sample where it can
LOOK_FACTOR = 4  # look-ahead trials go to this many times d and the number of features
_SMALLEST_SPAN_D = 4
_TEST_POINTS_PER_SAMPLE = 4  # risks vary less between trials as N grows, so the test must sharpen
_MOST_TEST_POINTS = 32 * TEST_BLOCK
_SEARCH_STREAM = "search"


@dataclass(frozen=True)
class Cell:
    info: CellInfo
    problem: Problem
    settings: CellSettings
    fit_id: str = ""  # shared by cells that differ only in their loss


class Role(Enum):
    """Why a cell is built. Cells of equal values have another id in each role."""

    PLAIN = auto()
    TWIN = auto()  # its formula in d comes to the values of another cell, as σ = √d does to σ = 4
    CANDIDATE = auto()  # in a search, where all candidates draw the same random numbers
    WINNER = auto()  # of a search; it draws what a plain cell would, which no candidate has seen


def make_cell(
    spec: CellSpec,
    searched: Searched,
    settings: CellSettings | None = None,
    role: Role = Role.PLAIN,
) -> Cell:
    """Build the cell with these values in place of its ranges, and check the user's code."""
    components, settings = spec.components_at(searched), settings or spec.settings
    distribution, learner = _objects(spec, components)
    name = components[0].name
    if not distribution.shipped:
        checks.require(checks.check_inputs, name, distribution)
    with catching(lambda e: InputError(f"distribution={name}: {cause_of(e)}"), unless=InputError):
        objective = _objective(distribution, learner, spec.loss or AUTO, components)
        facts = cell_facts(distribution, objective)
    largest = (objective.own_loss or objective.scorer).largest
    check_within_loss(name, largest, settings.eps, settings.best_risk)
    cell = _checked(_assemble(spec, components, distribution, learner, objective, settings, role))
    identity, fit_id = _cell_id(cell, components, role, spec.formulas)
    search = list(spec.ranges) if role is Role.WINNER else None
    info = replace(cell.info, id=identity, facts=facts, search=search)
    if role is not Role.CANDIDATE:  # these can be slow, and no table shows them for a candidate
        info = replace(
            info,
            prediction=learner.predicted_curve(distribution),
            kernel_margin_ratio=learner.kernel_margin_ratio(distribution),
        )
    return replace(cell, info=info, fit_id=fit_id)


def draft_cell(spec: CellSpec, searched: Searched) -> Cell:
    """Enough of the cell to tell its memory, before any sample is drawn. It has no id."""
    components = spec.components_at(searched)
    distribution, learner = _objects(spec, components)
    objective = _objective(distribution, learner, AUTO, components)
    return _assemble(spec, components, distribution, learner, objective, spec.settings, Role.PLAIN)


def _objects(spec: CellSpec, components: list[ComponentSpec]) -> tuple[Distribution, Learner]:
    """The distribution and the learner, once it is clear that they suit each other."""
    distribution, *kernel, learner = map(spec.build, components)
    if kernel:
        learner = learner.with_kernel(*kernel)
    distribution = distribution.for_learner(learner)
    name, loss = components[0].name, distribution.loss
    if not isinstance(loss, Loss):
        raise InputError(
            f"distribution={name}: loss must be ZeroOne(), Multiclass(k) or Squared() from "
            f"ksvm_exp.losses, not {loss!r}."
        )
    learner = learner.for_labels(loss)
    if learner.predicts != loss.predicts:
        fitting = "least_squares, kernel_ridge, svr, or any scikit-learn regressor"
        if loss.predicts == CLASSES:
            fitting = "svm, svm_cv, logistic, knn, forest, or any scikit-learn classifier"
        raise InputError(
            f"learner={components[-1].name} predicts {learner.predicts}, and the labels of "
            f"distribution={name} are {loss.predicts}. Choose learner={fitting}."
        )
    learner.check_loss(loss)
    return distribution, learner


def _assemble(
    spec: CellSpec,
    components: list[ComponentSpec],
    distribution: Distribution,
    learner: Learner,
    objective: Objective,
    settings: CellSettings,
    role: Role,
) -> Cell:
    source, d, modules = components[0], distribution.d, _code_digests(components)
    in_span = _draws_in_span(source.name, distribution, learner, settings)
    sample = digest(distribution.identity(source.spec), d)
    if role is Role.CANDIDATE:
        sample = digest(_SEARCH_STREAM)
    problem = Problem(
        distribution,
        learner,
        spec.run.seed,
        stream=(int(sample[:8], 16), int(sample[8:], 16)),
        test_size=None if objective.exact else _test_size(objective, settings),
        modules=tuple(modules),
        in_span=in_span,
        given_objective=objective,
    )
    derived = {key: text for each in components for key, text in each.derived.items()}
    templates = [(each.name, each.template) for each in components]
    family = digest(
        templates if derived else _named_specs(components, problem), _typed_spec(components)
    )
    dimension = math.comb(d + learner.degree, d) if learner.degree else None
    info = CellInfo(
        id="",
        labels=_labels(components, d) | ({"loss": spec.loss} if spec.loss else {}),
        family=digest(family, spec.loss) if objective.is_named else family,
        sample=sample,
        only_eps=spec.only_eps,
        code=digest(modules) if modules else "",
        derived=derived,
        in_span=in_span,
        eps=list(settings.eps),
        delta=list(settings.delta),
        precision=settings.precision,
        ladder=asdict(settings.ladder),
        cut_at=_last_rung_in_table(source.name, distribution, settings),
        looks_to=_looks_to(d, learner, settings.ladder.top),
        loss=objective.scorer.name,
        exact=objective.exact,
        bayes_risk=objective.bayes_risk,
        best_risk=objective.best_risk,
        best_risk_source=objective.best_risk_source,
        floor_risk=objective.floor_risk,
        inseparable=learner.hard_margin and distribution.is_inseparable(learner),
        stepwise=distribution.risk_moves_in_steps,
        radius=_if_moderate(distribution.radius),
        separation=distribution.proved_margin(),
        population=distribution.population_size(),
        notes=[*distribution.notes_for_user(), *objective.notes],
        vc_dimension=_if_moderate(dimension) if objective.scorer.zero_one_theorems else None,
        n_features=_if_moderate(learner.n_features(d)),
        linear=learner.linear,
        svm=learner.is_svm,
        hard_margin=learner.hard_margin,
        formula=learner.kernel.formula if learner.kernel else None,
    )
    return Cell(info, problem, settings)


# A cell's id. Stored runs know their cells by it, so what is digested must stay as it is.


def _cell_id(
    cell: Cell, components: list[ComponentSpec], role: Role, formulas: list[str]
) -> tuple[str, str]:
    """Digests of all but the seed on which a cell's rows depend, and on which its fits do."""
    info, problem, settings = cell.info, cell.problem, cell.settings
    modules = _code_digests(components)
    fits = [
        _named_specs(components, problem),
        _typed_spec(components),
        problem.distribution.d,
        digest(modules) if modules else "",
        settings.ladder.grid,
    ]
    # Each of these that applies is digested together with the id so far.
    further: list[tuple[object, list[Any]]] = [
        (problem.in_span, ["span"]),
        (role is Role.CANDIDATE, [_SEARCH_STREAM]),
        (role is Role.TWIN, [formulas]),
        (info.code, [info.code]),
        # The same values may win at another ε or δ, or in another range.
        (role is Role.WINNER, [info.family, settings.eps, settings.delta]),
        (problem.revisions(), [problem.revisions()]),
        (problem.objective.is_named, [info.loss]),
    ]
    identity = digest(*fits, problem.test_size and vars(problem.test_size))
    for applies, parts in further:
        if applies:
            identity = digest(identity, *parts)
    return identity, digest(fits, problem.in_span, info.sample, info.code)


def merge_key(spec: CellSpec) -> str:
    """Equal for two specs of one cell, whatever their settings. It is never stored."""
    named = [(each.name, each.spec, each.digests) for each in spec.resolved]
    search = (spec.ranges, spec.only_eps) if spec.ranges else None
    return digest(named, _typed_spec(spec.resolved), spec.d, search, spec.formulas, spec.loss)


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


def _named_specs(components: list[ComponentSpec], problem: Problem) -> list[tuple[str, Any]]:
    """Each component's name, with the part of its spec on which the rows depend."""
    source, *kernel, method = components
    return [
        (source.name, problem.distribution.identity(source.spec)),
        *((each.name, each.spec) for each in kernel),
        (method.name, problem.learner.identity(method.spec)),
    ]


def _typed_spec(components: list[ComponentSpec]) -> str | None:
    """An estimator's spec with 1 and 1.0 kept apart: max_features=1 is one, and 1.0 is all."""
    _, *kernel, learner = components
    return None if kernel else json.dumps(learner.spec, sort_keys=True)


def _code_digests(components: list[ComponentSpec]) -> dict[str, str]:
    """The digest of each user's module that the cell runs, and one of all its other code."""
    digests = {name: text for each in components for name, text in each.digests.items()}
    if SESSION in digests:
        digests[SESSION] = "".join(sorted({each.digests.get(SESSION, "") for each in components}))
    return digests


# Checks, and what is known of a cell before any trial


def _checked(cell: Cell) -> Cell:
    """Try out the cell. What a user's code gives on fixed points joins `info.code`."""
    info, problem = cell.info, cell.problem
    distribution, kernel = problem.distribution, problem.learner.kernel
    name = info.labels["distribution"]
    if problem.test_size and problem.test_size.least > MOST_TEST_POINTS:
        raise InputError(
            f"eps={min(cell.settings.eps)} would need over {MOST_TEST_POINTS:,} test points a "
            "trial. Use a larger eps, or a cell whose risk is exact."
        )
    if kernel is not None:
        X, _ = fixed_sample(problem, 2 if kernel.known_valid else PROBE_POINTS)
        checks.require_valid_kernel(info.labels["kernel"], kernel, X, distribution.d)
    if info.code or not distribution.shipped:
        problem = replace(problem, behaviour=behaviour(problem))
        # A class that is being written inside the package has no digest yet.
        source = info.code or source_digest(sys.modules[type(distribution).__module__])
        # Few digits, so that another processor's rounding is not taken for a change.
        info = replace(info, code=digest(source, [f"{value:.6g}" for value in problem.behaviour]))
    if not distribution.shipped:
        identity = digest(repr(distribution), info.sample, info.code)
        checks.require_agreement(name, distribution, identity, info.exact, info.in_span)
    return replace(cell, info=info, problem=problem)


def _objective(
    distribution: Distribution, learner: Learner, loss: str, components: list[ComponentSpec]
) -> Objective:
    try:
        return make_objective(distribution, learner, loss)
    except InputError as error:
        names = f"distribution={components[0].name} learner={components[-1].name}"
        raise InputError(f"{names}: {error}") from None


def check_best_risk_fits(losses: Collection[str], best_risk: float | None) -> None:
    """Refuse one Lp(H) for several losses, each of which has its own."""
    if best_risk is not None and len(set(losses)) > 1:
        raise InputError(
            f"best_risk is one number, and the losses {', '.join(sorted(set(losses)))} each have "
            "their own. Leave it out, or run one loss at a time."
        )


def check_within_loss(
    name: str, largest: float, eps: tuple[float, ...], best_risk: float | None
) -> None:
    """Refuse an ε or a best risk that is not below the largest risk."""
    for key, value in (("eps", max(eps)), ("best_risk", best_risk or 0)):
        if value >= largest:
            raise InputError(
                f"{key} must be below {largest:g}, the largest risk on distribution={name}, "
                f"not {value:g}. Try {key}=0.1."
            )


def _draws_in_span(
    name: str, distribution: Distribution, learner: Learner, settings: CellSettings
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


def _last_rung_in_table(
    name: str, distribution: Distribution, settings: CellSettings
) -> int | None:
    """The last rung that leaves half of a table, and a whole group, to test on; None if all do."""
    rows = distribution.population_size()
    if rows is None:
        return None
    most = min(rows // 2, distribution.largest_training_size() or rows)
    if settings.ladder.top <= most:
        return None
    ladder = replace(settings.ladder, max=most)
    rungs = [n for n in ladder.rungs if n <= most]
    if not rungs:
        raise InputError(
            f"distribution={name} has {rows:,} rows, and N can be at most {most:,}, but the first "
            f"rung is {ladder.rungs[0]:,}. Lower {'n.values' if ladder.values else 'n.min'}."
        )
    return rungs[-1]


def _looks_to(d: int, learner: Learner, top: int) -> int:
    """How far to look ahead: well past d and the number of features, where risks may peak."""
    features = learner.n_features(d)
    if features is None or learner.may_unlearn:
        return top
    near = [size for size in (d, features) if size <= LOOK_FACTOR * top]
    return min(LOOK_FACTOR * int(max(near, default=0)), top)


def _labels(components: list[ComponentSpec], d: int) -> dict[str, Any]:
    """The names, d and parameters by which the tables know a cell."""
    source, *kernel, method = components
    parameters = _canonical(source.labels)
    if kernel:
        parameters |= _canonical(kernel[0].labels | method.labels)
    else:
        parameters |= method.labels  # as typed, since 1 and 1.0 may differ
    names = {"distribution": source.name, "kernel": kernel[0].name if kernel else "none"}
    labels = {**names, "learner": method.name, "d": d}
    return labels | {key: _label(value) for key, value in parameters.items()}


def _label(value: Any) -> Any:
    """A value that JSON can hold and a table can show."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if type(value) in (int, float, str) else json.dumps(value, default=repr)


def _test_size(objective: Objective, settings: CellSettings) -> TestSize:
    if settings.test_size is not None:
        return TestSize(settings.test_size, settings.test_size)
    least = objective.least_test_points(min(settings.eps))
    return TestSize(least, max(least, _MOST_TEST_POINTS), _TEST_POINTS_PER_SAMPLE)


def _if_moderate(value: float | None) -> float | None:
    """The value as a float; None if it is unknown, or too large to compute with."""
    return float(value) if value and value < 1e200 else None
