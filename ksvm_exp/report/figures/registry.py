"""The one list of figures. A figure's name is also that of its files."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from ksvm_exp.report.data import ReportData
from ksvm_exp.report.figures.facets import Facets

Draw = Callable[[ReportData, Sequence[Axes]], Facets]
Relevance = Callable[[ReportData], float]

# A page shows its figures by falling relevance, and leaves out those of relevance 0. A figure of
# N against a swept key has the number of that key's values, so the longest sweep leads.
BACKGROUND = 1.0
ANSWERS_THE_QUESTION = 1e6


class Registered(NamedTuple):
    draw: Draw
    relevance: Relevance


FIGURES: dict[str, Registered] = {}


def figure(name: str, relevance: Relevance = lambda data: BACKGROUND) -> Callable[[Draw], Draw]:
    """Register a function as the figure `name`."""

    def register(draw: Draw) -> Draw:
        FIGURES[name] = Registered(draw, relevance)
        return draw

    return register


def figures(variants: Mapping[str, Any], relevance: Callable[..., float]) -> Callable[..., None]:
    """Register a function under several names. It and `relevance` first take that name's value."""

    def register(draw: Callable[..., Facets]) -> None:
        for name, variant in variants.items():
            FIGURES[name] = Registered(partial(draw, variant), partial(relevance, variant))

    return register
