"""Parse each value of a grid into a constant, an axis, an expression or a search range.

A list of scalars is an axis. So is a list of lists of scalars, whose values are those lists. A list
that holds a mapping, such as a pipeline's steps, is structure, and may have axes inside it.

OmegaConf evaluates `${...}`. To learn whether a value depends on a key, that key is marked as
missing, and the evaluation is tried.
"""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep
from hydra.errors import HydraException
from omegaconf import MISSING, OmegaConf
from omegaconf.errors import InterpolationToMissingValueError

from ksvm_exp.config.files import explained
from ksvm_exp.config.overrides import GROUPS
from ksvm_exp.config.tree import (
    Config,
    KeyPath,
    as_text,
    dotted,
    leaves,
    scalars,
    value_at,
    with_values,
)
from ksvm_exp.errors import InputError
from ksvm_exp.user_code.identity import BY_NAME, ObjectRef, identify_code, locate

D: KeyPath = ("d",)
EPS: KeyPath = ("eps",)
# Besides the options' parameters, these keys may have another value in each cell.
PER_CELL_KEYS = ("n", "trials", "max_trials", "test_size")
LARGEST_NUMBER = 1e300

_FOLLOWS = object()  # what `evaluate` gives for a value that depends on a hidden key
_INTERVAL = re.compile(r"\s*((tag|int|float)\s*\(.*)?interval\s*\(")
_PICKS_AN_ITEM = re.compile(r"\$\{[\w.]+(\[\d+\]|\.\d+)\}")  # as in ${eps[0]}
_OUR_RESOLVERS = re.compile(r"\$\{\s*(pow|mul)\s*:")
# They are registered under this prefix, as the calling program may have a `mul` of its own.
_PREFIX = "ksvm_exp."


@dataclass(frozen=True)
class Constant:
    """A value that is used as it was written."""

    written: Any


@dataclass(frozen=True)
class Expression:
    """A value with `${...}` in it, which is evaluated for each cell."""

    written: Any
    depends_on: frozenset[KeyPath]  # those of d, ε and the non-constant parameters that it names


@dataclass(frozen=True)
class SearchRange:
    """The values among which a search looks: `interval(a,b)` or `tag(log,interval(a,b))`."""

    low: float
    high: float
    log: bool = False  # whether the values are spread evenly on a logarithmic scale
    whole: bool = False  # whether only whole numbers are meant, as in `int(interval(1,8))`
    written: str = field(default="", compare=False, repr=False)


Value = Constant | Expression | SearchRange


@dataclass(frozen=True)
class Axis:
    """Several values, each of which gives cells of its own."""

    values: tuple[Value, ...]


Parameter = Value | Axis


@dataclass(frozen=True)
class ComponentSpec:
    """One distribution, kernel or learner, with one value from each of its axes."""

    group: str
    name: str
    spec: Config  # as in its YAML file, `_target_` included
    values: dict[KeyPath, Value]  # by their paths in the grid
    # The spec with whatever follows d, ε or a search left as written. Cells of a family share it.
    template: Config
    digests: dict[str, str]  # of the user's code that it runs, by module
    blind_spots: list[str]  # why those digests could miss an edit

    @property
    def key(self) -> str:
        """Such as kernel.rbf."""
        return f"{self.group}.{self.name}"

    @property
    def labels(self) -> dict[str, Any]:
        """Each parameter's value by its dotted key, as tables show it."""
        return {dotted(path): as_text(value) for path, value in leaves(self.spec, (self.key,))}

    @property
    def derived(self) -> dict[str, str]:
        """The text of each parameter that follows d, ε or a search, by its dotted key."""
        labels = self.labels
        written = {dotted(path): text for path, text in leaves(self.template, (self.key,))}
        return {key: str(text) for key, text in written.items() if text != labels.get(key)}


