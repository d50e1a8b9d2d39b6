"""What a run directory records of its cells and rows. A change here needs a new FORMAT_VERSION."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

NAME_KEYS = ("distribution", "kernel", "learner", "d")

_FIT_COLUMNS = pa.schema(
    {
        "trial": pa.int64(),
        "n": pa.int64(),
        "risk": pa.float64(),
        "risk_se": pa.float64(),
        "train_risk": pa.float64(),
        "n_support": pa.int64(),
        "status": pa.string(),
        "gap": pa.float64(),
        "margin": pa.float64(),
        "test_size": pa.int64(),
        "error": pa.string(),
    }
)
_CLIMB_COLUMNS = pa.schema(
    {
        "climb": pa.int64(),
        "n": pa.int64(),
        "depth": pa.float64(),
        "risks": pa.list_(pa.float64()),
        "weights": pa.list_(pa.float64()),
        "fits": pa.int64(),
        "unconverged": pa.int64(),
        "failed": pa.int64(),
    }
)
TABLES = {
    "trials": _FIT_COLUMNS,
    "limits": _FIT_COLUMNS,  # the few very large fits that stand in for an unknown Lp(H)
    "scouts": _FIT_COLUMNS,  # the look-ahead trials, which go on beyond the ladder's top
    "climbs": _CLIMB_COLUMNS,  # the replicates of subset simulation
}
ROW_IDENTITY = {table: ["trial", "n"] for table in TABLES} | {"climbs": ["n", "depth", "climb"]}
# What the manifest counts of each cell's CPU time. Subset simulation counts as fitting.
CPU_USES = ("fitting", "scoring", "limit", "look_ahead")


@dataclass(frozen=True)
class CellInfo:
    """Everything that analysis needs of a cell, so that no user's class has to be imported."""

    id: str
    labels: dict[str, Any]  # NAME_KEYS, and every parameter by its dotted key
    family: str  # shared by cells that differ only in d, or in what follows d or ε
    sample: str  # shared by cells that train on the same samples
    only_eps: float | None  # the ε that this cell was built for, if any
    code: str  # a digest of the user's source files that it runs
    bayes_risk: float
    best_risk: float | None  # Lp(H); None where the learner's limit must stand in
    best_risk_source: str
    floor_risk: float | None  # the risk to which the learner converges, if above Lp(H)
    inseparable: bool  # a hard margin that must fail once N is large enough
    exact: bool  # risks come from a closed form
    stepwise: bool  # risks take few distinct values
    radius: float | None
    separation: float
    vc_dimension: float | None
    linear: bool
    svm: bool
    hard_margin: bool
    formula: str | None
    loss: str = "zero_one"  # for scorers.scorer_named
    # The keys whose values follow d or ε, or are searched, each with the text that was typed.
    derived: dict[str, str] = field(default_factory=dict)
    # What the distribution declares. An older run may lack any of these:
    #   constant_risk, constant_risk_se: the risk of the best constant rule, and its error
    #   target_kurtosis: of a numeric label, by which heavy tails are told
    #   sphere_margin: the margin of a halfspace on the sphere, for the predicted curve
    #   largest_training_size: of a table, so that a whole group is left to test on
    #   mean_risk_law: c, where a hard-margin line's mean risk tends to c·d/N
    #   lower_bound_mass: its mass, where it is the construction behind the lower bounds
    #   margin_parameter: the name of the parameter that sets its margin
    #   near_n_h: it is built so that its N comes close to N_H
    #   published: the name of a published table of its risks
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was assumed or changed in a user's data
    n_features: float | None = None  # of the learner, where finite and known
    looks_to: int = 0  # how far beyond the ladder's top a rise of the risk is looked for
    population: int | None = None  # the rows of a table
    cut_at: int | None = None  # the last rung, where a table has too few rows for more
    in_span: bool = False  # its points are drawn in the span of the sample
    prediction: dict[str, Any] | None = None  # for analysis/predicted.py
    search: list[str] | None = None  # for a search's winner, the keys that were searched
    kernel_margin_ratio: float | None = None  # R²/γ² in the feature space of a non-linear kernel
    # What its own grid asked for; None where that is the run's.
    eps: list[float] | None = None
    delta: list[float] | None = None
    precision: float | None = None
    ladder: dict[str, Any] | None = None  # min, max, ratio and values

    @property
    def separates(self) -> bool:
        """A hard-margin SVM whose hypothesis class holds the rule behind noiseless labels."""
        return self.hard_margin and self.best_risk == 0

    @property
    def radius_over_margin_squared(self) -> float | None:
        """R²/γ² in the learner's feature space, on noiseless classes with a margin."""
        if not self.linear:
            return self.kernel_margin_ratio
        applies = self.separation > 0 and self.bayes_risk == 0
        return (self.radius / self.separation) ** 2 if applies and self.radius else None

    def measures(self, eps: float) -> bool:
        return self.only_eps is None or eps == self.only_eps


