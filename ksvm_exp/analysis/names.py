"""What cells are called in sentences, tables and figures."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ksvm_exp.analysis.grid import Grid, Record, describe
from ksvm_exp.analysis.measured import Measured
from ksvm_exp.store.schema import CellInfo

GROUPS = ("distribution", "kernel", "learner")


def keys_as_typed(grid: Grid, measured: Measured) -> Record:
    """A cell's key columns. A value that follows d or ε stands as typed, such as "auto"."""
    typed = measured.cell.derived
    return {key: typed.get(key, value) for key, value in grid.keys_of(measured).items()}


def naming_keys(cells: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """The keys that tell these cells apart, and the distribution in any case."""
    return [key for key in keys if key == "distribution" or cells[key].nunique() > 1]


def is_distribution_key(key: str) -> bool:
    return key.partition(".")[0] == "distribution"


def setup_sentence(cells: Iterable[CellInfo]) -> str:
    """Each option with the parameters that it keeps fixed, such as svm (C=100)."""
    values: dict[tuple[str, str], dict[str, set[str]]] = {}
    labels = [cell.labels | cell.derived for cell in cells]
    for group in GROUPS:
        for label in labels:
            prefix = f"{group}.{label[group]}."
            option = values.setdefault((group, label[group]), {})
            for key in (key for key in label if key.startswith(prefix)):
                shown = f"{label[key]:g}" if isinstance(label[key], float) else str(label[key])
                option.setdefault(key.removeprefix(prefix), set()).add(shown)
    values.pop(("kernel", "none"), None)
    words: dict[str, list[str]] = {group: [] for group in GROUPS}
    for (group, name), option in values.items():
        fixed = ", ".join(f"{key}={min(seen)}" for key, seen in option.items() if len(seen) == 1)
        words[group].append(f"{name} ({fixed})" if fixed else name)
    learners = ", ".join(words["kernel"] + words["learner"])
    return f"Setup: {learners}, on {', '.join(words['distribution'])}."


class Names:
    """Names for the cells of one run, which leave out whatever all of them share."""

    def __init__(self, grid: Grid) -> None:
        self._cells = {measured.cell.id: keys_as_typed(grid, measured) for measured in grid.cells}
        self._first_of_family = {m.cell.family: m.cell.id for m in reversed(grid.cells)}
        keys = naming_keys(pd.DataFrame(self._cells.values()), grid.keys)
        self.keys = [key for key in keys if key != "d"]

    def subject(self, cell: str) -> str:
        """All but its d, as in "margin, rbf, sigma=2"."""
        return describe(self._cells[cell], self.keys)

    def family(self, family: str) -> str:
        return self.subject(self._first_of_family[family])

    def distribution(self, cell: str) -> str:
        return describe(self._cells[cell], list(filter(is_distribution_key, self.keys)))

    def learner(self, cell: str) -> str:
        """As in "knn", "svm with rbf" or "sigma=2, C=10"."""
        keys = [key for key in self.keys if not is_distribution_key(key) and key != "learner"]
        details = describe(self._cells[cell], keys)
        if "learner" not in self.keys:
            return details
        name = str(self._cells[cell]["learner"])
        return f"{name} with {details}" if details else name
