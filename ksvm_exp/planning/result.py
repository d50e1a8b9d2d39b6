"""A finished plan."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ksvm_exp.errors import InputError, suggest

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Plan:
    """How many rows a table needs. The fields are those of plan.json, and `curve` is curve.csv.

    Attributes
    ----------
    answer : str
        The result in words.
    status : str
        How the answer came about, or why there is none. docs/own-data.md lists the statuses.
    n_star, n_low, n_high : int or None
        The best estimate of the rows needed, and its 90% interval. None is not known.
    n_likely : int or None
        A size that is enough for four in five of the plausible curves.
    curve : DataFrame
        One row for each size `n`, measured or extrapolated. For "auc" its errors are 1 − AUC.
    preprocessing : str
        What was changed in the data before the learner saw it.
    warnings : list of str

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ksvm_exp import plan
    >>> result = plan(*load_iris(return_X_y=True), learner="knn", sizes=[20, 40, 80], trials=10)
    >>> result.curve["n"].head(3).tolist()
    [20, 40, 80]
    >>> result.plot("plan").axes[0].get_xlabel()
    'training rows N'
    """

    question: str
    answer: str
    status: str
    n_star: int | None
    n_low: int | None
    n_high: int | None
    level: float
    target: float | None
    delta: float
    metric: str
    learner: str
    source: str
    read_as: str
    rows: int
    label: str
    classes: dict[str, int]
    features: list[str]
    categorical: list[str]
    ignored: list[str]
    ignored_because: dict[str, str]
    groups: int
    baseline_error: float | None
    measured_up_to: int | None
    gains: list[dict[str, Any]]
    power_law: dict[str, Any] | None
    fits: dict[str, int]
    first_error: str | None
    warnings: list[str]
    options: dict[str, Any]
    command: str | None
    fingerprint: str
    versions: dict[str, str]
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    directory: Path | None = None
    n_likely: int | None = None
    preprocessing: str = ""

    def __repr__(self) -> str:
        warnings = [f"warning: {warning}" for warning in self.warnings]
        return "\n".join([self.answer, f"Changes to the data: {self.preprocessing}.", *warnings])

    def _repr_html_(self) -> str:
        from ksvm_exp.planning.page import notebook_view

        return notebook_view(self)

    def to_dict(self) -> dict[str, Any]:
        """The fields of plan.json."""
        skipped = ("curve", "directory")
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in skipped}

    def plot(self, name: str = "plan", ax: "Axes | None" = None, **selection: Any) -> "Figure":
        """Draw a figure of this plan. No setting of Matplotlib is changed.

        Parameters
        ----------
        name : str
            As in the plan's figures/ directory. There is one figure, "plan".
        ax : Axes, optional
            Your own axes to draw on. By default a new figure is made.
        **selection
            Accepted as for a study's figures, but a plan sweeps no keys to select from.

        Returns
        -------
        Figure
        """
        from ksvm_exp.planning.figure import FIGURE_NAME, plan_figure

        if name != FIGURE_NAME:
            raise InputError(f"A plan has no figure {name!r}. {suggest(str(name), [FIGURE_NAME])}")
        if selection:
            raise InputError(
                f"A plan has one curve, so {next(iter(selection))}= has nothing to select. "
                "Leave it out, or make another plan."
            )
        return plan_figure(self, ax)