def parse_parameters(grid: Config) -> dict[KeyPath, Parameter]:
    """Parse the parameters of a grid's options, and the expressions among its per-cell keys."""
    written = _option_leaves(grid)
    for path, text in _interpolations({key: grid[key] for key in (*GROUPS, *PER_CELL_KEYS)}):
        if not any(path[:size] in written for size in range(len(path))):
            written[path] = text
    varying = [path for path, each in written.items() if _is_swept(each) or _interpolations(each)]

    def parse_value(path: KeyPath, value: Any) -> Value:
        if _interpolations(value):
            return Expression(value, _dependencies(grid, path, value, [D, EPS, *varying]))
        if is_search_range(value):
            return _parse_range(dotted(path), value)
        if isinstance(value, float) and math.isnan(value):
            raise InputError(f"{dotted(path)} cannot be NaN. Give it a number.")
        return Constant(value)

    parameters: dict[KeyPath, Parameter] = {}
    for path, value in written.items():
        if not isinstance(value, list):
            parameters[path] = parse_value(path, value)
        elif value:
            distinct = {repr(item): item for item in value}.values()
            parameters[path] = Axis(tuple(parse_value(path, item) for item in distinct))
        else:
            raise InputError(
                f"{dotted(path)} is an empty list. Give it a value; an empty list itself is [[]]."
            )
    return parameters


def components(
    grid: Config, parameters: Mapping[KeyPath, Parameter], group: str, salt: str = ""
) -> Iterator[ComponentSpec]:
    """Each option of a group, at every combination of the values on its axes."""
    for name, spec in grid[group].items():
        own = {path: each for path, each in parameters.items() if path[:2] == (group, name)}
        axes = [each.values if isinstance(each, Axis) else (each,) for each in own.values()]
        key = f"{group}.{name}"
        digests, blind_spots = identify_code(key, _code_named(key, spec), salt)
        for combination in itertools.product(*axes):
            values = dict(zip(own, combination, strict=True))
            chosen = with_values(spec, {path[2:]: value.written for path, value in values.items()})
            yield ComponentSpec(group, name, chosen, values, chosen, digests, blind_spots)


def _code_named(key: str, spec: Config) -> Iterator[str]:
    """The names of the classes and functions that a spec runs, and its ObjectRefs."""
    for (*parents, last), value in scalars(spec):
        is_by_name = last == "name" and value_at(spec, tuple(parents)).get("_target_") == BY_NAME
        if isinstance(value, ObjectRef) or last == "_target_" or is_by_name:
            yield value
        elif last in ("function", "path") and isinstance(value, str):
            with suppress(InputError):  # it need not be a name at all
                locate(key, value)
                yield value


def count_combinations(spec: Config) -> int:
    """How many combinations an option's axes have, without listing them."""
    return math.prod(len(value) for _, value in leaves(spec) if isinstance(value, list))


def with_lists_wrapped(grid: Config) -> Config:
    """A grid in which a list is one value wherever its class names it in `list_parameters`."""
    wrapped = {}
    for group in GROUPS:
        for name, spec in grid[group].items():
            target = locate(f"{group}.{name}", spec["_target_"])
            for parameter in getattr(target, "list_parameters", ()):
                value = spec.get(parameter)
                if isinstance(value, list) and not any(isinstance(item, list) for item in value):
                    wrapped[group, name, parameter] = [value]
    return with_values(grid, wrapped)


def is_search_range(value: Any) -> bool:
    """Whether a value is written as an interval, correctly or not."""
    return isinstance(value, str) and _INTERVAL.match(value) is not None


def _is_swept(value: Any) -> bool:
    return isinstance(value, list) or is_search_range(value)


def _option_leaves(grid: Config) -> dict[KeyPath, Any]:
    return dict(leaves({group: grid[group] for group in GROUPS}))


def _interpolations(node: Any) -> list[tuple[KeyPath, str]]:
    """Each text with `${` in it, with its path."""
    texts = [(path, text) for path, text in scalars(node) if isinstance(text, str)]
    return [(path, text) for path, text in texts if "${" in text and type(text) is not ObjectRef]


def _parse_range(key: str, text: str) -> SearchRange:
    try:
        sweep = OverridesParser.create().parse_overrides([f"key={text.strip()}"])[0].value()
    except HydraException:
        sweep = None
    if not isinstance(sweep, IntervalSweep):
        raise InputError(
            f"{key}: cannot read {text!r}. Write interval(a,b) or tag(log,interval(a,b)) with two "
            "numbers. Inside YAML's braces or brackets, put it in quotes."
        )
    if unknown := sweep.tags - {"log"}:
        raise InputError(f"{key}: the tag {min(unknown)} is not supported. The only tag is log.")
    low, high = sweep.start, sweep.end
    if low is None or high is None or not -LARGEST_NUMBER <= low < high <= LARGEST_NUMBER:
        raise InputError(
            f"{key}={text} needs two ends within ±{LARGEST_NUMBER:g}, with the lower one first."
        )
    log = "log" in sweep.tags
    if log and low <= 0:
        raise InputError(f"{key}={text} is on a log scale, so its ends must be above 0.")
    return SearchRange(low, high, log, whole=isinstance(low, int), written=text)


