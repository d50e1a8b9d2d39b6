"""A finished plan, and its directory."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.planning import text
from ksvm_exp.planning.answer import RowEstimate, paired_differences
from ksvm_exp.planning.diagnostics import warnings_of
from ksvm_exp.planning.record import PlanRecord, numbers_of
from ksvm_exp.store.directory import PLAN, REPORT, replace_outputs
from ksvm_exp.store.files import csv_bytes
from ksvm_exp.version import FORMAT_VERSION

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FILES = ("curve.csv", "differences.csv", "figures/plan.png", "figures/plan.pdf")


class Plan(PlanRecord):
    """How many rows a table needs. The fields are those of plan.json, and `curve` is curve.csv.

    Attributes
    ----------
    answer : str
        The result in words. Its first line is the headline.
    status : str
        How the answer came about, or why there is none. docs/own-data.md lists the statuses.
    n_likely, more_rows : int or None
        A size that is enough for four in five of the plausible curves, and how many rows beyond
        the table's that is. None if no size is safe.
    at_n_likely : dict or None
        The columns of `curve` at `n_likely`, with the headline's `chance`.
    n_star, n_low, n_high : int or None
        The best estimate of the rows needed, and its 90% interval. None is not known.
    test_rows : int or None
        The test rows that give a 95% interval of ± `test_precision` for the metric.
    curve : DataFrame
        One row for each size `n`, measured or extrapolated. For "auc" its errors are 1 − AUC.
    plans : dict
        If `learner` was a list or a mapping, each learner's own plan, by name. Then `curve` has
        all their rows and a column `learner`, and the other numbers are the first learner's.
    differences : DataFrame
        For each further `learner` and size `n`: its mean error less the first learner's
        (`difference`, `difference_low`, `difference_high`), and `chance_ahead`.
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

    def __repr__(self) -> str:
        warnings = [f"warning: {warning}" for warning in self.warnings]
        return "\n".join([self.answer, f"Changes to the data: {self.preprocessing}.", *warnings])

    def _repr_html_(self) -> str:
        from ksvm_exp.planning.report import notebook_view

        return notebook_view(self)

    def plot(self, name: str = "plan", ax: "Axes | None" = None, **selection: Any) -> "Figure":
        """Draw a figure of this plan. No setting of Matplotlib is changed.

        Parameters
        ----------
        name : str
            As in the plan's figures/ directory. There is one figure, "plan".
        ax : Axes, optional
            Your own axes, on which only the curves are drawn. By default a new figure is made.
        **selection
            Accepted as for a study's figures, but a plan sweeps no keys to select from.

        Returns
        -------
        Figure
        """
        from ksvm_exp.planning.report import plan_figure

        if name != "plan":
            raise InputError(f"A plan has no figure {name!r}. {suggest(str(name), ['plan'])}")
        if selection:
            advice = "Plot one of its `plans`" if self.plans else "Leave it out"
            raise InputError(f"A plan has no {next(iter(selection))}= to select. {advice}.")
        return plan_figure(self, ax)


def assemble_plan(
    estimates: list[RowEstimate], is_list: bool, origin: dict[str, Any], n_jobs: int = 1
) -> Plan:
    """Make each learner's plan, and if they came as a list, the plan that compares them."""
    plans = {}
    for estimate in estimates:
        fields = origin | numbers_of(estimate)
        fields["warnings"] = warnings_of(estimate, n_jobs)
        own = Plan("", "", preprocessing=text.preprocessing(estimate.experiment), **fields)
        plans[own.learner] = _worded(own)
    first, *_ = plans.values()
    if not is_list:
        return first
    paired = [paired_differences(estimates[0], other) for other in estimates[1:]]
    curves = [own.curve.assign(learner=own.learner) for own in plans.values()]
    whole = replace(
        first,
        plans=plans,
        differences=pd.concat(paired or [first.differences], ignore_index=True),
        curve=pd.concat(curves, ignore_index=True),
        preprocessing=". ".join(text.merged(plans.values(), lambda own: [own.preprocessing])),
        warnings=text.merged(plans.values(), lambda own: own.warnings),
    )
    return _worded(whole)


def _worded(plan: Plan) -> Plan:
    return replace(plan, question=text.question(plan), answer=text.answer(plan))


def write_plan(plan: Plan, directory: Path) -> None:
    """Write the directory. Everything is built before any file of an earlier plan is touched."""
    from ksvm_exp.planning import report  # Matplotlib is slow to import

    record = {"format_version": FORMAT_VERSION} | plan.to_dict()
    written = json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    outputs = {PLAN.marker: written.encode(errors="replace"), "curve.csv": csv_bytes(plan.curve)}
    if plan.plans:
        outputs["differences.csv"] = csv_bytes(plan.differences)
    drawing = report.plan_drawing(plan)
    outputs |= drawing.files | {REPORT: report.plan_page(plan, drawing)}
    replace_outputs(directory, outputs, old=_FILES)
