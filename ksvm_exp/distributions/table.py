"""The rows of a user's file as a population to draw from."""

import copy
import functools
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ksvm_exp.distributions.base import Distribution, HeldOut, Labels, Points
from ksvm_exp.distributions.hypotheses import Hypotheses
from ksvm_exp.errors import InputError, suggest
from ksvm_exp.losses import NUMBERS, TEST_BLOCK, ZERO_ONE, Loss, Multiclass, Squared
from ksvm_exp.tables.options import LIST_OPTIONS, OPTION_NAMES, TableOptions

_LABEL_KINDS = ("auto", "classes", "number")
_FEWEST_VALUES_OF_A_RATING = 5


@dataclass(frozen=True, eq=False)
class _Rows:
    X: Points
    y: Labels
    groups: NDArray[np.intp]  # copies of a row share one, as do the rows of a user's group
    loss: Loss
    may_be_a_number: bool  # the classes are whole numbers, such as a rating
    notes: list[str]

    @functools.cached_property
    def digest(self) -> str:
        content = hashlib.sha256(repr((self.X.shape, self.loss)).encode())
        for values in (self.X, self.y, self.groups.astype(np.int64)):
            content.update(values.tobytes())
        return content.hexdigest()


@dataclass(frozen=True, kw_only=True)
class Table(Distribution, TableOptions, shipped=True):
    """A real table. Each trial trains on some of its rows, and is scored on others.

    Training rows are drawn without replacement. Neither they nor their copies are scored. The
    file is read as `plan` reads it, and takes the same options, such as `groups` and `ordered`.

    Parameters
    ----------
    path : str or path
    label : str or int, optional
        The column to predict, by name or by position from 1. The default is the last.
    label_kind : {"auto", "classes", "number"}
        With "auto", five or more whole numbers are classes to a classifier, and a number to a
        regressor.
    scale : bool
        Whether numeric columns are standardised, over the whole table.
    d : int
        Ignored: it becomes the number of columns, with one for each category.

    Examples
    --------
    >>> rows = [f"{k % 7},{k * k},{'yes' if k % 2 else 'no'}" for k in range(40)]
    >>> _ = Path("small.csv").write_text("\\n".join(["a,b,answer", *rows]))
    >>> table = Table(path="small.csv")
    >>> table.d, table.population_size(), table.loss
    (2, 40, ZeroOne())
    """

    path: str | os.PathLike[str] | None = None
    label_kind: str = "auto"
    scale: bool = True
    d: int = 0
    _rows: _Rows = field(init=False, repr=False, compare=False)
    _order: NDArray[np.intp] = field(init=False, repr=False, compare=False)
    _scattered: NDArray[np.intp] = field(init=False, repr=False, compare=False)

    list_parameters: ClassVar[tuple[str, ...]] = LIST_OPTIONS  # in a config, these are no axes

    def __post_init__(self) -> None:
        TableOptions.__post_init__(self)
        if not isinstance(self.path, str | os.PathLike):
            raise InputError("path must name a file, as in distribution.table.path=data.csv.")
        if self.label_kind not in _LABEL_KINDS:
            advice = suggest(str(self.label_kind), _LABEL_KINDS)
            raise InputError(f"label_kind cannot be {self.label_kind}. {advice}")
        if not isinstance(self.scale, bool):
            raise InputError(f"scale must be true or false, not {self.scale}.")
        if self.noise != 0:
            raise InputError("noise cannot be added to a table, whose labels have their own.")
        path = Path(self.path).expanduser()
        if not path.is_file():
            raise InputError(f"path {path} is not a file.")
        options = TableOptions(**{name: getattr(self, name) for name in OPTION_NAMES})
        with path.open("rb") as file:
            version = hashlib.file_digest(file, "sha256").hexdigest()
        rows = _read(path, version, options, self.label_kind, self.scale)
        order = np.arange(len(rows.y))
        vars(self).update(_rows=rows, _order=order, _scattered=order, d=rows.X.shape[1])

    @property
    def _is_grouped(self) -> bool:
        return self.groups is not None or bool(self.ordered)

    @property
    def loss(self) -> Loss:  # type: ignore[override]
        return self._rows.loss

    def sample_inputs(self, n: int, rng: Generator) -> Points:
        return self.sample(n, rng)[0]

    def sample(self, n: int, rng: Generator) -> tuple[Points, Labels]:
        """n different rows, or all of them."""
        chosen = rng.permutation(len(self._rows.y))[:n]
        return self._rows.X[chosen], self._rows.y[chosen]

    def bayes_rule(self, X: Points) -> Labels:
        raise InputError("the Bayes rule of a table is not known.")

    def identity(self, spec: dict[str, Any]) -> dict[str, Any]:
        """A digest of the encoded rows, so that the file may be moved or saved otherwise."""
        return {"rows": self._rows.digest, "grouped": self._is_grouped}

    def for_learner(self, learner: Hypotheses) -> Distribution:
        if self.label_kind == "auto" and self._rows.may_be_a_number and learner.predicts == NUMBERS:
            return replace(self, label_kind="number")
        return self

    def population_size(self) -> int:
        return len(self._rows.y)

    def largest_training_size(self) -> int | None:
        """With groups, so many rows leave a whole group out in every trial."""
        sizes = np.bincount(self._rows.groups)
        return int(sizes.sum() - sizes.max()) if self._is_grouped else None

    def scatters_test_rows(self, count: int) -> bool:
        return self._is_grouped and count < self.population_size()

    def notes_for_user(self) -> list[str]:
        return self._rows.notes

    def for_trial(self, rng: Generator) -> "Table":
        """The rows in a new order: training takes them from the front, testing from the back."""
        order, groups = rng.permutation(len(self._rows.y)), self._rows.groups
        shuffled = copy.copy(self)
        if self._is_grouped:
            # Rows picked one by one would soon touch every group, and leave none to test on.
            place_of_group = rng.permutation(groups.max() + 1)
            order = order[np.argsort(place_of_group[groups[order]], kind="stable")]
            vars(shuffled)["_scattered"] = rng.permutation(len(order))
        vars(shuffled)["_order"] = order
        vars(shuffled).pop("_first_place_of_group", None)
        return shuffled

    def draw_training(self, n: int, rng_of: Callable[[int], Generator]) -> tuple[Points, Labels]:
        return self._rows.X[self._order[:n]], self._rows.y[self._order[:n]]

    def draw_test(self, block: int, count: int, rng: Generator) -> HeldOut:
        # The back of a grouped order holds a few whole groups, which would not stand for the rest.
        count = min(count, TEST_BLOCK)
        scatter = self.scatters_test_rows(TEST_BLOCK if block else count)
        order = self._scattered if scatter else self._order[::-1]
        chosen = order[block * TEST_BLOCK :][:count]
        return HeldOut(
            self._rows.X[chosen],
            functools.partial(self.loss.pointwise, self._rows.y[chosen]),
            unseen_up_to=self._first_place_of_group[self._rows.groups[chosen]],
        )

    @functools.cached_property
    def _first_place_of_group(self) -> NDArray[np.intp]:
        return np.unique(self._rows.groups[self._order], return_index=True)[1]


