"""Signs that rows belong together although the user named no groups."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from ksvm_exp.tables.categories import Values
from ksvm_exp.tables.labels import Label
from ksvm_exp.tables.suspects import (
    Codes,
    holds_dates,
    holds_sentences,
    labels_of_each,
    names_individuals,
)

_COLUMNS_JUDGED = 50
_ROWS_JUDGED = 3000
_FEWEST_GROUPS = 5
_SEPARATORS = ("_", "-", r"\.", "/", " ", ":", "#")
# All before the last separator, before the last two, before the first, and after the last.
_PARTS = ("(.*){0}", "(.*){0}.*{0}", "(.*?){0}", ".*{0}(.*)")
_PATTERNS = [part.format(separator) for part in _PARTS for separator in _SEPARATORS]
_PATTERNS.append("[^0-9]*[0-9]+")  # up to the end of the first number, as in P017b


def part_of(values: Values, pattern: str) -> Values:
    """The categories cut down to the pattern's first bracket, or else to its whole match."""
    compiled = re.compile(pattern)
    parts = []
    for level in values.levels or []:
        match = compiled.search(level)
        parts.append((match[min(compiled.groups, 1)] or "") if match else level)
    codes, levels = pd.factorize(np.array(parts, dtype=object))
    recoded = np.append(codes, np.nan)
    return Values(recoded[np.nan_to_num(values.data, nan=-1).astype(int)], list(levels))


@dataclass(frozen=True)
class HiddenGroups:
    columns: dict[str, Values]  # the features
    label: Label
    originals: Codes  # the rows that are no copies, which alone count as evidence

    def warnings(self, flagged: dict[str, Values], side: dict[str, str]) -> list[str]:
        """At most one, on the likeliest column. `flagged` holds the ids and the like."""
        for name, values in flagged.items():
            repeats = 1 < values.distinct < np.sum(~np.isnan(values.data))
            if name in side and repeats and not holds_dates(values):
                return [_advice(name)]
            if advice := self.advice_on_part(name, values):
                return [advice]
        for name, values in list(self.columns.items())[:_COLUMNS_JUDGED]:
            if self._seems_to_name_groups(name, values):
                return [_advice(name)]
        return []

    def advice_on_part(self, name: str, ids: Values) -> str | None:
        """How to group by a part of the ids, if rows that share that part are alike."""
        if not ids.levels or holds_dates(ids) or holds_sentences(ids):
            return None
        sample = _with_used_levels(ids, self._rows)
        levels = sample.levels or []
        strongest, best = 0.0, None
        for pattern in _PATTERNS:
            if not all(re.search(pattern, level) for level in levels):
                continue
            parts = part_of(sample, pattern)
            if _FEWEST_GROUPS <= parts.distinct <= 0.8 * len(levels):
                evidence = self._evidence(parts.data)
                if evidence > strongest:
                    strongest, best = evidence, pattern
        if best is None:
            return None
        example = part_of(Values(np.zeros(1), levels[:1]), best).levels or []
        return (
            f"Rows whose {name} shares a part, such as {example[0]!r} of {levels[0]!r}, seem to "
            f"belong together. If the learner must work on new ones, give groups={name} "
            f"group_pattern='{best}'; without that the error comes out too low."
        )

    @cached_property
    def _rows(self) -> Codes:
        return np.sort(np.random.default_rng(0).permutation(self.originals)[:_ROWS_JUDGED])

    @cached_property
    def _nearest(self) -> Codes:
        """For each of `_rows`, the position of the most similar other one."""
        columns = list(self.columns.values())[: 4 * _COLUMNS_JUDGED]
        ranks = pd.DataFrame(np.column_stack([v.data[self._rows] for v in columns])).rank(pct=True)
        # Shuffled, or ties would go to the rows that stand nearby in the file.
        order = np.random.default_rng(0).permutation(len(ranks))
        search = NearestNeighbors(n_neighbors=1).fit(ranks.fillna(0.5).to_numpy()[order])
        return order[search.kneighbors(return_distance=False)[:, 0]][np.argsort(order)]

    def _evidence(self, parts: NDArray[np.float64]) -> float:
        """By how much more often than chance a row's nearest neighbour shares its part.

        It is zero if that may be luck, and small if those who share a part only share a label.
        """
        codes = pd.factorize(parts, use_na_sentinel=False)[0]
        bands = self.label.bands[self._rows]
        # Chance is judged among the rows with the neighbour's label, since an id may spell it out.
        counts = pd.crosstab(codes, bands).reindex(columns=range(bands.max() + 1)).to_numpy()
        theirs = bands[self._nearest]
        is_own = theirs == bands
        others = np.maximum(np.bincount(bands)[theirs] - is_own, 1)
        expected = np.sum((counts[codes, theirs] - is_own) / others)
        excess = np.sum(codes[self._nearest] == codes) - expected
        if excess > max(0.1 * len(codes), 6 * np.sqrt(expected + 1)):
            return float(excess / len(codes))
        is_finer = codes.max() + 1 > 2 * len(np.unique(bands))
        return 0.01 if is_finer and _share_labels(codes, self.label.codes[self._rows]) else 0.0

    def _seems_to_name_groups(self, name: str, values: Values) -> bool:
        """By the column's name, or because rows with one value have one label."""
        rows = self.originals[~np.isnan(values.data[self.originals])]
        distinct, codes = np.unique(values.data[rows], return_inverse=True)
        if not 10 <= len(distinct) < len(rows):
            return False
        if names_individuals(name):
            return True
        if not _share_labels(codes, self.label.codes[rows]):
            return False
        # Subjects may be numbered class by class, but then the rows of each stand together.
        in_blocks = np.count_nonzero(np.diff(codes)) < len(distinct)
        if values.levels is not None or (in_blocks and np.all(distinct % 1 == 0)):
            return True
        return not _follows_order(codes, self.label.bands[rows])


def _advice(name: str) -> str:
    return (
        f"Rows with the same {name} seem to belong together. If the learner must work on a new "
        f"{name}, give groups={name}; without it the error comes out too low."
    )


def _with_used_levels(values: Values, rows: Codes) -> Values:
    codes, used = pd.factorize(values.data[rows])
    levels = [(values.levels or [])[int(code)] for code in used]
    return Values(np.where(codes < 0, np.nan, codes), levels)


def _share_labels(codes: Codes, y: Codes) -> bool:
    """Whether rows with one code all but always have one label, which chance would not give."""
    disagreeing = np.sum(labels_of_each(codes, y) - 1)
    by_chance = np.sum(labels_of_each(codes, np.random.default_rng(0).permutation(y)) - 1)
    return bool(by_chance >= 10 and disagreeing <= 0.02 * by_chance)


def _follows_order(codes: Codes, y: Codes) -> bool:
    """Whether neighbouring values share a label too, as those of a strong measurement do."""
    in_order = y[np.unique(codes, return_index=True)[1]]
    by_chance = 1 - np.sum((np.bincount(in_order) / len(in_order)) ** 2)
    return bool(np.mean(np.diff(in_order) != 0) < 0.5 * by_chance)