def _dependencies(
    grid: Config, path: KeyPath, written: Any, variables: Collection[KeyPath]
) -> frozenset[KeyPath]:
    """The variables that an expression names. Each is hidden in turn, with the others set to 1."""
    trial = with_values(grid, dict.fromkeys(variables, 1) | {path: written})
    found = set()
    for variable in variables:
        with suppress(InputError):  # a true error shows when a cell evaluates it
            if evaluate(trial, path, hidden=[variable]) is _FOLLOWS:
                found.add(variable)
    return frozenset(found)


# Expressions


def evaluate(config: Config, path: KeyPath, hidden: Iterable[KeyPath] = ()) -> Any:
    """The value at `path`, or _FOLLOWS if it depends on a value at one of the `hidden` paths."""
    ours = rf"${{{_PREFIX}\1:"
    changes = {found: _OUR_RESOLVERS.sub(ours, text) for found, text in _interpolations(config)}
    changes |= {other: MISSING for other in hidden if other != path[: len(other)]}
    with explained(dotted(path)):
        try:
            node = value_at(OmegaConf.create(with_values(as_text(config), changes)), path)
            return OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node
        except InterpolationToMissingValueError:
            return _FOLLOWS


def fold_constants(grid: Config, keep: Collection[KeyPath] = (D,)) -> Config:
    """Evaluate the interpolations that are the same in every cell of a grid.

    A parameter that follows a key in `keep` (d or ε) stays an expression even where this grid has
    one value of that key, so that its cell joins the curve of the other grids' cells.
    """
    for path, value in scalars(grid):
        if value == MISSING:
            raise InputError(f"{dotted(path)} is {MISSING}. Give it a value.")
    axes = [path for path, value in _option_leaves(grid).items() if _is_swept(value)]
    listed = [key for key in (D, EPS) if isinstance(value_at(grid, key), list)]
    constants = {}
    for path, text in _interpolations(grid):
        selected = re.findall(r"oc\.select:\s*([\w.]+)", text)
        if any(dotted(axis) in selected for axis in axes + listed):
            raise InputError(f"{dotted(path)}: oc.select cannot follow an axis. Write ${{KEY}}.")
        is_per_cell = path[0] in (*GROUPS, *PER_CELL_KEYS)
        # Two options of one group never meet in a cell, so one may copy the other's whole axis.
        hidden = [axis for axis in axes if axis[0] != path[0] or axis[1] == path[1]]
        hidden += [key for key in listed if len(value_at(grid, key)) > 1]
        if is_per_cell and (D in keep or grid["d"] == "auto"):
            hidden.append(D)
        if path[0] in GROUPS and EPS in keep:
            hidden.append(EPS)
        takes_whole_axes = path[0] in ("question", "out") or _PICKS_AN_ITEM.fullmatch(text)
        value = evaluate(grid, path, () if takes_whole_axes else hidden)
        if value is _FOLLOWS and not is_per_cell:
            raise InputError(
                f"{path[0]} cannot follow a key with several values, as it is not set cell by "
                "cell. Write its values out, or give each case a grid of its own in `also`."
            )
        # An escaped \${...} stays so, to be read the same way from config.yaml.
        if value is not _FOLLOWS and not _interpolations(value):
            constants[path] = value
    return with_values(grid, constants)


def _check_numbers(name: str, values: Iterable[Any]) -> None:
    for value in values:
        if not isinstance(value, Real) or isinstance(value, bool):
            raise ValueError(f"{name} takes single numbers, not {value!r}.")


def _power(*operands: float) -> float:
    _check_numbers("pow", operands)
    if len(operands) != 2:
        raise ValueError("pow takes a base and an exponent, as in ${pow:${d},0.5}.")
    base, exponent = operands
    try:
        value = math.pow(base, exponent)
    except (ValueError, OverflowError):
        raise ValueError(f"{base} to the power {exponent} is not a finite real number.") from None
    # A count such as n_estimators must stay whole.
    is_whole = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if is_whole else value


def _product(*factors: float) -> float:
    _check_numbers("mul", factors)
    return math.prod(factors)


OmegaConf.register_new_resolver(_PREFIX + "pow", _power, replace=True)
OmegaConf.register_new_resolver(_PREFIX + "mul", _product, replace=True)