@dataclass(frozen=True)
class RowRequest:
    """The stored rows of a cell that a command's tables rest on."""

    ladder: tuple[int, ...] = ()
    added: tuple[int, ...] = ()  # rungs put between those of the ladder
    trials: int = 0
    climb_rungs: tuple[int, ...] = ()
    climbs: int = 0
    depth: float = 1.0
    limit_n: int = 0
    limit_trials: int = 0
    scout_ladder: tuple[int, ...] = ()  # the rungs above the ladder's top
    scout_added: tuple[int, ...] = ()  # sizes off the ladder at which the risk may peak
    scouts: int = 0  # the number of look-ahead trials
    # With `focus`: (n, count) for each rung that has fewer than `trials` trials.
    fewer_trials: tuple[tuple[int, int], ...] = ()

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "RowRequest":
        return cls(**{key: _as_tuples(value) for key, value in fields.items()})

    def trials_at(self, n: int) -> int:
        """How many trials rung n has. They are always the first ones, numbered from 0."""
        return dict(self.fewer_trials).get(n, self.trials)

    @property
    def full_rungs(self) -> list[int]:
        """The rungs that have all the trials: without `focus`, every rung."""
        return [n for n in self.rungs if self.trials_at(n) == self.trials]

    @property
    def rungs(self) -> list[int]:
        return sorted(self.ladder + self.added)

    @property
    def scout_rungs(self) -> list[int]:
        return sorted(self.scout_ladder + self.scout_added)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value


def with_defaults(labels: dict[str, Any], others: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A cell's labels, with "default" for what only other cells of the same option state."""
    options = tuple(f"{group}.{labels[group]}." for group in NAME_KEYS[:3])
    unstated = {key for other in others for key in other if key.startswith(options)} - {*labels}
    return labels | dict.fromkeys(sorted(unstated), "default")


def key_columns(labels: Sequence[dict[str, Any]], swept: Iterable[str] = ()) -> dict[str, Any]:
    """The columns that tell these cells apart, with an Arrow type for each."""
    values: dict[str, list[Any]] = {}
    for cell in labels:
        for key, value in cell.items():
            values.setdefault(key, []).append(value)
    varying = {key for key, seen in values.items() if len(set(map(repr, seen))) > 1}
    parameters = sorted((varying | (set(swept) & set(values))) - set(NAME_KEYS))
    return {key: _column_type(values[key]) for key in (*NAME_KEYS, *parameters)}


def _column_type(values: list[Any]) -> Any:
    if len(set(values)) < len(set(map(repr, values))):  # an estimator may tell 1 from 1.0
        return pa.string()
    if all(type(value) is int and abs(value) < 2**53 for value in values):
        return pa.int64()
    if all(type(value) in (int, float) or value == "inf" for value in values):
        return pa.float64()
    return pa.string()


def key_values(labels: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    """A cell's value in each key column; None for a parameter that it lacks."""
    convert = {pa.int64(): int, pa.float64(): float, pa.string(): str}
    return {
        key: convert[kind](labels[key]) if key in labels else None for key, kind in columns.items()
    }
