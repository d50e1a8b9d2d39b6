"""A cell as its grid describes it: one value from each axis, with the expressions evaluated."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ksvm_exp.config.build import build_component, default_d, option_error
from ksvm_exp.config.parameters import (
    EPS,
    PER_CELL_KEYS,
    Axis,
    ComponentSpec,
    D,
    Expression,
    Parameter,
    SearchRange,
    evaluate,
)
from ksvm_exp.config.settings import CellSettings, RunSettings, descending
from ksvm_exp.config.study import GridConfig
from ksvm_exp.config.tree import KeyPath, dotted, normalised, with_values
from ksvm_exp.errors import InputError
from ksvm_exp.learners.base import Learner
from ksvm_exp.user_code.identity import locate

Searched = Mapping[str, Any]  # a value for each search range, by its dotted key


class CellSpec:
    """One combination of a grid's axes: a cell, or with `ranges` the cells that a search may try.

    `components` are the distribution, the kernel and the learner; the attribute of that name lacks
    the kernel if the learner takes none. `built` is the study's cache of the objects built so far.
    """

    def __init__(
        self,
        grid: GridConfig,
        run: RunSettings,
        components: list[ComponentSpec],
        d: int | None,
        eps: float,
        loss: str | None,
        built: dict[str, Any],
    ) -> None:
        distribution, _, learner = components
        self.grid, self.run, self._eps, self._built = grid, run, eps, built
        self.loss = loss  # None in a study that does not set the key
        # A learner that takes no kernel may still follow the kernel's parameters.
        self._chosen = {path: value for each in components for path, value in each.values.items()}
        self._parameters: dict[KeyPath, Parameter] = grid.parameters | self._chosen
        lows = _low_ends(ranges_in(*components))

        self.d = d or default_d(distribution.key, distribution.spec)
        if self.d is None or not ranges_in(distribution):  # a table has a d of its own
            self.d = self.build(self._resolve(distribution, lows)).d
        self.takes_kernel = self._takes_kernel(self._resolve(learner, lows))
        self.components = components if self.takes_kernel else [distribution, learner]
        self.ranges = ranges_in(distribution, learner, *self.components)  # the kernel's come last
        if not self.takes_kernel:
            self._check_without_kernel(lows)
        self.resolved = [self._resolve(each, _low_ends(self.ranges)) for each in self.components]
        per_cell = {p: self._evaluate(p, lows) for p in self._parameters if p[0] in PER_CELL_KEYS}
        self.settings = CellSettings.parse(with_values(grid.written, per_cell))
        # The ε that the cell is built for, if a parameter follows ε.
        self.only_eps = eps if self._follows_eps() else None

    @property
    def formulas(self) -> list[str]:
        """The text of each parameter that names d."""
        values = [value for each in self.components for value in each.values.values()]
        return [str(v.written) for v in values if isinstance(v, Expression) and D in v.depends_on]

    def components_at(self, searched: Searched) -> list[ComponentSpec]:
        """The components with plain values. `resolved` has them at the low end of each range."""
        if not searched:
            return self.resolved
        return [self._resolve(each, searched) for each in self.components]

    def build(self, component: ComponentSpec) -> Any:
        """The object of a component with plain values."""
        d = self.d if component.group == "distribution" else None
        name = repr((component.key, component.spec, component.digests, d))
        if name not in self._built:
            self._built[name] = build_component(component, d)
        return self._built[name]

    def merge(self, later: "CellSpec") -> "CellSpec":
        """Merge two specs of one cell: the union of ε and δ, and the larger trials and ladder."""
        first, second = self.settings, later.settings
        merged, eps = copy.copy(self), first.eps + second.eps
        if self.only_eps != later.only_eps:
            merged.only_eps, eps = None, self._measured_eps() + later._measured_eps()
        work = second if later.grid.written.get("replace") else first.with_most_work(second)
        delta = first.delta + second.delta
        merged.settings = replace(work, eps=descending(eps), delta=descending(delta))
        return merged

    def _measured_eps(self) -> tuple[float, ...]:
        return self.settings.eps if self.only_eps is None else (self.only_eps,)

    def _takes_kernel(self, learner: ComponentSpec) -> bool:
        target = locate(learner.key, learner.spec["_target_"])
        if inspect.isclass(target):
            return issubclass(target, Learner) and target.takes_kernel
        return bool(self.build(learner).takes_kernel)

    def _resolve(self, component: ComponentSpec, searched: Searched) -> ComponentSpec:
        """A component with plain values in place of its ranges, expressions and `auto`."""
        values, same_in_family = {}, {}
        for path, value in component.values.items():
            if isinstance(value, SearchRange):
                values[path[2:]] = searched[dotted(path)]
            elif isinstance(value, Expression):
                values[path[2:]] = self._evaluate(path, searched)
                if not self._varies_in_family(path):
                    same_in_family[path[2:]] = values[path[2:]]
        spec = with_values(component.spec, values)
        if component.group == "distribution" and "auto" in spec.values():
            target = locate(component.key, spec["_target_"])
            try:
                if hasattr(target, "auto_parameters"):
                    spec |= target.auto_parameters(spec, self.d, self._eps)
            except InputError as error:
                raise option_error(component.key, error) from None
        return replace(component, spec=spec, template=with_values(component.spec, same_in_family))

    def _evaluate(self, path: KeyPath, searched: Searched) -> Any:
        for other in self._followed_by(path):
            parameter = self._parameters.get(other)
            is_open = isinstance(parameter, SearchRange) and dotted(other) not in searched
            if is_open or isinstance(parameter, Axis) or (other == D and self.d is None):
                raise InputError(
                    f"{dotted(path)} follows {dotted(other)}, which has no one value in its cell. "
                    "Give that case a grid of its own in `also`."
                )
        values = {key: searched.get(dotted(key), v.written) for key, v in self._chosen.items()}
        grid = with_values(self.grid.written, {**values, D: self.d, EPS: self._eps})
        return normalised(evaluate(grid, path))

    def _followed_by(self, *paths: KeyPath) -> set[KeyPath]:
        """All that the values at these paths depend on, directly or through other expressions."""
        found: set[KeyPath] = set()
        pending = list(paths)
        while pending:
            parameter = self._parameters.get(pending.pop())
            if isinstance(parameter, Expression):
                pending += parameter.depends_on - found
                found |= parameter.depends_on
        return found

    def _varies_in_family(self, path: KeyPath) -> bool:
        return any(
            other in (D, EPS) or isinstance(self._parameters[other], SearchRange)
            for other in self._followed_by(path)
        )

    def _follows_eps(self) -> bool:
        written, resolved = self.components[0].spec, self.resolved[0].spec
        has_auto = any(written[name] == "auto" != resolved[name] for name in written)
        paths = [path for component in self.components for path in component.values]
        return has_auto or EPS in self._followed_by(*paths)

    def _check_without_kernel(self, searched: Searched) -> None:
        """Such a cell has no column for the kernel's axes, so its own values must tell it apart."""
        for component in self.components:
            follows_kernel = any(
                path[0] == "kernel" and isinstance(self.grid.parameters[path], Axis | SearchRange)
                for path in self._followed_by(*component.values)
            )
            if follows_kernel and self._resolve(component, searched).derived:
                raise InputError(
                    f"{component.key} cannot follow both a swept parameter of the kernel and d, "
                    f"eps or a search, as learner={self.components[-1].name} takes no kernel."
                )


def ranges_in(*components: ComponentSpec) -> dict[str, SearchRange]:
    """The search ranges of these components, by their dotted keys."""
    values = [item for component in components for item in component.values.items()]
    return {dotted(path): value for path, value in values if isinstance(value, SearchRange)}


def _low_ends(ranges: Mapping[str, SearchRange]) -> dict[str, float]:
    """Values that stand in for the ranges until a search picks its own."""
    return {key: int(each.low) if each.low % 1 == 0 else each.low for key, each in ranges.items()}
