"""Rows that are not independent: named groups, copies, and groups that the user did not name.

A split that separates such rows makes the test error too low.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from ksvm_exp.errors import InputError
from ksvm_exp.tables.columns.label import Label
from ksvm_exp.tables.columns.values import Values, read_categories
from ksvm_exp.tables.leakage.columns import (
    Codes,
    holds_dates,
    holds_sentences,
    labels_of_each,
    names_individuals,
)
from ksvm_exp.tables.leakage.order import about_neighbours, blocks_in_time
from ksvm_exp.tables.options import Roles, Side, TableOptions

_COLUMNS_JUDGED = 50
_CROWD = 10  # so many identical rows with mixed labels are a common kind of case, such as all zeros

_ROWS_JUDGED = 3000
_FEWEST_GROUPS = 5
_SEPARATORS = ("_", "-", r"\.", "/", " ", ":", "#")
# All before the last separator, before the last two, before the first, and after the last.
_PARTS = ("(.*){0}", "(.*){0}.*{0}", "(.*?){0}", ".*{0}(.*)")
_PATTERNS = [part.format(separator) for part in _PARTS for separator in _SEPARATORS]
_PATTERNS.append("[^0-9]*[0-9]+")  # up to the end of the first number, as in P017b


def read_groups(
    frame: pd.DataFrame,
    roles: Roles,
    used: dict[str, Values],
    flagged: dict[str, Values],
    label: Label,
    options: TableOptions,
) -> tuple[Codes, list[str]]:
    """Return each row's group, from the user's column and from copied rows, and warnings."""
    # An id would make every copy look like a new row, whereas a text is copied with its row.
    ids = {name for name, values in flagged.items() if not holds_sentences(values)}
    columns = {name: values for name, values in used.items() if name not in ids}
    columns = columns or used
    many = max(20, len(frame) / 10)  # fewer sentences are the fixed answers of a survey
    has_texts = any(holds_sentences(v) and v.distinct > many for v in columns.values())
    X = np.column_stack([values.data for values in columns.values()])
    copies, about_copies = find_copies(X, label, has_texts)
    hidden = HiddenGroups(columns, label, originals=np.unique(copies, return_index=True)[1])
    if roles.groups is None:
        groups, advice = copies, hidden.warnings(flagged, roles.side)
    else:
        groups, advice = _named_groups(frame[roles.groups], options, hidden)
        about_copies = []
        groups = _join(groups, copies, about_copies)
    if options.ordered:
        return blocks_in_time(groups, roles.groups), about_copies + advice
    if neighbours := about_neighbours(X, label, groups):
        advice[:1] = [" ".join(advice[:1] + neighbours)]  # two readings of one sign
    return groups, about_copies + advice


def _named_groups(
    column: pd.Series, options: TableOptions, hidden: "HiddenGroups"
) -> tuple[Codes, list[str]]:
    name = str(column.name)
    values = _read_group_names(column, options.group_pattern)
    missing = np.isnan(values.data)
    warnings = []
    if values.distinct == np.sum(~missing):
        if missing.mean() >= 1 / 3:
            raise InputError(
                f"{name} is empty in {missing.sum():,} of {len(missing):,} rows and never repeats, "
                "as if cells were merged. Write each row's group into that row."
            )
        advice = hidden.advice_on_part(name, values) if options.group_pattern is None else None
        warnings.append(
            f"No value of {name} repeats, so as groups it keeps no rows together. "
            + (advice or "Name the column that they share, or pick a part with group_pattern=.")
        )
    if missing.any():
        warnings.append(f"{missing.sum()} row(s) have no {name}; each is a group of its own.")
    groups = pd.factorize(np.where(missing, -1 - np.arange(len(missing)), values.data))[0]
    return groups, warnings


def _read_group_names(column: pd.Series, pattern: str | None) -> Values:
    values = read_categories(column, TableOptions(), keep_case=True)
    if pattern is None:
        return values
    for code, level in enumerate(values.levels or []):
        if not re.search(pattern, level):
            place = f"{column.index.name} {column.index[np.argmax(values.data == code)]}"
            raise InputError(
                f"group_pattern={pattern!r} is not found in {level[:60]!r} ({column.name}, "
                f"{place}). It must fit every row, as '(.*)_' picks S01 from S01_3."
            )
    parts = part_of(values, pattern)
    if parts.distinct == 1:
        raise InputError(
            f"group_pattern={pattern!r} picks the same part of {column.name} in every row. Put "
            "the part that names the group in the first pair of brackets."
        )
    return parts


def _join(groups: Codes, copies: Codes, warnings: list[str]) -> Codes:
    """Merge the groups that hold copies of one row, unless too few would be left."""
    count = int(groups.max()) + 1
    original = np.unique(copies, return_index=True)[1][copies]
    strays = np.count_nonzero(groups[original] != groups)
    if not strays:
        return groups
    links = sparse.coo_array((np.ones(len(groups)), (groups, groups[original])), (count, count))
    left, joined = connected_components(links, directed=False)
    found = f"{strays:,} row(s) repeat a row of another group"
    if left < max(5, count / 2):
        warnings.append(
            f"{found}, so fits are tested on rows they were trained on, and the error comes out "
            "too low. Remove the copies."
        )
        return groups
    warnings.append(f"{found}. Such groups stay on one side, which leaves {left:,} of {count:,}.")
    return pd.factorize(joined[groups])[0]


def find_copies(X: NDArray[np.float64], label: Label, has_texts: bool) -> tuple[Codes, list[str]]:
    """A number for each row, shared by rows that repeat because they were copied; and warnings.

    With a few coarse columns, different cases look alike by chance, and will do so in new data.
    Those are no copies. They show in repeats that disagree on the label, or that survive
    shuffling each column among the rows with similar labels.
    Whole texts seldom agree by chance.
    """
    y, bands = label.codes, label.bands
    apart = np.arange(len(y))
    rows = _distinct_rows(X)
    if not _repeats(rows) or rows.max() < 20:
        return apart, []
    in_crowd = ((np.bincount(rows) >= _CROWD) & (labels_of_each(rows, y) > 1))[rows]
    rows = pd.factorize(np.where(in_crowd, -1 - apart, rows))[0]
    repeats = _repeats(rows)
    if not repeats:
        return apart, []
    disagreeing = np.sum(labels_of_each(rows, y) - 1)
    rng = np.random.default_rng(0)
    shuffled = [rng.permuted(X[(bands == k) & ~in_crowd], axis=0) for k in np.unique(bands)]
    by_chance = _repeats(_distinct_rows(np.vstack(shuffled)))
    # Rows seldom agree by chance in a fine measurement, so there a few labels may be mistakes.
    is_fine = any(len(np.unique(x)) > rows.max() / 2 for x in X.T[:_COLUMNS_JUDGED])
    is_beyond_chance = has_texts or by_chance <= 0.05 * repeats
    if is_beyond_chance and disagreeing <= (0.25 if is_fine else 0.05) * repeats:
        return rows, [
            f"{repeats:,} row(s) repeat an earlier row. Copies stay on one side, so that no fit "
            "is tested on a row it was trained on."
        ]
    if repeats > 1.2 * by_chance + 0.05 * len(y):
        return apart, [
            f"{repeats:,} rows repeat an earlier row, and are taken as different cases that look "
            "alike. If they are copies, as after oversampling, remove them: they make the error "
            "come out too low."
        ]
    return apart, []


def _repeats(rows: Codes) -> int:
    return len(rows) - int(rows.max()) - 1


def _distinct_rows(X: NDArray[np.float64]) -> Codes:
    return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False))[0]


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
    """Looks for signs that rows belong together although the user named no groups."""

    columns: dict[str, Values]  # the features
    label: Label
    originals: Codes  # the rows that are no copies, which alone count as evidence

    def warnings(self, flagged: dict[str, Values], side: dict[str, Side]) -> list[str]:
        """Warn of the column that most likely names groups. `flagged` holds ids and dates."""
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
        """Whether the column is named like a subject, or rows with one value have one label."""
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
