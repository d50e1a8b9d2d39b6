"""One figure of a run, for the values that a user picks and on the axes that they give."""

import json
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ksvm_exp.errors import InputError, suggest
from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures import FIGURES, available, draw
from ksvm_exp.report.text.wording import SYMBOLS


def plot(
    data: ReportData, name: str, ax: Axes | Sequence[Axes] | None, selection: Mapping[str, Any]
) -> Figure:
    if str(name) not in FIGURES:
        raise InputError(f"there is no figure {name!r}. {suggest(str(name), available(data))}")
    if not FIGURES[name].relevance(data):
        raise InputError(
            f"this run has no figure {name}, since it does not vary what that shows. "
            f"It has: {', '.join(available(data))}."
        )
    axes = [] if ax is None else list(np.ravel(np.asarray(ax, dtype=object)))
    if not all(isinstance(each, Axes) for each in axes):
        raise InputError(f"ax must be a Matplotlib Axes or a sequence of them, not {ax!r}.")
    return draw(name, _selected(data, selection), axes).figure


def _selected(data: ReportData, selection: Mapping[str, Any]) -> ReportData:
    """Narrow the run to the selected values, and refuse those that it lacks."""
    labels = [cell.labels for cell in data.cells["info"]]
    keys = list(dict.fromkeys([*SYMBOLS, *(key for label in labels for key in label)]))
    answers, chosen = data.with_cells("complexity"), {}
    for word, asked in selection.items():
        key = _key_named(word, keys)
        if key in answers:
            both = pd.concat([answers[key], data.tables["complexity"][key]])
            present = both.dropna().unique().tolist()
        else:  # a parameter with one value has no column
            present = [next(label[key] for label in labels if key in label)]
        wanted = np.ravel(np.asarray(asked, dtype=object))
        values = [_value_meant(word, value, present) for value in wanted]
        if key in answers:
            chosen[key] = values
    narrowed = data.where(chosen)
    if narrowed.cells.empty:
        typed = ", ".join(f"{word}={asked}" for word, asked in selection.items())
        raise InputError(f"nothing in this run was measured at {typed}.")
    return narrowed


def _key_named(word: str, keys: list[str]) -> str:
    """Find the key that `word` names. A parameter may go by its last word, as sigma does."""
    matches = [word] if word in keys else [key for key in keys if key.endswith(f".{word}")]
    if len(matches) > 1:
        raise InputError(
            f"{word} may be {' or '.join(matches)}. Write it in full: **{{{matches[0]!r}: ...}}."
        )
    if not matches:
        short = {key.rpartition(".")[2] for key in keys}
        raise InputError(f"this run has no key {word}. {suggest(word, short)}")
    return matches[0]


def _value_meant(word: str, asked: Any, present: list[Any]) -> Any:
    """Find the value among those `present` that a user means by `asked`."""
    numbers: list[Any] = [value for value in present if isinstance(value, Real)]
    if isinstance(asked, Real) and numbers:
        nearest = min(numbers, key=lambda value: 0 if value == asked else abs(value - asked))
        if math.isclose(nearest, asked):
            return nearest
        advice = f"The nearest is {nearest:g}."
        if word in SYMBOLS:
            advice += f" load(directory, {word}={asked}) reads the trials at that value."
    else:
        by_text = {str(value): value for value in present}
        as_in_yaml = json.dumps(asked) if asked is None or isinstance(asked, bool) else None
        for text in (str(asked), as_in_yaml):
            if text in by_text:
                return by_text[text]
        advice = suggest(str(asked), by_text)
    raise InputError(f"this run has no {word}={asked}. {advice}")
