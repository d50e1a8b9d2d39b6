"""What cells are called in sentences, and the line that states what they have in common."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from ksvm_exp.analysis.finding import Finding
from ksvm_exp.analysis.grid import (
    Grid,
    cell_label,
    is_learner_key,
    keys_as_typed,
    naming_keys,
    value_text,
)
from ksvm_exp.analysis.laws import FittedLaw
from ksvm_exp.report.text.wording import counted, listed, plain_number
from ksvm_exp.store.schema import CellInfo

_MOST_NAMED = 3
_MOST_VALUES = 4


class Names:
    """Names for cells by their ids, which leave out whatever all the cells share."""

    def __init__(self, grids: Iterable[Grid]) -> None:
        cells = [(grid, results) for grid in grids for results in grid.cells]
        self.info = {results.cell.id: results.cell for _, results in cells}
        self._typed = {results.cell.id: keys_as_typed(grid, results) for grid, results in cells}
        self._numbers = {results.cell.id: grid.keys_of(results) for grid, results in cells}
        typed, numbers = (pd.DataFrame(each.values()) for each in (self._typed, self._numbers))
        # A learner without a kernel is no reason to name the one kernel of the others.
        typed, numbers = (each.replace({"kernel": {"none": None}}) for each in (typed, numbers))
        self._cell_keys = naming_keys(numbers, list(numbers))
        self.keys = [key for key in naming_keys(typed, list(typed)) if key != "d"]

    def subject(self, cell: str) -> str:
        """Name a cell by all but its d, as in "margin, rbf, sigma=2"."""
        return self._label(self._typed[cell], self.keys)

    def at_d(self, cell: str) -> str:
        return f"{self.subject(cell)} at d={plain_number(self.info[cell].labels['d'])}"

    def law(self, law: FittedLaw) -> str:
        """Name a law's family, or else what its cells share."""
        if law.family is None:
            return self._label(law.held, self.keys)
        return self.subject(law.cells[0].cell.id)

    def several(self, names: Iterable[str]) -> str:
        """Join names, by semicolons if they may have commas of their own."""
        unique = list(dict.fromkeys(names))
        return "; ".join(unique) if len(self.keys) > 1 else listed(unique)

    def problem(self, cell: str) -> str:
        """Name a cell's distribution and loss."""
        return self._label(self._typed[cell], [k for k in self.keys if not is_learner_key(k)])

    def learner(self, cell: str) -> str:
        """Name a cell's learner, as in "knn", "svm with rbf" or "sigma=2, C=10"."""
        keys = [key for key in self.keys if is_learner_key(key) and key != "learner"]
        details = self._label(self._typed[cell], keys)
        if "learner" not in self.keys:
            return details
        name = str(self._typed[cell]["learner"])
        return f"{name} with {details}" if details else name

    def cells(self, cells: Sequence[str]) -> str:
        """Name the first few of these cells, in brackets."""
        if len(cells) == len(self.info) > _MOST_NAMED:
            return f"(all {len(cells)} cells)"
        names = [self._label(self._numbers[cell], self._cell_keys) for cell in cells[:_MOST_NAMED]]
        if len(cells) > _MOST_NAMED:
            names.append(f"and {counted(len(cells) - _MOST_NAMED, 'more cell')}")
        return f"({'; '.join(names)})"

    @staticmethod
    def _label(values: dict[str, Any], keys: Sequence[str]) -> str:
        return cell_label(values, [key for key in keys if key in values])


Template = str | Callable[[Finding, Names], str]  # see sentences.py


def setup_sentence(cells: Iterable[CellInfo]) -> str:
    """State each option with the parameters that it keeps fixed, then d and the loss.

    A searched parameter is stated with the values that won.
    """
    cells = list(cells)
    stated = {}
    for group in ("learner", "kernel", "distribution"):
        names = dict.fromkeys(cell.labels[group] for cell in cells if cell.labels[group] != "none")
        stated[group] = [_option(group, name, cells) for name in names]
    stated["loss"] = list(dict.fromkeys(cell.loss for cell in cells if "loss" in cell.labels))
    parts = [f"{group} {listed(options)}" for group, options in stated.items() if options]
    return f"Setup: {'; '.join(parts)}; d={_values(cell.labels['d'] for cell in cells)}."


def _option(group: str, name: str, cells: list[CellInfo]) -> str:
    prefix, stated = f"{group}.{name}.", []
    keys = dict.fromkeys(key for cell in cells for key in cell.labels if key.startswith(prefix))
    for key in keys:
        having = [cell for cell in cells if key in cell.labels]
        typed = {value_text((cell.labels | cell.derived)[key]) for cell in having}
        if all(key in (cell.search or []) for cell in having):
            winners = _values(cell.labels[key] for cell in having)
            stated.append(f"{key.removeprefix(prefix)}={winners} by search")
        elif len(typed) == 1:
            stated.append(f"{key.removeprefix(prefix)}={typed.pop()}")
    return f"{name} ({', '.join(stated)})" if stated else name


def _values(values: Iterable[float]) -> str:
    ordered = [plain_number(value) for value in sorted(set(values))]
    return listed(ordered) if len(ordered) <= _MOST_VALUES else f"{ordered[0]} to {ordered[-1]}"
