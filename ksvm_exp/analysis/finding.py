"""A finding or a warning as data: its kind, its cells and its numbers.

report/text/ has one template for each kind, which is filled in with the finding's `values`.
"""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Any

from ksvm_exp.analysis.cell_results import CellResults


class Kind(StrEnum):
    # What N is.
    ANSWER = auto()
    NOTHING_RESOLVED = auto()
    RARE_CLASS = auto()
    FOCUSED = auto()
    SEARCH_WINNER = auto()
    # Which learner needs fewer samples.
    BEST_LEARNER = auto()
    RATIO = auto()
    RATIO_RANGE = auto()
    RUNS_UNRESOLVED = auto()
    RUNS_DIFFER_IN_LOSS = auto()
    RUNS_SHARE_NO_SETTING = auto()
    UNPAIRED_CELLS = auto()
    # How N and the mean excess scale.
    INDEPENDENCE_OF_D = auto()
    CAPACITY = auto()
    GROWTH = auto()
    TWO_POINTS_ONLY = auto()
    TEXTBOOK_FORMULA = auto()
    NO_TEXTBOOK_FORMULA = auto()
    MEAN_RISK_CONSTANT = auto()
    MEAN_EXCESS_LAW = auto()
    CURVE_RISES = auto()
    # N beside theory and others' values.
    EXACT_N = auto()
    PREDICTED_MEAN_N = auto()
    PREDICTED_CURVE = auto()
    TEN_EVENTS_RULE = auto()
    PUBLISHED_N = auto()
    PUBLISHED_RISKS = auto()
    BRACKET = auto()
    BRACKET_CONSTANTS = auto()
    ABOVE_LOWER_BOUND = auto()
    LOWER_BOUND_IS_WORST_CASE = auto()

    # Warnings about the run's directory.
    UNFINISHED = auto()
    DAMAGED_FILE = auto()
    MIXED_VERSIONS = auto()
    NO_CELL_FOR_EPS = auto()
    # Warnings about rows without an N; all but the last six are named after their status.
    ABOVE_LADDER = auto()
    ABOVE_TABLE = auto()
    BELOW_LADDER = auto()
    NO_BEST_RISK = auto()
    NO_LOWER_LIMIT = auto()
    TOO_FEW_TRIALS = auto()
    UNREACHABLE = auto()
    FLAT_ON_TABLE = auto()
    STILL_INFINITE = auto()
    INSEPARABLE = auto()
    NOT_YET_RESOLVED = auto()
    OFF_FOCUS = auto()
    NEEDS_SPLITTING = auto()
    # Warnings about an N that is given.
    IMPRECISE = auto()
    IMPRECISE_BY_LADDER = auto()
    TRIVIAL_EPS = auto()
    TAIL_RISES = auto()
    SHORT_OF_D = auto()
    SHORT_OF_FEATURES = auto()
    SIZES_LEFT_OUT = auto()
    FAILED_FITS = auto()
    UNCONVERGED_FITS = auto()
    INFINITE_LOSSES = auto()
    ONE_CLASS_SAMPLES = auto()
    SEPARATED_FITS = auto()
    HEAVY_TAILED_LOSS = auto()
    BEST_RISK_IS_KNOWN = auto()
    BEST_RISK_TOO_LOW = auto()
    BEST_RISK_TOO_HIGH = auto()
    LEARNER_LIMIT = auto()
    LIMIT_TOO_CLOSE = auto()
    COARSE_LADDER = auto()
    NO_SPREAD = auto()
    DATA_NOTE = auto()
    # Warnings where a measurement contradicts theory.
    BOUND_CONTRADICTED = auto()
    LAW_CONTRADICTED = auto()
    FAR_FROM_PREDICTION = auto()
    # Warnings about a search.
    WINNER_AT_EDGE = auto()
    CANDIDATES_BEST_RISKS_DIFFER = auto()
    CANDIDATES_OFF_LADDER = auto()
    CANDIDATES_TIE = auto()
    CANDIDATES_FITS = auto()
    WINNER_CHOSEN_ELSEWHERE = auto()


class Finding:
    """One thing that a run shows, or that a reader must know before quoting it.

    `cells` holds the ids of the cells that it speaks of. `values` are numbers, names and rows of
    the run's tables, and `finding["name"]` gives one of them.
    """

    def __init__(self, kind: Kind, cells: Iterable[CellResults | str] = (), **values: Any) -> None:
        self.kind = kind
        ids = (cell if isinstance(cell, str) else cell.cell.id for cell in cells)
        self.cells = tuple(dict.fromkeys(ids))
        self.values = values

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def __repr__(self) -> str:
        return f"Finding({self.kind}, {self.cells}, {self.values})"