@functools.lru_cache(maxsize=2)
def _read(path: Path, version: str, options: TableOptions, kind: Any, scale: bool) -> _Rows:
    """`version` is a digest of the file, so that an edited one is read again."""
    from ksvm_exp.tables.sources import load_table
    from ksvm_exp.tables.table import Encoder

    table, _ = load_table(
        path, options=options, label_kind=kind, number_option="distribution.table.label_kind=number"
    )
    everything = np.arange(table.rows)
    X = np.ascontiguousarray(Encoder(table, everything, scale)(everything), dtype=np.float64)
    y, classes = table.y.astype(np.float64), len(table.classes)
    loss: Loss = Multiclass(classes) if classes else Squared()
    if classes == 2:
        loss, y = ZERO_ONE, 2 * y - 1

    label = f"{classes} classes" if classes else "a number"
    notes = [f"{path.name} has {table.rows:,} rows and d={X.shape[1]}; {table.label} is {label}."]
    if scale and len(table.levels) < len(table.features):
        notes.append("Numeric columns are standardised; distribution.table.scale=false stops that.")
    if missing := int(np.isnan(table.X).sum()):
        notes.append(f"{missing:,} missing value(s) become the median, or a category of their own.")
    if not classes and abs(y.mean()) > y.std():
        notes.append(
            f"The label keeps its mean of {y.mean():.4g}, which hinders learners without an "
            "intercept, such as least_squares and kernel_ridge."
        )
    notes += [f"{name} is left out: {reason}." for name, reason in table.ignored.items()]
    if table.warnings:
        notes.append("In a study, write an option of the table as distribution.table.NAME=VALUE.")
    may_be_a_number = classes >= _FEWEST_VALUES_OF_A_RATING and table.classes.dtype.kind in "iuf"
    groups = np.unique(table.groups, return_inverse=True)[1]
    return _Rows(X, y, groups, loss, may_be_a_number, [" ".join(notes), *table.warnings])
