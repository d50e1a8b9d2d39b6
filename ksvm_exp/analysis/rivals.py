"""Which learner, setting of its parameters or run needs the fewest samples, in sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ksvm_exp.analysis.comparisons import ratio_of
from ksvm_exp.analysis.grid import Grid, Point
from ksvm_exp.analysis.growth import grouped
from ksvm_exp.analysis.laws import Parameter
from ksvm_exp.analysis.names import Names
from ksvm_exp.analysis.setting import Setting
from ksvm_exp.analysis.wording import answer_text, held_text, interval, listed
from ksvm_exp.losses import loss_named

Pair = tuple[Point, Point]

_MOST_NAMED = 3
_OWN_BEST_RISKS = "Their Lp(H) differ, so fewer samples need not mean a smaller risk."


def rival_sentences(grid: Grid, settings: Sequence[Setting]) -> Iterator[str]:
    """For each distribution: the best of its learners, and how two learners compare."""
    names = Names(grid)
    for points in grouped(grid.points(), lambda p: names.distribution(p.measured.cell.id)):
        distribution = names.distribution(points[0].measured.cell.id)
        # Each contest is between the learners at one d, ε and δ. The summary's comes first.
        contests = [each for each in grouped(points, _place) if len(_families(each)) > 1]
        contests.sort(key=lambda each: _rank(each[0], settings))
        if not contests:
            continue
        rivals = grouped((point for each in contests for point in each), _family)
        kinds = {_kernel_and_learner(rival[0]) for rival in rivals}
        if len(kinds) < len(rivals):
            yield from _best(distribution, contests, names, "settings")
            continue
        if len(rivals) > 2:
            yield from _best(distribution, contests, names, "learners")
        first = {_place(point): point for point in rivals[0]}
        for rival in rivals[1:]:
            pairs = [(point, first[_place(point)]) for point in rival if _place(point) in first]
            if _can_compare(pairs):
                name, other = (names.learner(point.measured.cell.id) for point in pairs[0])
                yield f"On {distribution}, {_contrast(name, other, pairs)}"


def run_sentences(grids: Mapping[str, Grid], settings: Sequence[Setting]) -> Iterator[str]:
    """Each run against the first, wherever they have the same ε, δ and other shared values."""
    (first_name, first), *others = grids.items()
    for name, grid in others:
        if _predicted(grid).isdisjoint(_predicted(first)):
            yield f"{name} and {first_name} use different losses, so their N cannot be compared."
            continue
        ours, theirs = _values(grid), _values(first)
        common = [key for key in ours if key in theirs]
        matched = [key for key in common if set(ours[key]) & set(theirs[key])]
        pairs = sorted(_pairs(grid, first, matched), key=lambda pair: _rank(pair[0], settings))
        if not pairs:
            yield (
                f"{name} and {first_name} have no ε and δ in common on any cell. To read both "
                f"at one setting, add eps={settings[0].eps:g} delta={settings[0].delta:g}."
            )
            continue
        if not _can_compare(pairs):
            yield f"{name} and {first_name} cannot be compared yet: too few N are resolved."
            continue
        differences = [
            f"{key} ({', '.join(ours[key])} in {name}; {', '.join(theirs[key])} in {first_name})"
            for key in common
            if key not in matched
        ]
        sentence = _contrast(name, first_name, pairs)
        yield f"{sentence} They differ in {listed(differences)}." if differences else sentence


def _predicted(grid: Grid) -> set[str]:
    """Classes, numbers or both."""
    return {loss_named(measured.cell.loss).predicts for measured in grid.cells}


def _pairs(grid: Grid, other: Grid, keys: list[str]) -> list[Pair]:
    partners: dict[tuple[object, ...], list[Point]] = {}
    for point in other.points():
        partners.setdefault(_at(point, keys), []).append(point)
    return [(p, partner) for p in grid.points() for partner in partners.get(_at(p, keys), [])]


def _values(grid: Grid) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for measured in grid.cells:
        for key, value in (measured.cell.labels | measured.cell.derived).items():
            values.setdefault(key, []).append(_text(value))
    return {key: list(dict.fromkeys(seen)) for key, seen in values.items()}


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _at(point: Point, keys: list[str]) -> tuple[object, ...]:
    labels = point.measured.cell.labels | point.measured.cell.derived
    return point.eps, point.delta, *(_text(labels.get(key)) for key in keys)


def _place(point: Point) -> tuple[int, float, float]:
    return point.d, point.eps, point.delta


def _where(point: Point, partner: Point) -> str:
    """Two runs may differ in d."""
    d = point.d if point.d == partner.d else None
    return held_text({"d": d, "eps": point.eps, "delta": point.delta})


def _rank(point: Point, settings: Sequence[Setting]) -> tuple[int, int]:
    return settings.index(Setting(point.eps, point.delta)), -point.d


def _family(point: Point) -> str:
    return point.measured.cell.family


def _families(points: list[Point]) -> set[str]:
    return set(map(_family, points))


def _kernel_and_learner(point: Point) -> tuple[str, str]:
    return point.measured.cell.labels["kernel"], point.measured.cell.labels["learner"]


def _limits(point: Point) -> tuple[float, float]:
    """What N is known to lie between."""
    if point.estimate.status == "unreachable":
        return math.inf, math.inf
    _, low, high = point.estimate.whole
    return 1 if math.isnan(low) else low, math.inf if math.isnan(high) else high


def _size(point: Point) -> float:
    """N, or else its upper limit."""
    return _limits(point)[1] if math.isnan(point.estimate.n) else point.estimate.n


def _answer(point: Point) -> str:
    n, low, high = point.estimate.whole
    return answer_text({"status": point.estimate.status, "n_star": n, "n_low": low, "n_high": high})


def _side(point: Point, other: Point, ratio: Parameter) -> int:
    """1 if `point` clearly needs more samples than `other`, −1 if fewer, and otherwise 0."""
    if ratio.status == "resolved":
        return int(ratio.low > 1) - int(ratio.high < 1)
    return _side_by_limits(point, other)


def _side_by_limits(point: Point, other: Point) -> int:
    (low, high), (other_low, other_high) = _limits(point), _limits(other)
    return int(low > other_high) - int(high < other_low)


def _can_compare(pairs: list[Pair]) -> bool:
    """Whether any pair has two resolved N, or limits that do not overlap."""
    return any(
        (point.estimate.resolved and other.estimate.resolved) or _side_by_limits(point, other)
        for point, other in pairs
    )


def _best_risks_differ(points: Sequence[Point]) -> bool:
    """By enough to matter at this ε."""
    return bool(np.ptp([point.measured.best.value for point in points]) > points[0].eps / 10)


def _best(distribution: str, contests: list[list[Point]], names: Names, what: str) -> Iterator[str]:
    contests = [each for each in contests if min(map(_size, each)) < math.inf]
    if not contests:
        return
    best, *rest = ranked = sorted(contests[0], key=lambda point: (_size(point), _limits(point)))
    sentence = (
        f"On {distribution} at {_where(best, rest[0])}, the best of {len(ranked)} {what} is "
        f"{names.learner(best.measured.cell.id)}, with N = {_answer(best)}; "
        f"the {'worst' if len(rest) > 1 else 'other'} needs {_answer(rest[-1])}."
    ).replace("N = ≤", "N ≤")
    close = [point for point in rest if _side(point, best, ratio_of(point, best)) < 1]
    if 0 < len(close) <= _MOST_NAMED:
        named = "; ".join(names.learner(point.measured.cell.id) for point in close)
        sentence += f" It is not clearly better than {named}."
    elif close:
        sentence += f" It is not clearly better than {len(close)} of the others."
    if len(contests) > 1:
        wins = sum(_family(min(each, key=_size)) == _family(best) for each in contests)
        share = "all" if wins == len(contests) else f"{wins} of the"
        sentence += f" It comes first at {share} {len(contests)} choices of d, ε and δ."
    yield f"{sentence} {_OWN_BEST_RISKS}" if _best_risks_differ(ranked) else sentence


def _contrast(name: str, other: str, pairs: list[Pair]) -> str:
    """Which of two needs fewer samples, and by how much. The summary's pair comes first."""
    ratios = [ratio_of(*pair) for pair in pairs]
    sides = [_side(*pair, ratio) for pair, ratio in zip(pairs, ratios, strict=True)]
    more, fewer, count = sides.count(1), sides.count(-1), len(pairs)
    if fewer > more:  # so that the ratios are mostly above 1
        return _contrast(other, name, [(second, first) for first, second in pairs])

    of_all = "" if count == 1 else f" in all {count} comparisons"
    if fewer:
        lead = f"{other} needs fewer samples in {more} of {count} comparisons"
        lead += f", and {name} in {fewer}"
    elif more == count:
        lead = f"{other} needs fewer samples than {name}{of_all}"
    elif more:
        lead = f"{other} needs fewer samples than {name} in {more} of {count} comparisons"
        lead += ", and never clearly more"
    else:
        lead = f"{name} and {other} cannot be told apart{of_all.replace('all', 'any of')}"

    known = [(pair, r) for pair, r in zip(pairs, ratios, strict=True) if r.status == "resolved"]
    if known:
        pair, ratio = known[0]
        times = interval(ratio.estimate, ratio.low, ratio.high, ".2f")
        size = f"{name} needs {times} times as many at {_where(*pair)}"
        if len(known) > 1:
            each = [ratio.estimate for _, ratio in known]
            size += f", and from {min(each):.2f} to {max(each):.2f} times overall"
    else:
        point, partner = pairs[sides.index(max(sides))]
        size = f"at {_where(point, partner)}, N is {_answer(point)} for {name}"
        size += f" and {_answer(partner)} for {other}"
    caution = f" {_OWN_BEST_RISKS}" if any(map(_best_risks_differ, pairs)) else ""
    return f"{lead}: {size}.{caution}"
